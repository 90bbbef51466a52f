"""Dropped frames, and resampling in time."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from .. import _gaps
from ..errors import InputError

_TABULATED = 256


def has_shape(frames: ArrayLike) -> np.ndarray:
    """Which of (..., k, m) skeletons have two distinct finite joints. The rest are dropped frames."""
    return _gaps.has_shape(np.asarray(frames))


def _repaired(track: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """(T, k, m) with its gaps filled linearly; a spline would overshoot in them."""
    if seen.all():
        return track
    return _gaps.bridge(_gaps.fill_joints(track, seen), seen.any(1, keepdims=True)).astype(track.dtype)


def _spline(values: np.ndarray, times: np.ndarray) -> np.ndarray:
    from scipy.interpolate import CubicSpline

    return CubicSpline(np.arange(len(values)), values)(times)


@lru_cache(maxsize=256)
def _weights(length: int, times: bytes) -> np.ndarray:
    """The spline as a matrix. It is linear in the frames, and lengths repeat within a data set."""
    return _spline(np.eye(length), np.frombuffer(times))


def resample(sequence: ArrayLike, num_frames: int | None = None) -> np.ndarray:
    """Resample (T, k, m) or (T, M, k, m) to equally spaced frames with a cubic spline.

    A skeleton that is all zeros, all NaN or collapsed to a point is a dropped frame. Dropped frames
    at either end are cut. Those inside a body's track are bridged linearly. So is a joint that is NaN,
    or at the origin where it does not belong, relative to the joints that are seen.
    A body stays zeros before it enters and after it leaves. With ``num_frames=None`` the frames keep
    their times, and only that repair is made.
    """
    sequence = np.asarray(sequence)
    if sequence.ndim not in (3, 4) or sequence.dtype.kind not in "fiu":
        raise InputError(f"expected numbers of shape (T, k, m) or (T, M, k, m), got shape {sequence.shape}")
    if num_frames is not None and num_frames < 1:
        raise InputError(f"the number of frames must be at least 1, got {num_frames}")
    dtype = np.float32 if sequence.dtype == np.float32 else np.float64
    bodies = (sequence[:, None] if sequence.ndim == 3 else sequence).astype(dtype, copy=False)
    if bodies.all() and np.isfinite(bodies).all():  # Nothing can be missing but whole frames.
        seen = has_shape(bodies)[..., None].repeat(bodies.shape[2], -1)
    else:
        seen = _gaps.seen_joints(bodies.swapaxes(0, 1)).swapaxes(0, 1)
    present = np.asarray(seen.any(-1))
    occupied = np.flatnonzero(present.any(1))
    if not len(occupied):
        raise InputError("no frame holds a skeleton")
    times = np.linspace(occupied[0], occupied[-1], num_frames or occupied[-1] - occupied[0] + 1)
    result = np.zeros((len(times), *bodies.shape[1:]), dtype)
    for body in np.flatnonzero(present.any(0)):
        first, last = np.flatnonzero(present[:, body])[[0, -1]]
        track = _repaired(bodies[first : last + 1, body], seen[first : last + 1, body])
        inside = np.abs(times - (first + last) / 2) <= (last - first + 1) / 2
        if num_frames is not None and len(track) > 1:
            at = times[inside].clip(first, last) - first
            if max(len(track), len(at)) <= _TABULATED:
                track = np.tensordot(_weights(len(track), at.tobytes()), track, 1)
            else:
                track = _spline(track, at)
        result[inside, body] = track
    return result[:, 0] if sequence.ndim == 3 else result
