"""Move arrays between geomstats' backend and torch, without copying."""

from collections.abc import Callable
from typing import Any

import geomstats.backend as gs
import torch
from torch import Tensor

from .._fuse import without_autocast
from ..statistics import as_tensor

#: An array of geomstats' backend.
Array = Any

_TORCH = gs.__name__.endswith("pytorch")


def call(function: Callable[..., Tensor], *arrays: Array) -> Array:
    """Apply a function of tensors. Mixed dtypes are promoted, as the backends do."""
    tensors = [as_tensor(array) for array in arrays]
    if any(tensor.dtype != tensors[0].dtype for tensor in tensors):
        tensors = [tensor.to(torch.float64) for tensor in tensors]
    with without_autocast(tensors[0]):
        result = function(*tensors)
    return result if _TORCH else result.detach().numpy()[()]
