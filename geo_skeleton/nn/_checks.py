"""Argument checks that the layers share."""

from torch import Tensor

from ..errors import InputError


def check_shape(x: Tensor, *sizes: int | str) -> None:
    """Compare the last axes of ``x`` with ``sizes``, where a string stands for any size."""
    found = x.shape[-len(sizes) :]
    if len(found) < len(sizes) or any(
        isinstance(size, int) and size != actual for size, actual in zip(sizes, found, strict=True)
    ):
        raise InputError(f"expected shape (..., {', '.join(map(str, sizes))}), got {tuple(x.shape)}")
