"""Arrays (N, 3, T, V, M) with a label file beside each, as EGCN and ST-GCN prepare them."""

import pickletools
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...errors import InputError
from .._motions import FileSequences, MotionSet, checked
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


def is_egcn(path: Path) -> bool:
    shape = open_array(path).shape
    return len(shape) == 5 and shape[1] in (2, 3)


def _read(path: Path, row: int) -> np.ndarray:
    sequence = np.array(open_array(path)[row].transpose(1, 3, 2, 0), order="C")
    return unpad(checked(f"{path}: sequence {row}", sequence))


def _read_labels(path: Path, count: int) -> tuple[list[str], list[int]]:
    """The (names, labels) of a pickle, picked from its opcodes. Nothing in it is run."""
    names, labels = [], []
    try:
        for opcode, value, _ in pickletools.genops(path.read_bytes()):
            if opcode.name in _TEXT:
                names.append(str(value))
            elif opcode.name in _INTEGER and value is not None:
                labels.append(int(value))
            elif opcode.name not in _STRUCTURE:
                raise InputError(
                    f"{path}: holds more than a list of distinct names and a list of plain integers"
                )
    except InputError:
        raise
    except ValueError:
        raise InputError(f"{path}: empty, truncated or not a label file") from None
    if not len(names) == len(labels) == count:
        raise InputError(f"{path}: {len(names)} names and {len(labels)} labels, for {count} sequences")
    return names, labels


def load(root: Path, paths: list[Path]) -> MotionSet:
    """One array, the training and test arrays of a fold, or a tree of folds, which share recordings."""
    entries: dict[str, tuple[tuple[Path, int], int, bool]] = {}
    frame = None
    for path in paths:
        shape = open_array(path).shape
        if not is_egcn(path) or (frame := frame or (shape[1], *shape[3:])) != (shape[1], *shape[3:]):
            raise InputError(
                f"{path}: expected (sequences, 3, frames, joints, bodies), alike in all files, got {shape}"
            )
        part = NAME.fullmatch(path.name)
        label_file = path.with_name(f"{part[1] if part else path.stem}_label.pkl")
        if label_file.is_file():
            names, labels = _read_labels(label_file, shape[0])
        elif root.is_dir():
            raise InputError(f"{label_file} is missing: it belongs with {path.name}")
        else:
            names, labels = [f"sequence {row}" for row in range(shape[0])], [-1] * shape[0]
        tested = part is not None and part[1].lower() != "train"
        for row, (name, label) in enumerate(zip(names, labels, strict=True)):
            source = entries.setdefault(name, ((path, row), label, tested))[0]
            if source != (path, row) and (
                source[0].parent == path.parent or not np.array_equal(_read(*source), _read(path, row), True)
            ):
                raise InputError(
                    f"{path}: {name} is also in {source[0]}; load the folder of one kind of array"
                )
    if not entries or frame is None:
        raise InputError(f"{root}: no sequences")
    sources, values, tests = zip(*entries.values(), strict=True)
    sequences = FileSequences(_read, sources, ("geo_skeleton.datasets._egcn", "_read", (), {}))
    classes, indices = np.unique(values, return_inverse=True)
    data = _recognise(list(entries), sequences, frame[1]) or MotionSet(
        root.name,
        sequences,
        indices,
        np.full(len(indices), "unknown"),
        list(entries),
        ["unlabelled" if label < 0 else str(label) for label in classes],
        unconnected(frame[1]),
    )
    # The files have the last word on labels: one may hold another task, such as naming the exercise.
    if len(set(zip(values, data.labels.tolist(), strict=True))) > min(len(classes), len(set(data.labels))):
        data = replace(data, labels=indices, class_names=list(map(str, classes)), groups=None)
    if len({path.parent for path in paths}) == 1 and 0 < sum(tests) < len(tests):
        data = replace(data, folds={"given": np.array(tests, np.int64)} | data.folds)
    return data


def _recognise(names: list[str], sequences: FileSequences, joints: int) -> MotionSet | None:
    """The known set that these names belong to, which gives subjects, exercises and folds."""
    stems = [name.partition(".")[0] for name in names]

    def named(pattern: re.Pattern[str]) -> bool:
        return all(pattern.fullmatch(f"{stem}.skeleton") for stem in stems)

    if named(ui_prmd.EGCN_NAME):
        data = ui_prmd.describe(stems, sequences, stems)
    elif named(kimore.EGCN_NAME):
        data = kimore.describe(stems, sequences)
    elif named(ehe.NAME):
        data = ehe.describe(stems, sequences)
    elif named(ntu_rgbd.NAME):
        data = ntu_rgbd.describe(stems, sequences)
    else:
        return None
    return data if joints == data.skeleton.num_joints else replace(data, skeleton=unconnected(joints))
