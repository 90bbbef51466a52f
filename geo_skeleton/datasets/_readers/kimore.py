"""KIMORE (Capecci et al., 2019): exercises for low back pain, by controls and by patients."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...errors import InputError
from .._motions import MotionSet, checked, report_left_out
from .._skeletons import NTU
from .files import by_id, name_pattern, numbers_in, read_rows, select, stem
from .kinect import JOINTS, read_one_body

#: A whole recording of the original download.
NAME = name_pattern(r"JointPosition.*\.csv")
#: A repetition that EGCN cut from one: group, subject, exercise, repetition.
EGCN_NAME = name_pattern(r"G(\d{3})S(\d{3})E(\d{3})R(\d{3})\.skeleton")
_PLACE = re.compile(r"/(?P<group>N?E|B|P|S)_ID(?P<number>\d+)/Es(?P<exercise>\d)/", re.IGNORECASE)
#: EGCN's numbers for the experts, the other controls, and the patients with back pain, Parkinson's or stroke.
_GROUPS = {"E": 1, "NE": 2, "B": 3, "P": 4, "S": 5}


def read(path: Path) -> np.ndarray:
    return read_rows(path, 4 * JOINTS).reshape(-1, 1, JOINTS, 4)[..., :3].copy()


def place_of(path: Path) -> re.Match[str] | None:
    return _PLACE.search(path.absolute().as_posix())


def load_recordings(folder: Path, files: list[Path]) -> MotionSet:
    paths = [path for path in files if NAME.fullmatch(path.name)]
    subjects, ids = [], []
    for path in paths:
        if not (place := place_of(path)):
            raise InputError(f"{path}: not under a subject's and an exercise's folder, such as E_ID1/Es1")
        subjects.append(f"{place['group'].upper()}_ID{int(place['number'])}")
        ids.append((_GROUPS[place["group"].upper()], int(place["number"]), int(place["exercise"])))
    names = [path.relative_to(folder).as_posix() for path in paths]
    return _motions([checked(path, read(path)) for path in paths], names, np.array(subjects), np.array(ids).T)


def load_repetitions(folder: Path, files: list[Path], *, selection: Path | None) -> MotionSet:
    found = {stem(path).upper(): path for path in by_id(files, EGCN_NAME, ".skeleton").values()}
    found = select(found, selection, folder)
    return describe(list(found), [read_one_body(path) for path in found.values()])


def describe(names: Sequence[str], sequences: Sequence[np.ndarray]) -> MotionSet:
    return _motions(sequences, names, np.array([name[:8].upper() for name in names]), numbers_in(names)[:3])


def _motions(sequences: Sequence, names: Sequence[str], subjects: np.ndarray, ids: np.ndarray) -> MotionSet:
    groups, numbers, exercises = ids  # subjects are numbered within their group
    others = groups == _GROUPS["NE"]
    report_left_out("from the protocol egcn, as non-experts", sorted(set(subjects[others])))
    labels, classes = (groups <= _GROUPS["NE"]).astype(np.int64), ["patient", "control"]
    folds = {"egcn": np.where(others, -1, numbers % 5 + 1)}
    return MotionSet("kimore", sequences, labels, subjects, names, classes, NTU, exercises, folds=folds)
