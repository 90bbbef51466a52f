"""scikit-learn estimators for shapes and motions."""

from .tangent_space import TangentSpace
from .trajectory_classifier import TrajectoryClassifier

__all__ = ["TangentSpace", "TrajectoryClassifier"]
