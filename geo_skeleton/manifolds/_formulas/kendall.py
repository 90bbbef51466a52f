"""Shape space: the pre-shape sphere modulo rotation."""

import torch
from torch import Tensor

from ..._fuse import careful, fused, identity
from . import sphere
from .angles import dot, root
from .procrustes import best_rotation, principal_axes
from .skew import needs_axes, skew_solve, trace
from .sphere import centre, centred, orthonormal, preshape, round_curvature, unit
from .transport import horizontal_transport


class Frame:
    """A centred shape, in its principal axes if it needs them. Where it does not, they cost nothing."""

    def __init__(self, x: Tensor) -> None:
        self.axes = principal_axes(x) if needs_axes(x.mT @ x) else identity(x)
        self.x = x @ self.axes

    def spin(self, b: Tensor) -> Tensor:
        """The skew A with S A + A S = B - Bᵀ."""
        return skew_solve(self.x.mT @ self.x, b - b.mT)

    def vertical(self, u: Tensor) -> Tensor:
        return self.x @ self.spin(self.x.mT @ u)

    def horizontal(self, u: Tensor) -> Tensor:
        u = centre(u)
        moment = self.x.mT @ u
        growth = trace(moment) / trace(self.x.mT @ self.x)
        return u - self.x @ (growth * identity(u) + self.spin(moment))

    def enter(self, u: Tensor) -> Tensor:
        """The horizontal part of a vector, in this frame."""
        return self.horizontal(u @ self.axes)

    def leave(self, u: Tensor) -> Tensor:
        return u @ self.axes.mT


def fit(x: Tensor, y: Tensor, stationary: bool = False) -> Tensor:
    """The rotation R that brings y R closest to x, both centred."""
    size = x.shape[-1]
    if size < 3 or (size == 3 and not careful(x)):
        return best_rotation(y.mT @ x, stationary)
    at_x, at_y = Frame(x), Frame(y)
    return at_x.leave(at_y.axes @ best_rotation(at_y.x.mT @ at_x.x, stationary))


def _pair(x: Tensor, y: Tensor, stationary: bool = False) -> tuple[Tensor, Tensor, bool]:
    """Both pre-shapes, aligned, and whether that puts them at an acute angle, as it does off the line."""
    x, y = centred(x), centred(y)
    return unit(x), y @ (fit(x, y, stationary) / dot(y, y).sqrt()), x.shape[-1] > 1


@fused("(k,m),(k,m)->(m,m)")
def rotation(x: Tensor, y: Tensor) -> Tensor:
    x, y = preshape(x), preshape(y)
    return torch.where(dot(x, y) < 2, fit(x, y), dot(x, y))  # a NaN shape has no rotation


@fused("(k,m),(k,m)->(k,m)")
def align(x: Tensor, y: Tensor) -> Tensor:
    return _pair(x, y)[1]


@fused("(k,m),(k,m)->(k,m)")
def logmap(x: Tensor, y: Tensor) -> Tensor:
    return sphere.log(*_pair(x, y))


@fused("(k,m),(k,m)->()")
def dist(x: Tensor, y: Tensor) -> Tensor:
    return sphere.angle(*_pair(x, y, stationary=True))


@fused("(k,m),(k,m)->()")
def dist2(x: Tensor, y: Tensor) -> Tensor:
    return sphere.angle2(*_pair(x, y, stationary=True))


@fused("(),(k,m),(k,m)->(k,m)")
def geodesic(t: Tensor, x: Tensor, y: Tensor) -> Tensor:
    x, y, acute = _pair(x, y)
    return sphere.exp(x, t * sphere.log(x, y, acute))


@fused("(k,m),(k,m)->(k,m)")
def proju(x: Tensor, u: Tensor) -> Tensor:
    frame = Frame(centred(x))
    return frame.leave(frame.enter(u))


@fused("(k,m),(k,m),(k,m)->()")
def inner(x: Tensor, u: Tensor, v: Tensor) -> Tensor:
    frame = Frame(centred(x))
    return dot(frame.enter(u), frame.enter(v))


@fused("(k,m),(k,m)->()")
def norm(x: Tensor, u: Tensor) -> Tensor:
    return root(inner.formula(x, u, u))


@fused("(k,m),(k,m)->(k,m)")
def expmap(x: Tensor, u: Tensor) -> Tensor:
    return sphere.exp(preshape(x), proju.formula(x, u))


@fused("(k,m),(k,m)->(k,m)")
def retr(x: Tensor, u: Tensor) -> Tensor:
    return unit(preshape(x) + proju.formula(x, u))


@fused("(k,m),(k,m)->(k,m)")
def vertical(x: Tensor, u: Tensor) -> Tensor:
    frame = Frame(centred(x))
    return frame.leave(frame.vertical(u @ frame.axes))


@fused("(k,m),(k,m),(k,m)->(k,m)")
def transp(x: Tensor, y: Tensor, v: Tensor) -> Tensor:
    x, y = preshape(x), preshape(y)
    frame, turn = Frame(x), fit(x, y)
    return horizontal_transport(x, y @ turn, frame.leave(frame.enter(v))) @ turn.mT


@fused("(k,m),(k,m),(k,m),(k,m)->(k,m)")
def curvature(x: Tensor, u: Tensor, v: Tensor, w: Tensor) -> Tensor:
    """O'Neill's formula. The vertical part of the derivative of v along u is x · spin(vᵀ u)."""
    frame = Frame(preshape(x))
    u, v, w = frame.enter(u), frame.enter(v), frame.enter(w)
    twist = 2 * (w @ frame.spin(v.mT @ u)) - u @ frame.spin(w.mT @ v) + v @ frame.spin(w.mT @ u)
    return frame.leave(round_curvature(u, v, w) + frame.horizontal(twist))


@fused("(k,m),(k,m),(k,m)->()")
def sectional_curvature(x: Tensor, u: Tensor, v: Tensor) -> Tensor:
    frame = Frame(preshape(x))
    u, v = orthonormal(frame.enter(u), frame.enter(v))
    twist = frame.x @ frame.spin(v.mT @ u)
    return 1 + 3 * dot(twist, twist)
