"""Size-and-shape and the reflection spaces beside `KendallShapeSpace`, on the same synthetic landmarks.

The target is at most 1.5 times its time. `nearest` must be no slower than `cdist` with `topk`, which
gets the queries in groups whose matrices take 400 MB.
"""

from collections.abc import Iterator
from functools import partial

import torch

import geo_skeleton as gk

from ..cell import Cell
from . import _peers
from ._geometry import ARGUMENTS, Case, _inputs, _ours

SPACES = {
    "size-and-shape": gk.SizeAndShapeSpace,
    "reflections": partial(gk.KendallShapeSpace, reflections=True),
    "both": partial(gk.SizeAndShapeSpace, reflections=True),
}
CASES = {
    Case(): "projx proju expmap logmap dist transp curvature",
    Case(1): "logmap",
    Case(1000): "pole_ladder",
    Case(500): "cdist",
    Case(m=2): "logmap transp",
    Case(1000, m=5): "logmap",
    Case(twist="backward"): "dist2",
}


def _by_cdist(space: gk.KendallShapeSpace, queries: torch.Tensor, points: torch.Tensor) -> None:
    for group in queries.split(10**8 // len(points)):
        space.cdist(group, points).topk(5, largest=False)


def cells() -> Iterator[Cell]:
    for case, names in CASES.items():
        kendall, arguments = _inputs("KendallShapeSpace", case)
        bind = _peers.with_backward if case.twist else lambda function, inputs: partial(function, *inputs)
        for name in names.split():
            inputs = [arguments[letter] for letter in ARGUMENTS[name]]
            plain = {"KendallShapeSpace": bind(_ours(kendall, name), inputs)}
            for label, kind in SPACES.items():
                ours = bind(_ours(kind(case.k, case.m), name), inputs)
                yield Cell(f"`{name}`, {label}", str(case), ours, plain, speedup={"": 1 / 1.5})

    space, skeleton = gk.KendallShapeSpace(25, 3), torch.randn(25, 3)
    queries, points = (torch.randn(n, 25, 3).mul_(0.3).add_(skeleton) for n in (1000, 10**6))
    space.nearest(queries[:50], points[:1000], 5)
    yield Cell(
        "`nearest`",
        "5 for each of 1,000 among 1,000,000 × 25×3, float32",
        partial(space.nearest, queries, points, 5),
        {"cdist with topk": partial(_by_cdist, space, queries, points)},
        speedup={"": 1},
        once=True,
    )
