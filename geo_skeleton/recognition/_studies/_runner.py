"""The one runner of both papers' studies, and the folder of their results."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..._cache import cache_folder
from ...datasets import MotionSet, fingerprint, protocols, splits
from ...errors import InputError, check_choice
from ...io import (
    StrPath,
    atomic_write,
    check_outputs,
    read_results,
    set_aside_results,
    write_output,
    write_table,
)
from .._training import Model, Recipe, adapter, checked_device, data_digest, default_recipe
from . import _e2e_tables, _fair, _harmonics_tables
from ._report import Report
from ._sweep import Sweep
from ._workers import cluster

_STUDIES = _fair.STUDIES | _e2e_tables.STUDIES | _harmonics_tables.STUDIES
#: Of ``accuracy.json``. In version 2 each study has its own protocol and seeds.
_VERSION = 2


def study(name: str, data: MotionSet, model: Model | None = None, **settings: Any) -> dict[str, Recipe]:
    """The recipes of one study by row name, for `Sweep.run`.

    Args:
        name: A study of either paper, such as "fair", "components" or "features".
        data: The data set, which chooses the default settings.
        model: By default, those that the study is about.
        settings: Changes to the recipe that the rows start from. One that no row would feel is refused.
    """
    check_choice("the study", name, _STUDIES)
    plan, graphs = _STUDIES[name], name in _harmonics_tables.STUDIES
    if model is not None and name != "trajectory" and plan.models:
        check_choice(f"the model of the study {name}", model, ("ctr-gcn", "gcn") if graphs else plan.models)
    recipes, unfelt = {}, set(settings)
    for each in [model] if model is not None and name != "trajectory" else plan.models or ["e2e-gnet"]:
        base = default_recipe(data, each, **{**plan.defaults, **settings})
        for row, change in plan.rows(base).items():
            recipes[row] = base.with_settings(**change)
            unfelt &= change.keys() | adapter(base).idle(recipes[row])
    for setting in sorted(unfelt | (_harmonics_tables.RESERVED & settings.keys() if graphs else set())):
        raise InputError(f"the study {name} sets {setting} itself, or has no use for it")
    return recipes


def run_studies(
    data: MotionSet,
    names: Sequence[str] | str | None = None,
    *,
    model: Model | None = None,
    settings: Mapping[str, Any] | None = None,
    seeds: Iterable[int] | None = None,
    protocol: str | None = None,
    out: StrPath | None = None,
    runs: StrPath | None = None,
    n_jobs: int = -1,
    device: str = "cpu",
    scheduler: str | None = None,
    progress: bool = False,
    show: Callable[[Report], object] | None = None,
) -> dict[str, Report]:
    """Train and tabulate studies, as ``geo-skeleton compare --train`` and ``geo-skeleton harmonics`` do.

    Args:
        data: The recordings.
        names: The studies. By default "fair", or "single" for a model other than E2E-GNet.
        model, settings: As for `study`. Beside other studies, "trajectory" takes only ``num_frames``.
        seeds: By default, each study's own number of them, from 0.
        protocol: By default the data set's first; for the harmonics paper's studies, each official one.
        out: A folder for ``accuracy.json``, each study's main table as CSV, and the graph networks.
        runs: The folder that keeps finished runs: by default, ``runs`` in ``out`` or in the cache folder.
        n_jobs, device, progress: As for `Sweep`.
        scheduler: The address of a Dask scheduler to send the runs to.
        show: Called with each report as soon as it is ready.

    Returns:
        Each study's `Report` by name, followed by its protocol in brackets where that is not the first.
    """
    names = (
        [names] if isinstance(names, str) else names or ["fair" if model in (None, "e2e-gnet") else "single"]
    )
    chosen, given = None if seeds is None else list(seeds), dict(settings or {})
    if chosen == [] or n_jobs == 0:
        raise InputError("the numbers of seeds and of jobs must be at least 1")
    if scheduler is None:
        checked_device(device)
    known, folder = protocols(data), None if out is None else Path(out)
    about = {
        "name": data.name,
        "data": repr(data),
        "digest": fingerprint(data.sequences),
        "recordings": data_digest(data),
    }
    work = []
    for name in names:
        shared = name == "trajectory" and len(names) > 1
        recipes = study(
            name, data, model, **{k: v for k, v in given.items() if not shared or k == "num_frames"}
        )
        official = list(data.folds) if name in _harmonics_tables.STUDIES else []
        for each in [protocol.lower()] if protocol else official or known[:1]:
            table = folder and folder / f"{name}-{Path(data.name).name}-{each}.csv"
            work.append((name, recipes, each, splits(data, each), table))
    if folder is not None:
        check_outputs(*(table for *_, table in work if table))
        if read_results(folder / "accuracy.json") is None:
            check_outputs(folder / "accuracy.json")
    store = runs or (folder / "runs" if folder else cache_folder("runs"))
    reports = {}
    with cluster(scheduler):
        for name, recipes, each, parts, table in work:
            plan, key = _STUDIES[name], name if each == known[0] else f"{name} ({each})"
            numbers = [0] if name == "trajectory" else chosen or list(range(plan.seeds))
            # One run of a graph network can take hours, and the views share it.
            keep = folder or Path(store) if name in _harmonics_tables.STUDIES else None
            sweep = Sweep(
                data, parts, folder=store, checkpoints=keep, n_jobs=n_jobs, device=device, progress=progress
            )
            report = reports[key] = plan.run(sweep, recipes, numbers)
            first, title = report.tables[0], f"{data.name}, {each}, {len(numbers)} seed(s): {plan.summary}"
            report.tables[0] = first._replace(title=f"{title}\n{first.title}")
            report.record |= {"protocol": each, "seeds": numbers}
            report.record["recipes"] = {row: recipe.as_dict() for row, recipe in recipes.items()}
            if show is not None:
                show(report)
            if table is not None:
                _record(table.parent, about, key, report)
                with write_output(table) as scratch:
                    write_table(scratch, list(map(str, first.header)), first.rows)
    return reports


def _record(folder: Path, about: Mapping[str, str], key: str, report: Report) -> None:
    """Add a study to ``accuracy.json``. One that it replaces, with other results, moves to "earlier"."""
    set_aside_results(folder, about)
    results = read_results(folder / "accuracy.json") or {"studies": {}}
    for entry in results["studies"].values():  # version 1 had one number of seeds for all
        entry.setdefault("seeds", list(range(len(next(iter(entry["rows"].values()))["by seed"]))))
    record = json.loads(json.dumps(report.record))
    if results["studies"].get(key, record) != record:
        results.setdefault("earlier", []).append({"study": key, **results["studies"][key]})
    results["studies"][key] = record
    with atomic_write(folder / "accuracy.json") as scratch:
        scratch.write_text(
            json.dumps(results | {"version": _VERSION, "seeds": len(record["seeds"]), **about}, indent=1)
        )
