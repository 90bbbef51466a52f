"""The user's own sequences, in NumPy's files."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from .._motions import MotionSet, checked
from .._own import from_sequences
from .._resample import has_shape
from .._skeletons import Skeleton

_MAX_BYTES = 2**33
#: In a file of one recording, a longer second axis holds frames.
_MAX_BODIES = 8
_COLUMNS = ("labels", "subjects", "names", "groups", "scores")
_RESERVED = (*_COLUMNS, "lengths", "class_names", "parents", "up_axis", "hand_joints")


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except (InputError, FileNotFoundError, PermissionError):
        raise
    except Exception as error:  # a damaged header or archive raises a dozen kinds, from ast to zlib
        if "object" in str(error).lower():
            raise InputError(
                f"{path}: holds Python objects, which are not loaded; save labels as strings, and sequences "
                "of different lengths as separate arrays: np.savez(path, *sequences, labels=labels)"
            ) from None
        raise InputError(f"{path}: empty, truncated or not a NumPy file") from None


def open_array(path: Path) -> np.ndarray:
    """An ``.npy`` file, mapped and not read."""
    with _naming(path):
        return np.lib.format.open_memmap(path, "r")


def _read_arrays(path: Path) -> dict[str, np.ndarray]:
    if path.suffix.lower() == ".npy":
        return {"sequences": np.array(open_array(path))}
    with _naming(path), zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > _MAX_BYTES:
            raise InputError(f"{path}: over {_MAX_BYTES >> 30} GB of arrays; save an EGCN-style .npy")
        arrays = {}
        for member in archive.namelist():
            with archive.open(member) as file:
                arrays[member.removesuffix(".npy")] = np.lib.format.read_array(file, allow_pickle=False)
        return arrays


def read(path: Path) -> np.ndarray:
    """The one recording of a file."""
    arrays = [array for array in _read_arrays(path).values() if array.ndim >= 3]
    if len(arrays) != 1:
        raise InputError(f"{path}: expected one array (frames, joints, coordinates), found {len(arrays)}")
    sequence = checked(path, arrays[0])
    if sequence.shape[1] > _MAX_BODIES:
        raise InputError(f"{path}: an array of shape {sequence.shape} is a set, not one recording")
    return sequence


def unpad(sequence: np.ndarray) -> np.ndarray:
    """(T, M, k, m) without the empty frames at its end."""
    return sequence[: len(sequence) - has_shape(sequence)[::-1].any(1).argmax()]


def load(path: Path) -> MotionSet:
    arrays = _read_arrays(path)
    given: dict[str, Any] = {}
    for key, array in list(arrays.items()):
        if reserved := next((r for r in _RESERVED if key.lower() in (r, r.removesuffix("s"))), None):
            given[reserved] = arrays.pop(key)
        elif array.ndim < 3:
            raise InputError(
                f"{path}: {key!r}, of shape {array.shape}, is neither a sequence "
                f"(frames, joints, coordinates) nor one of {', '.join(_RESERVED)}"
            )
    sequences = list(arrays.values())
    # A second axis of one or two counts bodies, not frames.
    if len(sequences) == 1 and sequences[0].ndim > 3 and (sequences[0].ndim > 4 or sequences[0].shape[1] > 2):
        sequences = list(sequences[0])
    else:
        given.setdefault("names", list(arrays))
    if (lengths := given.get("lengths")) is not None:
        if lengths.shape != (len(sequences),) or lengths.dtype.kind not in "iu":
            raise InputError(f"{path}: lengths must be {len(sequences)} integers, one for each sequence")
        for index, (length, sequence) in enumerate(zip(lengths, sequences, strict=True)):
            if not 0 < length <= len(sequence):
                raise InputError(f"{path}: sequence {index} has {len(sequence)} frames, not {length}")
            sequences[index] = sequence[:length]
    if "scores" in given and given["scores"].dtype.kind not in "fiu":
        raise InputError(f"{path}: scores must be numbers")
    data = from_sequences(sequences, name=str(path), **{key: given.get(key) for key in _COLUMNS})
    skeleton = _skeleton(path, given, *data.sequences[0].shape[2:])
    data = replace(data, name=path.name, sequences=list(map(unpad, data.sequences)), skeleton=skeleton)
    if (classes := given.get("class_names")) is None:
        return data
    labels = given.get("labels", np.array([-1]))
    if classes.ndim != 1 or labels.dtype.kind not in "iu" or not np.isin(labels, range(len(classes))).all():
        raise InputError(f"{path}: with class_names, labels must be integers from 0 to {classes.size - 1}")
    return replace(data, labels=labels.astype(np.int64), class_names=classes.astype(str).tolist())


def _skeleton(path: Path, given: dict[str, np.ndarray], k: int, m: int) -> Skeleton:
    parents = given.get("parents", np.full(k, -1))
    up_axis, hands = given.get("up_axis", np.array(1)), given.get("hand_joints", np.arange(0))
    integers = all(not joints.size or joints.dtype.kind in "iu" for joints in (parents, hands))
    if parents.shape != (k,) or hands.ndim != 1 or not integers:
        raise InputError(f"{path}: parents must be {k} joint numbers, and hand_joints a list of joints")
    if up_axis.size != 1 or up_axis.item() not in range(m):
        raise InputError(f"{path}: up_axis must be one of 0 to {m - 1}")
    try:
        return Skeleton(path.stem, tuple(parents), int(up_axis.item()), tuple(hands))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
