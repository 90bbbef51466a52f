"""Parallel transport from exp and log alone (Guigui and Pennec, Numerical accuracy of ladder schemes)."""

from collections.abc import Callable
from functools import cache

import geoopt
import torch
from torch import Tensor

from .._fuse import PIN_FLOAT32, without_autocast
from ._base import positive_integer
from ._formulas.ladder import MOST_RUNGS, POLE_LADDERS, SHORT
from ._quotient_spaces import KendallShapeSpace, SizeAndShapeSpace
from ._shape_spaces import PreShapeSpace


def pole_ladder(manifold: geoopt.Manifold, x: Tensor, y: Tensor, v: Tensor, n_rungs: int = 1) -> Tensor:
    """Carry `v` from `x` to `y` by reflecting its tip through the middle of each rung.

    One rung is exact on a symmetric space, such as the pre-shape sphere or planar shapes.
    Elsewhere the error falls as 1 / n_rungs².
    """
    n_rungs = positive_integer("n_rungs", n_rungs)
    if isinstance(x, Tensor) and _has_a_kernel(manifold, x, n_rungs):
        return POLE_LADDERS[manifold._quotient](x.new_full((), n_rungs), *manifold._checked(x, y, v))

    def climb(exp: Callable, log: Callable, tip: Tensor, along: Callable) -> tuple[Tensor, float]:
        for rung in range(n_rungs):
            middle = along((rung + 0.5) / n_rungs)
            tip = exp(middle, -log(middle, tip))
        return tip, (-1) ** n_rungs

    with without_autocast(x):
        return _ladder(manifold, x, y, v, climb, SHORT / n_rungs)


def schild_ladder(manifold: geoopt.Manifold, x: Tensor, y: Tensor, v: Tensor, n_rungs: int = 1) -> Tensor:
    """Carry `v` from `x` to `y` across small geodesic parallelograms. The error falls as 1 / n_rungs²."""
    n_rungs = positive_integer("n_rungs", n_rungs)

    def climb(exp: Callable, log: Callable, tip: Tensor, along: Callable) -> tuple[Tensor, float]:
        foot = along(0)
        for rung in range(1, n_rungs + 1):
            ahead = along(rung / n_rungs)
            middle = exp(ahead, 0.5 * log(ahead, tip))
            foot, tip = ahead, exp(foot, 2 * log(foot, middle))
        return tip, 1

    with without_autocast(x):
        return _ladder(manifold, x, y, v, climb, SHORT / n_rungs**2)


def _has_a_kernel(manifold: geoopt.Manifold, x: Tensor, n_rungs: int) -> bool:
    if type(manifold) not in (KendallShapeSpace, SizeAndShapeSpace) or n_rungs > MOST_RUNGS:
        return False
    size, plain = manifold.ambient_dim, manifold.compact and not manifold.reflections
    return size > 1 and not (PIN_FLOAT32 and plain and size <= 3 and x.dtype == torch.float32 and x.is_cpu)


@cache
def _space(kind: type, k_landmarks: int, ambient_dim: int) -> geoopt.Manifold:
    return kind(k_landmarks, ambient_dim)


def _unit(manifold: geoopt.Manifold, x: Tensor, y: Tensor) -> Tensor | float:
    """The length beside which a vector is short: one, or the harmonic mean of the two sizes."""
    if isinstance(manifold, geoopt.Scaled):
        return manifold.scale * _unit(manifold.base, x, y)
    if not isinstance(manifold, SizeAndShapeSpace):
        return 1.0
    sizes = (manifold.centroid_size(point)[..., None, None] for point in (x, y))
    first, second = (torch.where(size == 0, 1.0, size) for size in sizes)
    return 2 / (1 / first + 1 / second)


def _ladder(
    manifold: geoopt.Manifold, x: Tensor, y: Tensor, v: Tensor, climb: Callable, share: float
) -> Tensor:
    """Scale `v` to a fixed length and back, so that the result is proportional to it."""
    kind: type = type(manifold)
    if kind in (KendallShapeSpace, SizeAndShapeSpace) and manifold.reflections:
        # Once y is aligned the geodesic needs no mirror, and a rung that took one would go astray.
        turn = manifold.rotation(x, y)
        unmirrored = _space(kind, *manifold.point_shape)
        return _ladder(unmirrored, x, manifold.projx(y) @ turn, v, climb, share) @ turn.mT
    length = share * _unit(manifold, x, y)
    # Every vector here is horizontal, so the sphere can take it and skip the projection.
    lifted = _space(PreShapeSpace, *manifold.point_shape) if kind is KendallShapeSpace else manifold
    exp = lifted.expmap
    way, v = manifold.logmap(x, y), manifold.proju(x, v)
    # The inner product could underflow or overflow, so it sees a vector of ordinary size.
    size = v.detach().abs()
    size = size.amax(tuple(range(-manifold.ndim, 0)), keepdim=True) if manifold.ndim else size
    zero = size == 0
    size = torch.where(zero, 1.0, size)

    def norm(point: Tensor, u: Tensor, at_zero: Tensor | float) -> Tensor:
        return torch.where(zero, at_zero**2, lifted.inner(point, u, keepdim=True)).sqrt()

    full = size * norm(x, v / size, 1.0)
    tip, sign = climb(exp, manifold.logmap, exp(x, v * (length / full)), lambda time: exp(x, time * way))
    carried = manifold.logmap(y, tip)
    # Transport keeps length. Restoring it also covers a `logmap` that misjudges short distances.
    carried = carried * (sign * full / norm(y, carried, length))
    # At zero the ladder gives only the derivative.
    return carried - torch.where(zero, carried.detach(), 0.0)
