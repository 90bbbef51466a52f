"""Kendall's quotients: a total space of centred configurations, modulo SO(m) or O(m)."""

import math
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor

from ..._fuse import Fused, careful, fused, identity
from .angles import dot, root
from .procrustes import best_rotation, principal_axes
from .reflections import determinant, mirror
from .skew import SINGULAR, needs_axes, pair_operator, planes, skew_solve, trace
from .sphere import (
    centre,
    centred,
    in_range,
    orthonormal,
    rescaled,
    round_curvature,
    scaled,
    unit,
    widest_rank,
)
from .total_spaces import Flat, Round, Scaled, TotalSpace
from .transport import horizontal_transport, spin_along
from .weights import about_mean, weighted


class Frame:
    """A centred shape, in its principal axes if it needs them. Where it does not, they cost nothing."""

    def __init__(self, x: Tensor, total: TotalSpace) -> None:
        self.axes = principal_axes(x) if needs_axes(x.mT @ x) else identity(x)
        self.x, self.total = x @ self.axes, total

    def spin(self, b: Tensor) -> Tensor:
        """The skew A with S A + A S = B - Bᵀ."""
        return skew_solve(self.x.mT @ self.x, b - b.mT)

    def vertical(self, u: Tensor) -> Tensor:
        return self.x @ self.spin(self.x.mT @ u)

    def horizontal(self, u: Tensor) -> Tensor:
        u = centre(u)
        if self.total is Flat:
            return u - self.vertical(u)
        moment = self.x.mT @ u
        growth = trace(moment) / trace(self.x.mT @ self.x)
        return u - self.x @ (growth * identity(u) + self.spin(moment))

    def enter(self, u: Tensor) -> Tensor:
        """The horizontal part of a vector, in this frame."""
        return self.horizontal(u @ self.axes)

    def leave(self, u: Tensor) -> Tensor:
        return u @ self.axes.mT


def _operation(signature: str, **options: Any) -> Callable[[Callable[..., Any]], Fused]:
    """`fused` for a method of `Quotient`, each of which gets an operation of its own."""

    def decorate(formula: Callable[..., Any]) -> Any:
        def build(quotient: "Quotient") -> Fused:
            name = f"{__name__}.{formula.__name__}{quotient.label}"
            return fused(signature, name=name, **options)(partial(formula, quotient))

        return cached_property(build)

    return decorate


class Quotient:
    """The operations of one quotient. They take raw landmarks."""

    def __init__(self, total: TotalSpace, reflections: bool) -> None:
        self.total, self.reflections = total, reflections
        self.label = "[sized]" * (total is Flat) + "[O]" * reflections
        for name in vars(Quotient):  # A saved graph finds an operation by name, so all must exist.
            getattr(self, name)

    def fit(self, x: Tensor, y: Tensor, stationary: bool = False) -> Tensor:
        """The element R of the group that brings y R closest to x, both centred."""

        def best(c: Tensor) -> Tensor:
            if not self.reflections:
                return best_rotation(c, stationary)
            flip = mirror(c)
            return flip @ best_rotation(flip @ c, stationary, mirrored=True)

        # The handedness of a thin planar shape shows only in its principal axes.
        if not careful(x) or x.shape[-1] < (2 if self.reflections else 3):
            return best(y.mT @ x)
        at_x, at_y = principal_axes(x), principal_axes(y)
        return at_y @ best((y @ at_y).mT @ (x @ at_x)) @ at_x.mT

    def _point(self, x: Scaled) -> Tensor:
        return x[0] / self.total.divisor(x)

    def _pair(self, x: Scaled, y: Scaled, stationary: bool = False) -> tuple[Tensor, Tensor, bool]:
        """Both points, aligned, and whether that puts them at an acute angle, as it does off the line."""
        acute = x[0].shape[-1] > 1 or self.reflections
        return self._point(x), y[0] @ (self.fit(x[0], y[0], stationary) / self.total.divisor(y)), acute

    def _rotation(self, x: Scaled, y: Scaled) -> Tensor:
        first, second = (unit(a[0]) if self.total is Round else a[0] for a in (x, y))
        overlap = dot(first, second)  # a NaN shape has no rotation
        return torch.where(overlap < math.inf, self.fit(first, second), overlap)

    @_operation("(k,m)->(k,m)")
    def projx(self, x: Tensor) -> Tensor:
        return self._point(scaled(x))

    @_operation("(k,m),(k,m)->(m,m)")
    def rotation(self, x: Tensor, y: Tensor) -> Tensor:
        return self._rotation(scaled(x), scaled(y))

    @_operation("(k,m),(k,m)->(k,m)")
    def align(self, x: Tensor, y: Tensor) -> Tensor:
        return self._pair(scaled(x), scaled(y))[1]

    @_operation("(k,m),(k,m)->(k,m)")
    def logmap(self, x: Tensor, y: Tensor) -> Tensor:
        return self.total.log(*self._pair(scaled(x), scaled(y)))

    @_operation("(k,m),(k,m)->()")
    def dist(self, x: Tensor, y: Tensor) -> Tensor:
        return self.total.dist(*self._pair(scaled(x), scaled(y), stationary=True))

    @_operation("(k,m),(k,m)->()")
    def dist2(self, x: Tensor, y: Tensor) -> Tensor:
        return self.total.dist2(*self._pair(scaled(x), scaled(y), stationary=True))

    @_operation("(k,m),(k,m),(k,1)->(m,m)")
    def weighted_rotation(self, x: Tensor, y: Tensor, w: Tensor) -> Tensor:
        return self._rotation(weighted(x, w), weighted(y, w))

    @_operation("(k,m),(k,m),(k,1)->(k,m)")
    def weighted_align(self, x: Tensor, y: Tensor, w: Tensor) -> Tensor:
        (moved, missing), copy = about_mean(y, w), weighted(y, w)
        turn = self._rotation(weighted(x, w), copy) / self.total.divisor(copy)
        return torch.where(missing, math.nan, (moved / copy[1]) @ turn)

    @_operation("(k,m),(k,m),(k,1)->()")
    def weighted_dist(self, x: Tensor, y: Tensor, w: Tensor) -> Tensor:
        return self.total.dist(*self._pair(weighted(x, w), weighted(y, w), stationary=True))

    @_operation("(k,m),(k,m),(k,1)->()")
    def weighted_dist2(self, x: Tensor, y: Tensor, w: Tensor) -> Tensor:
        return self.total.dist2(*self._pair(weighted(x, w), weighted(y, w), stationary=True))

    @_operation("(),(k,m),(k,m)->(k,m)")
    def geodesic(self, t: Tensor, x: Tensor, y: Tensor) -> Tensor:
        x, y, acute = self._pair(scaled(x), scaled(y))
        return self.total.exp(x, t * self.total.log(x, y, acute))

    @_operation("(k,m),(k,m)->(k,m)")
    def proju(self, x: Tensor, u: Tensor) -> Tensor:
        frame = Frame(centred(x), self.total)
        return frame.leave(frame.enter(u))

    @_operation("(k,m),(k,m),(k,m)->()")
    def inner(self, x: Tensor, u: Tensor, v: Tensor) -> Tensor:
        frame = Frame(centred(x), self.total)
        return dot(frame.enter(u), frame.enter(v))

    @_operation("(k,m),(k,m)->()")
    def norm(self, x: Tensor, u: Tensor) -> Tensor:
        return root(self.inner.formula(x, u, u))

    @_operation("(k,m),(k,m)->(k,m)")
    def expmap(self, x: Tensor, u: Tensor) -> Tensor:
        return self.total.exp(self.projx.formula(x), self.proju.formula(x, u))

    @_operation("(k,m),(k,m)->(k,m)")
    def retr(self, x: Tensor, u: Tensor) -> Tensor:
        return self.total.retr(self.projx.formula(x), self.proju.formula(x, u))

    @_operation("(k,m),(k,m)->(k,m)")
    def vertical(self, x: Tensor, u: Tensor) -> Tensor:
        frame = Frame(centred(x), self.total)
        return frame.leave(frame.vertical(u @ frame.axes))

    @_operation("(k,m),(k,m),(k,m)->(k,m)", widest=5, widest_derivatives=(5, 3))
    def transp(self, x: Tensor, y: Tensor, v: Tensor) -> Tensor:
        x, y = self.total.direction(x), self.total.direction(y)
        frame, turn = Frame(x, self.total), self.fit(x, y)
        return horizontal_transport(self.total, x, y @ turn, frame.leave(frame.enter(v))) @ turn.mT

    @_operation("(k,m),(k,m),(k,m)->(k,m),(k,m)", widest=5, widest_derivatives=(5, 2))
    def expmap_transp(self, x: Tensor, u: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
        frame, point, u = (
            Frame(self.total.direction(x), self.total),
            self.projx.formula(x),
            self.proju.formula(x, u),
        )
        v = self.proju.formula(x, v)
        spin = spin_along(frame.x, self.total.arc(x, u) @ frame.axes, v @ frame.axes)
        return self.total.exp(point, u), self.total.transport_along(point, u, v) + frame.leave(spin)

    @_operation("(k,m),(k,m),(k,m)->(k,m)")
    def jacobi_field(self, x: Tensor, v: Tensor, w: Tensor) -> Tensor:
        x, v, w = self.projx.formula(x), self.proju.formula(x, v), self.proju.formula(x, w)
        end = Frame(in_range(rescaled(self.total.exp(x, v))[0]), self.total)
        return end.leave(end.enter(self.total.exp_derivative(x, v, w)))

    @_operation("(k,m),(k,m)->(),()", widest=3)
    def volume_factors(self, x: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
        """The total space's factor, and P(xᵀy) / √(P(xᵀx) P(yᵀy)), where P is det `pair_operator`."""
        v = self.proju.formula(x, v)
        spread, y = self.total.spread(v), self.total.exp(self.projx.formula(x), v)
        size = x.shape[-1]
        if size == 1:
            return spread, 1 + 0 * dot(y, y)
        y = unit(in_range(rescaled(y)[0]))
        start, end = Frame(self.total.direction(x), self.total), Frame(y, self.total)
        mixed = start.x.mT @ (y @ start.axes)
        at_x, at_y = (pair_operator(frame.x.mT @ frame.x) for frame in (start, end))
        # With few landmarks, turns among the axes that the shape does not span move nothing.
        moves = torch.cat([widest_rank(x) - i for i, _ in planes(size)], -2) > 0
        # Rows of one size keep the determinants in range.
        eye = identity(at_x)
        rows = (at_x * eye).sum(-1, keepdim=True).detach() + SINGULAR
        between, first, last = (
            determinant(torch.where(moves, a / rows, eye))
            for a in (pair_operator(0.5 * (mixed + mixed.mT)), at_x, at_y)
        )
        return spread, between / (first * last).sqrt()

    @_operation("(k,m),(k,m),(k,m),(k,m)->(k,m)")
    def curvature(self, x: Tensor, u: Tensor, v: Tensor, w: Tensor) -> Tensor:
        """O'Neill's formula. The vertical part of the derivative of v along u is x · spin(vᵀ u)."""
        frame, radius = Frame(self.total.direction(x), self.total), self.total.radius(x)
        u, v, w = frame.enter(u) / radius, frame.enter(v) / radius, frame.enter(w)
        twist = 2 * (w @ frame.spin(v.mT @ u)) - u @ frame.spin(w.mT @ v) + v @ frame.spin(w.mT @ u)
        return frame.leave(self.total.curvature * round_curvature(u, v, w) + frame.horizontal(twist))

    @_operation("(k,m),(k,m),(k,m)->()")
    def sectional_curvature(self, x: Tensor, u: Tensor, v: Tensor) -> Tensor:
        frame = Frame(self.total.direction(x), self.total)
        u, v = orthonormal(frame.enter(u), frame.enter(v))
        twist = frame.x @ frame.spin(v.mT @ u) / self.total.radius(x)
        return self.total.curvature + 3 * dot(twist, twist)


QUOTIENTS = {
    (total, mirrored): Quotient(total, mirrored) for total in (Round, Flat) for mirrored in (False, True)
}
SHAPES = QUOTIENTS[Round, False]
