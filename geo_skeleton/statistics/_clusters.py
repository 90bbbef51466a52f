"""k-means."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from geoopt import Manifold
from torch import Tensor

from ..errors import InputError
from ._descent import descend, numbers, on_host, warn
from ._means import group_pulls
from ._samples import (
    Array,
    as_tensor,
    checked_count,
    checked_points,
    checked_sample,
    full_precision,
    has_landmarks,
    unscaled,
)

#: The runs are compared once a step gains less than this share of their cost.
_ROUGH = 1e-3


@dataclass(frozen=True)
class Clustering:
    """What `k_means` returns."""

    #: ``(n_clusters, *point_shape)``: each is the Fréchet mean of its cluster.
    centres: Tensor
    #: ``(n,)``: the number of each specimen's nearest centre.
    labels: Tensor
    #: Σ wᵢ d(centre, xᵢ)², with the weights as given.
    inertia: float


def distance_matrix(manifold: Manifold, centres: Tensor, points: Tensor) -> Tensor:
    """``(centres, points)`` distances on any geoopt manifold."""
    if hasattr(unscaled(manifold), "cdist") and len(centres) >= 8:
        return manifold.cdist(centres, points)
    if has_landmarks(manifold):
        return manifold.dist(centres[:, None], points)
    return torch.stack([manifold.dist(centre, points) for centre in centres])


@full_precision
@torch.no_grad()
def k_means(
    manifold: Manifold,
    points: Array,
    n_clusters: int,
    weights: Array | None = None,
    *,
    start: Array | None = None,
    n_init: int = 4,
    max_iter: int = 1000,
    rng: int | np.random.Generator | None = 0,
) -> Clustering:
    """Centres cⱼ at a local minimum of Σ wᵢ minⱼ d(cⱼ, xᵢ)², by Lloyd's iteration.

    Args:
        manifold: Any geoopt manifold with ``expmap``, ``logmap`` and ``dist``.
        points: ``(n, *point_shape)``.
        n_clusters: At most the number of specimens that have weight.
        weights: ``(n,)``, not negative.
        start: ``(n_clusters, *point_shape)``, the centres of a single run, in place of seeded ones.
        n_init: The number of runs from greedy k-means++ seeds. The best is taken on until no label
            changes and each centre is its cluster's mean, to the dtype's precision.
        max_iter: A `ConvergenceWarning` says when this many steps were too few for that.
        rng: The seed or generator of the seeds.

    Returns:
        A `Clustering`, which is not differentiable in the data.

    Example:
        >>> k_means(geoopt.Euclidean(), [0, 1, 10, 11], 2).inertia
        1.0
    """
    space = unscaled(manifold)
    sample, shares = checked_sample(space, points, weights)
    mass = on_host(shares).astype(np.float64)
    if checked_count("n_clusters", n_clusters) > np.count_nonzero(mass):
        raise InputError(f"{n_clusters} clusters need as many specimens, got {np.count_nonzero(mass)}")
    max_iter, generator = checked_count("max_iter", max_iter), np.random.default_rng(rng)
    if start is None:
        seeds = (
            _seeds(space, sample, mass, n_clusters, generator) for _ in range(checked_count("n_init", n_init))
        )
        runs = (_Run(space, sample, mass, *seed) for seed in seeds)
        run = min((run.settle(_ROUGH, max_iter) for run in runs), key=lambda run: run.cost)
    else:
        centres = checked_points(space, start, name="start").to(sample)
        if centres.shape != (n_clusters, *sample.shape[1:]):
            raise InputError(
                f"expected a start of shape {(n_clusters, *sample.shape[1:])}, got {tuple(centres.shape)}"
            )
        run = _Run(space, sample, mass, centres, _squares(space, centres, sample))
    run.finish(max_iter)
    centres, labels = space.projx(run.centres), torch.from_numpy(run.labels).to(sample.device)
    squares = manifold.dist(centres[labels], sample).double().square()
    return Clustering(
        centres, labels, float(squares.sum() if weights is None else squares @ as_tensor(weights).to(squares))
    )


def _squares(manifold: Manifold, centres: Tensor, sample: Tensor) -> np.ndarray:
    return np.square(on_host(distance_matrix(manifold, centres, sample)), dtype=np.float64)


def _seeds(
    manifold: Manifold, sample: Tensor, mass: np.ndarray, number: int, rng: np.random.Generator
) -> tuple[Tensor, np.ndarray]:
    """Specimens and their squared distances. Each is the best of a few, drawn by their share of the cost."""
    rows: list[int] = []
    squares, nearest, odds = [], np.full(len(mass), np.inf), mass
    for _ in range(number):
        bounds = np.cumsum(odds if odds.any() else mass)
        levels = bounds[-1] * rng.random(2 + int(np.log(number)) if rows else 1)
        drawn = np.asarray(np.searchsorted(bounds, levels, side="right"))
        trials = _squares(manifold, sample[drawn], sample)
        best = (np.minimum(trials, nearest) @ mass).argmin()
        rows.append(drawn[best])
        squares.append(trials[best])
        nearest = np.minimum(trials[best], nearest)
        odds = mass * nearest
    return sample[np.array(rows)], np.array(squares)


class _Run:
    """Centres, and the labels and costs that go with them."""

    def __init__(
        self, manifold: Manifold, sample: Tensor, mass: np.ndarray, centres: Tensor, squares: np.ndarray
    ) -> None:
        self.manifold, self.sample, self.mass = manifold, sample, mass
        self.centres, self.labels = centres, squares.argmin(0)
        self.losses = mass * squares.min(0)
        self.rounding = 64 * torch.finfo(sample.dtype).eps * float(manifold.projx(centres).norm())

    @property
    def cost(self) -> float:
        return self.losses.sum()

    def pulls(self) -> partial:
        totals = np.bincount(self.labels, self.mass, len(self.centres))
        for empty in np.flatnonzero(totals == 0):  # It takes the specimen that is served worst.
            worst = self.losses.argmax()
            if self.losses[worst] > self.mass[worst] * self.rounding**2:
                self.labels[worst], self.losses[worst] = empty, 0
                self.centres = self.centres.index_put((torch.tensor([empty]),), self.sample[worst])
                totals = np.bincount(self.labels, self.mass, len(self.centres))
        shares = torch.from_numpy(self.mass / np.maximum(totals, 1e-300)[self.labels]).to(self.sample)
        groups = torch.from_numpy(self.labels).to(self.sample.device)
        return partial(group_pulls, self.manifold, self.sample, shares, groups)

    def move_to(self, centres: Tensor) -> bool:
        """Return whether a label changed. That takes a gain beyond rounding, so ties cannot cycle."""
        distances = on_host(distance_matrix(self.manifold, centres, self.sample))
        least = distances.min(0).astype(np.float64)
        moved = distances[self.labels, np.arange(len(least))] > least + self.rounding
        self.labels[moved] = distances[:, moved].argmin(0)
        self.centres, self.losses = centres, self.mass * least**2
        return bool(moved.any())

    def step(self) -> bool:
        pulls = self.pulls()
        return self.move_to(self.manifold.expmap(self.centres, pulls(self.centres)))

    def settle(self, gain: float, max_iter: int) -> "_Run":
        for _ in range(max_iter):
            before = self.cost
            if not self.step() or self.cost > (1 - gain) * before:
                break
        return self

    def finish(self, max_iter: int) -> None:
        for _ in range(max_iter):
            if not self.step():
                pulls, spread = self.pulls(), numbers(np.full(len(self.centres), self.cost**0.5))
                if not self.move_to(
                    descend(self.manifold, pulls, self.centres, (), spread, max_iter, "A centre")
                ):
                    return
        warn(f"The clusters still changed after {max_iter} iterations. Raise max_iter.")
