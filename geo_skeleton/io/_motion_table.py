"""Motion in tables: a frame a row, or a joint of a frame a row."""

from pathlib import Path

import numpy as np

from ..errors import InputError
from ._columns import POINT_COLUMNS, apply_layout, find_points
from ._recording import Motion
from ._records import spread_missing
from ._table import Table, read_table
from ._text import quote

_FRAME_COLUMNS = ("frame", "frames", "frame number", "frame index", "frame id", "frame no")
_SECONDS = dict.fromkeys(("time", "time s", "time sec", "seconds", "t"), 1.0) | {"time ms": 1e-3}
#: A recording may skip this many frames for each that it holds.
_MAX_SKIPPED = 10


def read_motion_table(path: Path, columns: str | None) -> Motion:
    table = apply_layout(read_table(path), columns)
    points = find_points(table, None, (*_FRAME_COLUMNS, *_SECONDS, "timestamp", "index"), usual=3)
    frame = table.find(*_FRAME_COLUMNS)
    numbers = None if frame is None else _sequence(table, frame)
    values, names = points.values, points.names
    if values.shape[1] == 1:
        joint = table.find(*POINT_COLUMNS)
        if numbers is None or joint is None:
            raise InputError(f"{path}: one point a row needs columns named 'frame' and 'joint'")
        order = {name: index for index, name in enumerate(dict.fromkeys(row[joint] for row in table.rows))}
        names, joints = list(order), np.array([[order[row[joint]]] for row in table.rows])
    else:
        joints = np.arange(values.shape[1])[None]

    frames = np.arange(len(values)) if numbers is None else _frame_indices(table, numbers)
    shape = (frames.max() + 1, joints.max() + 1, values.shape[2])
    if shape[0] * shape[1] > (_MAX_SKIPPED + 1) * values[..., 0].size:
        raise InputError(
            f"{path}: the frame numbers leave over {_MAX_SKIPPED} gaps for each row; drop that column"
        )
    slots = frames * shape[1] + joints[:, 0]
    first = np.unique(slots, return_index=True)[1]
    for row in np.setdiff1d(np.arange(len(slots)), first)[:1]:
        raise InputError(f"{table.place(row)}: frame {quote(table.rows[row][frame or 0])} comes twice")
    coordinates = np.full(shape, np.nan)
    coordinates[frames[:, None], joints] = values
    return Motion(spread_missing(coordinates), names, None, _frame_rate(table, frames))


def _sequence(table: Table, column: int) -> np.ndarray | None:
    """A column's values, or None where it holds something else, such as image names or clock times."""
    try:
        values = table.numbers([column])[:, 0]
    except InputError:
        return None
    return values if np.isfinite(values).all() else None


def _frame_indices(table: Table, numbers: np.ndarray) -> np.ndarray:
    """Positions in the recording, so that a skipped frame number becomes a frame of NaN."""
    for row in np.flatnonzero((numbers % 1 != 0) | (np.abs(numbers) > 2**40))[:1]:
        raise InputError(f"{table.place(row)}: {numbers[row]:g} is not a frame number")
    steps = (numbers - numbers.min()).astype(np.int64)
    return steps // max(np.gcd.reduce(steps), 1)


def _frame_rate(table: Table, frames: np.ndarray) -> float | None:
    for name, unit in _SECONDS.items():
        column = table.find(name)
        times = None if column is None else _sequence(table, column)
        if times is not None and np.ptp(times) > 0:
            rate = float(np.ptp(frames) / (np.ptp(times) * unit))
            return rate if rate > 1 else None  # a slower clock counts frames or milliseconds
    return None
