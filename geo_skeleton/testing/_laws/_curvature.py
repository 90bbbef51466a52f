"""Curvature, Jacobi fields and volume, against the spread of geodesics."""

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


@laws("curvature_is_the_spread_of_geodesics", "jacobi_field", most=25)
def jacobi_field_is_the_derivative_of_expmap(p: Probe) -> Iterator[Claim]:
    x, c = p.x, p.c
    for step in (2 * p.short, p.long):
        field, end = p.jacobi_field(x, step, c), p.expmap(x, step)
        reach = torch.minimum(p.reach, p.visit(end))
        change = p.velocity(lambda h, step=step: p.expmap(x, step + h * c), reach / 2)  # type: ignore[misc]
        yield p.near("jacobi_field is the derivative of expmap", field, p.tangent_part(end, change))


@laws("curvature_is_the_spread_of_geodesics", "log_volume_density", most=8)
def density_is_the_determinant_of_jacobi_fields(p: Probe) -> Iterator[Claim]:
    p.first("log_volume_density")
    p.only(p.subject.is_ours, "only our manifolds have the metric of their coordinates")
    x, step, dim = p.x, 3 * p.short, p.subject.model.dim
    p.visit(p.expmap(x, step))
    # The tangent parts of the coordinate axes stand in for an orthonormal basis.
    axes = torch.eye(x[0].numel(), dtype=x.dtype).reshape(-1, 1, *x.shape[1:])
    fields = p.jacobi_field(x, step, axes.expand(-1, *x.shape)).flatten(2).movedim(0, 1)
    logs = torch.linalg.svdvals(fields.nan_to_num().double())[:, :dim].log().to(x)
    # A sum of many terms has the rounding of them all.
    got, expected = p.log_volume_density(x, step).flatten(), logs.sum(-1)
    yield p.equal(
        "log_volume_density is the determinant of jacobi_field",
        got / max(dim, 1),
        expected / max(dim, 1),
        p.reach.isfinite(),
    )
