"""The rotation group."""

import math
from collections.abc import Sequence

import geoopt
import torch
from torch import Tensor

from ._base import Geometry, MatrixManifold, positive_integer
from ._formulas import pairwise, rotation_fields, rotations
from ._volume import log_rotations_volume


class SpecialOrthogonal(MatrixManifold):
    """Rotations of n-space, as `(n, n)` matrices of determinant +1.

    The metric is the Frobenius one, so a turn by θ in one plane has length √2 θ. A reflection
    gives NaN, except in `projx` and the membership checks.

    Args:
        n: The dimension of the space that is rotated.
        reversible: Whether `retr` and `retr_transp` are exact, as geoopt's samplers require.
    """

    name = "SpecialOrthogonal"
    _geometry = Geometry(
        projx=rotations.projx,
        proju=rotations.proju,
        inner=rotations.inner,
        norm=rotations.norm,
        retr=rotations.retr,
        expmap=rotations.expmap,
        logmap=rotations.logmap,
        dist=rotations.dist,
        dist2=rotations.dist2,
        cdist=pairwise.rotations_cdist,
        geodesic=rotations.geodesic,
        transp=rotations.transp,
        expmap_transp=rotation_fields.expmap_transp,
        jacobi_field=rotation_fields.jacobi_field,
        volume_factors=rotation_fields.volume_factors,
        curvature=rotations.curvature,
        sectional_curvature=rotations.sectional_curvature,
    )

    def __init__(self, n: int, *, reversible: bool = False) -> None:
        self.n = positive_integer("n", n)
        super().__init__(self.n, self.n, reversible)

    @property
    def dim(self) -> int:
        return self.n * (self.n - 1) // 2

    def extra_repr(self) -> str:
        return f"n={self.n}{self._options()}"

    def log_volume(self) -> float:
        """The log of the group's volume in the Frobenius metric."""
        return log_rotations_volume(self.n) + self.dim * math.log(2) / 2

    def origin(
        self,
        *size: int | Sequence[int],
        dtype: torch.dtype | None = None,
        device: torch.device | str | None = None,
        seed: int | None = None,
    ) -> Tensor:
        """The identity."""
        eye = torch.eye(self.n, dtype=dtype, device=device)
        return geoopt.ManifoldTensor(eye.expand(self._size(size)).clone(), manifold=self)
