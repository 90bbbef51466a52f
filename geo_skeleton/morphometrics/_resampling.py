"""Shuffles, and what a statistic's values under them say."""

from collections.abc import Iterator
from numbers import Integral
from typing import TypeAlias

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import boxcox
from tqdm import tqdm

from ..errors import InputError

Seed: TypeAlias = int | np.random.Generator | None

_MOST_RESAMPLES = 10**6
#: A batch of shuffles holds about this many numbers.
_BATCH = 2**19


def progress(total: int | None, title: str) -> tqdm:
    """A bar that shows on a terminal, once the work has taken half a second."""
    return tqdm(total=total, desc=title, disable=None, leave=False, delay=0.5)


def shuffles(count: int, n_resamples: int, rng: Seed, cost: int) -> Iterator[np.ndarray]:
    """Batches ``(b, count)`` of random orders, each of which takes the caller ``cost`` numbers of memory."""
    if not isinstance(n_resamples, Integral) or not 1 <= n_resamples <= _MOST_RESAMPLES:
        raise InputError(f"n_resamples must be from 1 to {_MOST_RESAMPLES:,}, not {n_resamples!r}")
    generator, size = np.random.default_rng(rng), max(1, _BATCH // cost)
    with progress(n_resamples, "Permuting") as bar:
        for start in range(0, n_resamples, size):
            orders = np.tile(np.arange(count), (min(size, n_resamples - start), 1))
            yield generator.permuted(orders, axis=1, out=orders)
            bar.update(len(orders))


def verdict(observed: float, null: np.ndarray, rounding: float = 1e-9) -> tuple[float, float]:
    """The effect size z and the p-value of a statistic that is not negative.

    The observed arrangement counts as one of the shuffles, and a tie as an exceedance. z is the standard
    score after the Box-Cox transformation that makes the shuffles' values most nearly normal.
    """
    p = float(1 + (null >= observed * (1 - rounding)).sum()) / (1 + len(null))
    values = np.append(null, observed)
    if np.ptp(null) <= rounding * null.max():
        return np.nan, p
    values = np.maximum(values, 1e-12 * np.median(values[values > 0]))
    values /= np.exp(np.log(values[:-1]).mean())
    # At a geometric mean of one, the likeliest power is that of least variance.
    power = minimize_scalar(lambda power: np.log(boxcox(values[:-1], power).var()), bounds=(-5, 5)).x
    values = boxcox(values, power)
    return float((values[-1] - values.mean()) / values.std()), p


def holm(p: np.ndarray) -> np.ndarray:
    """p-values that hold the chance of any false rejection among them to their level."""
    order = np.argsort(p)
    return np.minimum(1, np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)))[np.argsort(order)]
