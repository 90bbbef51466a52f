"""Analyses of landmark specimens."""

from ._analysis import ShapeAnalysis, analyze_shapes

__all__ = ["ShapeAnalysis", "analyze_shapes"]
