"""The search for the centre of a sample, which means and medians share: where to start, and how often."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from geoopt import Manifold
from torch import Tensor

from .._fuse import fused, row_numbers, transforms_are_active
from ..errors import InputError
from ..manifolds import QuotientSpace
from ..manifolds.formulas import preshape
from ._descent import Field, Numbers, descend, inner, numbers, on_host, products, warn
from ._implicit import attach_derivatives
from ._samples import (
    Array,
    as_tensor,
    checked_count,
    checked_points,
    checked_weights,
    full_precision,
    has_landmarks,
)

#: A sample is widely spread if its tangent space misstates its squared distances by this share.
_DISTORTION = 0.1
#: It then gets this many further starts.
_RESTARTS = 32
#: The relative precision to which their searches are run before they are compared.
_ROUGH = 1e-5
#: Problems run together until they hold about this many coordinates.
_COORDINATES = 2**22


class LocalMinimumWarning(UserWarning):
    """The data have so many local minima that the one returned may well not be the lowest."""


class Objective(NamedTuple):
    """What a centre minimises. The fields take (centres, samples, shares), with a row for each problem."""

    name: str
    #: A specimen's cost, from its squared distance.
    cost: Callable[[Tensor], Tensor]
    #: The way down.
    direction: Field
    #: Minus the gradient of the cost, for derivatives.
    force: Field


@full_precision
def locate(
    manifold: Manifold,
    objective: Objective,
    sample: Tensor,
    weights: Array | None,
    start: Array | None,
    restarts: int | None,
    max_iter: int,
) -> Tensor:
    """The minimiser of `objective` for each of a batch of checked samples."""
    axis = sample.ndim - manifold.ndim - 1
    count, *point_shape = sample.shape[axis:]
    restarts = None if restarts is None else checked_count("restarts", restarts, 0)
    shares = checked_weights(weights, count, sample)
    batch: tuple[int, ...] = ()
    if axis or shares.ndim > 1:
        try:
            batch = np.broadcast_shapes(sample.shape[:axis], shares.shape[:-1])
        except ValueError:
            raise InputError(
                f"weights {tuple(shares.shape)} do not broadcast against points {tuple(sample.shape)}"
            ) from None
        sample, shares = sample.expand(*batch, count, *point_shape), shares.expand(*batch, count)
    size = math.prod(batch)
    sample, shares = sample.reshape(size, count, *point_shape), shares.reshape(size, count)
    if size == 0:
        return sample.sum(1).reshape(*batch, *point_shape)

    data = sample.detach(), shares.detach()
    given = None if start is None else _checked_start(manifold, start, batch, sample)
    # Inference mode spares small samples a sixth of their time, but torch's transforms refuse it.
    with (
        torch.no_grad()
        if transforms_are_active() or torch.compiler.is_compiling()
        else torch.inference_mode()
    ):
        order = _order(manifold, data[0])
        specimen = _quantiles(*data, order, 1)[:, 0]
        parts = [
            _search(manifold, objective, restarts, max_iter, *group)
            for group in _groups(sample[0].numel(), *data, order, specimen, given)
        ]
    centre = torch.cat(parts)  # A copy, and so an ordinary tensor again.
    recorded = torch.is_grad_enabled() and (sample.requires_grad or shares.requires_grad)
    if has_landmarks(manifold) and (recorded or not isinstance(manifold, QuotientSpace)):
        centre = manifold.projx(centre)
    if recorded:
        centre = attach_derivatives(manifold, objective.force, centre, sample, shares)
    if isinstance(manifold, QuotientSpace):
        centre = _face(manifold, centre, sample, shares, specimen)
    return centre.reshape((*batch, *point_shape))


def _checked_start(manifold: Manifold, start: Array, batch: tuple[int, ...], sample: Tensor) -> Tensor:
    point = checked_points(manifold, as_tensor(start)[None], batched=True, name="start")[0]
    point_shape = sample.shape[2:]
    try:
        if point.shape[point.ndim - manifold.ndim :] == point_shape:
            return point.detach().to(sample).expand((*batch, *point_shape)).reshape(-1, *point_shape)
    except RuntimeError:
        pass
    raise InputError(f"expected a start of shape {(*batch, *point_shape)}, got {tuple(point.shape)}")


def _groups(coordinates: int, *values: Tensor | np.ndarray | None) -> list[tuple]:
    """Runs of rows of `values`, for problems that each hold so many coordinates."""
    size, rows = len(values[0]), max(1, _COORDINATES // coordinates)  # type: ignore[arg-type]
    if rows >= size:
        return [values]
    return [tuple(None if x is None else x[top : top + rows] for x in values) for top in range(0, size, rows)]


def average(values: Tensor, shares: Tensor) -> Tensor:
    """Of ``(size, count, ...)`` values, by ``(size, count)`` shares."""
    size, count, *point_shape = values.shape
    rows = (
        shares.mm(values.reshape(count, -1))
        if size == 1
        else shares[:, None].bmm(values.reshape(size, count, -1))
    )
    return rows.view(size, *point_shape)


@fused("(k,m)->()")
def _sort_key(x: Tensor) -> Tensor:
    """A number that tells shapes apart, whatever their poses: a mixture of the landmarks' squared radii."""
    x = preshape(x)
    return (x * x / (row_numbers(x) + 1.5)).sum((-2, -1), keepdim=True)


def _order(manifold: Manifold, sample: Tensor) -> np.ndarray:
    """An order of each sample's specimens that does not depend on the order of its rows."""
    if isinstance(manifold, QuotientSpace):
        return on_host(_sort_key(sample)).argsort(-1)
    features = (manifold.projx(sample) if has_landmarks(manifold) else sample).reshape(*sample.shape[:2], -1)
    return on_host(features @ torch.arange(1, features.shape[-1] + 1).to(features).sin()).argsort(-1)


def _pick(values: Tensor, columns: np.ndarray) -> Tensor:
    """``values[i, columns[i, j]]``."""
    if columns.size == 1:
        return values.narrow(1, columns.item(), 1)
    return values[np.arange(len(columns))[:, None], columns]


def _quantiles(sample: Tensor, shares: Tensor, order: np.ndarray, number: int) -> Tensor:
    """``(size, number, ...)`` specimens at even quantiles by weight."""
    rows = np.arange(len(order))[:, None]
    cumulative = on_host(shares)[rows, order].cumsum(-1, np.float64)
    # The irrational offset keeps the levels off the boundaries between equal weights.
    ranks = [(cumulative < (j + 1 / math.e) / number).sum(-1) for j in range(number)]
    return _pick(sample, order[rows, np.array(ranks).T])


def _search(
    manifold: Manifold,
    objective: Objective,
    restarts: int | None,
    max_iter: int,
    sample: Tensor,
    shares: Tensor,
    order: np.ndarray,
    specimen: Tensor,
    start: Tensor | None,
) -> Tensor:
    guess, spread, wide = _survey(manifold, sample, shares, specimen)
    start = guess if start is None else manifold.projx(start) if has_landmarks(manifold) else start
    if restarts or (restarts is None and wide.any()):
        rows, start = np.arange(len(start)) if restarts else np.flatnonzero(wide), start.clone()
        number = restarts or _RESTARTS
        for (group,) in _groups(sample[0].numel() * (number + 1), rows):
            data = sample[group], shares[group]
            starts = torch.cat([start[group, None], _scattered(manifold, *data, order[group], number)], 1)
            start[group] = _lowest(manifold, objective, *data, starts, spread[group], max_iter)
    return descend(
        manifold, objective.direction, start, (sample, shares), numbers(spread), max_iter, objective.name
    )


def _survey(
    manifold: Manifold, sample: Tensor, shares: Tensor, specimen: Tensor
) -> tuple[Tensor, Numbers, Numbers]:
    """The mean in the tangent space at `specimen`, the spread about that specimen, and whether it is wide.

    Only positive curvature or a cut locus gives a second minimum. Either brings the rest of the sample
    nearer to its farthest specimen than the tangent space says. No unit enters that comparison.
    """
    base, weights = specimen.unsqueeze(1), on_host(shares)
    logs = manifold.logmap(base, sample)
    pull, squares = average(logs, shares), squared_norms(manifold, base, logs)
    farthest = (squares * (weights > 0)).argmax(-1)[:, None]
    variance = (weights * squares).sum(-1)
    probe = _pick(logs, farthest)[:, 0]
    flat = variance + products(manifold, specimen, probe, probe.sub(pull, alpha=2))
    true = (weights * on_host(manifold.dist2(_pick(sample, farthest), sample))).sum(-1)
    guess = manifold.expmap(specimen, pull)
    wide = true < (1 - _DISTORTION) * flat
    if wide.any():  # Specimens that differ by rounding alone have no geometry.
        wide &= (
            flat
            > on_host(guess.reshape(len(guess), -1).square().sum(-1))
            * (64 * torch.finfo(guess.dtype).eps) ** 2
        )
    return guess, variance**0.5, wide


def squared_norms(manifold: Manifold, base: Tensor, vectors: Tensor) -> np.ndarray:
    """Of ``(size, count, ...)`` tangent vectors."""
    if has_landmarks(manifold):
        return on_host(torch.linalg.vector_norm(vectors, dim=(-2, -1))) ** 2
    return on_host(inner(manifold, base, vectors, vectors)).reshape(vectors.shape[:2])


def _scattered(manifold: Manifold, sample: Tensor, shares: Tensor, order: np.ndarray, number: int) -> Tensor:
    """Starts near specimens, and between them, since the lowest minimum's basin may hold no specimen."""
    firsts = _quantiles(sample, shares, order, number)
    turns = np.arange(number) * (math.sqrt(5) - 1) / 2 % 1
    seconds = firsts[:, (np.arange(number) + 1 + (turns * (number - 1)).astype(int)) % number]
    ways = torch.as_tensor(np.arange(number) % 4 / 7).to(sample).view(-1, *[1] * manifold.ndim)
    return manifold.expmap(firsts, ways * manifold.logmap(firsts, seconds))


def _lowest(
    manifold: Manifold,
    objective: Objective,
    sample: Tensor,
    shares: Tensor,
    starts: Tensor,
    spread: np.ndarray,
    max_iter: int,
) -> Tensor:
    """For each sample, roughly the lowest of the minima that its ``(size, number, ...)`` starts lead to."""
    size, number = starts.shape[:2]
    ends, costs = [], []
    for rows, points in _groups(sample[0].numel(), np.arange(size).repeat(number), starts.flatten(0, 1)):
        data = tuple(x[rows] if size > 1 else x.expand(len(rows), *x.shape[1:]) for x in (sample, shares))
        end = descend(
            manifold, objective.direction, points, data, numbers(spread[rows]), max_iter, None, _ROUGH
        )
        ends.append(end)
        costs.append((objective.cost(manifold.dist2(end[:, None], data[0])).double() * data[1]).sum(-1))
    cost = np.nan_to_num(on_host(torch.cat(costs)).reshape(size, number), nan=np.inf)
    least = cost.min(-1, keepdims=True)
    blur = on_host(objective.cost((4 * _ROUGH * starts.flatten(1).norm(dim=1, keepdim=True)) ** 2 / number))
    if ((cost <= 1.001 * least + blur).sum(-1) == 1).any():
        warn(
            f"{objective.name} may be only a local minimum: the data are widely spread, and just one of "
            f"{number} starts came within 0.1% of its cost. Raise restarts.",
            LocalMinimumWarning,
        )
    # Of equal minima the first wins, so that rounding does not choose.
    chosen = (cost <= (1 + 8 * torch.finfo(sample.dtype).eps + 1e-9) * least).argmax(-1)
    return _pick(torch.cat(ends).unflatten(0, (size, number)), chosen[:, None])[:, 0]


def _face(space: QuotientSpace, centre: Tensor, sample: Tensor, shares: Tensor, specimen: Tensor) -> Tensor:
    """Choose the centre's orientation as a smooth function of the data, so that its derivatives exist."""
    target = average(sample, shares / space.centroid_size(sample) if space.compact else shares)
    target = target - target[:, :1]
    fixed = on_host(centre.detach()).astype(np.float64)
    overlap = np.linalg.svd(fixed.swapaxes(-2, -1) @ on_host(target.detach()), compute_uv=False)
    # Opposed specimens can cancel, and then their average fixes no rotation.
    k, m = space.point_shape
    needed = m - 1 if space.reflections and k > m else max(min(k, m) - 2, 0)
    clear = overlap[:, needed] > 1e-6 * (fixed * fixed).sum((-2, -1))
    if not clear.all():
        target = torch.where(
            torch.as_tensor(clear[:, None, None], device=target.device), target, specimen.clone()
        )
    return space.align(target, centre)
