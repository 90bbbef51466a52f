"""Flatten every motion by each method, and measure what that costs."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import perf_counter

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from ..datasets import MotionSet, Store, fingerprint, has_shape, load, prepare
from ..errors import InputError
from ..io import StrPath
from ..manifolds import KendallShapeSpace, PreShapeSpace
from ..nn import DML_VARIANTS, DistortionMinimization
from ..statistics.trajectories import fill_gaps, roll, transport_steps, unroll
from ._fit import fit_dml, flat_distances
from ._results import LADDER, LOG_MAP, Comparison, Scores, check_folder

_Space = PreShapeSpace | KendallShapeSpace

_RUNGS = (1, 2, 4, 8, 16, 32)
_MAX_FRAMES, _MAX_RUNGS = 512, 1000
#: Sequences, evenly spread over the set, that fit each alpha and that measure the ladder's convergence.
_FIT_SAMPLE, _LADDER_SAMPLE = 256, 64
#: Numbers in the largest tensor of a batch, and points in a scatter plot.
_BATCH, _POINTS = 2**19, 2000
#: Radians between frames that the rounding of float32 input can explain.
_STILL = 1e-6


def compare(
    data: MotionSet | StrPath | None = None,
    out: StrPath | None = None,
    *,
    num_frames: int = 50,
    reference: int = 0,
    n_rungs: int = 4,
    progress: bool = False,
) -> Comparison:
    """Compare the log map, the four DML variants and the pole ladder, on the sphere and in shape space.

    The subjects are dealt into two halves, and each half is scored with the alphas fitted on the other.

    Args:
        data: a MotionSet, or a path for ``datasets.load``; by default, the synthetic exercises.
        out: a folder for ``results.json`` and the figures.
        num_frames: the length to which each motion is resampled.
        reference: the frame, after resampling, whose tangent space receives the motion.
        n_rungs: rungs of the pole ladder.
        progress: show bars on a terminal.
    """
    if not 2 <= num_frames <= _MAX_FRAMES:
        raise InputError(f"the number of frames must be between 2 and {_MAX_FRAMES}, got {num_frames}")
    if not -num_frames <= reference < num_frames:
        raise InputError(f"the reference must be one of {num_frames} frames, counted from 0; got {reference}")
    if not 1 <= n_rungs <= _MAX_RUNGS:
        raise InputError(f"the number of rungs must be between 1 and {_MAX_RUNGS}, got {n_rungs}")
    if out is not None:
        check_folder(out)
    data = data if isinstance(data, MotionSet) else load(data, progress=progress)
    if len(data) < 2:
        raise InputError(f"{data.name}: needs two sequences or more, to fit alpha on some and score others")
    motions = prepare(data, num_frames, progress=progress)
    k, m = motions.shape[-2:]
    subjects, rank = np.unique(data.subjects, return_inverse=True)
    side = (rank if len(subjects) > 1 else np.arange(len(data))) % 2
    halves = [np.flatnonzero(side == half) for half in (0, 1)]
    size = max(1, _BATCH // (num_frames * max(num_frames, k * m)))

    spaces = {"pre-shape sphere": PreShapeSpace(k, m), "shape space": KendallShapeSpace(k, m)}
    trials = {name: _Trial(space, reference % num_frames, n_rungs) for name, space in spaces.items()}
    sample = _curves(motions, _spread(np.arange(len(data)), _LADDER_SAMPLE))
    # This comes first, so that the kernels are loaded before anything is timed.
    ladder_errors = {name: trial.ladder_errors(sample) for name, trial in trials.items()}
    with tqdm(total=len(data), desc="Comparing", disable=None if progress else True, leave=False) as bar:
        for fitted, scored in (halves, halves[::-1]):
            sample = _curves(motions, _spread(fitted, _FIT_SAMPLE))
            for trial in trials.values():
                trial.fit(sample)
            for batch in np.split(scored, range(size, len(scored), size)):
                curves = _curves(motions, batch)
                for trial in trials.values():
                    trial.score(curves, points=-(-_POINTS * len(batch) // len(data)))
                bar.update(len(batch))
    if not all(trial.moves() for trial in trials.values()):
        raise InputError(f"{data.name}: no sequence changes its shape, so there is nothing to flatten")

    result = Comparison(
        name=data.name,
        digest=fingerprint(data.sequences),
        synthetic=data.synthetic,
        num_sequences=len(data),
        num_frames=num_frames,
        reference=reference % num_frames,
        n_rungs=n_rungs,
        halves=[subjects[half::2].tolist() for half in (0, 1)] if len(subjects) > 1 else None,
        scores={name: trial.scores() for name, trial in trials.items()},
        ladder_errors=ladder_errors,
        alphas={name: dict(trial.alphas) for name, trial in trials.items()},
        pairs={name: {k: np.hstack(v) for k, v in trial.pairs.items()} for name, trial in trials.items()},
    )
    if out is not None:
        result.save(out)
    return result


def _spread(indices: np.ndarray, count: int) -> np.ndarray:
    """A fixed random sample; a stride could fall in step with the classes."""
    return np.sort(np.random.default_rng(0).permutation(indices)[:count])


def _curves(motions: np.ndarray | Store, indices: np.ndarray) -> Tensor:
    """Pre-shapes (N, T, k, m) in float64, of the body that each recording shows for longest."""
    bodies = motions[indices]
    present = has_shape(bodies)
    rows, main = np.arange(len(bodies)), present.sum(1).argmax(1)
    sphere, curves = PreShapeSpace(*bodies.shape[-2:]), torch.from_numpy(bodies[rows, :, main]).double()
    return sphere.projx(curves) if present[rows, :, main].all() else fill_gaps(sphere, curves)


def _squares(values: Tensor) -> float:
    flat = values.flatten()
    return float(flat @ flat)


@dataclass
class _Trial:
    """All methods on one space, with running sums of their squared errors."""

    space: _Space
    reference: int
    n_rungs: int
    layers: dict[str, DistortionMinimization] = field(default_factory=dict)
    alphas: dict[str, list[np.ndarray]] = field(default_factory=lambda: defaultdict(list))
    pairs: dict[str, list[np.ndarray]] = field(default_factory=lambda: defaultdict(list))
    by_sequence: dict[str, list[Tensor]] = field(default_factory=lambda: defaultdict(list))
    seconds: dict[tuple[str, str], float] = field(default_factory=lambda: defaultdict(float))
    errors: dict[str, np.ndarray] = field(default_factory=lambda: defaultdict(lambda: np.zeros(5)))
    totals: np.ndarray = field(default_factory=lambda: np.zeros(5))
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))

    @contextmanager
    def _timing(self, method: str, stage: str = "flatten") -> Iterator[None]:
        start = perf_counter()
        yield
        self.seconds[method, stage] += perf_counter() - start

    def ladder_errors(self, curves: Tensor) -> dict[int, float]:
        exact = transport_steps(self.space, curves, self.reference)
        ladders = {n: transport_steps(self.space, curves, self.reference, n_rungs=n) for n in _RUNGS}
        return {n: (_squares(steps - exact) / (_squares(exact) or 1)) ** 0.5 for n, steps in ladders.items()}

    def fit(self, curves: Tensor) -> None:
        logs = self.space.logmap(curves[:, self.reference, None], curves)
        distances = self.space.cdist(curves, curves)
        for variant in DML_VARIANTS:
            method = f"DML {variant}"
            with self._timing(method, "fit"):
                self.layers[method] = fit_dml(variant, logs, distances)
            self.alphas[method].append(self.layers[method].alpha[..., 0].numpy())

    def score(self, curves: Tensor, points: int) -> None:
        space, (count, frames) = self.space, curves.shape[:2]
        base = curves[:, self.reference, None]
        true = space.cdist(curves, curves)
        radii, steps = space.dist(base, curves), space.dist(curves[:, :-1], curves[:, 1:])
        self.totals += _squares(radii), _squares(steps), _squares(true), count * frames, count * frames
        sizes = true.flatten(1).norm(dim=1)
        chosen = tuple(self.rng.integers(limit, size=points) for limit in true.shape)

        def measure(method: str, flat: Tensor, inverse: Callable[[Tensor], Tensor] | None = None) -> None:
            distances = flat_distances(flat)
            self.pairs[method].append(np.array([true[chosen].numpy(), distances[chosen].numpy()]))
            misfits = distances.sub_(true).flatten(1).norm(dim=1)
            self.by_sequence[method].append((misfits / sizes)[sizes > _STILL * frames])
            # A scale for each joint takes a vector out of the tangent space.
            poses = _squares(space.dist(curves, space.expmap(base, space.proju(base, flat))))
            self.errors[method] += (
                _squares(flat.flatten(2).norm(dim=2) - radii),
                _squares(flat.diff(dim=1).flatten(2).norm(dim=2) - steps),
                _squares(misfits),
                poses,
                poses if inverse is None else _squares(space.dist(curves, inverse(flat))),
            )

        with self._timing(LOG_MAP):
            logs = space.logmap(base, curves)
        measure(LOG_MAP, logs)
        for method, layer in self.layers.items():
            with self._timing(method):
                flat = layer(logs)
            measure(method, flat, lambda flat, alpha=layer.alpha: space.expmap(base, flat / alpha))  # type: ignore[misc]
        with self._timing(LADDER):
            flat = unroll(space, curves, self.reference, n_rungs=self.n_rungs)
        measure(LADDER, flat, lambda flat: roll(space, curves[:, 0], flat, base[:, 0]))

    def moves(self) -> bool:
        return any(map(len, self.by_sequence[LOG_MAP]))

    def scores(self) -> dict[str, Scores]:
        result = {}
        for method, errors in self.errors.items():
            shared = self.seconds[LOG_MAP, "flatten"] if method in self.layers else 0
            times = shared + self.seconds[method, "flatten"], self.seconds[method, "fit"]
            pooled = np.sqrt(errors / self.totals).tolist()
            median = float(np.median(torch.cat(self.by_sequence[method]).numpy()))
            result[method] = Scores._make([*pooled[:3], median, *pooled[3:], *times])
        return result
