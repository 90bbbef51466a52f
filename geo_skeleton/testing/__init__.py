"""Property tests for manifolds: Hypothesis strategies, and the axioms of Riemannian geometry as checks."""

from importlib.util import find_spec

if find_spec("hypothesis") is None:
    raise ModuleNotFoundError(
        "geo_skeleton.testing needs Hypothesis: run `pip install '.[testing]'` in the geo-skeleton checkout",
        name="hypothesis",
    )

from .axioms import AXIOMS, AxiomError
from .case import Case, cases
from .check import check_manifold
from .strategies import (
    KINDS,
    configurations,
    neighbours,
    points,
    pre_shapes,
    rotations,
    sequences,
    tangent_vectors,
)

__all__ = [
    "AXIOMS",
    "KINDS",
    "AxiomError",
    "Case",
    "cases",
    "check_manifold",
    "configurations",
    "neighbours",
    "points",
    "pre_shapes",
    "rotations",
    "sequences",
    "tangent_vectors",
]
