"""What every Riemannian manifold obeys, as functions of a `Case` that raise `AxiomError`.

Points are compared by their distance, so quotients need nothing special. Where a law holds only before
the cut locus, it is checked part of the way along a shortest geodesic, which always lies before it.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from ..manifolds import KendallShapeSpace, pole_ladder, schild_ladder
from .case import Case

Axiom = Callable[[Case], None]


class AxiomError(AssertionError):
    """A manifold breaks a law of Riemannian geometry."""


def _require(law: str, error: Tensor | float, allowed: float) -> None:
    """Even where any size of error is allowed, NaN and infinity are not."""
    size = float(torch.as_tensor(error, dtype=torch.float64).norm())
    if not (size <= allowed and size < torch.inf):
        raise AxiomError(f"{law}: off by {size:.3g}, where {allowed:.3g} is allowed")


# Manifolds with no axes of their own, such as geoopt.Euclidean(), answer for each coordinate.
def _dist(case: Case, x: Tensor, y: Tensor) -> float:
    distance = case.manifold.dist(x, y)
    return float(distance if distance.ndim == 0 else distance.norm())


def _inner(case: Case, x: Tensor, u: Tensor, v: Tensor) -> float:
    return float(case.manifold.inner(x, u, v).sum())


def _norm(case: Case, x: Tensor, v: Tensor) -> float:
    return float(case.manifold.inner(x, v, v).sum().sqrt())


def _on_the_way(case: Case) -> tuple[Tensor, Tensor]:
    """A velocity at `x` that stays short of the cut locus, and where it leads."""
    velocity = case.t * case.manifold.logmap(case.x, case.y)
    return velocity, case.manifold.expmap(case.x, velocity)


def _loose(case: Case) -> float:
    """The error allowed in a tangent vector."""
    return case.tolerance * (1 + case.condition)


def projections_are_idempotent(case: Case) -> None:
    space, x, v = case.manifold, case.x, case.v
    _require("projx keeps a point", space.projx(x.clone()) - x, case.tolerance)
    _require("proju keeps a tangent vector", space.proju(x, v.clone()) - v, _loose(case))
    stepped = space.retr(x, v)
    _require("retr ends on the manifold", space.projx(stepped.clone()) - stepped, case.tolerance)


def distance_is_a_metric(case: Case) -> None:
    x, y, z = case.x, case.y, case.z
    xy = _dist(case, x, y)
    _require("dist(x, x) is zero", _dist(case, x, x), case.tolerance)
    _require("dist is not negative", min(xy, 0.0), 0.0)
    _require("dist is symmetric", xy - _dist(case, y, x), case.tolerance)
    _require("the triangle inequality", max(_dist(case, x, z) - xy - _dist(case, y, z), 0.0), case.tolerance)


def exp_inverts_log(case: Case) -> None:
    space, x, y = case.manifold, case.x, case.y
    velocity = space.logmap(x, y)
    _require("logmap is tangent", space.proju(x, velocity.clone()) - velocity, _loose(case))
    _require("the length of logmap is dist", _norm(case, x, velocity) - _dist(case, x, y), case.tolerance)
    end = space.expmap(x, velocity)
    _require("expmap ends on the manifold", space.projx(end.clone()) - end, case.tolerance)
    _require("expmap(x, logmap(x, y)) is y", _dist(case, end, y), case.tolerance)


def log_inverts_exp(case: Case) -> None:
    velocity, end = _on_the_way(case)
    _require("logmap(x, expmap(x, v)) is v", case.manifold.logmap(case.x, end) - velocity, _loose(case))


def geodesics_have_constant_speed(case: Case) -> None:
    _, end = _on_the_way(case)
    length = _dist(case, case.x, case.y)
    _require("dist grows evenly on a geodesic", _dist(case, case.x, end) - case.t * length, case.tolerance)
    _require(
        "the rest of a geodesic is shortest", _dist(case, end, case.y) - (1 - case.t) * length, case.tolerance
    )


def derivatives_match_the_geometry(case: Case) -> None:
    space, x = case.manifold, case.x
    if case.condition == torch.inf:
        return
    velocity, end = _on_the_way(case)
    with torch.enable_grad():
        moving = x.clone().requires_grad_()
        (gradient,) = torch.autograd.grad(space.dist2(moving, end.detach()).sum(), moving)
        step = torch.zeros_like(x, requires_grad=True)
        (pulled,) = torch.autograd.grad((space.expmap(x, step) * case.u).sum(), step)
    _require(
        "the gradient of dist2 is -2 logmap", space.egrad2rgrad(x, gradient) + 2 * velocity, 2 * _loose(case)
    )
    _require("expmap leaves x with velocity v", ((pulled - case.u) * case.v).sum(), _loose(case))


def transport_is_a_linear_isometry(case: Case) -> None:
    space, x, u, v = case.manifold, case.x, case.u, case.v
    _, end = _on_the_way(case)
    moved_u, moved_v, moved_sum = (space.transp(x, end, w.clone()) for w in (u, v, u - 2 * v))
    _require("transp is tangent at its end", space.proju(end, moved_v.clone()) - moved_v, _loose(case))
    _require("transp is linear", moved_sum - (moved_u - 2 * moved_v), _loose(case))
    _require("transp keeps lengths", _norm(case, end, moved_v) - _norm(case, x, v), _loose(case))
    _require("transp keeps angles", _inner(case, end, moved_u, moved_v) - _inner(case, x, u, v), _loose(case))


def transport_follows_the_geodesic(case: Case) -> None:
    space, x, v = case.manifold, case.x, case.v
    velocity, end = _on_the_way(case)
    there = space.transp(x, end, v.clone())
    _require("transp is reversible", space.transp(end, x, there) - v, _loose(case))
    arriving = space.transp(x, end, velocity.clone())
    _require("transp carries a geodesic's velocity", arriving + space.logmap(end, x), _loose(case))


def ladders_converge_to_transport(case: Case) -> None:
    """Both ladders use only exp and log, so they tell parallel transport from any other isometry."""
    space, x, v = case.manifold, case.x, case.v
    if case.condition > 100:
        return
    velocity, _ = _on_the_way(case)
    # An order shows only on rungs that are short beside the radius of curvature.
    end = space.expmap(x, velocity / max(1.0, 2 * case.condition * _norm(case, x, velocity)))
    exact = space.transp(x, end, v.clone())
    # Each of n rungs rounds a vector that the ladder has shortened by n, or by n².
    for ladder, rounding in ((pole_ladder, 16**2), (schild_ladder, 16**3)):
        coarse, medium, fine = (
            float((ladder(space, x, end, v, n_rungs=n) - exact).norm()) for n in (2, 4, 16)
        )
        predicted = max(coarse / 8**2, medium / 4**2)
        allowed = 2 * predicted + rounding * _loose(case) * _norm(case, x, v)
        _require(f"the error of {ladder.__name__} falls as 1/n²", fine, allowed)


def batches_match_their_items(case: Case) -> None:
    space, x = case.manifold, case.x
    ends = torch.stack([_on_the_way(case)[1], x])
    for name in ("dist", "logmap"):
        method = getattr(space, name)
        batch, items = method(x, ends), torch.stack([method(x, end) for end in ends])
        if batch.shape != items.shape or batch.dtype != x.dtype:
            raise AxiomError(f"{name} of a batch is {batch.dtype} {batch.shape}, not {x.dtype} {items.shape}")
        _require(f"{name} of a batch is that of its items", batch - items, _loose(case))


def shape_ignores_similarities(case: Case) -> None:
    """Only for landmarks. A rotation of one point leaves a shape alone; on pre-shapes it must turn both."""
    space, x, y, rotation = case.manifold, case.x, case.y, case.rotation
    if rotation is None:
        return
    frame = torch.eye(len(rotation)).to(x) if isinstance(space, KendallShapeSpace) else rotation

    def moved(point: Tensor) -> Tensor:
        return (point @ rotation + case.z[0]) * (1000 * case.t + 1e-3)

    change = _dist(case, x @ frame, moved(y)) - _dist(case, x, y)
    _require("dist ignores rotation, translation and scale", change, case.tolerance)
    velocity, end = _on_the_way(case)
    change_of_log = space.logmap(x @ frame, moved(end)) - velocity @ frame
    _require("logmap ignores rotation, translation and scale", change_of_log, _loose(case))
    turned = space.transp(x @ frame, moved(end), case.v @ frame)
    _require("transp ends at the given copy", turned - space.transp(x, end, case.v) @ rotation, _loose(case))


AXIOMS: dict[str, Axiom] = {
    axiom.__name__: axiom
    for axiom in (
        projections_are_idempotent,
        distance_is_a_metric,
        exp_inverts_log,
        log_inverts_exp,
        geodesics_have_constant_speed,
        derivatives_match_the_geometry,
        transport_is_a_linear_isometry,
        transport_follows_the_geodesic,
        ladders_converge_to_transport,
        batches_match_their_items,
        shape_ignores_similarities,
    )
}
