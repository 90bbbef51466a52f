"""DML against the pole ladder, with the same care for every arm."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from ..._tables import TextTable, percent
from .._training import Recipe
from ._report import Report, Study, accuracy_report, with_differences
from ._sweep import Sweep

_Rows = dict[str, dict[str, Any]]

_SPACES = {"sphere": "pre-shape", "shape space": "shape"}
_METHODS: _Rows = {
    "baseline": {"tangent": None, "dml": None},
    "log map": {"tangent": "log", "dml": None},
    "DML": {"tangent": "log"},
    "ladder steps": {"tangent": "ladder", "dml": None},
    "ladder summed": {"tangent": "ladder", "dml": None, "summed": True},
}
_ARMS: _Rows = {
    f"{method} ({name})": {"space": space, **change}
    for name, space in _SPACES.items()
    for method, change in _METHODS.items()
}
_PAIRS = [("DML", "ladder steps"), ("DML", "ladder summed"), ("DML", "log map"), ("log map", "baseline")]

#: Every arm's features are brought to unit size, so none gains or loses by their unit.
_SHARED: dict[str, Any] = {"num_frames": 32, "epochs": 30, "cosine": True, "standardize": True}
_GRID: _Rows = {
    f"start {spread:g}, {'batch norm' if norm else 'one scale'}, rate {rate:g}": {
        "gtl_spread": spread,
        "input_norm": norm,
        "learning_rate": rate,
    }
    for spread, norm, rate in product((0.0, 0.3), (False, True), (1e-3, 5e-3))
}

#: A fold validates on at most so many exercises, since validation is most of the study's time.
_EXERCISES = 5

_TWINS: _Rows = {
    "log map (sphere)": _ARMS["log map (sphere)"],
    "log map × 0.03 (sphere)": _ARMS["log map (sphere)"] | {"gain": 0.03},
}
_REMEDIES: _Rows = {
    "paper's settings": {},
    "identity start": {"gtl_spread": 0.0},
    "standardised": {"standardize": True},
    "both": {"gtl_spread": 0.0, "standardize": True},
}


def _on_grid(arms: _Rows) -> _Rows:
    return {f"{arm}: {point}": arms[arm] | _GRID[point] for arm in arms for point in _GRID}


def _nested(sweep: Sweep, recipes: Mapping[str, Recipe], seeds: Sequence[int]) -> Report:
    """Each arm chooses from the grid inside each fold, and is then tested once."""
    # A fold's exercises hold out different subjects. Without exercises, one quarter would be too few.
    validating: dict[str, Any] = {"every_quarter": sweep.data.groups is None, "exercises": _EXERCISES}
    sweep.validate(recipes, **validating)  # at once, under one progress bar
    selections = {
        arm: sweep.select({p: recipes[f"{arm}: {p}"] for p in _GRID}, seeds, **validating)
        for arm in dict.fromkeys(name.partition(": ")[0] for name in recipes)
    }
    report = accuracy_report({arm: selection.test for arm, selection in selections.items()})
    rows = []
    for arm, (validation, choices, _) in selections.items():
        chosen = Counter(choices.values())
        rows.append([arm, *(percent(validation[p].accuracy.mean) + "*" * chosen[p] for p in _GRID)])
        report.record["rows"][arm] |= {
            "choices": choices,
            "validation": {p: validation[p].by_fold() for p in _GRID},
        }
    title = "Validation accuracy (%) on training subjects, with a * for each fold that chose it"
    report.tables.append(TextTable(title, ["Arm", *_GRID], rows))
    return report


def _fair(sweep: Sweep, recipes: Mapping[str, Recipe], seeds: Sequence[int]) -> Report:
    pairs = [(f"{a} ({space})", f"{b} ({space})") for space in _SPACES for a, b in _PAIRS]
    return with_differences(_nested(sweep, recipes, seeds), pairs)


def _twin(sweep: Sweep, recipes: Mapping[str, Recipe], seeds: Sequence[int]) -> Report:
    original, twin = _TWINS
    return with_differences(_nested(sweep, recipes, seeds), [(twin, original)])


def _shuffled(sweep: Sweep, recipes: Mapping[str, Recipe], seeds: Sequence[int]) -> Report:
    data, rng = sweep.data, np.random.default_rng(0)
    labels, groups = data.labels.copy(), np.zeros(len(data)) if data.groups is None else data.groups
    for group in np.unique(groups):
        labels[groups == group] = rng.permutation(labels[groups == group])
    report = _nested(sweep.with_data(replace(data, labels=labels)), recipes, seeds)
    shares = [np.bincount(labels[groups == group]) / np.sum(groups == group) for group in np.unique(groups)]
    guess, commonest = np.mean([[share @ share, share.max()] for share in shares], 0).tolist()
    rows = [["a label drawn at random", percent(guess)], ["always the commonest label", percent(commonest)]]
    report.tables.append(TextTable("Chance (%)", ["Guess", "Accuracy"], rows))
    report.record["chance"] = {"at random": guess, "commonest": commonest}
    return report


def _remedies(_: Recipe) -> _Rows:
    methods = "DML", "ladder steps"
    return {f"{m}, {name}": _METHODS[m] | change for name, change in _REMEDIES.items() for m in methods}


def _handicaps(sweep: Sweep, recipes: Mapping[str, Recipe], seeds: Sequence[int]) -> Report:
    pairs = [(f"DML, {name}", f"ladder steps, {name}") for name in _REMEDIES]
    return with_differences(accuracy_report(sweep.run(recipes, seeds)), pairs)


STUDIES = {
    name: Study(summary, lambda _, arms=arms: _on_grid(arms), run, seeds=3, defaults=_SHARED)  # type: ignore[misc]
    for name, summary, arms, run in [
        ("fair", "every way to flatten a motion, each tuned on validation subjects", _ARMS, _fair),
        ("twin", "a control: features times 0.03 must tie with their twin", _TWINS, _twin),
        ("shuffled", "a control: on shuffled labels every arm must be at chance", _ARMS, _shuffled),
    ]
} | {"handicaps": Study("the paper's settings, less each cause of PT's deficit", _remedies, _handicaps)}
