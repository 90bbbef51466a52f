"""CTR-GCN and its baseline: one trunk with swappable units."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ..errors import InputError, check_choice
from ..nn import (
    ChannelTopologyGraphConv,
    GraphBlock,
    LocalHarmonics,
    MultiScaleTemporalConv,
    SharedGraphConv,
    TemporalConv,
    skeleton_adjacency,
)

STREAMS = ("joint", "bone", "joint-motion", "bone-motion")
UNITS = ("ctr", "baseline")


def to_stream(x: Tensor, stream: str, parents: Sequence[int]) -> Tensor:
    """One of ``STREAMS`` from joints ``(N, T, ..., V, C)``.

    A bone is a joint minus its parent, and zero at a root. Motion is the next frame minus this one,
    and zero in the last frame.
    """
    check_choice("stream", stream, STREAMS)
    if stream.startswith("bone"):
        x = x - x[..., [joint if parent < 0 else parent for joint, parent in enumerate(parents)], :]
    return x.diff(dim=1, append=x[:, -1:]) if stream.endswith("motion") else x


class GraphNetwork(nn.Module):
    """Joints ``(N, T, M, V, 3)``, or ``(N, T, V, 3)`` for one body, to logits ``(N, num_classes)``.

    Args:
        parents: Each joint's parent, -1 at the root.
        units: ``"ctr"`` for CTR-GCN, ``"baseline"`` for the GCN baseline.
        stream: One of ``STREAMS``. The features describe the stream's values.
        features: None, or the ``LocalHarmonics`` features to append. ``joints``, ``max_degree``,
            ``output``, ``polar_axis``, ``coordinates`` and ``random`` go to that layer. The polar axis
            should be the skeleton's up axis, which is y for a Kinect.
        widths: The output width of each block. Time is halved wherever the width changes.
        min_reduced: The least reduced width in CTR-GCN's units. The published network lets it fall to 1.
    """

    def __init__(
        self,
        parents: Sequence[int],
        num_classes: int,
        num_bodies: int = 1,
        *,
        units: str = "ctr",
        stream: str = "joint",
        features: str | None = None,
        joints: Sequence[int] | None = None,
        max_degree: int = 2,
        output: str = "magnitude",
        polar_axis: int | str = "y",
        coordinates: bool = True,
        random: bool = False,
        widths: Sequence[int] | int = (64, 64, 64, 64, 128, 128, 128, 256, 256, 256),
        min_reduced: int = 8,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        check_choice("units", units, UNITS)
        check_choice("stream", stream, STREAMS)
        if features is None and (random or not coordinates or output != "magnitude"):
            raise InputError("output, random and coordinates describe features, but features is None")
        widths = [widths] if isinstance(widths, int) else widths
        if not widths or not all(isinstance(size, int) and size > 0 for size in (*widths, min_reduced)):
            raise InputError(
                f"widths and min_reduced must be positive integers, got {widths} and {min_reduced}"
            )
        if not 0 <= dropout < 1:
            raise InputError(f"dropout must be from 0 to below 1, got {dropout}")
        self.parents, self.num_bodies, self.stream = tuple(parents), num_bodies, stream
        adjacency, count = skeleton_adjacency(parents), len(parents)

        self.coordinate_norm = nn.BatchNorm1d(num_bodies * count * 3) if coordinates else None
        self.harmonics: LocalHarmonics | None = None
        self.feature_norm: nn.Module | None = None
        channels = 3
        if features is not None:
            self.harmonics = LocalHarmonics(
                count,
                features,
                joints=joints,
                max_degree=max_degree,
                output=output,
                polar_axis=polar_axis,
                coordinates=coordinates,
                random=random,
            )
            channels = self.harmonics.out_channels
            if features in ("lsht", "power"):
                # These are lengths: in millimetres they would drown the standardised coordinates.
                size = num_bodies * count * self.harmonics.feature_channels
                self.feature_norm = nn.BatchNorm1d(size, affine=False)

        self.blocks = nn.Sequential()
        for index, width in enumerate(widths):
            stride = 2 if index and width != channels else 1
            spatial: nn.Module
            temporal: nn.Module
            if units == "ctr":
                spatial = ChannelTopologyGraphConv(channels, width, adjacency, min_reduced)
                temporal = MultiScaleTemporalConv(width, stride)
            else:
                spatial, temporal = SharedGraphConv(channels, width, count), TemporalConv(width, stride)
            self.blocks.append(GraphBlock(spatial, temporal, channels, width, stride, residual=index > 0))
            channels = width
        self.dropout = nn.Dropout(dropout)
        self.classifier = nn.Linear(channels, num_classes)
        nn.init.normal_(self.classifier.weight, std=math.sqrt(2 / num_classes))

    def _inputs(self, x: Tensor) -> Tensor:
        def standardise(values: Tensor, norm: nn.Module | None) -> Tensor:
            return values if norm is None else norm(values.flatten(0, 1).flatten(1)).view(values.shape)

        parts = [] if self.coordinate_norm is None else [standardise(x, self.coordinate_norm)]
        if self.harmonics is not None:
            # Directions come from the joints themselves: batch norm would move each joint differently.
            parts.append(standardise(self.harmonics.describe(x), self.feature_norm))
        return torch.cat(parts, -1)

    def forward(self, x: Tensor) -> Tensor:
        bodies = x[:, :, None] if x.ndim == 4 else x
        if bodies.shape[2:] != (self.num_bodies, len(self.parents), 3) or not x.shape[1]:
            expected = f"(N, T, {self.num_bodies}, {len(self.parents)}, 3)"
            raise InputError(f"expected joints of shape {expected}, got {tuple(x.shape)}")
        bodies = bodies.to(self.classifier.weight.dtype)
        inputs = self._inputs(to_stream(bodies, self.stream, self.parents))
        pooled = self.blocks(inputs.transpose(1, 2).flatten(0, 1)).mean((1, 2))
        return self.classifier(self.dropout(pooled.unflatten(0, (len(x), self.num_bodies)).mean(1)))
