"""Skew-symmetric matrices, and the equation S A + A S = B that all of Kendall's geometry reduces to."""

from collections.abc import Callable
from functools import partial
from itertools import combinations
from typing import Any

import torch
from torch import Tensor

from ..._fuse import careful, derivative_order, doubt, entry, identity, is_rolled, is_traced, iterate
from .jacobi import diagonalise

#: Below this share of the trace, a sum of two eigenvalues is the square of a rounding error.
SINGULAR = 1e-28


def trace(a: Tensor) -> Tensor:
    return (a * identity(a)).sum((-2, -1), keepdim=True)


def planes(size: int) -> list[tuple[int, int]]:
    return list(combinations(range(size), 2))


def _pickers(like: Tensor) -> tuple[Tensor, Tensor]:
    """A row for each plane picks its first axis, and another its second. Kernels skip the zeros."""
    eye = identity(like)
    first, second = (
        torch.cat([eye[..., p[n] : p[n] + 1, :] for p in planes(eye.shape[-1])], -2) for n in (0, 1)
    )
    return first, second


def vee(a: Tensor) -> Tensor:
    """The column of the entries above the diagonal."""
    first, second = _pickers(a)
    return ((first @ a) * second).sum(-1, keepdim=True)


def hat(column: Tensor, size: int) -> Tensor:
    """The skew matrix with that column above its diagonal."""
    first, second = _pickers(torch.cat([column] * size, -1))
    upper = first.mT @ (column * second)
    return upper - upper.mT


def pair_operator(s: Tensor) -> Tensor:
    """The matrix of A ↦ S A + A S on `vee` columns, for a symmetric S."""
    first, second = _pickers(s)

    def term(a: Tensor, b: Tensor, c: Tensor, d: Tensor) -> Tensor:
        return (a @ s @ b.mT) * (c @ d.mT)

    crossed = term(first, second, second, first)
    return term(first, first, second, second) + term(second, second, first, first) - crossed - crossed.mT


def solver(operator: Tensor, floor: Tensor) -> Callable[[Tensor], Tensor]:
    """Solves `operator @ x = b` for a positive semi-definite operator, finitely even if it is singular."""
    size = operator.shape[-1]
    if not is_traced(operator):
        eye = identity(operator)
        padded = operator + eye * (floor + 2e-16 * operator).detach()
        return lambda b: torch.linalg.solve_ex(padded, b).result
    if is_rolled(operator):
        return _rolled_solver(operator, floor)

    # L D Lᵀ, where a pivot under the floor drops out.
    lower = {(i, j): entry(operator, j, i) for i in range(size) for j in range(i + 1)}
    inverses = []
    for j in range(size):
        inverses.append(_inverse(lower[j, j], floor))
        for i in range(size - 1, j, -1):
            factor = lower[i, j] * inverses[j]
            for n in range(j + 1, i + 1):
                lower[i, n] = lower[i, n] - factor * lower[n, j]
            lower[i, j] = factor

    def solve(b: Tensor) -> Tensor:
        rows = [b[..., i : i + 1, :] for i in range(size)]
        for j, i in planes(size):
            rows[i] = rows[i] - lower[i, j] * rows[j]
        rows = [row * inverse for row, inverse in zip(rows, inverses, strict=True)]
        for j, i in reversed(planes(size)):
            rows[j] = rows[j] - lower[i, j] * rows[i]
        return torch.cat(rows, -2)

    return solve


def _inverse(pivot: Tensor, floor: Tensor) -> Tensor:
    lost = pivot <= floor
    return torch.where(lost, 0.0, 1 / torch.where(lost, 1.0, pivot))


def _rolled_solver(operator: Tensor, floor: Tensor) -> Callable[[Tensor], Tensor]:
    """The same elimination as a loop. It leaves the pivots on the diagonal, and L⁻¹."""
    eye, fixed, floor = identity(operator), operator.detach(), floor.detach()

    def eliminate(place: Any, a: Tensor, undo: Tensor, below: Any) -> tuple[None, tuple[Tensor, ...]]:
        j = place.node
        below = below.replaced(j, 0.0, entry(eye, 0, 1))
        factors = a[..., j : j + 1] * below * _inverse(entry(a, j, j), floor)
        a, undo = (m - factors * m[..., j : j + 1, :] for m in (a, undo))
        return None, (place + 1, a, undo, below)

    start = [entry(eye, 0, 1), fixed, eye, torch.ones_like(eye[..., :1])]
    _, upper, undo, _ = iterate(eliminate, start, operator.shape[-1])
    inverses = _inverse(_diagonal(upper), floor)
    return partial(
        _with_derivatives, lambda b: undo.mT @ (inverses * (undo @ b)), lambda x: (operator - fixed) @ x
    )


def _with_derivatives(solve: Callable, change: Callable, b: Tensor) -> Tensor:
    """`solve` holds the operator still. Each correction for its `change` makes one more derivative exact."""
    x = solve(b)
    for _ in range(derivative_order(b)):
        x = solve(b - change(x))
    return x


def _diagonal(a: Tensor) -> Tensor:
    return (a * identity(a)).sum(-1, keepdim=True)


def pair_sums(diagonal: Tensor) -> Tensor:
    """The sum of each two entries on a matrix's diagonal."""
    return _diagonal(diagonal) + _diagonal(diagonal).mT


def solve_in_axes(values: Tensor, axes: Tensor, b: Tensor, floor: float) -> Tensor:
    """`skew_solve` for S = V D Vᵀ, from the diagonal matrix D and V."""
    inverses = _inverse(pair_sums(values), floor * trace(values)) * (1 - identity(values))
    turned = axes.mT @ b @ axes
    return axes @ (0.5 * (turned - turned.mT) * inverses) @ axes.mT


def skew_solve(s: Tensor, b: Tensor, floor: float = SINGULAR) -> Tensor:
    """The skew A with S A + A S = B. Planes in which S vanishes are left out."""
    size = s.shape[-1]
    if size == 1:
        return 0 * b
    if not is_traced(s):
        return _SkewSolve.apply(s, b, floor)
    if is_rolled(s) and size > 3:
        change = s - s.detach()
        values, axes = diagonalise(s.detach(), symmetric=True)
        solve = partial(solve_in_axes, values, axes, floor=floor)
        return _with_derivatives(solve, lambda a: change @ a + a @ change, b)
    return hat(solver(pair_operator(s), floor * trace(s))(vee(b)), size)


def breadth(s: Tensor) -> Tensor:
    """Twice the sum of the products of pairs of eigenvalues. It is small if one of them dominates."""
    return trace(s) ** 2 - (s * s).sum((-2, -1), keepdim=True)


def needs_axes(s: Tensor) -> bool:
    """Whether to move to principal axes before solving with the scatter matrix S."""
    size = s.shape[-1]
    if size == 3 and not careful(s):
        doubt(breadth(s) < 1e-2 * trace(s) ** 2)
        return False
    return size >= 3


class _SkewSolve(torch.autograd.Function):
    """Its derivative divides by sums of eigenvalues. Autograd's, through `eigh`, divides by differences."""

    @staticmethod
    def forward(ctx: Any, s: Tensor, b: Tensor, floor: float) -> Tensor:
        # Axes that a shape does not span become exact zeros, or `eigh` would lift them over the floor.
        share = s / trace(s)
        empty = (share * (identity(s) + share)).abs().sum(-1, keepdim=True) < SINGULAR
        values, axes = torch.linalg.eigh(torch.where(empty | empty.mT, 0.0, s).nan_to_num(0, 0, 0))
        a = solve_in_axes(values.diag_embed() + 0 * trace(s), axes, b, floor)
        ctx.save_for_backward(s, a)
        ctx.floor = floor
        return a

    @staticmethod
    def backward(ctx: Any, cotangent: Tensor) -> tuple[Tensor, Tensor, None]:
        s, a = ctx.saved_tensors
        z = skew_solve(s, 0.5 * (cotangent - cotangent.mT), ctx.floor)
        return z @ a + a @ z, z, None
