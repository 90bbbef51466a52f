"""The two learned layers of E2E-GNet: the geometric transformation and the distortion minimisation."""

from functools import reduce
from operator import add

import geoopt
import torch
from torch import Tensor, nn

from .._fuse import fused
from ..errors import check_choice
from ..manifolds import SpecialOrthogonal
from ._checks import check_shape

GTL_VARIANTS = ("rigid-constrained", "rigid-unconstrained", "nonrigid-constrained", "nonrigid-unconstrained")
DML_VARIANTS = ("global-homogeneous", "global-inhomogeneous", "local-homogeneous", "local-inhomogeneous")


@fused("(k,m),(m,m)->(k,m)", double=False)
def _by_frame(x: Tensor, weight: Tensor) -> Tensor:
    return x @ weight


@fused("(k,m),(k,n)->(k,m)", widest=9, unrolled=9, double=False)
def _by_joint(x: Tensor, weights: Tensor) -> Tensor:
    """Each row of ``x`` times its own matrix, which lies flat in that row of ``weights``."""
    m = x.shape[-1]
    return reduce(add, (x[..., i : i + 1] * weights[..., i * m : (i + 1) * m] for i in range(m)))


class GeometricTransform(nn.Module):
    """The GTL: ``x[t, j] @ W``, on ``(..., T, k, m)``, with matrices shared by all samples.

    A rigid variant has one matrix a frame, a non-rigid one a matrix for each frame and joint.
    Constrained weights are a ``geoopt.ManifoldParameter`` on ``manifold`` ("so" or "stiefel") and need
    a Riemannian optimizer. All start as rotations whose axis-angle components are uniform in ±``spread``.
    """

    def __init__(
        self,
        num_frames: int,
        num_joints: int,
        ambient_dim: int = 3,
        variant: str = "rigid-constrained",
        *,
        manifold: str = "so",
        spread: float = 0.3,
    ) -> None:
        super().__init__()
        check_choice("the GTL variant", variant, GTL_VARIANTS)
        check_choice("manifold", manifold, ("so", "stiefel"))
        self.variant = variant
        self.sizes = (num_frames, num_joints, ambient_dim)
        self.rigid = variant.startswith("rigid")
        count = (num_frames,) if self.rigid else (num_frames, num_joints)
        angles = torch.empty(*count, ambient_dim, ambient_dim).uniform_(-spread, spread).triu(1)
        start = torch.linalg.matrix_exp((angles - angles.mT).double()).to(angles.dtype)
        self.weight: nn.Parameter
        if variant.endswith("unconstrained"):
            self.weight = nn.Parameter(start)
        else:
            # geoopt's default, the canonical Stiefel manifold, turns by twice the requested angle.
            group = SpecialOrthogonal(ambient_dim) if manifold == "so" else geoopt.EuclideanStiefel()
            self.weight = geoopt.ManifoldParameter(start, manifold=group)

    def forward(self, x: Tensor) -> Tensor:
        check_shape(x, *self.sizes)
        return _by_frame(x, self.weight) if self.rigid else _by_joint(x, self.weight.flatten(-2))

    def extra_repr(self) -> str:
        return f"{self.sizes}, {self.variant}"


class DistortionMinimization(nn.Module):
    """The DML: tangent vectors ``(..., T, k, m)`` times ``alpha = exp(weight)``.

    A global variant shares alpha between frames, a homogeneous one between joints. The weights start
    uniform in ±``spread``.
    """

    def __init__(
        self, num_frames: int, num_joints: int, variant: str = "global-homogeneous", *, spread: float = 1.0
    ) -> None:
        super().__init__()
        check_choice("the DML variant", variant, DML_VARIANTS)
        self.variant = variant
        self.sizes = (num_frames, num_joints)
        frames = num_frames if variant.startswith("local") else 1
        joints = num_joints if variant.endswith("inhomogeneous") else 1
        self.weight = nn.Parameter(torch.empty(frames, joints, 1).uniform_(-spread, spread))

    @property
    def alpha(self) -> Tensor:
        """The scales, ``(1 or T, 1 or k, 1)``."""
        return self.weight.exp()

    def forward(self, v: Tensor) -> Tensor:
        check_shape(v, *self.sizes, "m")
        return v * self.alpha

    def extra_repr(self) -> str:
        return f"{self.sizes}, {self.variant}"
