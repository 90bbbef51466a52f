"""Fit any model to a data set, with a checkpoint after each epoch."""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import torch

from ..datasets import MotionSet, Split, fingerprint
from ..errors import InputError
from .classifier import Classifier, build_model
from .loop import make_optimizers, ranks, seed_torch, train_epochs
from .recipe import TRAJECTORY, Recipe, Task, architecture

#: Training sequences from which a network sets its template.
_SAMPLE = 256


def prepare_inputs(data: MotionSet, recipe: Recipe) -> Any:
    """The data set as the recipe's model reads it. Runs on several splits can share it."""
    return data.sequences if recipe.model == TRAJECTORY else architecture(recipe.model).inputs(data, recipe)


def digest(*parts: Any) -> str:
    """A short name for JSON-like values and arrays."""
    text = json.dumps(parts, sort_keys=True, default=lambda array: array.tolist())
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def data_digest(data: MotionSet) -> str:
    return digest(fingerprint(data.sequences), data.labels, data.subjects)


def name_digest(data: MotionSet, row: int) -> str:
    """What a checkpoint keeps of a training recording, in place of a name that may be a patient's."""
    return digest(data.names[row])[:12]


def fit(
    data: MotionSet,
    recipe: Recipe,
    split: Split | None = None,
    *,
    seed: int = 0,
    checkpoint: str | os.PathLike[str] | None = None,
    device: str | torch.device = "cpu",
    inputs: Any = None,
    progress: bool = False,
) -> Classifier:
    """Train on ``split.train``, or on everything. The global random state is left as it was.

    ``checkpoint`` is written after each epoch. If it exists, training resumes from it, and one that
    came from another run is an error and stays untouched. Inside a ``torch.distributed`` process
    group, the ranks share each batch. ``inputs`` is an earlier result of `prepare_inputs`.
    """
    rows = np.arange(len(data)) if split is None else split.train
    origin: dict[str, Any] = {"data": data.name, "split": split and split.name, "seed": seed}
    origin |= {"recordings": data_digest(data), "training set": [name_digest(data, row) for row in rows]}
    return fit_rows(
        recipe,
        Task.of(data),
        prepare_inputs(data, recipe) if inputs is None else inputs,
        data.labels,
        data.subjects,
        rows,
        origin,
        checkpoint=checkpoint,
        device=device,
        progress=progress,
    )


def fit_rows(
    recipe: Recipe,
    task: Task,
    inputs: Any,
    labels: np.ndarray,
    subjects: np.ndarray,
    rows: np.ndarray,
    origin: Mapping[str, Any],
    *,
    checkpoint: str | os.PathLike[str] | None = None,
    device: str | torch.device = "cpu",
    progress: bool = False,
) -> Classifier:
    """`fit` on plain arrays, which are cheap to send to a worker."""
    seed, device, saving = origin["seed"], torch.device(device), ranks()[0] == 0
    if not len(rows):
        raise InputError("there is no sequence to train on")
    if not 0 <= seed < 2**63:
        raise InputError(f"the seed must be a whole number from 0, not {seed}")
    classifier = _resume(checkpoint, recipe, origin, device)
    if recipe.model == TRAJECTORY:
        if classifier is None:
            model = build_model(recipe, task)
            model.fit([inputs[row] for row in rows], labels[rows], groups=subjects[rows])
            classifier = Classifier(recipe, task, model, origin=dict(origin))
            if checkpoint is not None and saving:
                classifier.save(checkpoint)
        return classifier

    with torch.random.fork_rng([] if device.type == "cpu" else [device], device_type=device.type):
        if classifier is None:
            seed_torch(seed, device)
            hooks, network = architecture(recipe.model), build_model(recipe, task)
            sample = np.random.default_rng(seed).permutation(rows)[:_SAMPLE]
            hooks.initialise(network, hooks.batch([inputs[row] for row in sample], recipe, None))
            classifier = Classifier(recipe, task, network.to(device), origin=dict(origin))
        optimizers = make_optimizers(classifier.model, recipe)
        for optimizer, states in zip(optimizers, classifier.optimizer_states, strict=False):
            # load_state_dict would turn geoopt's step count into float32, which changes the next steps.
            for number, state in states.items():
                optimizer.state[optimizer.param_groups[0]["params"][number]] = {
                    name: value.to(device) if torch.is_tensor(value) else value
                    for name, value in state.items()
                }
        done = len(classifier.losses)
        for loss in train_epochs(
            classifier.model,
            optimizers,
            recipe,
            inputs,
            labels,
            rows,
            seed=seed,
            done=done,
            progress=progress,
        ):
            classifier.losses.append(loss)
            if checkpoint is not None and saving:
                classifier.optimizer_states = [optimizer.state_dict()["state"] for optimizer in optimizers]
                classifier.save(checkpoint)
    classifier.model.eval()
    return classifier


def _resume(
    path: str | os.PathLike[str] | None, recipe: Recipe, origin: Mapping[str, Any], device: torch.device
) -> Classifier | None:
    found = path is not None and os.path.exists(path)
    if ranks()[1] > 1:
        seen = [found] * ranks()[1]
        torch.distributed.all_gather_object(seen, found)
        if len(set(seen)) > 1:
            raise InputError(f"{path} exists on only some machines: copy it to all of them to resume")
    if path is None or not found:
        return None
    classifier = Classifier.load(path, device)
    before, now = asdict(classifier.recipe) | classifier.origin, asdict(recipe) | dict(origin)
    if len(classifier.losses) <= recipe.epochs and not recipe.cosine:
        before["epochs"] = recipe.epochs  # a longer run passes through the same epochs
    changed = [name for name in now if digest(before.get(name)) != digest(now[name])]
    if changed:
        raise InputError(f"{path} comes from a run with other {', '.join(changed)}: name a new checkpoint")
    classifier.recipe = recipe
    return classifier
