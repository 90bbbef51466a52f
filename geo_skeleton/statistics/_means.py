"""The Fréchet mean, and the search that it shares with the Procrustes mean."""

import math
from collections.abc import Callable
from functools import reduce

import numpy as np
import torch
from geoopt import Manifold
from torch import Tensor

from .._fuse import fused, row_numbers
from ..errors import InputError
from ..manifolds import KendallShapeSpace
from ..manifolds.formulas import preshape
from ._descent import Descent, products
from ._implicit import Field, attach_derivatives
from ._samples import Array, checked_points, checked_weights, full_precision, has_landmarks, unscaled

#: (centre, points) -> minus the gradient of each point's cost at the centre.
Pull = Callable[[Tensor, Tensor], Tensor]

#: The search starts at the most central of this many specimens.
_CANDIDATES = 8
#: Pulls are summed in blocks of about this many numbers, which stay in cache, or of 1024 rows.
_BLOCK = 2**17


def frechet_mean(
    manifold: Manifold, points: Array, weights: Array | None = None, *, max_iter: int = 1000
) -> Tensor:
    """The point that minimises the weighted sum of squared distances to `points`.

    Args:
        manifold: Any geoopt manifold with ``expmap``, ``logmap`` and ``dist``.
        points: ``(..., n, *point_shape)``. The mean runs over the axis just before the point's own.
        weights: ``(..., n)``, not negative. Their leading axes broadcast against those of `points`.
        max_iter: A `ConvergenceWarning` says when this many steps did not reach the dtype's precision.

    Returns:
        ``(..., *point_shape)``, twice differentiable in the points and the weights. A mean shape is
        turned to face the average of the pre-shapes. Data spread over the whole manifold can have
        several local minima; the one returned does not depend on the order of the rows.
    """
    sample = checked_points(manifold, points, batched=True)
    space = unscaled(manifold)
    return centre_of(space, sample, weights, space.logmap, max_iter)


@full_precision
def centre_of(manifold: Manifold, sample: Tensor, weights: Array | None, pull: Pull, max_iter: int) -> Tensor:
    """The point where the weighted pulls of a checked sample cancel."""
    axis = sample.ndim - manifold.ndim - 1
    count, *point_shape = sample.shape[axis:]
    shares = checked_weights(weights, count, sample)
    try:
        batch = torch.broadcast_tensors(sample.new_empty(sample.shape[:axis]), shares[..., 0])[0].shape
    except RuntimeError:
        raise InputError(
            f"weights {tuple(shares.shape)} do not broadcast against points {tuple(sample.shape)}"
        ) from None
    size = math.prod(batch)
    sample = sample.expand(*batch, count, *point_shape).reshape(size, count, *point_shape)
    shares = shares.expand(*batch, count).reshape(size, count)
    if size == 0:
        return sample.sum(1).reshape(*batch, *point_shape)

    def field(centre: Tensor, points: Tensor, shares: Tensor) -> Tensor:
        centre, rows = centre.unsqueeze(1), max(1024, _BLOCK // max(1, centre.numel()))
        if rows >= count:
            return _average(pull(centre, points), shares)
        blocks = zip(points.split(rows, 1), shares.split(rows, 1), strict=True)
        return reduce(torch.add, (_average(pull(centre, block), share) for block, share in blocks))

    with torch.no_grad():
        start, radius = _starting_point(manifold, sample.detach(), shares.detach())
        centre = _search(manifold, field, sample.detach(), shares.detach(), start, radius, max_iter)
    if torch.is_grad_enabled() and (sample.requires_grad or shares.requires_grad):
        centre = attach_derivatives(manifold, field, centre, sample, shares)
    if isinstance(manifold, KendallShapeSpace):
        centre = _face(manifold, centre, sample, shares, start)
    return centre.reshape((*batch, *point_shape))


def _average(values: Tensor, shares: Tensor) -> Tensor:
    size, count, *point_shape = values.shape
    return shares.unsqueeze(1).bmm(values.reshape(size, count, -1)).view(size, *point_shape)


@fused("(k,m)->()")
def _sort_key(x: Tensor) -> Tensor:
    """A number that tells shapes apart, whatever their poses: a mixture of the landmarks' squared radii."""
    x = preshape(x)
    return (x * x / (row_numbers(x) + 1.5)).sum((-2, -1), keepdim=True)


def _starting_point(manifold: Manifold, sample: Tensor, shares: Tensor) -> tuple[Tensor, Tensor]:
    """A central specimen, chosen without regard to the rows' order, and the spread around it."""
    size, count = shares.shape
    like: dict = {"dtype": sample.dtype, "device": sample.device}
    if isinstance(manifold, KendallShapeSpace):
        keys = _sort_key(sample)
    else:
        features = sample.reshape(size, count, -1)
        keys = features @ torch.arange(1, features.shape[-1] + 1, **like).sin()
    order = keys.argsort(-1)
    cumulative = shares.gather(1, order).cumsum(-1)
    number = min(count, _CANDIDATES)
    # Quantiles by weight. The irrational offset keeps them off the boundaries between equal weights.
    levels = torch.linspace(1 / math.e, number - 1 + 1 / math.e, number, **like) / number
    rows = torch.arange(size, device=sample.device)
    chosen = sample[
        rows[:, None], order.gather(1, torch.searchsorted(cumulative, levels * cumulative[:, -1:]))
    ]
    variance, best = manifold.dist2(chosen[:, :, None], chosen[:, None]).mean(-1).min(-1)
    start = chosen[rows, best]
    return manifold.projx(start) if has_landmarks(manifold) else start, variance.sqrt()


def _search(
    manifold: Manifold,
    field: Field,
    sample: Tensor,
    shares: Tensor,
    centre: Tensor,
    radius: Tensor,
    max_iter: int,
) -> Tensor:
    descent = Descent(np.sqrt(np.abs(products(manifold, centre, centre, centre))), radius)
    column = (-1, *[1] * manifold.ndim)
    active, result, best, last = np.arange(len(centre)), centre.clone(), centre, None
    for _ in range(max_iter):
        direction = field(centre, sample, shares)
        overlap = None if last is None else products(manifold, centre, direction, last)
        improved = descent.update(products(manifold, centre, direction, direction), overlap)
        if improved.all():
            best = centre
        else:
            best = torch.where(torch.as_tensor(improved.reshape(column), device=centre.device), centre, best)
        unfinished = np.flatnonzero(~descent.converged())
        if len(unfinished) == 0:
            break
        if 2 * len(unfinished) <= len(active):  # One slow mean must not keep the whole batch at work.
            result[active] = best
            descent.keep(unfinished)
            active = active[unfinished]
            best, centre, direction, sample, shares = (
                values[unfinished] for values in (best, centre, direction, sample, shares)
            )
        steps = torch.as_tensor(descent.step_size.reshape(column), dtype=centre.dtype, device=centre.device)
        centre, last = manifold.expmap(centre, steps * direction), direction
    descent.warn_if_short("The mean", max_iter, stacklevel=5)
    result[active] = best
    return result


def _face(
    space: KendallShapeSpace, centre: Tensor, sample: Tensor, shares: Tensor, specimen: Tensor
) -> Tensor:
    """Choose the mean's orientation as a smooth function of the data, so that its derivatives exist."""
    average = _average(sample, shares / space.centroid_size(sample))
    average = average - average[:, :1]
    overlap = torch.linalg.svdvals((centre.mT @ average).detach())
    # Opposed specimens can cancel, and then their average fixes no rotation.
    needed = max(min(space.k_landmarks, space.ambient_dim) - 2, 0)
    return space.align(torch.where(overlap[:, needed, None, None] > 1e-6, average, specimen), centre)
