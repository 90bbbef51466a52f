"""The public functions: they check their arguments and arrange the axes for the formulas."""

from collections.abc import Callable
from functools import cache, partial
from numbers import Integral

import torch
from torch import Tensor

from .._fuse import Fused, fused
from ..errors import InputError
from . import _formulas

_AXES: dict[int | str, int] = {0: 0, 1: 1, 2: 2, "x": 0, "y": 1, "z": 2}
#: Above this degree, compiling takes longer than most jobs do, so the formulas run on tensors.
_COMPILED_DEGREE = 12
_MAX_DEGREE = 256


@cache
def _operation(formula: Callable[..., Tensor], signature: str, **settings: int | str) -> Fused:
    name = "_".join([f"{formula.__module__}.{formula.__name__}", *map(str, settings.values())])
    widest = 3 if int(settings.get("max_degree", 0)) <= _COMPILED_DEGREE else 0
    return fused(signature, name=name, widest=widest, double=False)(partial(formula, **settings))


def _points(x: Tensor, shape: str, ndim: int) -> Tensor:
    if not isinstance(x, Tensor) or x.dtype not in (torch.float32, torch.float64):
        got = x.dtype if isinstance(x, Tensor) else type(x).__name__
        raise TypeError(f"expected a float32 or float64 tensor, got {got}")
    if x.ndim < ndim or x.shape[-1] != 3:
        raise InputError(f"expected shape {shape}, got {tuple(x.shape)}")
    return x


def _degree(max_degree: int, least: int) -> int:
    if not isinstance(max_degree, Integral) or not least <= max_degree <= _MAX_DEGREE:
        raise InputError(f"max_degree must be an integer from {least} to {_MAX_DEGREE}, got {max_degree!r}")
    return int(max_degree)


def _axis(polar_axis: int | str) -> int:
    if polar_axis not in _AXES:
        raise InputError(f"polar_axis must be 'x', 'y', 'z', 0, 1 or 2, got {polar_axis!r}")
    return _AXES[polar_axis]


def _around_each_joint(
    formula: Callable[..., Tensor], x: Tensor, result: str, **settings: int | str
) -> Tensor:
    x = _points(x, "(..., V, 3)", 2)
    operation = _operation(formula, f"(1,m),(k,m)->({result})", **settings)
    return operation(x.unsqueeze(-2), x.unsqueeze(-3))


def spherical_harmonics(vectors: Tensor, max_degree: int, *, polar_axis: int | str = "z") -> Tensor:
    """Complex orthonormal harmonics of the directions of ``(..., 3)`` vectors, as ``(..., (L + 1)²)``.

    Y_l^m stands at index l(l + 1) + m and has the Condon-Shortley phase, as in
    ``scipy.special.sph_harm_y``. The zero vector gives zero from degree 1 on.
    """
    rows = _points(vectors, "(..., 3)", 1)[..., None, :]
    degree = _degree(max_degree, 0)
    signature = f"(1,m)->(1,{2 * (degree + 1) ** 2})"
    parts = _operation(_formulas.harmonics, signature, max_degree=degree, polar_axis=_axis(polar_axis))(rows)
    return torch.view_as_complex(parts.squeeze(-2).unflatten(-1, (-1, 2)))


def local_coordinates(x: Tensor) -> Tensor:
    """``d[..., i, j, :] = x_i - x_j`` for joints ``(..., V, 3)``."""
    x = _points(x, "(..., V, 3)", 2)
    return x.unsqueeze(-2) - x.unsqueeze(-3)


def local_spherical_coordinates(x: Tensor, *, polar_axis: int | str = "z") -> Tensor:
    """LSC: polar angle in [0, π] and azimuth in [0, 2π] of each ``x_i - x_j``, as ``(..., V, V, 2)``."""
    return _around_each_joint(_formulas.angles, x, "k,2", polar_axis=_axis(polar_axis))


def local_harmonics(
    x: Tensor, max_degree: int = 2, output: str = "magnitude", *, polar_axis: int | str = "z"
) -> Tensor:
    """LSHR: the H = L(L + 2) harmonics of degrees 1…L of each ``x_i - x_j``, as ``(..., V, V, H)``.

    ``output`` is one of ``OUTPUTS``. ``"real_imag"`` and ``"magnitude_phase"`` give 2H channels, the
    first part before the second. The magnitude is invariant under turns about the polar axis only.
    """
    if output not in _formulas.OUTPUTS:
        raise InputError(f"output must be one of {', '.join(_formulas.OUTPUTS)}; got {output!r}")
    degree, axis = _degree(max_degree, 1), _axis(polar_axis)
    result = f"k,{degree * (degree + 2) * len(output.split('_'))}"
    return _around_each_joint(
        _formulas.representation, x, result, max_degree=degree, output=output, polar_axis=axis
    )


def local_harmonic_transform(x: Tensor, max_degree: int = 2, *, polar_axis: int | str = "z") -> Tensor:
    """LSHT: ``|Σ_j r_ij sin(polar_ij) conj(Y_l^m(x_i - x_j))|`` for degrees 1…L, as ``(..., V, H)``.

    It is invariant under turns about the polar axis only; :func:`local_power_spectrum` is under all.
    """
    degree, axis = _degree(max_degree, 1), _axis(polar_axis)
    result = f"1,{degree * (degree + 2)}"
    return _around_each_joint(_formulas.transform, x, result, max_degree=degree, polar_axis=axis).squeeze(-2)


def local_power_spectrum(x: Tensor, max_degree: int = 2) -> Tensor:
    """The norm over m of ``Σ_j r_ij conj(Y_l^m(x_i - x_j))`` for l = 1…L, as ``(..., V, L)``.

    A rotation acts on each degree by a unitary matrix, so these norms are invariant under all of SO(3).
    """
    degree = _degree(max_degree, 1)
    return _around_each_joint(_formulas.power_spectrum, x, f"1,{degree}", max_degree=degree).squeeze(-2)
