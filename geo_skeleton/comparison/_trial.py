"""All methods on one space."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from time import perf_counter

import numpy as np
import torch
from torch import Tensor

from ..errors import InputError
from ..statistics import transport_steps
from ._batch import STILL, Batch, flat_distances
from ._fit import DMLFit
from ._methods import AT_MEAN, DML, LOG_MAP, Row, built_in
from ._own import Method, OwnMethod
from ._scores import ALL_PAIRS, squared_errors, squares

#: Radians. Each motion of a sample is rescaled to each of these sizes.
SIZES = (1 / 64, 1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2)
_RUNGS = (1, 2, 4, 8, 16, 32)


class Trial:
    """Fit on one half, score the other, and then the reverse. The findings gather in its attributes."""

    def __init__(self, count: int, methods: Mapping[str, Method], n_rungs: int) -> None:
        self.methods, self.n_rungs = methods, n_rungs
        self.rows: dict[str, Row] = {}
        self.sizes = np.zeros(count)
        self.sums: dict[str, np.ndarray] = defaultdict(lambda: np.zeros((count, 2, 5)))
        self.seconds: dict[str, float] = defaultdict(float)
        self.fit_seconds: dict[str, float] = defaultdict(float)
        self.alphas: dict[str, list[np.ndarray]] = defaultdict(list)
        self.fitted: dict[str, list[Method]] = defaultdict(list)
        self._pairs: dict[str, list[Tensor]] = defaultdict(list)
        self._rescaled: dict[str, list[Tensor]] = defaultdict(list)
        self._rng = np.random.default_rng(0)

    def fit(self, sample: Batch) -> None:
        layers, logs, distances = {}, sample.logs, sample.distances
        with _timing(self.fit_seconds, *DML):
            search = DMLFit(logs, distances)
        for name, variant in DML.items():
            with _timing(self.fit_seconds, name):
                layers[name] = search.layer(variant)
            self.alphas[name].append(layers[name].alpha[..., 0].numpy())
        self.rows = built_in(layers, self.n_rungs)
        for name, method in self.methods.items():
            row = OwnMethod(name, method)
            if getattr(method, "fit", None) is not None:
                with _timing(self.fit_seconds, name):
                    row = row.fitted(sample)
                self.fitted[name].append(row.method)
            self.rows[name] = row

    def score(self, batch: Batch, indices: np.ndarray, points: int) -> None:
        """Measure the sequences of these indices, and keep so many of their pairs of frames."""
        # Work that methods share is done once, and counts for each.
        with _timing(self.seconds, *(self.rows if isinstance(batch.reference, str) else [AT_MEAN])):
            _ = batch.mean
        with _timing(self.seconds, LOG_MAP, *DML):
            _ = batch.logs
        self.sizes[indices] = batch.sizes.numpy()
        chosen = tuple(self._rng.integers(limit, size=points) for limit in batch.distances.shape)
        for name, row in self.rows.items():
            with _timing(self.seconds, name):
                flattened = row(batch)
            distances = flat_distances(flattened.flat)
            _check_finite(f"the method {name!r}", batch, distances)
            sums = squared_errors(batch, flattened, distances)
            _check_finite(f"undoing the method {name!r}", batch, sums)
            self.sums[name][indices] = sums.numpy()
            self._pairs[name].append(torch.stack([batch.distances[chosen], distances[chosen]]))

    def score_rescaled(self, sample: Batch) -> None:
        """Measure the error of all pairs with these motions at each of `SIZES`."""
        batch = sample.rescaled(SIZES)
        for name, row in self.rows.items() if batch.names else ():
            distances = flat_distances(row(batch).flat)
            _check_finite(f"the method {name!r}", batch, distances)
            errors = (squares(distances - batch.distances) / squares(batch.distances)).sqrt()
            self._rescaled[name].append(errors.view(len(SIZES), -1))

    def by_sequence(self) -> dict[str, np.ndarray]:
        result = {}
        for name, sums in self.sums.items():
            errors, scales = sums[..., ALL_PAIRS].T
            result[name] = np.sqrt(errors / np.where(self.sizes > STILL, scales, np.nan))
        return result

    def by_size(self) -> dict[str, dict[float, float]]:
        medians = {name: np.median(np.hstack(errors), 1) for name, errors in self._rescaled.items()}
        return {name: dict(zip(SIZES, errors.tolist(), strict=True)) for name, errors in medians.items()}

    def pairs(self) -> dict[str, np.ndarray]:
        return {name: torch.hstack(parts).numpy() for name, parts in self._pairs.items()}


def ladder_errors(batch: Batch) -> dict[int, float]:
    """By number of rungs, the relative error of the ladder's steps against exact transport."""
    space, curves, base = batch.space, batch.curves, batch.base[:, 0]
    exact = transport_steps(space, curves, base)
    ladders = ((n, transport_steps(space, curves, base, n_rungs=n)) for n in _RUNGS)
    return {n: float((steps - exact).norm() / (exact.norm() or 1)) for n, steps in ladders}


@contextmanager
def _timing(seconds: dict[str, float], *names: str) -> Iterator[None]:
    start = perf_counter()
    yield
    for name in names:
        seconds[name] += perf_counter() - start


def _check_finite(source: str, batch: Batch, values: Tensor) -> None:
    bad = np.flatnonzero(~values.flatten(1).sum(1).isfinite())
    if len(bad):
        raise InputError(f"{source} gave NaN or infinity for {batch.names[bad[0]]}, on {batch.space}")
