"""What the readers return, and the specimens from which a landmark set is put together."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ._text import quote

#: A point with one of these in every coordinate is missing, by the custom of morphometric programs.
MISSING_CODES = (-999.0, -9999.0, 9999.0)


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
    #: The file or folder that was read.
    source: Path | None = None


@dataclass(eq=False)
class Specimens:
    """Configurations with one set of labels as their file holds them, before scaling. Often just one."""

    #: The file, and the line where that helps.
    place: str
    #: ``(n, k, m)``
    points: np.ndarray
    #: Fields that may name them, with a value for each: ``id``, ``name`` and ``image``.
    names: dict[str, list[str]] = field(default_factory=dict)
    attributes: dict[str, list[str]] = field(default_factory=dict)
    labels: list[str] = field(default_factory=list)
    curves: list[np.ndarray] = field(default_factory=list)
    scale: float = np.nan

    @property
    def called(self) -> str:
        """The first one's name, for messages."""
        return quote(self.names["id"][0])


def spread_missing(points: np.ndarray, codes: Sequence[float] = ()) -> np.ndarray:
    """Make a point NaN, in place, where it lacks a coordinate or has one of ``codes`` in all of them."""
    if codes and (points[..., 0] == points[..., 1]).any():
        points[np.isin(points[..., 0], codes) & (points == points[..., :1]).all(axis=-1)] = np.nan
    missing = np.isnan(points)
    if missing.any():
        points[missing.any(axis=-1)] = np.nan
    return points
