"""Turn users' arrays into checked tensors."""

import math
from collections.abc import Callable
from functools import wraps
from numbers import Integral
from typing import ParamSpec, TypeVar

import numpy as np
import torch
from geoopt import Manifold, Scaled
from numpy.typing import ArrayLike
from torch import Tensor

from .._layout import check_layout
from ..errors import InputError
from ..manifolds import KendallShapeSpace, LandmarkSpace, SpecialOrthogonal

Array = Tensor | ArrayLike
_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def full_precision(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Decorate ``function`` so that autocast does not round its matrix products."""

    @wraps(function)
    def run(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        for device in ("cpu", "cuda", "xpu"):
            if torch.is_autocast_enabled(device):
                with torch.autocast(device, enabled=False):
                    return run(*args, **kwargs)
        return function(*args, **kwargs)

    return run


def with_autograd(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Decorate a search that takes gradients, whatever its caller's mode. It must clone inference tensors."""
    return full_precision(torch.inference_mode(False)(torch.enable_grad()(function)))


def as_tensor(values: Array) -> Tensor:
    """A float32 or float64 tensor, sharing memory where it can. Other number types become float64."""
    if isinstance(values, list | tuple) and values and all(isinstance(item, Tensor) for item in values):
        _require_equal_shapes(values)
        values = torch.stack(list(values))
    if isinstance(values, Tensor):
        if values.is_complex():
            raise InputError("expected real numbers, got complex ones")
        return values if values.dtype in (torch.float32, torch.float64) else values.double()
    if isinstance(values, list | tuple):
        _require_equal_shapes(values)
    array = np.asarray(values)
    if array.dtype.kind not in "biufO":
        raise InputError(f"expected real numbers, got {array.dtype}")
    if np.ma.is_masked(values):
        array = np.where(np.ma.getmaskarray(values), np.nan, array)
    dtype = np.float32 if array.dtype.type is np.float32 else np.float64
    # torch cannot view read-only, byte-swapped or reversed memory.
    if array.dtype != dtype or not array.flags.writeable or min(array.strides, default=0) < 0:
        array = np.array(array, dtype=dtype, order="C")
    return torch.from_numpy(array)


def _require_equal_shapes(items: list | tuple) -> None:
    shapes = [tuple(np.shape(item)) for item in items]
    for index, shape in enumerate(shapes):
        if shape != shapes[0]:
            raise InputError(f"specimen {index} has shape {shape}, but specimen 0 has shape {shapes[0]}")


def unscaled(manifold: Manifold) -> Manifold:
    """The manifold inside any `geoopt.Scaled` wrappers."""
    return unscaled(manifold.base) if isinstance(manifold, Scaled) else manifold


def has_landmarks(manifold: Manifold) -> bool:
    """Whether raw configurations stand for their projections."""
    return isinstance(unscaled(manifold), LandmarkSpace)


def along(numbers: Tensor, vectors: Tensor, manifold: Manifold) -> Tensor:
    """Multiples of tangent vectors. `numbers` broadcasts against their leading axes."""
    return numbers.reshape((*numbers.shape, *[1] * manifold.ndim)) * vectors


def shape_space_of(landmarks: Tensor) -> KendallShapeSpace:
    """The shape space of an ``(n, k, m)`` sample."""
    if landmarks.ndim != 3:
        raise InputError(
            f"expected an array of (specimens, landmarks, coordinates), got shape {tuple(landmarks.shape)}"
        )
    check_layout("the sample", landmarks.shape)
    return KendallShapeSpace(*landmarks.shape[1:])


def check_searchable(manifold: Manifold, points: Tensor, name: str) -> None:
    """Refuse a reflection among rotations, and a trace, which would replay the search of its example."""
    if torch.jit.is_tracing():
        raise RuntimeError("torch.jit.trace cannot record a search whose steps depend on the data")
    if isinstance(unscaled(manifold), SpecialOrthogonal) and points.shape[-1] == points.shape[-2]:
        for index in (points.detach().det() < 0).nonzero().tolist():
            raise InputError(
                f"{name} {tuple(index) if index[1:] else index[0]} is a reflection, not a rotation"
            )


def checked_points(
    manifold: Manifold, points: Array, *, batched: bool = False, name: str = "specimen"
) -> Tensor:
    """`points` as a tensor, once every item is known to be usable."""
    raw = as_tensor(points)
    axis = raw.ndim - manifold.ndim - 1
    if axis < 0 or (axis > 0 and not batched) or raw.shape[axis] == 0:
        raise InputError(
            f"expected one or more points of {manifold.ndim} axes each, stacked on a new axis; "
            f"got shape {tuple(raw.shape)}"
        )
    check_searchable(manifold, raw, name)
    if has_landmarks(manifold):
        if raw.shape[-2:] != unscaled(manifold).point_shape:
            check_layout("the sample", raw.shape[-3:])
        sizes = unscaled(manifold).centroid_size(raw.detach())
        if raw.numel() == 0 or 0 < sizes.min().item() <= sizes.max().item() < math.inf:
            return raw
        usable = (sizes > 0) & (sizes < torch.inf)
    else:
        usable = raw.isfinite().unsqueeze(-1).flatten(axis + 1).all(-1)
    if not usable.all():
        indices = (~usable).nonzero()
        first = tuple(indices[0].tolist())
        cause = "has collapsed to one point" if raw[first].isfinite().all() else "has NaN or infinite values"
        others = f" ({len(indices) - 1} more cannot be used)" if len(indices) > 1 else ""
        raise InputError(f"{name} {first if axis else first[0]} {cause}{others}")
    return raw


def checked_weights(weights: Array | None, count: int, like: Tensor) -> Tensor:
    """Weights of shape ``(..., count)`` that sum to one."""
    if weights is None:
        return like.new_full((count,), 1 / count)
    values = as_tensor(weights)
    if values.ndim == 0 or values.shape[-1] != count:
        raise InputError(f"expected {count} weights, one a specimen, got shape {tuple(values.shape)}")
    unusable = ~(values.isfinite() & (values >= 0))
    if unusable.any():
        raise InputError(f"the weight of specimen {int(unusable.nonzero()[0, -1])} is negative or not finite")
    largest = values.detach().amax(-1, keepdim=True)
    if (largest == 0).any():
        raise InputError("the weights are all zero")
    values = (values / largest).to(like)
    return values / values.sum(-1, keepdim=True)


def checked_sample(manifold: Manifold, points: Array, weights: Array | None) -> tuple[Tensor, Tensor]:
    """One sample ``(n, *point_shape)`` and its shares ``(n,)``, neither with a gradient."""
    sample = checked_points(manifold, points).detach()
    shares = checked_weights(weights, len(sample), sample).detach()
    if shares.ndim != 1:
        raise InputError(f"expected {len(sample)} weights in a vector, got shape {tuple(shares.shape)}")
    return sample, shares


def checked_times(times: Array, count: int) -> Tensor:
    """``(count,)`` finite times on the CPU, in float64, since float32 cannot hold timestamps."""
    values = as_tensor(times).detach().cpu().double()
    if values.shape not in ((count,), (count, 1)):
        raise InputError(f"expected {count} times, one a specimen, got shape {tuple(values.shape)}")
    values = values.reshape(-1)
    if not values.isfinite().all():
        raise InputError(f"the time of specimen {int((~values.isfinite()).nonzero()[0])} is not finite")
    return values


def checked_count(name: str, value: object, least: int = 1) -> int:
    """A setting that must be a whole number."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be an integer of at least {least}, got {value!r}")
    return int(value)
