"""What a checkpoint keeps of its training data: digests, since a recording's name may be a patient's."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

import joblib
import numpy as np

from ...datasets import MotionSet, Split, fingerprint
from ._recipe import digest

_CHUNK = 512


def data_digest(data: MotionSet) -> str:
    return digest(fingerprint(data.sequences), data.labels, data.subjects)


def _contents(sequences: Sequence[np.ndarray]) -> list[str]:
    # Neither the order of the joints, nor padding, nor the precision makes it another recording.
    values = (np.sort(x[np.isfinite(x) & (x != 0)].astype("<f4")) for x in sequences)
    return [hashlib.sha256(sorted_values.data).hexdigest()[:16] for sorted_values in values]


def content_digests(data: MotionSet, rows: np.ndarray) -> list[str]:
    parts = [data.subset(rows[start : start + _CHUNK]).sequences for start in range(0, len(rows), _CHUNK)]
    on_disk = len(parts) > 1 and not isinstance(data.sequences, list)
    found = joblib.Parallel(-1)(map(joblib.delayed(_contents), parts)) if on_disk else map(_contents, parts)
    return [entry for part in found for entry in part]


def _name_digest(name: str) -> str:
    return digest(name)[:12]


def origin_of(data: MotionSet, split: Split | None) -> dict[str, Any]:
    rows = np.arange(len(data)) if split is None else split.train
    return {
        "data": data.name,
        "split": split and split.name,
        "recordings": data_digest(data),
        "training set": [_name_digest(data.names[row]) for row in rows],
        "contents": content_digests(data, rows),
    }


def trained_on(origin: Mapping[str, Any], data: MotionSet) -> np.ndarray:
    """A mask of the recordings that were in the training set."""
    if "contents" in origin:
        return np.isin(content_digests(data, np.arange(len(data))), origin["contents"])
    # Format 1 has only names. They count in the same set, or in one that has a file of each name.
    trained = set(origin.get("training set", ()))
    names = list(map(_name_digest, data.names))
    same = origin.get("data") == data.name or origin.get("recordings") == data_digest(data)
    return np.isin(names, list(trained)) & (
        same or (trained <= set(names) and "sequence 0" not in data.names)
    )
