"""Motion in tables: a frame a row, or a body or a joint of a frame a row."""

import warnings
from pathlib import Path

import numpy as np

from ..errors import InputError
from ._columns import POINT_COLUMNS, find_points
from ._labels import number_labels
from ._recording import Motion
from ._records import MISSING_CODES, spread_missing
from ._table import Table, read_table
from ._text import quote

_FRAME = ("frame", "frames", "frame number", "frame index", "frame idx", "frame id", "frame no", "coords")
_BODY = ("track", "track id", "body", "body id", "person", "person id", "individual", "animal")
#: The unit of each clock in seconds; NaN where its name does not say.
_CLOCKS = dict.fromkeys(("time", "time s", "time sec", "seconds", "t"), 1.0)
_CLOCKS |= {"time ms": 1e-3, "timestamp s": 1.0, "timestamp ms": 1e-3, "timestamp": np.nan}


def read_motion_table(path: Path, columns: str | None) -> Motion:
    """Read a recording from a table. ``columns`` is the layout of one that does not name its axes."""
    keys = (*_FRAME, *_BODY, *_CLOCKS, "id", "index")
    table, values, names, owners, others = find_points(read_table(path), columns, keys)
    spread_missing(values, MISSING_CODES)
    if not others and not owners and values.shape[1] > 1:
        return Motion(values, names)
    clock = next((name for name in _CLOCKS if table.find(name) is not None), "time")
    numbers, times = _sequence(table, *_FRAME), _sequence(table, clock)
    stamps = times if numbers is None else numbers
    within = np.zeros(len(values)) if stamps is None else stamps

    # An id tells bodies apart only where they share frames. Elsewhere it may count the rows.
    shared = stamps is not None and not np.diff(np.sort(stamps)).all()
    tracks = table.column(*_BODY, *(("id", "subject") if shared else ()))
    bodies = number_labels(tracks, within)[1][:, None] if tracks else np.zeros((1, 1), int)
    joints = np.arange(values.shape[1])[None]
    if joints.size == 1 or bodies.any():
        labels = table.column(*POINT_COLUMNS, "bodypart")
        if stamps is None or (joints.size == 1 and not labels):
            raise InputError(
                f"{path}: a point or a body a row needs columns named 'frame' and 'joint' or 'track'"
            )
        if joints.size == 1 and labels:
            names, index = number_labels(labels, zip(within, tracks or within, strict=True))
            joints, counts = index[:, None], np.bincount(index)
            for lone in np.flatnonzero((counts == 1) & (counts.max() > 3))[:1]:
                place = table.place(int(np.argmax(index == lone)))
                warnings.warn(f"{place}: no other row has a joint {quote(names[lone])}", stacklevel=3)
        if numbers is None:
            numbers = np.unique(stamps, return_inverse=True)[1]
    elif owners and names:
        bodies, (names, joints) = number_labels(owners, names)[1][None], number_labels(names, owners)

    frames, rate = _frames(table, np.arange(len(values)) if numbers is None else numbers, times)
    coordinates = _arranged(table, values, frames[:, None], bodies, joints)
    rate /= _CLOCKS[clock]  # one under 1 Hz shows a clock that counts frames or milliseconds
    return Motion(coordinates if bodies.any() else coordinates[:, 0], names, None, rate if rate > 1 else None)


def _arranged(table: Table, values: np.ndarray, *indices: np.ndarray) -> np.ndarray:
    """``(T, M, k, m)`` coordinates, from the frame, body and joint of each point in each row."""
    frames, bodies, joints = (float(index.max()) + 1 for index in indices)
    if frames * bodies * joints > 11 * values[..., 0].size + 1e6:
        raise InputError(f"{table.path}: the frame numbers, times or tracks leave over 10 gaps for each row")
    if (bodies, joints) == (1, values.shape[1]) and np.array_equal(indices[0][:, 0], np.arange(len(values))):
        return values[:, None]
    shape = (int(frames), int(bodies), int(joints))
    slots = np.ravel_multi_index([index.astype(int) for index in indices], shape)
    for row in np.setdiff1d(np.arange(len(slots)), np.unique(slots[:, 0], return_index=True)[1])[:1]:
        raise InputError(f"{table.place(row)}: this frame comes twice; name the column of bodies 'track'")
    coordinates = np.full((*shape, values.shape[2]), np.nan)
    coordinates.reshape(-1, values.shape[2])[slots] = values
    return coordinates


def _sequence(table: Table, *names: str) -> np.ndarray | None:
    """The values of a column, or None where it is absent or holds words, such as image names."""
    column = table.find(*names)
    values = table.numbers([column])[:, 0] if column is not None and table.is_numeric(column) else None
    if values is None or np.isnan(values).all():
        return None
    for row in np.flatnonzero(~(np.abs(values) < 1e19))[:1]:
        raise InputError(f"{table.place(row)}: no usable frame number or time")
    return values


def _frames(table: Table, numbers: np.ndarray, times: np.ndarray | None) -> tuple[np.ndarray, float]:
    """Each row's position in the recording, with room for skipped frames, and the frames per unit of time."""
    for row in np.flatnonzero((numbers % 1 != 0) | (np.abs(numbers) > 2**53))[:1]:
        raise InputError(f"{table.place(row)}: {numbers[row]:g} is not a frame number")
    distinct, first, inverse = np.unique(numbers.astype(np.int64), return_index=True, return_inverse=True)
    steps = np.diff(distinct)
    steps, rate = steps / np.gcd.reduce(steps), np.nan
    if times is not None and len(steps) and np.ptp(times):
        lapses = np.diff(times[first])
        for row in first[1:][lapses < 0][:1]:
            raise InputError(f"{table.place(row)}: time runs backwards, to {times[row]:g}")
        periods = lapses / steps
        usual = np.sort(periods)[(len(periods) - 1) // 2]
        if usual > 0:
            late = periods > 1.5 * usual
            # A clock with one last digit a frame is often late by rounding, but never drifts by more.
            drift = np.ptp(np.cumsum(lapses - steps * lapses.sum() / steps.sum()))
            if late.sum() < 3 or drift > 1.01 * usual or round(np.log10(usual), 3) % 1:
                steps[late] = np.round(lapses[late] / max(periods[~late].mean(), 1e-30))
        elif table.find(*_FRAME) is None:
            place = table.place(first[1:][lapses == 0][0])
            raise InputError(f"{place}: this time comes twice; add a column named 'frame' or 'track'")
        rate = float(steps.sum()) / (float(lapses.sum()) or np.nan)
    return np.concatenate([[0], np.cumsum(steps)])[inverse], rate
