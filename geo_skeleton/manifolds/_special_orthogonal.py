"""The rotation group."""

from collections.abc import Sequence

import geoopt
import torch
from torch import Tensor

from ._base import Geometry, MatrixManifold, positive_integer
from ._formulas import pairwise, rotations


class SpecialOrthogonal(MatrixManifold):
    """Rotations of n-space, as `(n, n)` matrices of determinant +1.

    The metric is the Frobenius one, so a turn by θ in one plane has length √2 θ. A reflection
    gives NaN, except in `projx` and the membership checks.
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
        curvature=rotations.curvature,
        sectional_curvature=rotations.sectional_curvature,
    )

    def __init__(self, n: int) -> None:
        self.n = positive_integer("n", n)
        super().__init__(self.n, self.n)

    @property
    def dim(self) -> int:
        return self.n * (self.n - 1) // 2

    def extra_repr(self) -> str:
        return f"n={self.n}"

    def origin(
        self,
        *size: int | Sequence[int],
        dtype: torch.dtype | None = None,
        device: torch.device | str | None = None,
        seed: int | None = None,
    ) -> Tensor:
        """The identity."""
        shape = geoopt.utils.size2shape(*size) or self.point_shape
        self._assert_check_shape(shape, "size")
        eye = torch.eye(self.n, dtype=dtype, device=device)
        return geoopt.ManifoldTensor(eye.expand(shape).clone(), manifold=self)
