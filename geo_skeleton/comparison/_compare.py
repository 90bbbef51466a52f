"""Flatten every motion by each method, and measure what that costs."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from torch import Tensor
from tqdm import tqdm

from ..datasets import MotionSet, fingerprint, from_sequences, load
from ..errors import InputError
from ..io import StrPath
from ._batch import STILL, Batch, resampled
from ._files import check_folder
from ._own import Method, check_methods
from ._results import Comparison
from ._scores import scores, spread
from ._spaces import DEFAULT, Space, chosen_spaces
from ._trial import Trial, ladder_errors

_MAX_FRAMES, _MAX_RUNGS = 512, 1000
#: Sequences of each half that are fitted on and that are rescaled, and of all that measure the ladder.
_FIT_SAMPLE, _RESCALED_SAMPLE, _LADDER_SAMPLE = 256, 16, 64
#: Numbers in the largest tensor of a batch, and points in a scatter plot.
_BATCH, _POINTS = 2**19, 2000


def compare(
    data: MotionSet | StrPath | np.ndarray | Tensor | Sequence[Any] | None = None,
    out: StrPath | None = None,
    *,
    methods: Mapping[str, Method] | None = None,
    spaces: str | Sequence[str] = DEFAULT,
    num_frames: int = 50,
    reference: int | str = 0,
    n_rungs: int = 4,
    progress: bool = False,
) -> Comparison:
    """Score ways to flatten motions, by default on the pre-shape sphere and in shape space.

    The built-in rows are the log map at the reference and at the mean, the four DML variants, and the
    summed steps after the pole ladder, exact transport and the ladder along the curve. The subjects are
    dealt into two halves, and each half is scored with what was fitted on the other.

    Args:
        data: a MotionSet, a path for ``datasets.load``, an array ``(n, T, k, m)`` or a list of arrays
            ``(T_i, k, m)``; by default, the synthetic exercises.
        out: a folder for ``results.json`` and the figures.
        methods: further rows, by name. ``method(space, curves, base)`` takes float64 pre-shapes
            ``(n, T, k, m)`` and ``(n, 1, k, m)``, and returns flat curves ``(n, T, k, m)`` whose origin
            stands for ``base``. It may have ``fit(space, curves, base)``, which is called on a copy for
            each space and half, and ``inverse(space, flat, base)``, which returns the curves.
        spaces: any of "pre-shape sphere", "shape space", "reflection shape space", "size-and-shape" and
            "reflection size-and-shape". In the last two all frames are divided by the data's mean size.
        num_frames: the length T to which each motion is resampled, along geodesics.
        reference: the frame, after resampling, whose tangent space receives the motion, or ``"mean"``
            for the motion's own Fréchet mean.
        n_rungs: rungs of the pole ladder.
        progress: show bars on a terminal.

    Returns:
        A `Comparison`, which prints as tables.

    Example::

        result = compare(methods={"mine": lambda space, curves, base: space.logmap(base, curves)})
        print(result.scores["shape space"]["mine"].all_pairs)
    """
    num_frames = _whole("the number of frames", num_frames, 2, _MAX_FRAMES)
    n_rungs = _whole("the number of rungs", n_rungs, 1, _MAX_RUNGS)
    if not (isinstance(reference, str) and reference == "mean"):
        reference = (
            _whole('a reference other than "mean"', reference, -num_frames, num_frames - 1) % num_frames
        )
    methods = {} if methods is None else methods
    check_methods(methods)
    kinds = chosen_spaces(spaces)
    if out is not None:
        check_folder(out)
    motions = _as_motions(data, progress)
    if len(motions) < 2:
        raise InputError(f"{motions.name}: needs two sequences or more, to fit on some and score the others")

    everyone = np.arange(len(motions))
    subjects, rank = np.unique(motions.subjects, return_inverse=True)
    units = rank if len(subjects) > 1 else everyone
    halves = [np.flatnonzero(units % 2 == half) for half in (0, 1)]
    k, m = motions.sequences[0].shape[-2:]
    size = max(1, _BATCH // (num_frames * max(num_frames // 2, k * m)))

    def batch(space: Space, unit: float, indices: np.ndarray) -> Batch:
        names = [motions.names[index] for index in indices]
        return Batch(space, resampled(space, motions, indices, num_frames).div_(unit), names, reference)

    trials, ladders = {}, {}
    with tqdm(
        total=len(kinds) * len(motions), desc="Comparing", disable=None if progress else True, leave=False
    ) as bar:
        # One space at a time: a plain function with a `fit` can hold only one fitted state.
        for name, kind in kinds.items():
            space, unit = kind(k, m), 1.0
            if not space.compact:
                curves = batch(space, unit, _sample(everyone, _FIT_SAMPLE)).curves
                unit = float(space.centroid_size(curves).mean())
            take = partial(batch, space, unit)
            trials[name] = Trial(len(motions), methods, n_rungs)
            _run(trials[name], take, halves, size, bar)
            if trials[name].sizes.max() <= STILL:
                raise InputError(
                    f"{motions.name}: no sequence changes its shape, so there is nothing to flatten"
                )
            ladders[name] = ladder_errors(take(_sample(everyone, _LADDER_SAMPLE)))

    by_sequence = {name: trial.by_sequence() for name, trial in trials.items()}
    result = Comparison(
        name=motions.name,
        digest=fingerprint(motions.sequences),
        synthetic=motions.synthetic,
        num_sequences=len(motions),
        num_frames=num_frames,
        reference=reference,
        n_rungs=n_rungs,
        halves=[subjects[half::2].tolist() for half in (0, 1)] if len(subjects) > 1 else None,
        scores={
            name: {
                row: scores(trial.sums[row], each, trial.seconds[row], trial.fit_seconds[row])
                for row, each in by_sequence[name].items()
            }
            for name, trial in trials.items()
        },
        spread={
            name: {
                row: spread(trial.sums[row], each, units, motions.names)
                for row, each in by_sequence[name].items()
            }
            for name, trial in trials.items()
        },
        by_sequence=by_sequence,
        sizes={name: trial.sizes for name, trial in trials.items()},
        by_size={name: trial.by_size() for name, trial in trials.items()},
        ladder_errors=ladders,
        alphas={name: dict(trial.alphas) for name, trial in trials.items()},
        fitted={name: dict(trial.fitted) for name, trial in trials.items()},
        pairs={name: trial.pairs() for name, trial in trials.items()},
    )
    if out is not None:
        result.save(out)
    return result


def _run(
    trial: Trial, take: Callable[[np.ndarray], Batch], halves: list[np.ndarray], size: int, bar: tqdm
) -> None:
    """Score each half, ``size`` sequences at a time, after fitting on the other."""
    total = sum(map(len, halves))
    for fitted, scored in (halves, halves[::-1]):
        trial.fit(take(_sample(fitted, _FIT_SAMPLE)))
        # This comes first, so that the kernels are loaded before anything is timed.
        trial.score_rescaled(take(_sample(scored, _RESCALED_SAMPLE)))
        for indices in np.array_split(scored, -(-len(scored) // size)):
            trial.score(take(indices), indices, points=-(-_POINTS * len(indices) // total))
            bar.update(len(indices))


def _whole(what: str, value: Any, least: int, most: int) -> int:
    if not (isinstance(value, Integral) and least <= int(value) <= most):
        raise InputError(f"{what} must be a whole number from {least} to {most}, got {value!r}")
    return int(value)


def _as_motions(data: Any, progress: bool) -> MotionSet:
    if isinstance(data, MotionSet):
        return data
    if data is None or isinstance(data, str | os.PathLike):
        return load(data, progress=progress)
    if not hasattr(data, "__len__") or getattr(data, "ndim", 4) in (0, 2, 3):
        found = f"shape {tuple(data.shape)}" if hasattr(data, "shape") else type(data).__name__
        raise InputError(
            f"expected motions (n, T, k, m), a list of (T, k, m), a MotionSet or a path; got {found}"
        )
    return from_sequences([s.double().numpy(force=True) if isinstance(s, Tensor) else s for s in data])


def _sample(indices: np.ndarray, count: int) -> np.ndarray:
    """A fixed random sample; a stride could fall in step with the classes."""
    return np.sort(np.random.default_rng(0).permutation(indices)[:count])
