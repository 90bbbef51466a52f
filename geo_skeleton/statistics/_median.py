"""The geometric median."""

from functools import partial

import numpy as np
import torch
from geoopt import Manifold
from torch import Tensor

from ._centres import Objective, average, locate, squared_norms
from ._descent import inner, numbers, on_host, products, scaled
from ._samples import Array, checked_points, unscaled


def geometric_median(
    manifold: Manifold,
    points: Array,
    weights: Array | None = None,
    *,
    start: Array | None = None,
    restarts: int | None = None,
    max_iter: int = 1000,
) -> Tensor:
    """The point μ that minimises Σ wᵢ d(μ, xᵢ). Unlike the mean, it resists a minority of outliers.

    Args:
        manifold: Any geoopt manifold with ``expmap``, ``logmap`` and ``dist``.
        points: ``(..., n, *point_shape)``. The median runs over the axis just before the point's own.
        weights: ``(..., n)``, not negative. Their leading axes broadcast against those of `points`.
        start: ``(..., *point_shape)``, where the search begins.
        restarts: The number of further searches, as in `frechet_mean`.
        max_iter: A `ConvergenceWarning` says when this many steps did not reach the dtype's precision.

    Returns:
        ``(..., *point_shape)``, oriented and differentiable as the mean is. It may be one of the points.
        Where they lie on one geodesic, a whole segment can be minimal, and it is a point of that segment.

    Example:
        >>> geometric_median(geoopt.Euclidean(), torch.tensor([1.0, 2.0, 100.0]))
        tensor(2.)
    """
    sample, space = checked_points(manifold, points, batched=True), unscaled(manifold)
    objective = Objective("The median", torch.sqrt, partial(_step, space), partial(_force, space))
    return locate(space, objective, sample, weights, start, restarts, max_iter)


def _resolution(manifold: Manifold, centre: Tensor, mean_distance: np.ndarray) -> np.ndarray:
    """``(size, 1)``: specimens nearer to the centre than this are at it."""
    magnitude = abs(products(manifold, centre, centre, centre)) ** 0.5
    return (8 * torch.finfo(centre.dtype).eps * (magnitude + mean_distance) + 1e-150)[:, None]


def _step(manifold: Manifold, centre: Tensor, points: Tensor, shares: Tensor) -> Tensor:
    """Weiszfeld's step, but with the distance to the nearest specimen kept as it is.

    Weiszfeld bounds each distance by a parabola, so his steps only creep towards a specimen, or away from it.
    The minimum of parabolas plus one cone is known too, and it can be the cone's tip.
    """
    base, weights = centre.unsqueeze(1), on_host(shares)
    logs = manifold.logmap(base, points)
    distances = np.sqrt(np.abs(squared_norms(manifold, base, logs)), dtype=np.float64)
    resolution = _resolution(manifold, centre, (weights * distances).sum(-1))
    distances = np.maximum(distances, resolution)
    stiffness = weights / distances
    rows = np.arange(len(weights))
    cone = (distances == resolution) & (weights > 0)
    cone[rows, stiffness.argmax(-1)] |= ~cone.any(-1)
    held, rest = weights * cone, stiffness * ~cone
    held_total, rest_total = held.sum(-1, keepdims=True), rest.sum(-1, keepdims=True) + 1e-150
    mixture = np.stack([held / held_total, rest / rest_total - held / held_total], 1)
    both = torch.from_numpy(mixture).to(logs).bmm(logs.reshape(*shares.shape, -1))
    tip, away = both.view(-1, 2, *logs.shape[2:]).unbind(1)
    force = rest_total[:, 0] * abs(products(manifold, centre, away, away)) ** 0.5
    return tip + scaled(numbers(1 - held_total[:, 0] / np.maximum(force, held_total[:, 0])), away)


def _force(manifold: Manifold, centre: Tensor, points: Tensor, shares: Tensor) -> Tensor:
    """The sum of unit vectors. The cones' tips are rounded, so that a median at a specimen moves with it."""
    base = centre.unsqueeze(1)
    logs = manifold.logmap(base, points)
    squares = inner(manifold, base, logs, logs).reshape(shares.shape)
    mean_distance = on_host((shares * squares.abs().sqrt()).sum(-1).detach())
    blunt = torch.as_tensor(_resolution(manifold, centre.detach(), mean_distance)).to(squares)
    return average(logs, shares / (squares + blunt.square()).sqrt())
