"""The built-in rows of the comparison."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from ..manifolds import pole_ladder
from ..nn import DML_VARIANTS, DistortionMinimization
from ..statistics import roll, unroll
from ._batch import Batch
from ._spaces import Space

LOG_MAP, AT_MEAN = "log map", "log map at the mean"
LADDER, EXACT, ALONG = "pole ladder", "exact transport", "pole ladder along the curve"
DML = {f"DML {variant}": variant for variant in DML_VARIANTS}
#: The power of a motion's size with which the relative error of its distances falls; see docs/compare.md.
ORDERS = {LOG_MAP: 2, AT_MEAN: 2, **dict.fromkeys(DML, 0), LADDER: 2, EXACT: 2, ALONG: 2}

#: The length at which a step climbs along the curve. The ladder's error grows with it, and rounding falls.
_SHORT = 2e-3


class Flattened(NamedTuple):
    """Flat curves (n, T, k, m), the point (n, 1, k, m) at their origin, and the way back if there is one."""

    flat: Tensor
    base: Tensor
    undo: Callable[[], Tensor] | None


Row = Callable[[Batch], Flattened]


def built_in(layers: dict[str, DistortionMinimization], n_rungs: int) -> dict[str, Row]:
    """The rows, given the fitted layer of each DML variant."""
    return {
        LOG_MAP: lambda batch: _by_exp(batch.space, batch.base, batch.logs),
        AT_MEAN: lambda batch: _by_exp(batch.space, batch.mean, batch.space.logmap(batch.mean, batch.curves)),
        **{name: partial(_dml, layer) for name, layer in layers.items()},
        LADDER: partial(_straight, n_rungs),
        EXACT: partial(_straight, None),
        ALONG: partial(_along, n_rungs),
    }


def _by_exp(space: Space, base: Tensor, logs: Tensor) -> Flattened:
    return Flattened(logs, base, lambda: space.expmap(base, logs))


def _dml(layer: DistortionMinimization, batch: Batch) -> Flattened:
    flat = layer(batch.logs)
    return Flattened(flat, batch.base, lambda: batch.space.expmap(batch.base, flat / layer.alpha))


def _straight(n_rungs: int | None, batch: Batch) -> Flattened:
    reference = batch.base[:, 0] if isinstance(batch.reference, str) else batch.reference
    flat = unroll(batch.space, batch.curves, reference, n_rungs=n_rungs)
    return Flattened(flat, batch.base, partial(roll, batch.space, batch.curves[:, 0], flat, batch.base[:, 0]))


def _along(n_rungs: int, batch: Batch) -> Flattened:
    space, start, base = batch.space, batch.curves[:, :1], batch.base
    steps = _climb_to_start(space, batch.curves)
    if batch.reference != 0:
        steps = pole_ladder(space, start, base, steps, n_rungs)
    flat = torch.cat([torch.zeros_like(start), steps], 1).cumsum(1)
    flat += space.logmap(base, start) if isinstance(batch.reference, str) else -flat[:, batch.reference, None]
    return Flattened(flat, base, partial(roll, space, start[:, 0], flat, base[:, 0], along_curve=True))


def _climb_to_start(space: Space, curves: Tensor) -> Tensor:
    """The steps (n, T - 1, k, m), carried to the first frame by one pole ladder whose rungs are the steps.

    A tip stays a point for the whole way. `unroll` builds a ladder for each step, and turns every tip
    back into a vector at every frame, which takes many times as long.
    """
    feet = curves[:, :-1]
    steps = space.logmap(feet, curves[:, 1:])
    lengths = space.norm(feet, steps, keepdim=True)
    tips = space.expmap(feet, steps * (_SHORT / lengths).nan_to_num(posinf=0))
    middles = space.geodesic(0.5, feet[:, :-1], feet[:, 1:])
    for t in reversed(range(middles.shape[1])):
        tips[:, t + 1 :] = space.geodesic(-1, middles[:, t, None], tips[:, t + 1 :])
    carried = space.logmap(curves[:, :1], tips)
    carried[:, 1::2] *= -1  # each reflection reverses the vector
    return carried * (lengths / space.norm(curves[:, :1], carried, keepdim=True)).nan_to_num(posinf=0)
