"""What is measured of a flattening: squared errors for each sequence, then their summaries."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import stdtrit
from torch import Tensor

from ._batch import Batch
from ._methods import Flattened

#: A relative error below this is rounding.
ROUNDING = 1e-10
#: The columns of `squared_errors`.
TO_REFERENCE, CONSECUTIVE, ALL_PAIRS, POSE_EXP, POSE_INVERSE = range(5)
_NAMED = 20

Interval = tuple[float, float]


class Scores(NamedTuple):
    """One method on one space.

    The first four are errors of distances, relative to their size: sqrt(Σ(flat - true)² / Σ true²).
    The next two are root-mean-square geodesic distances, in radians, from the true poses.
    """

    to_reference: float
    consecutive: float
    all_pairs: float
    #: The median over sequences of that error, which a few tracking failures cannot dominate.
    all_pairs_median: float
    #: Poses rebuilt by the exponential map at the base point.
    pose_exp: float
    #: Poses rebuilt by undoing the method; None where it has no inverse.
    pose_inverse: float | None
    #: To flatten every sequence, with the log map or the mean where the method needs them.
    seconds: float
    fit_seconds: float


class Spread(NamedTuple):
    """How the error of all pairs of one method, on one space, is spread over subjects and sequences."""

    #: 95% intervals over subjects for the two `Scores` of these names; None where only one sequence moves.
    all_pairs: Interval | None
    all_pairs_median: Interval | None
    #: The fewest sequences that hold more than half of the squared error; 0 where the error is rounding.
    num_worst: int
    #: The name and share of each of them, the worst first, up to twenty.
    worst: list[tuple[str, float]]


def squares(values: Tensor) -> Tensor:
    """The sum of squares for each sequence."""
    return torch.linalg.vector_norm(values.flatten(1), dim=1).square()


def squared_errors(batch: Batch, flattened: Flattened, distances: Tensor) -> Tensor:
    """(n, 2, columns): each sequence's squared errors, and their divisors. No inverse gives 0 / 0."""
    space, curves, (flat, base, undo) = batch.space, batch.curves, flattened
    count, frames = curves.shape[:2]
    radii = batch.radii if base is batch.base else space.dist(base, curves)
    misfits = distances - batch.distances
    consecutive = np.flatnonzero(torch.triu_indices(frames, frames, 1).diff(dim=0) == 1)
    by_exp = space.dist(curves, space.expmap(base, flat))
    none, ones = curves.new_zeros(count, 1), curves.new_ones(count, frames)
    columns = (
        (torch.linalg.vector_norm(flat, dim=(2, 3)) - radii, radii),
        (misfits[:, consecutive], batch.distances[:, consecutive]),
        (misfits, batch.distances),
        (by_exp, ones),
        (none, none) if undo is None else (space.dist(curves, undo()), ones),
    )
    return torch.stack([torch.stack([squares(error), squares(scale)], 1) for error, scale in columns], 2)


def scores(sums: np.ndarray, each: np.ndarray, seconds: float, fit_seconds: float) -> Scores:
    """From the `squared_errors` of all sequences, and the error of all pairs of each, NaN if it is still."""
    pooled = [float(np.sqrt(error / scale)) if scale else None for error, scale in sums.sum(0).T]
    return Scores._make(
        [*pooled[:POSE_EXP], float(np.nanmedian(each)), *pooled[POSE_EXP:], seconds, fit_seconds]
    )


def spread(sums: np.ndarray, each: np.ndarray, units: np.ndarray, names: Sequence[str]) -> Spread:
    """As `scores`. ``units`` numbers the independent groups of sequences, such as subjects."""
    errors, scales = sums[..., ALL_PAIRS].T
    count, worst = 0, []
    if errors.sum() > ROUNDING**2 * scales.sum():
        order, shares = np.argsort(-errors, kind="stable"), errors / errors.sum()
        count = int(np.searchsorted(shares[order].cumsum(), 0.5, "right")) + 1
        worst = [(names[i], float(shares[i])) for i in order[: min(count, _NAMED)]]
    moving = np.isfinite(each)
    found, units = np.unique(units[moving], return_inverse=True)
    if len(found) < 2:
        return Spread(None, None, count, worst)
    pooled = pooled_interval(errors[moving], scales[moving], units)
    return Spread(pooled, median_interval(each[moving], units), count, worst)


def _margin(count: int, variance: float) -> float:
    return float(stdtrit(count - 1, 0.975) * np.sqrt(variance))


def pooled_interval(errors: np.ndarray, scales: np.ndarray, units: np.ndarray) -> Interval:
    """For sqrt(Σ errors / Σ scales): the jackknife over units, on the logarithm, as errors are skewed."""
    errors = np.maximum(errors, np.finfo(float).tiny)

    def without_each(values: np.ndarray) -> np.ndarray:
        # From both sides, since subtracting a unit that holds nearly everything would leave only rounding.
        padded = np.pad(np.bincount(units, values), 1)
        return padded.cumsum()[:-2] + padded[::-1].cumsum()[-3::-1]

    logs = 0.5 * (np.log(without_each(errors)) - np.log(without_each(scales)))
    margin = _margin(len(logs), (len(logs) - 1) * logs.var())
    centre, each = 0.5 * np.log(errors.sum() / scales.sum()), 0.5 * np.log(errors / scales)
    low, high = np.exp(np.clip([centre - margin, centre + margin], each.min(), each.max()))
    return float(low), float(high)


def median_interval(values: np.ndarray, units: np.ndarray) -> Interval:
    """Woodruff's: an interval over units for the share of values below the median, read back as quantiles."""
    excess = np.bincount(units, 0.5 * np.sign(np.median(values) - values)) / len(values)
    margin = min(_margin(len(excess), len(excess) * excess.var(ddof=1)), 0.5)
    low, high = np.quantile(values, [0.5 - margin, 0.5 + margin])
    return float(low), float(high)
