"""Test a trained model: accuracy, the papers' other measures, cost and figures.

Several checkpoints of different streams are also tested as an ensemble, and two are compared by class.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError
from . import _data, _recipe
from ._tables import percent, print_table

if TYPE_CHECKING:
    import numpy as np

    from ..datasets import MotionSet, Split
    from ..recognition import Classifier


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _data.add_arguments(parser)
    group = parser.add_argument_group("evaluation")
    group.add_argument(
        "--checkpoint",
        action="append",
        type=Path,
        metavar="FILE",
        help=f"repeatable (default: {_recipe.CHECKPOINT})",
    )
    _recipe.add_split(group, "the checkpoint's own; on another data set, all")
    group.add_argument("--figures", metavar="DIR", type=Path, help="draw what the GTL and DML learned here")
    _recipe.add_device(group)


def run(args: argparse.Namespace) -> None:
    from ..recognition import Classifier, prepare_inputs
    from ..recognition.gcn_metrics import ensemble_logits

    device = _recipe.device(args)
    models = {str(path): Classifier.load(path, device) for path in args.checkpoint or [_recipe.CHECKPOINT]}
    first = next(iter(models.values()))
    data = _data.load(args)
    split = _test_split(args, data, first)
    for path, model in models.items():
        _check(path, model, first, data, split)
    data = _in_classes_of(first, data.subset(split.test))
    logits = {
        path: model.logits_of(prepare_inputs(data, model.recipe), range(len(data)))
        for path, model in models.items()
    }
    streams = [model.recipe.options.get("stream", "joint") for model in models.values()]
    if len(set(streams)) == len(streams) > 1:
        logits["ensemble"] = ensemble_logits(dict(zip(streams, logits.values(), strict=True)))
    _report_accuracy(data, split.name, logits)
    _report_cost(models, data.sequences[0])
    if args.figures is not None:
        _draw(args.figures, first, data.sequences[0])


def _test_split(args: argparse.Namespace, data: "MotionSet", model: "Classifier") -> "Split":
    from ..datasets import protocols, splits

    own = model.origin.get("split") if _same_set(model, data) else None
    name, protocol = args.split or own or "all", args.protocol
    if protocol is None and name == own and not name.endswith("all"):
        for known in protocols(data):  # two protocols may share a name, but not their training sets
            if any(s.name == own and not _seen(model, data, s.test) for s in splits(data, known)):
                protocol = known
                break
    split = _recipe.find_split(data, protocol, name)
    return split if len(split.test) else split._replace(test=split.train)


def _same_set(model: "Classifier", data: "MotionSet") -> bool:
    from ..recognition.training import data_digest

    return model.origin.get("data") == data.name or model.origin.get("recordings") == data_digest(data)


def _seen(model: "Classifier", data: "MotionSet", rows: "np.ndarray") -> int:
    from ..recognition.training import name_digest

    trained = set(model.origin.get("training set", ()) if _same_set(model, data) else ())
    return sum(name_digest(data, row) in trained for row in rows)


def _check(path: str, model: "Classifier", first: "Classifier", data: "MotionSet", split: "Split") -> None:
    task, found = model.task, data.sequences[0].shape[1:]
    if (expected := (task.num_bodies, task.num_joints, task.ambient_dim)) != found:
        raise InputError(
            f"{path} takes (bodies, joints, coordinates) {expected}, but {data.name} has {found}"
        )
    for key in task.reading.keys() & data.reading.keys():
        if task.reading[key] != data.reading[key]:
            raise InputError(f"{path} has {key} {task.reading[key]}, but {data.name} has {data.reading[key]}")
    if list(task.class_names) != list(first.task.class_names):
        raise InputError(f"{path} has other classes than the first checkpoint")
    if seen := _seen(model, data, split.test):
        raise InputError(f"{path} was trained on {seen} of the {len(split.test)} recordings of {split.name}")


def _in_classes_of(model: "Classifier", data: "MotionSet") -> "MotionSet":
    """Match classes by name, since a data set that lacks one numbers the others differently."""
    numbers = {name: number for number, name in enumerate(model.task.class_names)}
    names = [data.class_names[label] for label in data.labels]
    for name in sorted(set(names) - numbers.keys()):
        raise InputError(f"{data.name} has the class {name!r}, which the model does not know")
    return replace(data, labels=[numbers[name] for name in names], class_names=list(numbers))  # type: ignore[arg-type]


def _report_accuracy(data: "MotionSet", name: str, logits: "dict[str, np.ndarray]") -> None:
    import numpy as np

    from ..datasets import Split
    from ..recognition import Outcome, score_measures
    from ..recognition.gcn_metrics import compare_classes, hand_accuracy

    rows = np.arange(len(data))
    parts = {"all": rows >= 0} | {
        f"class {data.class_names[c]}": data.labels == c for c in np.unique(data.labels)
    }
    if data.groups is not None:
        parts |= {f"exercise {group}": data.groups == group for group in np.unique(data.groups)}
    hits = [scores.argmax(1) == data.labels for scores in logits.values()]
    table = [[part, mask.sum(), *(percent(hit[mask].mean()) for hit in hits)] for part, mask in parts.items()]
    if data.name.startswith("ntu"):
        table.insert(
            1, ["hand actions", "", *(percent(hand_accuracy(s, data.labels)) for s in logits.values())]
        )
    print_table(f"Accuracy (%) on {name}", ["Recordings", "Count", *logits], table)

    whole = [Split(name, None, rows[:0], rows)]
    measures = [score_measures(Outcome(data, whole, [[scores]])) for scores in logits.values()]
    if measures[0]:
        table = [[key, *(f"{values[key]:.3f}" for values in measures)] for key in measures[0]]
        print_table("Measures of the predicted scores", ["Measure", *logits], table)
    if len(models := [path for path in logits if path != "ensemble"]) == 2:
        changes = compare_classes(logits[models[0]], logits[models[1]], data.labels)
        table = [[data.class_names[c.label], *map(percent, (c.first, c.second, c.change))] for c in changes]
        print_table("Classes whose accuracy differs by 4 points or more", ["Class", *models, "Change"], table)


def _report_cost(models: "dict[str, Classifier]", sequence: "np.ndarray") -> None:
    from ..recognition import cost
    from ..recognition.recipe import TRAJECTORY, architecture

    table = []
    for path, model in models.items():
        if model.recipe.model != TRAJECTORY:
            hooks, device = architecture(model.recipe.model), next(model.model.parameters()).device
            batch = hooks.batch([hooks.item(sequence, model.recipe)], model.recipe, None).to(device)
            parameters, flops, seconds = cost(model.model, batch)
            table.append([path, f"{parameters:,}", f"{flops / 1e6:.1f}", f"{seconds * 1e3:.2f}"])
    if table:
        print_table("Cost of one sequence", ["Model", "Parameters", "MFLOP", "Milliseconds"], table)


def _draw(folder: Path, model: "Classifier", sequence: "np.ndarray") -> None:
    from ..io import atomic_write
    from ..recognition import E2EGNet, plot_dml_effect, plot_rotations

    network, figures = model.model, {}
    if isinstance(network, E2EGNet) and network.gtl is not None:
        figures["rotations.png"] = plot_rotations(network)
    if isinstance(network, E2EGNet) and network.dml is not None and network.tangent is not None:
        figures["dml.png"] = plot_dml_effect(network, sequence, model.task.skeleton)
    if not figures:
        raise InputError("--figures needs an E2E-GNet with a GTL or a DML")
    for name, figure in figures.items():
        with atomic_write(folder / name) as scratch:
            figure.savefig(scratch, dpi=150)
    print(f"\nWrote {' and '.join(figures)} to {folder}")
