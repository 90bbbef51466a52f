"""scikit-learn estimators for shapes and motions."""

from ._tangent_space import TangentSpace
from ._trajectory_classifier import TrajectoryClassifier

__all__ = ["TangentSpace", "TrajectoryClassifier"]
