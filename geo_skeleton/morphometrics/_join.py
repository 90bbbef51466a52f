"""A table of specimens, in the order of their landmarks."""

import os
import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from ..errors import InputError
from ..io import Landmarks, StrPath, column_key, quote, read_table, to_numbers
from ._extra import require
from ._sample import Specimens, as_array

if TYPE_CHECKING:
    from pandas import DataFrame, Series

TableLike: TypeAlias = "DataFrame | Mapping[str, Any] | StrPath | None"

_NAME_COLUMNS = ("id", "name", "specimen", "specimen id", "specimen name", "file", "file name", "image")
_SUFFIX = re.compile(r"\.(jpe?g|png|tiff?|bmp|ply|stl|obj|tps|nts|pts|fcsv|(mrk\.)?json)$")
#: In a column of words, "none" and "-" may be levels.
_BLANK = frozenset({"", "na", "n/a", "#n/a", "nan", "?"})


def join_table(landmarks: Specimens, table: TableLike = None, *, on: str | None = None) -> "DataFrame":
    """A row of ``table`` for each specimen, in the specimens' order.

    Names match whatever their letter case, leading zeros or file suffix, unless only that tells two apart.

    Args:
        landmarks: What `read_landmarks` returns. A bare array has no names, so rows are taken in order.
        table: A data frame, a mapping of columns, or the path of a delimited file.
        on: The column of names. By default it is the column, or the index, that holds most of them.

    Returns:
        The other columns and the landmark file's own attributes, indexed by name. Text that is all
        numbers becomes numbers. A warning names every row that matches no specimen.

    Raises:
        InputError: A specimen has no row, or several. Every such specimen is named.
    """
    return joined(landmarks, table, on)


def joined(
    landmarks: Specimens, table: TableLike, on: str | None = None, wanted: Collection[str] = ()
) -> "DataFrame":
    """`join_table`, for a caller who knows some of the columns, by which a file's header can be found."""
    frame = _frame(table, [on] if on else [*_NAME_COLUMNS, *wanted])
    if isinstance(landmarks, Landmarks):
        if table is not None:
            frame = in_order(landmarks.names, frame, on)
        own = {key: cells for key, cells in landmarks.attributes.items() if key not in frame}
        frame = frame.reindex(landmarks.names).assign(**own)
    else:
        count = len(as_array(landmarks))
        if table is not None and len(frame) != count:
            raise InputError(
                f"the table has {len(frame)} rows for {count} specimens; "
                "to join by name, pass what read_landmarks returns"
            )
        frame = frame.reset_index(drop=True).reindex(range(count))
    return require("pandas").DataFrame({name: _typed(frame[name]) for name in frame}, index=frame.index)


def _frame(table: TableLike, header: Collection[str]) -> "DataFrame":
    pandas = require("pandas")
    if isinstance(table, str | os.PathLike):
        read = read_table(table, header)
        names = [name or f"column {index + 1}" for index, name in enumerate(read.header)]
        frame = pandas.DataFrame(read.rows, columns=names)
    else:
        try:
            frame = pandas.DataFrame(table).rename(columns=lambda name: str(name).strip())
        except (TypeError, ValueError) as error:
            raise InputError(f"the table cannot be used: {error}") from None
    for name in frame.columns[frame.columns.duplicated()]:
        raise InputError(f"the table has several columns named {quote(name)}")
    return frame


def in_order(names: Sequence[str], frame: "DataFrame", on: str | None = None) -> "DataFrame":
    """The row of each name, indexed by name and without the column of names."""
    on, cells = _name_column(names, frame, on)
    spell = _key if all(len(set(map(_key, side))) == len(set(side)) for side in (names, cells)) else str
    ours, theirs = list(map(spell, names)), list(map(spell, cells))
    counts, known = Counter(theirs), set(ours)
    faults = {
        "specimens with no row": [name for name, key in zip(names, ours, strict=True) if not counts[key]],
        "specimens with several": [name for name, key in zip(names, ours, strict=True) if counts[key] > 1],
        "rows with no specimen": [cell for cell, key in zip(cells, theirs, strict=True) if key not in known],
    }
    message = "; ".join(f"{kind}: {_listed(items)}" for kind, items in faults.items() if items)
    if any(counts[key] != 1 for key in ours):
        raise InputError(f"the table does not match the landmarks; {message}")
    if message:
        warnings.warn(f"left out of the table, as {message}", stacklevel=4)
    rows = {key: row for row, key in enumerate(theirs)}
    frame = frame if on is None else frame.drop(columns=on)
    return frame.iloc[[rows[key] for key in ours]].set_axis(list(names))


def _name_column(names: Sequence[str], frame: "DataFrame", on: str | None) -> tuple[str | None, list[str]]:
    """The column that holds the names, or None for the index, and its cells."""
    if on is not None and on not in frame:
        raise InputError(f"the table has no column {quote(on)}, only {_listed(frame)}")
    columns = {name: frame[name] for name in ([on] if on else frame)}
    # Row numbers are no names, even where the specimens are numbered.
    if not on and (frame.index.name or frame.index.dtype.kind not in "iu"):
        columns = {None: frame.index} | columns
    cells = {name: [str(cell).strip() for cell in column] for name, column in columns.items()}
    known, titles = set(map(_key, names)), set(map(column_key, _NAME_COLUMNS))
    scores = {}
    for name, column in cells.items():
        title = str(frame.index.name if name is None else name)
        if matches := len(known.intersection(map(_key, set(column)))):
            titled = column_key(title) in titles
            scores[name] = (titled and 2 * matches > len(known), matches, titled)
    best = [name for name, score in scores.items() if score == max(scores.values())]
    if not best:
        raise InputError(
            f"no column of the table holds the specimens' names, such as {_listed(names[:3])}. "
            "Add one, or pass landmarks.coordinates to take the rows in order"
        )
    if len({tuple(map(_key, cells[name])) for name in best}) > 1:
        raise InputError(f"columns {_listed(best)} could each hold the names; choose with join_table(on=...)")
    return best[0], cells[best[0]]


def _key(name: str) -> str:
    """``"Skull 07.JPG"`` is ``"skull 7"``, and ``"12.0"``, from a column of floats, is ``"12"``."""
    key = _SUFFIX.sub("", name.strip().casefold())
    return re.sub(r"(?<![0-9.])0+(?=[0-9])", "", re.sub(r"^([0-9]+)\.0$", r"\1", key))


def _listed(items: Iterable[object]) -> str:
    return ", ".join(repr(str(item)) for item in items)


def _typed(column: "Series") -> Any:
    """A column of text as numbers if it holds nothing else, or else stripped, with None for blanks."""
    if column.dtype.kind != "O" or column.dtype == "category":
        return column
    cells = ["" if gap else str(cell).strip() for cell, gap in zip(column, column.isna(), strict=True)]
    with suppress(InputError):
        numbers = to_numbers(cells, str)
        # Python would read the label "1_2" as twelve.
        if not np.isnan(numbers).all() and "_" not in "".join(cells):
            return numbers
    return [None if cell.lower() in _BLANK else cell for cell in cells]
