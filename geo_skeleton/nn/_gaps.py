"""How the layers meet missing joints and dropped frames."""

from collections.abc import Callable

import torch
from torch import Tensor

from .._gaps import has_shape, maybe, neighbours, take
from ..statistics import fill_joints


def bridge_gaps(function: Callable[[Tensor], Tensor], frames: Tensor) -> Tensor:
    """``function(frames)``, with missing joints filled in, and the last good frame for each dropped one.

    A sequence with no good frame gives zeros. Gaps are filled before ``function`` runs, because masking
    its NaN afterwards would leave NaN gradients.
    """
    frames = fill_joints(frames)
    width = frames.detach()[..., 0, 0] - frames.detach()[..., -1, 0]
    if not maybe((width == 0) | ~width.isfinite()):  # Two numbers clear nearly every frame.
        return function(frames)
    present = has_shape(frames.detach())[..., None]
    seen = present.any(-2)[..., None, None]
    stand_in = torch.eye(*frames.shape[-2:], dtype=frames.dtype, device=frames.device)
    return function(torch.where(seen, take(frames, neighbours(present)[0]), stand_in)) * seen
