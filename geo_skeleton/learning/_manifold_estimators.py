"""k-means and principal geodesic analysis as scikit-learn estimators."""

from typing import Any, Self

import numpy as np
import torch
from geoopt import Manifold
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from ..errors import InputError
from ..statistics import (
    Array,
    as_tensor,
    checked_points,
    distance_matrix,
    k_means,
    principal_geodesics,
    shape_space_of,
)


class _OnManifold(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    manifold: Manifold | None

    def _training_points(self, X: Array) -> Tensor:
        points = as_tensor(X).detach().cpu()
        self.manifold_ = shape_space_of(points) if self.manifold is None else self.manifold
        self._point_shape = tuple(points.shape[1:])
        return points

    def _points(self, X: Array) -> Tensor:
        check_is_fitted(self)
        points = as_tensor(X).detach().cpu()
        if points.shape[1:] != self._point_shape:
            raise InputError(
                f"expected points of shape {self._point_shape}, as in fit, got an array {tuple(points.shape)}"
            )
        return checked_points(self.manifold_, points)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        axes = getattr(self.manifold, "ndim", 2)
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = axes == 1, axes == 2
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class RiemannianKMeans(ClusterMixin, _OnManifold):
    """`statistics.k_means` with the interface of `sklearn.cluster.KMeans`, for ``(n, *point_shape)`` points.

    Args:
        n_clusters: The number of centres.
        manifold: Any geoopt manifold with ``expmap``, ``logmap`` and ``dist``. By default it is the
            Kendall shape space of the landmarks.
        init: ``(n_clusters, *point_shape)`` starting centres, in place of greedy k-means++ seeds.
        n_init: The number of seeded runs, of which the best is kept.
        max_iter: A `ConvergenceWarning` says when this many steps were too few.
        random_state: The seed.

    Attributes:
        cluster_centers_: ``(n_clusters, *point_shape)``, the clusters' Fréchet means.
        labels_: ``(n,)``, the nearest centre to each training point.
        inertia_: The weighted sum of their squared distances.

    Example:
        >>> thin, round = [[0, 0], [9, 0], [4, 1]], [[0, 0], [2, 0], [1, 2]]
        >>> labels = RiemannianKMeans(2).fit_predict([thin, round, thin])
        >>> bool(labels[0] == labels[2] != labels[1])
        True
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        manifold: Manifold | None = None,
        init: Array | None = None,
        n_init: int = 4,
        max_iter: int = 1000,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.manifold = manifold
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: Array, y: Any = None, sample_weight: Array | None = None) -> Self:
        points, seed = self._training_points(X), self.random_state
        found = k_means(
            self.manifold_,
            points,
            self.n_clusters,
            sample_weight,
            start=self.init,
            n_init=self.n_init,
            max_iter=self.max_iter,
            rng=seed if isinstance(seed, int) else check_random_state(seed).randint(2**31 - 1),
        )
        self.cluster_centers_, self.labels_ = found.centres.numpy(), found.labels.numpy()
        self.inertia_, self._n_features_out = found.inertia, len(found.centres)
        return self

    @torch.no_grad()
    def transform(self, X: Array) -> np.ndarray:
        """The ``(n, n_clusters)`` distances to the centres."""
        points = self._points(X)
        return distance_matrix(self.manifold_, as_tensor(self.cluster_centers_).to(points), points).numpy().T

    def predict(self, X: Array) -> np.ndarray:
        """The ``(n,)`` numbers of the nearest centres."""
        return np.asarray(self.transform(X)).argmin(1)

    def score(self, X: Array, y: Any = None, sample_weight: Array | None = None) -> float:
        """Minus the inertia of `X`."""
        squares = np.asarray(self.transform(X), np.float64).min(1) ** 2
        return -float(squares.sum() if sample_weight is None else squares @ np.asarray(sample_weight))


class PrincipalGeodesicAnalysis(_OnManifold):
    """`statistics.principal_geodesics` with the interface of a PCA, for ``(n, *point_shape)`` points.

    Args:
        n_components: The number of directions.
        manifold: Any geoopt manifold with ``expmap``, ``logmap`` and ``dist``. By default it is the
            Kendall shape space of the landmarks.
        exact: Whether residuals are distances on the manifold. False gives the tangent approximation.
        max_iter: A `ConvergenceWarning` says when this many steps were too few.

    Attributes:
        mean_: The Fréchet mean.
        components_: ``(n_components, *point_shape)``, orthonormal tangent vectors there.
        explained_variance_: ``(n_components,)``, the fall in the mean squared residual that each brings.
        explained_variance_ratio_: The same as shares of the mean squared distance to the mean.

    Example:
        >>> shapes = np.eye(4, 3) + 0.1 * np.random.default_rng(0).normal(size=(20, 4, 3))
        >>> PrincipalGeodesicAnalysis(2).fit_transform(shapes).shape
        (20, 2)
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        manifold: Manifold | None = None,
        exact: bool = True,
        max_iter: int = 1000,
    ) -> None:
        self.n_components = n_components
        self.manifold = manifold
        self.exact = exact
        self.max_iter = max_iter

    def fit(self, X: Array, y: Any = None, sample_weight: Array | None = None) -> Self:
        points = self._training_points(X)
        self._fit = fit = principal_geodesics(
            self.manifold_, points, self.n_components, sample_weight, exact=self.exact, max_iter=self.max_iter
        )
        self.mean_, self.components_ = fit.mean.numpy(), fit.directions.numpy()
        self.explained_variance_ = fit.variances.numpy()
        self.explained_variance_ratio_ = self.explained_variance_ / fit.total_variance
        self._n_features_out = len(fit.directions)
        return self

    def transform(self, X: Array) -> np.ndarray:
        """The ``(n, n_components)`` scores."""
        points = self._points(X)
        return self._fit.project(points, max_iter=self.max_iter).numpy()

    def inverse_transform(self, X: Array) -> np.ndarray:
        """The points ``(n, *point_shape)`` that have the ``(n, n_components)`` scores."""
        check_is_fitted(self)
        return self._fit.reconstruct(X).detach().numpy()
