"""Results as the tables of a paper."""

from typing import TYPE_CHECKING

from .._tables import TextTable

if TYPE_CHECKING:
    from pandas import DataFrame

_HEADINGS = {"ss": "SS", "r2": "R²", "f": "F", "z": "Z", "p_holm": "p (Holm)", "kind": "Taken as"}
_FORMATS = {"df": ".0f", "r2": ".3f", "f": ".2f", "z": ".2f", "p": ".3g", "p_holm": ".3g", "share": ".1%"}


def printed(title: str, frame: "DataFrame", *, verbatim: bool = False) -> str:
    """`tabulated`, as Markdown."""
    return str(tabulated(title, frame, verbatim=verbatim))


def tabulated(title: str, frame: "DataFrame", *, verbatim: bool = False) -> TextTable:
    """A frame as text, with its index in the first columns and blanks for NaN.

    Headings are spelled as in a paper, unless they are ``verbatim`` the user's.
    """
    index = [name or "" for name in frame.index.names]
    rows = [
        [*(key if isinstance(key, tuple) else [key]), *map(_cell, frame.columns, values)]
        for key, *values in frame.itertuples(name=None)
    ]
    return TextTable(
        title, [*index, *(name if verbatim else _HEADINGS.get(name, name) for name in frame)], rows
    )


def _cell(column: str, value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    return "" if value != value else format(value, _FORMATS.get(column, "#.4g"))
