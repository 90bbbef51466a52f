"""`PreShapeSpace`, beside geomstats' and beside geoopt's `Sphere` on flattened pre-shapes.

geoopt's methods neither centre nor normalise. Its `transp` only projects, so it is left out of that row.
"""

from collections.abc import Iterator, Sequence

import geoopt
from torch import Tensor

from ..cell import Cell
from ._geometry import Case, sweep

MAIN = "projx proju expmap logmap dist transp"
CASES = {
    Case(1): MAIN,
    Case(100): f"{MAIN} cdist",
    Case(): MAIN,
    Case(10**6): "logmap",
    Case(1, k=5000): "logmap dist",
    Case(m=2): "logmap",
    Case(m=5): "logmap",
    Case(twist="float32"): "expmap logmap dist",
    Case(twist="backward"): "expmap logmap dist2",
}


def _geoopt(name: str, inputs: Sequence[Tensor]) -> dict:
    if name not in ("expmap", "logmap", "dist", "dist2"):
        return {}
    return {"geoopt": (getattr(geoopt.Sphere(), name), [x.flatten(-2) for x in inputs])}


def cells() -> Iterator[Cell]:
    return sweep("PreShapeSpace", CASES, _geoopt)
