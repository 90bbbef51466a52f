"""Figures at the size at which a journal prints them."""

import io
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..errors import InputError, check_choice
from ..io import StrPath, suffix_of, write_output
from ._draw import axes_for

#: The width of one column, in millimetres.
COLUMN = 85.0
#: The size of lettering, in points.
FONT = 7
_INCH = 25.4
# Journals refuse Type 3 fonts, and want text that can be edited. With no date and salt, runs agree.
_EXPORT: Any = {"pdf.fonttype": 42, "svg.fonttype": "none", "svg.hashsalt": "", "savefig.bbox": "standard"}
_METADATA = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}


def column_axes(ax: Axes | None, height: float) -> Axes:
    """``ax``, or the axis of a new figure that is one column wide and ``height`` times as high."""
    if ax is None:
        ax = axes_for(None, size=(COLUMN / _INCH, height * COLUMN / _INCH))
        ax.figure.set_dpi(200)  # or it would be tiny on a screen
    return ax


def figure_bytes(figure: Axes | Figure, kind: str, *, width: float | None = COLUMN) -> bytes:
    """What `save_figure` would write to a file of this ``kind``: ``"pdf"``, ``"svg"`` or ``"png"``."""
    check_choice("the kind of figure", kind, _METADATA)
    if width is not None and not 30 <= width <= 1000:
        raise InputError(f"width is in millimetres, from 30 to 1000, not {width}")
    page: Any = figure.figure.figure
    size, file = page.get_size_inches().copy(), io.BytesIO()
    try:
        page.set_size_inches(size if width is None else size * (width / _INCH / size[0]), forward=False)
        with rc_context(_EXPORT):
            page.savefig(file, format=kind, dpi=600, metadata=_METADATA[kind])
    finally:
        page.set_size_inches(size, forward=False)
    return file.getvalue()


def save_figure(figure: Axes | Figure, path: StrPath, *, width: float | None = COLUMN) -> None:
    """Save a figure at the width at which it will be printed. No file of the user's is replaced.

    The page keeps its proportions, and lettering its size in points. Text stays editable.

    Args:
        figure: A figure, or any of its axes.
        path: A ``.pdf``, ``.svg`` or ``.png`` file. A PNG has 600 dots an inch.
        width: In millimetres: 85 for one column, and about 175 for two. None keeps the figure's own.
    """
    content = figure_bytes(figure, suffix_of(path)[1:], width=width)
    with write_output(path) as scratch:
        scratch.write_bytes(content)
