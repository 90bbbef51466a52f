"""Landmarks as vectors for scikit-learn."""

from contextlib import AbstractContextManager, nullcontext
from itertools import combinations
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from .._fuse import one_thread
from ..errors import InputError
from ..statistics import Array, as_tensor, checked_points, frechet_mean, shape_space_of

#: Samples of fewer numbers use one thread. In a pipeline, NumPy's idle threads would spin against ours.
_SMALL = 2**19


class TangentSpace(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Raw landmarks ``(n, k, m)`` to orthonormal coordinates ``(n, dim)`` of the log map at the mean shape.

    The length of a row is that specimen's distance to the mean. Followed by `sklearn.decomposition.PCA`
    this is tangent PCA, and `inverse_transform` turns its modes back into shapes.

    Attributes:
        mean_: The Fréchet mean, a ``(k, m)`` pre-shape.
        dim_: The dimension of the shape space, and so the number of output features.
    """

    def fit(self, X: Array, y: Any = None, sample_weight: Array | None = None) -> Self:
        landmarks = _on_cpu(X)
        space = shape_space_of(landmarks)
        with _threads_for(landmarks):
            mean = frechet_mean(space, landmarks, sample_weight).detach()
            if mean.ndim != 2:
                raise InputError(f"expected {len(landmarks)} weights in a vector, one a specimen")
            self._reflectors = _normal_reflectors(mean.double())
        self.mean_ = mean.numpy()
        self.dim_ = self._n_features_out = space.dim
        return self

    def transform(self, X: Array) -> np.ndarray:
        check_is_fitted(self)
        landmarks = _on_cpu(X)
        if landmarks.shape[1:] != self.mean_.shape:
            k, m = self.mean_.shape
            raise InputError(
                f"expected landmarks of shape (n, {k}, {m}), as in fit, got {tuple(landmarks.shape)}"
            )
        space = shape_space_of(landmarks)
        with _threads_for(landmarks):
            vectors = space.logmap(as_tensor(self.mean_).to(landmarks), landmarks).flatten(1)
            if not vectors.sum().isfinite():
                checked_points(space, landmarks)
            return (
                self._reflect(vectors, transpose=True)[:, self.mean_.size - self.dim_ :].contiguous().numpy()
            )

    def inverse_transform(self, X: Array) -> np.ndarray:
        """Pre-shapes ``(n, k, m)``, aligned to the mean, from coordinates ``(n, dim)``."""
        check_is_fitted(self)
        coordinates = _on_cpu(X)
        if coordinates.ndim != 2 or coordinates.shape[1] != self.dim_:
            raise InputError(
                f"expected coordinates of shape (n, {self.dim_}), got {tuple(coordinates.shape)}"
            )
        unusable = (~coordinates.isfinite().all(1)).nonzero()
        if len(unusable):
            raise InputError(f"specimen {int(unusable[0])} has NaN or infinite coordinates")
        padded = torch.nn.functional.pad(coordinates, (self.mean_.size - self.dim_, 0))
        vectors = self._reflect(padded, transpose=False).unflatten(1, self.mean_.shape)
        return shape_space_of(vectors).expmap(as_tensor(self.mean_).to(vectors), vectors).numpy()

    def _reflect(self, rows: Tensor, transpose: bool) -> Tensor:
        reflectors, factors = (as_tensor(part).to(rows) for part in self._reflectors)
        return torch.ormqr(reflectors, factors, rows.mT, transpose=transpose).mT

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _on_cpu(values: Array) -> Tensor:
    return as_tensor(values).detach().cpu()


def _threads_for(sample: Tensor) -> AbstractContextManager:
    return one_thread() if sample.numel() < _SMALL else nullcontext()


def _normal_reflectors(mean: Tensor) -> tuple[np.ndarray, np.ndarray]:
    """Householder reflections that send translation, scaling and rotation of `mean` to the first axes.

    The other axes then span the tangent space. A stored basis would grow as the square of the landmarks.
    """
    k, m = mean.shape
    axes = torch.eye(m, dtype=mean.dtype)
    turns = [mean @ (a.outer(b) - b.outer(a)) for a, b in combinations(axes, 2)]
    normals = torch.stack([*axes[:, None].expand(m, k, m), mean, *turns]).flatten(1).mT
    if torch.linalg.svdvals(normals)[-1] < 1e-7:
        raise InputError(
            f"the mean shape spans fewer than {m - 1} dimensions, so the shape space has no tangent "
            "space there; drop the coordinates that the landmarks do not use"
        )
    reflectors, factors = torch.geqrf(normals)
    return reflectors.numpy(), factors.numpy()
