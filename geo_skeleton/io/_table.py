"""Delimited tables, as spreadsheets and people save them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import chain, count, takewhile

import numpy as np

from ..errors import InputError
from ._atomic import atomic_write
from ._text import MISSING, StrPath, is_number, read_text, to_numbers

TABLE_SUFFIXES = (".csv", ".tsv", ".txt")

_Row = list[str]
PADDING = ' \t,;"'  # what a spreadsheet adds around a short line
_SAMPLE = 41  # rows that decide the separator and the usual width
_CLEAN_START = re.compile(r"(?P<top>(?:.*\n){0,8}?)(?P<rows>(?P<first> *[-+]?\.?[0-9].*)\n*.*)")
_BLOCK = re.compile(r"(?s:.{1,65536}).*")  # whole lines, few enough to stay in the cache
_NUMERIC_CELL = re.compile(r'[\s,;|"][-+−]?\.?[0-9]')


@lru_cache(4096)
def column_key(name: str) -> str:
    """A column's name without case, spaces or punctuation: ``"File name"`` is ``"filename"``."""
    return re.sub(r"[\W_]+", "", name.casefold())


@lru_cache(16)
def _indices(header: tuple[str, ...]) -> dict[str, list[int]]:
    columns: dict[str, list[int]] = {}
    for column, name in enumerate(header):
        columns.setdefault(column_key(name), []).append(column)
    return columns


@dataclass(frozen=True)
class Table:
    """Rows of stripped cells, all of one width."""

    path: StrPath
    #: Names of the columns; empty where the table has none.
    header: _Row
    #: The rows above the header.
    titles: list[_Row]
    _split: Callable[[], tuple[list[int], list[_Row]]]
    #: A table of nothing but numbers has them here, and is split into cells only on demand.
    _parsed: np.ndarray | None = None
    #: The most empty columns that were left out at one edge, in every row.
    margin: int = 0

    @property
    def rows(self) -> list[_Row]:
        return self._split()[1]

    @property
    def lines(self) -> list[int]:
        """The line of the file on which each row stands."""
        return self._split()[0]

    @property
    def width(self) -> int:
        return len(self.rows[0]) if self._parsed is None else self._parsed.shape[1]

    def place(self, row: int) -> str:
        """``"FILE, line N"``, to start a message about a row."""
        return f"{self.path}, line {self.lines[row]}"

    def find(self, *names: str) -> int | None:
        """The index of the column with the first of these names that the header has."""
        keys = _indices(tuple(self.header))
        for name in filter(keys.__contains__, map(column_key, names)):
            if len(keys[name]) > 1:
                raise InputError(f"{self.path}: {len(keys[name])} columns are named {name!r}")
            return keys[name][0]
        return None

    def is_numeric(self, column: int) -> bool:
        """Whether a column holds numbers or nothing. A damaged cell does not make it one of words."""
        if self._parsed is not None:
            return True
        cells = [row[column].lower() for row in self.rows[:100]]
        return any(map(is_number, cells)) or MISSING.issuperset(cells)

    def column(self, *names: str) -> list[str] | None:
        """The cells of the column that :meth:`find` gives."""
        index = self.find(*names)
        return None if index is None else self.cells(index)

    def cells(self, column: int) -> list[str]:
        return [row[column] for row in self.rows]

    def numbers(self, columns: Sequence[int] | np.ndarray | None = None) -> np.ndarray:
        """These columns, or all, as a float64 matrix with NaN for missing values."""
        chosen = range(self.width) if columns is None else columns
        if self._parsed is not None:
            return self._parsed.take(chosen, axis=1)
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
    text = read_text(path)
    return (None if header else _clean_table(path, text)) or _table(path, text, header)


def read_numbers(path: StrPath) -> np.ndarray:
    """The numbers of a table, ``(rows, columns)`` in float64, with NaN for missing values."""
    return read_table(path).numbers()


def write_table(path: StrPath, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a CSV file atomically. Text that a spreadsheet would run as a formula gets a leading ``'``."""
    with atomic_write(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(map(_inert, row) for row in chain([header], rows))


def _inert(cell: object) -> object:
    formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if formula and not is_number(str(cell)) else cell


def _clean_table(path: StrPath, text: str) -> Table | None:
    """What `_table` gives, many times faster, where NumPy can read all that is below the header."""
    start = _CLEAN_START.match(text)
    if not start or _NUMERIC_CELL.search(start["top"]):
        return None
    separator = next((mark for mark in "\t;," if mark in start["first"]), " ")
    delimiter = None if separator == " " else separator
    first, *below = (list(map(str.strip, line.split(delimiter))) for line in start["rows"].splitlines())
    numbered = bool(below) and _numbers_columns(first, below[0])
    end = start.end("first") + 1 if numbered else start.start("first")
    above, skipped = split_rows(path, text[:end], separator)[1], text.count("\n", 0, end)
    lines = chain.from_iterable(block[0].split("\n") for block in _BLOCK.finditer(text, end))
    try:
        values = np.loadtxt(lines, delimiter=delimiter, comments=None, ndmin=2)
    except ValueError:
        return None
    header = [above[-1][0].lstrip("#% "), *above[-1][1:]] if above else []
    named = len(header) == values.shape[1] and (numbered or _is_header(header, len(header)))
    if (above and not named) or np.isinf(values).any():
        return None
    split = cache(lambda: split_rows(path, "\n" * skipped + text[end:], separator))
    return Table(path, header, above[:-1], split, values)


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
    widest = max(margin, min(map(len, rows)) - used)
    if margin or any(len(row) > used for row in rows):
        rows = [row[margin:used] for row in rows]
    titles = [row[margin:used] for row in titles]
    return Table(path, header[margin:used], titles, lambda: (lines, rows), margin=widest)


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
    for mark, held in counts.items():
        if held > 0.75 * len(lines):
            return mark
    mark = max(counts, key=counts.__getitem__)
    return mark if counts[mark] >= max(1, len(lines) / 2) else " "


def filled_lines(text: str, comments: str = "") -> tuple[list[int], list[str]]:
    """The numbers and text of the lines that are neither blank nor start with a mark of ``comments``."""
    rows = {
        number: row
        for number, line in enumerate(text.split("\n"), 1)
        if (row := line.strip().strip(PADDING)) and line.lstrip()[0] not in comments
    }
    return list(rows), list(rows.values())


def spaced(rows: list[str]) -> list[str]:
    """Rows with spaces in place of their separator."""
    text = "\n".join(rows)
    return text.replace(find_separator(text), " ").split("\n") if rows else []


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
    if first + 1 < len(rows) and _numbers_columns(list(filter(None, rows[first])), rows[first + 1]):
        return first + 1, True
    for index in reversed(range(first)):
        if _is_header(rows[index], len(rows[first])):
            return index + 1, True
    # Without a header, a row that starts with a number or holds missing values is data, however sparse.
    for index, row in enumerate(rows[:first]):
        if is_number(row[0]) or (row[-1] and row[-1].lower() in MISSING):
            return index, False
    return first, False


def _is_header(row: _Row, width: int) -> bool:
    """Whether a row has words for at least two columns, and for half of them."""
    words = sum(cell.lower() not in MISSING and not is_number(cell) for cell in row)
    return words > 1 and 2 * words >= width


def _numbers_columns(row: _Row, below: _Row) -> bool:
    """Whether a row is a header of 0, 1, 2, ... or 1, 2, 3, ..., which the row below does not continue."""
    counts = map(str, count(row[:1] == ["1"]))
    return len(row) > 5 and all(map(str.__eq__, row, counts)) and below[:1] != [str(int(row[-1]) + 1)]
