"""Many runs, spread by joblib, each kept on disk as it finishes."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import numpy as np
import torch
from tqdm import tqdm

from .._fuse import one_thread
from ..datasets import MotionSet, Split
from ..errors import InputError
from ..io import atomic_write
from .classifier import build_model
from .outcome import Outcome
from .recipe import TRAJECTORY, Recipe, Task
from .training import data_digest, digest, fit_rows, prepare_inputs

#: Raise it when the file of a run changes, or the result that a recipe gives.
_VERSION = 1


class _Run(NamedTuple):
    recipe: Recipe
    split: Split
    seed: int


class Selection(NamedTuple):
    """The result of `Sweep.select`."""

    #: Each candidate's outcome on subjects held out from the training sets.
    validation: dict[str, Outcome]
    #: The candidate that each fold chose.
    choices: dict[str, str]
    #: The outcome of those choices on the test sets.
    test: Outcome


class Sweep:
    """Trains and tests recipes on the splits of one data set.

    A run uses one thread and its own seed, so its result does not depend on where it runs: for the
    sweep's seed ``s``, split ``i`` of ``n`` trains with ``s * n + i``, whatever the recipe. Inside
    ``joblib.parallel_config(backend="dask")``, or "ray", the runs go to that cluster. With ``folder``,
    each finished run is stored under a digest of its data, split, recipe and seed, and never run again.
    """

    def __init__(
        self,
        data: MotionSet,
        splits: Sequence[Split],
        *,
        folder: str | os.PathLike[str] | None = None,
        n_jobs: int = -1,
        device: str = "cpu",
        progress: bool = False,
    ) -> None:
        self.data, self.splits = data, list(splits)
        self.folder = None if folder is None else Path(folder)
        self.n_jobs, self.device, self.progress = n_jobs, device, progress
        self._digest, self._task = data_digest(data), Task.of(data)
        self._finished: dict[str, np.ndarray] = {}

    def run(self, recipes: Mapping[str, Recipe], seeds: Iterable[int] = range(5)) -> dict[str, Outcome]:
        """The outcome of each named recipe."""
        plans = {name: [recipe] * len(self.splits) for name, recipe in recipes.items()}
        return self._outcomes(plans, self.splits, list(seeds))

    def validate(self, recipes: Mapping[str, Recipe], seeds: Iterable[int] = (0,)) -> dict[str, Outcome]:
        """As `run`, but scored on a quarter of each split's training subjects. No test set is read."""
        inner = [self._hold_out(split, number) for number, split in enumerate(self.splits)]
        plans = {name: [recipe] * len(inner) for name, recipe in recipes.items()}
        return self._outcomes(plans, inner, list(seeds))

    def select(self, candidates: Mapping[str, Recipe], seeds: Iterable[int] = range(5)) -> Selection:
        """Nested cross-validation: each fold tests the candidate that `validate` ranks first in that fold.

        The exercises of one fold share their test subjects, so they choose together.
        """
        validation = self.validate(candidates)
        scores = {name: outcome.by_fold() for name, outcome in validation.items()}
        folds = next(iter(validation.values())).folds
        choices = {fold: max(scores, key=lambda name: scores[name][fold]) for fold in sorted(set(folds))}
        plan = {"": [candidates[choices[fold]] for fold in folds]}
        return Selection(validation, choices, self._outcomes(plan, self.splits, list(seeds))[""])

    def _hold_out(self, split: Split, number: int) -> Split:
        subjects = self.data.subjects[split.train]
        people = np.unique(subjects)
        if len(people) < 2:
            raise InputError(f"{split.name} trains on one subject, so none is left to validate on")
        held = np.isin(subjects, np.roll(people, -number)[::4][: max(1, len(people) // 4)])
        return split._replace(train=split.train[~held], test=split.train[held])

    def _outcomes(
        self, plans: Mapping[str, Sequence[Recipe]], splits: Sequence[Split], seeds: Sequence[int]
    ) -> dict[str, Outcome]:
        if not (seeds and plans and splits):
            raise InputError("a sweep needs at least one recipe, one split and one seed")
        runs: dict[str, _Run] = {}
        keys: dict[str, list[list[str]]] = {name: [] for name in plans}
        sets = [digest(split.train, split.test) for split in splits]
        for seed in seeds:  # outermost, so that an interrupted sweep has whole tables for its first seeds
            for name, recipes in plans.items():
                keys[name].append([])
                for number, (recipe, split, rows) in enumerate(zip(recipes, splits, sets, strict=True)):
                    # With one start for all splits, a seed's mean would be the luck of a single draw.
                    own = seed * len(splits) + number
                    run = _Run(recipe, split, 0 if recipe.model == TRAJECTORY else own)  # it draws nothing
                    key = digest(
                        _VERSION, version("geo-skeleton"), self._digest, rows, asdict(recipe), run.seed
                    )
                    runs[key] = run
                    keys[name][-1].append(key)
        self._finish({key: run for key, run in runs.items() if not self._recall(key, run)}, len(runs))
        return {
            name: Outcome(self.data, splits, [[self._finished[key] for key in row] for row in table])
            for name, table in keys.items()
        }

    def _recall(self, key: str, run: _Run) -> bool:
        if key not in self._finished and self.folder is not None:
            try:
                stored = json.loads((self.folder / f"{key}.json").read_bytes())
                self._finished[key] = np.float32(stored["logits"]).reshape(len(run.split.test), -1)
            except (FileNotFoundError, ValueError, KeyError, TypeError):
                return False  # a damaged file is run again
        return key in self._finished

    def _finish(self, runs: Mapping[str, _Run], total: int) -> None:
        if not runs:
            return
        with torch.random.fork_rng([]):  # a bad setting fails now, not an hour in
            for recipe in {id(run.recipe): run.recipe for run in runs.values()}.values():
                build_model(recipe, self._task)
        if self.folder is not None:
            self.folder.mkdir(parents=True, exist_ok=True)
        parallel = joblib.Parallel(
            self.n_jobs, return_as="generator_unordered", batch_size=1, max_nbytes=None
        )
        with tqdm(total=total, initial=total - len(runs), unit="run", disable=not self.progress) as bar:
            for key, logits in parallel(self._calls(runs)):
                self._finished[key] = logits
                if self.folder is not None:
                    recipe, split, seed = runs[key]
                    record = {
                        "version": _VERSION,
                        "recipe": asdict(recipe),
                        "split": split.name,
                        "seed": seed,
                    }
                    with atomic_write(self.folder / f"{key}.json") as scratch:
                        scratch.write_text(json.dumps(record | {"logits": logits.tolist()}))
                bar.update()

    def _calls(self, runs: Mapping[str, _Run]) -> Iterator[Any]:
        recipes = {(run.recipe.model, run.recipe.num_frames): run.recipe for run in runs.values()}
        prepared = {kind: prepare_inputs(self.data, recipe) for kind, recipe in recipes.items()}

        def call(key: str, run: _Run) -> Any:
            inputs = prepared[run.recipe.model, run.recipe.num_frames]
            if isinstance(inputs, np.ndarray | list):  # what is on disk travels as its path
                inputs = {row: inputs[row] for row in np.union1d(run.split.train, run.split.test).tolist()}
            shared = self._task, self.data.labels, self.data.subjects, self.device
            return joblib.delayed(_train_and_test)(key, run, inputs, *shared)

        return (call(key, run) for key, run in runs.items())


def _train_and_test(
    key: str, run: _Run, inputs: Any, task: Task, labels: np.ndarray, subjects: np.ndarray, device: str
) -> tuple[str, np.ndarray]:
    # Dropout draws from one generator a process, so the threads of a Dask worker must also take turns.
    with one_thread():
        origin = {"seed": run.seed}
        model = fit_rows(run.recipe, task, inputs, labels, subjects, run.split.train, origin, device=device)
        return key, model.logits_of(inputs, run.split.test)
