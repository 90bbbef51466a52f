"""Fit any model to a data set, with a checkpoint after each epoch."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from ...datasets import MotionSet, Split
from ...errors import InputError
from ._classifier import Classifier
from ._models import adapter
from ._origin import origin_of
from ._ranks import checked_device, exists_on_all_ranks, first_rank_first, ranks
from ._recipe import Examples, Recipe, Task, digest


def prepare_inputs(data: MotionSet, recipe: Recipe) -> Any:
    """The data set as the recipe's model reads it. Runs on several splits can share it."""
    return adapter(recipe).inputs(data, recipe)


def fit(
    data: MotionSet,
    recipe: Recipe,
    split: Split | None = None,
    *,
    seed: int | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    device: str | torch.device = "cpu",
    inputs: Any = None,
    progress: bool = False,
) -> Classifier:
    """Train one model. The global random state is left as it was.

    Inside a ``torch.distributed`` process group, the ranks share each batch.

    Args:
        data: The recordings.
        recipe: The model and its settings, from `default_recipe`.
        split: Train on ``split.train``; by default, on everything.
        seed: 0, or the checkpoint's, by default.
        checkpoint: Written after each epoch. If it exists, training resumes from it, with its values for
            the settings that were not stated. One from another run is an error, and stays untouched.
        device: Where a network trains.
        inputs: An earlier result of `prepare_inputs`.
        progress: Show a bar.
    """
    earlier = None
    if checkpoint is not None and exists_on_all_ranks(checkpoint):
        earlier = Classifier.load(checkpoint, model=recipe.architecture)
        recipe = resumed(recipe, earlier.recipe)
    if seed is None:
        seed = earlier.origin.get("seed", 0) if earlier else 0
    if inputs is None:
        with first_rank_first():
            inputs = prepare_inputs(data, recipe)
    run = Classifier(recipe, Task.of(data), None, origin=origin_of(data, split) | {"seed": seed})
    examples = Examples(
        inputs, data.labels, data.subjects, np.arange(len(data)) if split is None else split.train
    )
    return finish(run, examples, checkpoint, device, progress)


def resumed(recipe: Recipe, earlier: Recipe) -> Recipe:
    """``recipe`` with the earlier values of the settings that it does not state."""
    if recipe.stated is None or recipe.model != earlier.model:
        return recipe
    values = {**recipe.options, **recipe.as_dict()}
    return earlier.with_settings(**{name: values[name] for name in recipe.stated})


def finish(
    run: Classifier,
    examples: Examples,
    checkpoint: str | os.PathLike[str] | None,
    device: str | torch.device,
    progress: bool,
) -> Classifier:
    """Train a run that has no model yet, from its checkpoint if there is one."""
    if not len(examples.rows):
        raise InputError("there is no sequence to train on")
    if not 0 <= run.origin["seed"] < 2**63:
        raise InputError(f"the seed must be a whole number from 0, not {run.origin['seed']}")
    if checkpoint is not None and exists_on_all_ranks(checkpoint):
        earlier = Classifier.load(checkpoint, device, model=run.recipe.architecture)
        if changed := _differences(earlier, run.recipe, run.origin):
            raise InputError(f"{checkpoint} comes from a run with other {changed}: name a new checkpoint")
        run = replace(earlier, recipe=run.recipe, origin=run.origin)
    for _ in adapter(run.recipe).train(run, examples, checked_device(device), progress):
        if checkpoint is not None and ranks()[0] == 0:
            run.save(checkpoint)
    return run


def _differences(earlier: Classifier, recipe: Recipe, origin: Mapping[str, Any]) -> str:
    before, now = earlier.recipe.as_dict() | earlier.origin, recipe.as_dict() | dict(origin)
    if len(earlier.losses) <= recipe.epochs and not recipe.cosine:
        before["epochs"] = recipe.epochs  # a longer run passes through the same epochs
    now.pop("contents")  # which format 1 lacks, and the recordings and the training set imply
    return ", ".join(name for name in now if digest(before.get(name)) != digest(now[name]))
