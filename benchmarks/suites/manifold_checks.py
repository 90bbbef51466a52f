"""`check_manifold` with its defaults: every law on 100 examples, in a new process, after the imports."""

from collections.abc import Iterator
from functools import partial
from tempfile import TemporaryDirectory

from ..cell import Cell
from .startup import _seconds

_SETUP = "import geo_skeleton as gk; from geo_skeleton.testing import check_manifold"


def cells() -> Iterator[Cell]:
    with TemporaryDirectory() as kept:
        for arguments, state, cache in (
            ("geoopt.Euclidean(1), (3,)", "", kept),
            ("gk.PreShapeSpace(4, 2)", ", empty kernel cache", None),
            ("gk.SpecialOrthogonal(3)", ", kernels cached", kept),
            ("gk.KendallShapeSpace(5, 3)", ", kernels cached", kept),
        ):
            call = partial(_seconds, _SETUP, f"check_manifold({arguments})", cache)
            yield Cell("`check_manifold`", f"`{arguments}`{state}", call, seconds=10, self_timed=True)
