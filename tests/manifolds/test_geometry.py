"""Results checked against independent computations."""

import math

import numpy as np
import pytest
import scipy.linalg
import torch

import geo_skeleton as gk
from geo_skeleton.manifolds import helmert, helmert_inverse
from geo_skeleton.manifolds._formulas import pairwise

from .conftest import close, sample


@pytest.mark.parametrize("k", [2, 3, 25])
def test_helmert(k):
    x = torch.randn(4, k, 3, dtype=torch.float64)
    close(helmert(x), -torch.from_numpy(scipy.linalg.helmert(k)) @ x)
    close(helmert_inverse(helmert(x)), x - x.mean(-2, keepdim=True))


def test_curvature_is_the_holonomy_of_a_small_loop(manifold):
    x, y, w = sample(manifold)
    u, v = manifold.logmap(x, y), manifold.proju(x, torch.randn_like(x))

    def turn(t):
        a, b = manifold.expmap(x, t * u), manifold.expmap(x, t * v)
        return (manifold.transp(b, x, manifold.transp(a, b, manifold.transp(x, a, w))) - w) * (-2 / t**2)

    close((turn(1e-4) + turn(-1e-4)) / 2, manifold.curvature(x, u, v, w), 1e-5)
    area2 = u.square().sum() * v.square().sum() - (u * v).sum() ** 2
    close(manifold.sectional_curvature(x, u, v), (manifold.curvature(x, u, v, v) * u).sum() / area2)


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("n", [2, 3, 4, 7])
@pytest.mark.parametrize("angle", [0, 1e-9, 1, math.pi - 1e-5, math.pi - 1e-8, math.pi - 1e-12, math.pi])
def test_rotation_logs_up_to_a_half_turn(n, angle):
    group = gk.SpecialOrthogonal(n)
    x, axes, _ = sample(group, 20)
    generator = np.zeros((n, n))
    generator[0, 1] = angle
    if n > 3:
        generator[2, 3] = angle if n == 4 else 0.5
    generator -= generator.T
    y = x @ axes @ torch.from_numpy(scipy.linalg.expm(generator)) @ axes.mT
    close(group.dist(x, y), np.linalg.norm(generator))
    close(group.expmap(x, group.logmap(x, y)), y)
    close(group.expmap(x.float(), group.logmap(x.float(), y.float())), y, 1e-6)


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("m", [1, 2, 3])
def test_the_antipode_has_a_valid_log_and_transport(m):
    sphere = gk.PreShapeSpace(5, m)
    x, _, v = sample(sphere, 10)
    log, carried = sphere.logmap(x, -x), sphere.transp(x, -x, v)
    close(sphere.norm(x, log), math.pi)
    close(sphere.proju(x, log), log)
    close(sphere.norm(x, carried), sphere.norm(x, v))
    close(sphere.proju(x, carried), carried)


@pytest.mark.parametrize("k, m", [(3, 3), (3, 5), (4, 4), (4, 7), (9, 7)])
def test_shapes_in_a_larger_space(k, m):
    """With room to turn over, mirror images are one shape, and the distance follows from singular values."""
    space = gk.KendallShapeSpace(k, m)
    x, y, v = sample(space, 6)
    values = torch.linalg.svdvals(y.mT @ x)
    values[:, -1] *= torch.linalg.det(y.mT @ x).sign()
    close(space.dist(x, y).cos(), values.sum(-1))
    close(space.transp(y, x, space.transp(x, y, v)), v, 1e-11)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("spread", [1e-6, 0.03, 10])
def test_cdist_equals_dist(manifold, dtype, spread, monkeypatch):
    monkeypatch.setattr(pairwise, "_BLOCK", 1000)  # several blocks each way
    x = sample(manifold, dtype=dtype)[0]
    xs, ys = (manifold.projx(x + spread * torch.randn(n, *x.shape, dtype=dtype)) for n in (301, 270))
    ys[:5], ys[5:10], ys[10] = xs[:5], manifold.projx(-xs[:5]), math.nan
    expected = manifold.dist(xs[:, None], ys)
    atol = 64 * torch.finfo(dtype).eps
    torch.testing.assert_close(manifold.cdist(xs, ys), expected, atol=atol, rtol=0, equal_nan=True)
    monkeypatch.undo()
    torch.testing.assert_close(manifold.cdist(xs, ys), expected, atol=atol, rtol=0, equal_nan=True)


def test_cdist_batches_and_gradients(manifold):
    xs, ys = sample(manifold, 2, 1, 4)[0], sample(manifold, 3, 5)[0]
    close(manifold.cdist(xs, ys), manifold.dist(xs[..., None, :, :], ys[:, None]))
    assert manifold.cdist(xs[0, 0, :0], ys[0]).shape == (0, 5)
    inputs = (xs.requires_grad_(), ys.requires_grad_())
    assert torch.autograd.gradcheck(manifold.cdist, inputs, fast_mode=True)
    assert torch.autograd.gradgradcheck(manifold.cdist, inputs, fast_mode=True)


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("k, m", [(3, 3), (3, 4), (6, 4), (3, 6), (3, 7)])
@pytest.mark.parametrize("thinness", [1, 1e-2, 1e-4, 1e-7])
def test_transport_between_turned_copies_of_a_thin_shape(k, m, thinness):
    space = gk.KendallShapeSpace(k, m)
    axes, turn, _ = sample(gk.SpecialOrthogonal(m), 100)
    x = torch.randn(100, k, m, dtype=torch.float64)
    x[..., 1:] *= thinness
    x = space.projx(x @ axes)
    v = space.proju(x, torch.randn_like(x))
    carried = space.transp(x, x @ turn, v)
    extent = torch.linalg.svdvals(x)[:, 1]
    assert (space.norm(x, carried - v @ turn) * extent).max() < 64 * torch.finfo(x.dtype).eps * v.norm(
        dim=(1, 2)
    ).max()


@pytest.mark.parametrize("angle", [0.045, 2, 100])
def test_exp_of_one_large_rotation(angle):
    eye = torch.eye(6, dtype=torch.float64)
    turned = gk.SpecialOrthogonal(6).expmap(
        eye, angle * (eye[0, :, None] * eye[1] - eye[1, :, None] * eye[0])
    )
    close(turned[0, :2], [math.cos(angle), math.sin(angle)])
