"""Landmarks in tables: a specimen a row, or a landmark a row."""

from collections import defaultdict
from itertools import groupby
from pathlib import Path

import numpy as np

from ..errors import InputError
from ._columns import POINT_COLUMNS, Points, find_points
from ._records import Specimen
from ._table import Table, read_table
from ._text import quote

_SPECIMEN_COLUMNS = (
    "specimen",
    "specimen id",
    "individual",
    "id",
    "name",
    "sample",
    "subject",
    "file",
    "image",
)


def read_landmark_table(path: Path, ambient_dim: int | None) -> list[Specimen]:
    table = read_table(path)
    points = find_points(table, ambient_dim, _SPECIMEN_COLUMNS)
    return _by_landmark(path, table, points) if points.values.shape[1] == 1 else _by_row(path, table, points)


def _by_row(path: Path, table: Table, points: Points) -> list[Specimen]:
    key = table.find(*_SPECIMEN_COLUMNS)
    if key is None and 0 in points.others and len({row[0] for row in table.rows}) == len(table.rows):
        key = 0
    return [
        Specimen(
            path,
            line,
            values,
            {} if key is None else {"id": row[key]},
            _attributes(table, [row], points.others),
            points.names,
            keyed=True,
        )
        for line, row, values in zip(table.lines, table.rows, points.values, strict=True)
    ]


def _by_landmark(path: Path, table: Table, points: Points) -> list[Specimen]:
    label = table.find(*POINT_COLUMNS)
    owners = _owners(table, [column for column in points.others if column != label])
    members = defaultdict(list)
    for index, owner in enumerate(owners):
        members[owner].append(index)
    specimens = []
    for owner, indices in members.items():
        rows = [table.rows[index] for index in indices]
        labels = None if label is None else [row[label] for row in rows]
        if labels:
            _require_distinct(table, indices, labels)
        attributes = _attributes(table, rows, points.others)
        values = points.values[indices, 0]
        specimens.append(
            Specimen(path, table.lines[indices[0]], values, {"id": owner}, attributes, labels, True)
        )
    if label is not None:
        known = set(specimens[0].labels or ())
        for index in np.flatnonzero([row[label] not in known for row in table.rows])[:1]:
            raise InputError(
                f"{table.place(index)}: specimen {quote(owners[index])} has a landmark "
                f"{quote(table.rows[index][label])}, which specimen {quote(owners[0])} lacks"
            )
    return specimens


def _owners(table: Table, columns: list[int]) -> list[str]:
    """The specimen of each row. Without a column that groups the rows, the file is one specimen."""
    filled = {column: _fill_down([row[column] for row in table.rows]) for column in columns}
    for name in _SPECIMEN_COLUMNS:
        column = table.find(name)
        if column in filled and len(set(filled[column])) < len(table.rows):
            return filled[column]
    best, most = [""] * len(table.rows), 1
    for cells in filled.values():
        runs = [len(list(run)) for _, run in groupby(cells)]
        if len(runs) > most and min(runs) > 2 and len(set(cells)) == len(runs):
            best, most = cells, len(runs)
    return best


def _fill_down(cells: list[str]) -> list[str]:
    """People name a specimen on its first row only."""
    for index in range(1, len(cells)):
        cells[index] = cells[index] or cells[index - 1]
    return cells


def _require_distinct(table: Table, indices: list[int], labels: list[str]) -> None:
    seen = set()
    for index, label in zip(indices, labels, strict=True):
        if label in seen:
            raise InputError(
                f"{table.place(index)}: landmark {quote(label)} comes twice in one specimen; "
                "tell the specimens apart in a column named 'specimen'"
            )
        seen.add(label)


def _attributes(table: Table, rows: list[list[str]], columns: list[int]) -> dict[str, str]:
    """The named columns that have one value in these rows."""
    return {
        table.header[column]: rows[0][column]
        for column in columns
        if table.header and table.header[column] and all(row[column] in (rows[0][column], "") for row in rows)
    }
