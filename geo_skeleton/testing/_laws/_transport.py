"""Vector transport, which is all that geoopt promises, and parallel transport."""

from collections.abc import Callable, Iterator
from functools import partial

import geoopt
import torch
from torch import Tensor

from ...manifolds import pole_ladder, schild_ladder
from .._law import Laws
from .._probe import Claim, Probe

laws = Laws()

#: Takes a step at `x` and a vector there, and gives the vector at the end of the step.
Carry = Callable[[Tensor, Tensor], Tensor]


def _vector_transport(p: Probe, name: str, carry: Carry, step: Tensor, end: Tensor) -> Iterator[Claim]:
    c, v = p.c, p.v
    moved = carry(step, c)
    yield p.tangent(f"{name} is tangent at its end", end, moved)
    yield p.equal(f"{name} is linear", carry(step, 10 * c - 2 * v), 10 * moved - 2 * carry(step, v))
    still = (
        p.length(p.call(p.first("retr", "expmap"), p.x, 0 * step) - p.x) < 1e-3
    )  # Not another representative.
    yield p.equal(f"{name} over no distance is the identity", carry(0 * step, c), c, still)


def _transp(p: Probe, step: Tensor, v: Tensor) -> Tensor:
    return p.transp(p.x, p.call(p.first("expmap", "retr"), p.x, step), v)


@laws("transport_is_a_linear_isometry", "transp")
def transp_is_a_vector_transport(p: Probe) -> Iterator[Claim]:
    yield from _vector_transport(p, "transp", partial(_transp, p), p.way, p.end)


def is_projection(p: Probe) -> bool:
    """Whether `transp` is `proju` at the far end, on the whole manifold or on a curved factor of it."""
    if p.subject.is_geomstats or not p.has("transp"):
        return False
    end, c = p.call(p.first("retr", "expmap"), p.x, p.short), p.c
    moved, tolerance = p.transp(p.x, end, c), p.eps**0.5 * p.size(c)
    projects, changes = ~((moved - p.proju(end, c)).abs() > tolerance), (moved - c).abs() > tolerance
    if not isinstance(p.subject.manifold, geoopt.ProductManifold):
        return bool(projects.all() or not (p.sample.projects or changes.any()))
    return any(projects[..., part].all() and changes[..., part].any() for part in p.subject.manifold.slices)


def _isometry(p: Probe, name: str, carry: Carry) -> Iterator[Claim]:
    x, end, c, v = p.x, p.end, p.c, p.v
    moved_c, moved_v = carry(p.way, c), carry(p.way, v)
    yield p.equal(f"{name} keeps lengths", p.inner(end, moved_c), p.inner(x, c))
    yield p.equal(f"{name} keeps angles", p.inner(end, moved_c, moved_v), p.inner(x, c, v))


@laws("transport_is_a_linear_isometry", "transp inner", parallel=True)
def transp_is_an_isometry(p: Probe) -> Iterator[Claim]:
    yield from _isometry(p, "transp", partial(_transp, p))


@laws("transport_follows_the_geodesic", "transp", parallel=True)
def transp_is_reversible(p: Probe) -> Iterator[Claim]:
    yield p.equal("transp is reversible", p.transp(p.end, p.x, p.transp(p.x, p.end, p.c)), p.c)


@laws("transport_follows_the_geodesic", "transp logmap", parallel=True)
def transp_carries_the_velocity(p: Probe) -> Iterator[Claim]:
    x, end = p.x, p.end
    yield p.equal(
        "transp carries a geodesic's velocity", p.transp(x, end, p.logmap(x, end)), -p.logmap(end, x)
    )


def _parallel(p: Probe, name: str, carry: Carry) -> Iterator[Claim]:
    """V′ = −Γ(γ′, V), where the acceleration of a geodesic with velocity w gives −Γ(w, w)."""
    x, c = p.x, p.c
    way = p.way.where(p.unperturbed(p.speed(x, p.way) > 1e-3 * p.reach), p.short)
    heading, end = way / p.speed(x, way), p.expmap(x, way)
    step = torch.minimum(p.reach, p.visit(end)) / 2
    velocity, moved = p.velocity(lambda h: p.expmap(x, way + h * heading), step), carry(way, c)
    ahead = p.tangent_part(end, velocity[0])
    both = torch.stack([ahead + moved, ahead - moved])[:, None] / 2

    def acceleration(h: Tensor) -> Tensor:
        plus, minus = p.expmap(end, torch.stack([h, -h])[:, None] * both).sum(0)
        return p.subject.pace * (plus - minus) / h**2

    change = p.derivative(lambda h: carry(way + h * heading, c), step)
    # The error of `ahead` would enter unseen, so it is counted as an error of the estimates.
    change = change + p.length(velocity - velocity[0]) * p.length(change) / p.length(ahead) * p.g
    horizontal = p.length(ahead - velocity[0]) < p.eps**0.25 * p.length(ahead)
    covariant = p.proju(end, change - p.limit(acceleration, step, order=2))
    yield p.near(
        f"{name} has no covariant derivative along a geodesic",
        covariant,
        0.0,
        horizontal & p.is_shortest(way),
    )


@laws("transport_follows_the_geodesic", "transp expmap", parallel=True, most=25)
def transp_is_parallel(p: Probe) -> Iterator[Claim]:
    p.first("transp")
    yield from _parallel(p, "transp", partial(_transp, p))


@laws("ladders_converge_to_transport", "transp expmap logmap", parallel=True, most=8)
def ladders_approach_transp(p: Probe) -> Iterator[Claim]:
    x, c, end = p.x, p.c, p.expmap(p.x, 2 * p.short)
    exact = p.transp(x, end, c)
    # An order shows only on rungs that are short beside the radius of curvature.
    fair = (p.reach > 0.05) & p.is_shortest(2 * p.short)
    for ladder in (pole_ladder, schild_ladder):
        gaps = {n: p.length(ladder(p, x, end, c, n_rungs=n) - exact) for n in (2, 3, 4, 16)}
        # The next order can cancel the first on every short ladder of even rungs, but then not on an odd one.
        fine, predicted = gaps.pop(16), torch.stack([gap * (n / 16) ** 2 for n, gap in gaps.items()]).amax(0)
        yield p.at_most(f"the gap of {ladder.__name__} to transp falls as 1/n²", fine, 2 * predicted, fair)


def _along_expmap(p: Probe) -> Iterator[tuple[str, Carry]]:
    """Either method may be built on the other, so one law tries both and names each that fails."""
    yield "transp_follow_expmap", partial(p.transp_follow_expmap, p.x)
    if p.has("expmap_transp"):
        yield "expmap_transp", lambda u, v: p.expmap_transp(p.x, u, v)[1]


@laws("steps_carry_their_vectors", "transp_follow_expmap")
def transp_follow_expmap_is_a_vector_transport(p: Probe) -> Iterator[Claim]:
    for name, carry in _along_expmap(p):
        yield from _vector_transport(p, name, carry, p.way, p.end)


@laws("steps_carry_their_vectors", "transp_follow_expmap expmap", parallel=True, most=25)
def transp_follow_expmap_is_parallel(p: Probe) -> Iterator[Claim]:
    for name, carry in _along_expmap(p):
        yield from _isometry(p, name, carry)
        yield from _parallel(p, name, carry)


@laws("steps_carry_their_vectors", "expmap_transp")
def expmap_transp_is_its_two_parts(p: Probe) -> Iterator[Claim]:
    end, moved = p.expmap_transp(p.x, p.way, p.c)
    yield p.same("expmap_transp ends where expmap does", end, p.end)
    yield p.equal(
        "expmap_transp carries as transp_follow_expmap", moved, p.transp_follow_expmap(p.x, p.way, p.c)
    )


@laws("steps_carry_their_vectors", "retr_transp")
def retr_transp_is_a_vector_transport(p: Probe) -> Iterator[Claim]:
    x, step = p.x, 2 * p.short
    end = p.retr_transp(x, step, p.c)[0]
    p.visit(end)
    yield p.same("retr_transp ends where retr does", end, p.retr(x, step))
    yield from _vector_transport(p, "retr_transp", lambda u, v: p.retr_transp(x, u, v)[1], step, end)


def _known_transport(p: Probe, name: str, moved: Tensor, step: Tensor) -> Iterator[Claim]:
    """A vector transport times 1 + |step| is another, so only its construction can pin it down."""
    x, c = p.x, p.c
    end = p.retr(x, step)
    known = [
        p.proju(end, c).expand(3, *c.shape),
        p.velocity(lambda h: p.retr(x, step + h * c), p.visit(end) / 2),
    ]
    if p.has("transp"):
        known.append(p.transp(x, end, c).expand(3, *c.shape))
    # Coordinate by coordinate, since the factors of a product may each do their own.
    gaps = torch.stack([(moved - vector[0]).abs().nan_to_num(torch.inf) for vector in known])
    closest = torch.stack(known).take_along_dim(p.unperturbed(gaps.argmin(0))[None, None], 0)[0]
    text = f"{name} projects, differentiates retr, is transp, or is another isometry"
    if p.branch("another", (p.length(moved - closest[0]) > 1e-3 * p.length(moved)).any()):
        yield p.equal(text, p.inner(end, moved), p.inner(x, c))
    else:
        yield p.near(text, moved, closest, p.length(known[1][0]).isfinite())


@laws("steps_carry_their_vectors", "retr_transp", most=25)
def retr_transp_is_a_known_transport(p: Probe) -> Iterator[Claim]:
    step = 2 * p.short
    yield from _known_transport(p, "retr_transp", p.retr_transp(p.x, step, p.c)[1], step)


@laws("steps_carry_their_vectors", "transp_follow_retr retr_transp")
def transp_follow_retr_is_part_of_retr_transp(p: Probe) -> Iterator[Claim]:
    x, c = p.x, p.c
    for step in (p.t * p.short, 2 * p.short):
        moved = p.transp_follow_retr(x, step, c)
        yield p.equal("transp_follow_retr carries as retr_transp", moved, p.retr_transp(x, step, c)[1])


@laws("steps_carry_their_vectors", "transp_follow_expmap transp")
def transp_follow_expmap_is_transp(p: Probe) -> Iterator[Claim]:
    moved = p.transp_follow_expmap(p.x, p.way, p.c)
    yield p.equal("transp_follow_expmap is transp to the end of expmap", moved, p.transp(p.x, p.end, p.c))
