"""Layers for any torch model."""

from .graph import GraphBlock
from .harmonics import LocalHarmonics
from .learned import DML_VARIANTS, GTL_VARIANTS, DistortionMinimization, GeometricTransform
from .tangent import LogMap, PreShapeProjection, Transport

__all__ = [
    "DML_VARIANTS",
    "GTL_VARIANTS",
    "DistortionMinimization",
    "GeometricTransform",
    "GraphBlock",
    "LocalHarmonics",
    "LogMap",
    "PreShapeProjection",
    "Transport",
]
