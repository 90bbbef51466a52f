"""What the three manifolds share: geoopt's interface over each one's own formulas."""

import abc
from collections.abc import Sequence
from typing import Any, NamedTuple

import geoopt
import torch
from geoopt.manifolds.base import ScalingInfo
from torch import Tensor

from .._fuse import Operation
from ._formulas import sphere


def positive_integer(name: str, value: Any, least: int = 1) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__") or value < least:
        raise ValueError(f"{name} must be an integer of at least {least}, got {value!r}")
    return int(value)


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
    curvature: Operation
    sectional_curvature: Operation


class MatrixManifold(geoopt.Manifold):
    """A manifold of matrices with the Frobenius metric. Leading axes broadcast."""

    __scaling__ = geoopt.Manifold.__scaling__.copy()
    ndim = 2
    reversible = False
    _geometry: Geometry

    def __init__(self, rows: int, columns: int) -> None:
        super().__init__()
        self.point_shape = (rows, columns)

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
        return _kept(self._geometry.inner(*self._checked(x, u, u if v is None else v)), keepdim)

    def norm(self, x: Tensor, u: Tensor, *, keepdim: bool = False) -> Tensor:
        """The norm of `inner`, whose gradient at zero is taken as zero."""
        return _kept(self._geometry.norm(*self._checked(x, u)), keepdim)

    def retr(self, x: Tensor, u: Tensor) -> Tensor:
        """A step along the tangent part of `u`, projected back onto the manifold."""
        return self._geometry.retr(*self._checked(x, u))

    def retr_transp(self, x: Tensor, u: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
        """`retr`, and `v` projected there, so that optimizers solve no differential equation."""
        y = self.retr(x, u)
        return y, self.proju(y, v)

    def transp_follow_retr(self, x: Tensor, u: Tensor, v: Tensor) -> Tensor:
        return self.retr_transp(x, u, v)[1]

    def expmap(self, x: Tensor, u: Tensor) -> Tensor:
        """The end of the geodesic from `x` whose velocity is the tangent part of `u`."""
        return self._geometry.expmap(*self._checked(x, u))

    def logmap(self, x: Tensor, y: Tensor) -> Tensor:
        """The velocity of a shortest geodesic from `x` to `y`."""
        return self._geometry.logmap(*self._checked(x, y))

    def dist(self, x: Tensor, y: Tensor, *, keepdim: bool = False) -> Tensor:
        """The geodesic distance."""
        return _kept(self._geometry.dist(*self._checked(x, y)), keepdim)

    def dist2(self, x: Tensor, y: Tensor, *, keepdim: bool = False) -> Tensor:
        """The squared distance, which is smooth at `x = y`."""
        return _kept(self._geometry.dist2(*self._checked(x, y)), keepdim)

    @__scaling__(ScalingInfo(1))
    def cdist(self, xs: Tensor, ys: Tensor) -> Tensor:
        """The `(..., a, b)` distances between `a` points and `b` points."""
        return self._geometry.cdist(*self._checked(xs, ys))

    def geodesic(self, t: float | Tensor, x: Tensor, y: Tensor) -> Tensor:
        """The point a share `t` of the way from `x` to `y`. `t` broadcasts against the leading axes."""
        self._checked(x, y)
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
        """Uniform points. As in geoopt, `size` ends with the shape of a point; with no size there is one."""
        shape = geoopt.utils.size2shape(*size) or self.point_shape
        self._assert_check_shape(shape, "size")
        # The projection of a Gaussian matrix commutes with a transitive group, so it is uniform.
        points = self.projx(torch.randn(shape, dtype=dtype, device=device, generator=generator))
        return geoopt.ManifoldTensor(points, manifold=self)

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
        ok = bool((sphere.norm(x, self.proju(x, u) - u) <= atol + rtol * sphere.norm(x, u)).all())
        return ok, None if ok else f"`u` is not tangent to {self} at `x`: `proju` moves it"


def _kept(scalars: Tensor, keepdim: bool) -> Tensor:
    return scalars[..., None, None] if keepdim else scalars
