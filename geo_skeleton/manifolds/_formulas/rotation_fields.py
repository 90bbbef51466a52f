"""Vector fields along a geodesic of the rotation group, from its exponential."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from ..._fuse import fused, identity, iterate
from . import rotations
from .angles import dot, sinc

_HALVINGS = 12


def _generators(x: Tensor, *vectors: Tensor) -> Sequence[Tensor]:
    """The skew A for which x A is the tangent part of each vector."""
    return [x.mT @ rotations.proju.formula(x, v) for v in vectors]


@fused("(n,n),(n,n),(n,n)->(n,n),(n,n)")
def expmap_transp(x: Tensor, u: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
    middle = rotations.expmap.formula(x, 0.5 * u)
    half = x.mT @ middle
    return middle @ half, middle @ _generators(x, v)[0] @ half


@fused("(n,n),(n,n),(n,n)->(n,n)")
def jacobi_field(x: Tensor, v: Tensor, w: Tensor) -> Tensor:
    """Scaling and squaring of exp A - I, with its derivative along B."""
    a, b = (generator * 0.5**_HALVINGS for generator in _generators(x, v, w))
    excess, change = a, b
    for n in range(7, 1, -1):
        excess, change = a + (a @ excess) * (1 / n), b + (b @ excess + a @ change) * (1 / n)

    def square(e: Tensor, d: Tensor) -> tuple[None, tuple[Tensor, Tensor]]:
        return None, (2 * e + e @ e, 2 * d + d @ e + e @ d)

    return x @ iterate(square, [excess, change], _HALVINGS)[1]


@fused("(n,n),(n,n)->(),()", widest=3)
def volume_factors(x: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
    """The product of sinc((λ + μ) / 2) over all pairs of eigenvalues iλ, iμ of A."""
    (a,) = _generators(x, v)
    one = 1 + 0 * dot(a, a)
    if x.shape[-1] <= 3:
        return sinc(dot(a, a) / 8), one
    angles = torch.linalg.eigvalsh(1j * a.nan_to_num(0, 0, 0))
    factors = torch.sinc((angles.unsqueeze(-1) + angles.unsqueeze(-2)) / (2 * math.pi))
    return one, torch.where(identity(a).cumsum(-2) == 0, factors, 1.0).flatten(-2).prod(-1)[..., None, None]
