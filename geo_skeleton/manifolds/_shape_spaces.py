"""Kendall's pre-shape sphere and shape space."""

import torch
from torch import Tensor

from ._base import Geometry, MatrixManifold, positive_integer
from ._formulas import kendall, pairwise, sphere
from ._helmert import helmert, helmert_inverse


class _LandmarkSpace(MatrixManifold):
    def __init__(self, k_landmarks: int, ambient_dim: int) -> None:
        super().__init__(
            positive_integer("k_landmarks", k_landmarks, 2), positive_integer("ambient_dim", ambient_dim)
        )
        self.k_landmarks, self.ambient_dim = self.point_shape

    def extra_repr(self) -> str:
        return f"k_landmarks={self.k_landmarks}, ambient_dim={self.ambient_dim}"

    def centroid_size(self, x: Tensor) -> Tensor:
        """The norm of the centred configuration."""
        return sphere.centroid_size(*self._checked(x))

    def tangent_basis(self, x: Tensor) -> Tensor:
        """An orthonormal basis `(..., dim, k, m)` of the tangent space at `x`. It carries no gradient."""
        normals = helmert(self._normals(self.projx(x).detach().double())).flatten(-2).mT
        basis = torch.linalg.qr(normals, mode="complete").Q[..., normals.shape[-2] - self.dim :]
        return helmert_inverse(basis.mT.unflatten(-1, (self.k_landmarks - 1, self.ambient_dim))).to(x.dtype)

    def _normals(self, x: Tensor) -> Tensor:
        """Independent centred matrices `(..., n, k, m)` that span what tangent vectors are normal to."""
        return x.unsqueeze(-3)


class PreShapeSpace(_LandmarkSpace):
    """The sphere of centred `(k_landmarks, ambient_dim)` configurations of unit Frobenius norm.

    A method that takes a point answers for the pre-shape of whatever configuration it gets.
    """

    name = "PreShapeSpace"
    _geometry = Geometry(
        projx=sphere.projx,
        proju=sphere.proju,
        inner=sphere.inner,
        norm=sphere.norm,
        retr=sphere.retr,
        expmap=sphere.expmap,
        logmap=sphere.logmap,
        dist=sphere.dist,
        dist2=sphere.dist2,
        cdist=pairwise.sphere_cdist,
        geodesic=sphere.geodesic,
        transp=sphere.transp,
        curvature=sphere.curvature,
        sectional_curvature=sphere.sectional_curvature,
    )

    @property
    def dim(self) -> int:
        return self.ambient_dim * (self.k_landmarks - 1) - 1


class KendallShapeSpace(_LandmarkSpace):
    """Pre-shapes modulo rotation (Kendall, 1984).

    Any configuration stands for its shape. A tangent vector at `x` is horizontal: `x.mT @ v` is
    symmetric. Any vector stands for its horizontal part, except in `vertical` and the membership checks.
    """

    name = "KendallShapeSpace"
    _geometry = Geometry(
        projx=sphere.projx,
        proju=kendall.proju,
        inner=kendall.inner,
        norm=kendall.norm,
        retr=kendall.retr,
        expmap=kendall.expmap,
        logmap=kendall.logmap,
        dist=kendall.dist,
        dist2=kendall.dist2,
        cdist=pairwise.kendall_cdist,
        geodesic=kendall.geodesic,
        transp=kendall.transp,
        curvature=kendall.curvature,
        sectional_curvature=kendall.sectional_curvature,
    )

    @property
    def dim(self) -> int:
        k, m = self.point_shape
        return m * (k - 1) - 1 - m * (m - 1) // 2 if k > m else k * (k - 1) // 2 - 1

    def retr_transp(self, x: Tensor, u: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
        """`retr`, and the horizontal part of `v` projected there."""
        return super().retr_transp(x, u, self.proju(x, v))

    def align(self, x: Tensor, y: Tensor) -> Tensor:
        """The pre-shape of `y`, rotated to lie closest to `x`. It is never reflected."""
        return kendall.align(*self._checked(x, y))

    def rotation(self, x: Tensor, y: Tensor) -> Tensor:
        """The `(..., m, m)` rotation R with `align(x, y) = projx(y) @ R`."""
        return kendall.rotation(*self._checked(x, y))

    def horizontal(self, x: Tensor, u: Tensor) -> Tensor:
        """The part of `u` that changes the shape. The same as `proju`."""
        return self.proju(x, u)

    def vertical(self, x: Tensor, u: Tensor) -> Tensor:
        """The part of `u` that only rotates `x`."""
        return kendall.vertical(*self._checked(x, u))

    def _normals(self, x: Tensor) -> Tensor:
        k, m = self.point_shape
        axes = torch.linalg.svd(x.nan_to_num(), full_matrices=k < m).Vh
        # In principal axes the turns are orthogonal, and those outside the span of x are left out.
        planes = [
            axes[..., i, :, None] * axes[..., j, None, :]
            for i in range(min(k - 1, m))
            for j in range(i + 1, m)
        ]
        return torch.stack([x, *(x @ (plane - plane.mT) for plane in planes)], -3)
