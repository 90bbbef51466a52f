"""The container of one recording."""

from dataclasses import dataclass

import numpy as np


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
