"""Text and numbers, as every reader needs them."""

import gzip
import io
import os
import re
import unicodedata
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np
from bs4 import UnicodeDammit

from ..errors import InputError

StrPath = str | os.PathLike[str]

#: Most bytes in one file, counted after decompression.
MAX_BYTES = 1 << 29

#: What spreadsheets, R and people write for a missing value, in lower case.
MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "-nan", "null", "none", "?", "-"})

_ENCODINGS = ["utf-8", "windows-1252", "latin-1"]
_NUMBER = re.compile(r"[-+−]?\.?[0-9][0-9.,]*(?:[eE][-+−]?[0-9]+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}")


def suffix_of(path: StrPath) -> str:
    """The suffix in lower case, not counting ``.gz``."""
    return os.path.splitext(os.fspath(path).lower().removesuffix(".gz"))[1]


def read_text(path: StrPath) -> str:
    """The text of a file or its ``.gz``, in UTF-8, UTF-16 or Windows-1252. Lines end in ``\\n``."""
    zipped = os.fspath(path).lower().endswith(".gz")
    # Asking for the limit would reserve that much memory, which takes longer than reading a small file.
    size = MAX_BYTES if zipped else min(os.path.getsize(path) or MAX_BYTES, MAX_BYTES)
    try:
        with (gzip.open if zipped else open)(path, "rb") as file:
            data = file.read(size + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: damaged gzip file ({error})") from None
    if len(data) > MAX_BYTES:
        raise InputError(f"{path}: longer than the limit of {MAX_BYTES:,} bytes")
    text = UnicodeDammit(data, user_encodings=_ENCODINGS).unicode_markup if data else ""
    if text is None or "\0" in text:
        raise InputError(f"{path}: not text; save it as UTF-8")
    return io.IncrementalNewlineDecoder(None, translate=True).decode(text, final=True)


def quote(text: object) -> str:
    """A piece of a user's file, short enough for a one-line message."""
    text = str(text)
    return repr(text if len(text) <= 40 else text[:40] + "...")


def fold(text: object) -> str:
    """Text without the differences that typing brings: case, spacing, Unicode form and a final full stop."""
    return " ".join(unicodedata.normalize("NFKC", str(text)).casefold().split()).removesuffix(".")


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
