"""Train one model, and label recordings with it, from files to files."""

import os
import sys
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from ...datasets import MotionSet, Split, load, protocols, read_recording, splits
from ...errors import InputError
from ...io import StrPath, check_outputs, write_output, write_table
from .. import _training
from .._training import RECOMMENDED, Classifier, Model

Data = MotionSet | StrPath | None


def loaded(
    data: Data, loading: Mapping[str, Any] | None, model: Classifier | None, progress: bool
) -> MotionSet:
    """The data set, read as the model's was unless ``loading`` says otherwise."""
    if isinstance(data, MotionSet):
        return data
    motions = load(data, reading=model.task.reading if model else None, progress=progress, **(loading or {}))
    if progress:
        print(motions, file=sys.stderr)
    return motions


def find_split(data: MotionSet, protocol: str | None, name: str | None) -> Split:
    rows = np.arange(len(data))
    known = [Split("all", None, rows, rows[:0])]
    for group in [] if data.groups is None else np.unique(data.groups).tolist():
        known.append(Split(f"exercise-{group}-all", group, rows[data.groups == group], rows[:0]))
    if name is None or not name.lower().endswith("all"):  # data of one subject has no other split
        known = splits(data, protocol) + known
    if name is None and data.groups is not None:
        raise InputError(
            f"{data.name} has a classifier for each exercise: name one, as in --split {known[0].name}"
        )
    for split in known:
        if name is None or split.name.lower() == name.lower():
            return split
    raise InputError(f"{data.name} has no split {name!r}: choose from {', '.join(s.name for s in known)}")


def own_protocol(data: MotionSet, name: str | None, trained: np.ndarray) -> str | None:
    """Two protocols may both have a split of this name, but not with the same training set."""
    for protocol in protocols(data) if name and not name.endswith("all") else []:
        try:
            if any(s.name == name and trained[s.train].all() for s in splits(data, protocol)):
                return protocol
        except InputError:  # such as subject-folds, for one subject
            continue
    return None


class Training(NamedTuple):
    """The result of `train`."""

    classifier: Classifier
    split: Split
    #: On ``split.test``, as a fraction. NaN if that is empty.
    accuracy: float
    #: This process's rank under ``torchrun``. Only rank 0 writes and tests.
    rank: int


def train(
    data: Data = None,
    checkpoint: StrPath = "model.safetensors",
    *,
    model: Model | None = None,
    settings: Mapping[str, Any] | None = None,
    recommended: bool = False,
    split: str | None = None,
    protocol: str | None = None,
    seed: int | None = None,
    loading: Mapping[str, Any] | None = None,
    device: str = "cpu",
    progress: bool = False,
) -> Training:
    """Fit one model to one split and test it, as ``geo-skeleton train`` does, under ``torchrun`` too.

    If the checkpoint exists, training resumes, and whatever is not given here is taken from it.

    Args:
        data: A `MotionSet`, or a path for `datasets.load`.
        checkpoint, seed, device, progress: As for `fit`.
        model, settings: As for `default_recipe`. The default model is E2E-GNet.
        recommended: Start from ``RECOMMENDED`` in place of the paper's settings.
        split, protocol: Their names; by default, the first of each. The split "all" leaves nothing out.
        loading: Keywords for `datasets.load`.
    """
    with _training.process_group(device) as device:
        earlier = (
            Classifier.load(checkpoint, model=model) if _training.exists_on_all_ranks(checkpoint) else None
        )
        data, model = (
            loaded(data, loading, earlier, progress),
            model or (earlier.recipe.model if earlier else "e2e-gnet"),
        )
        if recommended and model != "e2e-gnet":
            raise InputError("the recommended settings are for e2e-gnet")
        recipe = _training.default_recipe(
            data, model, **{**(RECOMMENDED if recommended else {}), **(settings or {})}
        )
        if earlier is not None:
            recipe, split = (
                _training.resumed(recipe, earlier.recipe),
                split or earlier.origin.get("split") or "all",
            )
            protocol = protocol or own_protocol(data, split, _training.trained_on(earlier.origin, data))
        else:
            _training.refuse_idle(settings or (), recipe)
        part = find_split(data, protocol, split)
        with _training.first_rank_first():
            inputs = _training.prepare_inputs(data, recipe)
        classifier = _training.fit(
            data,
            recipe,
            part,
            seed=seed,
            checkpoint=checkpoint,
            device=device,
            inputs=inputs,
            progress=progress,
        )
        rank = _training.ranks()[0]
    if rank or not len(part.test):
        return Training(classifier, part, np.nan, rank)
    hits = classifier.logits_of(inputs, part.test).argmax(1) == data.labels[part.test]
    return Training(classifier, part, float(hits.mean()), rank)


class Prediction(NamedTuple):
    """One recording's result from `predict`."""

    file: str
    label: str
    #: By class name.
    probabilities: dict[str, float]


def predict(
    recordings: Iterable[StrPath] | StrPath,
    checkpoint: StrPath = "model.safetensors",
    *,
    out: StrPath | None = None,
    columns: str | None = None,
    model: Model | None = None,
    device: str = "cpu",
) -> list[Prediction]:
    """Label files of one motion each, as ``geo-skeleton predict`` does.

    Args:
        recordings: The files. They are read as the training set was.
        checkpoint, model, device: As for `Classifier.load`.
        out: A CSV file for every class's probability. A file that we did not write is never replaced.
        columns: The layout of tables that do not name their axes, if it differs from the training set's.
    """
    if out is not None:
        check_outputs(out)
    classifier, found = Classifier.load(checkpoint, device, model=model), []
    classes, reading = (
        classifier.task.class_names,
        {**classifier.task.reading, **({"columns": columns} if columns else {})},
    )
    for path in [recordings] if isinstance(recordings, str | os.PathLike) else recordings:
        sequence = read_recording(path, **reading)
        try:
            chances = softmax(classifier.logits([sequence])[0].astype(float))
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        found.append(
            Prediction(
                str(path), classes[chances.argmax()], dict(zip(classes, chances.tolist(), strict=True))
            )
        )
    if out is not None:
        rows = [[file, label, *(round(p, 6) for p in chances.values())] for file, label, chances in found]
        with write_output(out) as scratch:
            write_table(scratch, ["file", "prediction", *classes], rows)
    return found
