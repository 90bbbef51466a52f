"""Landmarks in tables: a specimen a row, or a landmark a row."""

from collections import defaultdict
from dataclasses import replace
from itertools import accumulate, groupby
from pathlib import Path

import numpy as np

from ..errors import InputError
from ._columns import POINT_COLUMNS, find_points
from ._labels import number_labels
from ._records import Specimens
from ._table import Table, column_key, read_table
from ._text import quote

_SPECIMEN = ("specimen", "specimen id", "individual", "id", "name", "sample", "subject", "file", "image")


def read_landmark_table(path: Path, columns: str | None) -> list[Specimens]:
    table = read_table(path)
    # 3D Slicer names its axes for the directions in which they point.
    slicer = ""
    if table.find("label") is not None:
        slicer = next((axes for axes in ("lps", "ras") if None not in map(table.find, axes)), "")
    if slicer:
        ours = dict(zip(slicer, "xyz", strict=True)) | {"defined": "confidence"}
        table = replace(table, header=[ours.get(column_key(name), name) for name in table.header])
    table, values, labels, bodies, others = find_points(table, columns, _SPECIMEN)
    if bodies:
        raise InputError(f"{path}: each row holds several animals, not one specimen; read it as a motion")
    if slicer == "ras":
        values *= (-1, -1, 1)
    cells = {column: table.cells(column) for column in others}
    if values.shape[1] == 1:
        return _by_landmark(table, values[:, 0], cells)
    key = table.find(*_SPECIMEN)
    if key is None and 0 in cells and len(set(cells[0])) == len(values):
        key = 0
    attributes = {table.header[column]: cells[column] for column in cells if table.header[column]}
    return [
        Specimens(str(path), values, {"id": cells[key]} if key in cells else {}, attributes, labels or [])
    ]


def _by_landmark(table: Table, points: np.ndarray, cells: dict[int, list[str]]) -> list[Specimens]:
    labels = table.column(*POINT_COLUMNS)
    owners = _owners(table, cells, labels) or [""] * len(points)
    for name in ("label", "name"):  # of the landmarks, if they differ within each specimen
        column = table.column(name)
        if not labels and column and len(set(zip(owners, column, strict=True))) == len(points):
            labels = column
    names, numbers = number_labels(owners, labels or [""] * len(points))
    members = defaultdict(list)
    for row, number in enumerate(numbers.tolist()):
        members[names[number]].append(row)
    specimens = []
    for name, rows in members.items():
        first: dict[str, int] = {}
        for row in rows:
            if labels and first.setdefault(labels[row], row) != row:
                raise InputError(
                    f"{table.place(row)}: landmark {quote(labels[row])} comes twice in one specimen; "
                    "tell the specimens apart in a column named 'specimen'"
                )
        attributes = {
            table.header[column]: [values[rows[0]]]
            for column, values in cells.items()
            if table.header[column] and all(values[row] in (values[rows[0]], "") for row in rows)
        }
        place = table.place(rows[0])
        specimens.append(Specimens(place, points[None, rows], {"id": [name]}, attributes, list(first)))
    return specimens


def _owners(table: Table, cells: dict[int, list[str]], labels: list[str] | None) -> list[str] | None:
    """The specimen of each row, or None where the file is one specimen."""
    filled = {column: list(accumulate(values, _or_above)) for column, values in cells.items()}
    for column in map(table.find, _SPECIMEN):
        if column in filled and len(set(filled[column])) < len(filled[column]):
            return filled[column]
    if labels and len(set(labels)) == len(labels):
        return None
    runs = {column: [len(list(run)) for _, run in groupby(values)] for column, values in filled.items()}
    grouping = [
        column for column, run in runs.items() if min(run) > 2 and 1 < len(run) == len(set(filled[column]))
    ]
    best = max(grouping, key=lambda column: len(runs[column]), default=None)
    if best is not None and not labels:
        raise InputError(
            f"{table.path}: column {quote(table.header[best] or best + 1)} may tell specimens apart; "
            "if so name it 'specimen', and if not add a column named 'landmark'"
        )
    return None if best is None else filled[best]


def _or_above(above: str, cell: str) -> str:
    """People name a specimen on its first row only."""
    return cell or above
