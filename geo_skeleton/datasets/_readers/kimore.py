"""KIMORE (Capecci et al., 2019): exercises for low back pain, by controls and by patients."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...errors import InputError
from .._motions import MotionSet, checked
from .._skeletons import NTU
from .files import by_id, name_pattern, numbers_in, read_rows, stem
from .kinect import JOINTS, read_one_body
from .selection import select

#: A whole recording of the original download.
NAME = name_pattern(r"JointPosition.*\.csv")
#: A repetition that EGCN cut from one: group, subject, exercise, repetition.
EGCN_NAME = name_pattern(r"G(\d{3})S(\d{3})E(\d{3})R(\d{3})\.skeleton")
PLACE = re.compile(r"/(?P<subject>(?P<group>N?E|B|P|S)_ID(?P<number>\d+))/Es(?P<exercise>\d)/", re.IGNORECASE)


def read(path: Path) -> np.ndarray:
    return read_rows(path, 4 * JOINTS).reshape(-1, 1, JOINTS, 4)[..., :3].astype(np.float32)


def load_recordings(folder: Path, files: list[Path]) -> MotionSet:
    paths = [path for path in files if NAME.fullmatch(path.name)]
    rows = []
    for path in paths:
        if not (place := PLACE.search(path.absolute().as_posix())):
            raise InputError(f"{path}: not under a subject's and an exercise's folder, such as E_ID1/Es1")
        control = place["group"].upper() in ("E", "NE")
        rows.append((control, place["subject"].upper(), int(place["number"]), int(place["exercise"])))
    names = [path.relative_to(folder).as_posix() for path in paths]
    return _motions(
        [checked(path, read(path)) for path in paths], names, *map(np.array, zip(*rows, strict=True))
    )


def load_repetitions(folder: Path, files: list[Path], *, selection: Path | None = None) -> MotionSet:
    found = {stem(path).upper(): path for path in by_id(files, EGCN_NAME, ".skeleton").values()}
    found = select(found, selection, folder)
    return describe(list(found), [read_one_body(path) for path in found.values()])


def describe(names: Sequence[str], sequences: Sequence[np.ndarray]) -> MotionSet:
    groups, numbers, exercises, _ = numbers_in(names)
    # Subjects are numbered within their group, and groups 1 and 2 are the controls.
    return _motions(
        sequences, names, groups <= 2, np.array([name[:8].upper() for name in names]), numbers, exercises
    )


def _motions(
    sequences: Sequence[np.ndarray],
    names: Sequence[str],
    control: np.ndarray,
    subjects: np.ndarray,
    numbers: np.ndarray,
    exercises: np.ndarray,
) -> MotionSet:
    return MotionSet(
        "kimore",
        sequences,
        control.astype(np.int64),
        subjects,
        names,
        ["patient", "control"],
        NTU,
        groups=exercises,
        folds={"egcn": numbers % 5 + 1},
    )
