"""A fit that a few displaced landmarks cannot pull away, by reweighting its residuals."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

#: A landmark is dropped at this multiple of the median residual.
_CUTOFF = 4.0
#: A fixed number, so that an item's result does not depend on its batch.
_ROUNDS = 30


def biweights(
    align: Callable[[Tensor, Tensor, Tensor], Tensor], x: Tensor, y: Tensor, prior: Tensor
) -> Tensor:
    """``(..., k)`` weights. `prior`, and the weights that `align` takes, are ``(..., k, 1)``."""
    weights, used = prior, prior > 0
    # Residuals of the size of rounding single out no landmark.
    noise = torch.finfo(x.dtype).eps ** 0.75

    def median(rows: Tensor) -> Tensor:
        return torch.where(used, rows.norm(dim=-1, keepdim=True), math.nan).nanmedian(-2, keepdim=True).values

    # A landmark far out would set the size, and with it every residual. So the start discounts those.
    for _ in range(4):
        first, second = (
            (rows / (1.5 * median(rows))).square().sum(-1, keepdim=True).nan_to_num(0, 1e8).clamp_max(1e8)
            for rows in (align(x, x, weights), align(y, y, weights))
        )
        weights = prior / (1 + first.maximum(second).square())
    for _ in range(_ROUNDS):
        target = align(x, x, weights)
        residuals = align(x, y, weights) - target
        cutoff = _CUTOFF * median(residuals) + noise * median(target)
        shares = (residuals / cutoff).square().sum(-1, keepdim=True)
        weights = torch.where(used, prior * (1 - shares).clamp_min(0).square(), prior)
    return weights.squeeze(-1)
