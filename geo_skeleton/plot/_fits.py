"""What a picture is drawn from, fitted here if the caller gave raw landmarks."""

from typing import Any

from ..errors import InputError
from ..io import Landmarks
from ._draw import as_points


def unwrapped(landmarks: Any) -> Any:
    return landmarks.coordinates if isinstance(landmarks, Landmarks) else landmarks


def as_fit(landmarks: Any) -> Any:
    """A `ProcrustesAnalysis`."""
    from ..statistics import ProcrustesAnalysis, generalized_procrustes

    return (
        landmarks
        if isinstance(landmarks, ProcrustesAnalysis)
        else generalized_procrustes(unwrapped(landmarks))
    )


def as_model(model: Any) -> Any:
    """A fitted ``make_pipeline(TangentSpace(), PCA())``."""
    from sklearn.decomposition import PCA
    from sklearn.pipeline import Pipeline, make_pipeline

    from ..learning import TangentSpace

    if isinstance(model, Pipeline):
        return model
    if len(as_points(unwrapped(model), "specimens")) < 2:
        raise InputError("modes of variation need at least 2 specimens")
    return make_pipeline(TangentSpace(), PCA()).fit(unwrapped(model))
