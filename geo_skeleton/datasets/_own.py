"""Turn the user's own sequences, labels and subjects into a MotionSet."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..errors import InputError
from ..io import fold
from ._motions import MotionSet, check_shape, checked
from ._skeletons import Skeleton, unconnected

#: What exports write for an id that nobody knows. "None" and "NA" may be a real class or initials.
UNKNOWN = frozenset({"", "n/a", "#n/a", "nan", "null", "?"})


def id_key(text: object) -> str:
    """What the spellings of one id share: "S1", "s 01" and "S001" have one key, as do "01" and "1.0"."""
    key = re.sub(r"(?<!\d) | (?!\d)", "", fold(text))
    key = re.sub(r"(?<!\d)(?<!\d[.,])(?<!^[.,])0+(?=\d)", "", key)  # zeros after a decimal point count
    return re.sub(r"^([-+]?\d+)\.0+$", r"\1", key)


def _canonical(values: Sequence[Any]) -> np.ndarray:
    """Ids with one spelling each, the first: integers, where all are."""
    texts = [v.decode(errors="backslashreplace") if isinstance(v, bytes) else str(v) for v in values]
    keys = list(map(id_key, texts))
    if all(re.fullmatch(r"[-+]?\d{1,18}", key) for key in keys):
        return np.array(list(map(int, keys)))
    first: dict[str, str] = {}
    return np.array([first.setdefault(key, text.strip()) for key, text in zip(keys, texts, strict=True)])


def from_sequences(
    sequences: Sequence[Any],
    labels: Sequence[Any] | None = None,
    subjects: Sequence[Any] | None = None,
    *,
    name: str = "sequences",
    names: Sequence[str] | None = None,
    skeleton: Skeleton | None = None,
    groups: Sequence[Any] | None = None,
    scores: Sequence[float] | None = None,
) -> MotionSet:
    """A MotionSet from arrays (T_i, k, m) or (T_i, M, k, m), with labels and subjects as numbers or text.

    With no labels the set has the one class "unlabelled", and with no subjects the one subject "unknown".
    """
    if not len(sequences):
        raise InputError(f"{name}: no sequences")
    if isinstance(sequences, np.ndarray) and sequences.ndim == 3:
        check_shape(name, sequences.shape)
        raise InputError(f"{name}: an array of shape {sequences.shape} is one recording; put it in a list")
    names = [f"sequence {i}" for i in range(len(sequences))] if names is None else list(map(str, names))
    columns = {"names": names, "labels": labels, "subjects": subjects, "groups": groups, "scores": scores}
    for column, values in columns.items():
        if values is not None and np.shape(values) != (len(sequences),):
            raise InputError(f"{name}: {len(sequences)} sequences, but {column} has shape {np.shape(values)}")
        for item, value in zip(names, values, strict=True) if values is not None else ():
            if column not in ("names", "scores") and (value is None or fold(value) in UNKNOWN):
                raise InputError(f"{name}: {item} has no entry in {column}")
    arrays = [checked(f"{name}: {item}", np.asarray(s)) for item, s in zip(names, sequences, strict=True)]
    bodies, (k, m) = max(array.shape[1] for array in arrays), arrays[0].shape[2:]
    for index, (item, array) in enumerate(zip(names, arrays, strict=True)):
        if array.shape[2:] != (k, m):
            found = "{} joints in {}D".format(*array.shape[2:])
            raise InputError(f"{name}: {item} has {found}, but {names[0]} has {k} in {m}D")
        if array.shape[1] < bodies:
            arrays[index] = np.pad(array, ((0, 0), (0, bodies - array.shape[1]), (0, 0), (0, 0)))
    if skeleton is not None and skeleton.num_joints != k:
        raise InputError(f"{name}: the sequences have {k} joints, but the skeleton has {skeleton.num_joints}")
    spelt = _canonical(["unlabelled"] * len(arrays) if labels is None else labels)
    order = np.char.lower(spelt) if spelt.dtype.kind == "U" else spelt
    _, firsts, indices = np.unique(order, return_index=True, return_inverse=True)
    people = _canonical(["unknown"] * len(arrays) if subjects is None else subjects)
    classes, skeleton = list(map(str, spelt[firsts])), skeleton or unconnected(k)
    exercises = None if groups is None else _canonical(groups)
    clinical = None if scores is None else np.asarray(scores, np.float64)
    return MotionSet(name, arrays, indices, people, names, classes, skeleton, exercises, clinical)
