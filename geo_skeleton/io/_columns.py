"""Which columns of a table are coordinates, and of which point."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from ..errors import InputError
from ._layout import parse_layout
from ._table import Table, column_key
from ._text import MISSING, is_number, quote

#: Names of the column that says which point a row holds, in a table with a point a row.
POINT_COLUMNS = ("landmark", "landmark id", "landmark name", "lm", "point", "joint", "marker", "keypoint")

_MARKS = " _.:-"
_SCHEMES = [
    re.compile(pattern, re.IGNORECASE | re.DOTALL)
    for pattern in (
        r"(?P<before>.*)(?P<axis>[xyz])(?P<after>)",
        r"(?P<before>)(?P<axis>[xyz])(?P<after>.*)",
        r"(?P<before>.*[ _.:-])(?P<axis>[xyz])(?P<after>[ _.:-].*)",
    )
]
_UNIT = re.compile(r"[(\[][^()\[\]0-9xyzXYZ]*[)\]]$")
_NO_POSITION = re.compile(
    r"(^|[ _.:-])(rot|rotation|orientation|quat|quaternion|vel|velocity|acc|acceleration)$", re.IGNORECASE
)


@dataclass(frozen=True)
class Points:
    """The coordinates in a table's rows."""

    #: ``(rows, k, m)``; k is 1 in a table with a point a row.
    values: np.ndarray
    names: list[str] | None
    #: The columns that hold something else.
    others: list[int]


def find_points(
    table: Table, ambient_dim: int | None, keys: Collection[str], usual: int | None = None
) -> Points:
    """Coordinates by the header's x, y and z, or else from runs of ``ambient_dim`` numeric columns.

    ``keys`` name columns that are no coordinates. ``usual`` is the dimension to take where 2 and 3 both fit.
    """
    if ambient_dim not in (None, 2, 3):
        raise InputError(f"ambient_dim must be 2 or 3, not {ambient_dim!r}")
    columns, names = _named(table) or (_unnamed(table, ambient_dim, keys, usual), None)
    if ambient_dim not in (None, columns.shape[1]):
        raise InputError(f"{table.path}: the header gives {columns.shape[1]} coordinates, not {ambient_dim}")
    flat = columns.ravel().tolist()
    values = table.numbers(flat).reshape(-1, *columns.shape)
    return Points(values, names, sorted(set(range(table.width)) - set(flat)))


def apply_layout(table: Table, columns: str | None) -> Table:
    """The table under the header that ``columns`` states, unless it names its axes itself."""
    if columns is None or _named(table):
        return table
    header = parse_layout(columns).header(table.width)
    if header is None:
        raise InputError(f"{table.path}: {table.width} columns are no whole number of points of {columns}")
    return replace(table, header=[name if name[0] != "q" else "" for name in header], titles=[])


def _named(table: Table) -> tuple[np.ndarray, list[str] | None] | None:
    above = [*table.titles[-2:], table.header]
    # A row of units may stand between the axes and the numbers.
    for level in range(len(above) - 1, max(len(above) - 3, -1), -1):
        header = [_UNIT.sub("", name).strip(_MARKS + ")]") for name in above[level][: table.width]]
        groups = max((_by_axis(header, scheme) for scheme in _SCHEMES), key=_covered)
        if _covered(groups):
            break
    else:
        return None
    axes = "xyz" if any(len(group) == 3 for _, group in groups) else "xy"
    points = []
    for name, group in groups:
        first = min(group.values())
        if len(group) == 1 and name.isalpha() and header[first].isalpha():
            continue  # "sex", "family", "year"
        if set(group) != set(axes):
            lacking = min(set(axes) - set(group), default="z")
            raise InputError(
                f"{table.path}: column {quote(above[level][first])} has no {lacking} to match it"
            )
        if not name and level and first < len(above[level - 1]):
            name = above[level - 1][first]  # names stand over repeated x, y, z
        points.append((name, [group[axis] for axis in axes]))
    if all(name.isascii() and name.isdigit() for name, _ in points):
        points.sort(key=lambda point: float(point[0]))  # x1, x10, x2 after a sort of the columns
    names = [name for name, _ in points]
    return np.array([columns for _, columns in points]), names if all(names) else None


def _by_axis(header: list[str], scheme: re.Pattern[str]) -> list[tuple[str, dict[str, int]]]:
    groups: list[tuple[str, dict[str, int]]] = []
    latest: dict[str, dict[str, int]] = {}
    for column, cell in enumerate(header):
        if match := scheme.fullmatch(cell):
            name = (match["before"].rstrip(_MARKS + "([") + match["after"]).strip(_MARKS + "([")
            key, axis = name.casefold(), match["axis"].lower()
            if _NO_POSITION.search(name):
                continue
            if key not in latest or axis in latest[key]:
                latest[key] = {}
                groups.append((name, latest[key]))
            latest[key][axis] = column
    return groups


def _covered(groups: list[tuple[str, dict[str, int]]]) -> int:
    return sum(len(group) for _, group in groups if len(group) > 1)


def _unnamed(table: Table, ambient_dim: int | None, keys: Collection[str], usual: int | None) -> np.ndarray:
    columns = _numeric_columns(table, keys)
    values = table.numbers(columns)
    dims = (ambient_dim,) if ambient_dim else (2, 3)
    while len(columns) > 2 and _counts_rows(table, values, ambient_dim, timed=usual is not None):
        columns, values = columns[1:], values[:, 1:]
    width = len(columns)
    if ambient_dim != 2 and width % 4 == 0 and width > 8 and np.isin(values[:, 3::4], (0, 1, 2)).all():
        return np.reshape(columns, (-1, 4))[:, :3]  # Kinect's x, y, z and tracking state
    fitting = [dim for dim in dims if width and width % dim == 0]
    if not fitting:
        raise InputError(
            f"{table.path}: {width} numeric columns are no whole number of points; "
            "name the coordinates in a header, such as x1,y1,x2,y2"
        )
    dim = fitting[0] if len(fitting) == 1 else usual
    if dim is None or (ambient_dim is None and _other_period(values, dim)):
        raise _ambiguous(table, width)
    return np.reshape(columns, (-1, dim))


def _numeric_columns(table: Table, keys: Collection[str]) -> list[int]:
    stems = [column_key(name).rstrip("0123456789") for name in table.header if name[-1:].isdigit()]
    for stem, count in Counter(stems).most_common(1):
        if 2 * count > table.width:  # V1, V2, ... or RawCoord1, RawCoord2, ...
            series = re.compile(re.escape(stem) + "[0-9]+")
            return [i for i, name in enumerate(table.header) if series.fullmatch(column_key(name))]
    skipped = set(map(column_key, (*keys, *POINT_COLUMNS, "")))
    columns = []
    for column in range(table.width):
        if table.header and column_key(table.header[column]) in skipped:
            continue
        cells = [row[column] for row in table.rows[:100]]
        # A damaged cell must not turn a column of numbers into one of names.
        if any(map(is_number, cells)) or all(cell.lower() in MISSING for cell in cells):
            columns.append(column)
    return columns


def _ambiguous(table: Table, width: int) -> InputError:
    return InputError(
        f"{table.path}: cannot tell whether {width} columns are 2D or 3D points; "
        "name them in a header, such as x1,y1,x2,y2, or give the dimension"
    )


def _counts_rows(table: Table, values: np.ndarray, ambient_dim: int | None, timed: bool) -> bool:
    """Whether the first column is a row number or, in a ``timed`` table, a clock."""
    column, width = values[:, 0], values.shape[1]
    steps = np.diff(column)
    if len(steps) < 2 or not (steps > 0).all():
        return False
    if (steps == 1).all() and column[0] % 1 == 0:
        if width == 3 and ambient_dim is None:
            raise _ambiguous(table, width)  # or a 3D grid
        return width != ambient_dim
    if not timed or width % (ambient_dim or 3) != 1:
        return False
    if ambient_dim is None and width % 2 == 0 and not 0 <= column[0] <= steps[0] * 1.1:
        raise _ambiguous(table, width)  # or a joint that keeps moving one way in 2D
    return True


def _other_period(values: np.ndarray, dim: int) -> bool:
    """Whether the columns' levels plainly repeat with another period than ``dim``."""
    levels = np.nansum(values, axis=0) / np.maximum(np.isfinite(values).sum(axis=0), 1)

    def contrast(period: int) -> float:
        if len(levels) % period or len(levels) < 3 * period:
            return 0.0
        groups = levels.reshape(-1, period)
        with np.errstate(all="ignore"):  # the F ratio of an analysis of variance
            return len(groups) * groups.mean(axis=0).var(ddof=1) / groups.var(axis=0, ddof=1).mean()

    return any(contrast(period) > max(20, 2 * contrast(dim)) for period in (2, 3, 4) if period != dim)
