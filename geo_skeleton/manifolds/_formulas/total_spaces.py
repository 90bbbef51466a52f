"""The two spaces that a group is divided out of: the pre-shape sphere, and all centred configurations."""

import math

import torch
from torch import Tensor

from ..._fuse import careful
from . import sphere
from .angles import arc_ratio, dot, root, sinc

#: A centred copy of ordinary size, and the scale that was taken out of it.
Scaled = tuple[Tensor, Tensor]


class Round:
    """The pre-shape sphere. Arguments are its points and tangent vectors, unless they are called raw."""

    curvature = 1.0
    exp = staticmethod(sphere.exp)
    log = staticmethod(sphere.log)
    dist = staticmethod(sphere.angle)
    dist2 = staticmethod(sphere.angle2)
    exp_derivative = staticmethod(sphere.exp_derivative)
    transport = staticmethod(sphere.parallel_transport)
    transport_along = staticmethod(sphere.transport_along)

    @staticmethod
    def divisor(x: Scaled) -> Tensor:
        """What the scaled copy is divided by to give the point."""
        return dot(x[0], x[0]).sqrt()

    @staticmethod
    def direction(raw: Tensor) -> Tensor:
        """The pre-shape."""
        return sphere.preshape(raw)

    @staticmethod
    def radius(raw: Tensor) -> Tensor | float:
        """The norm of the point."""
        return 1.0

    @staticmethod
    def retr(x: Tensor, v: Tensor) -> Tensor:
        return sphere.unit(x + v)

    @staticmethod
    def arc(raw: Tensor, v: Tensor) -> Tensor:
        """The velocity of the great circle that the pre-shape follows along the geodesic."""
        return v

    @staticmethod
    def spread(v: Tensor) -> Tensor:
        """The factor by which `exp` scales the vectors normal to `v`."""
        return sinc(dot(v, v))


class Flat:
    """Centred configurations in their own unit, with the methods of `Round`."""

    curvature = 0.0

    @staticmethod
    def exp(x: Tensor, v: Tensor) -> Tensor:
        return x + v

    retr = exp

    @staticmethod
    def log(x: Tensor, y: Tensor, acute: bool) -> Tensor:
        return y - x

    @staticmethod
    def dist(x: Tensor, y: Tensor, acute: bool) -> Tensor:
        chord, scale = sphere.rescaled(y - x)
        return root(dot(chord, chord)) * scale

    @staticmethod
    def dist2(x: Tensor, y: Tensor, acute: bool) -> Tensor:
        return dot(y - x, y - x)

    @staticmethod
    def exp_derivative(x: Tensor, v: Tensor, w: Tensor) -> Tensor:
        return w

    @staticmethod
    def transport(x: Tensor, y: Tensor, v: Tensor, acute: bool) -> Tensor:
        return v + 0 * dot(x, y)

    @staticmethod
    def transport_along(x: Tensor, u: Tensor, v: Tensor) -> Tensor:
        return v

    @staticmethod
    def divisor(x: Scaled) -> Tensor:
        return 1 / x[1]

    @staticmethod
    def direction(raw: Tensor) -> Tensor:
        """A collapsed configuration has none, and any will do."""
        x = sphere.centred(raw)
        if careful(x):
            x = torch.where(dot(x, x) == 0, sphere.centre(sphere.arbitrary(x)), x)
        return sphere.unit(x)

    @staticmethod
    def radius(raw: Tensor) -> Tensor:
        size = sphere.centroid_size.formula(raw)
        return torch.where(size == 0, 1.0, size)

    @staticmethod
    def arc(raw: Tensor, v: Tensor) -> Tensor:
        x, v = Flat.direction(raw), v / Flat.radius(raw)
        ahead, aside = 1 + dot(x, v), v - dot(x, v) * x
        aside2 = dot(aside, aside)
        behind = ahead <= 0
        # A line through the collapsed configuration has no side to pass it on.
        through = behind & (aside2 < 1e-28 * dot(v, v))
        aside2 = torch.where(through, 1.0, aside2)
        acute = 0.5 * arc_ratio(aside2, ahead * ahead)
        obtuse = math.pi / torch.where(behind, aside2, 1.0).sqrt() - acute
        return aside * torch.where(through, 0.0, torch.where(behind, obtuse, acute))

    @staticmethod
    def spread(v: Tensor) -> Tensor:
        return torch.ones_like(dot(v, v))


TotalSpace = type[Round] | type[Flat]
