"""Skew-symmetric matrices, and the equation S A + A S = B that all of Kendall's geometry reduces to."""

from collections.abc import Callable
from itertools import combinations
from typing import Any

import torch
from torch import Tensor

from ..._fuse import careful, doubt, identity, is_traced, matrix

#: Below this share of the trace, a sum of two eigenvalues is the square of a rounding error.
SINGULAR = 1e-28


def entry(a: Tensor, i: int, j: int) -> Tensor:
    return a[..., i : i + 1, j : j + 1]


def trace(a: Tensor) -> Tensor:
    return (a * identity(a)).sum((-2, -1), keepdim=True)


def planes(size: int) -> list[tuple[int, int]]:
    return list(combinations(range(size), 2))


def vee(a: Tensor) -> Tensor:
    """The column of the entries above the diagonal."""
    return torch.cat([entry(a, i, j) for i, j in planes(a.shape[-1])], -2)


def hat(column: Tensor, size: int) -> Tensor:
    """The skew matrix with that column above its diagonal."""
    upper = {plane: entry(column, n, 0) for n, plane in enumerate(planes(size))}
    zero = upper[0, 1] * (1 - identity(column))  # one that kernels skip
    entries = upper | {(j, i): -value for (i, j), value in upper.items()}
    return matrix([[entries.get((i, j), zero) for j in range(size)] for i in range(size)])


def pair_operator(s: Tensor) -> Tensor:
    """The matrix of A ↦ S A + A S on `vee` columns, for a symmetric S."""
    size = s.shape[-1]
    eye = identity(s)
    # Picking rows by products with constants works alike for traced matrices and tensors.
    first, second = (torch.cat([eye[..., p[n] : p[n] + 1, :] for p in planes(size)], -2) for n in (0, 1))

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

    # L D Lᵀ, where a pivot under the floor drops out.
    lower = {(i, j): entry(operator, j, i) for i in range(size) for j in range(i + 1)}
    inverses = []
    for j in range(size):
        lost = lower[j, j] <= floor
        inverses.append(torch.where(lost, 0.0, 1 / torch.where(lost, 1.0, lower[j, j])))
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


def skew_solve(s: Tensor, b: Tensor, floor: float = SINGULAR) -> Tensor:
    """The skew A with S A + A S = B. Planes in which S vanishes are left out."""
    size = s.shape[-1]
    if size == 1:
        return 0 * b
    if not is_traced(s):
        return _SkewSolve.apply(s, b, floor)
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
        sums = values.unsqueeze(-1) + values.unsqueeze(-2)
        inverses = torch.where(sums > floor * trace(s), 1 / sums, 0 * trace(s)) * (1 - identity(s))
        turned = axes.mT @ b @ axes
        a = axes @ (0.5 * (turned - turned.mT) * inverses) @ axes.mT
        ctx.save_for_backward(s, a)
        ctx.floor = floor
        return a

    @staticmethod
    def backward(ctx: Any, cotangent: Tensor) -> tuple[Tensor, Tensor, None]:
        s, a = ctx.saved_tensors
        z = skew_solve(s, 0.5 * (cotangent - cotangent.mT), ctx.floor)
        return z @ a + a @ z, z, None
