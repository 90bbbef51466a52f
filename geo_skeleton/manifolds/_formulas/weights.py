"""Landmark weights: the geometry of √w (x - weighted mean), in which a weight of 2 repeats a landmark."""

import math

import torch
from torch import Tensor

from .angles import root
from .sphere import in_range, rescaled
from .total_spaces import Scaled


def about_mean(x: Tensor, w: Tensor) -> tuple[Tensor, Tensor]:
    """`x` less its weighted mean, and where a landmark is missing: of weight 0, and not finite.

    Those are moved to the origin first, which keeps NaN out of the other landmarks' gradients.
    """
    missing = (w == 0) & ~((0 * x).sum(-1, keepdim=True) == 0)
    shares = torch.where(w < 0, math.nan, w) / w.sum(-2, keepdim=True)
    x = torch.where(missing, 0.0, x)
    # The first mean is rounded to the size of the offset, and the second to that of the shape.
    rough = x - (shares * x).sum(-2, keepdim=True).detach()
    fine = rough - (shares * rough).sum(-2, keepdim=True)
    before, after = ((shares * a.abs()).sum((-2, -1), keepdim=True) for a in (rough, fine))
    return torch.where((after < 1e-12 * before) & (w > 0), fine - fine.detach(), fine), missing


def weighted(x: Tensor, w: Tensor) -> Scaled:
    """What `sphere.scaled` is without weights."""
    x, scale = rescaled(root(w) * about_mean(x, w)[0])
    return in_range(x), scale
