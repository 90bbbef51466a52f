"""A labelled set of motions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from ._skeletons import Skeleton


@dataclass(frozen=True)
class FileSequences(Sequence):
    """Sequences that are read from their files when asked for. It pickles as its paths."""

    read: Callable[[Path], np.ndarray]
    paths: Sequence[Path]

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return FileSequences(self.read, self.paths[index])
        return self.read(self.paths[index])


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
    #: For each protocol, the default first, the test fold of every recording; 0 is never tested.
    folds: dict[str, np.ndarray] = field(default_factory=dict)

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
            sequences = FileSequences(self.sequences.read, [self.sequences.paths[i] for i in index])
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
