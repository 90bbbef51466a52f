"""Helmert coordinates: an isometric copy of the centred configurations, with one row fewer."""

import torch
from torch import Tensor


def _row_weights(x: Tensor, rows: int) -> tuple[Tensor, Tensor]:
    if not isinstance(x, Tensor) or not x.is_floating_point():
        raise TypeError(f"expected a floating-point tensor, got {getattr(x, 'dtype', type(x).__name__)}")
    if x.dim() < 2:
        raise ValueError(f"expected a tensor of shape (..., k, m), got {tuple(x.shape)}")
    j = torch.arange(1, x.shape[-2] + rows + 1, dtype=x.dtype, device=x.device)[:, None]
    return j, (j * (j + 1)).rsqrt()


def helmert(x: Tensor) -> Tensor:
    """`(..., k, m)` landmarks to `(..., k - 1, m)`: row j is (j x_j - x_0 - ... - x_{j-1}) / √(j (j + 1)).

    It removes translation and keeps scale. Running sums make it linear in k.
    """
    j, weight = _row_weights(x, -1)
    x = x - x[..., :1, :]
    return (j * weight) * x[..., 1:, :] - weight * x[..., :-1, :].cumsum(-2)


def helmert_inverse(z: Tensor) -> Tensor:
    """The centred `(..., k, m)` landmarks that have these Helmert coordinates."""
    j, weight = _row_weights(z, 0)
    later = (weight * z).flip(-2).cumsum(-2).flip(-2)
    pad = torch.nn.functional.pad
    return pad((j * weight) * z, (0, 0, 1, 0)) - pad(later, (0, 0, 0, 1))
