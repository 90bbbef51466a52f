"""Text and numbers, as every reader needs them."""

import gzip
import os
import re
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from ..errors import InputError

StrPath = str | os.PathLike[str]

#: Most characters in one file, counted after decompression.
MAX_CHARACTERS = 1 << 29
_BLOCK = 1 << 16

#: What spreadsheets, R and people write for a missing value, in lower case.
MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "-nan", "null", "none", "?", "-"})

_NUMBER = re.compile(r"[-+−]?\.?[0-9][0-9.,]*(?:[eE][-+−]?[0-9]+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}")


def suffix_of(path: StrPath) -> str:
    """The suffix in lower case, not counting ``.gz``."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def read_text(path: StrPath) -> str:
    """The text of a UTF-8 file, or of a ``.gz`` of one. Lines end in ``\\n``; stray bytes become escapes."""
    opener = gzip.open if Path(path).suffix.lower() == ".gz" else open
    blocks: list[str] = []
    try:
        with opener(path, "rt", encoding="utf-8-sig", errors="backslashreplace") as file:
            while block := file.read(_BLOCK):
                if "\0" in block:
                    raise InputError(f"{path}: not UTF-8 text; save it as UTF-8")
                if len(blocks) * _BLOCK + len(block) > MAX_CHARACTERS:
                    raise InputError(f"{path}: longer than the limit of {MAX_CHARACTERS:,} characters")
                blocks.append(block)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: damaged gzip file ({error})") from None
    return "".join(blocks)


def quote(text: object) -> str:
    """A piece of a user's file, short enough for a one-line message."""
    text = str(text)
    return repr(text if len(text) <= 40 else text[:40] + "...")


def is_number(cell: str) -> bool:
    """Whether a cell is meant as a number, with a decimal point or comma."""
    return _NUMBER.fullmatch(cell) is not None


def to_numbers(cells: Sequence[str], place: Callable[[int], str]) -> np.ndarray:
    """Cells as float64, NaN where missing. ``place(i)`` says where cell i stands, for messages.

    Decimal commas are read where nothing suggests that they separate thousands.
    """
    try:
        values = np.array(cells, dtype=np.float64)
    except ValueError:
        values = _spelled_numbers(cells, place)
    for index in np.flatnonzero(np.isinf(values))[:1]:
        raise InputError(f"{place(index)}: {quote(cells[index])} is not a finite number")
    return values


def to_matrix(path: StrPath, lines: Sequence[int], rows: Sequence[str], width: int) -> np.ndarray:
    """Rows of ``width`` numbers between spaces, which stand on these lines of a file."""
    with suppress(ValueError):  # NumPy reads a clean block several times faster
        values = np.loadtxt(rows, comments=None, ndmin=2)
        if values.shape == (len(rows), width) and not np.isinf(values).any():
            return values
    cells: list[str] = []
    for line, row in zip(lines, rows, strict=True):
        words = row.split()
        if len(words) != width:
            raise InputError(f"{path}, line {line}: expected {width} numbers, found {len(words)}")
        cells += words
    return to_numbers(cells, lambda index: f"{path}, line {lines[index // width]}").reshape(-1, width)


def _spelled_numbers(cells: Sequence[str], place: Callable[[int], str]) -> np.ndarray:
    values = np.full(len(cells), np.nan)
    commas, points, whole = [], False, False
    for index, cell in enumerate(cells):
        if cell.lower() in MISSING:
            continue
        try:
            values[index] = float(cell.replace(",", ".").replace("−", "-"))
        except ValueError:
            raise InputError(f"{place(index)}: {quote(cell)} is not a number") from None
        if "," in cell:
            commas.append(index)
        elif "." in cell:
            points = True
        else:
            whole = True
    if commas and (points or (whole and all(_THOUSANDS.fullmatch(cells[index]) for index in commas))):
        raise InputError(
            f"{place(commas[0])}: the comma in {quote(cells[commas[0]])} may mark decimals or thousands; "
            "write all numbers with a decimal point and no thousands separator"
        )
    return values
