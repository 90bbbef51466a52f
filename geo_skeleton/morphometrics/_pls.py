"""Two-block partial least squares."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import InputError
from ..io import Landmarks
from ._extra import require
from ._join import in_order, joined
from ._printing import printed
from ._resampling import Seed, shuffles, verdict
from ._sample import Sample, as_array, coordinates, names_of, narrowed, superimpose

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, eq=False)
class PlsBlock:
    """One side of a `TwoBlockPls`. For plain variables, read ``(p,)`` for ``(k, m)``."""

    #: ``(k, m)``
    mean: np.ndarray
    #: ``(axes, k, m)``, orthonormal. The shape at score s on axis i is ``mean + s * vectors[i]``.
    vectors: np.ndarray
    #: ``(n, axes)``
    scores: np.ndarray


@dataclass(frozen=True, eq=False)
class TwoBlockPls:
    """What `two_block_pls` returns. Printing it gives the test and the leading axes."""

    #: Of the first pair of scores.
    correlation: float
    z: float
    p: float
    #: A row for each pair of axes: its singular value, its share of squared covariance, its correlation.
    table: "DataFrame" = field(repr=False)
    first: PlsBlock = field(repr=False)
    second: PlsBlock = field(repr=False)
    #: ``(n_resamples,)``: the correlation under each shuffle.
    null_distribution: np.ndarray = field(repr=False)

    def __str__(self) -> str:
        title = (
            f"Two-block PLS of {len(self.first.scores)} specimens: r = {self.correlation:.3f}, "
            f"Z = {self.z:.2f}, p = {self.p:.3g} ({len(self.null_distribution)} permutations)"
        )
        return printed(title, self.table.head(5))


def two_block_pls(
    first: Any, second: Any, *, joint: bool = False, n_resamples: int = 999, rng: Seed = 0
) -> TwoBlockPls:
    """Find the directions in which two blocks covary most, and test whether they covary at all.

    The directions are the singular vectors of Xᵀ Y / (n − 1), for centred and unscaled blocks. The test
    shuffles one block's specimens, and its statistic is the correlation of the first pair of scores.

    Args:
        first: Raw ``(n, k, m)`` landmarks, what `read_landmarks` returns, or ``(n, p)`` variables.
        second: Likewise. A data frame or a second landmark set is matched by name to a block with names.
        joint: Superimpose two parts of one structure together, which keeps their relative size and
            position. That itself correlates them: on independent noise the test then rejects at 5% in
            most samples. By default each block is superimposed on its own.
        n_resamples: The number of shuffles.
        rng: Their seed or generator.

    Returns:
        The correlation, its test, and each block's vectors and scores.

    Example:
        >>> shapes = np.eye(5, 2) + 0.05 * np.random.default_rng(0).normal(size=(30, 5, 2))
        >>> two_block_pls(shapes, shapes[:, 0]).p
        0.001
    """
    blocks = _matched(first, second)
    samples = _superimposed_together(*blocks) if joint else [superimpose(block) for block in blocks]
    x, y = (sample.values for sample in samples)
    small_x, small_y = narrowed(x), narrowed(y)
    left, weights, right = np.linalg.svd(small_x.T @ small_y, full_matrices=False)
    if weights[0] <= 1e-13 * np.linalg.norm(x) * np.linalg.norm(y):
        raise InputError("the blocks have no covariance at all, so there are no axes to find")
    count = (weights > 1e-9 * weights[0]).sum()
    scores, weights = (small_x @ left[:, :count], small_y @ right[:count].T), weights[:count]
    vectors = (scores[1] / weights).T @ x, (scores[0] / weights).T @ y
    signs = np.sign(vectors[0][np.arange(count), np.abs(vectors[0]).argmax(1)])
    sides = [
        PlsBlock(sample.mean, sample.unflatten(own * signs[:, None]), score * signs)
        for sample, own, score in zip(samples, vectors, scores, strict=True)
    ]
    correlations = weights / np.linalg.norm(scores[0], axis=0) / np.linalg.norm(scores[1], axis=0)
    table = require("pandas").DataFrame(
        {
            "singular_value": weights / (len(x) - 1),
            "share": weights**2 / (weights**2).sum(),
            "correlation": correlations,
        },
        [f"PLS{axis + 1}" for axis in range(count)],
    )
    observed, null = _shuffled_correlations(small_x, small_y, n_resamples, rng)
    z, p = verdict(observed, null, 1e-5)
    return TwoBlockPls(float(correlations[0]), z, p, table, sides[0], sides[1], null)


def _matched(*blocks: Any) -> list[Any]:
    """The blocks as landmark sets or arrays, with their specimens in one order."""
    pandas = require("pandas")
    named = next((block for block in blocks if isinstance(block, Landmarks)), None)
    blocks = tuple(block.to_frame() if isinstance(block, pandas.Series) else block for block in blocks)
    if all(isinstance(block, pandas.DataFrame) and block.index.dtype.kind == "O" for block in blocks):
        blocks = blocks[0], in_order(list(map(str, blocks[0].index)), blocks[1])
    matched = []
    for block in blocks:
        if named and isinstance(block, Landmarks):
            rows = pandas.DataFrame({"row": np.arange(len(block.names)) + 0.5}, block.names)
            order = in_order(named.names, rows)["row"].to_numpy(int)
            block = replace(block, coordinates=block.coordinates[order], names=named.names)
        elif isinstance(block, pandas.DataFrame):
            block = joined(replace(named, attributes={}) if named else np.empty(len(block)), block)
            for name in block.select_dtypes(exclude=["number", "bool"]):
                raise InputError(f"column {name!r} of a block is not numbers; leave it out")
            block = block.to_numpy(float, na_value=np.nan)
        matched.append(block)
    counts = [len(np.atleast_1d(as_array(block))) for block in matched]
    if counts[0] != counts[1] or counts[0] < 3:
        raise InputError("the blocks need the same 3 or more specimens, but have {} and {}".format(*counts))
    return matched


def _superimposed_together(first: Any, second: Any) -> list[Sample]:
    parts = [as_array(first), as_array(second)]
    if not parts[0].ndim == parts[1].ndim == 3 or parts[0].shape[2] != parts[1].shape[2]:
        raise InputError("joint=True needs two blocks of landmarks, digitised in one frame")
    whole = superimpose(coordinates(np.concatenate(parts, axis=1)))
    cut = parts[0].shape[1]
    halves = zip(np.split(whole.values, [parts[0][0].size], 1), np.split(whole.mean, [cut]), strict=True)
    return [Sample(values, mean, None, names_of(first)) for values, mean in halves]


def _shuffled_correlations(
    x: np.ndarray, y: np.ndarray, n_resamples: int, rng: Seed
) -> tuple[float, np.ndarray]:
    """The statistic of the data and of each shuffle, all found by the same number of Lanczos steps.

    Steps are added until the next half as many would move a trial batch by under 3% of its spread. The
    test is exact whatever their number, since it treats the data as it does the shuffles.
    """
    blocks = sorted((x, y), key=lambda block: -block.shape[1])
    x, y = ((block / np.linalg.norm(block)).astype(np.float32) for block in blocks)
    n, most = y.shape
    correlations = partial(_leading_correlations, x, y, [x.T @ x, y.T @ y])
    trial = np.array([np.random.default_rng(seed).permutation(n) for seed in range(12)])
    steps = min(most, 24, max(4, 2**19 // (x.size + y.size)))  # small blocks can afford many
    last = correlations(trial, steps)
    while steps < most:
        more = min(most, steps * 3 // 2)
        values = correlations(trial, more)
        if np.abs(values - last).mean() <= 0.03 * values.std() + 1e-6:
            break
        steps, last = more, values
    null = [correlations(orders, steps) for orders in shuffles(n, n_resamples, rng, 4 * min(n, 1000))]
    return float(correlations(np.arange(n)[None], steps)[0]), np.concatenate(null, dtype=float)


def _leading_correlations(
    x: np.ndarray, y: np.ndarray, scatters: list[np.ndarray], orders: np.ndarray, steps: int
) -> np.ndarray:
    """The first pair's correlation for ``y[order]``, for each order. No cross-covariance is ever formed."""
    count, n = orders.shape
    forth = orders + n * np.arange(count)[:, None]
    back = np.empty_like(forth)
    back.ravel()[forth.ravel()] = np.arange(forth.size)
    basis = np.zeros((count, steps, y.shape[1]), np.float32)
    tridiagonal = np.zeros((count, steps, steps), np.float32)
    images = np.empty((count, steps, x.shape[1]), np.float32)
    # Each search starts from what covaries with x's main directions.
    start = x @ (x.T @ (x @ (np.sin(np.arange(n, dtype=np.float32) ** 2 + 1) @ x)))
    start = np.tile(start / np.linalg.norm(start), count).take(back) @ y
    basis[:, 0] = start / np.linalg.norm(start, axis=1, keepdims=True).clip(1e-30)
    for step in range(steps):
        images[:, step] = image = (basis[:, step] @ y.T).take(forth, mode="wrap") @ x
        tridiagonal[:, step, step] = np.einsum("bp,bp->b", image, image)
        if step + 1 < steps:
            new, known = (image @ x.T).take(back, mode="wrap") @ y, basis[:, : step + 1]
            before = np.linalg.norm(new, axis=1)
            new -= ((known @ new[:, :, None]).swapaxes(1, 2) @ known)[:, 0]
            tridiagonal[:, step + 1, step] = length = np.linalg.norm(new, axis=1)
            # Where nothing but rounding is left, the search is over.
            basis[:, step + 1] = new / np.where(length > 1e-3 * before, length, np.inf)[:, None]
    mixture = np.linalg.eigh(tridiagonal)[1][:, None, :, -1]
    first, second = (mixture @ images)[:, 0], (mixture @ basis)[:, 0]
    spreads = [((own @ scatter) * own).sum(1) for own, scatter in zip((first, second), scatters, strict=True)]
    return np.square(first).sum(1) / np.sqrt((spreads[0] * spreads[1]).clip(1e-36))
