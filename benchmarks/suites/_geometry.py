"""Cells for any method of the three manifolds."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import torch
from torch import Tensor

import geo_skeleton as gk

from ..cell import Call, Cell
from . import _peers

#: The arguments of each operation: the points x and y, and the vectors u, v and w at x.
ARGUMENTS = {
    "projx": "x",
    "proju": "xy",
    "vertical": "xy",
    "inner": "xuv",
    "retr": "xu",
    "expmap": "xu",
    "logmap": "xy",
    "dist": "xy",
    "dist2": "xy",
    "cdist": "xy",
    "align": "xy",
    "geodesic": "xy",
    "transp": "xyv",
    "pole_ladder": "xyv",
    "schild_ladder": "xyv",
    "curvature": "xuvv",
    "sectional_curvature": "xuv",
}
_SCALAR = ("inner", "dist", "dist2", "sectional_curvature")
_SLOW = ("transp", "pole_ladder", "schild_ladder", "curvature", "sectional_curvature")


class Case(NamedTuple):
    n: int = 10_000
    k: int = 25
    m: int = 3
    #: Any of "float32", "backward", "broadcast", "strided" and "thin".
    twist: str = ""

    def __str__(self) -> str:
        return f"{self.n:,} × {self.k}×{self.m}" + (f", {self.twist}" if self.twist else "")


@lru_cache(1)
def _inputs(kind: str, case: Case) -> tuple[object, dict[str, Tensor]]:
    """Synthetic points scattered around one, each turned its own way in shape space."""
    torch.manual_seed(0)
    manifold = (
        gk.SpecialOrthogonal(case.m) if kind == "SpecialOrthogonal" else getattr(gk, kind)(case.k, case.m)
    )
    shape = (case.k, case.m) if case.n == 1 else (case.n, case.k, case.m)
    normal = partial(torch.randn, dtype=torch.float32 if case.twist == "float32" else torch.float64)
    centre = normal(shape[-2:])

    def point(shape: Sequence[int]) -> Tensor:
        x = centre + 0.3 * normal(shape)
        if case.twist == "thin":
            x[..., 1:] *= 1e-3
        if kind == "KendallShapeSpace":
            x = x @ gk.SpecialOrthogonal(case.m).projx(normal(*shape[:-2], case.m, case.m))
        return manifold.projx(x)

    x = point(shape[-2:] if case.twist == "broadcast" else shape)
    u, v = (manifold.proju(x, normal(shape)).mul_(0.5 / x[..., 0].shape[-1] ** 0.5) for _ in range(2))
    inputs = {"x": x, "y": point(shape), "u": u, "v": v}
    if case.twist == "strided":
        inputs = {name: a.repeat_interleave(2, 0)[::2] for name, a in inputs.items()}
    return manifold, inputs


def _ours(manifold: object, name: str) -> Callable:
    if name.endswith("ladder"):
        return partial(getattr(gk, name), manifold, n_rungs=10)
    return partial(manifold.geodesic, 0.3) if name == "geodesic" else getattr(manifold, name)


def _floor(name: str, inputs: Sequence[Tensor]) -> Call | None:
    if name == "cdist":
        return lambda: inputs[0].new_ones(len(inputs[0]), len(inputs[1]))
    if name in _SCALAR:
        return lambda: [x.sum() for x in (inputs[1:] if name == "inner" else inputs)]
    return partial([torch.clone, torch.add, torch.addcmul][min(len(inputs), 3) - 1], *inputs[:3])


def cell(
    kind: str, name: str, case: Case, speedup: dict[str, float] | None = None, others: Callable | None = None
) -> Cell:
    manifold, arguments = _inputs(kind, case)
    inputs, backward = [arguments[letter] for letter in ARGUMENTS[name]], case.twist == "backward"

    def call(function: Callable, inputs: Sequence[Tensor] = inputs) -> Call:
        return _peers.with_backward(function, inputs) if backward else partial(function, *inputs)

    peers: dict[str, Call] = {}
    entries = case.n ** (2 if name == "cdist" else 1) * case.k * case.m
    if kind == "SpecialOrthogonal" and name in ("logmap", "dist", "transp", "cdist"):
        affordable = entries <= 1000  # geomstats takes milliseconds for each matrix logarithm
    elif name in _SLOW:
        affordable = entries <= 10_000
    else:
        affordable = entries <= 1e7 and case.k * case.n <= 300_000
    if affordable:
        peers |= _peers.geomstats(kind, name, inputs, backward)
    if name not in _SLOW or (entries <= 1e6 and case.k < 1000):
        peers |= _peers.morphomatics(kind, name, inputs, backward)
    peers |= {label: call(*job) for label, job in (others(name, inputs) if others else {}).items()}
    if speedup is None:
        speedup = {"geomstats": 1} if case.m > 3 else {"geomstats": 2} if case.n < 10_000 else {"": 2}
    return Cell(
        f"`{name}`",
        str(case).replace(" ×", f" by {case.n:,} ×", 1) if name == "cdist" else str(case),
        call(_ours(manifold, name)),
        peers,
        floor=None if backward else _floor(name, inputs),
        speedup=speedup,
        floors=3 if name == "logmap" and case.n == 10**6 and case.k == 25 else None,
    )


def sweep(kind: str, table: dict[Case, str], others: Callable | None = None) -> Iterator[Cell]:
    """A cell for each case and each of the operations named with it."""
    for case, names in table.items():
        for name in names.split():
            yield cell(kind, name, case, others=others)
