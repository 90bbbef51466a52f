"""First-Person Hand Action (Garcia-Hernando et al., 2018): 45 actions of one hand."""

import re
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...io import quote, read_text
from .._motions import MotionSet, checked, report_left_out
from .._skeletons import FPHA
from .files import name_pattern, read_rows

NAME = name_pattern(r"skeleton\.txt")
_SPLIT = "data_split_action_recognition.txt"


def read(path: Path) -> np.ndarray:
    return read_rows(path, 64)[:, 1:].reshape(-1, 1, 21, 3)


def _read_split(path: Path) -> dict[tuple[str, ...], bool]:
    """For each (subject, action, repetition), whether it is a test recording."""
    tested: dict[tuple[str, ...], bool] = {}
    announced: dict[bool, int] = {}
    part = None
    for number, line in enumerate(read_text(path).split("\n"), 1):
        line = line.strip().lower().replace("\\", "/")
        if header := re.fullmatch(r"(training|test)\s+(\d{1,9})", line):
            part = header[1] == "test"
            announced[part] = int(header[2])
        elif (entry := re.fullmatch(r"(subject_\d{1,9})/([^/\s]+)/(\d+)\s+\d+", line)) and part is not None:
            if entry.groups() in tested:
                raise InputError(f"{path}, line {number}: {'/'.join(entry.groups())} is listed twice")
            tested[entry.groups()] = part
        elif line:
            raise InputError(
                f"{path}, line {number}: expected 'Training N', 'Test N' or, below them, "
                f"'Subject_1/action/1 label', got {quote(line)}"
            )
    for part, title in enumerate(("Training", "Test")):
        if not (count := announced.get(bool(part))):
            raise InputError(f"{path}: no {title} part; the file may be truncated")
        if (listed := sum(value == part for value in tested.values())) != count:
            raise InputError(f"{path}: {title} announces {count} recordings and lists {listed}")
    return tested


def load(folder: Path, files: list[Path]) -> MotionSet:
    # The download keeps the split beside the folder of hand poses.
    split = next((path for path in files if path.name.lower() == _SPLIT), folder.absolute().parent / _SPLIT)
    if not split.is_file():
        raise InputError(f"{folder / _SPLIT} is missing")
    tested = _read_split(split)
    found = {tuple(map(str.lower, path.parts[-4:-1])): path for path in files if NAME.fullmatch(path.name)}
    for key in tested:
        if key not in found:
            raise InputError(f"{split} lists {'/'.join(key)}, whose skeleton.txt is missing from {folder}")
    report_left_out("as the split does not list them", ["/".join(key) for key in found if key not in tested])
    actions, labels = np.unique([action for _, action, _ in tested], return_inverse=True)
    sequences = [checked(found[key], read(found[key])) for key in tested]
    subjects = np.array([int(subject.removeprefix("subject_")) for subject, _, _ in tested])
    names = ["/".join(found[key].parts[-4:-1]) for key in tested]
    folds = {"official": np.array(list(tested.values()), np.int64)}
    return MotionSet("fpha", sequences, labels, subjects, names, actions.tolist(), FPHA, folds=folds)
