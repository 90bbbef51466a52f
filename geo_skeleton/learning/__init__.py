"""scikit-learn estimators for shapes and motions."""

from .tangent_space import TangentSpace

__all__ = ["TangentSpace"]
