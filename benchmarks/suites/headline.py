"""`KendallShapeSpace` in float64 on synthetic 3D skeletons of 25 joints.

Ours take raw landmarks and normalise them inside the timed call; the peers need pre-shapes and get them.
morphomatics runs under `jit` and `vmap`. Its transport is a ten-rung pole ladder, that of geomstats is 100
steps of RK4, and our `transp` is accurate to rounding. Both ladders of the `pole_ladder` row have ten rungs.
Our `expmap` takes the horizontal part of its vector, as geomstats' does; morphomatics gets its
own projection before its exponential.
geomstats' distance matrices have one column fewer, since it would pair off two sets of equal size.
"""

from collections.abc import Iterator

from ..cell import Cell
from ._geometry import Case, cell

TARGETS = [
    ("logmap", Case(6400), {"": 10}),
    ("dist", Case(6400), {"": 10}),
    ("expmap", Case(6400), {"": 3}),
    ("proju", Case(6400), {"": 20}),
    ("cdist", Case(200), {"": 100}),
    ("cdist", Case(1000), {"": 100}),
    ("transp", Case(640), {"": 10}),
    ("transp", Case(6400), {"": 10}),
    ("pole_ladder", Case(640), {"": 3}),
    ("pole_ladder", Case(6400), {"": 3}),
    ("dist2", Case(6400, twist="backward"), {"geomstats": 10}),
    ("logmap", Case(6400, twist="backward"), {"geomstats": 10}),
    ("logmap", Case(1), {"geomstats": 3}),
]


def cells() -> Iterator[Cell]:
    for name, case, speedup in TARGETS:
        yield cell("KendallShapeSpace", name, case, speedup)
