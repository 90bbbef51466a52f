"""What the manifolds share: geoopt's interface over each one's own formulas."""

import abc
from collections.abc import Sequence
from typing import Any, NamedTuple

import geoopt
import torch
from geoopt.manifolds.base import ScalingInfo
from torch import Tensor

from .._fuse import Operation
from ._formulas import sphere
from ._nearest import search


def positive_integer(name: str, value: Any, least: int = 1) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__") or value < least:
        raise ValueError(f"{name} must be an integer of at least {least}, got {value!r}")
    return int(value)


def flag(name: str, value: Any) -> bool:
    if value not in (False, True):
        raise ValueError(f"{name} must be True or False, got {value!r}")
    return bool(value)


class Geometry(NamedTuple):
    """The operation behind each method of a manifold."""

    projx: Operation
    proju: Operation
    inner: Operation
    norm: Operation
    retr: Operation
    expmap: Operation
    logmap: Operation
    dist: Operation
    dist2: Operation
    cdist: Operation
    geodesic: Operation
    transp: Operation
    expmap_transp: Operation
    jacobi_field: Operation
    #: Two numbers a, b. The volume density is |a|^(dim - 1) |b|.
    volume_factors: Operation
    curvature: Operation
    sectional_curvature: Operation


class MatrixManifold(geoopt.Manifold):
    """A manifold of matrices with the Frobenius metric. Leading axes broadcast."""

    __scaling__ = geoopt.Manifold.__scaling__.copy()
    ndim = 2
    reversible = False
    #: Whether the volume is finite, so that `random_uniform` and `log_volume` exist.
    compact = True

    def __init__(self, rows: int, columns: int, reversible: bool) -> None:
        super().__init__()
        self.point_shape = (rows, columns)
        self.reversible = flag("reversible", reversible)

    @property
    @abc.abstractmethod
    def _geometry(self) -> Geometry: ...

    def _options(self) -> str:
        """The end of `extra_repr`."""
        return ", reversible=True" * self.reversible

    @property
    @abc.abstractmethod
    def dim(self) -> int:
        """The dimension of the manifold."""

    def _checked(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        for x in tensors:
            if not isinstance(x, Tensor):
                raise TypeError(f"{self} takes tensors, got {type(x).__name__}: use torch.as_tensor")
            if x.shape[-2:] != self.point_shape:
                raise ValueError(self._check_shape(x.shape, "a tensor")[1])
        return tensors

    def projx(self, x: Tensor) -> Tensor:
        """The nearest point of the manifold."""
        return self._geometry.projx(*self._checked(x))

    def proju(self, x: Tensor, u: Tensor) -> Tensor:
        """The orthogonal projection of `u` onto the tangent space at `x`."""
        return self._geometry.proju(*self._checked(x, u))

    def egrad2rgrad(self, x: Tensor, u: Tensor) -> Tensor:
        return self.proju(x, u)

    def inner(self, x: Tensor, u: Tensor, v: Tensor | None = None, *, keepdim: bool = False) -> Tensor:
        """The Frobenius inner product of tangent vectors; in shape space, of their horizontal parts."""
        return kept(self._geometry.inner(*self._checked(x, u, u if v is None else v)), keepdim)

    def norm(self, x: Tensor, u: Tensor, *, keepdim: bool = False) -> Tensor:
        """The norm of `inner`, whose gradient at zero is taken as zero."""
        return kept(self._geometry.norm(*self._checked(x, u)), keepdim)

    def retr(self, x: Tensor, u: Tensor) -> Tensor:
        """A step along the tangent part of `u`, projected onto the manifold; `expmap` if `reversible`."""
        return self.expmap(x, u) if self.reversible else self._geometry.retr(*self._checked(x, u))

    def retr_transp(self, x: Tensor, u: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
        """`retr`, and `v` projected there, so that optimizers solve no differential equation.

        A `reversible` manifold returns `expmap_transp`.
        """
        if self.reversible:
            return self.expmap_transp(x, u, v)
        y = self.retr(x, u)
        return y, self.proju(y, self._stands_for(x, v))

    def _stands_for(self, x: Tensor, v: Tensor) -> Tensor:
        return v

    def transp_follow_retr(self, x: Tensor, u: Tensor, v: Tensor) -> Tensor:
        return self.retr_transp(x, u, v)[1]

    def expmap(self, x: Tensor, u: Tensor) -> Tensor:
        """The end of the geodesic from `x` whose velocity is the tangent part of `u`."""
        return self._geometry.expmap(*self._checked(x, u))

    def expmap_transp(self, x: Tensor, u: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
        """`expmap(x, u)`, and the parallel transport of `v` along that geodesic, shortest or not."""
        return self._geometry.expmap_transp(*self._checked(x, u, v))

    def transp_follow_expmap(self, x: Tensor, u: Tensor, v: Tensor) -> Tensor:
        return self.expmap_transp(x, u, v)[1]

    @__scaling__(ScalingInfo(v=-1))
    def jacobi_field(self, x: Tensor, v: Tensor, w: Tensor) -> Tensor:
        """The derivative of `expmap(x, v)` along `w`: J(1) for the Jacobi field with J(0) = 0, J'(0) = w.

        In a quotient it is the horizontal part of the total space's field. Autograd through `expmap`
        gives the field before that projection.

        Args:
            x: ``(..., *point_shape)``, where the geodesic starts.
            v: ``(..., *point_shape)``, its velocity, of any length.
            w: ``(..., *point_shape)``, the change of that velocity.

        Returns:
            ``(..., *point_shape)``, tangent at `expmap(x, v)`.
        """
        return self._geometry.jacobi_field(*self._checked(x, v, w))

    @__scaling__(ScalingInfo(v=-1))
    def log_volume_density(self, x: Tensor, v: Tensor) -> Tensor:
        """log |det| of ``w ↦ jacobi_field(x, v, w)`` between orthonormal bases.

        With t = |v| and y = exp_x v, the density in Kendall's space is
        (sin t / t)^(dim - 1) |P(xᵀy)| / √(P(xᵀx) P(yᵀy)), where P multiplies the sums of all pairs of
        eigenvalues. The sphere has only the first factor, and size-and-shape only the second.

        Args:
            x: ``(..., *point_shape)``, where the geodesic starts.
            v: ``(..., *point_shape)``, its velocity, of any length.

        Returns:
            ``(...)``. It is 0 at v = 0, and falls to -∞ at conjugate points.
        """
        self._checked(x, v)
        wide = (x.double(), v.double()) if x.dtype == v.dtype == torch.float32 else (x, v)
        each, rest = self._geometry.volume_factors(*wide)
        return ((self.dim - 1) * each.abs().log() + rest.abs().log()).to(x.dtype)

    def logmap(self, x: Tensor, y: Tensor) -> Tensor:
        """The velocity of a shortest geodesic from `x` to `y`."""
        return self._geometry.logmap(*self._checked(x, y))

    def dist(self, x: Tensor, y: Tensor, *, keepdim: bool = False) -> Tensor:
        """The geodesic distance."""
        return kept(self._geometry.dist(*self._checked(x, y)), keepdim)

    def dist2(self, x: Tensor, y: Tensor, *, keepdim: bool = False) -> Tensor:
        """The squared distance, which is smooth at `x = y`."""
        return kept(self._geometry.dist2(*self._checked(x, y)), keepdim)

    @__scaling__(ScalingInfo(1))
    def cdist(self, xs: Tensor, ys: Tensor) -> Tensor:
        """The `(..., a, b)` distances between `a` points and `b` points."""
        return self._geometry.cdist(*self._checked(xs, ys))

    @__scaling__(ScalingInfo(1))
    def nearest(self, queries: Tensor, points: Tensor, count: int = 1) -> tuple[Tensor, Tensor]:
        """The `count` points nearest to each query. The search is exact, and holds one block of distances.

        Args:
            queries: ``(n_queries, *point_shape)``.
            points: ``(n_points, *point_shape)``. One whose distance is NaN comes after all the others.
            count: At most ``n_points``.

        Returns:
            The distances, which are differentiable, and the indices into `points`. Each is
            ``(n_queries, count)``, nearest first.
        """
        self._checked(queries, points)
        if queries.dim() != 3 or points.dim() != 3:
            shapes = f"{tuple(queries.shape)} and {tuple(points.shape)}"
            raise ValueError(f"expected queries and points with one leading axis each, got {shapes}")
        if positive_integer("count", count) > len(points):
            raise ValueError(f"count is {count}, but there are only {len(points)} points")
        return search(self._geometry.cdist, self._geometry.dist, queries, points, int(count))

    def geodesic(self, t: float | Tensor, x: Tensor, y: Tensor) -> Tensor:
        """The point a share `t` of the way from `x` to `y`. `t` broadcasts against the leading axes."""
        self._checked(x, y)
        t = x.new_full((), t) if isinstance(t, (int, float)) else t  # a copy to a GPU would wait for it
        times = t.to(x) if isinstance(t, Tensor) else torch.as_tensor(t, dtype=x.dtype, device=x.device)
        return self._geometry.geodesic(times, x, y)

    def transp(self, x: Tensor, y: Tensor, v: Tensor) -> Tensor:
        """Parallel transport of `v` along the shortest geodesic, to `y` as it was passed."""
        return self._geometry.transp(*self._checked(x, y, v))

    @__scaling__(ScalingInfo(-2))
    def curvature(self, x: Tensor, u: Tensor, v: Tensor, w: Tensor) -> Tensor:
        """R(u, v) w = ∇ᵤ∇ᵥw - ∇ᵥ∇ᵤw - ∇_[u,v] w."""
        return self._geometry.curvature(*self._checked(x, u, v, w))

    @__scaling__(ScalingInfo(-2))
    def sectional_curvature(self, x: Tensor, u: Tensor, v: Tensor) -> Tensor:
        """The curvature of the plane that the tangent parts of `u` and `v` span."""
        return self._geometry.sectional_curvature(*self._checked(x, u, v))

    def random(
        self,
        *size: int | Sequence[int],
        dtype: torch.dtype | None = None,
        device: torch.device | str | None = None,
        generator: torch.Generator | None = None,
    ) -> Tensor:
        """`projx` of standard normal matrices.

        That is uniform on the pre-shape sphere and on SO(n), but for m ≥ 3 not in the volume of shape
        space: see `random_uniform`. As in geoopt, `size` ends with the shape of a point; with no size
        there is one.
        """
        points = self.projx(torch.randn(self._size(size), dtype=dtype, device=device, generator=generator))
        return geoopt.ManifoldTensor(points, manifold=self)

    def random_uniform(
        self,
        *size: int | Sequence[int],
        dtype: torch.dtype | None = None,
        device: torch.device | str | None = None,
        generator: torch.Generator | None = None,
    ) -> Tensor:
        """Independent points that are exactly uniform in the Riemannian volume of a `compact` manifold.

        Args:
            size: As in `random`, it ends with the shape of a point.
            dtype: That of the result; torch's default if None.
            device: That of the result.
            generator: The source of all the random numbers.
        """
        # The projection of a Gaussian matrix commutes with a transitive group, so it is uniform.
        return self.random(*size, dtype=dtype, device=device, generator=generator)

    @abc.abstractmethod
    @__scaling__(ScalingInfo.NotCompatible)
    def log_volume(self) -> float:
        """The log of the volume of a `compact` manifold, so minus the log density of `random_uniform`."""

    def _size(self, size: Sequence[int | Sequence[int]]) -> tuple[int, ...]:
        shape = geoopt.utils.size2shape(*size) or self.point_shape
        self._assert_check_shape(shape, "size")
        return shape

    def _unit(self, x: Tensor) -> Tensor | float:
        """The length that counts as one at `x`."""
        return 1.0

    def _check_shape(self, shape: Sequence[int], name: str) -> tuple[bool, str | None]:
        if tuple(shape[-2:]) == self.point_shape:
            return True, None
        rows, columns = self.point_shape
        return False, f"{self} expected {name} of shape (..., {rows}, {columns}), got {tuple(shape)}"

    def _check_point_on_manifold(
        self, x: Tensor, *, atol: float = 1e-5, rtol: float = 1e-5
    ) -> tuple[bool, str | None]:
        ok = torch.allclose(self.projx(x), x, atol=atol, rtol=rtol)
        return ok, None if ok else f"`x` is not a point of {self}: `projx` moves it"

    def _check_vector_on_tangent(
        self, x: Tensor, u: Tensor, *, atol: float = 1e-5, rtol: float = 1e-5
    ) -> tuple[bool, str | None]:
        allowed = atol * self._unit(x) + rtol * sphere.norm(x, u)
        ok = bool((sphere.norm(x, self.proju(x, u) - u) <= allowed).all())
        return ok, None if ok else f"`u` is not tangent to {self} at `x`: `proju` moves it"


def kept(scalars: Tensor, keepdim: bool) -> Tensor:
    return scalars[..., None, None] if keepdim else scalars
