"""Train CTR-GCN and its baseline with and without local spherical harmonics, and tabulate them.

Each study is a table of the harmonics paper, or a test under rotation. Checkpoints stay in OUT, so
studies share their runs and an interrupted command goes on where it stopped.
"""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from . import _data, _recipe
from ._tables import percent, print_table

if TYPE_CHECKING:
    from ..datasets import MotionSet
    from ..recognition import Outcome

_MODELS = {"gcn": "GCN baseline", "ctr-gcn": "CTR-GCN"}
_INPUTS: dict[str, dict[str, Any]] = {
    "plain": {},
    "LSHR, real and imaginary": {"features": "lshr", "output": "real_imag"},
    "LSHR": {"features": "lshr"},
    "LSHT": {"features": "lsht"},
    "LSHR alone": {"features": "lshr", "coordinates": False},
    "power spectrum": {"features": "power"},
}
#: Settings that make a row what its name says.
_RESERVED = {"features", "output", "coordinates", "random", "stream"}

_Table = tuple[list[str], list[list[str]]]


class _Trials:
    """The outcomes of one protocol, by model, input and stream."""

    def __init__(self, args: argparse.Namespace, data: "MotionSet", protocol: str | None) -> None:
        from ..datasets import splits
        from ..recognition import CheckpointedRuns

        self.data, self.settings = data, _recipe.settings(args)
        self.models = [args.model] if args.model else list(_MODELS)
        options = {"device": _recipe.device(args), "progress": True}
        self.runs = CheckpointedRuns(
            data, splits(data, protocol), args.out, range(1, args.seeds + 1), **options
        )

    def __call__(self, model: str, inputs: str, stream: str = "joint", view: str = "upright") -> "Outcome":
        from ..recognition import default_recipe

        settings = self.settings | _INPUTS[inputs] | ({} if stream == "joint" else {"stream": stream})
        print(f"{_MODELS[model]}, {inputs}, {stream} stream, {view}", file=sys.stderr)
        return self.runs.outcome(default_recipe(self.data, model, **settings), view)


def _accuracy(outcome: "Outcome") -> str:
    """With the accuracy on hand actions in brackets, where the data set has them."""
    import numpy as np

    from ..recognition import Estimate, hand_accuracy

    text = percent(*outcome.accuracy[:2])
    if outcome.data.name not in ("ntu60", "ntu120"):
        return text
    labels = outcome.data.labels[outcome.rows]
    hands = Estimate.of([hand_accuracy(np.concatenate(seed), labels) for seed in outcome.logits])
    return f"{text} (hands {percent(*hands[:2])})"


def _features(trials: _Trials) -> _Table:
    inputs = ["plain", "LSHR, real and imaginary", "LSHR", "LSHT", "LSHR alone"]
    rows = [
        [_MODELS[model], name, _accuracy(trials(model, name))] for model in trials.models for name in inputs
    ]
    return ["Network", "Input", "Accuracy"], rows


def _streams(trials: _Trials) -> _Table:
    inputs = ["plain", "LSHR", "LSHT"]
    rows = [
        [_MODELS[model], stream, *(_accuracy(trials(model, name, stream)) for name in inputs)]
        for model in trials.models
        for stream in ("joint", "joint-motion")
    ]
    return ["Network", "Stream", *inputs], rows


def _ensemble(trials: _Trials) -> _Table:
    from dataclasses import replace

    from ..recognition import STREAMS, ensemble_logits

    model, inputs = trials.models[-1], ["plain", "LSHR, real and imaginary", "LSHR", "LSHT"]

    def joined(name: str, streams: tuple[str, ...]) -> str:
        # As in the paper, the bone streams never get features.
        parts = [trials(model, name if "joint" in stream else "plain", stream) for stream in streams]
        logits = [
            [ensemble_logits(dict(zip(streams, split, strict=True))) for split in zip(*seed, strict=True)]
            for seed in zip(*(part.logits for part in parts), strict=True)
        ]
        return _accuracy(replace(parts[0], logits=logits))

    rows = [[_MODELS[model], name, joined(name, STREAMS[:2]), joined(name, STREAMS)] for name in inputs]
    return ["Network", "Input", "Joint and bone", "Four streams"], rows


def _classes(trials: _Trials) -> _Table:
    import numpy as np

    from ..recognition import compare_classes

    model, rows = trials.models[-1], []
    for name in ("LSHR, real and imaginary", "LSHR"):
        pair = trials(model, "plain"), trials(model, name)
        plain, other = (np.concatenate([part for seed in one.logits for part in seed]) for one in pair)
        labels = np.tile(trials.data.labels[pair[0].rows], len(pair[0].logits))
        for row in compare_classes(plain, other, labels):
            figures = percent(row.first), percent(row.second), f"{100 * row.change:+.1f}"
            rows.append([_MODELS[model], name, trials.data.class_names[row.label], *figures])
    return ["Network", "Features", "Class", "Without", "With", "Change"], rows


def _rotation(trials: _Trials) -> _Table:
    from ..recognition import VIEWS

    rows = [
        [_MODELS[model], name, *(_accuracy(trials(model, name, view=view)) for view in VIEWS)]
        for model in trials.models
        for name in ("plain", "LSHR", "power spectrum")
    ]
    return ["Network", "Input", "Upright", "Turned about the up axis", "Any rotation"], rows


_STUDIES: dict[str, tuple[Callable[[_Trials], _Table], str]] = {
    "features": (_features, "each kind of feature (Table 1)"),
    "streams": (_streams, "joints and their motion (Table 4)"),
    "ensemble": (_ensemble, "the ensembles of streams (Table 5)"),
    "classes": (_classes, "classes that change by four points or more (Tables 12 and 13)"),
    "rotation": (_rotation, "upright and randomly rotated test sequences"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _data.add_arguments(parser)
    studies = "; ".join(f"{name}: {text}" for name, (_, text) in _STUDIES.items())
    parser.add_argument(
        "--study",
        action="append",
        required=True,
        choices=_STUDIES,
        metavar="NAME",
        help=f"{studies}. Repeatable",
    )
    group = parser.add_argument_group("training", conflict_handler="resolve")
    _recipe.add_arguments(group)
    group.add_argument(
        "--model",
        choices=_MODELS,
        type=str.lower,
        help="one network (default: both, and ctr-gcn for ensemble and classes)",
    )
    group.add_argument("--seeds", type=int, default=1, metavar="N", help="use seeds 1 to N (default: 1)")
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("harmonics"),
        help="folder for checkpoints and CSV tables (default: harmonics)",
    )


def run(args: argparse.Namespace) -> None:
    from ..datasets import protocols
    from ..io import write_table

    if args.seeds < 1:
        raise InputError("--seeds must be at least 1")
    if reserved := _RESERVED & _recipe.settings(args).keys():
        raise InputError(f"each study sets {', '.join(sorted(reserved))} itself: use train for a single run")
    data = _data.load(args)
    # NTU RGB+D has two official protocols, and the paper's tables report both.
    for protocol in [args.protocol.lower()] if args.protocol else list(data.folds) or protocols(data):
        trials = _Trials(args, data, protocol)
        for name in args.study:
            tabulate, title = _STUDIES[name]
            header, rows = tabulate(trials)
            print_table(
                f"Test accuracy (%) on {data.name}, {protocol}, {args.seeds} seed(s): {title}", header, rows
            )
            write_table(args.out / f"{name}-{data.name}-{protocol}.csv", header, rows)
