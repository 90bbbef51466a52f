"""Smooth random motions that can be sampled at any times."""

import numpy as np
import torch
from hypothesis import strategies as st

from geo_skeleton import KendallShapeSpace, PreShapeSpace, SpecialOrthogonal

seeds = st.integers(0, 2**31)
shape_spaces = st.sampled_from([KendallShapeSpace(6, 3), KendallShapeSpace(4, 2)])
manifolds = shape_spaces | st.sampled_from([PreShapeSpace(6, 3), SpecialOrthogonal(3)])


def clock(count):
    return torch.linspace(0, 1, count, dtype=torch.float64)


def motion(manifold, seed, times):
    """A curve near one well-spread point, the same for every seed."""
    if isinstance(manifold, SpecialOrthogonal):
        size = (manifold.n, manifold.n)
    else:
        size = (manifold.k_landmarks, manifold.ambient_dim)
    home = manifold.projx(torch.eye(*size, dtype=torch.float64))
    waves = torch.randn(4, *size, dtype=torch.float64, generator=torch.Generator().manual_seed(seed))
    phases = torch.cos(torch.pi * times[:, None] * torch.arange(4))
    return manifold.projx(home + 0.04 * torch.einsum("tw,wkm->tkm", phases, waves))


def disguise(curve, seed):
    """Every frame under its own rotation, scale and translation."""
    generator = torch.Generator().manual_seed(seed)
    *leading, _, m = curve.shape
    turns = SpecialOrthogonal(m).random(*leading, m, m, dtype=curve.dtype, generator=generator)
    noise = torch.rand(*leading, 1, m + 1, dtype=curve.dtype, generator=generator)
    return curve @ turns * (1 + 100 * noise[..., :1]) + 50 * noise[..., 1:]


def waves(seed, length):
    """Six jittery joints, whose movement depends on ``seed % 3``. No random stream is involved."""
    joints, frames = np.arange(1.0, 19).reshape(6, 3), np.arange(length)[:, None, None]
    movement = np.sin((2 + seed % 3) * 3 * frames / length + joints * (1 + seed % 3) + 0.1 * seed)
    return np.sin(joints**2) + 0.2 * movement + 0.01 * np.sin(frames**2 * joints + seed)
