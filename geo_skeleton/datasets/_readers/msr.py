"""MSR Action3D (Li, Zhang and Liu, 2010): twenty actions by ten subjects."""

from pathlib import Path

import numpy as np

from ...errors import InputError
from .._motions import MotionSet, checked, report_left_out
from .._skeletons import MSR_ACTION3D
from .files import by_id, name_pattern, read_rows

NAME = name_pattern(r"a(\d+)_s(\d+)_e(\d+)_skeleton3D\.txt")

_ACTIONS = (
    "high arm wave", "horizontal arm wave", "hammer", "hand catch", "forward punch", "high throw", "draw x",
    "draw tick", "draw circle", "hand clap", "two hand wave", "side boxing", "bend", "forward kick",
    "side kick", "jogging", "tennis swing", "tennis serve", "golf swing", "pick up and throw",
)  # fmt: skip
#: (action, subject, repetition) of the recordings with failed tracking that the usual protocol omits.
_OMITTED = {
    (2, 3, 2), (4, 3, 1), (7, 4, 1), (13, 9, 1), (13, 9, 2), (13, 9, 3), (14, 3, 1), (20, 7, 1), (20, 7, 3),
    (20, 10, 3),
}  # fmt: skip


def read(path: Path) -> np.ndarray:
    rows = read_rows(path, 4)
    if len(rows) % 20:
        raise InputError(f"{path}: truncated, with {len(rows)} rows where a frame has 20")
    return rows[:, :3].reshape(-1, 1, 20, 3)


def load(folder: Path, files: list[Path]) -> MotionSet:
    found = by_id(files, NAME, "skeleton3d")
    names = {key: "a{:02}_s{:02}_e{:02}".format(*key) for key in found}
    for key, path in found.items():
        if not 1 <= key[0] <= len(_ACTIONS):
            raise InputError(f"{path}: MSR Action3D has no action {key[0]}")
    report_left_out("as the usual protocol does", [names.pop(key) for key in sorted(_OMITTED & found.keys())])
    if not names:
        raise InputError(f"{folder}: no usable recordings of MSR Action3D")
    actions, subjects, _ = np.array(list(names)).T
    sequences = [checked(found[key], read(found[key])) for key in names]
    labels, folds = actions - 1, {"odd-even": 1 - subjects % 2}
    return MotionSet(
        "msr-action3d", sequences, labels, subjects, list(names.values()), _ACTIONS, MSR_ACTION3D, folds=folds
    )
