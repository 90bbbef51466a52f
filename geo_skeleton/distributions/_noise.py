"""Isotropic noise in a tangent space."""

import torch
from geoopt import Manifold
from torch import Tensor

from ..manifolds import LandmarkSpace, SpecialOrthogonal


def check_point(manifold: Manifold, point: Tensor, name: str) -> None:
    """Refuse other manifolds, whose metric need not be that of their coordinates, and other shapes."""
    if not isinstance(manifold, LandmarkSpace | SpecialOrthogonal):
        raise TypeError(f"expected one of geo_skeleton's manifolds, unscaled, got {manifold!r}")
    if not isinstance(point, Tensor):
        raise TypeError(f"{name} must be a tensor, got {type(point).__name__}: use torch.as_tensor")
    if point.shape[-2:] != manifold.point_shape:
        rows, columns = manifold.point_shape
        raise ValueError(f"expected {name} of shape (..., {rows}, {columns}), got {tuple(point.shape)}")


def random_step(
    manifold: Manifold, x: Tensor, scale: Tensor | float, shape: torch.Size, generator: torch.Generator | None
) -> Tensor:
    """exp_x(scale · v) for standard normal tangent vectors v, which `expmap` projects out of plain noise."""
    return manifold.expmap(x, scale * torch.randn(shape, dtype=x.dtype, device=x.device, generator=generator))
