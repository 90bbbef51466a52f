"""Analyses of landmark specimens."""

from ._allometry import Allometry, allometry
from ._analysis import analyze_shapes
from ._anova import ProcrustesAnova, procrustes_anova
from ._canonical import CanonicalVariates, canonical_variates
from ._disparity import Disparity, disparity
from ._findings import ShapeAnalysis
from ._join import join_table
from ._missing import estimate_missing
from ._outliers import Outliers, find_outliers
from ._pairwise import Pairwise, pairwise
from ._pls import PlsBlock, TwoBlockPls, two_block_pls
from ._sliding import slide_semilandmarks
from ._spline import ThinPlateSpline
from ._symmetry import BilateralSymmetry, bilateral_symmetry

__all__ = [
    "Allometry",
    "BilateralSymmetry",
    "CanonicalVariates",
    "Disparity",
    "Outliers",
    "Pairwise",
    "PlsBlock",
    "ProcrustesAnova",
    "ShapeAnalysis",
    "ThinPlateSpline",
    "TwoBlockPls",
    "allometry",
    "analyze_shapes",
    "bilateral_symmetry",
    "canonical_variates",
    "disparity",
    "estimate_missing",
    "find_outliers",
    "join_table",
    "pairwise",
    "procrustes_anova",
    "slide_semilandmarks",
    "two_block_pls",
]
