"""The estimators beside geomstats and morphomatics, on synthetic 25×3 pre-shapes in float64.

Each specimen is turned its own way. Ours run with their defaults; morphomatics runs compiled, and is not
charged for that. "Cost" is our objective over the best peer's, and the suite stops if it is above 1.

- The median's cost is the sum of distances. The peers stop early: morphomatics at a gradient of 0.001.
- k-means has four planted clusters, and each side keeps the best of four runs from k-means++ seeds.
- The cost of two principal geodesics is the squared residual, in the tangent space or on the manifold, once
  they are transported to the converged mean. Both peers have only the tangent approximation, so the exact
  row has no speed target.
- The spline's cost is the squared distance from the planted curve. Ours chooses its smoothness. The peer
  is a cubic Bézier spline of two segments.
- The mean trend's cost is the squared distance from the subjects' own geodesics, integrated over time.
  The peer fits all the subjects under `vmap`, and takes their mean in its `Bezierfold`.
"""

import contextlib
import io
import logging
import random
from collections.abc import Callable, Iterator
from functools import cache, partial

import numpy as np
import torch

from geo_skeleton import KendallShapeSpace, statistics

from ..cell import Cell
from .geomstats_adapter import scattered, stock_space

SPACE = KendallShapeSpace(25, 3)


@cache
def _morphomatics():
    import jax

    jax.config.update("jax_enable_x64", True)
    from morphomatics.manifold import Kendall

    return jax, Kendall((25, 3))


def _tensor(values) -> torch.Tensor:
    return values if isinstance(values, torch.Tensor) else torch.from_numpy(np.array(values))


def _posed(shapes: np.ndarray) -> np.ndarray:
    turns = np.linalg.qr(np.random.default_rng(1).normal(size=(len(shapes), 3, 3))).Q
    turns[:, 0] *= np.linalg.det(turns)[:, None]
    return SPACE.projx(_tensor(shapes @ turns)).numpy()


def _cell(operation: str, case: str, cost: Callable, ours: Callable, peers: dict, least: float = 10) -> Cell:
    costs = [float(cost(_tensor(call()))) for call in (ours, *peers.values())]
    ratio = costs[0] / np.nanmin(costs[1:])
    if not ratio <= 1 + 1e-9:
        raise SystemExit(f"{operation}, {case}: our cost is {ratio:.10f} of the best peer's")
    return Cell(operation, f"{case}; cost {ratio:.6f}", ours, peers, speedup={"": least} if least else {})


def _median(n: int) -> Cell:
    from geomstats.learning.geometric_median import GeometricMedian
    from morphomatics import stats

    (jax, kendall), stock, x = _morphomatics(), stock_space(25, 3), scattered(n, 25, 3)
    array = jax.numpy.asarray(x)
    peers = {
        "geomstats": lambda: GeometricMedian(stock).fit(x).estimate_,
        "morphomatics": lambda: stats.GeometricMedian.compute(kendall, array).block_until_ready(),
    }
    ours = partial(statistics.geometric_median, SPACE, x)
    return _cell("geometric_median", f"{n:,}", lambda c: SPACE.dist(c, _tensor(x)).sum(), ours, peers)


def _k_means(n: int) -> Cell:
    from geomstats.learning.kmeans import RiemannianKMeans

    rng, stock = np.random.default_rng(0), stock_space(25, 3)
    kinds = rng.normal(size=(25, 3)) + 0.3 * rng.normal(size=(4, 25, 3))
    x = _posed(kinds[np.arange(n) % 4] + 0.2 * rng.normal(size=(n, 25, 3)))

    def peer():
        random.seed(0)
        np.random.seed(0)
        runs = [RiemannianKMeans(stock, 4, init="kmeans++").fit(x) for _ in range(4)]
        return min(runs, key=lambda run: run.inertia_).cluster_centers_

    def cost(centres):
        return SPACE.dist2(centres[:, None], _tensor(x)).amin(0).sum()

    return _cell(
        "k_means", f"{n:,}", cost, lambda: statistics.k_means(SPACE, x, 4).centres, {"geomstats": peer}
    )


def _principal(n: int, exact: bool) -> Cell:
    from geomstats.learning.pca import TangentPCA
    from morphomatics import stats

    (jax, kendall), stock, rng = _morphomatics(), stock_space(25, 3), np.random.default_rng(0)
    modes = np.tensordot(rng.normal(size=(n, 2)) * [0.3, 0.15], rng.normal(size=(2, 25, 3)), 1)
    x = _posed(rng.normal(size=(25, 3)) + modes + 0.1 * rng.normal(size=(n, 25, 3)))
    array = jax.numpy.asarray(x)

    def ours():
        fit = statistics.principal_geodesics(SPACE, x, exact=exact)
        return torch.cat([fit.mean[None], fit.directions])

    def geomstats():
        fit = TangentPCA(stock, 2).fit(x)
        return np.concatenate([fit.base_point_[None], fit.components_.reshape(2, 25, 3)])

    def morphomatics():
        fit = stats.PrincipalGeodesicAnalysis(kendall, array)
        return np.concatenate([fit.mean[None], fit.modes[:2]])

    def cost(found):
        mean, points = statistics.frechet_mean(SPACE, x), _tensor(x)
        axes = torch.linalg.qr(SPACE.transp(found[0], mean, found[1:]).flatten(1).T).Q.T.reshape(2, 25, 3)
        fit = statistics.PrincipalGeodesics(SPACE, mean, axes, torch.ones(2), 1.0, exact)
        if exact:
            return SPACE.dist2(fit.reconstruct(fit.project(x)), points).sum()
        return SPACE.dist2(mean, points).sum() - fit.project(x).square().sum()

    name, peers = "exact" if exact else "tangent", {"geomstats": geomstats, "morphomatics": morphomatics}
    return _cell(f"principal_geodesics, {name}", f"{n:,}", cost, ours, peers, 0 if exact else 10)


def _spline(n: int) -> Cell:
    from morphomatics.geom import BezierSpline
    from morphomatics.stats import RiemannianRegression

    (jax, kendall), rng, times = _morphomatics(), np.random.default_rng(0), np.linspace(0, 2, n)
    waves = np.stack([np.ones(n), 0.2 * np.sin(np.pi * times), 0.2 * np.cos(4 * times)], 1)
    truth = np.tensordot(waves, rng.normal(size=(3, 25, 3)), 1)
    x = _posed(truth + 0.1 * rng.normal(size=truth.shape))
    array, clock = jax.numpy.asarray(x), jax.numpy.asarray(times)

    def peer():
        return RiemannianRegression(kendall, array, clock, 3, 2, step_size=1.5).trend.control_points

    evaluate = jax.jit(lambda controls: jax.vmap(BezierSpline(kendall, controls).eval)(clock))
    return _cell(
        "smoothing_spline",
        f"{n:,}",
        lambda fitted: SPACE.dist2(fitted, _tensor(truth)).sum(),
        lambda: statistics.smoothing_spline(SPACE, times, x).predict(times),
        {"morphomatics": lambda: evaluate(peer()).block_until_ready()},
    )


def _trend(count: int, visits: int) -> Cell:
    from morphomatics.manifold import Bezierfold
    from morphomatics.stats import RiemannianRegression

    (jax, kendall), rng, times = _morphomatics(), np.random.default_rng(0), np.linspace(0, 1, visits)
    starts = rng.normal(size=(25, 3)) + 0.1 * rng.normal(size=(count, 1, 25, 3))
    slopes = 0.3 * rng.normal(size=(25, 3)) + 0.05 * rng.normal(size=(count, 1, 25, 3))
    x = (starts + times[:, None, None] * slopes).reshape(-1, 25, 3)
    x = _posed(x + 0.02 * rng.normal(size=x.shape))
    array, clock = jax.numpy.asarray(x.reshape(count, visits, 25, 3)), jax.numpy.asarray(times)
    curves = Bezierfold(kendall, 1, 1)

    def one(y):
        ends = jax.numpy.stack([y[0], kendall.wellpos(y[0], y[-1])])
        return RiemannianRegression.fit(kendall, y, clock, ends, 1, 1)

    compiled = jax.jit(lambda y: curves.metric.mean(curves, jax.vmap(one)(y))[0])

    def peer():
        with contextlib.redirect_stdout(io.StringIO()):  # It prints every iteration.
            return compiled(array).block_until_ready()

    fit = partial(
        statistics.hierarchical_regression, SPACE, np.tile(times, count), x, np.arange(len(x)) // visits
    )
    grid = (torch.arange(200, dtype=torch.float64) + 0.5) / 200
    tracks = torch.stack([subject.predict(grid) for subject in fit().subjects.values()])
    return _cell(
        "hierarchical_regression",
        f"{count:,} subjects × {visits}",
        lambda ends: SPACE.dist2(SPACE.geodesic(grid, *ends), tracks).sum(),
        lambda: fit().predict([0, 1]),
        {"morphomatics": peer},
    )


def cells() -> Iterator[Cell]:
    logging.disable(logging.WARNING)  # geomstats logs each early stop.
    for n in (100, 6400):
        yield _median(n)
        yield _principal(n, exact=False)
    yield _principal(1000, exact=True)
    for n in (100, 1000):
        yield _k_means(n)
    yield _spline(200)
    yield _trend(20, 8)
