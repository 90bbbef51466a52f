"""The geometry's derivatives, wide shapes and ladder stay on kernels, and agree with the tensor path."""

from contextlib import contextmanager
from functools import partial
from unittest import mock

import pytest
import torch
from torch.func import grad, jacfwd, jvp

import geo_skeleton as gk
from geo_skeleton._fuse import Fused, Operation, careful, doubt, fused, identity, iterate

from ..manifolds.conftest import close


@contextmanager
def kernels_only():
    with mock.patch.object(Operation, "on_tensors", side_effect=AssertionError("this ran on tensors")):
        yield


def agree(job, tolerance=1e-11):
    """Item by item, relative to the item's largest entry."""
    with kernels_only():
        actual = job()
    with mock.patch.object(Fused, "launch", return_value=None):
        expected = job()
    scale = expected.flatten(1).abs().amax(1, keepdim=True).clamp(min=1)
    close((actual - expected).flatten(1) / scale, 0, tolerance)


def shapes(k, m, awkward=True):
    """Points x and y and two vectors. Some pairs are equal, thin, flat, mirrored or tiny."""
    x, y, u, v = torch.randn(4, 11, k, m, dtype=torch.float64)
    y[0] = x[0]
    if awkward:
        x[1, :, 1:] *= 1e-2
        x[2, :, -1] = y[2, :, -1] = 0
        y[3] = x[3] + 0.1 * y[3]
        y[3, :, 0] *= -1
        x[4], y[4], u[4], v[4] = (1e-18 * a[4] for a in (x, y, u, v))
        x[5, :, 1:] *= 1e-2
        y[5, :, 1:] *= 1e-2
    return x, y, u, v


@pytest.mark.parametrize("m, name", [(3, "dist2"), (3, "logmap"), (6, "dist2")])
def test_hessian_vector_products(m, name):
    x, y, u, v = shapes(9, m)
    u[4] *= 1e-18
    method = getattr(gk.KendallShapeSpace(9, m), name)
    weight = 1 if name == "dist2" else torch.randn_like(v)
    agree(lambda: jvp(grad(lambda x: (weight * method(x, y)).sum()), (x,), (u,))[1], 1e-9)


def test_float32_second_derivatives_are_computed_in_float64():
    x, y, u, _ = (1e-12 * a.float() for a in shapes(9, 3, awkward=False))

    def product(x, y, u):
        return jvp(grad(lambda x: gk.KendallShapeSpace(9, 3).dist2(x, y).sum()), (x,), (u,))[1]

    with kernels_only():
        single, double = product(x, y, u), product(x.double(), y.double(), u.double())
    torch.testing.assert_close(single, double.float(), rtol=1e-6, atol=1e-6 * double.abs().max())


def test_the_tangent_of_a_distance_matrix():
    space, (x, y, u, v) = gk.KendallShapeSpace(5, 2), shapes(5, 2, awkward=False)
    with kernels_only():
        actual = jvp(space.cdist, (x[1:4], y), (u[1:4], v))[1]
    close(actual, jvp(space.dist, (x[1:4, None], y), (u[1:4, None], v))[1])


def test_a_third_derivative_runs_on_tensors():
    @fused("()->()", name="cube")
    def cube(x):
        return x**3

    assert jacfwd(grad(jacfwd(cube)))(torch.tensor(2.0)) == 6


def test_the_backward_pass_of_the_mean():
    points = (torch.randn(9, 3) + 0.2 * torch.randn(12, 9, 3)).double().requires_grad_()
    space, seed = gk.KendallShapeSpace(9, 3), torch.randn(9, 3, dtype=torch.float64)
    agree(lambda: torch.autograd.grad(gk.frechet_mean(space, points), points, seed)[0], 1e-10)


@pytest.mark.parametrize("k, m", [(9, 4), (9, 7), (20, 16), (7, 7)])
def test_wide_shapes(k, m):
    space, (x, y, u, _) = gk.KendallShapeSpace(k, m), shapes(k, m)
    agree(lambda: space.logmap(x, y))
    agree(lambda: space.expmap(x, 0.1 * u))
    assert torch.equal(space.logmap(x[7], y[7]), space.logmap(x, y)[7])


def test_wide_gradients_and_groups():
    space, (x, y, u, v) = gk.KendallShapeSpace(9, 7), shapes(9, 7, awkward=False)
    agree(lambda: grad(lambda x: (v * (space.logmap(x, y) + space.proju(x, u))).sum())(x))
    agree(lambda: gk.KendallShapeSpace(9, 7, reflections=True).align(x, y))
    group = gk.SpecialOrthogonal(7)
    agree(lambda: group.expmap(group.projx(x[:, :7]), u[:, :7]))


def test_a_tiny_shape_is_fitted_to_rounding():
    space, (x, y, _, _) = gk.KendallShapeSpace(9, 4), shapes(9, 4, awkward=False)
    close(space.logmap(1e-20 * x, 1e-20 * y), space.logmap(x, y))


@pytest.mark.parametrize("m, rungs", [(2, 1), (3, 3), (3, 10), (7, 2)])
def test_the_fused_ladder_is_the_ladder(m, rungs):
    x, y, _, v = shapes(9, m)
    v[6], v[7] = 0, 1e-200 * v[7]
    v[4] *= 1e18
    ladder = partial(gk.pole_ladder, gk.KendallShapeSpace(9, m), n_rungs=rungs)
    with kernels_only():
        actual = ladder(x, y, v)
    with mock.patch("geo_skeleton.manifolds._ladders._has_a_kernel", return_value=False):
        expected = ladder(x, y, v)
    actual[7], expected[7] = 1e200 * actual[7], 1e200 * expected[7]
    close(actual, expected, 1e-10)


def test_a_doubt_inside_a_loop_is_heard(run, request):
    @fused("(m,m)->(m,m)", name="doubted")
    def doubted(a):
        def halve(a):
            doubt(a[..., :1, :1] == 2)
            return None, (0.5 * a,)

        return iterate(halve, [a], 3)[0] + careful(a) * identity(a)

    (result,) = run(doubted, [torch.tensor([1.0, 4, 16]).double()[:, None, None].expand(3, 2, 2)])
    # Where care adds as little as here, the GPU's back end takes it with every item.
    with_care = [1, 1, 1] if request.node.callspec.id == "gpu" else [0, 1, 0]
    assert (result[:, 0, 0] - result[:, 0, 1]).tolist() == with_care
