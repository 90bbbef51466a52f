import math

import geoopt
import pytest
import torch

import geo_skeleton as gk
from geo_skeleton import nn
from geo_skeleton.errors import InputError
from geo_skeleton.manifolds import helmert

T, K = 6, 5


def motion(*batch, seed=0):
    generator = torch.Generator().manual_seed(seed)
    pose = torch.randn(K, 3, generator=generator, dtype=torch.float64)
    return pose + 0.3 * torch.randn(*batch, T, K, 3, generator=generator, dtype=torch.float64)


def preshape(x):
    x = x - x.mean(-2, keepdim=True)
    return x / x.square().sum((-2, -1), keepdim=True).sqrt()


@pytest.fixture(autouse=True)
def seeded():
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        yield


def test_projection_and_its_helmert_copy():
    x = motion(2)
    torch.testing.assert_close(nn.PreShapeProjection(K)(3 * x + 40), preshape(x))
    rows = nn.PreShapeProjection(K, helmert=True)(x)
    torch.testing.assert_close(rows, helmert(preshape(x)))
    torch.testing.assert_close(nn.LogMap(K, helmert=True)(rows), helmert(nn.LogMap(K)(x)))


@pytest.mark.parametrize("variant", nn.GTL_VARIANTS)
def test_gtl_multiplies_each_joint_by_its_matrix(variant):
    x, gtl = motion(2), nn.GeometricTransform(T, K, variant=variant).double()
    weight = gtl.weight[4] if variant.startswith("rigid") else gtl.weight[4, 2]
    torch.testing.assert_close(gtl(x)[1, 4, 2], x[1, 4, 2] @ weight)
    assert isinstance(gtl.weight, geoopt.ManifoldParameter) == variant.endswith("-constrained")
    torch.testing.assert_close(nn.GeometricTransform(T, K, variant=variant, spread=0).double()(x), x)


@pytest.mark.parametrize(("variant", "count"), list(zip(nn.DML_VARIANTS, (1, K, T, T * K), strict=True)))
def test_dml_scales_by_a_positive_alpha(variant, count):
    v, dml = motion(2), nn.DistortionMinimization(T, K, variant).double()
    assert dml.weight.numel() == count
    assert dml.weight.abs().max() < 1
    torch.testing.assert_close(dml(v) / v, dml.weight.exp().expand_as(v))


@pytest.mark.parametrize("reference", [0, 3, -1])
def test_log_map_is_equation_2(reference):
    x = preshape(motion(2))
    base = x[:, reference, None]
    angle = (x * base).sum((-2, -1), keepdim=True).clamp(max=1).acos()
    expected = (x - angle.cos() * base) / torch.sinc(angle / math.pi)
    torch.testing.assert_close(nn.LogMap(K, reference=reference)(x), expected)


@pytest.mark.parametrize("space", ["pre-shape", "shape"])
def test_transport_keeps_step_lengths_and_the_ladder_approaches_it(space):
    x, exact = motion(2), nn.Transport(K, n_rungs=None, space=space)
    v = exact(x)
    assert not v[:, 0].any()
    torch.testing.assert_close(v[:, 1:].flatten(2).norm(dim=2), exact.manifold.dist(x[:, :-1], x[:, 1:]))
    steps = exact.manifold.logmap(x[:, :-1], x[:, 1:])
    climbed = gk.pole_ladder(exact.manifold, x[:, :-1], x[:, :1], steps)
    torch.testing.assert_close(nn.Transport(K, space=space)(x)[:, 1:], climbed)
    assert (nn.Transport(K, n_rungs=16, space=space)(x) - v).abs().max() < 1e-3


@pytest.mark.parametrize("layer", [nn.LogMap, nn.Transport])
@pytest.mark.parametrize("place", [{"space": "invariant"}, {"space": "shape", "reference": "template"}])
def test_invariant_forms_ignore_the_rotation_of_every_frame(layer, place):
    x, layer = motion(2), layer(K, **place)
    layer.fit_template(motion(4, seed=1))
    turns = gk.SpecialOrthogonal(3).random(2, T, 3, 3, dtype=torch.float64)
    torch.testing.assert_close(layer(x @ turns), layer(x))
    assert (nn.LogMap(K, space="shape")(x @ turns) - nn.LogMap(K, space="shape")(x)).abs().max() > 0.01


@pytest.mark.parametrize("gap", [0.0, 7.0, math.nan])
@pytest.mark.parametrize("layer", [nn.PreShapeProjection, nn.LogMap, nn.Transport])
def test_a_dropped_frame_repeats_its_neighbour_and_an_absent_body_gives_zeros(layer, gap):
    x = motion(3)
    held = x.clone()
    held[0, 3], held[0, 0] = x[0, 2], x[0, 1]
    x[0, 3] = x[0, 0] = x[1] = gap
    result = layer(K)(x.requires_grad_())
    torch.testing.assert_close(result[::2], layer(K)(held)[::2])
    assert not result[1].any()
    assert torch.autograd.grad((result * held).sum(), x)[0].isfinite().all()


@pytest.mark.parametrize(
    ("tangent", "dml", "reference"),
    [
        (nn.LogMap, "global-homogeneous", 0),
        (nn.LogMap, "local-homogeneous", "template"),
        (nn.LogMap, "global-inhomogeneous", -2),
        (nn.Transport, "global-homogeneous", 2),
    ],
)
def test_the_fused_kernel_equals_the_layers_in_value_and_gradient(tangent, dml, reference):
    layers = torch.nn.Sequential(
        nn.PreShapeProjection(K),
        nn.GeometricTransform(T, K, variant="rigid-unconstrained"),
        tangent(K, reference=reference),
        nn.DistortionMinimization(T, K, dml),
    ).double()
    x, seed = motion(2).requires_grad_(), motion(2, seed=1)
    results = layers(x), nn.tangent_features(x, *layers)
    torch.testing.assert_close(*results)
    torch.testing.assert_close(*(torch.autograd.grad(v, [x, *layers.parameters()], seed) for v in results))


@pytest.mark.parametrize("scale", [1e-30, 1e-15, 1e15, 1e30])
def test_the_fused_kernel_takes_any_unit_in_float32(scale):
    layers = nn.PreShapeProjection(K), nn.GeometricTransform(T, K), nn.LogMap(K), None
    x, seed = motion(2).float(), motion(2, seed=1).float()
    results = nn.tangent_features(scale * x, *layers), nn.tangent_features(x, *layers)
    torch.testing.assert_close(*results)
    torch.testing.assert_close(*(torch.autograd.grad(v, layers[1].weight, seed) for v in results))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nn.LogMap(25)(torch.ones(4, 17, 2)), r"\(\.\.\., T, 25, 3\), got \(4, 17, 2\)"),
        (lambda: nn.LogMap(K, reference=T)(motion()), "outside 6 frames"),
        (lambda: nn.LogMap(K, template=torch.ones(K, 3), space="invariant"), "collapsed"),
        (lambda: nn.GeometricTransform(T, K, variant="rigid"), "rigid-constrained"),
        (lambda: nn.DistortionMinimization(T + 1, K)(motion()), r"got \(6, 5, 3\)"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
