"""Jacobi fields, volume and uniform points, and transport along a geodesic that is not the shortest."""

import math
from itertools import pairwise

import geoopt
import pytest
import torch

import geo_skeleton as gk

from .conftest import close, each_space, quotients, sample

SIZES = [(3, 1), (2, 2), (3, 2), (6, 2), (2, 3), (3, 3), (5, 3), (3, 4), (7, 4), (4, 6)]
SPACES = [
    *(space for size in SIZES for space in quotients(*size)[:2]),
    *quotients(5, 3)[2:],
    gk.PreShapeSpace(4, 2),
    *(gk.SpecialOrthogonal(n) for n in (2, 3, 4, 5)),
]
COMPILED = [*quotients(5, 3)[:2], gk.PreShapeSpace(5, 3), gk.SpecialOrthogonal(3)]
LENGTHS = torch.tensor([0, 1e-9, 0.02, 0.4, 1.3, 2.5, 5], dtype=torch.float64)[:, None, None]


def geodesics(space):
    """A start, velocities of each of the lengths, and another vector."""
    x, _, w = sample(space, len(LENGTHS))
    v = space.proju(x, torch.randn_like(x))
    return x, v * LENGTHS / space.norm(x, v, keepdim=True).clamp_min(1e-3), w


def basis(space, x):
    if isinstance(space, gk.SpecialOrthogonal):
        i, j = torch.triu_indices(space.n, space.n, 1)
        planes = torch.eye(space.n).to(x)[i, :, None] * torch.eye(space.n).to(x)[j, None]
        return x[:, None] @ (planes - planes.mT) / math.sqrt(2)
    return space.tangent_basis(x)


@pytest.mark.usefixtures("on_tensors")
@each_space(*SPACES)
def test_a_jacobi_field_is_the_derivative_of_expmap(space):
    x, v, w = geodesics(space)
    difference = (space.expmap(x, v + 1e-5 * w) - space.expmap(x, v - 1e-5 * w)) / 2e-5
    close(space.jacobi_field(x, v, w), space.proju(space.expmap(x, v), difference), 1e-9)


@pytest.mark.usefixtures("on_tensors")
@each_space(*SPACES)
def test_the_density_is_the_determinant_of_the_jacobi_fields(space):
    x, v, _ = geodesics(space)
    fields = space.jacobi_field(x[:, None], v[:, None], basis(space, x)).flatten(-2)
    close(space.log_volume_density(x, v), torch.linalg.svdvals(fields).log().sum(-1), 1e-11)


@pytest.mark.usefixtures("on_tensors")
@each_space(*SPACES)
def test_transport_follows_a_geodesic_of_any_length(space):
    x, u, v = geodesics(space)
    end, carried = space.expmap_transp(x, u, v)
    close(end, space.expmap(x, u))
    if space.dim < 2:
        return
    k, m = space.point_shape
    span, smooth = torch.eye(m).to(x), space
    if isinstance(space, gk.manifolds.QuotientSpace):
        # Where a shape turns over, its geodesic is shortest only if rotations cannot turn it back.
        smooth = type(space)(k, min(m, k - 1))
        span = torch.linalg.svd(x).Vh[:, : smooth.ambient_dim]
    x, u, v = x @ span.mT, u @ span.mT, v @ span.mT
    for before, after in pairwise(smooth.expmap(x, torch.linspace(0, 1, 41).to(x)[:, None, None, None] * u)):
        v = smooth.transp(before, after, v)
    close(carried, v @ span, 1e-10)


@each_space(*COMPILED)
def test_kernels_and_their_gradients_equal_the_formulas_on_tensors(space, monkeypatch):
    inputs = [tensor.requires_grad_() for tensor in geodesics(space)]
    seed = torch.randn_like(inputs[0])

    def results():
        x, v, w = inputs
        values = [space.jacobi_field(x, v, w), *space.expmap_transp(x, v, w)]
        density = space.log_volume_density(x, v)
        return *values, density, *torch.autograd.grad((sum(values) * seed).sum() + density.sum(), inputs)

    compiled = results()
    monkeypatch.setattr("geo_skeleton._fuse.Fused.launch", lambda *_: None)
    torch.testing.assert_close(compiled, results(), atol=1e-9, rtol=1e-9)


@pytest.mark.usefixtures("on_tensors")
@each_space(*COMPILED, gk.SpecialOrthogonal(4))
def test_derivatives(space):
    def function(x, v, w):
        x = space.projx(x)
        return space.log_volume_density(x, v), space.jacobi_field(x, v, w), *space.expmap_transp(x, v, w)

    inputs = [tensor[[0, 3, 5]].requires_grad_() for tensor in geodesics(space)]
    assert torch.autograd.gradcheck(function, inputs, fast_mode=True)


def test_a_line_through_the_apex_keeps_its_velocity():
    space = gk.SizeAndShapeSpace(5, 3)
    x = sample(space)[0]
    for factor in (-1, -3):
        close(space.expmap_transp(x, factor * x, x)[1], x)


def reversible(space):
    size = (space.n,) if isinstance(space, gk.SpecialOrthogonal) else space.point_shape
    return type(space)(*size, reversible=True)


@each_space(*COMPILED)
def test_the_reversible_variant_retraces_its_step(space):
    exact = reversible(space)
    x, u, v = geodesics(space)
    y, velocity = exact.retr_transp(x, u, u)
    close(exact.retr(x, u), y)
    back = exact.retr_transp(y, -velocity, exact.transp_follow_retr(x, u, v))
    close(torch.stack(back), torch.stack([x, v]), 1e-11)
    assert "reversible=True" in repr(exact)
    geoopt.samplers.RSGLD([geoopt.ManifoldParameter(x, manifold=exact)], epsilon=0.1)
    with pytest.raises(ValueError, match="reversible"):
        geoopt.samplers.RSGLD([geoopt.ManifoldParameter(x, manifold=space)], epsilon=0.1)


def pair_product(x):
    """P(xᵀx), over the pairs of axes whose turn moves the shape."""
    k, m = x.shape[-2:]
    values = torch.linalg.eigvalsh(x.mT @ x).flip(-1)
    i, j = torch.triu_indices(m, m, 1)
    return (values[:, i] + values[:, j])[:, i < k - 1].prod(-1)


@pytest.mark.parametrize("k, m", [(3, 2), (3, 3), (4, 3), (8, 3), (5, 4)])
def test_uniform_points_are_uniform_in_the_volume(k, m, on_tensors):
    """Weighted by the volume of their orbits they are uniform on the sphere, which gives the volume too."""
    space, count = gk.KendallShapeSpace(k, m), 40_000
    x = space.random_uniform(count, k, m, dtype=torch.float64)
    orbits = pair_product(x).sqrt() * math.exp(gk.SpecialOrthogonal(m).log_volume()) / 2 ** (m * (m - 1) / 4)
    weights = orbits * math.exp(space.log_volume() - gk.PreShapeSpace(k, m).log_volume())
    n = k - 1
    moments = [
        (1, 1),
        ((x.mT @ x).square().sum((1, 2)), (n + m + 1) / (n * m + 2)),
        (x[:, 0, 0] ** 2, 1 / (k * m)),
    ]
    for values, expected in moments:
        terms = weights * values
        assert abs(terms.mean() - expected) < 4 * terms.std() / math.sqrt(count) + 1e-12


def test_known_volumes():
    volumes = [
        (gk.KendallShapeSpace(3, 2), math.pi),  # a sphere of radius 1/2
        (gk.KendallShapeSpace(3, 2, reflections=True), math.pi / 2),
        (gk.KendallShapeSpace(3, 7), math.pi / 2),
        (gk.KendallShapeSpace(6, 2), math.pi**4 / 24),  # complex projective space
        (gk.KendallShapeSpace(4, 1, reflections=True), 2 * math.pi),
        (gk.PreShapeSpace(4, 1), 4 * math.pi),
        (gk.SpecialOrthogonal(3), 8 * math.pi**2 * 2**1.5),
        (gk.SizeAndShapeSpace(3, 2), math.inf),
    ]
    for space, volume in volumes:
        assert math.exp(space.log_volume()) == pytest.approx(volume)


def test_uniform_triangles_in_a_larger_space_fill_a_hemisphere(on_tensors):
    space = gk.KendallShapeSpace(3, 5)
    points = space.random_uniform(20_000, 3, 5, dtype=torch.float64)
    heights = (2 * space.dist(torch.eye(3, 5).to(points), points)).cos()
    close(heights.sort().values, torch.linspace(0, 1, 20_000), 0.015)


def test_uniform_points_follow_their_generator_and_need_a_finite_volume():
    space = gk.KendallShapeSpace(5, 3)
    first, second = (space.random_uniform(2, 5, 3, generator=torch.Generator().manual_seed(1)) for _ in "ab")
    assert torch.equal(first, second) and first.dtype == torch.float32
    assert space.random_uniform().shape == (5, 3) and space.random_uniform(0, 5, 3).shape == (0, 5, 3)
    with pytest.raises(NotImplementedError, match="no uniform law"):
        gk.SizeAndShapeSpace(5, 3).random_uniform()
