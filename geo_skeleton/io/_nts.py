"""NTS files: the rectangular matrices of NTSYSpc, which the tps programs and Landmark Editor write too."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ._records import Specimens
from ._table import filled_lines, spaced
from ._text import quote, read_text, to_numbers

NTS_SUFFIXES = (".nts", ".dta")

_HEADER = re.compile(
    r"(?P<kind>[0-9])[\s,;]+(?P<rows>[0-9]{1,12})(?P<labels>[lbe]?)[\s,;]+(?P<columns>[0-9]{1,12})"
    r"(?P<titles>l?)[\s,;]+(?P<gaps>[01])(?:[\s,;]+(?P<code>[^\s;d][^\s;]*?))?"
    r"(?:[\s,;]+dim\s*=\s*(?P<dim>[23]))?",
    re.IGNORECASE,
)
#: In Fortran's fixed widths a minus sign can touch the number before it, as in ``.31-.02``.
_TOUCHING = re.compile(r"[-+]?[0-9]*[.,][0-9]*(?:[eE][-+]?[0-9]+)?(?:-[0-9]*[.,][0-9]*(?:[eE][-+]?[0-9]+)?)+")
#: NTSYS lets commas and spaces mix. Between two decimal points, a comma is no decimal mark.
_LISTED = re.compile(r"\.[0-9]*, *-?[0-9]*\.")


class Matrix(NamedTuple):
    values: np.ndarray
    #: Of the rows; empty where they have none.
    labels: list[str]
    #: What ``DIM=`` says, or 0.
    dim: int


def read_nts(path: Path, columns: str | None) -> list[Specimens]:
    matrix = read_matrix(path)
    if matrix is None:
        raise InputError(f"{path}: no line such as '1 40L 24 0 DIM=2', so not an NTS file")
    values, labels, dim = matrix
    count, width = values.shape
    if width in (2, 3) and dim in (0, width):  # one specimen, with a row for each landmark
        return [Specimens(str(path), values[None], labels=labels)]
    stated = dim or {"x,y": 2, "x,y,z": 3}.get(columns or "")
    fitting = [m for m in ([stated] if stated else (2, 3)) if width % m == 0]
    if not fitting:
        raise InputError(f"{path}: rows of {width} numbers are not landmarks in {stated or '2D or 3'}D")
    if fitting[1:]:
        raise InputError(
            f"{path}: a row may be {width // 2} landmarks in 2D or {width // 3} in 3D, and the header has "
            "no DIM=. Give --dim 2 or --dim 3 (ambient_dim=)"
        )
    return [Specimens(str(path), values.reshape(count, -1, fitting[0]), {"id": labels} if labels else {})]


def read_matrix(path: Path) -> Matrix | None:
    """The matrix, with NaN for its missing values, or None if the file has no NTS header."""
    lines, rows = filled_lines(read_text(path), comments="\"'")
    start, header = next(((i, h) for i, row in enumerate(rows) if (h := _HEADER.fullmatch(row))), (0, None))
    if header is None:
        return None
    place = f"{path}, line {lines[start]}"
    count, width, side = int(header["rows"]), int(header["columns"]), header["labels"].upper()
    if header["kind"] != "1" or not count * width:
        raise InputError(f"{place}: {quote(rows[start])} declares no rectangular matrix (type 1) of numbers")

    cells, places = [], []
    for line, row in zip(lines[start + 1 :], spaced(rows[start + 1 :]), strict=True):
        words = (row.replace(",", " ") if _LISTED.search(row) else row).replace(";", " ").split()
        if re.search("[0-9.]-", row):
            words = [piece for word in words for piece in _apart(word)]
        cells += words
        places += [line] * len(words)
    first = count * (side == "L") + width * bool(header["titles"])
    step = width + (side in ("B", "E"))
    if len(cells) != (due := first + count * step):
        raise InputError(
            f"{place}: the header calls for {due} labels and numbers, but {len(cells)} follow"
            + "; a label may hold no space" * (bool(side) and len(cells) > due)
        )
    labels = cells[:count] if side == "L" else []
    del cells[:first], places[:first]
    if step > width:
        column = slice(0 if side == "B" else width, None, step)
        labels = cells[column]
        del cells[column], places[column]
    values = to_numbers(cells, lambda index: f"{path}, line {places[index]}")
    if header["gaps"] == "1" and header["code"]:
        values[values == to_numbers([header["code"]], lambda _: place)[0]] = np.nan
    return Matrix(values.reshape(count, width), labels, int(header["dim"] or 0))


def _apart(word: str) -> list[str]:
    return re.split("(?<=[0-9.,])(?=-)", word) if _TOUCHING.fullmatch(word) else [word]
