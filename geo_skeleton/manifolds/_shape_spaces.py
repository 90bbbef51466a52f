"""Spaces of landmarks, and Kendall's pre-shape sphere."""

import torch
from torch import Tensor

from ._base import Geometry, MatrixManifold, positive_integer
from ._formulas import pairwise, sphere
from ._helmert import helmert, helmert_inverse
from ._volume import log_sphere_area


class LandmarkSpace(MatrixManifold):
    """The base of the spaces whose points are `(k_landmarks, ambient_dim)` configurations at any offset."""

    def __init__(self, k_landmarks: int, ambient_dim: int, *, reversible: bool = False) -> None:
        rows = positive_integer("k_landmarks", k_landmarks, 2)
        super().__init__(rows, positive_integer("ambient_dim", ambient_dim), reversible)
        self.k_landmarks, self.ambient_dim = self.point_shape

    def extra_repr(self) -> str:
        return f"k_landmarks={self.k_landmarks}, ambient_dim={self.ambient_dim}{self._options()}"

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


class PreShapeSpace(LandmarkSpace):
    """The sphere of centred `(k_landmarks, ambient_dim)` configurations of unit Frobenius norm.

    A method that takes a point answers for the pre-shape of whatever configuration it gets.

    Args:
        k_landmarks: The number of landmarks, at least 2.
        ambient_dim: The number of coordinates of each.
        reversible: Whether `retr` and `retr_transp` are exact, as geoopt's samplers require.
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
        expmap_transp=sphere.expmap_transp,
        jacobi_field=sphere.jacobi_field,
        volume_factors=sphere.volume_factors,
        curvature=sphere.curvature,
        sectional_curvature=sphere.sectional_curvature,
    )

    @property
    def dim(self) -> int:
        return self.ambient_dim * (self.k_landmarks - 1) - 1

    def log_volume(self) -> float:
        """The log of the area of the unit sphere of dimension `dim`."""
        return log_sphere_area(self.dim)
