"""Derivatives, layouts, `torch.func` and torch's compilers."""

import pytest
import torch

import geo_skeleton as gk

from .conftest import close, sample

OPERATIONS = {
    "projx": lambda m, x, y, v: m.projx(x),
    "proju": lambda m, x, y, v: m.proju(x, y),
    "retr": lambda m, x, y, v: m.retr(x, v),
    "expmap": lambda m, x, y, v: m.expmap(x, v),
    "logmap": lambda m, x, y, v: m.logmap(x, y),
    "dist": lambda m, x, y, v: m.dist(x, y),
    "norm": lambda m, x, y, v: m.norm(x, v) + m.inner(x, v, y),
    "geodesic": lambda m, x, y, v: m.geodesic(v[..., 0, 0], x, y),
    "transp": lambda m, x, y, v: m.transp(x, y, v),
    "curvature": lambda m, x, y, v: m.sectional_curvature(x, y, v),
    "ladder": lambda m, x, y, v: gk.pole_ladder(m, x, y, v, n_rungs=2),
}


def check_derivatives(manifold, name):
    """On the manifold, since a method's values off SO(n) mean nothing."""
    x, y, v = sample(manifold, 2)
    inputs = [t.requires_grad_() for t in (x, manifold.geodesic(0.2, x, y)[0], v)]

    def function(x, y, v):
        return OPERATIONS[name](manifold, manifold.projx(x), manifold.projx(y), v)

    assert torch.autograd.gradcheck(function, inputs, fast_mode=True, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(function, inputs, fast_mode=True)


@pytest.mark.parametrize("name", OPERATIONS)
def test_two_derivatives(manifold, name):
    check_derivatives(manifold, name)


@pytest.mark.parametrize("name", ["logmap", "transp"])
@pytest.mark.parametrize(
    "other",
    [
        gk.KendallShapeSpace(4, 2),
        gk.KendallShapeSpace(8, 6),
        gk.SpecialOrthogonal(2),
        gk.SpecialOrthogonal(6),
    ],
)
def test_two_derivatives_in_other_dimensions(other, name):
    check_derivatives(other, name)


@pytest.mark.parametrize("n", [3, 6])
def test_rotations_are_smooth_at_the_identity(n):
    group, eye = gk.SpecialOrthogonal(n), torch.eye(n, dtype=torch.float64)
    a = sample(group)[0]
    a = a - a.T
    second = torch.func.grad(torch.func.grad(lambda t: group.dist2(eye, group.expmap(eye, t * a))))
    close(second(torch.tensor(0.0, dtype=torch.float64)), 2 * a.square().sum(), 1e-12)


def test_every_way_to_a_hessian_agrees():
    space = gk.KendallShapeSpace(4, 3)
    x, y, _ = sample(space)
    jacrev, jacfwd = torch.func.jacrev, torch.func.jacfwd

    def function(x):
        return space.dist2(x, y)

    expected = torch.autograd.functional.hessian(function, x)
    close(torch.autograd.functional.hessian(function, x, vectorize=True), expected, 1e-11)
    for outer, inner in [(jacrev, jacrev), (jacfwd, jacrev), (jacrev, jacfwd), (jacfwd, jacfwd)]:
        close(outer(inner(function))(x), expected, 1e-11)


@pytest.mark.parametrize("name", OPERATIONS)
def test_layouts(manifold, name):
    def run(*tensors):
        return OPERATIONS[name](manifold, *tensors)

    x, y, v = sample(manifold, 3, 5)
    expected = run(x, y[0].expand_as(x).clone(), v)
    close(run(x.mT.contiguous().mT, y[0], torch.stack([v, v], -2)[..., 0, :]), expected)
    close(run(x.transpose(0, 1), y[0, :, None], v.transpose(0, 1)).transpose(0, 1), expected)
    close(torch.func.vmap(run, (1, 0, 1), 1)(x, y[0], v), expected)
    assert torch.equal(run(x[1, 2], y[0, 2], v[1, 2]), expected[1, 2])
    assert run(x[:0], y[0], v[:0]).shape == expected[:0].shape


def test_per_item_gradients(manifold):
    x, y, _ = sample(manifold, 4)
    gradient = torch.func.vmap(torch.func.grad(manifold.dist2))(x, y)
    close(manifold.egrad2rgrad(x, gradient), -2 * manifold.logmap(x, y), 1e-12)


def test_compile():
    space = gk.KendallShapeSpace(5, 3)

    def loss(x, y, v):
        return (space.transp(x, y, v) * space.logmap(y, x)).sum() + space.cdist(x, y).sum()

    compiled = torch.compile(loss, fullgraph=True, backend="aot_eager")
    for n in (2, 3):
        inputs = [t.requires_grad_() for t in sample(space, n)]
        close(compiled(*inputs), loss(*inputs))
        gradients = [torch.stack(torch.autograd.grad(f(*inputs), inputs)) for f in (compiled, loss)]
        close(*gradients, 1e-11)


@pytest.mark.parametrize("transform", [torch.func.vmap, lambda f: torch.func.vmap(torch.func.grad(f))])
def test_compile_around_a_transform(transform):
    space = gk.KendallShapeSpace(5, 3)
    x, y, _ = sample(space, 4)
    function = transform(lambda x, y: space.dist2(x, y))
    close(torch.compile(function, backend="aot_eager")(x, y), function(x, y))
