"""Delimited tables, as spreadsheets and people save them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, takewhile

import numpy as np

from ..errors import InputError
from ._atomic import atomic_write
from ._text import MISSING, StrPath, is_number, read_text, to_numbers

TABLE_SUFFIXES = (".csv", ".tsv", ".txt")

_Row = list[str]
_SAMPLE = 41  # rows that decide the separator and the usual width


def column_key(name: str) -> str:
    """A column's name without case, spaces or punctuation: ``"File name"`` is ``"filename"``."""
    return re.sub(r"[\W_]+", "", name.casefold())


@dataclass(frozen=True)
class Table:
    """Rows of stripped cells, all of one width."""

    path: StrPath
    #: Names of the columns; empty where the table has none.
    header: _Row
    rows: list[_Row]
    #: The line of the file on which each row stands.
    lines: list[int]
    #: The rows above the header.
    titles: list[_Row]

    @property
    def width(self) -> int:
        return len(self.header or self.rows[0])

    def place(self, row: int) -> str:
        """``"FILE, line N"``, to start a message about a row."""
        return f"{self.path}, line {self.lines[row]}"

    def find(self, *names: str) -> int | None:
        """The index of the column with the first of these names that the header has."""
        keys = [column_key(name) for name in self.header]
        for name in map(column_key, names):
            if keys.count(name) > 1:
                raise InputError(f"{self.path}: {keys.count(name)} columns are named {name!r}")
            if name in keys:
                return keys.index(name)
        return None

    def column(self, *names: str) -> list[str] | None:
        """The cells of the column that :meth:`find` gives."""
        index = self.find(*names)
        return None if index is None else [row[index] for row in self.rows]

    def numbers(self, columns: Sequence[int] | None = None) -> np.ndarray:
        """These columns, or all, as a float64 matrix with NaN for missing values."""
        chosen = range(self.width) if columns is None else columns
        cells = [row[column] for row in self.rows for column in chosen]
        values = to_numbers(cells, lambda index: self.place(index // len(chosen)))
        return values.reshape(len(self.rows), len(chosen))


def read_table(path: StrPath, header: Collection[str] = ()) -> Table:
    """Read a table, plain or gzipped, separated by tabs, semicolons, bars, commas or spaces.

    Blank rows, empty columns at the edges and titles above the table are left out.

    For a table of text, give in ``header`` the names that one of its columns may have: the first row
    with such a cell is the header, and short rows are padded. Otherwise the table is one of numbers:
    the header, if any, is the row of words above them, and a short row is an error.
    """
    return _table(path, read_text(path), header)


def read_numbers(path: StrPath) -> np.ndarray:
    """The numbers of a table, ``(rows, columns)`` in float64, with NaN for missing values."""
    text = read_text(path)
    first = text.lstrip().partition("\n")[0]
    with suppress(ValueError):  # NumPy reads a clean file several times faster
        if first:
            separator = "," if "," in first else None
            values = np.loadtxt(text.split("\n"), delimiter=separator, comments=None, ndmin=2)
            plain = np.isfinite(values).all() and (values[0] % 1).any()
            if plain and (separator or "\t" not in text):
                return values
    return _table(path, text, ()).numbers()


def write_table(path: StrPath, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a CSV file atomically. Text that a spreadsheet would run as a formula gets a leading ``'``."""
    with atomic_write(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(map(_inert, row) for row in chain([header], rows))


def _inert(cell: object) -> object:
    formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if formula and not is_number(str(cell)) else cell


def _table(path: StrPath, text: str, names: Collection[str]) -> Table:
    separator = find_separator(text)
    lines, rows = split_rows(path, text, separator)
    if not rows:
        raise InputError(f"{path}: the file is empty")
    start, headed = (_named_header(path, rows, names) + 1, True) if names else _numbers_start(path, rows)
    titles, header = (rows[: start - 1], rows[start - 1]) if headed else (rows[:start], [])
    if not names and set(rows[start]) <= {"", "-"} and len(rows) > start + 1:
        start += 1  # a rule under the header, or a row of no units
    lines, rows = lines[start:], rows[start:]
    if not rows:
        raise InputError(f"{path}: no rows below the header")

    if not names and column_key(rows[-1][0]) in ("total", "totals", "grandtotal", "sum"):
        raise InputError(f"{path}, line {lines[-1]}: a row of totals is no data; delete it")

    usual = Counter(map(len, rows)).most_common(1)[0][0]
    if header and not names:
        header = [header[0].lstrip("#% "), *header[1:]]
        if separator == " " and not header[0] and len(header) > usual:
            header = header[1:]
        if len(header) == usual - 1 and rows[0][-1] and (separator == " " or not is_number(rows[0][0])):
            header = ["", *header]  # R leaves the column of row names unnamed
        elif separator == " " and len(header) != usual:
            titles, header = [*titles, header], []
    width = len(header) or usual
    used = _filled(header)
    for line, row in zip(lines, rows, strict=True):
        if any(row[width:]):
            raise InputError(
                f"{path}, line {line}: {_filled(row)} cells, where the table has {width} columns"
            )
        used = max(used, _filled(row))
    for line, row in zip(lines, rows, strict=True):
        if len(row) < used and not names:
            raise InputError(f"{path}, line {line}: {len(row)} cells, where the table has {used} columns")
        row.extend([""] * (used - len(row)))
    margin = min(len(list(takewhile(lambda cell: not cell, row))) for row in chain([header], rows) if row)
    if margin or any(len(row) > used for row in rows):
        rows = [row[margin:used] for row in rows]
    return Table(path, header[margin:used], rows, lines, [row[margin:used] for row in titles])


def _filled(row: _Row) -> int:
    """The length of a row without its empty tail."""
    return len(row) - len(list(takewhile(lambda cell: not cell, reversed(row))))


def find_separator(text: str) -> str:
    """The separator that most of the last lines hold. Titles stand at the other end."""
    lines = text.rstrip().rsplit("\n", _SAMPLE)[-_SAMPLE:]
    lines = [re.sub(r'"[^"]*"', "q", line) for line in lines if line.strip()]
    counts = {mark: sum(mark in line for line in lines) for mark in "\t;|,"}
    # In "1,5 2,5" the commas are decimal; in "1,\t2" the tabs are padding.
    counts[","] -= sum(_spaced_decimals(line) for line in lines)
    counts["\t"] -= sum(",\t" in line or ";\t" in line for line in lines)
    for mark, count in counts.items():
        if count > 0.75 * len(lines):
            return mark
    mark = max(counts, key=counts.__getitem__)
    return mark if counts[mark] >= max(1, len(lines) / 2) else " "


def _spaced_decimals(line: str) -> bool:
    words = line.split()
    return (
        "," in line
        and len(words) > 1
        and all(is_number(word) and word.count(",") == 1 and word[-1] != "," for word in words if "," in word)
    )


def split_rows(path: StrPath, text: str, separator: str) -> tuple[list[int], list[_Row]]:
    """The line numbers and stripped cells of the rows that are not blank."""
    source: Iterable[str] = io.StringIO(text)
    if separator == " ":
        source = (line.replace("\t", " ").strip() for line in source)
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True)
    lines, rows, line = [], [], 1
    try:
        for cells in reader:
            row = list(map(str.strip, cells))
            if any(row):
                # An unclosed quote would swallow the rest of the file in silence.
                if reader.line_num > line and text.count('"') % 2:
                    raise csv.Error("a quote is not closed")
                lines.append(line)
                rows.append(row)
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}") from None
    return lines, rows


def _named_header(path: StrPath, rows: list[_Row], names: Collection[str]) -> int:
    keys = set(map(column_key, names))
    found = [index for index, row in enumerate(rows[:_SAMPLE]) if keys & set(map(column_key, row))]
    if not found:
        raise InputError(f"{path}: no header row with a column named {' or '.join(map(repr, names))}")
    # A title of one word may be such a name too.
    return next((index for index in found if sum(map(bool, rows[index])) > 1), found[0])


def _numbers_start(path: StrPath, rows: list[_Row]) -> tuple[int, bool]:
    """The first row of data, and whether the row above it is a header."""
    usual = max(sum(map(is_number, row)) for row in rows[-_SAMPLE:])
    if not usual:
        raise InputError(f"{path}: no rows of numbers at the end of the table")
    first = next(index for index, row in enumerate(rows) if 2 * sum(map(is_number, row)) > usual)
    cells = list(filter(None, rows[first]))
    if len(cells) > 5 and first + 1 < len(rows) and cells == list(map(str, range(len(cells)))):
        return first + 1, True  # pandas numbers the columns
    for index in reversed(range(first)):
        words = sum(not is_number(cell) and cell.lower() not in MISSING for cell in rows[index])
        if words > 1 and 2 * words >= len(rows[first]):
            return index + 1, True
    # Without a header, a row that starts with a number or holds missing values is data, however sparse.
    for index, row in enumerate(rows[:first]):
        if is_number(row[0]) or (row[-1] and row[-1].lower() in MISSING):
            return index, False
    return first, False
