"""Parallel transport from exp and log alone (Guigui and Pennec, Numerical accuracy of ladder schemes)."""

from collections.abc import Callable
from functools import cache

import geoopt
import torch
from torch import Tensor

from .._fuse import without_autocast
from ._base import positive_integer
from ._shape_spaces import KendallShapeSpace, PreShapeSpace


def pole_ladder(manifold: geoopt.Manifold, x: Tensor, y: Tensor, v: Tensor, n_rungs: int = 1) -> Tensor:
    """Carry `v` from `x` to `y` by reflecting its tip through the middle of each rung.

    One rung is exact on a symmetric space, such as the pre-shape sphere or planar shapes.
    Elsewhere the error falls as 1 / n_rungs².
    """
    n_rungs = positive_integer("n_rungs", n_rungs)

    def climb(exp: Callable, tip: Tensor, along: Callable[[float], Tensor]) -> tuple[Tensor, float]:
        for rung in range(n_rungs):
            middle = along((rung + 0.5) / n_rungs)
            tip = exp(middle, -manifold.logmap(middle, tip))
        return tip, (-1) ** n_rungs

    with without_autocast(x):
        return _ladder(manifold, x, y, v, climb, _SHORT / n_rungs)


def schild_ladder(manifold: geoopt.Manifold, x: Tensor, y: Tensor, v: Tensor, n_rungs: int = 1) -> Tensor:
    """Carry `v` from `x` to `y` across small geodesic parallelograms. The error falls as 1 / n_rungs²."""
    n_rungs = positive_integer("n_rungs", n_rungs)

    def climb(exp: Callable, tip: Tensor, along: Callable[[float], Tensor]) -> tuple[Tensor, float]:
        foot = along(0)
        for rung in range(1, n_rungs + 1):
            ahead = along(rung / n_rungs)
            middle = exp(ahead, 0.5 * manifold.logmap(ahead, tip))
            foot, tip = ahead, exp(foot, 2 * manifold.logmap(foot, middle))
        return tip, 1

    with without_autocast(x):
        return _ladder(manifold, x, y, v, climb, _SHORT / n_rungs**2)


#: The length at which a vector climbs a ladder of one rung.
_SHORT = 0.1
_sphere = cache(PreShapeSpace)


def _ladder(
    manifold: geoopt.Manifold, x: Tensor, y: Tensor, v: Tensor, climb: Callable, length: float
) -> Tensor:
    """Scale `v` to a fixed length and back, so that the result is proportional to it."""
    # Every vector here is horizontal, so the sphere can take it and skip the projection.
    lifted = _sphere(*manifold.point_shape) if type(manifold) is KendallShapeSpace else manifold
    exp = lifted.expmap
    way, v = manifold.logmap(x, y), manifold.proju(x, v)
    # The inner product could underflow or overflow, so it sees a vector of ordinary size.
    size = v.detach().abs()
    size = size.amax(tuple(range(-manifold.ndim, 0)), keepdim=True) if manifold.ndim else size
    zero = size == 0
    size = torch.where(zero, 1.0, size)

    def norm(point: Tensor, u: Tensor, at_zero: float) -> Tensor:
        return torch.where(zero, at_zero**2, lifted.inner(point, u, keepdim=True)).sqrt()

    full = size * norm(x, v / size, 1.0)
    tip, sign = climb(exp, exp(x, v * (length / full)), lambda share: exp(x, share * way))
    carried = manifold.logmap(y, tip)
    # Transport keeps length. Restoring it also covers a `logmap` that misjudges short distances.
    carried = carried * (sign * full / norm(y, carried, length))
    # At zero the ladder gives only the derivative.
    return carried - torch.where(zero, carried.detach(), 0.0)
