"""What autograd makes of the methods, against finite differences."""

import math
from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from .._law import Laws
from .._probe import Claim, Probe
from .._subject import Raised, describe

laws = Laws()


def _gradient(p: Probe, name: str, function: Callable[[Tensor], Tensor], at: Tensor) -> Tensor:
    p.only(getattr(p.subject.methods, "on_torch", True), "the NumPy backend has no derivatives")
    with torch.enable_grad():
        moving = at.detach().clone().requires_grad_()
        value = function(moving)
        if not value.isfinite().any():
            return at * math.nan
        p.only(value.requires_grad, f"autograd does not reach through {name}")
        try:
            return torch.autograd.grad(value.sum(), moving, materialize_grads=True)[0]
        except RuntimeError as error:
            raise Raised(describe(f"the gradient of {name}", error)) from error


def _at_point(
    p: Probe,
    name: str,
    place: str,
    function: Callable[[Tensor], Tensor],
    at: Tensor,
    when: Tensor | bool = True,
) -> Claim:
    """Compare the slopes of a scalar function along a curve through the point `at`."""
    gradient, walk = _gradient(p, name, function, at), p.first("expmap", "retr")
    along = p.proju(at, p.h)
    along, step = along / p.speed(at, along), p.visit(at) / 4
    measured = p.derivative(lambda h: function(p.call(walk, at, h * along)), step)
    slope = p.dot(gradient, along) / p.subject.pace
    return p.near(f"the gradient of {name} {place} matches finite differences", slope, measured, when)


@laws("derivatives_match_the_geometry", "dist2")
def gradient_of_dist2_is_its_slope(p: Probe) -> Iterator[Claim]:
    x, end = p.x, p.end
    yield _at_point(p, "dist2", "in x", lambda moving: p.dist2(moving, end), x)
    yield _at_point(p, "dist2", "in y", lambda moving: p.dist2(x, moving), end)
    yield p.equal("the gradient of dist2 at y = x is zero", _gradient(p, "dist2", lambda m: p.dist2(m, x), x))


@laws("derivatives_match_the_geometry", "dist2 logmap egrad2rgrad")
def gradient_of_dist2_is_logmap(p: Probe) -> Iterator[Claim]:
    x, end = p.x, p.end
    gradient = p.egrad2rgrad(x, _gradient(p, "dist2", lambda moving: p.dist2(moving, end), x))
    yield p.equal("the gradient of dist2 is -2 logmap", gradient, -2 * p.logmap(x, end))


@laws("derivatives_match_the_geometry", "dist", most=25)
def gradient_of_dist_is_its_slope(p: Probe) -> Iterator[Claim]:
    x, end = p.x, p.call(p.first("expmap", "retr"), p.x, p.short)
    yield _at_point(p, "dist", "in x", lambda moving: p.dist(moving, end), x)


@laws("derivatives_match_the_geometry", "expmap", most=25)
def gradient_of_expmap_is_its_slope(p: Probe) -> Iterator[Claim]:
    x, c = p.x, p.c

    def height(u: Tensor) -> Tensor:
        return p.dot(p.g, p.expmap(x, u))

    for place, u in (("at zero", 0 * c), ("in v", p.short)):
        measured = p.derivative(lambda h, u=u: height(u + h * c), p.reach / 2)  # type: ignore[misc]
        slope = p.dot(_gradient(p, "expmap", height, u), c)
        yield p.near(f"the gradient of expmap {place} matches finite differences", slope, measured)


@laws("derivatives_match_the_geometry", "logmap", most=25)
def gradient_of_logmap_is_its_slope(p: Probe) -> Iterator[Claim]:
    x, end = p.x, p.end
    yield _at_point(p, "logmap", "at y = x", lambda moving: p.dot(p.g, p.logmap(x, moving)), x)
    yield _at_point(p, "logmap", "in y", lambda moving: p.dot(p.g, p.logmap(x, moving)), end)
    yield _at_point(p, "logmap", "in x", lambda moving: p.dot(p.g, p.logmap(moving, end)), x)
