"""EHE (Yu et al., 2021): six exercises by 25 residents of a home for the elderly."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...errors import InputError
from .._motions import MotionSet
from .._skeletons import NTU
from .files import by_id, name_pattern, numbers_in, stem
from .kinect import read_one_body

NAME = name_pattern(r"S(\d+)A(\d+)L(\d+)\.skeleton")

_CLASSES = ["group of 10", "group of 15"]
_SMALLER_CLASS = (2, 3, 5, 6, 10, 11, 12, 13, 14, 15)
_FOLDS = ((1, 2, 3, 4, 7), (5, 6, 8, 9, 16), (10, 11, 17, 18, 23), (12, 13, 20, 21, 24), (14, 15, 19, 22, 25))
_FOLD_OF = {subject: fold for fold, subjects in enumerate(_FOLDS, 1) for subject in subjects}


def load(_: Path, files: list[Path]) -> MotionSet:
    paths = by_id(files, NAME, ".skeleton").values()
    return describe([stem(path).upper() for path in paths], [read_one_body(path) for path in paths])


def describe(names: Sequence[str], sequences: Sequence[np.ndarray]) -> MotionSet:
    subjects, exercises, _ = numbers_in(names)
    for name, subject in zip(names, subjects, strict=True):
        if subject not in _FOLD_OF:
            raise InputError(f"{name}: EHE has no subject {subject}")
    labels = np.isin(subjects, _SMALLER_CLASS, invert=True).astype(np.int64)
    folds = {"egcn": np.array([_FOLD_OF[subject] for subject in subjects])}
    return MotionSet("ehe", sequences, labels, subjects, names, _CLASSES, NTU, groups=exercises, folds=folds)
