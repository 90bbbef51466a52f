"""Statistics of shapes. The functions take NumPy arrays or tensors and return tensors."""

from ._centres import LocalMinimumWarning
from ._clusters import Clustering, distance_matrix, k_means
from ._descent import ConvergenceWarning
from ._hierarchical import HierarchicalFit, hierarchical_regression
from ._joints import fill_joints
from ._means import frechet_mean
from ._median import geometric_median
from ._permutation import MeanDifference, mean_difference_test
from ._principal import PrincipalGeodesics, principal_geodesics
from ._procrustes import ProcrustesAnalysis, generalized_procrustes
from ._regression import GeodesicFit, geodesic_regression
from ._samples import Array, as_tensor, checked_points, full_precision, shape_space_of
from ._spline import SplineFit, smoothing_spline
from ._warping import (
    field_distances,
    mean_motion,
    square_root_velocity,
    time_warp,
    warped_cdist,
    warped_distance,
    warping_path,
)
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

__all__ = [
    "Array",
    "Clustering",
    "ConvergenceWarning",
    "GeodesicFit",
    "HierarchicalFit",
    "LocalMinimumWarning",
    "MeanDifference",
    "PrincipalGeodesics",
    "ProcrustesAnalysis",
    "SplineFit",
    "as_tensor",
    "checked_points",
    "distance_matrix",
    "field_distances",
    "fill_gaps",
    "fill_joints",
    "frechet_mean",
    "full_precision",
    "generalized_procrustes",
    "geodesic_regression",
    "geometric_median",
    "hierarchical_regression",
    "interpolate",
    "k_means",
    "mean_difference_test",
    "mean_motion",
    "principal_geodesics",
    "remove_rotation",
    "replay",
    "resample",
    "roll",
    "shape_space_of",
    "smoothing_spline",
    "square_root_velocity",
    "time_warp",
    "transport_steps",
    "unroll",
    "warped_cdist",
    "warped_distance",
    "warping_path",
]
