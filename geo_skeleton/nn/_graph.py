"""The blocks of CTR-GCN (Chen et al., ICCV 2021) and of its baseline.

Every block maps ``(N, T, V, C)`` to ``(N, T', V, C')``. With channels last, a 1×1 convolution is one
matrix product, and batch norm and pooling run along contiguous memory.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..errors import InputError

_SUBSETS = 3


def skeleton_adjacency(parents: Sequence[int]) -> Tensor:
    """``(3, V, V)`` matrices whose row receives from the joint itself, its children and its parent.

    ``parents`` has -1 at the root. Every column that is not empty sums to 1.
    """
    count = len(parents)
    if any(not -1 <= parent < count or parent == joint for joint, parent in enumerate(parents)):
        raise InputError(f"each parent must be another of the {count} joints, or -1; got {list(parents)}")
    children = (torch.arange(count)[:, None] == torch.tensor(parents)).to(torch.get_default_dtype())
    return torch.stack([torch.eye(count), children, children.T / children.sum(1).clamp(min=1)])


def _pointwise(in_channels: int, out_channels: int, merged: int = 1) -> nn.Linear:
    """``merged`` 1×1 convolutions side by side, each initialised by its own fan-out."""
    layer = nn.Linear(in_channels, merged * out_channels)
    nn.init.normal_(layer.weight, std=math.sqrt(2 / out_channels))
    nn.init.zeros_(layer.bias)
    return layer


class _Norm(nn.BatchNorm1d):
    """Batch norm of the last axis."""

    def __init__(self, channels: int, scale: float = 1.0, spread: float = 0.0) -> None:
        super().__init__(channels)
        nn.init.normal_(self.weight, scale, spread)

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.flatten(0, -2)).view(x.shape)


class _TimeConv(nn.Conv2d):
    """A convolution over five frames."""

    def __init__(self, channels: int, stride: int, dilation: int = 1) -> None:
        super().__init__(channels, channels, (5, 1), (stride, 1), (2 * dilation, 0), (dilation, 1))
        nn.init.kaiming_normal_(self.weight, mode="fan_out")
        assert self.bias is not None
        nn.init.zeros_(self.bias)

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)


def _skip(in_channels: int, out_channels: int, project: bool) -> nn.Module:
    return (
        nn.Sequential(_pointwise(in_channels, out_channels), _Norm(out_channels))
        if project
        else nn.Identity()
    )


class _SpatialUnit(nn.Module):
    """``ReLU(BN(graph convolutions) + skip)``, with a learnable ``(3, V, V)`` adjacency."""

    def __init__(self, in_channels: int, out_channels: int, adjacency: Tensor) -> None:
        super().__init__()
        self.in_channels, self.out_channels = in_channels, out_channels
        self.adjacency = nn.Parameter(adjacency.detach().clone())
        # The unit starts as its skip alone.
        self.norm = _Norm(out_channels, scale=1e-6)
        self.skip = _skip(in_channels, out_channels, in_channels != out_channels)

    def convolve(self, x: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, x: Tensor) -> Tensor:
        expected = (self.adjacency.shape[-1], self.in_channels)
        if x.ndim != 4 or x.shape[2:] != expected:
            raise InputError(f"expected shape (N, T, {expected[0]}, {expected[1]}), got {tuple(x.shape)}")
        return (self.norm(self.convolve(x)) + self.skip(x)).relu_()


class SharedGraphConv(_SpatialUnit):
    """The baseline's spatial unit: three learnt topologies, shared by all channels and samples.

    They start as identities, and a *column* receives.
    """

    def __init__(self, in_channels: int, out_channels: int, num_joints: int) -> None:
        super().__init__(in_channels, out_channels, torch.eye(num_joints).expand(_SUBSETS, -1, -1))
        spread = math.sqrt(2 / (_SUBSETS * in_channels * out_channels))
        self.weight = nn.Parameter(spread * torch.randn(out_channels, _SUBSETS * in_channels))
        self.bias = nn.Parameter(torch.zeros(_SUBSETS, out_channels))

    def convolve(self, x: Tensor) -> Tensor:
        topology = self.adjacency / (torch.linalg.vector_norm(self.adjacency, dim=1, keepdim=True) + 1e-4)
        # Rows ordered (receiver, subset) leave each joint's three aggregates side by side.
        rows = topology.permute(2, 0, 1).flatten(0, 1)
        frames = x.flatten(0, 1)
        gathered = torch.bmm(rows.expand(len(frames), -1, -1), frames)
        return functional.linear(
            gathered.view(*x.shape[:3], self.weight.shape[1]), self.weight, self.bias.sum(0)
        )


class ChannelTopologyGraphConv(_SpatialUnit):
    """CTR-GCN's spatial unit: each sample and output channel refines the shared topology.

    ``G[c, u, v] = A[u, v] + α ξ(tanh(φ(x)[u] - ψ(x)[v]))[c]`` for each of three subsets, and a *row*
    receives. φ and ψ have ``max(min_reduced, in_channels // 8)`` channels.
    """

    def __init__(self, in_channels: int, out_channels: int, adjacency: Tensor, min_reduced: int = 8) -> None:
        super().__init__(in_channels, out_channels, adjacency)
        self.reduced = max(min_reduced, in_channels // 8)
        self.values = _pointwise(in_channels, out_channels, _SUBSETS)
        self.ends = _pointwise(in_channels, self.reduced, 2 * _SUBSETS)
        self.refine = _pointwise(self.reduced, out_channels, _SUBSETS)
        self.alpha = nn.Parameter(torch.zeros(1))

    def _topology(self, x: Tensor) -> Tensor:
        """``(subset, channel, N, sender, receiver)``, flattened to a batch of matrices."""
        n, _, v, _ = x.shape
        # φ and ψ are affine, so the mean over time can come first.
        p, q = self.ends(x.mean(1)).permute(2, 0, 1).contiguous().view(2, _SUBSETS, self.reduced, n, v)
        contrast = (p[..., None, :] - q[..., :, None]).tanh_()
        # A and ξ's bias ride along as two more inputs of ξ, so that the large result is written once.
        shared = self.adjacency.mT[:, None, None].expand(-1, 1, n, -1, -1)
        inputs = torch.cat([contrast, torch.ones_like(shared), shared], 1)
        bias = self.refine.bias[:, None]
        weights = torch.cat([self.alpha * self.refine.weight, self.alpha * bias, torch.ones_like(bias)], 1)
        return torch.bmm(weights.unflatten(0, (_SUBSETS, -1)), inputs.flatten(2)).view(-1, v, v)

    def convolve(self, x: Tensor) -> Tensor:
        n, t, v, _ = x.shape
        # The transposed product puts channels first, as the batch of small products needs them.
        values = torch.addmm(self.values.bias[:, None], self.values.weight, x.flatten(0, 2).T)
        mixed = torch.bmm(values.view(-1, t, v), self._topology(x))
        summed = mixed.view(_SUBSETS, self.out_channels, n * t * v).sum(0)
        return summed.T.contiguous().view(n, t, v, self.out_channels)


class TemporalConv(nn.Sequential):
    """The baseline's temporal unit: one convolution over five frames, and batch norm."""

    def __init__(self, channels: int, stride: int = 1) -> None:
        super().__init__(_TimeConv(channels, stride), _Norm(channels))


class MultiScaleTemporalConv(nn.Module):
    """CTR-GCN's temporal unit: two dilated convolutions, a max-pool and a plain branch, side by side."""

    def __init__(self, channels: int, stride: int = 1) -> None:
        super().__init__()
        if channels % 4:
            raise InputError(f"channels must be a multiple of 4, got {channels}")
        width = channels // 4
        self.stride = stride
        # Batch norm treats channels apart, so the branches can share one before and one after.
        self.reduce = nn.Sequential(_pointwise(channels, width, 3), _Norm(3 * width, spread=0.02))
        self.near = _TimeConv(width, stride)
        self.far = _TimeConv(width, stride, dilation=2)
        self.plain = _pointwise(channels, width)
        self.norm = _Norm(channels, spread=0.02)

    def forward(self, x: Tensor) -> Tensor:
        near, far, peak = (part.relu() for part in self.reduce(x).chunk(3, -1))
        peak = functional.max_pool2d(peak.permute(0, 3, 1, 2), (3, 1), (self.stride, 1), (1, 0))
        branches = [
            self.near(near),
            self.far(far),
            peak.permute(0, 2, 3, 1),
            self.plain(x[:, :: self.stride]),
        ]
        return self.norm(torch.cat(branches, -1))


class GraphBlock(nn.Module):
    """``ReLU(temporal(spatial(x)) + skip(x))``.

    The spatial unit changes the width and the temporal unit applies ``stride``. Any modules with those
    shapes will do. The skip is a projection where the shape changes, and absent if ``residual`` is false.
    """

    def __init__(
        self,
        spatial: nn.Module,
        temporal: nn.Module,
        in_channels: int,
        out_channels: int,
        stride: int = 1,
        residual: bool = True,
    ) -> None:
        super().__init__()
        self.spatial, self.temporal, self.stride = spatial, temporal, stride
        reshaped = in_channels != out_channels or stride != 1
        self.skip = _skip(in_channels, out_channels, reshaped) if residual else None

    def forward(self, x: Tensor) -> Tensor:
        y = self.temporal(self.spatial(x))
        if self.skip is None:
            return y.relu()
        return (y + self.skip(x if self.stride == 1 else x[:, :: self.stride])).relu_()
