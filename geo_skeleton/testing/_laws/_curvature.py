"""Curvature, against the spread of geodesics."""

from collections.abc import Iterator

import torch
from torch import Tensor

from .._law import Laws
from .._probe import Claim, Probe

laws = Laws()


def _spread(p: Probe) -> Tensor:
    """⟨R(a, b) b, a⟩, from how much less than in flat space two geodesics part by the time t."""
    x, a, b = p.x, p.a, p.b

    def by_distance(t: Tensor) -> Tensor:
        """d(exp ta, exp tb)² = t² |a − b|² − t⁴ ⟨R(a, b) b, a⟩ / 3 + …"""
        times = torch.stack([t, -t])
        start, end = p.expmap(x, times * a), p.expmap(x, times * b)
        square = p.dist(start, end) ** 2 if p.has("dist") else p.inner(start, p.logmap(start, end))
        return 3 * (t**2 * p.inner(x, a - b) - square.mean(0)) / t**4

    def by_jacobi_field(t: Tensor) -> Tensor:
        """The Jacobi field with J′(0) = b has |J|² = t² |b|² − t⁴ ⟨R(a, b) b, a⟩ / 3 + …"""
        times = torch.stack([t, -t])
        end, field = p.expmap(x, times * a), torch.zeros_like(a)
        for n, weight in enumerate((4 / 5, -1 / 5, 4 / 105, -1 / 280), 1):  # A central difference of order 8.
            ahead, behind = (p.expmap(x, times * (a + sign * n / 32 * b)) for sign in (1, -1))
            field = field + 32 * weight * (ahead - behind)
        square = p.inner(end, p.tangent_part(end, p.subject.pace * field))
        return 3 * (t**2 * p.inner(x, b) - square.mean(0)) / t**4

    return p.limit(by_distance if p.has("dist") or p.has("logmap") else by_jacobi_field, p.reach, order=3)


@laws("curvature_is_the_spread_of_geodesics", "sectional_curvature")
def sectional_curvature_is_the_spread(p: Probe) -> Iterator[Claim]:
    p.only(not p.subject.copies, "a point has more axes than the manifold")
    x, a, b = p.x, p.a, p.b
    p.first("sectional_curvature")
    p.only(p.has_plane, "it has no tangent plane")
    value, plane = p.sectional_curvature(x, a, b), (p.length(b) > 0) & p.reach.isfinite()
    yield p.near("sectional_curvature is the spread of geodesics", value, _spread(p), plane)
    other = p.sectional_curvature(x, 3 * b - a, (a + 2 * b) / 8)
    yield p.equal("sectional_curvature depends on the plane alone", other, value, plane)


@laws("curvature_is_the_spread_of_geodesics", "curvature")
def curvature_has_its_symmetries(p: Probe) -> Iterator[Claim]:
    x, a, b, c, v = p.x, p.a, p.b, p.c, p.v
    value, turned = p.curvature(x, a, b, c), p.curvature(x, c, v, a)
    regular = p.reach.isfinite()  # At a singular point the curvature is infinite.
    yield p.tangent("curvature is tangent", x, value, regular)
    for text, got, expected in (
        ("is skew in its first two vectors", value, -p.curvature(x, b, a, c)),
        ("obeys Bianchi's identity", value + p.curvature(x, b, c, a), -p.curvature(x, c, a, b)),
        ("is symmetric in its two pairs", p.inner(x, value, v), p.inner(x, turned, b)),
        ("is linear", p.curvature(x, a, b, 3 * c - 2 * v), 3 * value - 2 * p.curvature(x, a, b, v)),
    ):
        yield p.equal(f"curvature {text}", got, expected, regular)


@laws("curvature_is_the_spread_of_geodesics", "curvature")
def curvature_is_the_spread(p: Probe) -> Iterator[Claim]:
    """With the symmetries, this fixes the whole tensor."""
    x, a, b = p.x, p.a, p.b
    value = p.inner(x, p.curvature(x, a, b, b), a)
    yield p.near("curvature is the spread of geodesics", value, _spread(p))
