"""The volume of shape space, and points that are uniform in it.

The rotations of a pre-shape x fill a volume proportional to √P(xᵀx), where P multiplies the sums of all
pairs of eigenvalues. So uniform shapes have the density 1 / √P on the sphere, and that is a Gaussian
integral over the skew matrices: ∫ exp(-|x Ω|² / 2) dΩ. With n = k - 1, a standard normal x that is weighted
by it has Ω of density det(I + Ω)^-n, and given Ω is a standard normal matrix times (I + Ω)⁻¹.

Bordering a j×j block Ω with a column (I + Ω) z multiplies the determinant by 1 + |z|². So the z are
independent Student vectors, which gives both an exact sampler and the normalising constant.
"""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor


def log_sphere_area(dim: int) -> float:
    """Of the unit sphere with that many dimensions of its own."""
    return math.log(2) + (dim + 1) / 2 * math.log(math.pi) - math.lgamma((dim + 1) / 2)


def log_rotations_volume(m: int) -> float:
    """Of SO(m), where a turn by θ in one plane has length θ."""
    return sum(log_sphere_area(j) for j in range(1, m))


def _students(k: int, m: int) -> list[tuple[int, int]]:
    """The length and the degrees of freedom of each z. Shapes span at most k - 1 axes."""
    m = min(m, k - 1)
    return [(j, 2 * (k - m) + j) for j in range(1, m)]


def log_shape_volume(k: int, m: int, dim: int, reflections: bool) -> float:
    """Of Kendall's shape space of dimension `dim`."""
    integral = sum(
        j / 2 * math.log(math.pi) + math.lgamma(freedom / 2) - math.lgamma((freedom + j) / 2)
        for j, freedom in _students(k, m)
    )
    group = log_rotations_volume(min(m, k - 1)) + math.log(2) * (reflections or k <= m)
    return log_sphere_area(dim) + integral - group


def uniform_shapes(shape: Sequence[int], normal: Callable[..., Tensor]) -> Tensor:
    """Raw `(..., k, m)` landmarks of uniform shapes. `normal(*size)` gives standard normal numbers."""
    *batch, k, m = shape
    shear = normal(*batch, 1, 1).fill_(1)  # I + Ω
    for j, freedom in _students(k, m):
        column = shear @ (normal(*batch, j, 1) / normal(*batch, freedom, 1).norm(dim=-2, keepdim=True))
        corner = torch.ones_like(column[..., :1, :])
        shear = torch.cat([torch.cat([shear, column], -1), torch.cat([-column.mT, corner], -1)], -2)
    spanned = shear.shape[-1]
    x = normal(*batch, k, spanned) @ torch.linalg.inv_ex(shear).inverse
    return x if spanned == m else x @ torch.linalg.qr(normal(*batch, m, spanned)).Q.mT
