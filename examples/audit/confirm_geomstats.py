"""Each fault of geomstats that docs/audit.md lists, shown on its NumPy backend with nothing else."""

import logging
import math

import numpy as np
from faults import wrong
from geomstats.geometry.hyperboloid import Hyperboloid
from geomstats.geometry.hypersphere import Hypersphere
from geomstats.geometry.poincare_ball import PoincareBall
from geomstats.geometry.pre_shape import PreShapeSpace

logging.disable(logging.WARNING)
np.seterr(all="ignore")
norm, rng = np.linalg.norm, np.random.default_rng(0)


def shapes(k, m):
    total = PreShapeSpace(k, m)
    total.equip_with_group_action("rotations")
    total.equip_with_quotient()
    return total, total.quotient


total, kendall = shapes(4, 3)
for space in (Hypersphere(3), total, kendall):
    name = type(space.metric).__name__
    xs = space.projection(rng.standard_normal((50, *space.shape)))
    wrong(f"{name} greatest dist(x, x)", space.metric.dist(xs, xs).max(), 0)
    if space is not kendall:
        wrong(f"{name} least length of log(-x, x)", min(norm(space.metric.log(-x, x)) for x in xs), math.pi)

uncentred = np.ones((4, 3)) / 12**0.5
x = xs[0]
for space in (total, kendall):
    name = type(space.metric).__name__
    wrong(f"{name} accepts an uncentred point", space.belongs(uncentred), False)
    wrong(f"{name} accepts a translation as tangent", space.is_tangent(uncentred, x), False)

wrong("Kendall dim for 4 landmarks in 3D", kendall.dim, 5)
flat = total.projection(rng.standard_normal((50, 4, 3)) * [1, 1, 0])
aligned = total.fiber_bundle.align(xs, flat)
wrong(
    "Kendall mirror images among 50 aligned to planar shapes",
    (kendall.metric.dist(aligned, xs) > 1e-6).sum(),
    0,
)
gap = kendall.metric.dist(kendall.metric.exp(kendall.metric.log(xs, flat), flat), xs).max()
wrong("Kendall greatest gap from the end of such a geodesic to its target", gap, 0)


def frame(total, x):
    """Two horizontal vectors."""
    vectors = total.to_tangent(rng.standard_normal((2, *x.shape)), x)
    return [total.fiber_bundle.horizontal_projection(v, x) for v in vectors]


plane, triangles = shapes(3, 2)
x = plane.projection(rng.standard_normal((3, 2)))
wrong("Kendall curvature of planar triangles", triangles.metric.sectional_curvature(*frame(plane, x), x), 4)


def bianchi(x):
    """The cyclic sum, relative to its terms."""
    u, v, w = (frame(total, x)[0] for _ in range(3))
    terms = [kendall.metric.curvature(*three, x) for three in ((u, v, w), (v, w, u), (w, u, v))]
    return norm(sum(terms)) / max(map(norm, terms))


flattened = total.projection(rng.standard_normal((20, 4, 3)) * [1, 1, 1e-10] @ np.linalg.qr(xs[2, :3])[0])
wrong("Kendall worst Bianchi sum on 20 nearly planar shapes", max(map(bianchi, flattened)), 0)

x, y = xs[:2]
v = frame(total, x)[0]
moved = kendall.metric.parallel_transport(v, x, end_point=y)
wrong("Kendall length after transport, relative", norm(moved) / norm(v), 1)
wrong("Kendall transport is horizontal at end_point", total.fiber_bundle.is_horizontal(moved, y, 1e-3), True)

space = Hyperboloid(3)
xs = space.from_coordinates(rng.standard_normal((200, 3)), "intrinsic")
vs = space.to_tangent(rng.standard_normal((200, 4)), xs)
near = space.metric.exp(1e-9 * vs, xs)
wrong("Hyperboloid worst dist of steps of 1e-9", space.metric.dist(xs, near).max(), 1e-9)
moved = space.metric.parallel_transport(vs, xs, end_point=space.metric.exp(0 * vs, xs))
wrong("Hyperboloid NaNs in 200 transports over no distance", np.isnan(moved).any(1).sum(), 0)

space = PoincareBall(2)
wrong("PoincareBall norm of projection([-3, 0])", norm(space.projection(np.array([-3.0, 0]))), 1)
batch = np.array([[-0.5, 0], [3, 0]])
wrong("PoincareBall projection of -0.5 beside an outside point", space.projection(batch)[0, 0], -0.5)
step = np.array([1e-9, 0])
wrong("PoincareBall exp of a step of 1e-9 from zero", space.metric.exp(step, 0 * step)[0], 1e-9)
wrong("PoincareBall dist of that step", space.metric.dist(step, 0 * step), 2e-9)
