"""The input of an axiom, and the error that rounding may cause on it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from geoopt import Manifold
from hypothesis import strategies as st
from hypothesis.strategies import DrawFn, SearchStrategy
from torch import Tensor

from ..manifolds import KendallShapeSpace, PreShapeSpace
from . import strategies

Condition = Callable[[Tensor], float]


@dataclass(repr=False)
class Case:
    """Three points, two tangent vectors at the first, and a fraction between 0 and ¾."""

    manifold: Manifold
    x: Tensor
    y: Tensor
    z: Tensor
    u: Tensor
    v: Tensor
    t: float
    #: A rotation of the ambient space, for manifolds of landmarks.
    rotation: Tensor | None = None
    #: The error allowed in a well-conditioned result.
    tolerance: float = 0.0
    #: How many times the tangent space at `x` magnifies rounding; infinite where there is none.
    condition: float = 1.0

    def __repr__(self) -> str:
        """Python that rebuilds the case to the last digit."""

        def source(value: object) -> str:
            if isinstance(value, Tensor):
                return f"torch.tensor({value.tolist()}, dtype={value.dtype})"
            return "math.inf" if value == math.inf else repr(value)

        fields = "".join(f"    {name}={source(value)},\n" for name, value in list(vars(self).items())[1:])
        return f"Case(\n    manifold,  # {' '.join(repr(self.manifold).split())}\n{fields})"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """Hypothesis would print the fields itself, to four digits."""
        printer.text(repr(self))


@st.composite
def cases(
    draw: DrawFn,
    manifold: Manifold,
    shape: Sequence[int] | None = None,
    *,
    dtype: strategies.DType = torch.float64,
    points: SearchStrategy[Tensor] | None = None,
    ulps: float = 64,
    condition: Condition | None = None,
) -> Case:
    """Inputs for the axioms.

    Args:
        manifold: Any geoopt manifold.
        shape: The shape of one point. Our manifolds know it.
        dtype: The dtype of the points.
        points: A strategy for points, in place of `shape` and `dtype`.
        ulps: The error allowed, in units of rounding of the points.
        condition: How many times a point magnifies rounding in its tangent vectors. The default is one,
            and in shape space the reciprocal of the shape's distance from the singular shapes.
    """
    if points is None:
        points = strategies.points(manifold, shape, dtype=strategies._value(draw, dtype))
    x = draw(points)
    y, z = (draw(strategies.neighbours(manifold, x, points)) for _ in range(2))
    u, v = (draw(strategies.tangent_vectors(manifold, x)) for _ in range(2))
    t = draw(st.one_of(st.just(0.5), st.floats(0.1, 0.75), strategies._small(12)))
    has_landmarks = isinstance(manifold, PreShapeSpace | KendallShapeSpace)
    rotation = draw(strategies.rotations(x.shape[-1], dtype=x.dtype)) if has_landmarks else None
    if condition is None and isinstance(manifold, KendallShapeSpace):
        condition = _slenderness
    size = max(1.0, *(float(point.norm()) for point in (x, y, z)))
    tolerance = ulps * torch.finfo(x.dtype).eps * size
    return Case(manifold, x, y, z, u, v, t, rotation, tolerance, condition(x) if condition else 1.0)


def _slenderness(x: Tensor) -> float:
    """Shape space is singular where the rank falls two short of the coordinates, or of the landmarks."""
    k, m = x.shape
    width = float(torch.linalg.svdvals(x.double())[max(min(k, m) - 2, 0) :].norm())
    return 1 / width if width > 4 * torch.finfo(x.dtype).eps else math.inf
