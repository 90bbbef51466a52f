"""Parallel transport from exp and log alone (Guigui and Pennec, Numerical accuracy of ladder schemes)."""

from collections.abc import Callable

import geoopt
import torch
from torch import Tensor

from ._base import positive_integer


def pole_ladder(manifold: geoopt.Manifold, x: Tensor, y: Tensor, v: Tensor, n_rungs: int = 1) -> Tensor:
    """Carry `v` from `x` to `y` by reflecting its tip through the middle of each rung.

    One rung is exact on a symmetric space, such as the pre-shape sphere or planar shapes.
    Elsewhere the error falls as 1 / n_rungs².
    """
    n_rungs = positive_integer("n_rungs", n_rungs)

    def climb(tip: Tensor, along: Callable[[float], Tensor]) -> tuple[Tensor, float]:
        for rung in range(n_rungs):
            middle = along((rung + 0.5) / n_rungs)
            tip = manifold.expmap(middle, -manifold.logmap(middle, tip))
        return tip, (-1) ** n_rungs

    return _ladder(manifold, x, y, v, climb, _SHORT / n_rungs)


def schild_ladder(manifold: geoopt.Manifold, x: Tensor, y: Tensor, v: Tensor, n_rungs: int = 1) -> Tensor:
    """Carry `v` from `x` to `y` across small geodesic parallelograms. The error falls as 1 / n_rungs²."""
    n_rungs = positive_integer("n_rungs", n_rungs)

    def climb(tip: Tensor, along: Callable[[float], Tensor]) -> tuple[Tensor, float]:
        foot = along(0)
        for rung in range(1, n_rungs + 1):
            ahead = along(rung / n_rungs)
            middle = manifold.expmap(ahead, 0.5 * manifold.logmap(ahead, tip))
            foot, tip = ahead, manifold.expmap(foot, 2 * manifold.logmap(foot, middle))
        return tip, 1

    return _ladder(manifold, x, y, v, climb, _SHORT / n_rungs**2)


#: The length at which a vector climbs a ladder of one rung.
_SHORT = 0.1


def _ladder(
    manifold: geoopt.Manifold, x: Tensor, y: Tensor, v: Tensor, climb: Callable, length: float
) -> Tensor:
    """Scale `v` to a fixed length and back, so that the result is proportional to it."""
    # The metric's own inner product may underflow or overflow, so it sees a vector of ordinary size.
    axes = tuple(range(-manifold.ndim, 0))
    size = (v.detach().abs().amax(axes, keepdim=True) if axes else v.detach().abs()).clamp_min(
        torch.finfo(v.dtype).tiny
    )
    norm2 = manifold.inner(x, v / size, keepdim=True)
    # At zero any scale gives the derivative, and the value is set to zero.
    zero = norm2 == 0
    scale = torch.where(zero, 1.0, size * torch.where(zero, 1.0, norm2).sqrt()) / length
    way = manifold.logmap(x, y)
    tip, sign = climb(manifold.expmap(x, v / scale), lambda share: manifold.expmap(x, share * way))
    carried = manifold.logmap(y, tip) * (sign * scale)
    return carried - torch.where(zero, carried.detach(), 0.0)
