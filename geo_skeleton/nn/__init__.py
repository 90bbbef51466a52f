"""Layers for any torch model."""

from ._chain import tangent_features
from ._graph import (
    ChannelTopologyGraphConv,
    GraphBlock,
    MultiScaleTemporalConv,
    SharedGraphConv,
    TemporalConv,
    skeleton_adjacency,
)
from ._harmonics import LocalHarmonics
from ._learned import DML_VARIANTS, GTL_VARIANTS, DistortionMinimization, GeometricTransform
from ._tangent import LogMap, PreShapeProjection, Transport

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
