"""`geo_skeleton.geomstats` beside geomstats' own Kendall space, on the NumPy backend.

Both sides get the same synthetic pre-shapes, scattered about 0.3 rad around one shape, through the same
calls. "Converged mean" is our `FrechetMean`, run to rounding, against geomstats' default, which stops early.
The other estimators are geomstats' own classes, on our space and on theirs. Its transport is its default
100-step RK4.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ..cell import Cell


def scattered(n: int, k: int, m: int, seed: int = 0) -> np.ndarray:
    """Pre-shapes around one shape, each turned its own way."""
    rng = np.random.default_rng(seed)
    x = np.random.default_rng(0).normal(size=(k, m)) + 0.3 * rng.spawn(1)[0].normal(size=(n, k, m))
    turns = np.linalg.qr(rng.normal(size=(n, m, m))).Q
    turns[:, 0] *= np.linalg.det(turns)[:, None]
    x = (x - x.mean(1, keepdims=True)) @ turns
    return x / np.linalg.norm(x, axis=(1, 2), keepdims=True)


def stock_space(k: int, m: int):
    from geomstats.geometry.pre_shape import PreShapeSpace

    return PreShapeSpace(k, m).equip_with_group_action("rotations").equip_with_quotient()


def _cell(operation: str, case: str, job, spaces, speedup: float) -> Cell:
    ours, stock = spaces
    return Cell(
        f"geomstats adapter: {operation}",
        case,
        partial(job, ours),
        {"geomstats": partial(job, stock)},
        speedup={"geomstats": speedup},
    )


def _metric_cells(n: int, k: int, m: int) -> Iterator[Cell]:
    from geo_skeleton.geomstats import KendallShapeSpace

    spaces = KendallShapeSpace(k, m), stock_space(k, m)
    x, y, z = (scattered(n, k, m, seed)[0 if n == 1 else slice(None)] for seed in (1, 2, 3))
    u, v = spaces[0].metric.log(y, x), spaces[0].metric.log(z, x)
    jobs = {
        "log": lambda space: space.metric.log(y, x),
        "dist": lambda space: space.metric.dist(x, y),
        "exp": lambda space: space.metric.exp(v, x),
        "inner_product": lambda space: space.metric.inner_product(u, v, x),
    }
    if n <= 100 and k <= 25:
        jobs["parallel_transport"] = lambda space: space.metric.parallel_transport(v, x, direction=u)
        jobs["ladder_parallel_transport"] = lambda space: space.metric.ladder_parallel_transport(v, x, u, 10)
    if n == 100 and k == 25:
        jobs["dist_pairwise"] = lambda space: space.metric.dist_pairwise(x)
    for name, job in jobs.items():
        speedup = 1 if m > 3 else 10 if n == 6400 and k == 25 and name in ("log", "dist") else 2
        yield _cell(name, f"{n:,} × {k}×{m}", job, spaces, speedup)


def _estimator_cells(n: int) -> Iterator[Cell]:
    from geomstats.learning import frechet_mean, kmeans, mdm, pca

    from geo_skeleton.geomstats import FrechetMean, KendallShapeSpace

    spaces = KendallShapeSpace(25, 3), stock_space(25, 3)
    x, labels, case = scattered(n, 25, 3), np.arange(n) % 4, f"{n:,} × 25×3"
    yield Cell(
        "geomstats adapter: converged mean",
        case,
        lambda: FrechetMean(spaces[0]).fit(x).estimate_,
        {"geomstats": lambda: frechet_mean.FrechetMean(spaces[1]).fit(x).estimate_},
        speedup={"geomstats": 5 if n == 6400 else 2},
    )
    jobs = {
        "FrechetMean": lambda space: frechet_mean.FrechetMean(space).fit(x).estimate_,
        "TangentPCA": lambda space: pca.TangentPCA(space, 3).fit(x).explained_variance_,
        "RiemannianKMeans": lambda space: kmeans.RiemannianKMeans(space, 4, init=x[:4].copy()).fit(x).labels_,
        "RiemannianMinimumDistanceToMean": lambda space: (
            mdm.RiemannianMinimumDistanceToMean(space).fit(x, labels).predict(x)
        ),
    }
    for name, job in jobs.items():
        yield _cell(name, case, job, spaces, 2)


def cells() -> Iterator[Cell]:
    for size in [(1, 25, 3), (100, 25, 3), (6400, 25, 3), (6400, 3, 2), (100, 5000, 3), (1000, 25, 5)]:
        yield from _metric_cells(*size)
    for n in (100, 6400):
        yield from _estimator_cells(n)
