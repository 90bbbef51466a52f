"""The projections, the metric, and the two ways to take a step."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from .._law import Laws
from .._probe import Claim, Probe

laws = Laws()


@laws("projections_are_idempotent", "projx", singular=True)
def projx_is_a_projection(p: Probe) -> Iterator[Claim]:
    yield p.on_manifold("projx keeps a point", p.x)
    yield p.on_manifold("projx keeps its own result", p.projx(p.x + 0.1 * p.length(p.x) * p.g))


@laws("projections_are_idempotent", "proju projx")
def proju_is_a_projection(p: Probe) -> Iterator[Claim]:
    x, g, h = p.x, p.g, p.h
    first, second = p.proju(x, g), p.proju(x, h)
    yield p.equal("proju keeps its own result", p.proju(x, first), first)
    yield p.equal("proju keeps a tangent vector", p.proju(x, p.v), p.v)
    yield p.equal("proju is linear", p.proju(x, 3 * g - 2 * h), 3 * first - 2 * second)
    # Other metrics than the surrounding one leave the direction of the projection to the manifold.
    ratios = p.subject.call("inner", x, *[torch.stack([first, second])] * 2) / torch.cat(
        [p.dot(first, first)[None], p.dot(second, second)[None]]
    )
    if p.branch("induced", ((ratios - 1).abs().nan_to_num() < 1e-3).all()):
        yield p.equal("proju is orthogonal", p.dot(first, h), p.dot(g, second))


@laws("projections_are_idempotent", "proju projx")
def proju_is_tangent_to_the_points(p: Probe) -> Iterator[Claim]:
    x, a = p.x, p.a
    velocity = p.derivative(lambda h: p.projx(x + h * a), p.reach / (2 * p.subject.pace))
    yield p.near(
        "projx keeps a step along proju, to first order", p.tangent_part(x, velocity), a, _smooth(p, "projx")
    )
    if p.subject.is_ours:
        yield p.near("projx does not turn a point that it keeps", velocity, a)


@laws("projections_are_idempotent", "dim proju", most=4)
def dim_is_the_rank_of_proju(p: Probe) -> Iterator[Claim]:
    x = p.x
    dim: Any = getattr(p.subject.methods, "dim", None)
    p.only(isinstance(dim, int) and not p.subject.copies and not x.is_complex(), "it has no real dim")
    axes = torch.eye(x[0].numel(), dtype=x.dtype).reshape(-1, 1, *x.shape[1:])
    yield p.equal(
        "dim is the rank of proju", p.dot(axes, p.tangent_part(x, axes.expand(-1, *x.shape))).sum(0), dim
    )


@laws("metric_is_an_inner_product", "inner")
def inner_is_an_inner_product(p: Probe) -> Iterator[Claim]:
    x, u, c = p.x, p.u, p.c
    w = p.proju(x, p.g)
    yield p.true("inner is positive", p.inner(x, w) > 0, p.length(w) > 1e-2)
    yield p.equal("inner is symmetric", p.inner(x, u, c), p.inner(x, c, u))
    yield p.equal(
        "inner is linear", p.inner(x, 3 * u - 2 * w, c), 3 * p.inner(x, u, c) - 2 * p.inner(x, w, c)
    )
    yield p.equal("inner scales with its vectors", p.inner(x, 1000 * u), 1e6 * p.inner(x, u))


@laws("metric_is_an_inner_product", "norm inner")
def norm_is_the_root_of_inner(p: Probe) -> Iterator[Claim]:
    for u in (p.u, 1000 * p.a):
        yield p.equal("norm is the root of inner", p.norm(p.x, u), p.speed(p.x, u))


@laws("metric_is_an_inner_product", "component_inner inner")
def components_add_up_to_inner(p: Probe) -> Iterator[Claim]:
    """Each factor of a product repeats its own inner product over its coordinates."""
    x, a, c = p.x, p.a, p.c
    parts = p.component_inner(x, a, c).real.reshape(len(x), -1).sort().values
    total = parts[:, :1] + parts[:, 1:].where(parts.diff() != 0, 0).sum(1, keepdim=True)
    yield p.equal(
        "the distinct values of component_inner add up to inner", total.view_as(p.t), p.inner(x, a, c)
    )


@laws("derivatives_match_the_geometry", "egrad2rgrad inner")
def egrad2rgrad_is_the_gradient(p: Probe) -> Iterator[Claim]:
    x, g = p.x, p.g
    gradient = p.egrad2rgrad(x, g)
    for a in (p.a, p.b):
        slope = p.dot(g, a) / p.subject.pace
        yield p.equal("inner with egrad2rgrad is the derivative along a step", p.inner(x, gradient, a), slope)


@laws("derivatives_match_the_geometry", "egrad2rgrad")
def egrad2rgrad_is_tangent(p: Probe) -> Iterator[Claim]:
    yield p.tangent("egrad2rgrad is tangent", p.x, p.egrad2rgrad(p.x, p.g))


def _smooth(p: Probe, name: str) -> Tensor:
    """Whether a tiny step stays near the coordinates of `x`. A quotient may change representatives."""
    x, step = p.x, 1e-3 * p.short
    end = p.projx(x + step) if name == "projx" else p.call(name, x, step)
    return ~(p.length(end - x) > 100 * p.length(step) / min(p.subject.pace, 1))


def _first_order(p: Probe, name: str) -> Iterator[Claim]:
    x, a = p.x, p.a
    yield p.same(f"{name} of zero stays put", p.call(name, x, 0 * a), x)
    for step in (p.reach / 2, p.reach * p.t.clamp_min(p.eps**0.4)):  # Short steps often take another branch.
        velocity = p.velocity(lambda h: p.call(name, x, h * a), step)
        yield p.near(
            f"{name} leaves x with velocity v", p.proju(x, velocity), p.proju(x, a), _smooth(p, name)
        )


@laws("geodesics_follow_the_metric", "expmap projx", singular=True)
def expmap_ends_on_the_manifold(p: Probe) -> Iterator[Claim]:
    # A manifold need not be complete: a long geodesic may leave it, and any may leave an open set.
    curved, complete = p.length(p.proju(p.x, p.g) - p.g) > 1e-3, p.subject.model is not None
    for u, stays in ((p.short, curved), (p.u, complete), (p.long, complete)):
        end = p.expmap(p.x, u)
        p.visit(end)
        inside = p.length(p.projx(end) - end) < 1e-3 * p.length(end - p.x)
        yield p.on_manifold("expmap ends on the manifold", end, inside | stays)


@laws("geodesics_follow_the_metric", "expmap")
def expmap_starts_with_its_velocity(p: Probe) -> Iterator[Claim]:
    yield from _first_order(p, "expmap")


def _gauss(p: Probe, w: Tensor) -> Iterator[Claim]:
    """Gauss's lemma holds for the geodesics of the metric and for no other curves, and needs no `dist`."""
    x, a, b = p.x, p.a, p.b
    end = p.expmap(x, w)
    step = torch.minimum(p.reach, p.visit(end)) / 2

    def velocity(direction: Tensor) -> Tensor:
        return p.tangent_part(end, p.velocity(lambda h: p.expmap(x, w + h * direction), step))

    along, across = (velocity(direction) for direction in (a, b))
    yield p.near("expmap keeps its speed under inner", p.inner(end, along), p.inner(x, a))
    yield p.near(
        "expmap crosses spheres at right angles under inner", p.inner(end, along, across), p.inner(x, a, b)
    )


@laws("geodesics_follow_the_metric", "expmap inner")
def expmap_obeys_gauss_lemma(p: Probe) -> Iterator[Claim]:
    yield from _gauss(p, 2 * p.short)


@laws("geodesics_follow_the_metric", "expmap inner")
def long_geodesics_obey_gauss_lemma(p: Probe) -> Iterator[Claim]:
    yield from _gauss(p, p.long)


@laws("projections_are_idempotent", "retr projx", singular=True)
def retr_ends_on_the_manifold(p: Probe) -> Iterator[Claim]:
    for u in (p.v, p.short):
        yield p.on_manifold("retr ends on the manifold", p.retr(p.x, u))


@laws("projections_are_idempotent", "retr projx")
def retr_takes_any_array(p: Probe) -> Iterator[Claim]:
    """RiemannianSGD seeds its momentum with the Euclidean gradient."""
    p.only(p.subject.is_ours, "only our manifolds promise it")
    yield p.on_manifold("retr of any array ends on the manifold", p.retr(p.x, p.g))


@laws("retractions_are_first_order", "retr")
def retr_starts_with_its_velocity(p: Probe) -> Iterator[Claim]:
    yield from _first_order(p, "retr")
