"""Right manifolds of several kinds, from their textbook formulas. The kit must find no fault in them."""

import math

import geoopt
import torch


def dot(u, v):
    return (u * v).sum(-1, keepdim=True)


def smooth(function, square, series):
    """`function` of the root of `square`, and `series` where that root has no derivative."""
    tiny = square < 1e-10
    return torch.where(tiny, series, function(square.where(~tiny, 1e-3).sqrt()))


class Base(geoopt.Manifold):
    """What follows from `metric`, `squared_distance` and the projections."""

    ndim = 1
    reversible = False
    name = property(lambda self: type(self).__name__)

    def _kept(self, value, keepdim):
        return value if keepdim else value.flatten(-self.ndim)[..., 0]

    def inner(self, x, u, v=None, *, keepdim=False):
        return self._kept(self.metric(*torch.broadcast_tensors(x, u, u if v is None else v)), keepdim)

    def metric(self, x, u, v):
        return (u * v).sum(tuple(range(-self.ndim, 0)), keepdim=True)

    def squared_distance(self, x, y):
        way = self.logmap(x, y)
        return self.metric(x, way, way)

    def dist2(self, x, y, *, keepdim=False):
        return self._kept(self.squared_distance(x, y), keepdim)

    def dist(self, x, y, *, keepdim=False):
        return self._kept(self.squared_distance(x, y), keepdim).sqrt()

    def proju(self, x, u):
        return u + 0 * x

    def egrad2rgrad(self, x, u):
        return self.proju(x, u)

    def retr(self, x, u):
        return self.expmap(x, u)

    def _check_point_on_manifold(self, x, *, atol=1e-5, rtol=1e-5):
        return torch.allclose(self.projx(x), x, atol=atol, rtol=rtol), "projx moves it"

    def _check_vector_on_tangent(self, x, u, *, atol=1e-5, rtol=1e-5):
        return torch.allclose(self.proju(x, u), u, atol=atol, rtol=rtol), "proju moves it"


class Hyperboloid(Base):
    """Unbounded, with coordinates that grow exponentially."""

    dim = 3

    def metric(self, x, u, v):
        return dot(u[..., 1:], v[..., 1:]) - u[..., :1] * v[..., :1]

    def projx(self, x):
        return torch.cat([(1 + dot(x[..., 1:], x[..., 1:])).sqrt(), x[..., 1:]], -1)

    def proju(self, x, u):
        return u + self.metric(x, x, u) * x

    def egrad2rgrad(self, x, u):
        return self.proju(x, torch.cat([-u[..., :1], u[..., 1:]], -1))

    def expmap(self, x, u):
        square = self.metric(x, u, u)
        sinhc = smooth(lambda n: n.sinh() / n, square, 1 + square / 6)
        return self.projx(smooth(torch.cosh, square, 1 + square / 2) * x + sinhc * u)

    def retr(self, x, u):
        return self.projx(x + u)

    def squared_distance(self, x, y):
        chord = self.metric(x, x - y, x - y).clamp_min(0)
        return smooth(lambda n: (2 * (n / 2).asinh()) ** 2, chord, chord - chord**2 / 12)

    def logmap(self, x, y):
        square = self.squared_distance(x, y)
        return self.proju(x, y - x) * smooth(lambda n: n / n.sinh(), square, 1 - square / 6)

    def transp(self, x, y, v):
        return v + self.metric(x, y, v) / (1 - self.metric(x, x, y)) * (x + y)

    def geodesic(self, t, x, y):
        return self.expmap(x, t * self.logmap(x, y))

    def cdist(self, xs, ys):
        return self.dist(xs[..., :, None, :], ys[..., None, :, :])

    def curvature(self, x, u, v, w):
        return self.metric(x, u, w) * v - self.metric(x, v, w) * u

    def sectional_curvature(self, x, u, v):
        return -torch.ones_like(self.inner(x, u, v))

    def random(self, *size, dtype=None, device=None):
        return self.projx(torch.randn(*size, dtype=dtype, device=device))


class Ball(Base):
    """Poincaré's, whose boundary lies at a finite place in its coordinates."""

    def __init__(self, radius=1.0):
        super().__init__()
        self.radius = radius
        self.curvature = -1 / radius**2  # A number, under the name of one of our methods.

    def _factor(self, x):
        return 2 / (1 - dot(x, x) / self.radius**2)

    def _add(self, x, y):
        c = self.radius**-2
        top = (1 + 2 * c * dot(x, y) + c * dot(y, y)) * x + (1 - c * dot(x, x)) * y
        return top / (1 + 2 * c * dot(x, y) + c**2 * dot(x, x) * dot(y, y))

    def metric(self, x, u, v):
        return self._factor(x) ** 2 * dot(u, v)

    def projx(self, x):
        most = self.radius * (1 - 8 * torch.finfo(x.dtype).eps)
        return x * (most / x.norm(dim=-1, keepdim=True)).clamp_max(1)

    def egrad2rgrad(self, x, u):
        return u / self._factor(x) ** 2

    def expmap(self, x, u):
        half = self._factor(x) * u / 2
        square = dot(half, half) / self.radius**2
        return self._add(x, half * smooth(lambda n: n.tanh() / n, square, 1 - square / 3))

    def squared_distance(self, x, y):
        square = dot(x - y, x - y) * self._factor(x) * self._factor(y) / (2 * self.radius) ** 2
        return (2 * self.radius) ** 2 * smooth(lambda n: n.asinh() ** 2, square, square - square**2 / 3)

    def logmap(self, x, y):
        way = self._add(-x, y)
        square = self.squared_distance(x, y) / (2 * self.radius) ** 2
        return way * 2 / self._factor(x) * smooth(lambda n: n / n.tanh(), square, 1 + square / 3)


class Torus(Base):
    """Its coordinates wrap around."""

    def projx(self, x):
        return (x + math.pi) % (2 * math.pi) - math.pi

    def expmap(self, x, u):
        return self.projx(x + u)

    def logmap(self, x, y):
        return self.projx(y - x)

    def transp(self, x, y, v):
        return v + 0 * x + 0 * y


class Sphere(Base):
    def __init__(self, radius=1.0):
        super().__init__()
        self.radius = radius

    def projx(self, x):
        return self.radius * x / x.norm(dim=-1, keepdim=True)

    def proju(self, x, u):
        return u - x * dot(x, u) / dot(x, x)

    def expmap(self, x, u):
        square = dot(u, u) / self.radius**2
        return (
            smooth(torch.cos, square, 1 - square / 2) * x
            + smooth(lambda n: n.sin() / n, square, 1 - square / 6) * u
        )

    def sectional_curvature(self, x, u, v):
        return torch.full_like(self.inner(x, u, v), self.radius**-2)


class Projective(Sphere):
    """A quotient whose methods jump to the representative with a positive first coordinate."""

    def projx(self, x):
        return super().projx(x.where(x[..., :1] >= 0, -x))

    def expmap(self, x, u):
        return self.projx(super().expmap(x, u))

    def logmap(self, x, y):
        y = y.where(dot(x, y) >= 0, -y)
        chord = dot(x - y, x - y)
        ratio = smooth(lambda n: 2 * (n / 2).asin() / (2 * (n / 2).asin()).sin(), chord, 1 + chord / 6)
        return ratio * self.proju(x, y - x)

    def transp(self, x, y, v):
        sign = torch.where(dot(x, y) >= 0, 1, -1)
        return sign * (v - dot(sign * y, v) / (1 + dot(x, sign * y)) * (x + sign * y))

    def _check_point_on_manifold(self, x, *, atol=1e-5, rtol=1e-5):
        return bool(((x.norm(dim=-1) - 1).abs() <= atol + rtol).all()), "not of unit norm"


class Grassmann(Base):
    """A quotient without `logmap` or `dist`, whose transport is a projection."""

    ndim = 2

    def projx(self, x):
        left, _, right = torch.linalg.svd(x, full_matrices=False)
        return left @ right

    def proju(self, x, u):
        return u - x @ (x.mT @ u)

    def expmap(self, x, u):
        turn = u @ x.mT - x @ u.mT
        return torch.linalg.matrix_exp(torch.stack([turn, turn]))[0] @ x  # Alone, it loses six digits.

    def retr(self, x, u):
        return self.projx(x + u)

    def transp(self, x, y, v):
        return self.proju(y, v)

    def curvature(self, x, u, v, w):
        return (u @ v.mT - v @ u.mT) @ w + w @ (v.mT @ u - u.mT @ v)


class Orthant(Base):
    """Flat and not complete: its geodesics end at the boundary."""

    def projx(self, x):
        return x.abs()

    def expmap(self, x, u):
        return x + u

    def retr(self, x, u):
        return (x + u).abs()

    def logmap(self, x, y):
        return y - x

    def transp(self, x, y, v):
        return v + 0 * x + 0 * y


class HalfPlane(Base):
    """It has no closed-form geodesics here, and only a retraction."""

    def metric(self, x, u, v):
        return dot(u, v) / x[..., 1:] ** 2

    def projx(self, x):
        return torch.cat([x[..., :1], x[..., 1:].abs()], -1)

    def egrad2rgrad(self, x, u):
        return u * x[..., 1:] ** 2

    def expmap(self, x, u):
        raise NotImplementedError

    def retr(self, x, u):
        return torch.cat([x[..., :1] + u[..., :1], x[..., 1:] * (u[..., 1:] / x[..., 1:]).exp()], -1)
