"""The tables of the E2E-GNet paper, under its own settings."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..._tables import TextTable, percent
from ...nn import DML_VARIANTS, GTL_VARIANTS
from .._training import RECOMMENDED, Recipe
from ._report import Report, Study, accuracy_report, with_differences
from ._sweep import Sweep

_Rows = dict[str, dict[str, Any]]

_COMPONENTS: _Rows = {
    "baseline": {"gtl": None, "tangent": None, "dml": None, "reference": 0, "space": "pre-shape"},
    "GTL": {"tangent": "log", "dml": None},
    "GTL + PT": {"tangent": "ladder", "dml": None},
    "GTL + DML": {"tangent": "log"},
}
_ORDER: _Rows = {
    "transformation, no log map": {"tangent": None, "dml": None},
    "log map, then transformation": {"order": "log-first", "dml": None},
    "transformation, then log map": {"order": "gtl-first", "dml": None},
}

_CLINICAL: dict[str, Any] = {"num_frames": 32, "input_norm": True, "gtl_spread": 0.0, "head": "clinical"}
_POOLED = _CLINICAL | {"head": "pooled"}
_ANNEALED = _POOLED | {"learning_rate": 3e-3, "cosine": True, "label_smoothing": 0.1}
_DIFFERENCES = _ANNEALED | {"rotation": 0.15, "differences": True}
_CANDIDATES: _Rows = {
    "clinical": _CLINICAL,
    "clinical, template": _CLINICAL | {"reference": "template"},
    "clinical, ladder": _CLINICAL | {"tangent": "ladder"},
    "pooled": _POOLED,
    "pooled, template": _POOLED | {"reference": "template"},
    "pooled, ladder": _POOLED | {"tangent": "ladder"},
    "pooled, turned": _POOLED | {"rotation": 0.15},
    "pooled, annealed": _ANNEALED,
    "pooled, annealed, turned, differences": _DIFFERENCES,
    "pooled, annealed, turned, differences, template": _DIFFERENCES | {"reference": "template"},
    "pooled, annealed, compressed": RECOMMENDED,
}


def _references(base: Recipe) -> _Rows:
    frames = sorted({max(0, tenth * base.num_frames // 10 - 1) for tenth in range(10)})
    return {
        f"frame {frame + 1}, {label}": {"reference": frame, **change}
        for frame in frames
        for label, change in (("without DML", {"dml": None}), ("with DML", {}))
    }


def _candidates(base: Recipe) -> _Rows:
    stated = base.stated or ()  # the user's settings replace the candidates'
    return {name: {k: v for k, v in row.items() if k not in stated} for name, row in _CANDIDATES.items()}


def _accuracy(sweep: Sweep, recipes: Mapping[str, Recipe], seeds: Sequence[int]) -> Report:
    return accuracy_report(sweep.run(recipes, seeds))


def _components(sweep: Sweep, recipes: Mapping[str, Recipe], seeds: Sequence[int]) -> Report:
    report = with_differences(_accuracy(sweep, recipes, seeds), [("GTL + DML", "GTL + PT")])
    report.record["dml minus pt"] = report.record.pop("differences").popitem()[1]
    return report


def _select(sweep: Sweep, recipes: Mapping[str, Recipe], seeds: Sequence[int]) -> Report:
    validation, choices, test = sweep.select(recipes, seeds)
    scores = {name: outcome.by_fold() for name, outcome in validation.items()}
    rows = [
        [name, percent(validation[name].accuracy.mean)]
        + [percent(row[fold]) + "*" * (name == choice) for fold, choice in choices.items()]
        for name, row in scores.items()
    ]
    title = "Validation accuracy (%) on training subjects; * marks each fold's choice"
    report = accuracy_report({"each fold's choice": test})
    report.tables.append(TextTable(title, ["Candidate", "Mean", *choices], rows))
    report.record |= {"validation": scores, "choices": choices}
    return report


_GTL: _Rows = {gtl: {"gtl": gtl, "dml": None} for gtl in GTL_VARIANTS}
_DML: _Rows = {dml: {"dml": dml} for dml in DML_VARIANTS}
_PAIRS: _Rows = {f"{gtl}, {dml}": {"gtl": gtl, "dml": dml} for gtl in GTL_VARIANTS for dml in DML_VARIANTS}

STUDIES = {
    "components": Study(
        "the paper's settings, which hamper PT (Tables 4 and 8)", lambda _: _COMPONENTS, _components
    ),
    "gtl": Study("the GTL variants (Table 5)", lambda _: _GTL, _accuracy),
    "dml": Study("the DML variants (Table 6)", lambda _: _DML, _accuracy),
    "gtl-dml": Study("each pair of variants (Tables 11 and 12)", lambda _: _PAIRS, _accuracy),
    "reference": Study("the reference frame (Table 7)", _references, _accuracy),
    "order": Study("the place of the transformation (Table 9)", lambda _: _ORDER, _accuracy),
    "select": Study("settings chosen on training subjects", _candidates, _select),
    "recommended": Study(
        "the recommended settings", lambda _: {"recommended": {}}, _accuracy, defaults=RECOMMENDED
    ),
    "trajectory": Study(
        "the trajectory classifier", lambda _: {"trajectory classifier": {}}, _accuracy, ["trajectory"], 1
    ),
    "single": Study("one model with your settings", lambda base: {base.model: {}}, _accuracy, ()),
}
