"""What the readers of the public data sets share: finding and choosing files, and reading rows of numbers."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeVar

import numpy as np

from ...errors import InputError
from ...io import quote, read_numbers, read_table

T = TypeVar("T")


def walk(folder: Path) -> list[Path]:
    """Every file under a folder, through links, in a fixed order; hidden ones aside."""

    def visit(parent: Path, above: frozenset[Path]) -> Iterator[Path]:
        if (real := parent.resolve()) in above:
            return
        for entry in sorted(os.scandir(parent), key=lambda entry: entry.name):
            if not entry.name.startswith((".", "~$", "__MACOSX")):
                path = parent / entry.name
                yield from visit(path, above | {real}) if entry.is_dir() else [path]

    return list(visit(folder, frozenset()))


def name_pattern(pattern: str) -> re.Pattern[str]:
    """A file name in any letter case, gzipped or not."""
    return re.compile(pattern + r"(?:\.gz)?", re.IGNORECASE)


def by_id(files: Iterable[Path], pattern: re.Pattern[str], marker: str) -> dict[tuple[int, ...], Path]:
    """The files whose names hold ``marker``, sorted by the numbers that ``pattern`` captures.

    An optional group counts as 0 where absent, and as 1 where it holds no number.
    """
    found: dict[tuple[int, ...], Path] = {}
    for path in files:
        if marker in path.name.lower():
            if not (match := pattern.fullmatch(path.name)):
                raise InputError(f"{path}: not named like the data set's other files; rename or move it")
            key = tuple(int(group) if group.isdigit() else int(bool(group)) for group in match.groups(""))
            if found.setdefault(key, path) != path:
                raise InputError(f"{path}: the same recording as {found[key]}; keep one of them")
    return dict(sorted(found.items()))


def numbers_in(names: Iterable[str]) -> np.ndarray:
    """The numbers in each name, as rows: all the first ones, then all the second ones."""
    return np.array([list(map(int, re.findall(r"\d+", name))) for name in names]).T


def stem(path: Path) -> str:
    return Path(re.sub(r"(?i)\.gz$", "", path.name)).stem


def read_rows(path: Path, columns: int) -> np.ndarray:
    """A table of exactly this many columns, as float32. A value that is missing is NaN."""
    rows = read_numbers(path)
    if rows.shape[1] != columns:
        raise InputError(f"{path}: rows of {rows.shape[1]} numbers, expected {columns}")
    if (np.abs(rows) > 1e30).any():
        raise InputError(f"{path}: a number is too large for a coordinate")
    return rows.astype(np.float32)


def select(found: dict[str, T], selection: Path | None, folder: Path) -> dict[str, T]:
    """The entries, keyed by EGCN's names, that the cross-subject rows of its table of folds list."""
    if selection is None:
        return found
    table = read_table(selection, header=("egcn_name",))
    names = table.column("egcn_name") or []
    protocols = table.column("protocol") or ["cv_cs"] * len(names)
    kept = set()
    for row, protocol in enumerate(protocols):
        if protocol.lower() == "cv_cs":
            kept.add(names[row].upper().removesuffix(".SKELETON"))
        elif protocol.lower() != "cv_rd":
            raise InputError(f"{table.place(row)}: the protocol {quote(protocol)} is neither cv_cs nor cv_rd")
    if not kept:
        raise InputError(f"{selection}: no rows of the protocol cv_cs")
    for name in sorted(kept - found.keys()):
        raise InputError(f"{selection} lists {name}, which is missing from {folder}")
    return {name: entry for name, entry in found.items() if name in kept}
