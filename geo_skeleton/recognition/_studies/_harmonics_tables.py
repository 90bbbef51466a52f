"""The tables of the harmonics paper, and our own tests of its features."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..._tables import TextTable, percent
from .._training import Recipe, Task, adapter, seeded
from ..gcn import STREAMS
from ._classes import compare_classes, ensemble_logits, hand_accuracy
from ._outcome import Estimate, Outcome
from ._report import Report, Study, accuracy_record, shown, with_differences
from ._sweep import Sweep
from ._workers import VIEWS

_NETWORKS = {"gcn": "GCN baseline", "ctr-gcn": "CTR-GCN"}
_FULL = "LSHR, real and imaginary"
_FORMATS = {
    "LSHR, real": "real",
    "LSHR, imaginary": "imag",
    _FULL: "real_imag",
    "LSHR, magnitude and phase": "magnitude_phase",
}
_INPUTS: dict[str, dict[str, Any]] = {
    "plain": {},
    "LSC": {"features": "lsc"},
    "LSHR": {"features": "lshr"},
    **{name: {"features": "lshr", "output": output} for name, output in _FORMATS.items()},
    "LSHT": {"features": "lsht"},
    "LSHR alone": {"features": "lshr", "coordinates": False},
    "power spectrum": {"features": "power"},
    "power spectrum alone": {"features": "power", "coordinates": False},
    "random": {"features": "lshr", "random": True},
    "random, twice as wide": {"features": "lshr", "output": "real_imag", "random": True},
}
_MOTION = "joint", "joint-motion"
#: Settings that make a row what its name says.
RESERVED = {"features", "output", "coordinates", "random", "stream"}

_Table = tuple[list[str], list[list[str]]]


def _name(model: str, inputs: str, stream: str = "joint") -> str:
    # As in the paper, the bone streams never get features.
    inputs = inputs if "joint" in stream else "plain"
    return f"{_NETWORKS[model]}, {inputs}" + f", {stream}" * (stream != "joint")


class _Trials:
    """The outcomes of a study, by model, input, stream and view."""

    def __init__(
        self, sweep: Sweep, recipes: Mapping[str, Recipe], seeds: Sequence[int], views: Sequence[str]
    ):
        self.data, self.recipes = sweep.data, recipes
        self.models = list(dict.fromkeys(recipe.model for recipe in recipes.values()))
        self.views = {view: sweep.run(recipes, seeds, view) for view in views}

    def __call__(self, model: str, inputs: str, stream: str = "joint", view: str = "upright") -> Outcome:
        return self.views[view][_name(model, inputs, stream)]


def _accuracy(outcome: Outcome) -> str:
    """With the accuracy on hand actions in brackets, where the data set has them."""
    if outcome.data.name not in ("ntu60", "ntu120"):
        return shown(outcome.accuracy)
    labels = outcome.data.labels[outcome.rows]
    hands = Estimate.of([hand_accuracy(np.concatenate(seed), labels) for seed in outcome.logits])
    return f"{shown(outcome.accuracy)} (hands {shown(hands)})"


def _listed(trials: _Trials, inputs: Sequence[str]) -> _Table:
    def size(recipe: Recipe) -> str:
        with seeded(0):
            return (
                f"{sum(p.numel() for p in adapter(recipe).new(recipe, Task.of(trials.data)).parameters()):,}"
            )

    rows = [
        [_NETWORKS[model], name, _accuracy(trials(model, name)), size(trials.recipes[_name(model, name)])]
        for model in trials.models
        for name in inputs
    ]
    return ["Network", "Input", "Accuracy", "Parameters"], rows


def _by_stream(trials: _Trials, inputs: Sequence[str]) -> _Table:
    rows = [
        [_NETWORKS[model], stream, *(_accuracy(trials(model, name, stream)) for name in inputs)]
        for model in trials.models
        for stream in _MOTION
    ]
    return ["Network", "Stream", *inputs], rows


def _by_view(trials: _Trials, inputs: Sequence[str]) -> _Table:
    rows = [
        [_NETWORKS[model], name, *(_accuracy(trials(model, name, view=view)) for view in VIEWS)]
        for model in trials.models
        for name in inputs
    ]
    return ["Network", "Input", "Upright", "Turned about the up axis", "Any rotation"], rows


def _ensembles(trials: _Trials, inputs: Sequence[str]) -> _Table:
    def joined(model: str, name: str, streams: Sequence[str]) -> str:
        parts = [trials(model, name, stream) for stream in streams]
        logits = [
            [ensemble_logits(dict(zip(streams, split, strict=True))) for split in zip(*seed, strict=True)]
            for seed in zip(*(part.logits for part in parts), strict=True)
        ]
        return _accuracy(replace(parts[0], logits=logits))

    rows = [
        [_NETWORKS[model], name, joined(model, name, STREAMS[:2]), joined(model, name, STREAMS)]
        for model in trials.models
        for name in inputs
    ]
    return ["Network", "Input", "Joint and bone", "Four streams"], rows


def _classes(trials: _Trials, inputs: Sequence[str]) -> _Table:
    (model,), rows = trials.models, []
    for name in inputs[1:]:
        pair = trials(model, "plain"), trials(model, name)
        plain, other = (np.concatenate([part for seed in one.logits for part in seed]) for one in pair)
        labels = np.tile(trials.data.labels[pair[0].rows], len(pair[0].logits))
        for row in compare_classes(plain, other, labels):
            figures = percent(row.first), percent(row.second), f"{100 * row.change:+.1f}"
            rows.append([_NETWORKS[model], name, trials.data.class_names[row.label], *figures])
    return ["Network", "Features", "Class", "Without", "With", "Change"], rows


def _study(
    summary: str,
    inputs: Sequence[str],
    table: Callable[[_Trials, Sequence[str]], _Table] = _listed,
    *,
    streams: Sequence[str] = ("joint",),
    views: Sequence[str] = ("upright",),
    against: Mapping[str, str] | None = None,
    models: Sequence[str] = tuple(_NETWORKS),
    seeds: int = 1,
) -> Study:
    """``against`` pairs an input with the one that it is measured against: by default, the plain one."""

    def rows(base: Recipe) -> dict[str, dict[str, Any]]:
        return {
            _name(base.model, name, stream): (_INPUTS[name] if "joint" in stream else {})
            | ({} if stream == "joint" else {"stream": stream})
            for name in inputs
            for stream in streams
        }

    def run(sweep: Sweep, recipes: Mapping[str, Recipe], seeds: Sequence[int]) -> Report:
        trials = _Trials(sweep, recipes, seeds, views)
        outcomes = {
            name + f", {view}" * (view != "upright"): outcome
            for view in views
            for name, outcome in trials.views[view].items()
        }
        found = TextTable("Test accuracy (%), with 95% intervals over seeds", *table(trials, inputs))
        rivals = against or dict.fromkeys(inputs[1:], "plain")
        pairs = [(_name(model, a), _name(model, b)) for model in trials.models for a, b in rivals.items()]
        return with_differences(Report([found], {"rows": accuracy_record(outcomes)}, outcomes), pairs)

    return Study(summary, rows, run, models, seeds)


_CONTROLS = {name: "random, twice as wide" if " and " in name else "random" for name in ("LSHR", *_FORMATS)}
_ctr_study = partial(_study, models=["ctr-gcn"])

STUDIES = {
    "features": _study("each kind of feature (Table 1)", ["plain", _FULL, "LSHR", "LSHT", "LSHR alone"]),
    "random": _study(
        "each format of LSHR against noise of its width (Table 3)",
        [*dict.fromkeys(_CONTROLS.values()), *_CONTROLS],
        against=_CONTROLS,
        models=["gcn"],
    ),
    "streams": _study(
        "joints and their motion (Table 4)", ["plain", "LSHR", "LSHT"], _by_stream, streams=_MOTION
    ),
    "ensemble": _ctr_study(
        "the ensembles of streams (Table 5)", ["plain", _FULL, "LSHR", "LSHT"], _ensembles, streams=STREAMS
    ),
    "formats": _study("each format of LSHR (Tables 6 and 7)", ["plain", *_CONTROLS, "LSC", "LSHR alone"]),
    "seeds": _study("the spread over seeds (Table 8)", ["plain", _FULL, "LSHR"], models=["gcn"], seeds=5),
    "angles": _study("spherical coordinates against LSHR (Table 9)", ["plain", "LSC", _FULL, "LSHR"]),
    "hands": _study(
        "LSHR on joints and their motion, for hand actions and for all (Tables 10 and 11)",
        ["plain", _FULL, "LSHR"],
        _by_stream,
        streams=_MOTION,
    ),
    "classes": _ctr_study(
        "classes that change by four points or more (Tables 12 and 13)", ["plain", _FULL, "LSHR"], _classes
    ),
    "rotation": _study(
        "upright and randomly rotated test sequences",
        ["plain", "LSHR", "power spectrum"],
        _by_view,
        views=VIEWS,
    ),
    "paired": _ctr_study(
        "the features, their control and an invariant network, upright and rotated",
        ["plain", "LSC", "LSHR", "LSHT", "random", "power spectrum alone"],
        _by_view,
        views=VIEWS,
        seeds=10,
    ),
}
