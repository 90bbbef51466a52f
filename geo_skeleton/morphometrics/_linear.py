"""Least squares, and tests by permuting the residuals of a reduced model."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from ._design import Design
from ._extra import require
from ._join import in_order
from ._resampling import Seed, shuffles
from ._sample import Sample, as_array, narrowed


def span(columns: np.ndarray, given: np.ndarray | None = None) -> np.ndarray:
    """An orthonormal basis of what ``columns`` add to the orthonormal columns ``given``."""
    lengths = np.linalg.norm(columns, axis=0)
    columns = columns[:, lengths > 0] / lengths[lengths > 0]
    if given is not None:
        columns = columns - given @ (given.T @ columns)
    basis, weights, _ = np.linalg.svd(columns, full_matrices=False)
    return basis[:, weights > 1e-8]


class Hypothesis(NamedTuple):
    """Two orthonormal sets of columns, in the coordinates of `LinearModel.basis`."""

    #: The directions whose sum of squares is tested.
    tested: np.ndarray
    #: All that the reduced model lacks, which includes them.
    dropped: np.ndarray


class LinearModel:
    """A sample regressed on a design, after whitening by the specimens' covariance if there is one."""

    def __init__(self, sample: Sample, design: Design, covariance: Any = None) -> None:
        self.sample, self.design = sample, design
        self._whitener = None if covariance is None else _whitener(covariance, sample)
        #: ``(n, q)``, orthonormal.
        self.basis = span(self.whiten(np.hstack(design.blocks())))
        self.df = len(self.basis) - self.basis.shape[1]
        if self.df < 1:
            raise InputError(
                f"the model has a parameter for each of the {len(self.basis)} specimens, so nothing is left "
                "to test it against; drop a term or merge groups"
            )
        values = self.whiten(sample.values)
        #: ``(q, p)``: the fit, in that basis.
        self.effects = self.basis.T @ values
        self.residuals = values - self.basis @ self.effects
        self.rss = float(np.vdot(self.residuals, self.residuals))

    def whiten(self, rows: np.ndarray) -> np.ndarray:
        return rows if self._whitener is None else self._whitener @ rows

    def coordinates(self, columns: np.ndarray) -> np.ndarray:
        """Columns of the design, in the basis."""
        return self.basis.T @ self.whiten(columns)

    def solver(self, columns: np.ndarray) -> np.ndarray:
        """The matrix that takes `effects` to the coefficients of these columns."""
        inside = self.coordinates(columns)
        lengths = np.linalg.norm(inside, axis=0)
        lengths[lengths == 0] = 1
        return np.linalg.pinv(inside / lengths, 1e-13) / lengths[:, None]

    def sum_of_squares(self, directions: np.ndarray) -> float:
        return float(np.square(directions.T @ self.effects).sum())

    def test(
        self, hypotheses: Sequence[Hypothesis], n_resamples: int, rng: Seed
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each hypothesis's F, ``(h,)``, and its values under shuffles, ``(h, n_resamples)``.

        A reduced model's residuals are the full model's plus the dropped effects. So one product with the
        data serves all hypotheses, and the rest is done on q × q matrices.
        """
        if self.rss <= 1e-20 * np.vdot(self.effects, self.effects):
            raise InputError("the model fits exactly, so nothing is left to test it against")
        n, q = self.basis.shape
        rows = np.ascontiguousarray(self.basis.T)
        data = np.hstack([self.basis, self.residuals @ self.effects.T, narrowed(self.residuals)])
        inner = [dropped.T @ self.effects @ self.effects.T @ dropped for _, dropped in hypotheses]
        null = []
        for orders in shuffles(n, n_resamples, rng, q * min(n, 2000)):
            products = (rows.take(orders, axis=1).reshape(-1, n) @ data).reshape(q, len(orders), -1)
            turned, crossed, noise = np.split(products.swapaxes(0, 1), [q, 2 * q], axis=2)
            gram = noise @ noise.swapaxes(1, 2)
            ratios = []
            for (tested, dropped), square in zip(hypotheses, inner, strict=True):
                left = turned @ dropped
                right = 2 * crossed @ dropped + left @ square
                fitted = np.einsum("bii->b", gram) + (left * right).sum((1, 2))
                own = ((gram @ tested) * tested).sum((1, 2))
                own += ((tested.T @ left) * (tested.T @ right)).sum((1, 2))
                ratios.append(own.clip(0) / (self.rss + square.trace() - fitted).clip(1e-14 * self.rss))
            null.append(ratios)
        scale = np.array([self.df / tested.shape[1] for tested, _ in hypotheses])
        observed = np.array([self.sum_of_squares(tested) for tested, _ in hypotheses]) / self.rss
        return observed * scale, np.hstack(null) * scale[:, None]


def _whitener(covariance: Any, sample: Sample) -> np.ndarray:
    """The symmetric inverse root, which treats all specimens alike whatever their order."""
    count = len(sample.values)
    if isinstance(covariance, require("pandas").DataFrame) and sample.names is not None:
        rows = in_order(sample.names, covariance.rename(index=str))
        covariance = in_order(sample.names, rows.T.rename(index=str)).T
    matrix = as_array(covariance)
    if matrix.shape != (count, count):
        raise InputError(f"covariance must be {count} × {count}, one row a specimen, not {matrix.shape}")
    if not np.isfinite(matrix).all() or np.abs(matrix - matrix.T).max() > 1e-6 * np.abs(matrix).max():
        raise InputError("covariance must be finite and symmetric")
    variances, axes = np.linalg.eigh(matrix)
    if variances[0] <= 1e-12 * variances[-1]:
        raise InputError(
            "covariance is not positive definite; pass shared branch lengths, not distances, "
            "and give specimens of one species a variance of their own on the diagonal"
        )
    return axes / np.sqrt(variances) @ axes.T
