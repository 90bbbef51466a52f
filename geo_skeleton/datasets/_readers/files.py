"""What the readers of the public data sets share: finding files, and reading rows of numbers."""

import logging
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...io import read_numbers

_LOG = logging.getLogger(__package__)
_NAMED = 20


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
                raise InputError(
                    f"{path}: not named like the data set's other files; rename it or move it away"
                )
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
    """A table of exactly this many columns, with no missing value."""
    rows = read_numbers(path)
    if rows.shape[1] != columns:
        raise InputError(f"{path}: rows of {rows.shape[1]} numbers, expected {columns}")
    if not np.isfinite(rows).all():
        raise InputError(f"{path}: a value is missing in row {np.isnan(rows).any(1).argmax() + 1}")
    return rows


def report_left_out(why: str, names: Sequence[object]) -> None:
    """Name what a loader passes over."""
    if names:
        more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
        _LOG.warning("Left out, %s: %s%s", why, ", ".join(map(str, names[:_NAMED])), more)
