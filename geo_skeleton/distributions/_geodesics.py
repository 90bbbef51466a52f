"""Every geodesic between two points: its squared length, and the log of its volume density.

In a quotient, a horizontal geodesic from x ends at a copy y R for which xᵀ y R is symmetric. The
eigenvalues of that matrix are the singular values of xᵀy, under any signs that the group allows. They give
both numbers, with no need for the geodesics' directions, which have no derivative at symmetric shapes.
"""

import math
from itertools import product

import torch
from geoopt import Manifold
from torch import Tensor

from ..manifolds import QuotientSpace, SpecialOrthogonal

#: The density is zero at conjugate points. Each of its factors is held at no less than about this.
_MARGIN = 1e-3
#: Extra turns about a great circle. Those left out are at least 7π long.
_WINDINGS = (-3, -2, -1, 1, 2, 3)


def spanned_axes(space: QuotientSpace) -> int:
    return min(space.k_landmarks - 1, space.ambient_dim)


def geodesics(manifold: Manifold, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """Two ``(..., geodesics)`` tensors, with the shortest first. SO(n) with n > 3 gives only that one."""
    shortest = manifold.dist2(x, y).unsqueeze(-1)
    if isinstance(manifold, QuotientSpace):
        return _in_quotient(manifold, manifold.projx(x), manifold.projx(y), shortest)
    if not isinstance(manifold, SpecialOrthogonal):
        return _on_circles(shortest, shortest[..., :0], manifold.dim)
    if manifold.n > 3:
        return shortest, manifold.log_volume_density(x, manifold.logmap(x, y)).unsqueeze(-1)
    # SO(2) and SO(3) are spheres of radius √8 whose antipodes are one point.
    square = shortest / 8
    squares, densities = _on_circles(square, math.pi - _off_the_poles(square), manifold.dim)
    return 8 * squares, densities


def _off_the_poles(square: Tensor) -> Tensor:
    return square.clamp(_MARGIN**2, (math.pi - _MARGIN) ** 2).sqrt()


def _on_circles(shortest: Tensor, others: Tensor, dim: int) -> tuple[Tensor, Tensor]:
    """On a unit sphere, from the shortest arc's square and other arcs below π: ``(..., windings * arcs)``."""
    angles = torch.cat([_off_the_poles(shortest), others], -1)
    lengths = torch.cat([(angles + 2 * math.pi * turns).abs() for turns in (0, *_WINDINGS)], -1)
    log_sinc = (angles.sin().tile(1 + len(_WINDINGS)) / lengths).log()
    # The shortest arc has no pole at zero.
    first = torch.where(shortest < _MARGIN**2, -shortest / 6, log_sinc[..., :1])
    log_sinc = torch.cat([first, log_sinc[..., 1:]], -1)
    return torch.cat([shortest, lengths[..., 1:].square()], -1), (dim - 1) * log_sinc


def pair_sums(values: Tensor) -> Tensor:
    first, second = torch.triu_indices(values.shape[-1], values.shape[-1], 1, device=values.device)
    return values[..., first] + values[..., second]


def _finite(matrices: Tensor) -> Tensor:
    """An SVD would raise for a NaN item. Its distance makes the result NaN anyway."""
    return matrices.nan_to_num(0, 0, 0)


def moments(space: QuotientSpace, x: Tensor) -> Tensor:
    """The eigenvalues of xᵀx, falling, but for those that are zero for every shape."""
    return torch.linalg.svdvals(_finite(x))[..., : spanned_axes(space)].square()


def _in_quotient(space: QuotientSpace, x: Tensor, y: Tensor, shortest: Tensor) -> tuple[Tensor, Tensor]:
    rank = spanned_axes(space)
    mirrors = space.reflections or rank < space.ambient_dim
    left, values, right = torch.linalg.svd(_finite(x.mT @ y))
    values = values[..., :rank]
    if not mirrors:
        hand = (left.detach() @ right.detach()).det().sign().unsqueeze(-1)
        values = torch.cat([values[..., :-1], hand * values[..., -1:]], -1)
    signs = x.new_tensor([s for s in product((1, -1), repeat=rank) if mirrors or math.prod(s) > 0])
    eigenvalues = values.unsqueeze(-2) * signs

    # In logs, since the products of a tiny or a huge unit would leave the range.
    at_x, at_y = (pair_sums(moments(space, point)).clamp(min=1e-300).log() for point in (x, y))
    ratios = pair_sums(eigenvalues).abs().clamp(min=1e-300).log() - (at_x + at_y).unsqueeze(-2) / 2
    twists = ratios.clamp(min=math.log(_MARGIN)).sum(-1)
    traces = eigenvalues.sum(-1)
    if not space.compact:
        return shortest + 2 * (traces[..., :1] - traces), twists
    others = traces[..., 1:].clamp(-math.cos(_MARGIN), math.cos(_MARGIN)).acos()
    squares, densities = _on_circles(shortest, others, space.dim)
    return squares, densities + twists.tile(1 + len(_WINDINGS))
