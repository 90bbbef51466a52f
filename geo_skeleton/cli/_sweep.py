"""The accuracy half of ``compare``."""

import argparse
import json
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from . import _recipe
from ._tables import percent, print_table

if TYPE_CHECKING:
    from ..datasets import MotionSet
    from ..recognition import Outcome, Selection

_STUDIES = {
    "components": "baseline, GTL, GTL + PT and GTL + DML (Tables 4 and 8)",
    "gtl": "the GTL variants (Table 5)",
    "dml": "the DML variants (Table 6)",
    "gtl-dml": "each pair of variants (Tables 11 and 12)",
    "reference": "the reference frame (Table 7)",
    "order": "the place of the transformation (Table 9)",
    "recommended": "the recommended settings",
    "select": "settings chosen on training subjects",
    "trajectory": "the trajectory classifier",
    "single": "the model given by --model and --set",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("training, with --train")
    group.add_argument(
        "--study",
        action="append",
        choices=_STUDIES,
        metavar="NAME",
        help="; ".join(f"{name}: {text}" for name, text in _STUDIES.items())
        + ". Repeatable (default: components and trajectory)",
    )
    group.add_argument("--seeds", type=int, default=5, metavar="N", help="use seeds 0 to N - 1 (default: 5)")
    _recipe.add_arguments(group)
    group.add_argument(
        "--runs",
        type=Path,
        metavar="FOLDER",
        help="keeps finished runs (default: under --out, or in your cache folder)",
    )
    group.add_argument("--jobs", type=int, default=-1, metavar="N", help="runs at once (default: one a core)")
    group.add_argument("--scheduler", metavar="ADDRESS", help="send the runs to this Dask scheduler")


def run(args: argparse.Namespace, data: "MotionSet") -> None:
    from ..datasets import splits
    from ..io import atomic_write
    from ..recognition import Sweep, study

    if args.seeds < 1 or args.jobs == 0:
        raise InputError("--seeds and --jobs must be at least 1")
    names = args.study or (["components", "trajectory"] if args.model == "e2e-gnet" else ["single"])
    studies = {name: study(name, data, args.model, **_recipe.settings(args)) for name in names}
    sweep = Sweep(
        data,
        splits(data, args.protocol),
        folder=args.runs or (args.out and args.out / "runs") or _default_runs(),
        n_jobs=args.jobs,
        device=args.device if args.scheduler else _recipe.device(args),
        progress=True,
    )
    report: dict[str, Any] = {"version": 1, "data": repr(data), "seeds": args.seeds, "studies": {}}
    with _cluster(args.scheduler):
        for name, recipes in studies.items():
            if name == "select":
                selection = sweep.select(recipes, range(args.seeds))
                entry, outcomes = _report_selection(selection), {"each fold's choice": selection.test}
            else:
                entry, outcomes = {}, sweep.run(recipes, range(1 if name == "trajectory" else args.seeds))
            entry["recipes"] = {row: asdict(recipe) for row, recipe in recipes.items()}
            entry["rows"] = _report_accuracy(_STUDIES[name], outcomes)
            if name == "components":
                entry["dml minus pt"] = _report_test(outcomes["GTL + DML"], outcomes["GTL + PT"])
            report["studies"][name] = entry
            if args.out is not None:
                with atomic_write(args.out / "accuracy.json") as scratch:
                    scratch.write_text(json.dumps(report, indent=1))


def _default_runs() -> Path:
    from platformdirs import user_cache_path

    return user_cache_path("geo-skeleton") / "runs"


@contextmanager
def _cluster(address: str | None) -> Iterator[None]:
    if address is None:
        yield
        return
    import joblib

    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install '.[cluster]' in the checkout") from None
    with Client(address), joblib.parallel_config(backend="dask"):
        yield


def _plain(values: Mapping[str, float]) -> dict[str, float | None]:
    return {name: value if math.isfinite(value) else None for name, value in values.items()}


def _report_accuracy(title: str, outcomes: Mapping[str, "Outcome"]) -> dict[str, Any]:
    from ..recognition import score_measures

    first = next(iter(outcomes.values()))
    exercises = list(first.by_exercise()) if first.data.groups is not None else []
    measures = {name: score_measures(outcome) for name, outcome in outcomes.items()}
    print_table(
        f"Test accuracy (%) on {first.data.name}, {len(first.logits)} seed(s), with 95% intervals: {title}",
        ["Model", "Accuracy", *(f"E{exercise}" for exercise in exercises)],
        [
            [name, percent(*outcome.accuracy[:2]), *(percent(outcome.by_exercise()[e]) for e in exercises)]
            for name, outcome in outcomes.items()
        ],
    )
    if columns := list(next(iter(measures.values()))):
        rows = [[name, *(f"{value:.3f}" for value in row.values())] for name, row in measures.items()]
        print_table("Measures of the predicted scores", ["Model", *columns], rows)
    return {
        name: _plain({"accuracy": outcome.accuracy.mean, "margin": outcome.accuracy.margin} | measures[name])
        | {"by seed": outcome.by_seed().tolist(), "by exercise": outcome.by_exercise() if exercises else {}}
        for name, outcome in outcomes.items()
    }


def _report_test(dml: "Outcome", pt: "Outcome") -> dict[str, Any]:
    from ..recognition import paired_test

    tests = paired_test(dml, pt)
    print_table(
        "DML minus PT, by paired t-tests",
        ["Paired over", "Points", "p"],
        [
            [unit, percent(*test[:2]), f"{test.p_value:.2g}".replace("nan", "-")]
            for unit, test in tests.items()
        ],
    )
    return {unit: _plain(test._asdict()) for unit, test in tests.items()}


def _report_selection(selection: "Selection") -> dict[str, Any]:
    scores = {name: outcome.by_fold() for name, outcome in selection.validation.items()}
    print_table(
        "Validation accuracy (%) on training subjects; * marks each fold's choice",
        ["Candidate", "Mean", *selection.choices],
        [
            [name, percent(selection.validation[name].accuracy.mean)]
            + [percent(row[fold]) + "*" * (name == choice) for fold, choice in selection.choices.items()]
            for name, row in scores.items()
        ],
    )
    return {"validation": scores, "choices": selection.choices}
