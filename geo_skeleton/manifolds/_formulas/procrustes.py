"""The rotation R that maximises tr(Rᵀ C), and principal axes."""

from functools import partial
from typing import Any

import torch
from torch import Tensor

from ..._fuse import careful, derivative_order, doubt, entry, identity, is_rolled, is_traced, iterate, matrix
from .angles import dot
from .jacobi import best_turn, diagonalise
from .skew import pair_sums, skew_solve, solve_in_axes, trace

#: Below this share of the trace, the best rotation is not unique in a plane and is held still in it.
_TIE = 1e-15


def best_rotation(c: Tensor, stationary: bool = False, mirrored: bool = False) -> Tensor:
    """With `stationary`, the caller uses only the maximum, whose first derivative needs none of R.

    With `mirrored`, it has relied on the sign of det C, which a nearly singular C puts in doubt.
    """
    size = c.shape[-1]
    if size == 1:
        return torch.ones_like(c)
    if size == 2:
        cos, sin = best_turn(entry(c, 0, 0), entry(c, 0, 1), entry(c, 1, 0), entry(c, 1, 1))
        return matrix([[cos, sin], [-sin, cos]])
    if not is_traced(c):
        return _BestRotation.apply(c)
    closed_form = size == 3 and not careful(c)
    if closed_form:
        rotation = _markley(c.detach())
    else:
        values, right, left = diagonalise(c.detach())
        rotation = _straightened(left @ right.mT)
        if not careful(c):
            close = (pair_sums(values) < 6e-3 / size * trace(values)) & (identity(c) == 0)
            if mirrored:
                close = close | (pair_sums(values) < 1e-11 * trace(values))
            doubt(torch.where(close, 1.0, 0.0).sum((-2, -1), keepdim=True) > 0)
    # Each Newton step makes one more derivative that of the maximiser. The first polishes the closed form.
    order, solve = derivative_order(c), None
    for step in range(max(order, size == 3) - stationary):
        fitted = rotation.mT @ c
        torque = fitted - fitted.mT
        torque = torque if closed_form else torque - torque.detach()
        if is_rolled(c) and not closed_form:
            solve = partial(solve_in_axes, values, right, floor=_TIE)
        solve = solve or partial(skew_solve, fitted.detach(), floor=_TIE)
        spin = solve(torque)
        rotation = rotation + rotation @ (spin + 0.5 * (spin @ spin) if order > 1 and not step else spin)
    return rotation


def best_trace(c: Tensor) -> Tensor:
    """The maximum itself."""
    if c.shape[-1] == 3 and not careful(c):
        return _largest_root(c)[0]
    return dot(best_rotation(c, stationary=True), c)


def principal_axes(x: Tensor) -> Tensor:
    """A rotation onto the axes of a centred shape, longest first.

    There, the short extents of a thin shape keep their digits. Results do not depend on the
    axes, so they carry no derivative.
    """
    if is_traced(x):
        return _straightened(diagonalise((x.mT @ x).detach(), symmetric=True)[1])
    axes = torch.linalg.svd(x.detach().nan_to_num(0, 0, 0), full_matrices=x.shape[-2] < x.shape[-1]).Vh.mT
    return _turn_last_column(axes, torch.linalg.det(axes))


def _turn_last_column(a: Tensor, determinant: Tensor) -> Tensor:
    return torch.cat([a[..., :-1], a[..., -1:] * determinant.sign()[..., None, None]], -1)


def _largest_root(c: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """λ = σ₁ + σ₂ ± σ₃ of a 3×3 matrix, by Newton's method from above, and Markley's κ, ζ and cof C."""

    def minor(i: int, j: int) -> Tensor:
        (p, q), (r, s) = ((i + 1) % 3, (i + 2) % 3), ((j + 1) % 3, (j + 2) % 3)
        return entry(c, p, r) * entry(c, q, s) - entry(c, p, s) * entry(c, q, r)

    cofactors = matrix([[minor(i, j) for j in range(3)] for i in range(3)])
    size2, spread2, determinant = dot(c, c), dot(cofactors, cofactors), dot(c[..., :1], cofactors[..., :1])

    def newton(value: Tensor) -> tuple[Tensor, tuple[Tensor]]:
        kappa = 0.5 * (value * value - size2)
        zeta = kappa * value - determinant
        # ζ only falls on the way down. Once it is small the item is in doubt, and further steps are noise.
        change = torch.where(
            zeta > 1e-3 * value**3, (kappa * kappa - 2 * value * determinant - spread2) / (2 * zeta), 0.0
        )
        return change > 2e-10 * value, (value - change,)

    (value,) = iterate(newton, [(size2 + 2 * (3 * spread2).sqrt()).sqrt()], limit=40)
    kappa = 0.5 * (value * value - size2)
    # The product of the sums of pairs of singular values. Thin shapes and the cut locus make it small.
    zeta = kappa * value - determinant
    doubt(~((zeta > 2e-3 * value**3) & (zeta > 1e-150)))
    return value, kappa, zeta, cofactors


def _markley(c: Tensor) -> Tensor:
    """Markley's closed form for the attitude problem."""
    value, kappa, zeta, cofactors = _largest_root(c)
    return _straightened(((kappa + dot(c, c)) * c + value * cofactors - c @ (c.mT @ c)) / zeta)


def _straightened(r: Tensor) -> Tensor:
    """One Newton step toward orthogonality, which clears the rounding that a rotation has gathered."""
    return r - 0.5 * (r @ (r.mT @ r - identity(r)))


class _BestRotation(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, c: Tensor) -> Tensor:
        left, _, right = torch.linalg.svd(c.nan_to_num(0, 0, 0))
        # The sign of det C would not do: it is zero for planar shapes.
        rotation = _turn_last_column(left, torch.linalg.det(left @ right)) @ right + 0 * dot(c, c)
        ctx.save_for_backward(c, rotation)
        return rotation

    @staticmethod
    def backward(ctx: Any, cotangent: Tensor) -> Tensor:
        c, rotation = ctx.saved_tensors
        fitted, turned = rotation.mT @ c, rotation.mT @ cotangent
        return rotation @ skew_solve(0.5 * (fitted + fitted.mT), turned - turned.mT, _TIE)
