"""Compare and average motions regardless of their speed, through transported square-root velocities."""

import warnings
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch
from geoopt import Manifold
from torch import Tensor

from ..errors import InputError
from ._descent import ConvergenceWarning
from ._joints import with_joints
from ._means import frechet_mean
from ._samples import Array, as_tensor, check_searchable
from .trajectories import as_curves, fill_gaps, interpolate, transport_steps

#: One pair costs the square of its frames, in time and memory.
MAX_FRAMES = 4096


def square_root_velocity(manifold: Manifold, curves: Array, reference: int | Array = 0) -> Tensor:
    """The transported square-root velocity field ``v / sqrt(|v|)`` of curves on [0, 1]: (..., T-1, k, m).

    Each velocity is carried to ``reference``, a frame number or a point. The mean squared norm of the
    field is the length of the curve.
    """
    steps = transport_steps(manifold, curves, reference)[..., 1:, :, :]
    return _root(steps * steps.shape[-3])


def _root(vectors: Tensor) -> Tensor:
    squares = vectors.square().sum((-2, -1), keepdim=True)
    return vectors * torch.where(squares > 0, squares, 1).pow(-0.25)


def field_distances(xs: np.ndarray, ys: np.ndarray | None = None) -> np.ndarray:
    """The least ``|x - (y ∘ γ) sqrt(γ')|`` over time warps γ, for square-root fields of any signal.

    Args:
        xs, ys: ``(a, steps, features)`` and ``(b, steps, features)``. ``ys`` defaults to ``xs``.

    Returns:
        The ``(a, b)`` distances.
    """
    from ._elastic import distances  # Numba loads only where it is needed.

    return distances(xs, ys)


class _Paced(NamedTuple):
    """A curve retraced at constant speed, which removes pauses and leaves the warp little to do."""

    #: (steps, k * m); the squared norms add up to the curve's length.
    field: np.ndarray
    #: For each original frame, the fractional step at which the retraced curve passes it.
    progress: np.ndarray


def _pace(manifold: Manifold, curve: Tensor, reference: Tensor, steps: int) -> _Paced:
    moves = transport_steps(manifold, curve, reference).cpu().double()
    travelled = moves.flatten(1).norm(dim=1).cumsum(0).numpy()
    frames = np.arange(len(curve))
    progress = steps * (travelled / travelled[-1] if travelled[-1] > 0 else frames / max(frames[-1], 1))
    positions = torch.from_numpy(np.interp(np.arange(steps + 1), progress, frames))
    flat, whole = moves.cumsum(0), positions.long()
    flat = flat[whole].lerp(flat[(whole + 1).clamp(max=len(flat) - 1)], (positions - whole)[:, None, None])
    return _Paced(_root(flat.diff(dim=0)).flatten(1).to(curve.dtype).numpy(), progress)


def _checked(manifold: Manifold, curves: Iterable[Array], name: str) -> list[Tensor]:
    """Curves of any lengths, as points of the manifold, with their gaps filled."""
    result = []
    for index, curve in enumerate(curves):
        try:
            curve = with_joints(manifold, as_curves(curve).detach())
            if curve.ndim != 3:
                raise InputError(f"expected one curve (T, k, m), got {tuple(curve.shape)}")
            check_searchable(manifold, curve, "frame")
            points = manifold.projx(curve)
        except ValueError as error:
            raise InputError(f"{name.format(index)}: {error}") from None
        if not points.sum().isfinite():
            points = fill_gaps(manifold, curve)
            if not points.sum().isfinite():
                raise InputError(f"{name.format(index)} has no usable frame: all are NaN or collapsed")
        result.append(points)
    return result


def _pace_all(
    manifold: Manifold, curves: list[Tensor], reference: Array | None, num_frames: int | None
) -> list[_Paced]:
    count = max(2, *map(len, curves)) if num_frames is None else num_frames
    if not 2 <= count <= MAX_FRAMES:
        raise InputError(f"time warping takes 2 to {MAX_FRAMES} frames, got {count}: set num_frames")
    if reference is None:
        # First frames, because a mean over all frames would depend on the speed.
        point = frechet_mean(manifold, torch.stack([curve[0] for curve in curves]))
    else:
        point = as_tensor(reference).detach()
        if point.ndim != 2 or not manifold.projx(point).sum().isfinite():
            raise InputError("the reference must be one point (k, m), neither NaN nor collapsed")
    return [_pace(manifold, curve, point, count - 1) for curve in curves]


def warped_cdist(
    manifold: Manifold,
    xs: Iterable[Array],
    ys: Iterable[Array] | None = None,
    *,
    reference: Array | None = None,
    num_frames: int | None = None,
) -> Tensor:
    """The matrix of distances between motions, each pair under its best time warp.

    It is the L² distance of the square-root velocity fields. The result carries no gradient.

    Args:
        xs, ys: Curves ``(T_i, k, m)`` of any lengths. ``ys`` defaults to ``xs``, which halves the work.
        reference: The point to which velocities are carried; by default the mean of all first frames.
        num_frames: The resolution of the warp; by default the length of the longest curve. Fix it and
            ``reference`` to make the results of separate calls comparable.
    """
    rows = _checked(manifold, xs, "sequence {}" if ys is None else "sequence {} of xs")
    columns = rows if ys is None else _checked(manifold, ys, "sequence {} of ys")
    curves = rows if ys is None else rows + columns
    if not rows or not columns:
        return (curves[0] if curves else torch.empty(0)).new_zeros(len(rows), len(columns))
    fields = np.stack([paced.field for paced in _pace_all(manifold, curves, reference, num_frames)])
    result = field_distances(fields[: len(rows)], None if ys is None else fields[len(rows) :])
    return torch.from_numpy(result).to(curves[0].device)


def warped_distance(
    manifold: Manifold, x: Array, y: Array, *, reference: Array | None = None, num_frames: int | None = None
) -> Tensor:
    """`warped_cdist` for one pair of curves."""
    return warped_cdist(manifold, [x], [y], reference=reference, num_frames=num_frames)[0, 0]


def _match(source: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """The second coordinate of a path at the first coordinates ``source``."""
    return np.interp(source, nodes[:, 0], nodes[:, 1])


def _frames_at(progress: np.ndarray, paced: _Paced) -> np.ndarray:
    return np.interp(progress, paced.progress, np.arange(len(paced.progress)))


def warping_path(
    manifold: Manifold, x: Array, y: Array, *, reference: Array | None = None, num_frames: int | None = None
) -> Tensor:
    """The best time warp, as (T, 2): each frame number of ``x`` beside the fractional one of ``y``."""
    from ._elastic import best_path

    curves = _checked(manifold, [x], "x") + _checked(manifold, [y], "y")
    first, second = _pace_all(manifold, curves, reference, num_frames)
    matches = _frames_at(_match(first.progress, best_path(first.field, second.field)), second)
    matches[-1], matches[0] = len(curves[1]) - 1, 0
    return torch.from_numpy(np.stack([np.arange(len(matches)), matches], 1)).to(curves[0].device)


def time_warp(
    manifold: Manifold, x: Array, y: Array, *, reference: Array | None = None, num_frames: int | None = None
) -> Tensor:
    """The motion ``y`` at the pace of ``x``, with one frame for each of ``x``."""
    path = warping_path(manifold, x, y, reference=reference, num_frames=num_frames)
    return interpolate(manifold, y, path[:, 1])


def mean_motion(
    manifold: Manifold,
    curves: Iterable[Array],
    num_frames: int | None = None,
    *,
    reference: Array | None = None,
    max_iter: int = 100,
) -> Tensor:
    """The mean (num_frames, k, m) of curves of any lengths, after warping them to a common pace.

    Each frame is the Fréchet mean of the matching poses, and comes at the mean of their times.
    ``num_frames`` defaults to the length of the longest curve.
    """
    points = _checked(manifold, curves, "sequence {}")
    if not points:
        raise InputError("the mean motion needs at least one sequence")
    if max_iter < 1:
        raise InputError(f"max_iter must be at least 1, got {max_iter}")
    paced = _pace_all(manifold, points, reference, num_frames)
    warps = _register(np.stack([one.field for one in paced]), max_iter)
    nodes = np.arange(warps.shape[1])
    # The first column is the start itself, so that a pause there keeps its share of the time.
    frames = np.stack([np.r_[0, _frames_at(warp, one)] for warp, one in zip(warps, paced, strict=True)])
    frames[:, -1] = [len(curve) - 1 for curve in points]
    times = (frames / np.maximum(frames[:, -1:], 1)).mean(0)
    poses = [
        interpolate(manifold, curve, np.interp(nodes / nodes[-1] * times[-1], times, row)).to(points[0])
        for curve, row in zip(points, frames, strict=True)
    ]
    return frechet_mean(manifold, torch.stack(poses, 1))


def _register(fields: np.ndarray, max_iter: int) -> np.ndarray:
    """For each field, the fractional step that matches each node of the fields' Karcher mean."""
    from ._elastic import best_path

    nodes = np.arange(fields.shape[1] + 1)
    apart = np.square(fields - fields.mean(0)).sum((1, 2))
    template = fields[np.argmax(apart <= 1.0001 * apart.min())]  # Two always tie: rounding must not choose.
    energy = 0.0
    for _ in range(max_iter):
        warps = np.stack([_match(nodes, best_path(template, field)) for field in fields])
        warps[:, 0] = 0
        template = np.mean([_warp_field(*pair) for pair in zip(fields, warps, strict=True)], 0)
        # The sum of squared distances falls as the template's norm rises.
        previous, energy = energy, np.square(template).sum()
        if energy <= previous * (1 + 1e-3):
            return warps
    warnings.warn(f"The mean motion did not converge in {max_iter} iterations", ConvergenceWarning, 3)
    return warps


def _warp_field(field: np.ndarray, warp: np.ndarray) -> np.ndarray:
    """``(field ∘ warp) sqrt(warp')``, averaged over each step."""
    whole = np.minimum(warp.astype(int), len(field) - 1)
    integral = field.cumsum(0)[whole] + (warp - whole - 1)[:, None] * field[whole]
    widths = np.diff(warp)[:, None]
    return np.diff(integral, axis=0) / np.sqrt(np.where(widths > 0, widths, 1))
