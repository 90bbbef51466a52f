"""The linear algebra of a cubic smoothing spline on [0, 1], in time and memory linear in the data.

The cost is Σ sᵢ |f(tᵢ) - yᵢ|² + b⁴ ∫ |f''|², with shares s that sum to one. The bandwidth b is about the
stretch of time that the fit averages over.
"""

import math

import numpy as np
from scipy.interpolate import BSpline
from scipy.linalg import cho_solve_banded, cholesky_banded
from scipy.sparse import csc_array

#: The fewest intervals. On a manifold the error falls with their square.
_LEAST = 32
#: The pairs of the four B-splines that are not zero on an interval.
_LOW, _HIGH = np.triu_indices(4)
#: The places of the other control points whose B-splines overlap with one's own.
OFFSETS = np.array([-3, -2, -1, 1, 2, 3])


def spacing_for(bandwidth: float) -> float:
    """Closer knots would barely change the fit, and would ruin the conditioning."""
    return min(1 / _LEAST, 2.0 ** math.floor(math.log2(bandwidth / 2)))


def first_controls(knots: np.ndarray, times: np.ndarray) -> np.ndarray:
    """For each time, the first of the four control points that bear on it."""
    return knots[4:-4].searchsorted(times, "right")


class Basis:
    """Cubic B-splines with knots at the sorted `times`, one to a stretch of `spacing`, and in their gaps."""

    def __init__(self, times: np.ndarray, shares: np.ndarray, spacing: float) -> None:
        places = np.concatenate([[1], times, np.arange(_LEAST) / _LEAST])
        self.breaks = places[np.unique(np.round(places / spacing), return_index=True)[1]]
        self.knots = np.concatenate([np.zeros(3), self.breaks, np.ones(3)])
        self.size = len(self.breaks) + 2
        # Every fourth B-spline shares a column, since no two of those overlap.
        self._combs = BSpline.construct_fast(self.knots, np.eye(4)[np.arange(self.size) % 4], 3)
        columns, values = self._rows(times, 0)
        starts = np.arange(0, values.size + 1, 4)
        #: (controls, times): the values of the B-splines.
        self.values = csc_array((values.ravel(), columns.ravel(), starts), shape=(self.size, len(times)))
        self._shares, self._fit = shares, self._gram(columns, values, shares)
        widths = np.diff(self.breaks)
        gauss = (self.breaks[:-1, None] + widths[:, None] * (0.5 + np.array([-1, 1]) / 12**0.5)).ravel()
        self._bending = self._gram(*self._rows(gauss, 2), widths.repeat(2) / 2)

    def _rows(self, times: np.ndarray, derivative: int) -> tuple[np.ndarray, np.ndarray]:
        columns = first_controls(self.knots, times)[:, None] + np.arange(4)
        return columns, np.take_along_axis(self._combs(times, derivative), columns % 4, 1)

    def _gram(self, columns: np.ndarray, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Σ w B Bᵀ, as its diagonal and the three below."""
        places = (_HIGH - _LOW) * self.size + columns[:, _LOW]
        terms = weights[:, None] * values[:, _LOW] * values[:, _HIGH]
        return np.bincount(places.ravel(), terms.ravel(), 4 * self.size).reshape(4, -1)

    def factor(self, bandwidth: float, trust: float = 1.0) -> np.ndarray:
        """The Cholesky factor of the normal equations."""
        return cholesky_banded(
            trust * self._fit + bandwidth**4 * self._bending, lower=True, check_finite=False
        )

    def solve(self, factor: np.ndarray, forces: np.ndarray) -> np.ndarray:
        return cho_solve_banded((factor, True), forces, check_finite=False)

    def spread(self, rows: np.ndarray) -> np.ndarray:
        """Σ sᵢ B(tᵢ) rowᵢ: the force of the data on each control point."""
        return self.values @ (self._shares[:, None] * rows)

    def freedom(self, bandwidth: float) -> float:
        """The trace of the smoother: the derivative of the equations' log determinant in the data's trust."""
        more, less = (self.factor(bandwidth, math.exp(step))[0] for step in (0.01, -0.01))
        return float(np.log(more / less).sum() / 0.01)

    def springs(self, bandwidth: float) -> tuple[np.ndarray, np.ndarray]:
        """Each control point's ``(size, 6)`` neighbours, and their entries in the penalty's matrix."""
        own = np.arange(self.size)[:, None]
        others = (own + OFFSETS).clip(0, self.size - 1)
        entries = self._bending[abs(OFFSETS), np.minimum(own, others)]
        return others, bandwidth**4 * entries * (others == own + OFFSETS)
