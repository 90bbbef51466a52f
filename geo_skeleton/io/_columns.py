"""Which columns of a table are coordinates, and of which point."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ._layout import apply_layout
from ._table import Table, column_key
from ._text import quote

#: Names of the column that says which point a row holds, in a table with a point a row.
POINT_COLUMNS = ("landmark", "landmark id", "landmark name", "lm", "point", "joint", "marker", "keypoint")
#: A point that a tracker is less sure of is missing.
_LEAST_CONFIDENCE = 0.1

_MARKS = " _.:-()[]"
_AXIS = "(?P<axis>likelihood|confidence|conf|visibility|score|[xyzw])"
_SCHEMES = [
    re.compile(f"(?P<before>{before}){_AXIS}(?P<after>{after})", re.IGNORECASE | re.DOTALL)
    for before, after in ((".*?", ""), ("", ".*"), (".*[ _.:-]", "[ _.:-].*"))
]
_UNIT = re.compile(r"[(\[][^()\[\]0-9xyzXYZ]*[)\]]$")
_WORD = re.compile(r"[a-z][xyz]$|[A-Z][XYZ]$|^[xyzXYZ][a-zA-Z]")  # "sex", "frame_idx", "year"
_DERIVED = re.compile(r"(?<![a-z])[qvarno](?=[xyz](?![a-z]))")  # "hip_vx" beside "hip_x"
_NO_POSITION = re.compile(
    r"(^|[ _.:-]|(?<=[a-z])(?=[A-Z]))"
    r"(?i:rot|rotation|ori|orientation|quat|quaternion|euler|vel|velocity|acc|accel|acceleration|gyro)$"
)


class Points(NamedTuple):
    """The coordinates in a table's rows."""

    #: The table under the header that names the axes.
    table: Table
    #: ``(rows, k, m)``; k is 1 in a table with a point a row.
    values: np.ndarray
    names: list[str] | None
    #: The body of each point, where the header has several.
    bodies: list[str] | None
    #: The columns that hold something else.
    others: tuple[int, ...]


class _Point(NamedTuple):
    name: str
    body: str
    #: By axis. Its confidence counts as the axis "?".
    columns: dict[str, int]

    @property
    def axes(self) -> str:
        return "".join(axis for axis in "xyz" if axis in self.columns)


def find_points(table: Table, columns: str | None, keys: Sequence[str]) -> Points:
    """Coordinates by the header's x, y and z, or else by ``columns``. ``keys`` name other columns."""
    above = tuple(map(tuple, [*table.titles[-3:], table.header]))
    points, axes, others = _read_header(above)
    if not points and above[1:] and (found := _read_header(above[:-1]))[0]:  # the last row holds units
        table, (points, axes, others) = replace(table, header=table.titles[-1]), found
    if not points:
        return find_points(apply_layout(table, columns, (*keys, *POINT_COLUMNS)), None, keys)
    for index, axis in np.argwhere(axes < 0)[:1] if axes.min() < 0 else ():
        column = table.header[min(points[index].columns.values())]
        raise InputError(f"{table.path}: column {quote(column)} has no {'xyz'[axis]} to match it")
    values = table.numbers(axes.ravel()).reshape(-1, *axes.shape)
    for index, point in enumerate(points):
        if "?" in point.columns and table.is_numeric(point.columns["?"]):
            values[table.numbers([point.columns["?"]])[:, 0] < _LEAST_CONFIDENCE, index] = np.nan
    names, bodies, _ = map(list, zip(*points, strict=True))
    named = all(names) and len(set(names)) > 1
    if named and len(set(zip(names, bodies, strict=True))) < len(names):
        raise InputError(f"{table.path}: two points have one name; give each body's points their own")
    return Points(table, values, names if named else None, bodies if len(set(bodies)) > 1 else None, others)


@lru_cache(16)  # the files of a folder share their header
def _read_header(rows: tuple[tuple[str, ...], ...]) -> tuple[list[_Point], np.ndarray, tuple[int, ...]]:
    """The points that the last row names, their ``(k, m)`` columns (-1 for none), and the others."""
    cells = [_UNIT.sub("", name).strip(_MARKS) for name in rows[-1]]
    known = Counter(map(str.lower, cells))
    for column, cell in enumerate(map(str.lower, cells)):
        plain = _DERIVED.sub("", cell)
        # A row's only "score" may be a mark for the exercise as well as a confidence.
        if (plain != cell and plain in known) or (cell == "score" and known[cell] == 1):
            cells[column] = ""
    # Names may stand over repeated x, y, z, and DeepLabCut puts each point's animal over those.
    bodies, names = ([*row, *[""] * len(cells), ""] for row in ((), (), *rows)[-3:-1])
    points, animals = [], "individuals" in map(column_key, bodies)
    for point in max((_by_axis(cells, scheme) for scheme in _SCHEMES), key=_covered):
        first = min(point.columns.values())
        body = bodies[first] if animals else ""
        point = _Point(point.name or names[first], body, point.columns)
        word = not point.axes or (len(point.axes) == 1 and _WORD.search(cells[first]))
        quaternion = point.axes == "xyz" and "w" in point.columns
        if not (word or quaternion or _NO_POSITION.search(point.name) or body == "single"):
            points.append(point)
    if all(point.name.isascii() and point.name.isdigit() for point in points):
        points.sort(key=lambda point: float(point.name))  # x1, x10, x2 after a sort of the columns
    dim = 3 if any("z" in point.columns for point in points) else 2
    axes = np.array([[point.columns.get(axis, -1) for axis in "xyz"[:dim]] for point in points])
    return points if _covered(points) else [], axes, tuple(sorted(set(range(len(cells))) - set(axes.flat)))


def _by_axis(header: list[str], scheme: re.Pattern[str]) -> list[_Point]:
    points: list[_Point] = []
    latest: dict[str, dict[str, int]] = {}
    for column, cell in enumerate(header):
        if match := scheme.fullmatch(cell):
            name = (match["before"].rstrip(_MARKS) + match["after"]).strip(_MARKS)
            key, axis = name.casefold(), match["axis"].lower() if len(match["axis"]) == 1 else "?"
            if key not in latest or axis in latest[key]:
                latest[key] = {}
                points.append(_Point(name, "", latest[key]))
            latest[key][axis] = column
    return points


def _covered(points: list[_Point]) -> int:
    return sum(len(point.columns) for point in points if len(point.axes) > 1)
