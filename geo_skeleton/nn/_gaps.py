"""Frames that have no shape: all zero, collapsed to a point, or not finite."""

from collections.abc import Callable

import torch
from torch import Tensor

from ..manifolds import PreShapeSpace


def generic_shape(k: int, m: int) -> Tensor:
    """A fixed configuration of full rank, with no symmetry."""
    return torch.arange(1, k * m + 1, dtype=torch.float64).square().sin().view(k, m).float()


def bridge_gaps(function: Callable[[Tensor], Tensor], frames: Tensor) -> Tensor:
    """``function(frames)``, where a frame with no shape repeats the last one that had a shape.

    Gaps at the start take the first such frame, and a sequence that has none gives zeros. They are
    replaced before ``function`` runs, because masking its NaN afterwards would leave NaN gradients.
    """
    if frames.device.type == "cpu":  # gaps are rare, and here looking for one costs no synchronisation
        result = function(frames)
        if not result.detach()[..., 0, 0].sum().isnan():
            return result
    length, k, m = frames.shape[-3:]
    present = PreShapeSpace(k, m).projx(frames.detach())[..., 0, 0].isfinite()
    time = torch.arange(length, device=frames.device)
    first = present.byte().argmax(-1, keepdim=True)
    source = torch.where(present, time, first).cummax(-1).values
    held = frames.gather(-3, source[..., None, None].expand(frames.shape))
    seen = present.any(-1)[..., None, None, None]
    stand_in = torch.eye(k, m, dtype=frames.dtype, device=frames.device)
    return function(torch.where(seen, held, stand_in)) * seen
