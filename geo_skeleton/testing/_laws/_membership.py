"""The membership checks, and the points that a manifold makes."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from scipy import stats
from torch import Tensor

from ...manifolds import QuotientSpace, helmert_inverse
from .._geomstats import seeded
from .._law import Laws
from .._probe import Claim, Probe
from .._subject import CannotRun, Raised, describe

laws = Laws()


def _method(p: Probe, name: str) -> Callable[..., Any]:
    """The bare method, which turns an exception into a verdict."""
    if not hasattr(p.subject.methods, name):
        raise p.subject.lacks(name)

    def call(*arguments: Any, **options: Any) -> Any:
        try:
            return getattr(p.subject.methods, name)(*arguments, **options)
        except NotImplementedError:
            raise p.subject.lacks(name) from None
        except Exception as error:
            raise Raised(describe(name, error)) from error

    return call


def _accepts(p: Probe, name: str, *arguments: Tensor, **options: Any) -> bool:
    """The answer of a `check_` method, or whether an `assert_` method lets its arguments pass."""
    try:
        answer = _method(p, name)(*(argument.clone() for argument in arguments), **options)
    except Raised as error:
        if name.startswith("assert") and isinstance(error.__cause__, ValueError):
            return False
        raise
    return name.startswith("assert") or bool(answer[0] if options.get("explain") else answer)


def _answers(p: Probe, name: str, tolerance: Tensor, *arguments: Tensor, **options: Any) -> Tensor:
    rows = zip(tolerance.flatten().tolist(), *arguments, strict=True)
    return torch.tensor([_accepts(p, name, *row, atol=atol, rtol=atol, **options) for atol, *row in rows])


def _refusals(
    p: Probe, name: str, tolerance: Tensor, *arguments: Tensor, when: Tensor, **options: Any
) -> Tensor:
    """Asks only about the rows of `when`, since others may hold anything."""
    refused, rows = torch.ones(len(p.rows), dtype=torch.bool), when.flatten()
    refused[rows] = ~_answers(p, name, tolerance[rows], *(a[rows] for a in arguments), **options).bool()
    return refused


def _tolerances(p: Probe, name: str) -> Iterator[Tensor]:
    """geoopt's default and a strict one, or as near to them as the rounding of the point allows."""
    size, condition = p.size(p.x), p.sample.condition[p.rows]
    rounding = p.sample.ulps[p.rows] * p.eps * size**2 * p.magnification
    if "vector" in name:
        rounding = rounding * condition.nan_to_num(posinf=1) * p.size(p.a)
    # geomstats adds a relative tolerance that its caller cannot set.
    for level in (1e-5, 1e-10) if p.eps < 1e-10 and not p.subject.is_geomstats else (1e-5,):
        yield rounding.nan_to_num(1, 1).clamp_min(level)


def _point_check(p: Probe, name: str, **options: Any) -> Iterator[Claim]:
    x, size, g = p.x, p.size(p.x), p.g
    for tolerance in _tolerances(p, name):
        yield p.true(f"{name} accepts a point", _answers(p, name, tolerance, x, **options))
        if not p.has("projx"):
            continue
        # Each way off may break one constraint alone. Both sides must be off, or x is only near a boundary.
        step = (1000 * tolerance).clamp_max(0.3) * size
        sideways = g - x * p.dot(x, g) / p.dot(x, x).clamp_min(p.eps)
        for away in (g, x / size, sideways):
            pair = torch.stack([x + step * away, x - step * away])
            if away is sideways:
                pair = pair * p.length(x) / p.length(pair)
            off = (p.length(p.projx(pair) - pair) > 100 * tolerance * size).all(0)
            yield p.true(
                f"{name} refuses what projx moves",
                _refusals(p, name, tolerance, pair[0], when=off, **options),
                off,
            )
    if p.has("projx"):
        tolerance = next(_tolerances(p, name))
        mirrored = torch.cat([x[..., :-1], -x[..., -1:]], -1) if p.ndim else -x
        for far in (-x, mirrored, 4 * size * g):
            off = p.length(p.projx(far) - far) > (0.1 + 100 * tolerance) * p.size(far)
            if far is not mirrored and not p.subject.model and p.has("dist"):
                # projx may only choose between two representatives of one point.
                kept, close = p.projx(far), p.eps**0.25
                off &= ~((p.dist(far, kept).abs() < close) & ((p.length(far) - p.length(kept)).abs() < close))
            yield p.true(
                f"{name} refuses what is far off",
                _refusals(p, name, tolerance, far, when=off, **options),
                off,
            )
            if off.any() and not options:
                mixed = torch.stack([x, far, x], 1)
                yield p.true(
                    f"{name} refuses a batch with one bad item",
                    _refusals(p, name, tolerance, mixed, when=off),
                    off,
                )


def _vector_check(p: Probe, name: str, **options: Any) -> Iterator[Claim]:
    x, a, regular = p.x, p.a, p.reach.isfinite()
    # What proju removes of each of these may break one constraint alone.
    normals = [
        g - p.tangent_part(x, g) for g in (p.g, x / p.size(x), torch.ones_like(x) / x[0].numel() ** 0.5)
    ]
    if hasattr(p.subject.model, "k_landmarks"):
        turning = x @ (p.g.mT @ p.h - p.h.mT @ p.g)
        normals.append(turning - p.proju(x, turning))
    for tolerance in _tolerances(p, name):
        yield p.true(
            f"{name} accepts a tangent vector", _answers(p, name, tolerance, x, a, **options), regular
        )
        for normal in normals:
            off = regular & (p.length(normal) > 1e-2) & (tolerance < 1e-2)
            u = a + normal / p.length(normal) * 1000 * tolerance * p.size(a)
            yield p.true(
                f"{name} refuses what proju moves",
                _refusals(p, name, tolerance, x, u, when=off, **options),
                off,
            )


@laws("membership_is_checked", "check_point_on_manifold", singular=True, most=25)
def check_point_on_manifold_tells_points(p: Probe) -> Iterator[Claim]:
    yield from _point_check(p, "check_point_on_manifold")


@laws("membership_is_checked", "check_vector_on_tangent", singular=True, most=25)
def check_vector_on_tangent_tells_vectors(p: Probe) -> Iterator[Claim]:
    yield from _vector_check(p, "check_vector_on_tangent")


@laws(
    "membership_is_checked", "assert_check_point_on_manifold check_point_on_manifold", singular=True, most=4
)
def other_forms_of_the_point_check_agree(p: Probe) -> Iterator[Claim]:
    yield from _point_check(p, "assert_check_point_on_manifold")
    yield from _point_check(p, "check_point_on_manifold", explain=True)


@laws(
    "membership_is_checked", "assert_check_vector_on_tangent check_vector_on_tangent", singular=True, most=4
)
def other_forms_of_the_vector_check_agree(p: Probe) -> Iterator[Claim]:
    yield from _vector_check(p, "assert_check_vector_on_tangent")
    yield from _vector_check(p, "check_vector_on_tangent", explain=True)


@laws(
    "membership_is_checked",
    "check_point check_vector assert_check_point assert_check_vector",
    singular=True,
    most=1,
)
def shapes_are_checked(p: Probe) -> Iterator[Claim]:
    x, axes = p.x[0], p.subject.methods.ndim
    wrong = [x.new_zeros((2,) * (axes - 1))] if axes > 1 else []
    if p.subject.is_ours:
        wrong += [x[1:], x[:, 1:]]
    for name in ("check_point", "check_vector", "assert_check_point", "assert_check_vector"):
        yield p.true(
            f"{name} accepts the shape of a point", _accepts(p, name, x) and _accepts(p, name, x[None])
        )
        yield p.true(f"{name} refuses another shape", not any(_accepts(p, name, array) for array in wrong))


def _made(p: Probe, name: str, count: int, seed: int = 0) -> Tensor:
    dtype, own = p.x.dtype, getattr(p.subject.methods, "dtype", None)
    with seeded(seed):
        try:
            return _method(p, name)(count, *p.subject.shape, dtype=dtype).detach().as_subclass(Tensor)
        except Raised:
            if own in (None, dtype):
                raise
            raise CannotRun(
                f"{name} makes points only in {own}, the dtype of the parameters", False
            ) from None


def _are_points(p: Probe, name: str, points: Tensor) -> Iterator[Claim]:
    shaped = points.shape == (len(p.rows) + 1, *p.subject.shape)
    yield p.true(f"{name} has the shape that was asked for", shaped)
    yield p.true(
        f"{name} has the dtype that was asked for", points.dtype == p.x.dtype or p.subject.is_geomstats
    )
    if shaped and p.has("projx"):
        yield p.on_manifold(f"{name} is on the manifold", p.unperturbed(points.to(p.x.dtype)))


@laws("points_are_made_on_the_manifold", "random", singular=True)
def random_draws_points(p: Probe) -> Iterator[Claim]:
    count = len(p.rows) + 1
    points = _made(p, "random", count)
    yield from _are_points(p, "random", points)
    varies = not torch.equal(points, _made(p, "random", count, seed=1)) and bool((points != points[:1]).any())
    yield p.true("random varies", varies, p.length(p.a) > 0)


@laws("points_are_made_on_the_manifold", "random", singular=True, most=1)
def random_is_uniform(p: Probe) -> Iterator[Claim]:
    p.only(p.subject.is_ours, "only our manifolds promise it")
    p.only(p.subject.model.dim, "it has no room to vary")
    count, rng = 4000, np.random.default_rng(0)
    if hasattr(p.subject.model, "k_landmarks"):
        reference = rng.standard_normal((count, *p.subject.shape))
        reference -= reference.mean(1, keepdims=True)
        if not p.subject.keeps_size:
            reference /= np.linalg.norm(reference, axis=(1, 2), keepdims=True)
    else:
        reference = stats.special_ortho_group.rvs(p.subject.model.n, count, rng)
    drawn = _made(p, "random", count).double().reshape(count, -1).numpy()
    size = drawn.shape[1]
    views = np.concatenate([np.eye(size)[[0, -1]], rng.standard_normal((6, size))])
    test = stats.ks_2samp(views @ drawn.T, views @ reference.reshape(count, -1).T, axis=1, method="asymp")
    yield p.true("random is uniform", bool(test.pvalue.min() > 1e-9))


def _only_compact(p: Probe) -> None:
    p.only(p.subject.is_ours and p.subject.model.compact, "it promises no finite volume")


@laws("points_are_made_on_the_manifold", "random_uniform", singular=True)
def random_uniform_draws_points(p: Probe) -> Iterator[Claim]:
    _only_compact(p)
    yield from _are_points(p, "random_uniform", _made(p, "random_uniform", len(p.rows) + 1))


@laws("points_are_made_on_the_manifold", "random_uniform log_volume", singular=True, most=1)
def uniform_points_fill_the_volume(p: Probe) -> Iterator[Claim]:
    """Over uniform y, E[q(log y) / density] is 1 / volume for a density q of the vectors at x."""
    _only_compact(p)
    model, count = p.subject.model, min(60_000, 10**6 // p.x[0].numel())
    p.only(model.dim > 1, "it has too few dimensions")
    k, m = model.point_shape
    x, radius = torch.eye(k, m, dtype=torch.float64), 3.0
    if hasattr(model, "k_landmarks"):
        x, radius = model.projx(helmert_inverse(x[:-1])), 1.5
    if isinstance(model, QuotientSpace):
        # Its axes are equal. The cut locus lies where two of them vanish, or one if it can turn over.
        radius = 0.75 * math.asin(min(1, (1 if model.reflections or k <= m else 2) / min(k - 1, m)) ** 0.5)
    logs = model.logmap(x, _made(p, "random_uniform", count).double())
    inside = model.norm(x, logs) < radius
    ball = model.dim / 2 * math.log(math.pi * radius**2) - math.lgamma(model.dim / 2 + 1)
    terms = (model.log_volume() - ball - model.log_volume_density(x, logs)).exp().where(inside, 0)
    p.only(inside.sum() >= 30, "too few points fall near its centre")
    fits = (terms.mean() - 1).abs() < 6 * terms.std() / count**0.5
    yield p.true("random_uniform fills log_volume evenly", fits)


@laws("points_are_made_on_the_manifold", "origin", singular=True, most=2)
def origin_is_a_fixed_point(p: Probe) -> Iterator[Claim]:
    count = len(p.rows) + 1
    points = _made(p, "origin", count)
    yield from _are_points(p, "origin", points)
    yield p.true("origin is the same each time", torch.equal(points, _made(p, "origin", count, seed=1)))


@laws("points_are_made_on_the_manifold", "pack_point unpack_tensor", singular=True, most=2)
def packing_undoes_unpacking(p: Probe) -> Iterator[Claim]:
    parts = _method(p, "unpack_tensor")(p.x.clone())
    packed = _method(p, "pack_point")(*(parts if isinstance(parts, tuple) else [parts]))
    yield p.true("pack_point undoes unpack_tensor", torch.equal(packed, p.x))
