"""Distances, logarithms and shortest paths."""

from collections.abc import Iterator

import torch
from torch import Tensor

from .._law import Laws
from .._probe import Claim, Probe

laws = Laws()


def _speed_at_zero(p: Probe, length: str) -> Tensor:
    x, a, walk = p.x, p.a, p.first("expmap", "retr")

    def quotient(h: Tensor) -> Tensor:
        ends = p.call(walk, x, torch.stack([h, -h]) * a)
        return (p.dist(x, ends) if length == "dist" else p.speed(x, p.logmap(x, ends))).mean(0) / h

    return p.limit(quotient, p.reach / 2)


@laws("distance_is_a_metric", "dist", singular=True)
def dist_is_a_metric(p: Probe) -> Iterator[Claim]:
    x, y, z = p.x, p.y, p.z
    xy = p.dist(x, y)
    yield p.equal("dist(x, x) is zero", p.dist(x, x))
    yield p.true("dist is not negative", ~(xy < 0))
    yield p.equal("dist is symmetric", xy, p.dist(y, x))
    yield p.at_most("dist obeys the triangle inequality", p.dist(x, z), xy + p.dist(y, z))


@laws("distance_is_a_metric", "dist inner")
def dist_is_the_length_of_short_steps(p: Probe) -> Iterator[Claim]:
    yield p.near(
        "dist of a short step is its length under inner", _speed_at_zero(p, "dist"), p.speed(p.x, p.a)
    )


@laws("geodesics_have_constant_speed", "dist expmap")
def dist_is_the_length_of_geodesics(p: Probe) -> Iterator[Claim]:
    x, w = p.x, p.t * p.short
    shortest = p.is_shortest(p.short)  # The manifold may be smaller than its coordinates suggest.
    yield p.equal(
        "dist along expmap is the length of the step", p.dist(x, p.expmap(x, w)), p.speed(x, w), shortest
    )
    end = p.expmap(x, p.long)
    p.visit(end)
    yield p.at_most(
        "no geodesic is shorter than dist", p.dist(x, end), p.speed(x, p.long), p.length(end).isfinite()
    )


@laws("distance_is_a_metric", "dist2 dist", singular=True)
def dist2_is_the_square_of_dist(p: Probe) -> Iterator[Claim]:
    yield p.equal("dist2 is the square of dist", p.dist2(p.x, p.y), p.dist(p.x, p.y) ** 2)


@laws("exp_inverts_log", "logmap")
def logmap_is_tangent(p: Probe) -> Iterator[Claim]:
    yield p.tangent("logmap is tangent", p.x, p.logmap(p.x, p.y))
    yield p.equal("logmap(x, x) is zero", p.logmap(p.x, p.x))


@laws("exp_inverts_log", "logmap expmap")
def logmap_leads_to_its_target(p: Probe) -> Iterator[Claim]:
    v = p.logmap(p.x, p.y)
    yield p.same("expmap(x, logmap(x, y)) is y", p.expmap(p.x, v), p.y)
    # At the cut locus rounding may choose any shortest way, which excuses no miss of the target.
    rough = p.same("logmap's choice among several ways leads near y", p.expmap(p.x, p.unperturbed(v)), p.y)
    yield rough._replace(slack=rough.slack + 0.05 * rough.size)


@laws("exp_inverts_log", "logmap dist")
def logmap_is_as_long_as_dist(p: Probe) -> Iterator[Claim]:
    yield p.equal("the length of logmap is dist", p.speed(p.x, p.logmap(p.x, p.y)), p.dist(p.x, p.y))


@laws("exp_inverts_log", "logmap inner")
def logmap_is_shortest(p: Probe) -> Iterator[Claim]:
    x = p.x
    yield p.near(
        "logmap of a short step is as long as the step", _speed_at_zero(p, "logmap"), p.speed(x, p.a)
    )
    if p.has("expmap"):
        end = p.expmap(x, p.long)
        p.visit(end)
        length, finite = p.speed(x, p.logmap(x, end)), p.length(end).isfinite()
        yield p.at_most("no geodesic is shorter than logmap", length, p.speed(x, p.long), finite)


@laws("log_inverts_exp", "logmap expmap")
def logmap_inverts_expmap(p: Probe) -> Iterator[Claim]:
    p.first("expmap")
    yield p.equal("logmap(x, expmap(x, v)) is v", p.logmap(p.x, p.end), p.way)


@laws("geodesics_have_constant_speed", "dist expmap logmap")
def shortest_paths_split_evenly(p: Probe) -> Iterator[Claim]:
    p.first("expmap")
    p.first("logmap")
    length = p.dist(p.x, p.y)
    yield p.equal("dist grows evenly on a geodesic", p.dist(p.x, p.end), p.t * length)
    yield p.equal("the rest of a geodesic is shortest", p.dist(p.end, p.y), (1 - p.t) * length)


@laws("distance_is_a_metric", "cdist dist", singular=True, most=25)
def cdist_is_dist_of_all_pairs(p: Probe) -> Iterator[Claim]:
    p.only(not p.subject.copies, "a point has more axes than the manifold")
    xs, ys = torch.stack([p.x, p.y, p.z], 1), torch.stack([p.y, p.x], 1)
    matrix = p.cdist(xs, ys)
    pairs = p.dist(xs.movedim(1, 0)[:, None], ys.movedim(1, 0)).reshape(3, 2, -1).permute(2, 0, 1)
    if matrix.shape == pairs.shape:
        yield p.equal("cdist is dist of each pair", matrix, pairs)
    else:
        yield p.true("cdist of 3 points and 2 points has shape (3, 2)", False)


@laws("distance_is_a_metric", "nearest", singular=True, most=25)
def nearest_has_the_least_distances(p: Probe) -> Iterator[Claim]:
    p.only(p.subject.is_ours, "only our manifolds have nearest")
    x, points = p.x, torch.cat([p.y[: p.count], p.z[: p.count]])
    distances, indices = p.subject.methods.nearest(p.rounded(x, "p"), points, 2)
    pairs = p.dist(x, points[:, None]).flatten(1).T
    yield p.equal("nearest gives the least distances in order", distances, pairs.sort().values[:, :2])
    yield p.equal("nearest gives the points at those distances", distances, pairs.gather(1, indices))


@laws("geodesics_have_constant_speed", "geodesic", singular=True)
def geodesic_joins_its_ends(p: Probe) -> Iterator[Claim]:
    x, y = p.x, p.y
    start, between, end = (p.geodesic(p.t.new_tensor(t), x, y) for t in (0, 0.375, 1))
    yield p.same("geodesic starts at x", start, x)
    yield p.same("geodesic ends at y", end, y)
    if p.has("projx"):
        yield p.on_manifold("geodesic stays on the manifold", between)
    if p.has("dist"):
        yield p.equal("geodesic covers its share of dist", p.dist(x, between), 0.375 * p.dist(x, y))
        yield p.equal("geodesic leaves the rest of dist", p.dist(between, y), 0.625 * p.dist(x, y))


@laws("geodesics_have_constant_speed", "geodesic expmap")
def geodesic_follows_expmap(p: Probe) -> Iterator[Claim]:
    for t in (0.25, 0.875, *((-0.5, 1.25) if p.subject.is_ours else ())):
        yield p.same(
            "geodesic follows expmap", p.geodesic(p.t.new_tensor(t), p.x, p.end), p.expmap(p.x, t * p.way)
        )
