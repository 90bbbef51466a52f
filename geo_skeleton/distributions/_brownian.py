"""Brownian motion."""

import math

import torch
from geoopt import Manifold
from torch import Tensor

from ..errors import InputError
from ..statistics import Array, as_tensor
from ._noise import check_point, random_step

#: The default root mean square length of a step, in radians or as a share of the size.
_STRIDE = 0.1
_MAX_STEPS = 10**6


def brownian_motion(
    manifold: Manifold,
    start: Tensor,
    times: Array,
    *,
    max_step: float | None = None,
    generator: torch.Generator | None = None,
) -> Tensor:
    """Independent paths of the diffusion whose generator is half the Laplacian.

    It is a geodesic random walk, x ← exp_x(√h v) for standard normal tangent vectors v, whose moments err
    in proportion to h. At first the mean squared distance from `start` grows as ``dim * t``.

    Args:
        manifold: One of this package's manifolds.
        start: ``(..., *point_shape)``, the points at time 0. Expand one point to get many paths.
        times: ``(T,)``, not negative and not falling, in the square of the unit of length.
        max_step: The longest h. By default a step is about 0.1 rad long; in size-and-shape, 0.1 of the
            size that the smallest path reaches. More than a million steps are refused.
        generator: The source of the random numbers.

    Returns:
        ``(..., T, *point_shape)``, differentiable in `start`.

    Example:
        >>> space = KendallShapeSpace(4, 2)
        >>> brownian_motion(space, space.random().expand(100, 4, 2), [0.0, 0.01, 0.02]).shape
        torch.Size([100, 3, 4, 2])
    """
    check_point(manifold, start, "start")
    clock = as_tensor(times).detach().double()
    if clock.ndim != 1 or not len(clock):
        raise InputError(f"expected one or more times in a vector, got shape {tuple(clock.shape)}")
    waits = clock.diff(prepend=clock.new_zeros(1)).tolist()
    if not all(0 <= wait < math.inf for wait in waits):
        raise InputError("the times must be finite, not negative and not falling")
    x, dim, end = manifold.projx(start), max(manifold.dim, 1), sum(waits)
    if max_step is None:
        squares = x.detach().double().square().sum((-2, -1)).nan_to_num(math.inf)
        area = 1 if manifold.compact or not x.numel() else float(squares.min()) + dim * end
        max_step = _STRIDE**2 * area / dim or 1
    if not max_step > 0:
        raise InputError(f"max_step must be positive, got {max_step}")
    if end > _MAX_STEPS * max_step:
        raise InputError(
            f"a time of {end:g} needs over {_MAX_STEPS:,} steps of {max_step:.3g}: raise max_step"
        )
    path = []
    for wait in waits:
        # The slack keeps rounding from adding a step.
        steps = max(math.ceil(wait / max_step - 1e-6), wait > 0)
        for _ in range(steps):
            x = random_step(manifold, x, math.sqrt(wait / steps), x.shape, generator)
        path.append(x)
    return torch.stack(path, -3)
