"""The Fréchet mean, and other points where a sample's pulls cancel."""

from collections.abc import Callable
from functools import reduce

import torch
from geoopt import Manifold
from torch import Tensor

from ._centres import Objective, average, locate
from ._samples import Array, along, checked_points, unscaled

#: (centre, points) -> minus the gradient of each point's cost at the centre.
Pull = Callable[[Tensor, Tensor], Tensor]

#: Pulls are summed in blocks of about this many numbers, which stay in cache, or of 1024 rows.
_BLOCK = 2**17


def frechet_mean(
    manifold: Manifold,
    points: Array,
    weights: Array | None = None,
    *,
    start: Array | None = None,
    restarts: int | None = None,
    max_iter: int = 1000,
) -> Tensor:
    """The point μ that minimises Σ wᵢ d(μ, xᵢ)².

    Args:
        manifold: Any geoopt manifold with ``expmap``, ``logmap`` and ``dist``.
        points: ``(..., n, *point_shape)``. The mean runs over the axis just before the point's own.
        weights: ``(..., n)``, not negative. Their leading axes broadcast against those of `points`.
        start: ``(..., *point_shape)``, where the search begins. By default it is chosen from the data.
        restarts: The number of further searches, from points scattered through the data. The lowest
            minimum wins, and a `LocalMinimumWarning` says when only one search came near it. By default
            widely spread data get 32, and other data none.
        max_iter: A `ConvergenceWarning` says when this many steps did not reach the dtype's precision.

    Returns:
        ``(..., *point_shape)``, twice differentiable in the points and the weights. It does not depend on
        the order of the rows. A mean shape is turned to face the average of the pre-shapes.

    Example:
        >>> frechet_mean(geoopt.Sphere(), torch.eye(2), [2, 1])
        tensor([0.8660, 0.5000])
    """
    sample, space = checked_points(manifold, points, batched=True), unscaled(manifold)
    return locate(space, _objective(space.logmap, torch.positive), sample, weights, start, restarts, max_iter)


def centre_of(
    manifold: Manifold,
    sample: Tensor,
    weights: Array | None,
    pull: Pull,
    max_iter: int,
    cost: Callable[[Tensor], Tensor] = torch.positive,
) -> Tensor:
    """The point where the weighted pulls of a checked sample cancel. `cost` is of a squared distance."""
    return locate(manifold, _objective(pull, cost), sample, weights, None, None, max_iter)


def group_sums(values: Tensor, groups: Tensor, number: int) -> Tensor:
    """``(number, ...)`` sums of the rows of `values` by their labels in `groups`."""
    return values.new_zeros(number, *values.shape[1:]).index_add_(0, groups, values)


def group_pulls(
    manifold: Manifold, sample: Tensor, shares: Tensor, groups: Tensor, centres: Tensor
) -> Tensor:
    """The step from each of `centres` towards the mean of its group, whose `shares` sum to one."""
    logs = manifold.logmap(centres.index_select(0, groups), sample)
    return group_sums(along(shares, logs, manifold), groups, len(centres))


def _objective(pull: Pull, cost: Callable[[Tensor], Tensor]) -> Objective:
    def field(centre: Tensor, points: Tensor, shares: Tensor) -> Tensor:
        rows = max(1024, _BLOCK // max(1, centre.numel()))
        centre = centre if centre.shape[0] == 1 else centre.unsqueeze(1)
        if rows >= shares.shape[1]:
            return average(pull(centre, points), shares)
        blocks = zip(points.split(rows, 1), shares.split(rows, 1), strict=True)
        return reduce(torch.add, (average(pull(centre, block), share) for block, share in blocks))

    return Objective("The mean", cost, field, field)
