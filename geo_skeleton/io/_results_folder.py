"""A folder of results speaks of one data set."""

import itertools
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

#: Each file of results, the key that marks it as ours, and the files that go with it.
_RESULTS = {
    "results.json": ("ladder_errors", ("errors.png", "distances.png", "ladder.png", "sizes.png")),
    "accuracy.json": ("studies", ()),
}


def read_results(path: Path) -> dict[str, Any] | None:
    """The contents of a ``results.json`` or ``accuracy.json`` of ours; None for any other file."""
    try:
        record = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None
    return (
        record if isinstance(record, dict) and record.keys() >= {"version", _RESULTS[path.name][0]} else None
    )


def set_aside_results(folder: Path, about: Mapping[str, str]) -> None:
    """Move the results in ``folder`` that differ in an entry of ``about`` into a new ``earlier-N``."""
    stale = []
    for name in _RESULTS:
        record = read_results(folder / name) or {}
        if "name" not in record and "data" in record:  # version 1 has the name only in this sentence
            record["name"] = str(record["data"]).rpartition(": ")[0].removesuffix(" (synthetic)")
        if any(record.get(key, value) != value for key, value in about.items()):
            stale.append(name)
    set_aside(folder, stale)


def set_aside(folder: Path, names: Iterable[str]) -> None:
    """Move these of ``results.json`` and ``accuracy.json``, with their figures, into a new ``earlier-N``."""
    earlier = next(path for n in itertools.count(1) if not (path := folder / f"earlier-{n}").exists())
    for name in names:
        earlier.mkdir(exist_ok=True)
        for path in filter(Path.is_file, (folder / each for each in (*_RESULTS[name][1], name))):
            path.rename(earlier / path.name)
