"""Morphometric analyses of synthetic 3D specimens, from raw landmarks to the result, on one thread.

geomorph 4.0.8 was not run beside these. Its times come from another run, on one core of a like machine and
on other data of the same size: 94 s and 74 s for nine passes of sliding, 11.4 s for the ANOVA and 4.7 s
for the PLS. The targets are a twentieth of the first two and a fiftieth of the others. The specimens are
domes with 20 fixed landmarks, four curves and a surface, whose variation is smooth, or else independent
noise, which is the hardest case for the PLS. Our sliding runs until it converges.
"""

import resource
import sys
from collections.abc import Iterator
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from geo_skeleton import morphometrics

from ..cell import Cell

FORMULA = "log(size) + sex * site"


def domes(n: int, k: int) -> tuple[np.ndarray, list[list[int]], list[int]]:
    """Specimens whose semilandmarks lie at uneven steps, and their curves and surface."""
    rng, rim = np.random.default_rng(0), k // 15 * 4 + 4
    spiral = np.arange(k - rim) + 0.5
    radius = np.r_[np.ones(rim), 0.95 * np.sqrt(spiral / len(spiral))]
    angle = np.r_[np.arange(rim) * 2 * np.pi / rim, 2.39996 * spiral]
    curves = [
        [index % rim for index in range(start, start + rim // 4 + 1)] for start in range(0, rim, rim // 4)
    ]
    inside = np.arange(rim, k)
    surface = np.setdiff1d(inside, inside[np.linspace(0, len(inside) - 1, 16).astype(int)])
    sliders = [index for curve in curves for index in curve[1:-1]]
    angles = np.tile(angle, (n, 1))
    angles[:, sliders] += rng.uniform(-0.3, 0.3, (n, len(sliders))) * 2 * np.pi / rim
    plane = radius[:, None] * np.stack([np.cos(angles), 0.8 * np.sin(angles)], -1)
    plane[:, surface] += rng.uniform(-0.3, 0.3, (n, len(surface), 2)) * np.sqrt(2.5 / k)
    points = np.dstack([plane, 0.6 * np.exp(-np.square(plane).sum(-1))])
    waves = np.sin(points @ rng.normal(0, 1.5, (3, 12)) + rng.uniform(0, 7, 12))
    points += waves @ rng.normal(0, 0.015, (n, 12, 3)) + rng.normal(0, 0.001, points.shape)
    return points * rng.lognormal(3, 0.2, (n, 1, 1)), curves, surface.tolist()


def factors(n: int) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(1)
    return {"sex": rng.choice(["f", "m"], n), "site": rng.choice(["a", "b"], n)}


def halves(points: np.ndarray) -> object:
    return morphometrics.two_block_pls(points[:, ::2], points[:, 1::2])


def large_study() -> None:
    """Stop the suite if its process has passed 4 GB by the end of the largest analyses."""
    points = domes(5000, 1000)[0]
    morphometrics.procrustes_anova(points, FORMULA, factors(5000))
    halves(points)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e9 if sys.platform == "darwin" else 1e9 / 1024
    )
    print(f"Peak memory: {peak:.2f} GB; the target is under 4 GB", file=sys.stderr)
    if peak >= 4:
        raise SystemExit(1)


def cells() -> Iterator[Cell]:
    with threadpool_limits(1):
        smooth, rng = domes(500, 100)[0], np.random.default_rng(0)
        noise = smooth[0] + rng.normal(0, 0.1, smooth.shape)
        for name, points in ("smooth", smooth), ("noise", noise):
            case = f"500 × 100, {name}, 999 shuffles"
            anova = partial(morphometrics.procrustes_anova, points, FORMULA, factors(500))
            yield Cell("ANOVA, four terms", case, anova, seconds=11.4 / 50, threads=1)
            yield Cell("PLS of two halves", case, partial(halves, points), seconds=4.7 / 50, threads=1)
        points, curves, surface = domes(200, 300)
        for criterion, seconds in ("bending", 94), ("procrustes", 74):
            slide = partial(morphometrics.slide_semilandmarks, points, curves, surface, criterion=criterion)
            yield Cell(
                f"Sliding, {criterion}", "200 × 300", slide, seconds=seconds / 20, threads=1, once=True
            )
        yield Cell("Fit, ANOVA and PLS", "5,000 × 1,000, smooth", large_study, threads=1, once=True)
