"""Landmark Editor's ``.pts`` files: a version, a count, and a label and three coordinates a row."""

import re
from pathlib import Path

from ..errors import InputError
from ._records import Specimens
from ._table import filled_lines, spaced
from ._text import read_text, to_matrix


def read_pts(path: Path) -> Specimens:
    lines, rows = filled_lines(read_text(path))
    start = next((index + 1 for index, row in enumerate(rows) if re.fullmatch("[0-9]{1,12}", row)), 0)
    if not start:
        raise InputError(f"{path}: no line with the number of points, so not a file of Landmark Editor")
    count = int(rows[start - 1])
    if len(rows) - start != count or not count:
        raise InputError(
            f"{path}, line {lines[start - 1]}: the file declares {count} points and holds {len(rows) - start}"
        )
    cells = [row.rsplit(None, 3) for row in spaced(rows[start:])]
    for line, row in zip(lines[start:], cells, strict=True):
        if len(row) != 4:
            raise InputError(
                f"{path}, line {line}: expected a label and 3 coordinates, found {len(row)} cells"
            )
    points = to_matrix(path, lines[start:], [" ".join(row[1:]) for row in cells], 3)
    return Specimens(str(path), points[None], labels=[row[0] for row in cells])
