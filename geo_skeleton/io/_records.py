"""What the readers return, and the specimens from which a landmark set is put together."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

#: Most points in one specimen or curve.
MAX_POINTS = 10_000_000


@dataclass(frozen=True, eq=False)
class Landmarks:
    """Specimens with the same landmarks."""

    #: ``(n, k, m)`` in float64. A missing landmark is NaN in all its coordinates.
    coordinates: np.ndarray
    #: A distinct name for each specimen.
    names: list[str]
    #: The k landmarks' names, where the first specimen has them.
    landmark_names: list[str] | None
    #: For each specimen, its curves as ``(points, m)`` arrays in the units of its landmarks.
    curves: list[list[np.ndarray]]
    #: ``(n,)``: the factor that each specimen was multiplied by, NaN where its file gives none.
    scales: np.ndarray
    #: Other fields, such as a table's species column or a TPS image name, with a value for each specimen.
    attributes: dict[str, list[str]]


@dataclass(eq=False)
class Specimen:
    """One configuration as its file holds it, before scaling."""

    path: Path
    line: int | None
    points: np.ndarray
    #: Fields that may name it, best first.
    names: dict[str, str] = field(default_factory=dict)
    attributes: dict[str, str] = field(default_factory=dict)
    labels: list[str] | None = None
    #: Whether the labels, not the order, say which landmark is which.
    keyed: bool = False
    curves: list[np.ndarray] = field(default_factory=list)
    scale: float = np.nan

    @property
    def place(self) -> str:
        return str(self.path) if self.line is None else f"{self.path}, line {self.line}"


def spread_missing(points: np.ndarray) -> np.ndarray:
    """Make a point that lacks one coordinate NaN in all of them, in place."""
    missing = np.isnan(points)
    if missing.any():
        points[missing.any(axis=-1)] = np.nan
    return points
