"""The container of one recording."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..errors import InputError
from ._text import fold, quote


@dataclass(frozen=True, eq=False)
class Motion:
    """One recording."""

    #: ``(T, k, m)``, or ``(T, M, k, m)`` for several bodies, in float64 and in the file's units and axes.
    #: A joint is NaN while it is not seen.
    coordinates: np.ndarray
    #: The k joints' names, where the file has them.
    names: list[str] | None = None
    #: Each joint's parent, -1 for the root, where the file has a skeleton.
    parents: list[int] | None = None
    #: Frames a second, where the file gives it.
    frame_rate: float | None = None
    #: The vertical coordinate, where the file or its format says.
    up_axis: int | None = None

    @property
    def bodies(self) -> np.ndarray:
        """The coordinates as ``(T, M, k, m)``, for one body too."""
        return self.coordinates if self.coordinates.ndim == 4 else self.coordinates[:, None]

    def find_joints(self, names: Sequence[str], source: object = "the recording") -> list[int]:
        """The index of each named joint, or -1 where the recording lacks it.

        Letter case does not count, nor does a prefix such as the ``S01:`` of ``S01:LASI``, unless it
        tells two joints apart. A recording without names must have as many joints, and keeps their order.

        Raises:
            InputError: A name fits two joints, or half fit none. The message starts with ``source``.
        """
        if self.names is None or self.names == list(names):
            if (count := self.bodies.shape[2]) != len(names):
                raise InputError(f"{source}: {count} joints without names, where {len(names)} are expected")
            return list(range(count))
        whole = list(map(fold, self.names))
        short, found = _without_prefixes(self.names), []
        for name, key in zip(names, _without_prefixes(names), strict=True):
            own, key = (whole, fold(name)) if fold(name) in whole else (short, key)
            if own.count(key) > 1:
                raise InputError(f"{source}: {own.count(key)} joints are named {quote(name)}")
            found.append(own.index(key) if key in own else -1)
        if 2 * (lacking := found.count(-1)) >= len(found) > 0:
            example = quote(names[found.index(-1)])
            raise InputError(f"{source}: lacks {lacking} of the {len(found)} joints, such as {example}")
        return found

    def take_joints(self, joints: list[int], names: Sequence[str] | None = None) -> "Motion":
        """The recording with these joints, NaN where the index is -1, under their own or these ``names``."""
        same = joints == list(range(self.bodies.shape[2]))
        coordinates = self.coordinates if same else self.coordinates.take(joints, axis=-2)
        coordinates[..., np.less(joints, 0), :] = np.nan
        place = {joint: index for index, joint in enumerate(joints) if joint >= 0}
        parents = self.parents and [place.get(self.parents[j], -1) if j >= 0 else -1 for j in joints]
        own = self.names and (list(names) if names else [self.names[joint] for joint in joints])
        return replace(self, coordinates=coordinates, names=own, parents=parents)


def _without_prefixes(names: Sequence[str]) -> list[str]:
    short = [fold(name.rpartition(":")[2]) for name in names]
    return [key if short.count(key) == 1 else fold(name) for name, key in zip(names, short, strict=True)]
