"""Property tests for manifolds: Hypothesis strategies, and the axioms of Riemannian geometry as checks."""

from importlib.util import find_spec

if find_spec("hypothesis") is None:
    raise ModuleNotFoundError(
        "geo_skeleton.testing needs Hypothesis: run `pip install '.[testing]'` in the geo-skeleton checkout",
        name="hypothesis",
    )

from ._case import Case, cases
from ._check import AXIOMS, audit, check_manifold
from ._findings import Audit, AxiomError, Finding
from ._strategies import (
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
    "Audit",
    "AxiomError",
    "Case",
    "Finding",
    "audit",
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
