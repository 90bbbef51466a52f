"""How well the coordinates describe a manifold around a point, found by perturbing the point."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from ._subject import Subject


class Survey(NamedTuple):
    #: How many times the metric magnifies rounding of the point. It grows far out and near a boundary, and is
    #: infinite where the point cannot be told from the boundary.
    magnification: Tensor
    #: How many times the tangent space magnifies it; infinite at a singular point.
    condition: Tensor
    #: The length of a step over which the metric and the tangent space change by about their own size.
    reach: Tensor


def gaussian(shape: tuple[int, ...], dtype: torch.dtype, seed: int) -> Tensor:
    return torch.randn(shape, dtype=dtype, generator=torch.Generator().manual_seed(seed))


def survey(subject: Subject, x: Tensor) -> Survey:
    eps, length, size = torch.finfo(x.dtype).eps, subject.length, subject.size(x)
    # Three trials, since one direction may miss what changes.
    ambient, noise = gaussian((2, 3, *(1,) * (x.ndim - subject.rank), *subject.shape), x.dtype, 0)
    small, step = eps**0.75, eps**0.5

    u = subject.call("proju", x, ambient)
    along = (step * size * u / length(u)).nan_to_num()
    steps = torch.stack([x + along, x - along])
    ends = subject.project(steps)
    moved = subject.displace(x, small * size * noise / length(noise))
    places = torch.stack([x.expand_as(moved), moved, ends[0]])
    vectors = subject.call("proju", places, ambient)
    stretch = subject.call("inner", places, vectors, vectors) / subject.dot(vectors, vectors)

    change = (stretch[1:] / stretch[0] - 1).abs().amax(1)
    magnification = (change[0] / small).clamp_min(1)
    turn = length(vectors[1] - u).sum(0) / length(u).sum(0) * math.sqrt(math.prod(subject.shape))
    condition = (turn / small).nan_to_num(1).clamp_min(1)
    if subject.reflects:  # A flat shape is its own mirror image, which no tangent space shows.
        width = torch.linalg.svdvals(x.nan_to_num(0, 0, 0))[..., -1:, None]
        condition = condition.maximum(size / width)
    speed = stretch[0].amin(0).sqrt()
    reach = subject.pace * size * speed / torch.maximum(condition, change[1] / step)

    # On a rim, projx pushes back a step outwards and leaves its opposite alone.
    pushed = length(ends - steps) / (step * size)
    rim = ((pushed.amax(0) > 0.05) & (pushed.amin(0) < 0.005)).any(0)
    lost = rim | (magnification * step > 0.05)
    singular = condition * step > 0.05
    return Survey(
        magnification.masked_fill(lost, math.inf).where((stretch[0] > 0).all(0), math.nan),
        condition.masked_fill(singular, math.inf),
        reach.masked_fill(singular, math.nan),
    )


def is_workable(subject: Subject, x: Tensor) -> Tensor:
    """Whether a right formula at `x` still has digits enough to be told from a wrong one."""
    return survey(subject, x).magnification < torch.finfo(x.dtype).eps ** (-1 / 3)
