"""Jacobi's plane rotations, with which a kernel diagonalises a matrix. They carry no derivative."""

from typing import Any

import torch
from torch import Tensor

from ..._fuse import careful, doubt, entry, identity, iterate, over_planes
from .angles import dot


def _unit(cos: Tensor, sin: Tensor) -> tuple[Tensor, Tensor]:
    cos = torch.where(cos * cos + sin * sin < 1e-280, 1.0, cos)
    length = (cos * cos + sin * sin).sqrt()
    return cos / length, sin / length


def best_turn(a: Tensor, b: Tensor, c: Tensor, d: Tensor) -> tuple[Tensor, Tensor]:
    """The first row of the best rotation for [[a, b], [c, d]]."""
    return _unit(a + d, b - c)


def diagonalise(c: Tensor, symmetric: bool = False) -> tuple[Tensor, ...]:
    """D, and rotations V, U that make it Uᵀ C V and diagonal, with no two entries of negative sum.

    Each step turns a 2×2 block by its own best rotation, which makes it symmetric, then
    diagonalises it. A `symmetric` positive C needs only the second part, and only V.
    """
    size, eye = c.shape[-1], identity(c)
    one, zero = entry(eye, 0, 0), entry(eye, 0, 1)
    if not careful(c):
        doubt(dot(c, c) < 1e-40)  # the test for convergence has an absolute floor

    def turn(i: int, j: int, more: Tensor, d: Any, right: Any, *left: Any) -> tuple[Tensor, ...]:
        p, q, r, s = entry(d, i, i), entry(d, i, j), entry(d, j, i), entry(d, j, j)
        slack = q.abs() + r.abs() + (0.0 if symmetric else (p + s).abs() - (p + s))
        more = more | (slack > 1e-15 * (p.abs() + s.abs()) + 1e-40)
        cos, sin = (one, zero) if symmetric else best_turn(p, q, r, s)
        off, half_gap = cos * q - sin * s, 0.5 * (sin * (q + r) + cos * (s - p))
        reach = half_gap.abs() + (half_gap * half_gap + off * off).sqrt()
        along, across = _unit(reach, torch.where(half_gap < 0, -off, off))
        if symmetric:  # largest first, so that `solver` meets the planes that vanish last
            swap = half_gap > 0
            along, across = torch.where(swap, -across, along), torch.where(swap, along, across)
        both = cos * along - sin * across, sin * along + cos * across
        d = d.turned(i, j, along, across).mT.turned(i, j, *both).mT.replaced(i, j, zero).replaced(j, i, zero)
        return more, d, right.turned(i, j, along, across), *(u.turned(i, j, *both) for u in left)

    def sweep(*state: Tensor) -> tuple[Tensor, tuple[Tensor, ...]]:
        more, d, *turns = over_planes(turn, size, [one < 0, *state])

        def check(i: int, j: int, more: Tensor) -> tuple[Tensor]:
            # A step may swap tied entries of opposite signs, which moves a negative one past its test.
            p, s = entry(d, i, i), entry(d, j, j)
            return (more | (p + s < -1e-12 * (p.abs() + s.abs()) - 1e-40),)

        return more if symmetric else over_planes(check, size, [more])[0], (d, *turns)

    return iterate(sweep, [c, eye] if symmetric else [c, eye, eye], limit=30)


def orientation(a: Tensor) -> Tensor:
    """A number with the sign of the determinant, from the triangle that rotations leave."""

    def turn(i: int, j: int, a: Any) -> tuple[Tensor]:
        return (a.turned(i, j, *_unit(entry(a, i, i), -entry(a, i, j))),)

    size = a.shape[-1]
    (a,) = over_planes(turn, size, [a])
    empty = torch.where((a == 0) & (identity(a) > 0), 1.0, 0.0)
    return torch.where(dot(empty, empty) > 0, 0.0, entry(a, size - 1, size - 1)) + 0 * dot(a, a)
