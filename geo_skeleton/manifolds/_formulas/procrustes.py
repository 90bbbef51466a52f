"""The rotation R that maximises tr(Rᵀ C), and principal axes."""

from typing import Any

import torch
from torch import Tensor

from ..._fuse import careful, doubt, identity, is_traced, iterate, matrix
from .angles import dot
from .skew import entry, planes, skew_solve

#: Below this share of the trace, the best rotation is not unique in a plane and is held still in it.
_TIE = 1e-15


def best_rotation(c: Tensor, stationary: bool = False) -> Tensor:
    """With `stationary`, the caller uses only the maximum, whose first derivative needs none of R."""
    size = c.shape[-1]
    if size == 1:
        return torch.ones_like(c)
    if size == 2:
        cos, sin = _best_turn(entry(c, 0, 0), entry(c, 0, 1), entry(c, 1, 0), entry(c, 1, 1))
        return matrix([[cos, sin], [-sin, cos]])
    if not is_traced(c):
        return _BestRotation.apply(c)
    closed_form = size == 3 and not careful(c)
    if closed_form:
        rotation = _markley(c.detach())
    else:
        right, left = _jacobi(c.detach())
        rotation = _straightened(left @ right.mT)
    if stationary:
        return rotation
    # One Newton step polishes the closed form, and its derivative is that of the maximiser.
    fitted = rotation.mT @ c
    torque = fitted - fitted.mT
    torque = torque if closed_form else torque - torque.detach()
    return rotation + rotation @ skew_solve(fitted.detach(), torque, _TIE)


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
        return _straightened(_jacobi((x.mT @ x).detach(), symmetric=True)[0])
    axes = torch.linalg.svd(x.detach().nan_to_num(0, 0, 0), full_matrices=x.shape[-2] < x.shape[-1]).Vh.mT
    return _turn_last_column(axes, torch.linalg.det(axes))


def _turn_last_column(a: Tensor, determinant: Tensor) -> Tensor:
    return torch.cat([a[..., :-1], a[..., -1:] * determinant.sign()[..., None, None]], -1)


def _unit(cos: Tensor, sin: Tensor) -> tuple[Tensor, Tensor]:
    cos = torch.where(cos * cos + sin * sin < 1e-280, 1.0, cos)
    length = (cos * cos + sin * sin).sqrt()
    return cos / length, sin / length


def _best_turn(a: Tensor, b: Tensor, c: Tensor, d: Tensor) -> tuple[Tensor, Tensor]:
    """The first row of the best rotation for [[a, b], [c, d]]."""
    return _unit(a + d, b - c)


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


def _turned(a: Tensor, i: int, j: int, cos: Tensor, sin: Tensor) -> Tensor:
    columns = [a[..., n : n + 1] for n in range(a.shape[-1])]
    columns[i], columns[j] = cos * columns[i] - sin * columns[j], sin * columns[i] + cos * columns[j]
    return torch.cat(columns, -1)


def _jacobi(c: Tensor, symmetric: bool = False) -> tuple[Tensor, ...]:
    """Rotations V, U that make Uᵀ C V diagonal, with no two entries of negative sum, so U Vᵀ is best.

    Each step turns a 2×2 block by its own best rotation, which makes it symmetric, then
    diagonalises it. A `symmetric` positive C needs only the second part, and only V.
    """
    size, eye = c.shape[-1], identity(c)

    def sweep(d: Tensor, right: Tensor, *left: Tensor) -> tuple[Tensor, tuple[Tensor, ...]]:
        more = entry(eye, 0, 0) < 0
        for i, j in planes(size):
            p, q, r, s = entry(d, i, i), entry(d, i, j), entry(d, j, i), entry(d, j, j)
            slack = q.abs() + r.abs() + (0.0 if symmetric else (p + s).abs() - (p + s))
            more = more | (slack > 1e-15 * (p.abs() + s.abs()) + 1e-40)
            cos, sin = (entry(eye, 0, 0), entry(eye, 0, 1)) if symmetric else _best_turn(p, q, r, s)
            off, half_gap = cos * q - sin * s, 0.5 * (sin * (q + r) + cos * (s - p))
            reach = half_gap.abs() + (half_gap * half_gap + off * off).sqrt()
            along, across = _unit(reach, torch.where(half_gap < 0, -off, off))
            if symmetric:  # largest first, so that `solver` meets the planes that vanish last
                swap = half_gap > 0
                along, across = torch.where(swap, -across, along), torch.where(swap, along, across)
            both = cos * along - sin * across, sin * along + cos * across
            first, second = eye[..., i : i + 1], eye[..., j : j + 1]
            d = _turned(_turned(d, i, j, along, across).mT, i, j, *both).mT
            d = d * (1 - first @ second.mT - second @ first.mT)
            right, left = _turned(right, i, j, along, across), tuple(_turned(u, i, j, *both) for u in left)
        for i, j in () if symmetric else planes(size):
            # A step may swap tied entries of opposite signs, which moves a negative one past its test.
            p, s = entry(d, i, i), entry(d, j, j)
            more = more | (p + s < -1e-12 * (p.abs() + s.abs()) - 1e-40)
        return more, (d, right, *left)

    return iterate(sweep, [c, eye] if symmetric else [c, eye, eye], limit=30)[1:]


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
