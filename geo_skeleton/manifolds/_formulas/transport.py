"""Parallel transport in shape space, between aligned pre-shapes.

Along the chord h(s) = (1 - s) x + s y a horizontal vector moves as on the sphere, plus ∫ h A ds.
With L(s) the operator A ↦ hᵀh A + A hᵀh, the skew matrix A obeys L A' + (3/2) L' A = 0. L is
quadratic in s, so the Taylor coefficients of A follow a three-term recurrence, whatever k is.
"""

import torch
from torch import Tensor

from ..._fuse import identity, iterate
from .angles import dot
from .procrustes import principal_axes
from .skew import SINGULAR, breadth, hat, needs_axes, pair_operator, solver, trace, vee
from .sphere import parallel_transport

# A step spans this share of the radius of convergence, which leaves a remainder near 1e-16.
_TERMS, _REACH = 24, 0.18


def horizontal_transport(x: Tensor, y: Tensor, v: Tensor) -> Tensor:
    size = x.shape[-1]
    if size == 1:
        return parallel_transport(x, y, v)
    if size == 2:
        # Complex projective space: the sphere's formula with a complex inner product.
        product = y.mT @ v
        return v - (x + y) @ ((trace(product) * identity(x) + product - product.mT) / (1 + dot(x, y)))
    axes = identity(x)
    at_x, at_y = x.mT @ x, y.mT @ y
    x_is_thinner = breadth(at_x) < breadth(at_y)
    if needs_axes(torch.where(x_is_thinner, at_x, at_y)):
        axes = principal_axes(torch.where(x_is_thinner, x, y))
    x, y, v = x @ axes, y @ axes, v @ axes
    early, late = _spin_integrals(x, y, v.mT @ (y - x))
    return (parallel_transport(x, y, v, acute=True) + x @ hat(early, size) + y @ hat(late, size)) @ axes.mT


def _spin_integrals(x: Tensor, y: Tensor, moment: Tensor) -> tuple[Tensor, Tensor]:
    """∫ (1 - s) A ds and ∫ s A ds, as `vee` columns."""
    # All three are positive semi-definite, so L(s) is summed with no cancellation.
    start, mixed, end = (pair_operator(s) for s in (x.mT @ x, 0.5 * (x.mT @ y + y.mT @ x), y.mT @ y))
    bend = pair_operator((y - x).mT @ (y - x))
    floor = SINGULAR * dot(x, x)
    one = torch.ones_like(floor)

    def step(gone: Tensor, left: Tensor, spin: Tensor, early: Tensor, late: Tensor) -> tuple[Tensor, tuple]:
        solve = solver(left * left * start + 2 * left * gone * mixed + gone * gone * end, floor)
        first, second = solve(2 * (left * (mixed - start) + gone * (end - mixed))), solve(bend)
        # L is singular no nearer than 1 / √ρ, where ρ is the largest eigenvalue of `second`.
        reach = _REACH / (dot(second, second.mT).abs() + 1e-30).sqrt().sqrt().detach()
        length = torch.where(reach < left, reach, left)
        first, second = length * first, (length * length) * second

        def add_term(n: Tensor, before: Tensor, term: Tensor, *sums: Tensor) -> tuple[None, tuple]:
            after = (first @ term) * (-1 - 0.5 / n) - (second @ before) * (1 + 1 / n)
            return None, (
                n + 1,
                term,
                after,
                sums[0] + after,
                sums[1] + after / (n + 1),
                sums[2] + after / (n + 2),
            )

        *_, spin, area, lever = iterate(add_term, [one, 0 * spin, spin, spin, spin, 0.5 * spin], _TERMS - 1)
        area, lever = length * area, (length * length) * lever
        state = (gone + length, left - length, spin, early + left * area - lever, late + gone * area + lever)
        return left - length > 1e-15, state

    spin = solver(start, floor)(vee(moment - moment.mT))
    *_, early, late = iterate(step, [0 * one, one, spin, 0 * spin, 0 * spin], limit=600)
    return early, late
