"""Test trained models on recordings that they have not seen."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..._tables import TextTable, percent
from ...datasets import MotionSet, Split
from ...errors import InputError
from ...io import StrPath, check_outputs, discard_output, write_output
from .._training import Architecture, Classifier, Model, adapter, data_digest, prepare_inputs, trained_on
from ..e2e_gnet import E2EGNet
from ._classes import compare_classes, ensemble_logits, hand_accuracy
from ._commands import Data, find_split, loaded, own_protocol
from ._figures import plot_dml_effect, plot_rotations, plot_steps
from ._measures import cost, score_measures
from ._outcome import Outcome
from ._report import Report, accuracy_record

_FIGURES = "steps.png", "rotations.png", "dml.png"


def evaluate(
    data: Data = None,
    checkpoints: Sequence[StrPath] | StrPath = "model.safetensors",
    *,
    split: str | None = None,
    protocol: str | None = None,
    figures: StrPath | None = None,
    model: Model | None = None,
    loading: Mapping[str, Any] | None = None,
    device: str = "cpu",
    progress: bool = False,
) -> Report:
    """Accuracy, the papers' other measures and cost, as ``geo-skeleton evaluate`` prints them.

    A recording that a model was trained on is refused. It is known by its content, whatever its name.

    Args:
        data, loading, progress: As for `train`.
        checkpoints: Several streams are also tested as an ensemble, and two models are compared by class.
        split, protocol: Their names. By default, the checkpoint's own split, or all of another data set.
        figures: A folder for the E2E-GNet paper's Figures 2 to 4, drawn with the first checkpoint.
        model, device: As for `Classifier.load`.

    Returns:
        A `Report`, with an outcome for each checkpoint.
    """
    paths = [checkpoints] if isinstance(checkpoints, str | os.PathLike) else checkpoints
    if figures is not None:
        check_outputs(*(Path(figures, name) for name in _FIGURES))
    models = {str(path): Classifier.load(path, device, model=model) for path in paths}
    first = next(iter(models.values()))
    data = loaded(data, loading, first, progress)
    trained = [trained_on(each.origin, data) for each in models.values()]
    same = first.origin.get("recordings") == data_digest(data)
    same |= first.origin.get("data") == data.name and trained[0].any()
    own = first.origin.get("split")
    name = split or (own if same else None) or "all"
    part = find_split(data, protocol or own_protocol(data, name if name == own else None, trained[0]), name)
    rows = part.test if len(part.test) else part.train
    for (path, each), seen in zip(models.items(), trained, strict=True):
        _check(path, each, first, data)
        if count := seen[rows].sum():
            raise InputError(
                f"{path} was trained on {count} of the {len(rows)} recordings of {part.name}, such as "
                f"{data.names[rows[seen[rows].argmax()]]}: test on others, or name them with --split"
            )
    data = _in_classes_of(first, data.subset(rows))
    rows = np.arange(len(data))
    logits = {path: each.logits_of(prepare_inputs(data, each.recipe), rows) for path, each in models.items()}
    streams = [each.recipe.options.get("stream", "joint") for each in models.values()]
    if len(set(streams)) == len(streams) > 1:
        logits["ensemble"] = ensemble_logits(dict(zip(streams, logits.values(), strict=True)))
    whole = [Split(part.name, None, rows[:0], rows)]
    outcomes = {path: Outcome(data, whole, [[scores]]) for path, scores in logits.items()}
    tables = [_accuracy(data, part.name, logits), _measures(outcomes), *_changes(data, models, logits)]
    tables.append(
        TextTable(
            "Cost of one sequence",
            ["Model", "Parameters", "MFLOP", "Milliseconds"],
            list(_costs(models, data)),
        )
    )
    if figures is not None:
        _draw(Path(figures), first, data)
    return Report([table for table in tables if table.rows], {"rows": accuracy_record(outcomes)}, outcomes)


def _check(path: str, model: Classifier, first: Classifier, data: MotionSet) -> None:
    task, found = model.task, data.sequences[0].shape[1:]
    if (expected := (task.num_bodies, task.num_joints, task.ambient_dim)) != found:
        raise InputError(
            f"{path} takes (bodies, joints, coordinates) {expected}, but {data.name} has {found}"
        )
    for key in task.reading.keys() & data.reading.keys() - {"columns"}:
        if task.reading[key] != data.reading[key]:
            raise InputError(f"{path} has {key} {task.reading[key]}, but {data.name} has {data.reading[key]}")
    if list(task.class_names) != list(first.task.class_names):
        raise InputError(f"{path} has other classes than the first checkpoint")


def _in_classes_of(model: Classifier, data: MotionSet) -> MotionSet:
    """Match classes by name, since a data set that lacks one numbers the others differently."""
    numbers = {name: number for number, name in enumerate(model.task.class_names)}
    names = [data.class_names[label] for label in data.labels]
    for name in sorted(set(names) - numbers.keys()):
        raise InputError(f"{data.name} has the class {name!r}, which the model does not know")
    return replace(data, labels=np.array([numbers[name] for name in names]), class_names=list(numbers))


def _accuracy(data: MotionSet, name: str, logits: Mapping[str, np.ndarray]) -> TextTable:
    parts = {"all": data.labels >= 0}
    parts |= {f"class {data.class_names[c]}": data.labels == c for c in np.unique(data.labels)}
    if data.groups is not None:
        parts |= {f"exercise {group}": data.groups == group for group in np.unique(data.groups)}
    hits = [scores.argmax(1) == data.labels for scores in logits.values()]
    rows = [[part, mask.sum(), *(percent(hit[mask].mean()) for hit in hits)] for part, mask in parts.items()]
    if data.name in ("ntu60", "ntu120"):
        rows.insert(
            1, ["hand actions", "", *(percent(hand_accuracy(s, data.labels)) for s in logits.values())]
        )
    return TextTable(f"Accuracy (%) on {name}", ["Recordings", "Count", *logits], rows)


def _measures(outcomes: Mapping[str, Outcome]) -> TextTable:
    measures = list(map(score_measures, outcomes.values()))
    rows = [[key, *(f"{values[key]:.3f}" for values in measures)] for key in measures[0]]
    return TextTable("Measures of the predicted scores", ["Measure", *outcomes], rows)


def _changes(
    data: MotionSet, models: Mapping[str, Any], logits: Mapping[str, np.ndarray]
) -> Iterator[TextTable]:
    if len(models) == 2:
        first, second = (logits[path] for path in models)
        changes = compare_classes(first, second, data.labels)
        rows = [[data.class_names[c.label], *map(percent, (c.first, c.second, c.change))] for c in changes]
        yield TextTable(
            "Classes whose accuracy differs by 4 points or more", ["Class", *models, "Change"], rows
        )


def _costs(models: Mapping[str, Classifier], data: MotionSet) -> Iterator[list[str]]:
    for path, model in models.items():
        if isinstance(hooks := adapter(model.recipe), Architecture):
            batch = hooks.batch([hooks.item(data.sequences[0], model.recipe)], model.recipe, None)
            parameters, flops, seconds = cost(model.model, batch.to(next(model.model.parameters()).device))
            yield [path, f"{parameters:,}", f"{flops / 1e6:.1f}", f"{seconds * 1e3:.2f}"]


def _draw(folder: Path, model: Classifier, data: MotionSet) -> None:
    network, skeleton = model.model, model.task.skeleton
    rows = np.unique(data.labels, return_index=True)[1][:2]
    examples = {f"{data.class_names[data.labels[row]]}": data.sequences[row] for row in rows}
    figures = {"steps.png": plot_steps(examples, skeleton)}
    if isinstance(network, E2EGNet) and network.gtl is not None:
        figures["rotations.png"] = plot_rotations(network)
    if isinstance(network, E2EGNet) and network.dml is not None and network.tangent is not None:
        figures["dml.png"] = plot_dml_effect(network, data.sequences[0], skeleton)
    for name in _FIGURES:
        discard_output(folder / name)
    for name, figure in figures.items():
        with write_output(folder / name) as scratch:
            figure.savefig(scratch, dpi=150)
