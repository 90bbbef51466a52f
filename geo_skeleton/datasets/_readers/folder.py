"""A folder of the user's recordings, with a table of their labels and subjects."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from ...errors import InputError
from ...io import Motion, Table, fold, quote, read_table
from .._motions import MotionSet, report_left_out
from .._own import UNKNOWN, from_sequences, id_key
from .files import name_pattern, stem
from .recording import common_joints, is_recording, read, skeleton_of

TABLE = name_pattern(r"labels?\.(?:csv|tsv|txt)")

_FILE = ("file", "filename", "path", "filepath", "recording", "name")
_PEOPLE = ("subject", "participant", "person", "performer", "patient")
_SUBJECT = tuple(name + tail for name in _PEOPLE for tail in ("", " id"))
_LABEL = ("label", "class", "action", "activity")
#: What may follow "start" or "end" in a column's name, with its length in seconds; None counts frames.
_UNITS = {"": None, "frame": None, "ms": 1e-3} | dict.fromkeys(("s", "sec", "seconds", "time", "time s"), 1.0)


def find_table(folder: Path, files: list[Path]) -> Path | None:
    return next((path for path in files if TABLE.fullmatch(path.name) and path.parent == folder), None)


def _column(table: Table, *names: str) -> list[str] | None:
    cells = table.column(*names, *(f"{name}s" for name in names))
    for row, cell in enumerate(cells or ()):
        if fold(cell) in UNKNOWN:
            raise InputError(f"{table.place(row)}: the {names[0]} is blank{f' ({quote(cell)})' * bool(cell)}")
    return cells


def _scores(table: Table) -> list[float] | None:
    index = table.find("score", "scores")
    return None if index is None else table.numbers([index])[:, 0].tolist()


def _listed(table: Table, folder: Path, files: list[Path]) -> list[Path]:
    """The file of each row, which may leave out its folders and suffix and differ in letter case."""
    exact = {path.relative_to(folder).as_posix(): path for path in files}
    loose: dict[str, set[Path]] = defaultdict(set)
    for relative, path in exact.items():
        for form in (relative, path.name, stem(path), relative.removesuffix(path.name) + stem(path)):
            loose[fold(form)].add(path)
    paths: list[Path] = []
    for row, cell in enumerate(_column(table, *_FILE) or ()):
        name = cell.replace("\\", "/").removeprefix("./")
        if os.path.isabs(name):
            name = Path(os.path.relpath(name, folder)).as_posix()
        matches = {exact[name]} if name in exact else loose[fold(name)]
        matches = set(filter(is_recording, matches)) or matches
        if len(matches) != 1:
            problem = f"could be any of {len(matches)} files in" if matches else "is missing from"
            raise InputError(f"{table.place(row)}: {quote(cell)} {problem} {folder}")
        paths += matches
    return paths


def _bounds(table: Table, words: Sequence[str], motions: list[Motion]) -> np.ndarray:
    """A column of starts or of ends, as frame numbers. NaN where it is blank or absent."""
    found = [(table.find(word + unit), seconds) for word in words for unit, seconds in _UNITS.items()]
    column, seconds = next((pair for pair in found if pair[0] is not None), (None, None))
    values = np.full(len(motions), np.nan) if column is None else table.numbers([column])[:, 0]
    for row in np.flatnonzero(~np.isnan(values)):
        if seconds is None and values[row] % 1:
            problem = f"{values[row]:g} is no frame number; name a column of seconds '{words[0]} (s)'"
            raise InputError(f"{table.place(row)}: {problem}")
        if seconds is not None:
            if (rate := motions[row].frame_rate) is None:
                raise InputError(f"{table.place(row)}: the file has no frame rate; give {words[0]} in frames")
            values[row] = np.rint(values[row] * seconds * rate)
    return values


def _clips(table: Table, paths: list[Path], motions: list[Motion]) -> list[slice]:
    """The frames that each row takes from its file."""
    starts, ends = _bounds(table, ["start"], motions), _bounds(table, ["end", "stop"], motions)
    rows: dict[tuple[Path, int, int], int] = {}
    for row, (path, motion) in enumerate(zip(paths, motions, strict=True)):
        length = len(motion.coordinates)
        start, end = int(np.nan_to_num(starts[row])), int(np.nan_to_num(ends[row], nan=length))
        if not 0 <= start < end <= length:
            raise InputError(f"{table.place(row)}: cannot cut {start:g} to {end:g} from {length} frames")
        if (first := rows.setdefault((path, start, end), row)) != row:
            raise InputError(f"{table.place(row)}: {path.name} is already on line {table.lines[first]}")
    return [slice(start, end) for _, start, end in rows]


def load(
    root: Path,
    files: list[Path],
    *,
    labels: Path | None = None,
    columns: str | None = None,
    joint_names: Sequence[str] | None = None,
    progress: bool = False,
) -> MotionSet:
    """The recordings of a folder, or the one file that ``root`` is."""
    folder = root if root.is_dir() else root.parent
    labels = labels or find_table(root, files)
    table = None if labels is None else read_table(labels, header=_FILE)
    paths = [path for path in files if path == root or is_recording(path)]
    described: dict = {}
    if labels and table:
        described = {"labels": _column(table, *_LABEL), "subjects": _column(table, *_SUBJECT)}
        described |= {"groups": _column(table, "classifier"), "scores": _scores(table)}
        if described["labels"] is None:
            raise InputError(f"{labels}: no column named label, among {quote(', '.join(table.header))}")
        others, paths = {path for path in paths if not path.samefile(labels)}, _listed(table, folder, files)
        report_left_out(f"as {labels.name} does not list them", sorted(others - set(paths)))
    if not paths:
        raise InputError(f"{folder}: neither a known data set nor a folder of recordings")

    bar = tqdm(dict.fromkeys(paths), "Reading", disable=None if progress else True, leave=False, delay=0.5)
    motions = {path: read(path, columns, joint_names) for path in bar}
    motions = motions if joint_names else common_joints(motions)
    sequences = [motions[path].bodies for path in paths]
    names = [path.relative_to(folder).as_posix() for path in paths]
    for row, clip in enumerate(_clips(table, paths, [motions[path] for path in paths]) if table else ()):
        if clip != slice(0, len(sequences[row])):
            sequences[row], names[row] = sequences[row][clip], f"{names[row]}[{clip.start}:{clip.stop}]"
    first = next((path for path in motions if motions[path].names), paths[0])
    skeleton = skeleton_of(first, motions[first])
    data = from_sequences(sequences, name=str(folder), names=names, skeleton=skeleton, **described)
    reading = {"joint_names": motions[first].names, "columns": columns}
    # The slash keeps a folder called "ntu60" from being taken for that data set.
    name = f"{root.resolve().name}/" if root.is_dir() else root.name
    return replace(data, name=name, reading={key: value for key, value in reading.items() if value})


def with_scores(data: MotionSet, path: Path) -> MotionSet:
    """``data`` with clinical scores from a table that has one for each subject, or for each file."""
    table = read_table(path, header=("score", "scores"))
    values, files = _scores(table), _column(table, *_FILE)
    keys = files or _column(table, *_SUBJECT)
    if keys is None or values is None:
        raise InputError(f"{path}: expected a column named subject or file beside the scores")
    wanted = [re.sub(r"\[\d+:\d+]$", "", name) for name in data.names] if files else data.subjects.tolist()
    # Folders count only where they tell two recordings apart.
    nested = files and len({id_key(stem(Path(name))) for name in wanted}) < len(set(wanted))

    def plain(key: object) -> str:
        file = Path(str(key).replace("\\", "/"))
        return fold(file.parent / stem(file)) if nested else id_key(stem(file) if files else key)

    scores: dict[str, float] = {}
    for row, (key, value) in enumerate(zip(keys, values, strict=True)):
        if not np.isnan(value) and scores.setdefault(plain(key), value) != value:
            raise InputError(f"{table.place(row)}: {quote(key)} has two different scores")
    for key in wanted:
        if plain(key) not in scores:
            raise InputError(f"{path}: no score for {key}")
    return replace(data, scores=np.array([scores[plain(key)] for key in wanted]))
