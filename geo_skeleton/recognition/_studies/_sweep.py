"""Many runs, spread by joblib, each kept on disk as it finishes."""

import json
import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import numpy as np
from tqdm import tqdm

from ..._fuse import one_thread
from ..._gaps import has_shape, seen_joints
from ...datasets import MotionSet, Split
from ...errors import InputError, check_choice
from ...io import atomic_write
from .._training import Classifier, Examples, Recipe, Task, adapter, data_digest, digest, origin_of, seeded
from . import _workers
from ._outcome import Outcome

#: Part of every run's name. Change it only if stored results have become wrong: all are then run again.
_GENERATION = 1, "0.1.0"
#: Of a run's file. Version 2 adds a checksum.
_VERSION = 2
_QUARTERS = 4


class _Run(NamedTuple):
    recipe: Recipe
    identity: dict[str, Any]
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
    ``joblib.parallel_config(backend="dask")``, or "ray", the runs go to that cluster.

    Args:
        data, splits: The recordings, and which of them train and test.
        folder: Each finished run is stored here under a digest of its data, split, recipe and seed.
        checkpoints: Each model is kept in this folder, and an interrupted run goes on from its last epoch.
        n_jobs: Runs at once. By default, one for each core, or for each GPU.
        device: "cuda" gives each worker its own GPU.
        progress: Show a bar.
    """

    def __init__(
        self,
        data: MotionSet,
        splits: Sequence[Split],
        *,
        folder: str | os.PathLike[str] | None = None,
        checkpoints: str | os.PathLike[str] | None = None,
        n_jobs: int = -1,
        device: str = "cpu",
        progress: bool = False,
    ) -> None:
        self.data, self.splits = data, [splits] if isinstance(splits, Split) else list(splits)
        self.folder, self.checkpoints = (
            None if p is None else Path(p).absolute() for p in (folder, checkpoints)
        )
        self.n_jobs, self.device, self.progress = n_jobs, device, progress
        self._digest, self._task = data_digest(data), Task.of(data)
        self._finished: dict[str, np.ndarray] = {}

    def run(
        self, recipes: Mapping[str, Recipe], seeds: Iterable[int] = range(5), view: str = "upright"
    ) -> dict[str, Outcome]:
        """The outcome of each named recipe, with the test recordings in one of ``VIEWS``."""
        check_choice("view", view, _workers.VIEWS)
        plans = {name: [recipe] * len(self.splits) for name, recipe in recipes.items()}
        return self._outcomes(plans, self.splits, list(seeds), view)

    def validate(
        self,
        recipes: Mapping[str, Recipe],
        seeds: Iterable[int] = (0,),
        *,
        every_quarter: bool = False,
        exercises: int | None = None,
    ) -> dict[str, Outcome]:
        """As `run`, but scored on a quarter of each split's training subjects. No test set is read.

        With ``every_quarter``, each quarter is held out in turn. With ``exercises``, a fold validates on at
        most that many of its exercises, and the next fold on others.
        """
        folds, numbers = np.array(Outcome(self.data, self.splits, []).folds), []
        for turn, fold in enumerate(np.unique(folds)):
            own = np.flatnonzero(folds == fold).tolist()
            step = math.ceil(len(own) / (exercises or len(own)))
            numbers += own[turn % step :: step]
        inner = [part for number in sorted(numbers) for part in self._hold_out(number, every_quarter)]
        plans = {name: [recipe] * len(inner) for name, recipe in recipes.items()}
        return self._outcomes(plans, inner, list(seeds))

    def select(
        self, candidates: Mapping[str, Recipe], seeds: Iterable[int] = range(5), **validating: Any
    ) -> Selection:
        """Nested cross-validation: each fold tests the candidate that `validate` ranks first in that fold.

        The exercises of one fold share their test subjects, so they choose together. The first of equals
        wins. Further keywords go to `validate`.
        """
        validation = self.validate(candidates, **validating)
        scores = {name: outcome.by_fold() for name, outcome in validation.items()}
        folds = Outcome(self.data, self.splits, []).folds
        choices = {fold: max(scores, key=lambda name: scores[name][fold]) for fold in sorted(set(folds))}
        plan = {"": [candidates[choices[fold]] for fold in folds]}
        return Selection(validation, choices, self._outcomes(plan, self.splits, list(seeds))[""])

    def with_data(self, data: MotionSet) -> "Sweep":
        """The same sweep on the same recordings with other labels."""
        places: dict[str, Any] = {
            "folder": self.folder,
            "checkpoints": self.checkpoints,
            "device": self.device,
        }
        return Sweep(data, self.splits, n_jobs=self.n_jobs, progress=self.progress, **places)

    def _hold_out(self, number: int, every_quarter: bool) -> Iterator[Split]:
        split = self.splits[number]
        subjects = self.data.subjects[split.train]
        people = np.roll(np.unique(subjects), -number)
        if len(people) < 2:
            raise InputError(f"{split.name} trains on one subject, so none is left to validate on")
        quarters = [people[first::_QUARTERS] for first in range(min(_QUARTERS, len(people)))]
        for quarter in quarters if every_quarter else [quarters[0][: max(1, len(people) // _QUARTERS)]]:
            held = np.isin(subjects, quarter)
            yield split._replace(train=split.train[~held], test=split.train[held])

    def _outcomes(
        self,
        plans: Mapping[str, Sequence[Recipe]],
        splits: Sequence[Split],
        seeds: Sequence[int],
        view: str = "upright",
    ) -> dict[str, Outcome]:
        if not (seeds and plans and splits):
            raise InputError("a sweep needs at least one recipe, one split and one seed")
        if not all(isinstance(recipe, Recipe) for recipes in plans.values() for recipe in recipes):
            raise InputError("a sweep takes recipes: make each with default_recipe(data, model)")
        distinct = {id(recipe): recipe for recipes in plans.values() for recipe in recipes}
        with one_thread(), seeded(0):
            identities = {key: adapter(r).identity(r, self._task) for key, r in distinct.items()}
            for recipe in distinct.values():  # a bad setting fails now, not an hour in
                adapter(recipe).new(recipe, self._task)
        runs: dict[str, _Run] = {}
        keys: dict[str, list[list[str]]] = {name: [] for name in plans}
        turned = [] if view == "upright" else [view]
        sets = [digest(split.train, split.test, *turned) for split in splits]
        for seed in seeds:  # outermost, so that an interrupted sweep has whole tables for its first seeds
            for name, recipes in plans.items():
                keys[name].append([])
                for number, (recipe, split, rows) in enumerate(zip(recipes, splits, sets, strict=True)):
                    # With one start for all splits, a seed's mean would be the luck of a single draw.
                    own = seed * len(splits) + number if adapter(recipe).random else 0
                    run = _Run(recipe, identities[id(recipe)], split, own)
                    keys[name][-1].append(digest(*_GENERATION, self._digest, rows, run.identity, own))
                    runs[keys[name][-1][-1]] = run
        self._finish({key: run for key, run in runs.items() if not self._recall(key, run)}, len(runs), view)
        return {
            name: Outcome(self.data, splits, [[self._finished[key] for key in row] for row in table])
            for name, table in keys.items()
        }

    def _recall(self, key: str, run: _Run) -> bool:
        if key not in self._finished and self.folder is not None:
            with suppress(FileNotFoundError, ValueError, KeyError, TypeError):  # a damaged file is run again
                stored = json.loads((self.folder / f"{key}.json").read_bytes())
                logits = np.float32(stored["logits"]).reshape(
                    len(run.split.test), len(self._task.class_names)
                )
                if stored["version"] == 1:  # it treated a missing joint otherwise
                    good = not self._has_missing_joints
                else:
                    good = stored["checksum"] == digest(key, stored["logits"])
                if good:
                    self._finished[key] = logits
        return key in self._finished

    @cached_property
    def _has_missing_joints(self) -> bool:
        bodies = (sequence.swapaxes(0, 1) for sequence in self.data.sequences)
        return any((has_shape(x)[..., None] & ~seen_joints(x)).any() for x in bodies)

    def _finish(self, runs: Mapping[str, _Run], total: int, view: str) -> None:
        if not runs:
            return
        for folder in filter(None, (self.folder, self.checkpoints)):
            folder.mkdir(parents=True, exist_ok=True)
        n_jobs = _workers.count_jobs(self.n_jobs, self.device)
        parallel = joblib.Parallel(n_jobs, return_as="generator_unordered", batch_size=1, max_nbytes=None)
        with tqdm(total=total, initial=total - len(runs), unit="run", disable=not self.progress) as bar:
            for key, logits in parallel(map(joblib.delayed(_workers.train_and_test), self._jobs(runs, view))):
                self._finished[key] = logits
                if self.folder is not None:
                    recipe, _, split, seed = runs[key]
                    record = {
                        "version": _VERSION,
                        "recipe": recipe.as_dict(),
                        "split": split.name,
                        "seed": seed,
                    }
                    record |= {"view": view, "logits": logits.tolist(), "checksum": digest(key, logits)}
                    with atomic_write(self.folder / f"{key}.json") as scratch:
                        scratch.write_text(json.dumps(record))
                bar.update()

    def _jobs(self, runs: Mapping[str, _Run], view: str) -> Iterator[_workers.Job]:
        """Prepares the data at once, and cuts each run's share from it when a worker is free."""

        def kind(recipe: Recipe) -> object:  # a user's own preparation may depend on any setting
            return (recipe.model, recipe.num_frames) if recipe.architecture is None else id(recipe)

        recipes = {kind(run.recipe): run.recipe for run in runs.values()}
        prepared = {key: adapter(recipe).inputs(self.data, recipe) for key, recipe in recipes.items()}
        splits = {id(run.split): run.split for run in runs.values() if self.checkpoints}
        origins = {key: origin_of(self.data, split) for key, split in splits.items()}

        def job(key: str, run: _Run) -> _workers.Job:
            inputs, (*_, train, test) = prepared[kind(run.recipe)], run.split
            if isinstance(inputs, np.ndarray | list):  # what is on disk travels as its path
                inputs = {row: inputs[row] for row in np.union1d(train, test).tolist()}
            origin = origins.get(id(run.split), {}) | {"seed": run.seed}
            return _workers.Job(
                key,
                Classifier(run.recipe, self._task, None, origin=origin),
                Examples(inputs, self.data.labels, self.data.subjects, train),
                test if view == "upright" else self.data.subset(test),
                view,
                self.checkpoints and self.checkpoints / self._file_name(run),
                self.device,
            )

        return (job(key, run) for key, run in runs.items())

    def _file_name(self, run: _Run) -> str:
        options = run.recipe.options if run.recipe.architecture is None else {}
        named = [options[key] for key in ("features", "output", "stream") if options.get(key)]
        code = digest(run.identity, self.data.name, run.split.train)[:8]
        return f"{'-'.join([*run.recipe.model.split(), *named])}-seed{run.seed}-{code}.safetensors"
