"""The two costs that sliding lowers, and the step along the tangents that lowers them most.

Shapes are ``(n, m, k)``, and were superimposed before they slid. The reference is ``(m, k)``.
"""

from collections.abc import Callable
from itertools import combinations

import numpy as np
import torch

from ..manifolds import KendallShapeSpace
from ._spline import bending_matrix
from ._tracks import along, times

Operator = Callable[[np.ndarray], np.ndarray]


def dots(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """``(n, 1, 1)``: each specimen's inner product."""
    return first.reshape(len(first), 1, -1) @ second.reshape(len(first), -1, 1)


def aligned(base: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    """The pre-shapes of ``shapes``, turned to lie closest to ``base``."""
    pair = (torch.from_numpy(np.ascontiguousarray(x.swapaxes(-1, -2))) for x in (base, shapes))
    turned = KendallShapeSpace(*base.shape[:-3:-1]).align(*pair)
    return np.ascontiguousarray(turned.numpy().swapaxes(-1, -2))


def similarities(shapes: np.ndarray) -> np.ndarray:
    """``(n, modes, m k)``: the displacements that only scale, shift or turn each shape."""
    n, m, k = shapes.shape
    modes = np.zeros((n, 1 + m * (m + 1) // 2, m, k))
    modes[:, 0], modes[:, 1 : m + 1] = shapes, np.eye(m)[:, :, None] / np.sqrt(k)
    for mode, (a, b) in enumerate(combinations(range(m), 2), m + 1):
        modes[:, mode, a], modes[:, mode, b] = -shapes[:, b], shapes[:, a]
    return modes.reshape(n, -1, m * k)


def _normalised(shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    centred = shapes - shapes.mean(2, keepdims=True)
    size = np.sqrt(dots(centred, centred))
    return centred / size, size


def _right_product(matrix: np.ndarray) -> Operator:
    return lambda values: (values.reshape(-1, len(matrix)) @ matrix).reshape(values.shape)


class Bending:
    """The bending energy of the spline from the reference."""

    #: About the stiffness of the gentlest bend of a shape of unit size.
    unit = 5.0

    def __init__(self, reference: np.ndarray, sliders: np.ndarray) -> None:
        self.reference, matrix = reference, bending_matrix(reference.T)
        self._bend = _right_product(matrix)
        inner = np.ix_(sliders, sliders)
        inverse = np.zeros_like(matrix)
        inverse[inner] = np.linalg.inv(matrix[inner] + self.unit * np.eye(len(sliders)))
        self.compliance: Operator | None = _right_product(inverse)

    def __call__(self, shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The costs, and half their gradients."""
        offsets = shapes - self.reference
        force = self._bend(offsets)
        return dots(offsets, force), force

    def stiffness(self, shapes: np.ndarray) -> Operator:
        """Half the Hessian, for shapes near the reference."""
        return self._bend


class Procrustes:
    """The squared full Procrustes distance from the reference."""

    unit, compliance = 1.0, None

    def __init__(self, reference: np.ndarray, sliders: np.ndarray) -> None:
        self.reference = reference

    def __call__(self, shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        shapes, size = _normalised(shapes)
        target = aligned(shapes, self.reference)
        cosine = dots(target, shapes)
        offsets = cosine * shapes - target
        return dots(offsets, offsets), cosine / size * offsets

    def stiffness(self, shapes: np.ndarray) -> Operator:
        modes = similarities(_normalised(shapes)[0])
        duals = np.linalg.inv(modes @ modes.swapaxes(1, 2) + 1e-12 * np.eye(modes.shape[1])) @ modes

        def without_similarities(moves: np.ndarray) -> np.ndarray:
            amounts = duals @ moves.reshape(len(moves), -1, 1)
            return moves - (amounts.swapaxes(1, 2) @ modes).reshape(moves.shape)

        return without_similarities


def tangent_step(
    tangents: np.ndarray,
    force: np.ndarray,
    stiffness: Operator,
    compliance: Operator | None,
    local: np.ndarray,
    accuracy: float,
) -> np.ndarray:
    """The amounts s ``(n, d, k)`` that minimise ⟨force, U s⟩ + ½⟨U s, stiffness(U s)⟩ + ½⟨s, local s⟩.

    U is ``tangents``. Conjugate gradients solve for all specimens at once, so that the work is a few
    products with one k × k matrix, not a factorisation for each. ``compliance`` roughly inverts
    ``stiffness``. A specimen stops where its cost curves downward.
    """

    def eased(values: np.ndarray) -> np.ndarray:
        return values if compliance is None else times(tangents, compliance(along(tangents, values)))

    residual = -times(tangents, force)
    step, direction = np.zeros_like(residual), eased(residual)
    size = dots(residual, direction)
    goal, active = accuracy**2 * size, size > 0
    for _ in range(200):
        image = times(tangents, stiffness(along(tangents, direction))) + times(local, direction)
        curvature = dots(direction, image)
        active &= curvature > 0
        length = np.divide(size, curvature, out=np.zeros_like(size), where=active)
        step += length * direction
        residual = residual - length * image
        search, last = eased(residual), size
        size = dots(residual, search)
        active &= size > goal
        if not active.any():
            break
        direction = search + np.divide(size, last, out=np.zeros_like(size), where=active) * direction
    return step
