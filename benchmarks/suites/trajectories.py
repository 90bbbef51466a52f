"""Trajectories, time warping and the trajectory classifier, on synthetic float64 motions of 20 joints.

No peer library has these operations. The "plain torch" baselines run the same algorithms on a shape space
written with a batched SVD, whose transport is one rung of the pole ladder: cheaper than our exact transport,
and less accurate. Their time warp is the same dynamic programme in NumPy, a row at a time; it gets ready-made
fields, where our time includes making them. The classifier's baseline is extra trees on per-joint statistics
of the pre-shapes and their differences, which is less accurate. `mean_motion` has no baseline.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
import torch
from sklearn.ensemble import ExtraTreesClassifier

from geo_skeleton import KendallShapeSpace, datasets, statistics
from geo_skeleton.learning import TrajectoryClassifier
from geo_skeleton.statistics._elastic import _MOVES, _SHARES

from ..cell import DATA, Cell

SPACE = KendallShapeSpace(20, 3)


def _dot(x, y):
    return (x * y).sum((-2, -1), keepdim=True)


class _PlainSpace:
    def projx(self, x):
        x = x - x.mean(-2, keepdim=True)
        return x / _dot(x, x).sqrt()

    def rotation(self, x, y):
        u, _, vt = torch.linalg.svd(y.mT @ x)
        return torch.cat([u[..., :-1], u[..., -1:] * torch.linalg.det(u @ vt)[..., None, None]], -1) @ vt

    def logmap(self, x, y):
        y = y @ self.rotation(x, y)
        cosine = _dot(x, y).clamp(max=1)
        return (y - cosine * x) / torch.sinc(cosine.acos() / torch.pi)

    def expmap(self, x, v):
        angle = _dot(v, v).sqrt()
        return self.projx(angle.cos() * x + torch.sinc(angle / torch.pi) * v)

    def geodesic(self, t, x, y):
        x = self.projx(x)
        return self.expmap(x, t[..., None, None] * self.logmap(x, self.projx(y)))

    def transp(self, x, y, v):
        middle = self.expmap(x, self.logmap(x, y) / 2)
        return -self.logmap(y, self.expmap(middle, -self.logmap(middle, self.expmap(x, v))))


def _motions(count: int, frames: int) -> torch.Tensor:
    generator = torch.Generator().manual_seed(0)
    pose, waves = (torch.randn(*n, 20, 3, dtype=torch.float64, generator=generator) for n in [(), (count, 5)])
    phases = torch.cos(torch.linspace(0, torch.pi, frames, dtype=torch.float64)[:, None] * torch.arange(5))
    return SPACE.projx(pose + 0.12 * torch.einsum("tw,nwkm->ntkm", phases, waves))


def _plain_warp(x: np.ndarray, y: np.ndarray) -> float:
    products, best = x @ y.T, np.zeros((len(x) + 1, len(y) + 1))
    for i in range(1, len(x) + 1):
        for (rows, columns), shares in zip(_MOVES[:-1], _SHARES, strict=False):
            if rows <= i:
                gain = best[i - rows, : len(y) + 1 - columns].copy()
                for p, q in zip(*shares.nonzero(), strict=True):
                    gain += shares[p, q] * products[i - 1 - p, columns - 1 - q : len(y) - q]
                np.maximum(best[i, columns:], gain, out=best[i, columns:])
        np.maximum.accumulate(best[i], out=best[i])
    return np.sqrt(max(np.square(x).sum() + np.square(y).sum() - 2 * best[-1, -1], 0))


def _curve_cells(count: int, frames: int) -> Iterator[Cell]:
    x, plain = _motions(count, frames), _PlainSpace()
    flat, gaps = statistics.unroll(SPACE, x), x.clone()
    gaps[:, 5::7] = 0
    jobs = {
        "resample": lambda space: statistics.resample(space, x, 48),
        "fill_gaps": lambda space: statistics.fill_gaps(space, gaps),
        "remove_rotation": lambda space: statistics.remove_rotation(space, x),
        "transport_steps": lambda space: statistics.transport_steps(space, x),
        "unroll": lambda space: statistics.unroll(space, x),
        "roll": lambda space: statistics.roll(space, x[:, 0], flat),
        "replay": lambda space: statistics.replay(space, x, x[0, -1]),
        "square_root_velocity": lambda space: statistics.square_root_velocity(space, x),
    }
    if count == 1:
        jobs["unroll along the curve"] = lambda space: statistics.unroll(space, x, along_curve=True)
    for name, job in jobs.items():
        case = f"{count} × {frames} frames"
        yield Cell(name, case, partial(job, SPACE), {"plain torch": partial(job, plain)}, floor=x.clone)


def _warping_cells() -> Iterator[Cell]:
    x = _motions(500, 64)
    fields = (statistics.square_root_velocity(SPACE, x[:20], x[0, 0]) / 63**0.5).flatten(2).numpy()
    pair = {"plain NumPy": lambda: _plain_warp(fields[0], fields[1])}
    for job in (statistics.warped_distance, statistics.warping_path, statistics.time_warp):
        yield Cell(job.__name__, "2 × 64 frames", partial(job, SPACE, x[0], x[1]), pair)
    yield Cell(
        "warped_cdist",
        "20 × 64 frames",
        lambda: statistics.warped_cdist(SPACE, x[:20]),
        {"plain NumPy": lambda: [_plain_warp(a, b) for n, a in enumerate(fields) for b in fields[:n]]},
    )
    yield Cell(
        "warped_cdist", "500 × 64 frames", lambda: statistics.warped_cdist(SPACE, x), seconds=10, once=True
    )
    for count in (10, 500):
        yield Cell("mean_motion", f"{count} × 64 frames", partial(statistics.mean_motion, SPACE, x[:count]))


def _joint_statistics(sequence: np.ndarray) -> np.ndarray:
    shapes = KendallShapeSpace(*sequence.shape[-2:]).projx(torch.from_numpy(sequence)).flatten(1)
    shapes = shapes[shapes.isfinite().all(1)].numpy()
    signals = (shapes, np.diff(shapes, axis=0))
    return np.concatenate([f(s, axis=0) for s in signals for f in (np.mean, np.std, np.min, np.max)])


def _classifier_cell(data: datasets.MotionSet, seconds: float | None = None) -> Cell:
    split = datasets.splits(data)[0]
    train, test = data.subset(split.train), data.subset(split.test)

    def ours():
        return (
            TrajectoryClassifier().fit(train.sequences, train.labels, train.subjects).predict(test.sequences)
        )

    def trees():
        known, new = ([_joint_statistics(sequence) for sequence in part.sequences] for part in (train, test))
        return ExtraTreesClassifier(500, random_state=0).fit(known, train.labels).predict(new)

    case = f"{data.name}, {len(train)} + {len(test)} sequences"
    return Cell("TrajectoryClassifier, fit and predict", case, ours, {"extra trees": trees}, seconds=seconds)


def cells() -> Iterator[Cell]:
    for size in [(1, 64), (200, 64)]:
        yield from _curve_cells(*size)
    yield from _warping_cells()
    yield _classifier_cell(datasets.synthetic_exercises(subjects=4, repetitions=2))
    for frames in (3_000, 10_000):
        fit = partial(TrajectoryClassifier().fit, list(_motions(6, frames).numpy()), [0, 1] * 3)
        yield Cell("TrajectoryClassifier, fit", f"6 × {frames} frames", fit)
    if (DATA / "msr-action3d").is_dir():
        yield _classifier_cell(datasets.load(DATA / "msr-action3d"), seconds=30)
