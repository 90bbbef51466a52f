"""Parallel transport in shape space, between aligned pre-shapes or along a great circle.

Along the chord h(s) = (1 - s) x + s y a horizontal vector moves as in the total space, plus ∫ h A ds.
With L(s) the operator A ↦ hᵀh A + A hᵀh, the skew matrix A obeys L A' + (3/2) L' A = 0. L is
quadratic in s, so the Taylor coefficients of A follow a three-term recurrence, whatever k is.

That integral ignores the size of h, so size-and-shape takes it between the same pre-shapes.
"""

import math

import torch
from torch import Tensor

from ..._fuse import doubt, identity, iterate, matrix
from .angles import dot, sinc, versinc
from .procrustes import principal_axes
from .skew import SINGULAR, breadth, hat, needs_axes, pair_operator, solver, trace, vee
from .sphere import swing, widest_rank
from .total_spaces import TotalSpace

# A step spans this share of the radius of convergence, which leaves a remainder near 1e-16.
_TERMS, _REACH = 24, 0.18
# A great circle is followed by at most this many chords, each under this angle.
_CHORDS, _ARC = 200, 1.5


def horizontal_transport(total: TotalSpace, x: Tensor, y: Tensor, v: Tensor) -> Tensor:
    size = x.shape[-1]
    if size == 1:
        return total.transport(x, y, v, acute=False)
    if size == 2:
        # Complex projective space: the sphere's formula with a complex inner product.
        product = y.mT @ v
        real = total.curvature * trace(product) * identity(x)
        return v - (x + y) @ ((real + product - product.mT) / (1 + dot(x, y)))
    axes = identity(x)
    at_x, at_y = x.mT @ x, y.mT @ y
    x_is_thinner = breadth(at_x) < breadth(at_y)
    if needs_axes(torch.where(x_is_thinner, at_x, at_y)):
        axes = principal_axes(torch.where(x_is_thinner, x, y))
    x, y, v = x @ axes, y @ axes, v @ axes
    moment = v.mT @ (y - x)
    # All three are positive semi-definite, so L(s) is summed with no cancellation.
    grams = [x.mT @ x, 0.5 * (x.mT @ y + y.mT @ x), y.mT @ y]
    if size > 3:  # in three dimensions a triangle leaves one axis unused, and L needs two to be singular
        unused = _unused_axes(x)
        grams = [gram + unused for gram in grams]
    start, mixed, end = map(pair_operator, grams)
    bend = pair_operator((y - x).mT @ (y - x))
    floor = SINGULAR * dot(x, x)
    spin = solver(start, floor)(vee(moment - moment.mT))
    _, early, late = _follow_chord(start, mixed, end, bend, floor, spin)
    return (total.transport(x, y, v, acute=True) + x @ hat(early, size) + y @ hat(late, size)) @ axes.mT


def _unused_axes(x: Tensor) -> Tensor:
    """The projection on the principal axes that so few landmarks cannot span.

    Few landmarks never leave their span, but they can lose a rank within it. Nothing turns out of the span,
    so filling the other axes changes no result, and keeps L regular there.
    """
    size, rank = x.shape[-1], widest_rank(x)
    return identity(x) * matrix([[torch.where(rank > j, 0.0, 1 + 0 * rank) for j in range(size)]])


def spin_along(x: Tensor, u: Tensor, v: Tensor) -> Tensor:
    """∫ h A ds along the great circle from the pre-shape `x` with the horizontal velocity `u`.

    With care, `x` is in its principal axes.
    """
    size, moment = x.shape[-1], v.mT @ u
    if size < 3:
        return swing(x, u) @ (moment - moment.mT)
    floor, angle2, unused = SINGULAR * dot(x, x), dot(u, u), _unused_axes(x)
    doubt(widest_rank(x) < size)
    grams = x.mT @ x + unused, 0.5 * (x.mT @ u + u.mT @ x), u.mT @ u + angle2 * unused
    xx, xu, uu = (pair_operator(s) for s in grams)
    longest = _ARC / (angle2 + 1e-30).sqrt().detach()

    def place(time: Tensor) -> tuple[Tensor, Tensor]:
        """The shares of x and u in the point that is reached at this time."""
        square = time * time * angle2
        return 1 - square * versinc(square), time * sinc(square)

    def form(a: Tensor, b: Tensor, c: Tensor, d: Tensor) -> Tensor:
        return (a * c) * xx + (a * d + b * c) * xu + (b * d) * uu

    def chord(left: Tensor, rate: Tensor, of_x: Tensor, of_u: Tensor) -> tuple[Tensor, tuple]:
        span = torch.where(longest < left, longest, left).detach()
        (a, b), (c, d) = place(1 - left), place(1 - left + span)
        forms = form(a, b, a, b), form(a, b, c, d), form(c, d, c, d), form(c - a, d - b, c - a, d - b)
        rate, early, late = _follow_chord(*forms, floor, rate)
        early, late = (place(span)[1] * integral for integral in (early, late))
        return left > span, (left - span, rate, of_x + a * early + c * late, of_u + b * early + d * late)

    rate = solver(xx, floor)(vee(moment - moment.mT))
    left, _, of_x, of_u = iterate(chord, [torch.ones_like(floor), rate, 0 * rate, 0 * rate], _CHORDS)
    return (x @ hat(of_x, size) + u @ hat(of_u, size)) * torch.where(left > 0, math.nan, 1 + 0 * left)


def _follow_chord(
    start: Tensor, mixed: Tensor, end: Tensor, bend: Tensor, floor: Tensor, spin: Tensor
) -> tuple[Tensor, ...]:
    """A(1), ∫ (1 - s) A ds and ∫ s A ds from A(0), all as `vee` columns.

    L(s) = (1 - s)² start + 2 s (1 - s) mixed + s² end, and `bend` is its coefficient of s².
    """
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

    return iterate(step, [0 * one, one, spin, 0 * spin, 0 * spin], limit=600)[2:]
