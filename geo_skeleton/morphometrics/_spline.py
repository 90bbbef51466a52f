"""Thin-plate splines."""

from functools import cached_property

import numpy as np
from scipy.interpolate import RBFInterpolator
from scipy.linalg import null_space
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.special import xlogy

from ..errors import InputError
from ..statistics import Array
from ._sample import as_array


class ThinPlateSpline:
    """The map of least bending that takes each landmark of ``source`` to that of ``target``.

    It is f(x) = a + x A + Σᵢ wᵢ U(|x − sourceᵢ|), with U(r) = r² log r² in 2D and −r in 3D.

    Args:
        source: ``(k, m)`` distinct landmarks, in 2D and not on one line, or in 3D and not in one plane.
        target: ``(k, m)``.

    Example:
        >>> square = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
        >>> ThinPlateSpline(square, 2 * square)([0.5, 0.25]).round(6).tolist()
        [1.0, 0.5]
    """

    def __init__(self, source: Array, target: Array) -> None:
        self.source, self.target = as_array(source).copy(), as_array(target).copy()
        shape = self.source.shape
        if len(shape) != 2 or shape[1] not in (2, 3) or self.target.shape != shape:
            raise InputError(
                f"source and target must both be (landmarks, 2 or 3), not {shape} and {self.target.shape}"
            )
        if not np.isfinite([self.source, self.target]).all():
            raise InputError("a spline's landmarks must be finite; see estimate_missing")
        if len(self.source) <= shape[1] or np.linalg.matrix_rank(_unit(self.source), 1e-9) < shape[1]:
            flat = "on one line" if shape[1] == 2 else "in one plane"
            raise InputError(f"a spline needs {shape[1] + 1} or more landmarks that are not {flat}")
        check_distinct(self.source)
        kernel = "thin_plate_spline" if shape[1] == 2 else "linear"
        self._map = RBFInterpolator(self.source, self.target, kernel=kernel, degree=1)

    def __call__(self, points: Array) -> np.ndarray:
        """The images of ``(..., m)`` points."""
        query, m = as_array(points), self.source.shape[1]
        if query.shape[-1:] != (m,):
            raise InputError(f"expected points of {m} coordinates, got shape {query.shape}")
        return self._map(query.reshape(-1, m)).reshape(query.shape)

    @cached_property
    def bending_matrix(self) -> np.ndarray:
        """``(k, k)``: the matrix B of the source that gives any target Y the energy trace(Yᵀ B Y)."""
        return bending_matrix(self.source)

    @property
    def bending_energy(self) -> float:
        """trace(Yᵀ B Y), with no factor of π. It is zero for an affine map."""
        target = self.target - self.target.mean(0)
        return max(0.0, float(np.vdot(target, self.bending_matrix @ target)))


def _unit(points: np.ndarray) -> np.ndarray:
    centred = points - points.mean(0)
    return centred / (np.linalg.norm(centred) or 1)


def check_distinct(points: np.ndarray) -> None:
    for first, second in sorted(KDTree(_unit(points)).query_pairs(1e-9))[:1]:
        raise InputError(f"landmarks {first} and {second}, counted from 0, coincide; leave one out")


def bending_matrix(points: np.ndarray) -> np.ndarray:
    """The inverse of the kernel matrix on the displacements that hold no affine part."""
    distances = cdist(points, points)
    kernel = xlogy(distances**2, distances**2) if points.shape[1] == 2 else -distances
    bends = null_space(np.vstack([np.ones(len(points)), _unit(points).T]), 1e-10)
    return bends @ np.linalg.solve(bends.T @ kernel @ bends, bends.T)
