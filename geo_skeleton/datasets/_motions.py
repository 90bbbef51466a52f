"""A labelled set of motions."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._layout import check_layout
from ..errors import InputError
from ._resample import has_shape
from ._skeletons import Skeleton

_NAMED = 20


@dataclass(frozen=True)
class FileSequences(Sequence):
    """Sequences that are read from their files when asked for. It pickles as its paths."""

    read: Callable[..., np.ndarray]
    #: The arguments of ``read`` for each sequence, the path first.
    sources: Sequence[tuple]
    #: What ``fingerprint`` knows the reader by. Stores and checkpoints hold it, so it outlives any renaming.
    reader_id: tuple

    def __len__(self) -> int:
        return len(self.sources)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return replace(self, sources=self.sources[index])
        return self.read(*self.sources[index])


def report_left_out(why: str, names: Sequence[object]) -> None:
    """Name what a loader passes over."""
    if names:
        more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
        listing = ", ".join(map(str, names[:_NAMED]))
        logging.getLogger(__package__).warning("Left out, %s: %s%s", why, listing, more)


def check_shape(name: object, shape: tuple[int, ...]) -> None:
    """Refuse a shape that is no recording's."""
    check_layout(name, shape)
    if len(shape) not in (3, 4) or shape[-1] not in (2, 3) or shape[-2] < 3:
        raise InputError(
            f"{name}: expected (frames, joints, 2 or 3) or (frames, bodies, joints, 2 or 3), "
            f"with at least 3 joints, got {shape}"
        )


def checked(name: object, sequence: np.ndarray) -> np.ndarray:
    """A recording as floats (T, M, k, m), with absent bodies as zeros, or an error that names it."""
    if sequence.dtype.kind not in "fiu":
        raise InputError(f"{name}: expected numbers, got {sequence.dtype}")
    check_shape(name, sequence.shape)
    sequence = sequence[:, None] if sequence.ndim == 3 else sequence
    sequence = sequence.astype(np.float32 if sequence.dtype == np.float32 else np.float64, copy=False)
    present = has_shape(sequence)
    if not present.any():
        raise InputError(f"{name}: no frame holds a skeleton")
    if not (finite := np.isfinite(sequence)).all():
        unseen = ~(finite.all(-1) & present[..., None]).any((0, 1))
        report_left_out(f"from {name}, which never sees them", [f"joint {j}" for j in np.flatnonzero(unseen)])
        sequence = np.where(present[..., None, None], sequence, 0)
    return sequence


@dataclass(frozen=True, eq=False, repr=False)
class MotionSet:
    """N recordings with their labels and subjects."""

    #: "ui-prmd", "ntu60" and so on for the known sets; else the name of the file or folder.
    name: str
    #: Arrays (T_i, M, k, m): frames, bodies, joints, coordinates. An absent body is zeros.
    sequences: Sequence[np.ndarray]
    #: (N,) indices into ``class_names``.
    labels: np.ndarray
    #: (N,) integers or strings.
    subjects: np.ndarray
    names: Sequence[str]
    class_names: Sequence[str]
    skeleton: Skeleton
    #: (N,) exercise ids, where the protocol trains one classifier per exercise.
    groups: np.ndarray | None = None
    #: (N,) clinical scores, where there are any.
    scores: np.ndarray | None = None
    synthetic: bool = False
    #: For each protocol, the default first, the test fold of every recording. Fold 0 only trains,
    #: and -1 takes no part.
    folds: dict[str, np.ndarray] = field(default_factory=dict)
    #: Keywords, fit for JSON, with which ``read_recording`` reads a new file as these were read.
    reading: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for column in ("labels", "subjects", "groups", "scores"):
            if getattr(self, column) is not None:
                object.__setattr__(self, column, np.asarray(getattr(self, column)))
        columns = {c: getattr(self, c) for c in ("labels", "subjects", "names", "groups", "scores")}
        for column, values in (columns | self.folds).items():
            if values is not None and len(values) != len(self):
                raise InputError(f"{self.name}: {len(self)} sequences, but {len(values)} {column}")

    def __len__(self) -> int:
        return len(self.sequences)

    def __repr__(self) -> str:
        return (
            f"{self.name}{' (synthetic)' * (self.synthetic and 'synthetic' not in self.name)}: "
            f"{len(self)} sequences, {self.skeleton.num_joints} joints, "
            f"{len(self.class_names)} classes, {len(np.unique(self.subjects))} subjects"
        )

    def subset(self, selection: ArrayLike) -> "MotionSet":
        """The recordings at these indices, or under this mask. Labels keep their meaning."""
        index = np.arange(len(self))[np.asarray(selection)] if np.size(selection) else np.arange(0)
        sequences: Sequence[np.ndarray]
        if isinstance(self.sequences, FileSequences):
            sequences = replace(self.sequences, sources=[self.sequences.sources[i] for i in index])
        else:
            sequences = [self.sequences[i] for i in index]
        return replace(
            self,
            sequences=sequences,
            labels=self.labels[index],
            subjects=self.subjects[index],
            names=[self.names[i] for i in index],
            groups=None if self.groups is None else self.groups[index],
            scores=None if self.scores is None else self.scores[index],
            folds={protocol: fold[index] for protocol, fold in self.folds.items()},
        )
