"""Which joints of ``(..., T, k, m)`` sequences are missing, and where they probably were.

Everything here takes NumPy arrays or tensors, so that reading data loads no torch. On tensors it is
differentiable, and a trace or an export records all of it. Masks are ``(..., T, k)``, or ``(..., T, 1)``.
"""

from functools import reduce
from operator import add, and_
from typing import Any

import numpy as np

#: A NumPy array or a tensor.
Values = Any


def _library(x: Values) -> Any:
    if isinstance(x, (np.ndarray, np.generic)):  # torch.compile cannot read a union of these.
        return np
    import torch

    return torch


def maybe(mask: Values) -> bool:
    """Whether any of ``mask`` is set, or might be in a later run of the program now being recorded.

    A GPU is never asked: that would make the host wait, and the steps that warm up a CUDA graph must be
    the ones that it records.
    """
    xp = _library(mask)
    if xp is np:
        return bool(mask.any())
    if xp.compiler.is_compiling() or xp.jit.is_tracing() or mask.is_cuda or mask.is_meta:
        return True
    try:
        return bool(mask.any())
    except RuntimeError:  # Under vmap there is no value to read.
        return True


def has_shape(x: Values, seen: Values | None = None) -> Values:
    """Which frames have two distinct joints among those ``seen``, by default the finite ones."""
    xp = _library(x)
    seen = _every(xp.isfinite(x)) if seen is None else seen
    if not maybe(~seen):
        return (x[..., 1:, :] != x[..., :-1, :]).any((-2, -1))
    seen = seen[..., None]
    return (xp.amax(xp.where(seen, x, -np.inf), -2) > xp.amin(xp.where(seen, x, np.inf), -2)).any(-1)


def seen_joints(x: Values, present: Values | None = None) -> Values:
    """The joints that are not missing. A dropped frame has none. ``present`` is `has_shape`, if at hand."""
    seen = (has_shape(x) if present is None else present)[..., None] & _every(_library(x).isfinite(x))
    at_origin = seen & _every(x == 0)
    if not maybe(at_origin):
        return seen
    elsewhere = seen & ~at_origin
    lost = at_origin & ~_belongs(known(x, elsewhere), at_origin, elsewhere)
    return seen & ~lost & has_shape(x, seen & ~lost)[..., None] if maybe(lost) else seen


def _belongs(x: Values, at_origin: Values, elsewhere: Values) -> Values:
    """Where the origin is a joint's true place, and not what a tracker wrote for want of one."""
    xp, (k, m) = _library(x), x.shape[-2:]
    distance = _lengths(x)
    radius = _mean(_lengths(x - _mean(x, elsewhere)) ** 2, elsewhere) ** 0.5
    # Few landmarks say little about how far their body reaches.
    close = (elsewhere[..., None] & (distance <= (3 if k >= 8 else 10) * radius)).any(-2)
    if m == 2 and k >= 8:  # The origin of an image is its corner.
        close = close & ((x > 0).sum((-3, -2, -1)) < 0.9 * m * elsewhere.sum((-2, -1)))[..., None, None]
    stays = ~elsewhere.any(-2)[..., None, :]
    root = stays & (2 * close.sum(-2) >= elsewhere.any(-1).sum(-1)[..., None])[..., None]
    if not maybe(at_origin & ~stays):
        return root

    previous, common = previous_frames(x, elsewhere)
    own = abs(distance - _lengths(previous)) * common[..., None]
    body = _mean(_lengths(x - previous) ** 2, common) ** 0.5
    before, after = neighbours(elsewhere)

    def within(step: Values) -> Values:
        near = distance <= 0.05 * radius + 1.5 * xp.maximum(step, xp.roll(step, -1, -3))
        return (take(near, before) & take(near, after))[..., 0]

    # A joint gets there at its own pace or, for a single frame, at that of the whole body.
    brief = ~(xp.roll(at_origin, 1, -2) | xp.roll(at_origin, -1, -2))
    return root | (~stays & close & (within(own) | (brief & within(2 * body))))


def fill_joints(x: Values, seen: Values) -> Values:
    """``x`` in float64, with each missing joint carried along by the joints that are ``seen``.

    Relative to them it moves evenly across a gap and rests before its first and after its last sighting.
    A joint that is never seen lies at their centroid. Dropped frames become zeros.
    """
    xp, x = _library(x), known(x, seen)
    previous, common = previous_frames(x, seen)
    travel = _mean(x - previous, common).cumsum(-3)
    ever = seen.any(-2)[..., None, :]
    x = xp.where(seen[..., None], x, bridge(x - travel, seen) + travel)
    return xp.where(ever[..., None], x, _mean(x, ever)) * seen.any(-1)[..., None, None]


def bridge(x: Values, good: Values) -> Values:
    """``x`` with what is not ``good`` interpolated linearly in time, and held at the ends."""
    before, after = neighbours(good)
    start, elapsed, span = take(x, before), _time(good) - before, (after - before).clip(1)
    return start + (take(x, after) - start) / span[..., None] * elapsed[..., None]


def neighbours(good: Values) -> tuple[Values, Values]:
    """The nearest good frames at or before, and at or after, each. One side stands in for the other."""
    xp, last = _library(good), good.shape[-2] - 1
    before, after = _latest(good), last - xp.flip(_latest(xp.flip(good, (-2,))), (-2,))
    before = xp.where(before < 0, after, before).clip(0, last)
    return before, xp.where(after > last, before, after)


def previous_frames(x: Values, seen: Values) -> tuple[Values, Values]:
    """For each frame, the last one before it that is not dropped, and the joints that both show."""
    present = seen.any(-1)[..., None]
    index = _library(x).roll(_latest(present), 1, -2)
    index = _library(x).where((index < 0) | (_time(present) == 0), _time(present), index)
    return take(x, index), seen & take(seen[..., None], index)[..., 0]


def take(x: Values, frames: Values) -> Values:
    """Each joint of ``x`` from the frame that ``frames``, shaped like a mask, gives for it."""
    if isinstance(x, np.ndarray):
        return np.take_along_axis(x, frames[..., None], -3)
    return x.gather(-3, frames[..., None].expand(*frames.shape[:-1], *x.shape[-2:]))


def known(x: Values, seen: Values) -> Values:
    """``x`` in float64, with zeros for what is not ``seen``: a NaN masked later would reach the gradient."""
    x = _library(x).where(seen[..., None], x, 0)
    return x.astype(np.float64) if isinstance(x, np.ndarray) else x.double()


def centred(x: Values, seen: Values) -> Values:
    """The joints that are ``seen`` about their centroid, and the others on it."""
    return (x - _mean(x, seen)) * seen[..., None]


def _mean(x: Values, seen: Values) -> Values:
    weights = _library(x).ones_like(x[..., 0]) * seen
    return (weights / weights.sum(-1).clip(1)[..., None])[..., None, :] @ x


def _lengths(x: Values) -> Values:
    return reduce(add, _coordinates(x * x))[..., None] ** 0.5


def _every(flags: Values) -> Values:
    return reduce(and_, _coordinates(flags))


def _coordinates(x: Values) -> list[Values]:
    """Both libraries combine these several times faster than they reduce so short an axis."""
    return [x[..., axis] for axis in range(x.shape[-1])]


def _time(mask: Values) -> Values:
    return _library(mask).ones_like(mask[..., :1]).cumsum(-2) - 1


def _latest(good: Values) -> Values:
    """The last good frame so far, or -1."""
    frames = _library(good).where(good, _time(good), -1)
    return np.maximum.accumulate(frames, -2) if isinstance(good, np.ndarray) else frames.cummax(-2).values
