"""The pre-shape sphere. Operations take raw landmarks; the plain functions take pre-shapes."""

import torch
from torch import Tensor

from ..._fuse import careful, doubt, fused, row_numbers
from .angles import arc_ratio, dot, root, sinc, versinc


def centre(a: Tensor) -> Tensor:
    return a - a.mean(-2, keepdim=True)


def widest_rank(x: Tensor) -> Tensor:
    """k - 1, which the rank of a centred configuration cannot exceed."""
    return torch.ones_like(x[..., :1]).sum(-2, keepdim=True) - 1


def unit(a: Tensor) -> Tensor:
    return a / dot(a, a).sqrt()


def rescaled(a: Tensor) -> tuple[Tensor, Tensor]:
    """A copy of ordinary size, and the scale that was taken out. Without care it is `a` itself."""
    if not careful(a):
        return a, torch.ones_like(dot(a, a))
    scale = a.abs().mean((-2, -1), keepdim=True).detach()
    scale = torch.where(scale == 0, 1.0, scale)
    return a / scale, scale


def in_range(a: Tensor) -> Tensor:
    """`a`, whose item is redone with care if powers of its size could underflow or overflow."""
    if not careful(a):
        doubt((dot(a, a) < 1e-40) | (dot(a, a) > 1e40))
    return a


def scaled(x: Tensor) -> tuple[Tensor, Tensor]:
    """A centred copy whose squares stay in range, and the scale that was taken out. `x` is an argument."""
    # Subtracting a landmark first is exact for a distant shape, and leaves zeros for a collapsed one.
    x, scale = rescaled(x - x[..., :1, :].detach())
    return in_range(centre(x)), scale


def centred(x: Tensor) -> Tensor:
    """A multiple of the pre-shape. Work that ignores scale can start from it one pass sooner."""
    return scaled(x)[0]


def preshape(x: Tensor) -> Tensor:
    return unit(centred(x))


def tangent(x: Tensor, u: Tensor) -> Tensor:
    """`x` may have any scale."""
    u = centre(u)
    return u - (dot(x, u) / dot(x, x)) * x


def exp(x: Tensor, v: Tensor) -> Tensor:
    angle2 = dot(v, v)
    return (1 - angle2 * versinc(angle2)) * x + sinc(angle2) * v


def exp_derivative(x: Tensor, v: Tensor, w: Tensor) -> Tensor:
    """The derivative of `exp` in `v`, along the tangent vector `w`."""
    angle2 = dot(v, v)
    small = angle2 < 1e-3
    safe = torch.where(small, 1.0, angle2)
    series = -1 / 3 + angle2 * (1 / 30 - angle2 * (1 / 840 - angle2 / 45360))
    slope = torch.where(small, series, (1 - sinc(safe)) / safe - versinc(safe))  # (cos θ - sinc θ) / θ²
    return sinc(angle2) * w + dot(v, w) * (slope * v - sinc(angle2) * x)


def swing(x: Tensor, u: Tensor) -> Tensor:
    """What the velocity `u` loses on the way to `exp(x, u)`, over |u|²."""
    return sinc(dot(u, u)) * x + versinc(dot(u, u)) * u


def transport_along(x: Tensor, u: Tensor, v: Tensor) -> Tensor:
    """Parallel transport of `v` to `exp(x, u)`, however long `u` is."""
    return v - dot(u, v) * swing(x, u)


def _chords(x: Tensor, y: Tensor, acute: bool) -> tuple[Tensor, Tensor]:
    """|y - x|² and |y + x|². With `acute`, the caller knows that the second is not small."""
    near2 = dot(y - x, y - x)
    return near2, 4 - near2 if acute else dot(y + x, y + x)


def angle(x: Tensor, y: Tensor, acute: bool = False) -> Tensor:
    near2, far2 = _chords(x, y, acute)
    return arc_ratio(near2, far2) * root(near2)


def angle2(x: Tensor, y: Tensor, acute: bool = False) -> Tensor:
    near2, far2 = _chords(x, y, acute)
    return arc_ratio(near2, far2) ** 2 * near2


def arbitrary(like: Tensor) -> Tensor:
    """A fixed matrix with no symmetry, for where any direction will do."""
    return torch.cat([1 / (row_numbers(like) + 1.37 + 0.61 * j) for j in range(like.shape[-1])], -1)


def log(x: Tensor, y: Tensor, acute: bool = False) -> Tensor:
    """The log map. At the antipode, where every direction is shortest, it picks one."""
    near2, far2 = _chords(x, y, acute or not careful(x))
    ratio = arc_ratio(near2, far2)
    if acute or not careful(x):
        if not acute:
            doubt(near2 > 3.8)
        return (y - x - dot(x, y - x) * x) * (2 * ratio / far2.sqrt())
    obtuse, antipodal = far2 < 1, far2 < 1e-29
    way = tangent(x, torch.where(antipodal, arbitrary(x), torch.where(obtuse, y + x, y - x)))
    length = torch.where(obtuse, dot(way, way) / torch.where(obtuse, near2, 1.0), 0.25 * far2).sqrt()
    return way * (ratio / length)


def parallel_transport(x: Tensor, y: Tensor, v: Tensor, acute: bool = False) -> Tensor:
    """Parallel transport of a tangent vector: its reflection in the plane normal to the midpoint."""
    middle = x + y
    if not acute and careful(x):
        middle = exp(x, 0.5 * log(x, y))  # near the antipode, x + y is mere rounding
    elif not acute:
        doubt(dot(middle, middle) < 0.2)
    return v - middle * (2 * dot(middle, v) / dot(middle, middle))


def round_curvature(u: Tensor, v: Tensor, w: Tensor) -> Tensor:
    return dot(v, w) * u - dot(u, w) * v


def orthonormal(u: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
    u = unit(u)
    return u, unit(v - dot(u, v) * u)


@fused("(k,m)->(k,m)")
def projx(x: Tensor) -> Tensor:
    return preshape(x)


@fused("(k,m)->()")
def centroid_size(x: Tensor) -> Tensor:
    x, scale = scaled(x)
    return root(dot(x, x)) * scale


@fused("(k,m),(k,m),(k,m)->()")
def inner(x: Tensor, u: Tensor, v: Tensor) -> Tensor:
    return dot(u, v)


@fused("(k,m),(k,m)->()")
def norm(x: Tensor, u: Tensor) -> Tensor:
    return root(dot(u, u))


@fused("(k,m),(k,m)->(k,m)")
def proju(x: Tensor, u: Tensor) -> Tensor:
    return tangent(centred(x), u)


@fused("(k,m),(k,m)->(k,m)")
def expmap(x: Tensor, u: Tensor) -> Tensor:
    x = centred(x)
    return exp(unit(x), tangent(x, u))


@fused("(k,m),(k,m)->(k,m)")
def retr(x: Tensor, u: Tensor) -> Tensor:
    x = centred(x)
    return unit(unit(x) + tangent(x, u))


@fused("(k,m),(k,m)->(k,m)")
def logmap(x: Tensor, y: Tensor) -> Tensor:
    return log(preshape(x), preshape(y))


@fused("(k,m),(k,m)->()")
def dist(x: Tensor, y: Tensor) -> Tensor:
    return angle(preshape(x), preshape(y))


@fused("(k,m),(k,m)->()")
def dist2(x: Tensor, y: Tensor) -> Tensor:
    return angle2(preshape(x), preshape(y))


@fused("(),(k,m),(k,m)->(k,m)")
def geodesic(t: Tensor, x: Tensor, y: Tensor) -> Tensor:
    x = preshape(x)
    return exp(x, t * log(x, preshape(y)))


@fused("(k,m),(k,m),(k,m)->(k,m)")
def transp(x: Tensor, y: Tensor, v: Tensor) -> Tensor:
    return parallel_transport(preshape(x), preshape(y), tangent(centred(x), v))


@fused("(k,m),(k,m),(k,m)->(k,m),(k,m)")
def expmap_transp(x: Tensor, u: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
    x = centred(x)
    x, u, v = unit(x), tangent(x, u), tangent(x, v)
    return exp(x, u), transport_along(x, u, v)


@fused("(k,m),(k,m),(k,m)->(k,m)")
def jacobi_field(x: Tensor, v: Tensor, w: Tensor) -> Tensor:
    x = preshape(x)
    return exp_derivative(x, tangent(x, v), tangent(x, w))


@fused("(k,m),(k,m)->(),()")
def volume_factors(x: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
    v = tangent(centred(x), v)
    return sinc(dot(v, v)), torch.ones_like(dot(v, v))


@fused("(k,m),(k,m),(k,m),(k,m)->(k,m)")
def curvature(x: Tensor, u: Tensor, v: Tensor, w: Tensor) -> Tensor:
    x = preshape(x)
    return round_curvature(tangent(x, u), tangent(x, v), tangent(x, w))


@fused("(k,m),(k,m),(k,m)->()")
def sectional_curvature(x: Tensor, u: Tensor, v: Tensor) -> Tensor:
    x = preshape(x)
    u, v = orthonormal(tangent(x, u), tangent(x, v))
    return dot(round_curvature(u, v, v), u)
