"""Replacements for the two estimators of geomstats that fall short on any space."""

from functools import partial
from typing import Any, Self

from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA
from sklearn.utils.validation import check_is_fitted

from ..statistics import as_tensor, checked_points, frechet_mean
from ._backend import Array, call
from ._spaces import KendallShapeSpace, PreShapeSpace, SizeAndShapeSpace

Space = PreShapeSpace | KendallShapeSpace | SizeAndShapeSpace


class FrechetMean(BaseEstimator):
    """`geo_skeleton.frechet_mean` in place of geomstats' ``FrechetMean``, which stops early.

    It also serves as the ``mean_estimator`` attribute of geomstats' other estimators.

    Attributes:
        estimate_: The mean, after `fit`.
    """

    def __init__(self, space: Space, max_iter: int = 1000) -> None:
        self.space = space
        self.max_iter = max_iter

    def set(self, **params: Any) -> Self:
        """geomstats' name for `set_params`."""
        return self.set_params(**params)

    def fit(self, X: Array, y: Any = None, weights: Array | None = None) -> Self:
        if not isinstance(self.space, Space):
            raise TypeError(f"expected a space from geo_skeleton.geomstats, got {type(self.space)}")
        self.estimate_ = call(
            partial(frechet_mean, self.space.manifold, weights=weights, max_iter=self.max_iter), X
        )
        return self


class TangentPCA(BaseEstimator):
    """In place of geomstats' ``TangentPCA``, with its `base_point_` and the attributes of a PCA.

    That one has no inverse unless k = m, and with scikit-learn 1.9 it does not fit on the PyTorch backend.
    """

    def __init__(self, space: Space, n_components: int | float | None = None) -> None:
        self.space = space
        self.n_components = n_components

    def fit(self, X: Array, y: Any = None, base_point: Array | None = None) -> Self:
        self.base_point_ = FrechetMean(self.space).fit(X).estimate_ if base_point is None else base_point
        pca = PCA(self.n_components, svd_solver="full").fit(as_tensor(self._logs(X)).detach().cpu().numpy())
        self.n_components_ = pca.n_components_
        for name in (
            "mean_",
            "components_",
            "explained_variance_",
            "explained_variance_ratio_",
            "singular_values_",
        ):
            setattr(
                self, name, call(lambda value, like: value.to(like), getattr(pca, name), self.base_point_)
            )
        return self

    def _logs(self, X: Array) -> Array:
        manifold = self.space.manifold
        return call(
            lambda x, ys: manifold.logmap(x, checked_points(manifold, ys)).flatten(1), self.base_point_, X
        )

    def transform(self, X: Array, y: Any = None) -> Array:
        check_is_fitted(self)
        return call(lambda v, mean, axes: (v - mean) @ axes.mT, self._logs(X), self.mean_, self.components_)

    def fit_transform(self, X: Array, y: Any = None, base_point: Array | None = None) -> Array:
        return self.fit(X, base_point=base_point).transform(X)

    def inverse_transform(self, X: Array) -> Array:
        check_is_fitted(self)
        shape = self.space.shape
        vectors = call(
            lambda scores, mean, axes: (mean + scores @ axes).unflatten(-1, shape),
            X,
            self.mean_,
            self.components_,
        )
        return self.space.metric.exp(vectors, self.base_point_)
