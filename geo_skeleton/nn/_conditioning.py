"""Layers between the geometry and a Euclidean head, which set the size of what the head sees."""

import torch
from torch import Tensor, nn

from .._fuse import fused


@fused("(k,m)->(k,m)", double=False)
def _root(v: Tensor) -> Tensor:
    return v / ((v * v).sum(-1, keepdim=True) + 1e-8).sqrt().sqrt()


class RootOffsets(nn.Module):
    """``v / sqrt(|v|)`` for each joint's offset v from its mean over time, on ``(..., T, k, m)``.

    Large movements then do not drown small ones. Below a length of 1e-4 the map is linear, so a still
    joint has a finite gradient.
    """

    def forward(self, x: Tensor) -> Tensor:
        return _root(x - x.mean(-3, keepdim=True))


class Standardize(nn.Module):
    """``(x - mean) / scale`` on ``(..., channels)``, with a mean for each channel and one scale for all.

    Both are constants that `fit` measures. The result does not depend on the unit of the input, as that
    of batch norm does once a variance nears its ``eps``.

    Args:
        channels: The size of the last axis.
    """

    mean: Tensor
    scale: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(channels))
        self.register_buffer("scale", torch.ones(()))

    @torch.no_grad()
    def fit(self, x: Tensor) -> None:
        """Give the training features ``x``, of shape ``(..., channels)``, mean 0 and mean square 1."""
        variance, mean = torch.var_mean(x.flatten(0, -2).double(), 0, correction=0)
        self.mean.copy_(mean)
        self.scale.fill_(float(variance.mean().sqrt()) or 1)

    def forward(self, x: Tensor) -> Tensor:
        return (x - self.mean) / self.scale
