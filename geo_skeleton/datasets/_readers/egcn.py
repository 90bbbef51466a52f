"""Arrays (N, 3, T, V, M) with a label file beside each, as EGCN and ST-GCN prepare them."""

import pickletools
import re
from dataclasses import replace
from pathlib import Path
from types import ModuleType

import numpy as np

from ...errors import InputError
from .._motions import FileSequences, MotionSet, checked, report_left_out
from .._skeletons import unconnected
from . import ehe, kimore, ntu_rgbd, ui_prmd
from .npz import open_array, unpad

NAME = re.compile(r"(train|eval|val|test)_data(\w*)\.npy", re.IGNORECASE)

_TEXT = {"BINUNICODE", "SHORT_BINUNICODE", "UNICODE", "SHORT_BINSTRING", "BINSTRING", "STRING"}
_INTEGER = {"BININT", "BININT1", "BININT2", "INT"}
_STRUCTURE = {
    "PROTO", "FRAME", "MARK", "STOP", "EMPTY_LIST", "LIST", "APPEND", "APPENDS", "TUPLE", "TUPLE2", "PUT",
    "BINPUT", "LONG_BINPUT", "MEMOIZE",
}  # fmt: skip


def _label_file(path: Path) -> Path:
    part = NAME.fullmatch(path.name)
    return path.with_name(f"{part[1] if part else path.stem}_label.pkl")


def is_egcn(path: Path) -> bool:
    shape = open_array(path).shape
    # Without labels beside it, (N, 2, T, V, 2 or 3) is as likely to be pyskl's (N, M, T, V, C).
    flat = len(shape) == 5 and shape[1] == 2 and (shape[4] == 1 or _label_file(path).is_file())
    return flat or (len(shape) == 5 and shape[1] == 3)


def _read(path: Path, row: int) -> np.ndarray:
    sequence = np.array(open_array(path)[row].transpose(1, 3, 2, 0), order="C")
    return unpad(checked(f"{path}: sequence {row}", sequence))


def _read_labels(path: Path, count: int) -> tuple[list[str], list[int]]:
    """The (names, labels) of a pickle, picked from its opcodes. Nothing in it is run."""
    try:
        codes = [(opcode.name, value) for opcode, value, _ in pickletools.genops(path.read_bytes())]
    except ValueError:
        raise InputError(f"{path}: empty, truncated or not a label file") from None
    if {code for code, _ in codes} - _TEXT - _INTEGER - _STRUCTURE:
        raise InputError(f"{path}: holds more than a list of distinct names and a list of plain integers")
    names = [str(value) for code, value in codes if code in _TEXT]
    labels = [int(value or 0) for code, value in codes if code in _INTEGER]
    if not len(names) == len(labels) == count:
        raise InputError(f"{path}: {len(names)} names and {len(labels)} labels, for {count} sequences")
    return names, labels


def _holds_angles(path: Path, names: list[str]) -> bool:
    """EGCN's scripts write KIMORE's and UI-PRMD's angles into the folder xyz, and positions into ang."""
    kinds = [part for part in map(str.lower, path.absolute().parts) if part in ("xyz", "ang", "xyzang")]
    return kinds[-1:] in (["xyz"], ["xyzang"]) and (_named(names, kimore) or _named(names, ui_prmd))


def _named(names: list[str], reader: ModuleType) -> bool:
    pattern = getattr(reader, "EGCN_NAME", reader.NAME)
    return all(pattern.fullmatch(f"{name.partition('.')[0]}.skeleton") for name in names)


def load(root: Path, files: list[Path]) -> MotionSet:
    """One array, the training and test arrays of a fold, or a tree of folds, which share recordings."""
    entries: dict[str, tuple[tuple[Path, int], int, bool]] = {}
    frame, angles, folders = None, [], set()
    for path in [path for path in files if path == root or NAME.fullmatch(path.name)]:
        shape = open_array(path).shape
        count = shape[0] if shape else 0
        if _label_file(path).is_file():
            names, labels = _read_labels(_label_file(path), count)
        elif root.is_dir():
            raise InputError(f"{_label_file(path)} is missing: it belongs with {path.name}")
        else:
            names, labels = [f"sequence {row}" for row in range(count)], [-1] * count
        if _holds_angles(path, names):
            angles.append(path)
            continue
        if not is_egcn(path) or (frame := frame or (shape[1], *shape[3:])) != (shape[1], *shape[3:]):
            raise InputError(f"{path}: expected (N, 3, frames, joints, bodies) alike in all files: {shape}")
        folders.add(path.parent)
        tested = bool(NAME.fullmatch(path.name)) and not path.name.lower().startswith("train")
        for row, (name, label) in enumerate(zip(names, labels, strict=True)):
            source = entries.setdefault(name, ((path, row), label, tested))[0]
            if source != (path, row) and (
                source[0].parent == path.parent or not np.array_equal(_read(*source), _read(path, row), True)
            ):
                raise InputError(f"{path}: {name} is also in {source[0]}; load one kind of array")
    if not entries or frame is None:
        why = "; EGCN writes joint angles into xyz, and the positions into ang: load that folder"
        raise InputError(f"{root}: no sequences of positions{why * bool(angles)}")
    report_left_out("as they hold joint angles", angles)
    sources, values, tests = zip(*entries.values(), strict=True)
    sequences = FileSequences(_read, sources, ("geo_skeleton.datasets._egcn", "_read", (), {}))
    classes, indices = np.unique(values, return_inverse=True)
    titles = ["unlabelled" if label < 0 else str(label) for label in classes]
    unknown, skeleton = np.full(len(indices), "unknown"), unconnected(frame[1])
    data = MotionSet(root.name, sequences, indices, unknown, list(entries), titles, skeleton)
    # The names of a known set give its subjects, exercises and folds.
    for reader in [reader for reader in (ui_prmd, kimore, ehe, ntu_rgbd) if _named(list(entries), reader)]:
        data = reader.describe([name.partition(".")[0] for name in entries], sequences)
        data = data if data.skeleton.num_joints == frame[1] else replace(data, skeleton=skeleton)
    # The files have the last word on labels: they may number the classes otherwise, or hold another task.
    pairs = sorted(set(zip(values, data.labels.tolist(), strict=True)))
    if len(pairs) > min(len(classes), len(set(data.labels))):
        data = replace(data, labels=indices, class_names=titles, groups=None)
    elif pairs != sorted(pairs, key=lambda pair: pair[1]):
        data = replace(data, labels=indices, class_names=[data.class_names[own] for _, own in pairs])
    if len(folders) == 1 and 0 < sum(tests) < len(tests):
        data = replace(data, folds={"given": np.array(tests, np.int64)} | data.folds)
    return data
