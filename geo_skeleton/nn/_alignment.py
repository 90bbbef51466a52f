"""The layer that removes rotation and flattens nothing."""

from torch import Tensor

from ..errors import InputError
from ..manifolds import KendallShapeSpace
from ._tangent import TangentLayer


class Alignment(TangentLayer):
    """Each frame's pre-shape, rotated onto the reference, on ``(..., T, k, m)``.

    The arguments are those of `LogMap`, with ``space`` "shape" or "invariant". It is the baseline for the
    layers that flatten a motion in shape space.
    """

    def _vectors(self, base: Tensor, x: Tensor) -> Tensor:
        if not isinstance(self.manifold, KendallShapeSpace):
            raise InputError("Alignment needs space='shape' or 'invariant'")
        return self.manifold.align(base.unsqueeze(-3), x)
