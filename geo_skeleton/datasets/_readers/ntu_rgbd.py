"""NTU RGB+D 60 and 120 (Shahroudy et al., 2016; Liu et al., 2019)."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from ...errors import InputError, check_choice
from ...io import read_text
from .._motions import FileSequences, MotionSet, report_left_out
from .._skeletons import NTU
from .files import by_id, name_pattern, numbers_in, stem
from .kinect import read_two_people

_ID = r"S(\d{3})C(\d{3})P(\d{3})R(\d{3})A(\d{3})"
NAME = name_pattern(_ID + r"\.skeleton")

# fmt: off
_TRAINING_PERFORMERS = (
    1, 2, 4, 5, 8, 9, 13, 14, 15, 16, 17, 18, 19, 25, 27, 28, 31, 34, 35, 38, 45, 46, 47, 49, 50, 52, 53, 54,
    55, 56, 57, 58, 59, 70, 74, 78, 80, 81, 82, 83, 84, 85, 86, 89, 91, 92, 93, 94, 95, 97, 98, 100, 103,
)
#: The labels (action number - 1) of the 48 hand actions of the local spherical harmonics paper.
NTU_HAND_ACTIONS = tuple(action - 1 for action in (
    *range(1, 5), *range(10, 14), *range(28, 35), 37, 39, 49, 54, 58, *range(67, 79), *range(81, 87),
    89, 90, 91, 93, 105, 110, 112, 113, 115, 120,
))
# fmt: on


def check_second_body(second_body: str | None) -> None:
    check_choice("second_body", "zeros" if second_body is None else second_body, ("zeros", "copy"))


def read(path: Path, second_body: str = "zeros") -> np.ndarray:
    """Two denoised people (T, 2, 25, 3), with the first one's first mid-spine at the origin."""
    people = read_two_people(path)
    if not len(people):
        raise InputError(
            f"{path}: no frame holds a skeleton; put NTU's published list of samples with missing skeletons "
            "in the data folder, as missing_skeletons.txt"
        )
    present = np.asarray(people.any((2, 3)))
    spine = people[:, 0, 1]
    people[present] -= np.nan_to_num(spine[(present[:, 0] & np.isfinite(spine).all(-1)).argmax()])
    if second_body == "copy" and not present[:, 1].any():
        people[:, 1] = people[:, 0]
    return people


def load(folder: Path, files: list[Path], *, ntu: int | None, second_body: str | None) -> MotionSet:
    check_second_body(second_body)
    paths = by_id(files, NAME, ".skeleton")
    found = {stem(path).upper(): path for (setup, *_), path in paths.items() if ntu != 60 or setup <= 17}
    for listing in (path for path in files if re.search(r"missing.*\.txt", path.name, re.IGNORECASE)):
        listed = dict.fromkeys(match[0] for match in re.finditer(_ID, read_text(listing).upper()))
        report_left_out(f"as {listing.name} lists", [name for name in listed if found.pop(name, None)])
    if not found:
        raise InputError(f"{folder}: no recordings of NTU RGB+D{' 60' * (ntu == 60)}")
    reading: dict = {"second_body": second_body or "zeros"}
    reader_id = ("geo_skeleton.datasets._ntu", "read", (), reading)
    sequences = FileSequences(partial(read, **reading), [(path,) for path in found.values()], reader_id)
    return replace(describe(list(found), sequences, ntu), reading=dict(reading))


def describe(names: Sequence[str], sequences: Sequence[np.ndarray], ntu: int | None = None) -> MotionSet:
    setups, cameras, performers, _, actions = numbers_in(names)
    size = ntu or (120 if setups.max() > 17 or actions.max() > 60 else 60)
    for index in np.flatnonzero((actions < 1) | (actions > size)):
        raise InputError(f"{names[index]}: NTU RGB+D {size} has no action {actions[index]}")
    tested = {"xsub": ~np.isin(performers, _TRAINING_PERFORMERS)}
    tested |= {"xview": cameras == 1} if size == 60 else {"xset": setups % 2 == 1}
    classes = [f"A{action:03}" for action in range(1, size + 1)]
    folds = {protocol: mask.astype(np.int64) for protocol, mask in tested.items()}
    return MotionSet(f"ntu{size}", sequences, actions - 1, performers, names, classes, NTU, folds=folds)
