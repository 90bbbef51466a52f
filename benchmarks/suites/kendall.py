"""Every method of `KendallShapeSpace`, varying one thing at a time from 10,000 float64 skeletons of 25×3.

"Backward" is the forward and the backward pass. "Broadcast" has one base point, "strided" takes every other
item of a larger array, and "thin" shapes are a thousand times longer than wide, so all take the careful
kernel. A peer is left out where it lacks the operation or would take many seconds.
"""

from collections.abc import Iterator

from ..cell import Cell
from ._geometry import ARGUMENTS, Case, sweep

ALL = " ".join(name for name in ARGUMENTS if name != "cdist")
MAIN = "proju expmap logmap dist transp"
CASES = {
    Case(1): ALL,
    Case(100): f"{ALL} cdist",
    Case(): ALL,
    Case(10**5): "logmap",
    Case(10**6): "projx expmap logmap dist",
    Case(k=3): MAIN,
    Case(1, k=5000): "proju expmap logmap transp",
    Case(100, k=5000): "expmap logmap",
    Case(1, k=3, m=2): MAIN,
    Case(m=2): MAIN,
    Case(200, m=2): "cdist",
    Case(1, m=5): MAIN,
    Case(m=5): MAIN,
    Case(100, m=5): "cdist",
    Case(twist="float32"): MAIN,
    Case(twist="broadcast"): MAIN,
    Case(twist="strided"): "expmap logmap dist",
    Case(twist="thin"): "proju logmap dist",
    Case(1, twist="backward"): "expmap logmap dist2",
    Case(100, twist="backward"): "transp pole_ladder cdist",
    Case(twist="backward"): "projx proju expmap logmap dist2 transp",
}


def cells() -> Iterator[Cell]:
    return sweep("KendallShapeSpace", CASES)
