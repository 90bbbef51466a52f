"""What a study finds, and the tables that several studies share."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..._tables import TextTable, percent
from .._training import Recipe
from ._measures import score_measures
from ._outcome import Estimate, Outcome, paired_test
from ._sweep import Sweep


@dataclass(repr=False)
class Report:
    """The result of a study or an evaluation. It prints as its tables."""

    tables: list[TextTable]
    #: The figures of those tables as JSON values, with accuracies as fractions.
    record: dict[str, Any] = field(default_factory=dict)
    #: The test scores behind them, by row.
    outcomes: Mapping[str, Outcome] = field(default_factory=dict)

    def __repr__(self) -> str:
        return "\n\n".join(map(str, self.tables))


class Study(NamedTuple):
    summary: str
    #: From the recipe that the rows start from, each row's changes.
    rows: Callable[[Recipe], Mapping[str, Mapping[str, Any]]]
    #: Runs the rows with these seeds.
    run: Callable[[Sweep, Mapping[str, Recipe], Sequence[int]], Report]
    #: The models that it runs by default, or none if it takes any.
    models: Sequence[str] = ("e2e-gnet",)
    seeds: int = 5
    #: Settings that the user's own may replace.
    defaults: Mapping[str, Any] = {}


def plain(values: Mapping[str, float]) -> dict[str, float | None]:
    return {name: value if math.isfinite(value) else None for name, value in values.items()}


def shown(estimate: Estimate) -> str:
    return percent(estimate.mean, estimate.margin)


def accuracy_record(outcomes: Mapping[str, Outcome]) -> dict[str, Any]:
    return {
        name: plain({"accuracy": one.accuracy.mean, "margin": one.accuracy.margin} | score_measures(one))
        | {"by seed": one.by_seed().tolist(), "by subject": one.by_subject()}
        | {"by exercise": {} if one.data.groups is None else one.by_exercise()}
        for name, one in outcomes.items()
    }


def accuracy_report(outcomes: Mapping[str, Outcome]) -> Report:
    record = accuracy_record(outcomes)
    exercises = [f"E{exercise}" for exercise in next(iter(record.values()))["by exercise"]]
    rows = [
        [
            name,
            shown(one.accuracy),
            shown(one.subject_accuracy),
            *map(percent, record[name]["by exercise"].values()),
        ]
        for name, one in outcomes.items()
    ]
    title = "Test accuracy (%), with 95% intervals over seeds and over test subjects"
    tables = [TextTable(title, ["Model", "Accuracy", "By subject", *exercises], rows)]
    measures = {name: score_measures(outcome) for name, outcome in outcomes.items()}
    if columns := list(next(iter(measures.values()))):
        rows = [[name, *(f"{value:.3f}" for value in row.values())] for name, row in measures.items()]
        tables.append(TextTable("Measures of the predicted scores", ["Model", *columns], rows))
    return Report(tables, {"rows": record}, outcomes)


def with_differences(report: Report, pairs: Sequence[tuple[str, str]]) -> Report:
    """Add the paired difference of each of these pairs of rows."""
    tests = {f"{a} − {b}": paired_test(report.outcomes[a], report.outcomes[b]) for a, b in pairs}
    rows = [
        [name, *(cell for t in test.values() for cell in (shown(t), f"{t.p_value:.2g}".replace("nan", "-")))]
        for name, test in tests.items()
    ]
    title = "Paired differences in points, with 95% intervals and uncorrected p-values"
    report.tables.append(TextTable(title, ["Difference", "Over seeds", "p", "Over subjects", "p"], rows))
    report.record["differences"] = {
        name: {unit: plain(t._asdict()) for unit, t in test.items()} for name, test in tests.items()
    }
    return report
