"""A folder of the user's recordings, with a table of their labels and subjects."""

import os
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from ...errors import InputError
from ...io import Table, quote, read_table
from .._motions import MotionSet
from .._own import UNKNOWN, fold, from_sequences
from .files import name_pattern, report_left_out, stem
from .recording import common_joints, is_recording, read

TABLE = name_pattern(r"labels?\.(?:csv|tsv|txt)")

_FILE = ("file", "filename", "path", "filepath", "recording", "name")
_SUBJECT = (
    "subject",
    "subjectid",
    "participant",
    "participantid",
    "person",
    "performer",
    "patient",
    "patientid",
)
_LABEL = ("label", "class", "action", "activity")


def _column(table: Table, *names: str) -> list[str] | None:
    cells = table.column(*names, *(f"{name}s" for name in names))
    for row, cell in enumerate(cells or ()):
        if fold(cell) in UNKNOWN:
            raise InputError(
                f"{table.place(row)}: the {names[0]} is blank" + f" ({quote(cell)})" * bool(cell)
            )
    return cells


def _scores(table: Table) -> np.ndarray | None:
    index = table.find("score", "scores")
    return None if index is None else table.numbers([index])[:, 0]


def _listed(table: Table, folder: Path, files: list[Path]) -> list[Path]:
    """The file of each row, which may leave out its folders and suffix and differ in letter case."""
    exact = {path.relative_to(folder).as_posix(): path for path in files}
    loose: dict[str, set[Path]] = defaultdict(set)
    for relative, path in exact.items():
        for form in (relative, path.name, stem(path), relative.removesuffix(path.name) + stem(path)):
            loose[fold(form)].add(path)
    rows: dict[Path, int] = {}
    for row, cell in enumerate(_column(table, *_FILE) or ()):
        name = cell.replace("\\", "/").removeprefix("./")
        if os.path.isabs(name):
            name = Path(os.path.relpath(name, folder)).as_posix()
        matches = {exact[name]} if name in exact else loose[fold(name)]
        matches = set(filter(is_recording, matches)) or matches
        if len(matches) != 1:
            problem = f"could be any of {len(matches)} files in" if matches else "is missing from"
            raise InputError(f"{table.place(row)}: {quote(cell)} {problem} {folder}")
        if (first := rows.setdefault(matches.pop(), row)) != row:
            raise InputError(f"{table.place(row)}: {quote(cell)} is already on line {table.lines[first]}")
    return list(rows)


def load(
    folder: Path,
    files: list[Path],
    table_path: Path | None,
    *,
    columns: str | None = None,
    progress: bool = False,
) -> MotionSet:
    labels = subjects = groups = scores = None
    paths = [path for path in files if is_recording(path) and not (table_path and path.samefile(table_path))]
    if table_path is not None:
        table = read_table(table_path, header=_FILE)
        labels, subjects = _column(table, *_LABEL), _column(table, *_SUBJECT)
        groups, scores = _column(table, "classifier"), _scores(table)
        if labels is None:
            raise InputError(f"{table_path}: no column named label, among {quote(', '.join(table.header))}")
        unlisted, paths = set(paths), _listed(table, folder, files)
        report_left_out(f"as {table_path.name} does not list them", sorted(unlisted - set(paths)))
    if not paths:
        raise InputError(f"{folder}: neither a known data set nor a folder of recordings")

    bar = tqdm(paths, "Reading", disable=None if progress else True, leave=False, delay=0.5)
    sequences, skeleton, joint_names = common_joints([read(path, columns=columns) for path in bar])
    data = from_sequences(
        sequences,
        labels,
        subjects,
        name=str(folder),
        names=[path.relative_to(folder).as_posix() for path in paths],
        skeleton=skeleton,
        groups=groups,
        scores=None if scores is None else scores.tolist(),
    )
    # The slash keeps a folder called "ntu60" from being taken for that data set.
    reading = {key: value for key, value in {"joint_names": joint_names, "columns": columns}.items() if value}
    return replace(data, name=f"{folder.resolve().name}/", reading=reading)


def with_scores(data: MotionSet, path: Path) -> MotionSet:
    """``data`` with clinical scores from a table that has one for each subject, or for each recording."""
    table = read_table(path, header=("score", "scores"))
    values, files = _scores(table), _column(table, *_FILE)
    keys = files or _column(table, *_SUBJECT)
    if keys is None or values is None:
        raise InputError(f"{path}: expected a column named subject or file beside the scores")

    def plain(key: object) -> str:
        return fold(stem(Path(str(key))) if files else key).lstrip("0")

    scores: dict[str, float] = {}
    for row, (key, value) in enumerate(zip(keys, values, strict=True)):
        if np.isnan(value) or scores.setdefault(plain(key), value) != value:
            raise InputError(f"{table.place(row)}: {quote(key)} needs exactly one score")
    wanted = data.names if files else data.subjects.tolist()
    for key in wanted:
        if plain(key) not in scores:
            raise InputError(f"{path}: no score for {key}")
    return replace(data, scores=np.array([scores[plain(key)] for key in wanted]))
