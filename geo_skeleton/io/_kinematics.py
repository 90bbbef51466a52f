"""Joint positions from a skeleton's local rotations."""

from collections.abc import Sequence

import numpy as np


def euler_matrices(axes: str, degrees: np.ndarray) -> np.ndarray:
    """The product, left to right, of turns about ``axes`` (such as ``"zxy"``) by ``degrees[..., i]``."""
    product = np.broadcast_to(np.eye(3), (*degrees.shape[:-1], 3, 3)).copy()
    for axis, angle in zip(axes, np.moveaxis(np.radians(degrees), -1, 0), strict=True):
        i, j = {"x": (1, 2), "y": (2, 0), "z": (0, 1)}[axis]
        cos, sin = np.cos(angle)[..., None], np.sin(angle)[..., None]
        a, b = product[..., i], product[..., j]
        product[..., i], product[..., j] = cos * a + sin * b, cos * b - sin * a
    return product


def forward_kinematics(parents: Sequence[int], offsets: np.ndarray, rotations: np.ndarray) -> np.ndarray:
    """Positions ``(..., k, 3)`` from offsets in the parent's frame and local rotations ``(..., k, 3, 3)``.

    A parent comes before its children, and a root's parent is -1.
    """
    positions, frames = np.array(offsets, dtype=np.float64), np.array(rotations, dtype=np.float64)
    for joint, parent in enumerate(parents):
        if parent >= 0:
            frame = frames[..., parent, :, :]
            step = np.einsum("...ij,...j->...i", frame, positions[..., joint, :])
            positions[..., joint, :] = positions[..., parent, :] + step
            frames[..., joint, :, :] = frame @ frames[..., joint, :, :]
    return positions
