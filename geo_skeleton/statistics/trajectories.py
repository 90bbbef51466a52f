"""Motions as curves on a manifold: resampling, unrolling into one tangent space, and rolling back.

A curve is ``(..., T, k, m)``, and the leading axes are a batch. Frames may be raw landmarks, and
their missing joints are filled in by `fill_joints`.
"""

from numbers import Integral

import torch
from geoopt import Manifold
from torch import Tensor

from .._gaps import neighbours, take
from ..errors import InputError
from ..manifolds import KendallShapeSpace, pole_ladder
from ._joints import running_product, with_joints
from ._samples import Array, as_tensor, full_precision


def as_curves(curves: Array) -> Tensor:
    """``curves`` as a tensor with a time axis of at least one frame."""
    curves = as_tensor(curves)
    if curves.ndim < 3 or curves.shape[-3] == 0:
        raise InputError(f"expected curves (..., T, k, m) with at least one frame, got {tuple(curves.shape)}")
    return curves


def _good_neighbours(points: Tensor) -> tuple[Tensor, Tensor]:
    """The nearest finite frames on either side of each, as (..., T, 1)."""
    return neighbours(points.sum((-2, -1)).isfinite()[..., None])


def interpolate(manifold: Manifold, curves: Array, positions: Array) -> Tensor:
    """The curves at fractional frame numbers ``positions`` (..., S), along geodesics: (..., S, k, m).

    Dropped frames are bridged, and the first and last good frames are held.
    """
    curves = with_joints(manifold, as_curves(curves))
    # Float32 would blur the fractions late in a long recording.
    at = as_tensor(positions).to(curves.device, torch.float64)
    at = torch.atleast_1d(at).clamp(0, curves.shape[-3] - 1)[..., None]
    before, after = _good_neighbours(manifold.projx(curves.detach()))
    leading = torch.broadcast_tensors(curves[..., 0, 0, 0], at.sum((-2, -1)))[0].shape
    curves, whole = curves.expand(*leading, -1, -1, -1), at.nan_to_num().expand(*leading, -1, -1)
    before = before.expand(*leading, -1, -1).gather(-2, whole.floor().long())
    after = after.expand(*leading, -1, -1).gather(-2, whole.ceil().long())
    fraction = ((at - before) / (after - before).clamp(min=1)).clamp(0, 1)[..., 0]
    return manifold.geodesic(fraction.to(curves.dtype), take(curves, before), take(curves, after))


def fill_gaps(manifold: Manifold, curves: Array) -> Tensor:
    """Fill in missing joints, and put dropped frames on the geodesic between their good neighbours.

    Gaps at the ends hold the nearest good frame. A curve with no good frame stays NaN.
    """
    curves = as_curves(curves)
    return resample(manifold, curves, curves.shape[-3])


def resample(manifold: Manifold, curves: Array, num_frames: int) -> Tensor:
    """``num_frames`` frames evenly spaced in time, along geodesics. Dropped frames are bridged."""
    curves = as_curves(curves)
    if num_frames < 1:
        raise InputError(f"num_frames must be at least 1, got {num_frames}")
    frames = torch.arange(num_frames, dtype=torch.float64, device=curves.device)
    return interpolate(manifold, curves, frames * (curves.shape[-3] - 1) / max(num_frames - 1, 1))


@full_precision
def remove_rotation(space: KendallShapeSpace, curves: Array) -> Tensor:
    """Pre-shapes with each frame rotated onto the one before it: the horizontal lift of the curve.

    The first frame keeps its orientation. A dropped frame stays NaN and spoils no other.
    """
    points = space.projx(with_joints(space, as_curves(curves)))
    held = take(points, _good_neighbours(points)[0])
    return points @ running_product(space.rotation(_previous(held), held))


def _previous(curves: Tensor) -> Tensor:
    return torch.cat([curves[..., :1, :, :], curves[..., :-1, :, :]], -3)


def _transport(manifold: Manifold, x: Tensor, y: Tensor, v: Tensor, n_rungs: int | None) -> Tensor:
    return manifold.transp(x, y, v) if n_rungs is None else pole_ladder(manifold, x, y, v, n_rungs=n_rungs)


def _reference(curves: Tensor, reference: int | Array) -> Tensor:
    """The reference point of each curve, as (..., 1, k, m)."""
    if not isinstance(reference, Integral):
        point = as_tensor(reference)
        if point.ndim >= 2:
            return point.to(curves).unsqueeze(-3)
    elif -curves.shape[-3] <= int(reference) < curves.shape[-3]:
        return curves.narrow(-3, int(reference), 1)
    raise InputError(f"the reference must be a point or one of {curves.shape[-3]} frames, got {reference}")


def _spanning_vectors(manifold: Manifold, x: Tensor) -> Tensor:
    """The projected coordinate axes at ``x`` (..., 1, k, m): any tangent v is the sum of <e, v> e."""
    k, m = x.shape[-2:]
    return manifold.proju(x, torch.eye(k * m, dtype=x.dtype, device=x.device).view(-1, k, m))


@full_precision
def _combine(vectors: Tensor, source: Tensor, target: Tensor) -> Tensor:
    """``vectors`` under the isometry that takes the spanning vectors ``source`` to ``target``."""
    weights = vectors.flatten(-2) @ source.flatten(-2).mT
    return (weights @ target.flatten(-2)).unflatten(-1, vectors.shape[-2:])


def _carry_to_start(manifold: Manifold, bases: Tensor, steps: Tensor, n_rungs: int | None) -> Tensor:
    """Each of ``steps``, tangent at its frame of ``bases``, carried along the curve to the first frame."""
    frames, rows = bases.split(1, -3), steps.split(1, -3)
    # Carry whichever is fewer: the steps themselves, or vectors that span the tangent space.
    if len(rows) <= 2 * rows[0].shape[-2:].numel():
        carried = rows[-1]
        for t in reversed(range(len(rows) - 1)):
            carried = torch.cat(
                [rows[t], _transport(manifold, frames[t + 1], frames[t], carried, n_rungs)], -3
            )
        return carried
    axes = start = _spanning_vectors(manifold, manifold.projx(frames[0]))
    result = [rows[0]]
    for t in range(1, len(rows)):
        axes = _transport(manifold, frames[t - 1], frames[t], axes, n_rungs)
        result.append(_combine(rows[t], axes, start))
    return torch.cat(result, -3)


def transport_steps(
    manifold: Manifold,
    curves: Array,
    reference: int | Array = 0,
    *,
    n_rungs: int | None = None,
    along_curve: bool = False,
) -> Tensor:
    """The frame-to-frame steps of each curve, carried to one tangent space: (..., T, k, m).

    Row t is ``logmap(x[t-1], x[t])`` after parallel transport, and row 0 is zero.

    Args:
        reference: a frame number, or a point (..., k, m).
        n_rungs: rungs of the pole ladder; None is exact transport.
        along_curve: a step travels back along the curve to the first frame, and from there to the
            reference (Cartan's development). By default it takes the geodesic straight to the reference.
    """
    curves = with_joints(manifold, as_curves(curves))
    target = _reference(curves, reference)
    bases = curves[..., :-1, :, :]
    steps = manifold.logmap(bases, curves[..., 1:, :, :])
    if along_curve and bases.shape[-3] > 1:
        bases, steps = bases[..., :1, :, :], _carry_to_start(manifold, bases, steps, n_rungs)
    steps = _transport(manifold, bases, target, steps, n_rungs)
    return torch.nn.functional.pad(steps, (0, 0, 0, 0, 1, 0))


def unroll(
    manifold: Manifold,
    curves: Array,
    reference: int | Array = 0,
    *,
    n_rungs: int | None = None,
    along_curve: bool = False,
) -> Tensor:
    """Flatten each curve into the tangent space at ``reference``, keeping the length of every step.

    It is the running sum of `transport_steps`, whose arguments it shares. A reference frame lies at the
    origin; with a reference point, the first frame lies at its logarithm.
    """
    curves = with_joints(manifold, as_curves(curves))
    flat = transport_steps(manifold, curves, reference, n_rungs=n_rungs, along_curve=along_curve).cumsum(-3)
    if not isinstance(reference, Integral):
        return flat + manifold.logmap(_reference(curves, reference), curves[..., :1, :, :])
    return flat - _reference(flat, reference) if reference else flat


def roll(
    manifold: Manifold,
    start: Array,
    unrolled: Array,
    reference: Array | None = None,
    *,
    along_curve: bool = False,
) -> Tensor:
    """The curve from ``start`` (..., k, m) that `unroll` turns into ``unrolled``.

    ``reference`` is the point at which ``unrolled`` is tangent; by default, ``start``. In shape space
    the result has no frame-to-frame rotation.
    """
    steps = as_curves(unrolled).diff(dim=-3)
    x = manifold.projx(as_tensor(start).to(steps)).unsqueeze(-3)
    home = x if reference is None else _reference(x, reference)
    x = torch.broadcast_tensors(x, home, steps.sum(-3, keepdim=True))[0]
    # As in `_carry_to_start`, a long curve carries spanning vectors in place of its remaining steps.
    spanning = along_curve and steps.shape[-3] > 2 * x.shape[-2:].numel()
    axes = _spanning_vectors(manifold, home) if spanning else steps
    carried = manifold.transp(home, x, axes) if along_curve else axes
    frames = [x]
    for step in steps.unsqueeze(-3).unbind(-4):  # Unlike a range, this makes a trace refuse other lengths.
        if spanning:
            step = _combine(step, axes, carried)
        elif along_curve:
            step, carried = carried[..., :1, :, :], carried[..., 1:, :, :]
        else:
            step = manifold.transp(home, x, step)
        x = manifold.expmap(x, step)
        if along_curve:
            carried = manifold.transp(frames[-1], x, carried)
        frames.append(x)
    return torch.cat(frames, -3)


def replay(manifold: Manifold, curves: Array, pose: Array, *, along_curve: bool = False) -> Tensor:
    """The motion of ``curves``, performed from ``pose`` (..., k, m), such as another subject's."""
    curves = with_joints(manifold, as_curves(curves))
    flat = unroll(manifold, curves, along_curve=along_curve)
    flat = manifold.transp(curves[..., :1, :, :], _reference(flat, pose), flat)
    return roll(manifold, pose, flat, along_curve=along_curve)
