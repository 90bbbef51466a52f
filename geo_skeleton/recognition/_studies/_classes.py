"""What the harmonics paper reports: the ensemble of streams, hand accuracy, and changes by class."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...datasets import NTU_HAND_ACTIONS
from ...errors import InputError, check_choice

_WEIGHTS = {"joint": 0.6, "bone": 0.6, "joint-motion": 0.4, "bone-motion": 0.4}


class ClassChange(NamedTuple):
    """The accuracy of two models on one class, as fractions."""

    label: int
    first: float
    second: float

    @property
    def change(self) -> float:
        return self.second - self.first


def ensemble_logits(streams: Mapping[str, ArrayLike]) -> np.ndarray:
    """The weighted sum of raw logits, given by stream name.

    Two streams count equally. With more, joint and bone count 0.6 each and their motions 0.4.
    """
    for stream in streams:
        check_choice("stream", stream, _WEIGHTS)
    logits = [np.asarray(values) for values in streams.values()]
    if len({values.shape for values in logits}) != 1:
        raise InputError(f"expected logits of one shape, got {[values.shape for values in logits]}")
    return np.tensordot([_WEIGHTS[stream] if len(streams) > 2 else 1.0 for stream in streams], logits, 1)


def _hits(logits: ArrayLike, labels: np.ndarray) -> np.ndarray:
    logits = np.asarray(logits)
    if logits.ndim != 2 or labels.shape != logits.shape[:1]:
        raise InputError(
            f"expected logits (n, classes) and labels (n,), got {logits.shape} and {labels.shape}"
        )
    return logits.argmax(1) == labels


def hand_accuracy(logits: ArrayLike, labels: ArrayLike, classes: Collection[int] = NTU_HAND_ACTIONS) -> float:
    """Top-1 accuracy over the samples whose true label is in ``classes``; NaN if there are none.

    Every class still competes. The default is the paper's 48 hand actions of NTU RGB+D.
    """
    labels = np.asarray(labels)
    hits = _hits(logits, labels)[np.isin(labels, list(classes))]
    return float(hits.mean()) if len(hits) else np.nan


def compare_classes(
    first: ArrayLike, second: ArrayLike, labels: ArrayLike, min_change: float = 0.04
) -> list[ClassChange]:
    """The classes whose accuracy differs by at least ``min_change`` between two models' logits.

    The largest gain of the second model comes first.
    """
    labels = np.asarray(labels)
    before, after = _hits(first, labels), _hits(second, labels)
    rows = [
        ClassChange(label, float(before[labels == label].mean()), float(after[labels == label].mean()))
        for label in np.unique(labels).tolist()
    ]
    # Rounding must not drop a change of exactly the threshold.
    return sorted((row for row in rows if abs(row.change) >= min_change - 1e-12), key=lambda row: -row.change)
