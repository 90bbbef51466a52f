"""Which labels name the same point."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from ..errors import InputError
from ._records import Specimens
from ._text import fold, quote

_SPELLING = re.compile(r"[\s_]+|-(?=\w)|(?<![0-9.])0+(?=[0-9])")


def _key(label: str) -> str:
    """A label without case, spacing or leading zeros: ``"Left_Hand-01"`` is ``"lefthand1"``."""
    return _SPELLING.sub("", fold(label))


def number_labels(labels: Sequence[str], within: Iterable[object]) -> tuple[list[str], np.ndarray]:
    """The distinct labels, and the index of each label among them.

    ``HAND`` is ``hand``, unless two such spellings come with one value of ``within``, as molars M1 and m1 do.
    """
    keys = {label: _key(label) for label in dict.fromkeys(labels)}
    pairs = set(zip(labels, within, strict=True)) if len(set(keys.values())) < len(keys) else set()
    if len({(keys[label], other) for label, other in pairs}) < len(pairs):
        keys = {label: label for label in keys}
    first: dict[str, tuple[int, str]] = {}
    index = {label: first.setdefault(key, (len(first), label))[0] for label, key in keys.items()}
    return [label for _, label in first.values()], np.array([index[label] for label in labels])


def landmark_order(part: Specimens, model: Specimens) -> np.ndarray:
    """Where ``part`` has each of the landmarks of ``model``."""
    size, labels = len(model.labels), _numbers(model.labels) + _numbers(part.labels)
    labels = labels if len(labels) == 2 * size else model.labels + part.labels
    wanted, own = number_labels(labels, [0] * size + [1] * size)[1].reshape(2, size)
    if (own == wanted).all():
        return np.arange(size)
    if (np.sort(own) == wanted).all() and wanted[-1] == size - 1:
        return np.argsort(own)
    if strays := [quote(part.labels[row]) for row in np.flatnonzero(own > wanted.max())[:5]]:
        problem = f"has a landmark {', '.join(strays)}, which specimen {model.called} lacks"
    else:
        problem = f"differs from specimen {model.called} in its labels, and one of them repeats a label"
    raise InputError(
        f"{part.place}: specimen {part.called} {problem}. "
        "Correct the labels, or give --by-order (by_order=True) if the order in each file is right"
    )


def _numbers(labels: list[str]) -> list[str]:
    """The numbers of labels that share a stem, else none. Slicer's ``F-2`` and ``skull7-2`` are one point."""
    stems = [label.rstrip("0123456789") for label in labels]
    return list(map(str.removeprefix, labels, stems)) if len(set(map(_key, stems))) == 1 else []
