"""Statistics of shapes. The functions take NumPy arrays or tensors and return tensors."""

from .means import ConvergenceWarning, frechet_mean
from .permutation import MeanDifference, mean_difference_test
from .procrustes import ProcrustesAnalysis, generalized_procrustes
from .regression import GeodesicFit, geodesic_regression
from .trajectories import (
    fill_gaps,
    interpolate,
    remove_rotation,
    replay,
    resample,
    roll,
    transport_steps,
    unroll,
)
from .warping import mean_motion, square_root_velocity, time_warp, warped_cdist, warped_distance, warping_path

__all__ = [
    "ConvergenceWarning",
    "GeodesicFit",
    "MeanDifference",
    "ProcrustesAnalysis",
    "fill_gaps",
    "frechet_mean",
    "generalized_procrustes",
    "geodesic_regression",
    "interpolate",
    "mean_difference_test",
    "mean_motion",
    "remove_rotation",
    "replay",
    "resample",
    "roll",
    "square_root_velocity",
    "time_warp",
    "transport_steps",
    "unroll",
    "warped_cdist",
    "warped_distance",
    "warping_path",
]
