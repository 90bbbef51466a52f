"""Layers for any torch model."""

from ._alignment import Alignment
from ._chain import tangent_features
from ._conditioning import RootOffsets, Standardize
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
    "Alignment",
    "ChannelTopologyGraphConv",
    "DistortionMinimization",
    "GeometricTransform",
    "GraphBlock",
    "LocalHarmonics",
    "LogMap",
    "MultiScaleTemporalConv",
    "PreShapeProjection",
    "RootOffsets",
    "SharedGraphConv",
    "Standardize",
    "TemporalConv",
    "Transport",
    "skeleton_adjacency",
    "tangent_features",
]
