"""Spherical harmonics, and the local features of a skeleton that are built on them.

The features follow "Local Spherical Harmonics Improve Skeleton-Based Hand Action Recognition".
"""

from ._features import (
    local_coordinates,
    local_harmonic_transform,
    local_harmonics,
    local_power_spectrum,
    local_spherical_coordinates,
    spherical_harmonics,
)
from ._formulas import OUTPUTS

__all__ = [
    "OUTPUTS",
    "local_coordinates",
    "local_harmonic_transform",
    "local_harmonics",
    "local_power_spectrum",
    "local_spherical_coordinates",
    "spherical_harmonics",
]
