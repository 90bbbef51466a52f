"""Groups of specimens, told apart by colour and by marker."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from scipy.spatial import ConvexHull, QhullError

from ..errors import InputError

#: The colours of groups: Okabe and Ito's set for colour-blind readers, less the yellow that fades on white.
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#000000", "#cc79a7", "#56b4e9", "#d55e00")
#: Most groups in one picture.
MAX_GROUPS = 30
_MARKERS = "os^DvP"  # one fewer than the colours, so that no pair of them comes twice


def group_rows(groups: Sequence[object] | None, count: int) -> dict[str, np.ndarray]:
    """The rows of each group, in the order of their names. Without groups, all rows have the name ``""``."""
    labels = np.array([""] * count if groups is None else [str(group) for group in groups])
    if len(labels) != count:
        raise InputError(f"{len(labels)} groups for {count} specimens")
    names = np.unique(labels).tolist()
    if len(names) > MAX_GROUPS:
        raise InputError(f"{len(names)} groups are more than the {MAX_GROUPS} that colours can tell apart")
    return {name: np.flatnonzero(labels == name) for name in names}


def color_of(index: int) -> str:
    return PALETTE[index % len(PALETTE)]


def scatter(ax: Axes, points: np.ndarray, members: dict[str, np.ndarray], size: float) -> list[Line2D]:
    style: dict[str, Any] = {"markersize": size, "markeredgewidth": 0, "alpha": 0.9}
    return [
        ax.plot(*points[rows].T, _MARKERS[index % len(_MARKERS)], color=color_of(index), **style)[0]
        for index, rows in enumerate(members.values())
    ]


def draw_hulls(ax: Axes, points: np.ndarray, members: dict[str, np.ndarray]) -> None:
    for index, rows in enumerate(members.values()):
        try:
            corners = points[rows][ConvexHull(points[rows]).vertices]
        except QhullError:  # the group lies on a line
            corners = points[rows]
        color = color_of(index)
        ax.fill(*corners.T, facecolor=(color, 0.12), edgecolor=color, linewidth=0.6)


def legend(ax: Axes, handles: list[Line2D], names: list[str], **placing: Any) -> None:
    # Set after the fact: matplotlib would hide a name that starts with "_", and typeset "$...$".
    key = ax.legend(handles, [" "] * len(names), frameon=False, **placing)
    for text, name in zip(key.get_texts(), names, strict=True):
        text.set(text=name, parse_math=False)
