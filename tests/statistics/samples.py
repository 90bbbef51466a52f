"""Synthetic samples of shapes."""

import torch

from geo_skeleton import SpecialOrthogonal


def noise(*shape, seed=0):
    return torch.randn(*shape, dtype=torch.float64, generator=torch.Generator().manual_seed(seed))


def posed(shapes, seed=0):
    """The same shapes, each with a rotation, size and position of its own."""
    *batch, _, m = shapes.shape
    turns = SpecialOrthogonal(m).projx(noise(*batch, m, m, seed=seed + 1))
    return shapes @ turns * noise(*batch, 1, 1, seed=seed + 2).exp() + noise(*batch, 1, m, seed=seed + 3) / 4


def cloud(*shape, spread=0.3, seed=0):
    """Raw landmarks scattered about one shape."""
    return posed(noise(*shape[-2:], seed=seed + 4) + spread * noise(*shape, seed=seed), seed)
