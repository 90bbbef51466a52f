"""The Fréchet mean, and the search that it shares with the Procrustes mean."""

import math
from collections.abc import Callable

import torch
from geoopt import Manifold
from torch import Tensor

from ..errors import InputError
from ..manifolds import KendallShapeSpace
from ._descent import ConvergenceWarning, Descent
from ._implicit import Field, attach_derivatives
from ._samples import Array, checked_points, checked_weights, unscaled

__all__ = ["ConvergenceWarning", "frechet_mean"]

#: (manifold, centre, points) -> minus the gradient of each point's cost at the centre.
Pull = Callable[[Manifold, Tensor, Tensor], Tensor]

#: The search starts at the most central of this many specimens.
_CANDIDATES = 16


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
    return centre_of(unscaled(manifold), sample, weights, lambda space, x, y: space.logmap(x, y), max_iter)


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
        return _average(pull(manifold, centre[:, None], points), shares)

    rows = torch.arange(size, device=sample.device)
    with torch.no_grad():
        start, radius = _starting_point(manifold, sample.detach(), shares.detach())
        centre = _search(manifold, field, sample.detach(), shares.detach(), start, radius, max_iter)
    if torch.is_grad_enabled() and (sample.requires_grad or shares.requires_grad):
        centre = attach_derivatives(manifold, field, centre, sample, shares)
    if isinstance(manifold, KendallShapeSpace):
        centre = _face(manifold, centre, _average(sample, shares), sample[rows, start])
    return centre.reshape((*batch, *point_shape))


def _average(values: Tensor, shares: Tensor) -> Tensor:
    flat = values.reshape(*shares.shape, -1)
    return (shares[:, None] @ flat).reshape(len(values), *values.shape[2:])


def _starting_point(manifold: Manifold, sample: Tensor, shares: Tensor) -> tuple[Tensor, Tensor]:
    """The index of a central specimen, chosen without regard to the rows' order, and the spread around it."""
    size, count = shares.shape
    features = sample.reshape(size, count, -1)
    mixture = torch.arange(1, features.shape[-1] + 1, dtype=sample.dtype, device=sample.device).sin()
    if isinstance(manifold, KendallShapeSpace):
        # The landmarks' squared radii do not depend on the specimens' orientations.
        features = features.square()
        mixture = mixture[: manifold.k_landmarks].repeat_interleave(manifold.ambient_dim)
    order = (features @ mixture).argsort(-1)
    cumulative = shares.gather(1, order).cumsum(-1)
    number = min(count, _CANDIDATES)
    # Quantiles by weight. The irrational offset keeps them off the boundaries between equal weights.
    levels = (torch.arange(number, dtype=sample.dtype, device=sample.device) + 1 / math.e) / number
    candidates = order.gather(1, torch.searchsorted(cumulative, levels * cumulative[:, -1:]))
    rows = torch.arange(size, device=sample.device)
    chosen = sample[rows[:, None], candidates]
    spread = manifold.dist(chosen[:, :, None], chosen[:, None]).square().mean(-1).sqrt()
    radius, best = spread.min(-1)
    return candidates[rows, best], radius


def _search(
    manifold: Manifold,
    field: Field,
    sample: Tensor,
    shares: Tensor,
    start: Tensor,
    radius: Tensor,
    max_iter: int,
) -> Tensor:
    def column(values: Tensor) -> Tensor:
        return values.reshape(-1, *[1] * manifold.ndim)

    active = torch.arange(len(sample), device=sample.device)
    centre = sample[active, start]
    result = centre.clone()
    descent = Descent(manifold.inner(centre, centre).reshape(-1).abs().sqrt(), radius)
    last = None
    for _ in range(max_iter):
        direction = field(centre, sample, shares)
        overlap = None if last is None else manifold.inner(centre, direction, last).reshape(-1)
        improved = descent.update(manifold.inner(centre, direction).reshape(-1), overlap)
        result[active[improved]] = centre[improved]
        unfinished = ~descent.converged()
        remaining = int(unfinished.sum())
        if remaining == 0:
            break
        if 2 * remaining <= len(active):  # One slow mean must not keep the whole batch at work.
            descent.keep(unfinished)
            active, centre, direction, sample, shares = (
                values[unfinished] for values in (active, centre, direction, sample, shares)
            )
        centre = manifold.expmap(centre, column(descent.step_size) * direction)
        last = direction
    descent.warn_if_short("The mean", max_iter, stacklevel=4)
    return result


def _face(space: KendallShapeSpace, centre: Tensor, average: Tensor, specimen: Tensor) -> Tensor:
    """Choose the mean's orientation as a smooth function of the data, so that its derivatives exist."""
    overlap = torch.linalg.svdvals((centre.mT @ average).detach())
    # Opposed specimens can cancel, and then their average fixes no rotation.
    usable = overlap[:, :-1].gt(1e-6).all(-1) & overlap[:, 0].gt(1e-6)
    return space.align(torch.where(usable[:, None, None], average, specimen), centre)
