"""Which recordings train and which test, and the settings that E2E-GNet's paper trains with."""

from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ._motions import MotionSet

_SUBJECT_FOLDS = "subject-folds"
_RECORDING_FOLDS = "recording-folds"


class Split(NamedTuple):
    """Indices into a MotionSet. ``group`` is the exercise, where each has its own classifier."""

    name: str
    group: int | str | None
    train: np.ndarray
    test: np.ndarray


def protocols(data: MotionSet) -> list[str]:
    """The protocols that ``splits`` accepts for this set, the default first."""
    return [*data.folds, _SUBJECT_FOLDS, _RECORDING_FOLDS]


def splits(data: MotionSet, protocol: str | None = None) -> list[Split]:
    """The train/test splits of a protocol, by default the set's own. Empty folds are left out.

    Every set has "subject-folds": its subjects, in sorted order, dealt into five test folds. Every
    set also has "recording-folds", which deals each class's recordings whatever their subject; it is
    never the default, because a subject then both trains and tests.
    """
    known = protocols(data)
    protocol = known[0] if protocol is None else protocol.lower()
    if protocol not in known:
        raise InputError(f"{data.name} has no protocol {protocol!r}: choose from {', '.join(known)}")
    if protocol == _SUBJECT_FOLDS:
        fold = np.unique(data.subjects, return_inverse=True)[1] % 5 + 1
        if fold.max(initial=0) < 2:
            raise InputError(
                f"{data.name}: a cross-subject test needs two subjects or more; give each recording's "
                f"subject, or choose the protocol {_RECORDING_FOLDS}"
            )
    elif protocol == _RECORDING_FOLDS:
        order = np.lexsort([data.labels] if data.groups is None else [data.labels, data.groups])
        fold = np.argsort(order) % 5 + 1
    else:
        fold = data.folds[protocol]
    numbers = np.unique(fold[fold > 0])
    result = []
    for group in [None] if data.groups is None else np.unique(data.groups).tolist():
        member = fold >= 0 if group is None else (fold >= 0) & (data.groups == group)
        prefix = "" if group is None else f"exercise-{group}-"
        for number in numbers:
            train, test = np.flatnonzero(member & (fold != number)), np.flatnonzero(member & (fold == number))
            name = protocol if len(numbers) == 1 else f"fold-{number}"
            if len(train) and len(test):
                result.append(Split(prefix + name, group, train, test))
    for group in [] if data.groups is None else np.setdiff1d(data.groups, [s.group for s in result]):
        raise InputError(f"{data.name}: {protocol} has no subjects to train or test exercise {group}")
    if not result:
        raise InputError(f"{data.name}: {protocol} leaves no subject to train on, or none to test on")
    return result


class Settings(NamedTuple):
    batch_size: int
    epochs: int
    learning_rate: float
    num_frames: int


_TABLE_1 = {
    "ntu60": Settings(64, 50, 1e-4, 100),
    "ntu120": Settings(64, 50, 1e-4, 100),
    "ehe": Settings(12, 35, 1e-3, 221),
    "kimore": Settings(16, 50, 1e-3, 150),
    "ui-prmd": Settings(16, 40, 1e-3, 150),
}


def paper_settings(name: str) -> Settings | None:
    """Table 1 of the E2E-GNet paper for the set of this name, or None if the paper does not use it."""
    return _TABLE_1.get(name)
