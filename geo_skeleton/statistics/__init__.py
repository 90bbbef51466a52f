"""Statistics of shapes. The functions take NumPy arrays or tensors and return tensors."""

from .means import ConvergenceWarning, frechet_mean
from .permutation import MeanDifference, mean_difference_test
from .procrustes import ProcrustesAnalysis, generalized_procrustes
from .regression import GeodesicFit, geodesic_regression

__all__ = [
    "ConvergenceWarning",
    "GeodesicFit",
    "MeanDifference",
    "ProcrustesAnalysis",
    "frechet_mean",
    "generalized_procrustes",
    "geodesic_regression",
    "mean_difference_test",
]
