"""What the readers of the public data sets share: finding files, and reading rows of numbers."""

import gzip
import io
import os
import re
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from ..errors import InputError

#: The longest recording of any of these sets is a few megabytes.
_MAX_CHARACTERS = 2**28


def walk(folder: Path) -> list[Path]:
    """Every file under a folder, through links, in a fixed order; hidden ones aside."""

    def visit(parent: Path, above: frozenset[Path]) -> Iterator[Path]:
        if (real := parent.resolve()) in above:
            return
        for entry in sorted(os.scandir(parent), key=lambda entry: entry.name):
            if not entry.name.startswith((".", "__MACOSX")):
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


def stem(path: Path) -> str:
    return path.name.partition(".")[0]


def read_text(path: Path) -> str:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            text = "".join(_blocks(file, path))
    except EOFError:
        raise InputError(f"{path}: the file is truncated") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text") from None
    except (OSError, zlib.error) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
    if not text or text.isspace():
        raise InputError(f"{path}: the file is empty")
    return text


def _blocks(file: io.TextIOBase, path: Path) -> Iterator[str]:
    for _ in range(_MAX_CHARACTERS // 2**20):
        if not (block := file.read(2**20)):
            return
        yield block
    raise InputError(f"{path}: more than {_MAX_CHARACTERS // 2**20} MB of text, too much for one recording")


def read_rows(path: Path, columns: int) -> np.ndarray:
    """Rows of ``columns`` finite numbers, split by commas, semicolons or white space."""
    lines = read_text(path).replace(",", " ").replace(";", " ").split("\n")
    if not any(map(str.strip, lines)):
        raise InputError(f"{path}: the file is empty")
    return parse_rows(path, lines, range(1, len(lines) + 1), columns)


def parse_rows(
    path: Path, lines: list[str], numbers: Iterable[int], columns: int, keep: Iterable[int] | None = None
) -> np.ndarray:
    """Parse lines of a file; ``numbers`` are their line numbers, for the message."""
    try:
        rows = np.loadtxt(lines, ndmin=2, comments=None, usecols=keep)
        if (keep is not None or rows.shape[1] == columns) and np.isfinite(rows).all():
            return rows
    except ValueError:
        pass
    for number, line in zip(numbers, lines, strict=True):
        fields = line.split()
        for field in fields:
            if not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?", field, re.ASCII):
                raise InputError(
                    f"{path}, line {number}: {field[:40]!r} is not a finite number with a decimal point"
                )
        if fields and len(fields) != columns:
            cause = "truncated?" if len(fields) < columns else "decimal commas?"
            raise InputError(f"{path}, line {number}: {len(fields)} numbers, expected {columns} ({cause})")
    raise InputError(f"{path}: expected rows of {columns} numbers")
