"""The input of an axiom, and the error that rounding may cause on it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from hypothesis import strategies as st
from hypothesis.strategies import DrawFn, SearchStrategy
from torch import Tensor

from . import _strategies as strategies
from ._subject import Subject
from ._survey import survey

Condition = Callable[[Tensor], float]


@dataclass(repr=False)
class Case:
    """Three points, two tangent vectors at the first, and a fraction between 0 and ¾."""

    manifold: Any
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
    #: The rounding allowed in each argument and result of a method, in units of the dtype's eps.
    ulps: float = 64
    #: Fixes the further directions and arrays that a law needs.
    seed: int = 0

    def __repr__(self) -> str:
        """Python that rebuilds the case to the last digit."""

        def source(value: object) -> str:
            if isinstance(value, Tensor):
                return f"torch.tensor({value.tolist()}, dtype={value.dtype})"
            return "math.inf" if value == math.inf else repr(value)

        fields = "".join(f"    {name}={source(value)},\n" for name, value in list(vars(self).items())[1:])
        return f"Case(\n    manifold,  # {Subject(self.manifold)}\n{fields})"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """Hypothesis would print the fields itself, to four digits."""
        printer.text(repr(self))


@st.composite
def cases(
    draw: DrawFn,
    manifold: Any,
    shape: Sequence[int] | None = None,
    *,
    dtype: strategies.DType = torch.float64,
    points: SearchStrategy[Tensor] | None = None,
    ulps: float = 64,
    condition: Condition | None = None,
) -> Case:
    """Inputs for the axioms.

    Args:
        manifold: A geoopt manifold, or a geomstats space with its metric.
        shape: The shape of one point. Our manifolds, products and geomstats' spaces know it.
        dtype: The dtype of the points.
        points: A strategy for points, in place of `shape` and `dtype`.
        ulps: The error allowed, in units of rounding of the points.
        condition: How many times a point magnifies rounding in its tangent vectors. By default it is
            estimated, by perturbing the point.
    """
    subject = Subject.of(manifold, shape)
    if points is None:
        points = strategies.points(subject, dtype=strategies.value_of(draw, dtype))
    x = draw(points)
    subject = Subject.of(subject, x.shape)
    y, z = (draw(strategies.neighbours(subject, x, points)) for _ in range(2))
    u, v = (draw(strategies.tangent_vectors(subject, x)) for _ in range(2))
    t = draw(st.one_of(st.just(0.5), strategies.shares(10, 75), strategies.small(12)))
    has_landmarks = hasattr(subject.model, "k_landmarks")
    rotation = draw(strategies.rotations(x.shape[-1], dtype=x.dtype)) if has_landmarks else None
    case = Case(subject.manifold, x, y, z, u, v, t, rotation, ulps=ulps, seed=draw(st.integers(0, 2**16)))
    return measured(subject, case, condition)


def measured(subject: Subject, case: Case, condition: Condition | None) -> Case:
    """The case, with the tolerance and the condition of its points."""
    size = max(1.0, *(float(point.norm()) for point in (case.x, case.y, case.z)))
    return replace(
        case,
        tolerance=case.ulps * torch.finfo(case.x.dtype).eps * size,
        condition=condition(case.x) if condition else float(survey(subject, case.x).condition.detach()),
    )
