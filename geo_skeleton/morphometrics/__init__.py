"""Analyses of landmark specimens."""

from ._analysis import ShapeAnalysis, analyze_shapes
from ._anova import ProcrustesAnova, procrustes_anova
from ._join import join_table
from ._pls import PlsBlock, TwoBlockPls, two_block_pls
from ._spline import ThinPlateSpline

__all__ = [
    "PlsBlock",
    "ProcrustesAnova",
    "ShapeAnalysis",
    "ThinPlateSpline",
    "TwoBlockPls",
    "analyze_shapes",
    "join_table",
    "procrustes_anova",
    "two_block_pls",
]
