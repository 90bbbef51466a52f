"""The arithmetic of the harmonics: real, elementwise, and on columns of shape ``(..., rows, 1)``.

The public formulas are compiled for the CPU, and run as they stand on other devices.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

#: How a complex harmonic becomes real channels.
OUTPUTS = ("real", "imag", "magnitude", "phase", "real_imag", "magnitude_phase")

#: Real and imaginary parts by degree and order, for orders from 0.
_Table = dict[tuple[int, int], tuple[Tensor, Tensor]]


class _Direction(NamedTuple):
    """A unit vector with z on the polar axis. Every field is zero for the zero vector."""

    x: Tensor
    y: Tensor
    z: Tensor
    #: The sine of the polar angle.
    sine: Tensor
    length: Tensor
    one: Tensor


def _guarded_root(square: Tensor) -> tuple[Tensor, Tensor]:
    """The square root and 1; at zero, where the root has no derivative, 1 and 0."""
    present = torch.where(square == 0, 0.0, torch.ones_like(square))
    return (square + (1.0 - present)).sqrt(), present


def _root(square: Tensor) -> Tensor:
    root, present = _guarded_root(square)
    return root * present


def _squares(parts: Sequence[Tensor]) -> Tensor:
    return sum((part * part for part in parts[1:]), parts[0] * parts[0])


def _rescale(parts: Sequence[Tensor]) -> tuple[Tensor, list[Tensor]]:
    """A power of two, and the parts times it: their squares neither overflow nor vanish in float32."""
    size = sum((part.abs() for part in parts[1:]), parts[0].abs())
    gain = torch.where(
        size < 2.0**-40, 2.0**100, torch.where(size > 2.0**40, 2.0**-80, torch.ones_like(size))
    )
    return gain, [part * gain for part in parts]


def _norm(parts: Sequence[Tensor]) -> Tensor:
    gain, scaled = _rescale(parts)
    return _root(_squares(scaled)) / gain


def _angle(y: Tensor, x: Tensor) -> Tensor:
    """``atan2`` in (-π, π], blind to the sign of a zero; zero, with a zero gradient, at the origin."""
    _, (y, x) = _rescale([y, x])
    origin = _squares([x, y]) == 0
    # Adding +0 turns -0 into +0.
    return torch.atan2(torch.where(origin, 0.0, y + 0.0), torch.where(origin, 1.0, x))


def _direction(vectors: Tensor, polar_axis: int) -> _Direction:
    # A cyclic shift keeps the frame right-handed.
    order = [(polar_axis + shift) % 3 for shift in (1, 2, 3)]
    gain, (x, y, z) = _rescale([vectors[..., i : i + 1] for i in order])
    norm, one = _guarded_root(_squares([x, y, z]))
    inverse = one / norm
    # Taken before the division, this root need not wait for it.
    across = _root(_squares([x, y]))
    return _Direction(x * inverse, y * inverse, z * inverse, across * inverse, norm * one / gain, one)


def _recurrence(u: _Direction, max_degree: int) -> _Table:
    """Real and imaginary parts of Y_l^m for 0 ≤ m ≤ l ≤ max_degree.

    Y_l^m = Q_l^m(z) (x + iy)^m, where Q is the normalised Legendre function without its sin^m.
    Both factors are polynomials, so the poles are ordinary points.
    """
    table = {}
    cos, sin = u.one, torch.zeros_like(u.one)
    corner = math.sqrt(1 / (4 * math.pi))
    for m in range(max_degree + 1):
        if m:
            cos, sin = (u.x, u.y) if m == 1 else (cos * u.x - sin * u.y, sin * u.x + cos * u.y)
            corner *= -math.sqrt((2 * m + 1) / (2 * m))
        before: Tensor | float = 0.0
        q: Tensor | float = corner
        for n in range(m, max_degree + 1):
            if n > m:
                a = math.sqrt((4 * n * n - 1) / (n * n - m * m))
                b = math.sqrt(((n - 1) ** 2 - m * m) / (4 * (n - 1) ** 2 - 1))
                before, q = q, (a * u.z) * q - (a * b) * before
            table[n, m] = cos * q, sin * q
    return table


def _all_orders(table: _Table, degrees: range) -> list[tuple[Tensor, Tensor]]:
    """Orders -l…l of each degree, by Y_l^-m = (-1)^m conj(Y_l^m)."""
    values = []
    for n in degrees:
        for m in range(-n, n + 1):
            real, imag = table[n, abs(m)]
            values.append((real, imag) if m >= 0 else (-real, imag) if m % 2 else (real, -imag))
    return values


def _mirrored(table: _Table, size: Callable[[tuple[Tensor, Tensor]], Tensor]) -> list[Tensor]:
    """The size of orders -l…l of each degree from 1. Opposite orders share theirs."""
    sizes = {(n, m): size(value) for (n, m), value in table.items() if n}
    return [sizes[n, abs(m)] for n in range(1, max(table)[0] + 1) for m in range(-n, n + 1)]


def _coefficients(u: _Direction, weight: Tensor, max_degree: int) -> _Table:
    """Σ_rows weight · Y_l^m for m ≥ 0. The transform is its conjugate, which has the same magnitude."""
    return {
        key: ((weight * real).sum(-2, keepdim=True), (weight * imag).sum(-2, keepdim=True))
        for key, (real, imag) in _recurrence(u, max_degree).items()
    }


def harmonics(vectors: Tensor, *, max_degree: int, polar_axis: int) -> Tensor:
    """``(rows, 3)`` to ``(rows, 2 (L + 1)²)``: real and imaginary parts in turn."""
    u = _direction(vectors, polar_axis)
    table = _recurrence(u, max_degree)
    # A constant needs no direction.
    table[0, 0] = torch.ones_like(u.one) / math.sqrt(4 * math.pi), torch.zeros_like(u.one)
    return torch.cat([part for value in _all_orders(table, range(max_degree + 1)) for part in value], -1)


def angles(centre: Tensor, joints: Tensor, *, polar_axis: int) -> Tensor:
    """``(1, 3)`` and ``(rows, 3)`` to ``(rows, 2)``: polar angle and azimuth."""
    u = _direction(centre - joints, polar_axis)
    azimuth = _angle(u.y, u.x)
    polar = _angle(u.sine, u.z)
    return torch.cat([polar, torch.where(azimuth < 0, azimuth + 2 * math.pi, azimuth)], -1)


def representation(
    centre: Tensor, joints: Tensor, *, max_degree: int, output: str, polar_axis: int
) -> Tensor:
    """``(1, 3)`` and ``(rows, 3)`` to ``(rows, H)`` for each part that ``output`` names."""
    u = _direction(centre - joints, polar_axis)
    columns = []
    if output.startswith("magnitude"):
        # The magnitude does not depend on the azimuth, and at azimuth zero the harmonics are real.
        meridian = u._replace(x=u.sine, y=torch.zeros_like(u.y))
        columns = _mirrored(_recurrence(meridian, max_degree), lambda value: value[0].abs())
    if output != "magnitude":
        values = _all_orders(_recurrence(u, max_degree), range(1, max_degree + 1))
        columns += [real for real, _ in values if "real" in output]
        columns += [imag for _, imag in values if "imag" in output]
        columns += [_angle(imag, real) for real, imag in values if "phase" in output]
    return torch.cat(columns, -1)


def transform(centre: Tensor, joints: Tensor, *, max_degree: int, polar_axis: int) -> Tensor:
    """``(1, 3)`` and ``(rows, 3)`` to ``(1, H)``."""
    u = _direction(centre - joints, polar_axis)
    table = _coefficients(u, u.length * u.sine, max_degree)
    return torch.cat(_mirrored(table, _norm), -1)


def power_spectrum(centre: Tensor, joints: Tensor, *, max_degree: int) -> Tensor:
    """``(1, 3)`` and ``(rows, 3)`` to ``(1, L)``."""
    u = _direction(centre - joints, 2)
    table = _coefficients(u, u.length, max_degree)
    bands = [
        [table[n, 0][0], *(math.sqrt(2) * part for m in range(1, n + 1) for part in table[n, m])]
        for n in range(1, max_degree + 1)
    ]
    return torch.cat([_norm(band) for band in bands], -1)
