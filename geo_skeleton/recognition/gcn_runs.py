"""Runs of the graph networks that keep their checkpoints, tested upright or rotated."""

import os
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from ..datasets import MotionSet, Split
from ..errors import check_choice
from .classifier import Classifier
from .outcome import Outcome
from .recipe import Recipe
from .training import digest, fit, prepare_inputs

VIEWS = ("upright", "turned", "rotated")
_CHUNK = 256


def view_logits(
    classifier: Classifier, data: MotionSet, rows: np.ndarray, view: str = "upright"
) -> np.ndarray:
    """Logits of these recordings as they are, each "turned" about the up axis, or each "rotated" in SO(3).

    The rotations are uniformly random, and every classifier meets the same ones.
    """
    check_choice("view", view, VIEWS)
    rng, rows = np.random.default_rng(0), np.asarray(rows)
    if view == "rotated":
        turns = Rotation.random(len(rows), rng)
    else:
        angles = rng.uniform(-np.pi, np.pi, (len(rows), 1)) * (view == "turned")
        turns = Rotation.from_rotvec(angles * np.eye(3)[data.skeleton.up_axis])
    pairs = list(zip(rows.tolist(), turns.as_matrix(), strict=True))
    chunks = (pairs[start : start + _CHUNK] for start in range(0, len(pairs), _CHUNK))
    return np.concatenate(
        [classifier.logits(data.sequences[row] @ turn for row, turn in chunk) for chunk in chunks]
    )


class CheckpointedRuns:
    """Trains recipes on the splits of one data set, one run at a time and with all the machine's threads.

    Unlike a `Sweep`, it keeps each network, and an interrupted run goes on from its last epoch: one run
    on NTU RGB+D takes hours.
    """

    def __init__(
        self,
        data: MotionSet,
        splits: Sequence[Split],
        folder: str | os.PathLike[str],
        seeds: Sequence[int] = (1,),
        **fit_options: Any,
    ) -> None:
        self.data, self.splits, self.folder, self.seeds = data, splits, Path(folder), seeds
        self.fit_options = fit_options
        self._outcomes: dict[tuple[str, str], Outcome] = {}

    def checkpoint(self, recipe: Recipe, split: Split, seed: int) -> Path:
        named = [recipe.options[key] for key in ("features", "output", "stream") if recipe.options.get(key)]
        code = digest(asdict(recipe), self.data.name, split.train)[:8]
        return self.folder / f"{'-'.join([recipe.model, *named])}-seed{seed}-{code}.safetensors"

    def outcome(self, recipe: Recipe, view: str = "upright") -> Outcome:
        """Train whatever has not been trained, and test the last epoch."""
        key = digest(asdict(recipe)), view
        if key not in self._outcomes:
            self.folder.mkdir(parents=True, exist_ok=True)
            options = {"inputs": prepare_inputs(self.data, recipe), **self.fit_options}

            def run(split: Split, seed: int) -> np.ndarray:
                path = self.checkpoint(recipe, split, seed)
                classifier = fit(self.data, recipe, split, seed=seed, checkpoint=path, **options)
                return view_logits(classifier, self.data, split.test, view)

            logits = [[run(split, seed) for split in self.splits] for seed in self.seeds]
            self._outcomes[key] = Outcome(self.data, self.splits, logits)
        return self._outcomes[key]
