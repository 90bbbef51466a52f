"""Shape statistics on synthetic shapes scattered about 0.3 rad around one shape, in float64.

Our estimates run to rounding; geomstats' run with their defaults, on the NumPy backend, and stop earlier.
Its `GeodesicRegression` starts at the Fréchet mean and differentiates numerically, so it is timed on small
shapes only. The "plain NumPy" Procrustes analysis alternates batched SVD alignment and averaging until the
mean moves under 1e-14. The "plain torch" mean takes unit gradient steps with an SVD, to the same precision,
and differentiates through them. The permutation baseline loops over the relabellings with geomstats'
`FrechetMean`.
"""

from collections.abc import Iterator

import numpy as np
import torch
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline

from geo_skeleton import KendallShapeSpace, frechet_mean, statistics
from geo_skeleton.learning import TangentSpace

from ..cell import Cell
from .geomstats_adapter import scattered, stock_space


def _svd_aligned(xp, x, mean):
    """`xp` is NumPy or torch."""
    u, _, vt = xp.linalg.svd(x.mT @ mean)
    flip = xp.sign(xp.linalg.det(u @ vt))[:, None, None]
    aligned = x @ (xp.concatenate([u[..., :-1], u[..., -1:] * flip], axis=-1) @ vt)
    return aligned, (aligned * mean).sum((1, 2))[:, None, None]


def _plain_procrustes(x):
    mean = x[0]
    while True:
        aligned, cosine = _svd_aligned(np, x, mean)
        last, mean = mean, (aligned * cosine).sum(0)
        mean /= np.linalg.norm(mean)
        if np.linalg.norm(mean - last) < 1e-14:
            return mean


def _plain_mean(x):
    x = x - x.mean(1, keepdim=True)
    x = x / x.norm(dim=(1, 2), keepdim=True)
    mean = x[0] + 0.01 * x[1]  # acos has no derivative at a data point.
    while True:
        mean = mean / mean.norm()
        aligned, cosine = _svd_aligned(torch, x, mean)
        step = ((aligned - cosine * mean) / torch.sinc(cosine.acos() / torch.pi)).mean(0)
        mean = mean + step
        if step.norm() < 1e-14:
            return mean


def _gradient(mean, x):
    x = torch.from_numpy(x).requires_grad_()
    return torch.autograd.grad(mean(x)[0].square().sum(), x)[0]


def _sample_cells(n: int, k: int, m: int) -> Iterator[Cell]:
    from geomstats.learning.frechet_mean import FrechetMean
    from geomstats.learning.pca import TangentPCA

    space, stock, x, case = KendallShapeSpace(k, m), stock_space(k, m), scattered(n, k, m), f"{n:,} × {k}×{m}"
    least = 1 if m > 3 else 2
    yield Cell(
        "frechet_mean",
        case,
        lambda: frechet_mean(space, x),
        {"geomstats": lambda: FrechetMean(stock).fit(x).estimate_},
        floor=lambda: x.sum(0),
        speedup={"geomstats": 5 if (k, m) == (25, 3) else least},
    )
    yield Cell(
        "generalized_procrustes",
        case,
        lambda: statistics.generalized_procrustes(x).mean,
        {"plain NumPy": lambda: _plain_procrustes(x)},
        floor=x.copy,
    )
    yield Cell(
        "TangentSpace + PCA",
        case,
        lambda: make_pipeline(TangentSpace(), PCA(2)).fit_transform(x),
        {"geomstats": lambda: TangentPCA(stock, 2).fit_transform(x)},
        speedup={"geomstats": least},
    )
    if (k, m) == (25, 3):
        yield Cell(
            "frechet_mean, forward and backward",
            case,
            lambda: _gradient(lambda points: frechet_mean(space, points), x),
            {"plain torch": lambda: _gradient(_plain_mean, x)},
        )


def _regression_cell(n: int, k: int, m: int) -> Cell:
    from geomstats.learning.geodesic_regression import GeodesicRegression

    space, times = KendallShapeSpace(k, m), np.linspace(-1, 1, n)
    x = space.projx(
        torch.from_numpy(scattered(n, k, m) * (1 + 0.3 * times[:, None, None] * np.eye(k, 1)))
    ).numpy()
    peer = GeodesicRegression(stock_space(k, m), initialization="frechet")
    peers = {"geomstats": lambda: peer.fit(times, x).predict(times)} if k < 25 else {}
    return Cell(
        "geodesic_regression",
        f"{n:,} × {k}×{m}",
        lambda: statistics.geodesic_regression(space, times, x).predict(times),
        peers,
        floor=x.copy,
        speedup=dict.fromkeys(peers, 2),
    )


def _permutation_cell(n: int, resamples: int) -> Cell:
    from geomstats.learning.frechet_mean import FrechetMean

    space, stock, x = KendallShapeSpace(25, 3), stock_space(25, 3), scattered(2 * n, 25, 3)

    def loop():
        rng = np.random.default_rng(0)
        halves = (np.split(rng.permutation(x), 2) for _ in range(resamples))
        return [
            stock.metric.dist(*(FrechetMean(stock).fit(half).estimate_ for half in pair)) for pair in halves
        ]

    return Cell(
        "mean_difference_test",
        f"2 × {n:,} × 25×3, {resamples} relabellings",
        lambda: statistics.mean_difference_test(space, x[:n], x[n:], n_resamples=resamples).null_distribution,
        {"geomstats": loop},
        speedup={"geomstats": 2},
    )


def cells() -> Iterator[Cell]:
    for size in [(100, 25, 3), (6400, 25, 3), (6400, 3, 2), (100, 5000, 3), (1000, 25, 5)]:
        yield from _sample_cells(*size)
    for size in [(100, 5, 3), (6400, 25, 3)]:
        yield _regression_cell(*size)
    yield _permutation_cell(25, 199)
    yield _permutation_cell(500, 49)
