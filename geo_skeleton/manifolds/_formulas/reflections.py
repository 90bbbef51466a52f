"""What O(m) adds to SO(m): the best orthogonal fit is a mirror where det C < 0, then the best rotation."""

import torch
from torch import Tensor

from ..._fuse import careful, doubt, identity, is_rolled, is_traced
from .angles import dot
from .jacobi import orientation
from .rotations import _determinant as determinant
from .skew import entry, planes


def mirror(c: Tensor, for_trace: bool = False) -> Tensor:
    """The identity, or the reflection of the last axis: whichever gives M C a determinant of at least 0.

    With `for_trace` the caller uses only the best trace, which a wrong sign within rounding leaves alone.
    """
    c, eye = c.detach(), identity(c)
    size = c.shape[-1]
    if not is_traced(c):
        sign = torch.linalg.slogdet(c).sign[..., None, None]
    elif is_rolled(c):
        sign = orientation(c)
    elif size > 3 or careful(c):
        sign = _sign_by_elimination(c)
    else:
        sign = determinant(c)
        if not for_trace:
            doubt(sign * sign < 1e-24 * dot(c, c) ** size)
    last = eye[..., -1:] @ eye[..., -1:, :]
    return (eye - last) + last * torch.where(sign < 0, -1.0, torch.ones_like(sign))


def _sign_by_elimination(c: Tensor) -> Tensor:
    """With row pivots, which keep the sign where two singular values are small. Cofactors would not."""
    size = c.shape[-1]
    rows = [c[..., i : i + 1, :] for i in range(size)]
    for j, i in planes(size):
        swap = entry(rows[i], 0, j).abs() > entry(rows[j], 0, j).abs()
        rows[j], other = torch.where(swap, rows[i], rows[j]), torch.where(swap, -rows[j], rows[i])
        pivot = entry(rows[j], 0, j)
        rows[i] = other - rows[j] * (entry(other, 0, j) / torch.where(pivot == 0, 1.0, pivot))
    sign = torch.ones_like(entry(c, 0, 0))
    for j, row in enumerate(rows):
        sign = torch.where(entry(row, 0, j) < 0, -sign, sign)
    return sign
