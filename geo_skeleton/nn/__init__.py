"""Layers for any torch model."""

from .chain import tangent_features
from .graph import (
    ChannelTopologyGraphConv,
    GraphBlock,
    MultiScaleTemporalConv,
    SharedGraphConv,
    TemporalConv,
    skeleton_adjacency,
)
from .harmonics import LocalHarmonics
from .learned import DML_VARIANTS, GTL_VARIANTS, DistortionMinimization, GeometricTransform
from .tangent import LogMap, PreShapeProjection, Transport

__all__ = [
    "DML_VARIANTS",
    "GTL_VARIANTS",
    "ChannelTopologyGraphConv",
    "DistortionMinimization",
    "GeometricTransform",
    "GraphBlock",
    "LocalHarmonics",
    "LogMap",
    "MultiScaleTemporalConv",
    "PreShapeProjection",
    "SharedGraphConv",
    "TemporalConv",
    "Transport",
    "skeleton_adjacency",
    "tangent_features",
]
