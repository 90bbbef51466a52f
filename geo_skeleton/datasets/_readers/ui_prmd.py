"""UI-PRMD (Vakanski, Jun, Paul and Baker, 2018): ten exercises, done correctly and incorrectly."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...io import euler_matrices, forward_kinematics
from .._motions import MotionSet, checked
from .._parallel import map_chunks
from .._skeletons import UI_PRMD
from .files import by_id, name_pattern, numbers_in, read_rows, select

NAME = name_pattern(r"m(\d+)_s(\d+)_e(\d+)_(?:positions|angles)(_inc)?\.txt")
#: EGCN's name: exercise, subject, repetition, and 1 for correct or 2 for incorrect.
EGCN_NAME = name_pattern(r"A(\d+)S(\d+)E(\d+)C0?([12])\.skeleton")


def read(path: Path) -> np.ndarray:
    """One repetition, from either of its two files."""
    return _read_pairs([[_file_of(kind, path) for kind in ("positions", "angles")]])[0]


def _file_of(kind: str, path: Path) -> Path:
    name = re.sub("positions|angles", kind, path.name, flags=re.IGNORECASE)
    folders = (path.parent, path.absolute().parent.with_name(kind.title()))
    for file in chain((folder / name for folder in folders), *(folder.glob("*") for folder in folders)):
        if file.name.lower() == name.lower() and file.is_file():
            return file
    raise InputError(f"{name} is missing: it belongs with {path}")


def _read_pairs(pairs: Sequence[Sequence[Path]]) -> list[np.ndarray]:
    offsets, angles = ([read_rows(pair[side], 66) for pair in pairs] for side in (0, 1))
    for pair, *rows in zip(pairs, offsets, angles, strict=True):
        (few, short), (many, long) = sorted(zip(map(len, rows), pair, strict=True))
        if few != many:
            raise InputError(f"{short}: truncated, with {few} frames where {long.name} has {many}")
    flat_offsets, flat_angles = (np.concatenate(rows).reshape(-1, 22, 3) for rows in (offsets, angles))
    # The positions are offsets in the parent's frame, and each joint turns by Rz Rx Ry.
    turns = euler_matrices("zxy", flat_angles[..., [2, 0, 1]])
    joints = forward_kinematics(UI_PRMD.parents, flat_offsets, turns).astype(np.float32)
    sequences = np.split(joints, np.cumsum([len(rows) for rows in offsets])[:-1])
    return [checked(pair[0], sequence) for pair, sequence in zip(pairs, sequences, strict=True)]


def load(folder: Path, files: list[Path], *, selection: Path | None, progress: bool) -> MotionSet:
    # The Vicon recordings have the same names and another skeleton.
    files = [path for path in files if "vicon" not in str(path.parent).removeprefix(str(folder)).lower()]
    segmented = [path for path in files if re.search(r"_e\d", path.name, re.IGNORECASE)]
    positions, angles = (by_id(segmented, NAME, marker) for marker in ("_positions", "_angles"))
    for key in sorted(positions.keys() ^ angles.keys()):
        has, lacks = ("positions", "angles") if key in positions else ("angles", "positions")
        path = (positions | angles)[key]
        raise InputError(f"{path.name.lower().replace(has, lacks)} is missing: it belongs with {path}")
    keys = {"A{:02}S{:02}E{:02}C{:02}".format(*key[:3], key[3] + 1): key for key in positions}
    keys = select(keys, selection, folder)
    if not keys:
        raise InputError(f"{folder}: no segmented Kinect recordings of UI-PRMD")
    pairs = [(positions[key], angles[key]) for key in keys.values()]
    chunks = map_chunks(_read_pairs, pairs, progress="Reading" if progress else None)
    names = ["m{:02}_s{:02}_e{:02}".format(*key) + "_inc" * key[3] for key in keys.values()]
    return replace(describe(list(keys), [sequence for chunk in chunks for sequence in chunk]), names=names)


def describe(names: Sequence[str], sequences: Sequence[np.ndarray]) -> MotionSet:
    exercises, subjects, _, kinds = numbers_in(names)
    classes, folds = ["correct", "incorrect"], {"egcn": subjects % 5 + 1}
    return MotionSet(
        "ui-prmd", sequences, kinds - 1, subjects, names, classes, UI_PRMD, groups=exercises, folds=folds
    )
