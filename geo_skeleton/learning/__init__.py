"""scikit-learn estimators for shapes and motions."""

from ._manifold_estimators import PrincipalGeodesicAnalysis, RiemannianKMeans
from ._tangent_space import TangentSpace
from ._trajectory_classifier import TrajectoryClassifier

__all__ = ["PrincipalGeodesicAnalysis", "RiemannianKMeans", "TangentSpace", "TrajectoryClassifier"]
