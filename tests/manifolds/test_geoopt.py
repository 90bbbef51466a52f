"""The manifolds inside geoopt's optimizers and wrappers."""

from functools import partial

import geoopt
import pytest
import torch

import geo_skeleton as gk

from .conftest import close, sample

OPTIMIZERS = {
    "adam": partial(geoopt.optim.RiemannianAdam, lr=0.05, stabilize=10),
    "momentum": partial(geoopt.optim.RiemannianSGD, lr=0.05, momentum=0.8),
    "line search": geoopt.optim.RiemannianLineSearch,
}


def minimise(manifold, start, target, optimizer):
    point = geoopt.ManifoldParameter(start.clone(), manifold=manifold)
    steps = OPTIMIZERS[optimizer]([point])

    def closure():
        steps.zero_grad()
        loss = manifold.dist2(point, target).sum()
        loss.backward()
        return loss.item()

    for _ in range(1000):
        steps.step(closure)
        manifold.assert_check_point_on_manifold(point.detach(), atol=1e-12, rtol=0)
        if closure() < 1e-8:
            break
    return manifold.dist(point, target).max()


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_optimizers_converge_on_the_manifold(manifold, optimizer):
    x, y, _ = sample(manifold, 3)
    assert minimise(manifold, x, y, optimizer) < 1e-3


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_product(optimizer):
    space, group = gk.KendallShapeSpace(5, 3), gk.SpecialOrthogonal(3)
    product = geoopt.ProductManifold((space, (5, 3)), (group, (3, 3)))
    x, y = (product.projx(torch.randn(2, 24, dtype=torch.float64)) for _ in range(2))
    close(product.dist(product.expmap(x, product.logmap(x, y)), y), 0, 1e-7)
    assert minimise(product, x, y, optimizer) < 1e-3


def test_scaled(manifold):
    scaled = geoopt.Scaled(manifold, 2.0)
    x, y, v = sample(manifold, 3)
    u = scaled.logmap(x, y)
    close(scaled.dist(x, y), 2 * manifold.dist(x, y))
    close(scaled.cdist(x, y), 2 * manifold.cdist(x, y))
    close(scaled.sectional_curvature(x, u, v), manifold.sectional_curvature(x, u, v) / 4)
    close(manifold.dist(scaled.expmap(x, u), y), 0)
    assert minimise(scaled, x, y, "momentum") < 1e-3


def test_retraction_survives_a_step_that_is_not_tangent(manifold):
    x = sample(manifold, 5)[0]
    for step in (100 * torch.randn_like(x), -x):
        y, v = manifold.retr_transp(x, step, step)
        manifold.assert_check_point_on_manifold(y, atol=1e-12, rtol=0)
        manifold.assert_check_vector_on_tangent(y, v, atol=1e-10, rtol=0)


def test_random_points_are_uniform():
    turns = gk.SpecialOrthogonal(3).random(20_000, 3, 3, dtype=torch.float64)
    trace = turns.diagonal(dim1=1, dim2=2).sum(1)
    close(torch.stack([trace.mean(), trace.square().mean()]), [0, 1], 0.04)
    # Triangles fill a sphere of radius 1/2, so by Archimedes cos 2d is uniform.
    triangles = gk.KendallShapeSpace(3, 2)
    points = triangles.random(20_000, 3, 2, dtype=torch.float64)
    heights = (2 * triangles.dist(points[0], points)).cos()
    close(heights.sort().values, torch.linspace(-1, 1, 20_000), 0.03)


@pytest.mark.parametrize("ladder, error", [(gk.pole_ladder, 1e-6), (gk.schild_ladder, 1e-3)])
def test_ladders_on_geoopt_manifolds(ladder, error):
    a, b, c = 0.3 * torch.randn(3, 4, 3, dtype=torch.float64)
    for manifold in (
        geoopt.Sphere(),
        geoopt.PoincareBall().double(),
        geoopt.Euclidean(),
        geoopt.Euclidean(1),
    ):
        x, y = manifold.projx(a), manifold.projx(b)
        v = manifold.proju(x, c)
        expected = manifold.transp(x, y, v)
        if isinstance(manifold, geoopt.Sphere):  # its `transp` only projects
            expected = v - (x + y) * (y * v).sum(-1, keepdim=True) / (1 + (x * y).sum(-1, keepdim=True))
        close(ladder(manifold, x, y, v, n_rungs=20), expected, error)
