import math

import geoopt
import numpy as np
import pytest
import torch
from scipy.special import ive
from torch.special import i0e
from torch.testing import assert_close

from geo_skeleton import KendallShapeSpace, PreShapeSpace, SizeAndShapeSpace, SpecialOrthogonal
from geo_skeleton.distributions import WrappedNormal
from geo_skeleton.errors import InputError

from ..statistics.samples import noise, posed

SPACE, TRIANGLES = KendallShapeSpace(5, 3), KendallShapeSpace(3, 2)


def seeded():
    return torch.Generator().manual_seed(0)


@pytest.mark.parametrize("scale", [0.05, 0.1, 0.3, 0.6, 1, 2.8])
def test_the_density_of_triangles_integrates_to_one(scale):
    """They form a sphere of radius 1/2, which is covered here by circles about `loc`."""
    loc = TRIANGLES.projx(noise(3, 2))
    radii = (torch.arange(2000, dtype=torch.float64) + 0.5) * math.pi / 4000
    circles = TRIANGLES.expmap(loc, radii[:, None, None, None] * TRIANGLES.tangent_basis(loc))
    density = WrappedNormal(TRIANGLES, loc, scale).log_prob(posed(circles)).exp().mean(1)
    assert float(density @ (math.pi * (2 * radii).sin()) * math.pi / 4000) == pytest.approx(1, abs=1e-3)


def assert_mean_is_one(ratios):
    error = float(ratios.std()) / len(ratios) ** 0.5
    assert error < 0.012
    assert float(ratios.mean()) == pytest.approx(1, abs=4 * error)


COMPACT = [
    KendallShapeSpace(4, 3),
    KendallShapeSpace(4, 3, reflections=True),
    KendallShapeSpace(3, 3),
    KendallShapeSpace(4, 2),
    KendallShapeSpace(3, 2, reflections=True),
    PreShapeSpace(3, 2),
    SpecialOrthogonal(2),
    SpecialOrthogonal(3),
]


@pytest.mark.parametrize("space", COMPACT, ids=repr)
def test_a_wide_density_weighs_its_draws_to_the_uniform_law(space):
    loc = space.projx(noise(*space.point_shape))
    normal = WrappedNormal(space, loc, (3.5 if isinstance(space, SpecialOrthogonal) else 2) / space.dim**0.5)
    assert_mean_is_one(
        (-space.log_volume() - normal.log_prob(normal.rsample((20_000,), generator=seeded()))).exp()
    )


@pytest.mark.parametrize(
    "space", [KendallShapeSpace(4, 3), KendallShapeSpace(7, 3), SizeAndShapeSpace(5, 3)], ids=repr
)
@pytest.mark.parametrize("width", [0.3, 0.6, 1])
def test_draws_weigh_to_one_against_an_independent_density(space, width):
    """q is a Gaussian or von Mises-Fisher density of landmarks, integrated over each shape's rotations."""
    loc, scale = PreShapeSpace(*space.point_shape).projx(noise(*space.point_shape)), width / space.dim**0.5
    normal, sharpness, size = WrappedNormal(space, loc, scale), 1.2 / scale**2, 3 * (space.k_landmarks - 1)
    x = normal.rsample((20_000,), generator=seeded())
    if space.compact:
        log_bessel = math.log(ive(size / 2 - 1, sharpness)) + sharpness
        log_front = (size / 2 - 1) * math.log(sharpness) - size / 2 * math.log(2 * math.pi) - log_bessel
    else:
        log_front = (
            size / 2 * math.log(sharpness / (2 * math.pi)) - sharpness * (x.square().sum((1, 2)) + 1) / 2
        )
    a, b, c = torch.linalg.eigvalsh(x.mT @ x).unbind(-1)
    log_orbit = math.log(8 * math.pi**2) + ((a + b) * (b + c) * (a + c)).log() / 2
    log_q = log_front + log_orbit + log_mean_over_rotations(sharpness * loc.mT @ x)
    assert_mean_is_one((log_q - normal.log_prob(x)).exp())


def log_mean_over_rotations(matrices):
    """Of exp tr(C R). Over unit quaternions it is one integral of two Bessel functions."""
    s1, s2, s3 = torch.linalg.svdvals(matrices).unsqueeze(-1).unbind(-2)
    s3 = s3 * matrices.det().sign().unsqueeze(-1)
    u, weights = map(torch.from_numpy, np.polynomial.legendre.leggauss(64))
    left, right = (s2 - s3) * (1 - u) / 2, (s2 + s3) * (1 + u) / 2
    return ((i0e(left) * i0e(right) * weights / 2).log() + left + right + s1 * u).logsumexp(-1)


@pytest.mark.parametrize("space", [*COMPACT, SPACE, SizeAndShapeSpace(5, 3), SpecialOrthogonal(4)], ids=repr)
def test_a_narrow_density_is_the_normal_over_the_volume_density(space):
    loc = space.projx(noise(*space.point_shape))
    v = 0.01 * space.proju(loc, noise(6, *space.point_shape, seed=1)) * torch.arange(6).view(6, 1, 1) / 5
    flat = -v.square().sum((1, 2)) / (2 * 0.01**2) - space.dim * math.log(0.01 * math.sqrt(2 * math.pi))
    found = WrappedNormal(space, loc, 0.01).log_prob(space.expmap(loc, v))
    assert_close(found, flat - space.log_volume_density(loc, v), atol=1e-10, rtol=0)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize(
    "space", [TRIANGLES, KendallShapeSpace(6, 3), KendallShapeSpace(6, 3, reflections=True)], ids=repr
)
def test_values_and_gradients_at_and_near_loc(space, dtype):
    k, m = space.point_shape
    symmetric = (
        torch.cat([torch.eye(3), -torch.eye(3)])
        if m == 3
        else torch.tensor([[2, 0], [-1, 3**0.5], [-1, -(3**0.5)]])
    )
    for shape in (symmetric, noise(k, m)):
        loc, scale = (
            shape.to(dtype).requires_grad_(),
            torch.tensor([[0.4 / space.dim**0.5], [1]], dtype=dtype, requires_grad=True),
        )
        value = (
            (shape + torch.tensor([0, 1e-12, 1e-6, 1e-3])[:, None, None] * noise(k, m, seed=1))
            .to(dtype)
            .detach()
            .requires_grad_()
        )
        log_prob = WrappedNormal(space, loc, scale).log_prob(value)
        assert log_prob.dtype == dtype
        assert all(
            x.isfinite().all()
            for x in (log_prob, *torch.autograd.grad(log_prob.sum(), (loc, scale, value), retain_graph=True))
        )
        assert log_prob[0, 0].item() == pytest.approx(
            -space.dim / 2 * math.log(2 * math.pi * 0.16 / space.dim), abs=1e-3
        )
        assert torch.autograd.grad(log_prob[0, 0], loc)[0].norm() < 1e-4


@pytest.mark.parametrize("space", [SPACE, SizeAndShapeSpace(5, 3), TRIANGLES], ids=repr)
def test_derivatives(space):
    loc, scale = (
        noise(*space.point_shape).requires_grad_(),
        torch.tensor(0.5, dtype=torch.float64, requires_grad=True),
    )
    value = noise(3, *space.point_shape, seed=1).requires_grad_()
    assert torch.autograd.gradcheck(
        lambda x, s, y: WrappedNormal(space, x, s).log_prob(y), (loc, scale, value), fast_mode=True
    )
    assert torch.autograd.gradcheck(
        lambda x, s: WrappedNormal(space, x, s).rsample((2,), generator=seeded()),
        (loc, scale),
        fast_mode=True,
    )


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_size_and_shape_scales_with_the_unit(unit, dtype):
    space, loc = SizeAndShapeSpace(5, 3, reflections=True), noise(5, 3).to(dtype)
    plain, other = WrappedNormal(space, loc, 1), WrappedNormal(space, unit * loc, unit)
    x, y = (normal.rsample((9,), generator=seeded()) for normal in (plain, other))
    assert_close(y / unit, x)
    assert_close(other.log_prob(y), plain.log_prob(x) - space.dim * math.log(unit))


def test_batches_mixtures_and_nan():
    normal = WrappedNormal(SPACE, noise(4, 5, 3), torch.tensor([[0.1], [0.2]]), validate_args=False)
    assert normal.sample((7,)).shape == normal.expand((7, 2, 4)).sample().shape == (7, 2, 4, 5, 3)
    value = normal.sample()
    value[1, 2] = torch.nan
    assert normal.log_prob(value).isnan().nonzero().tolist() == [[1, 2]]
    parts = WrappedNormal(SPACE, noise(4, 5, 3), 0.1)
    mixture = torch.distributions.MixtureSameFamily(
        torch.distributions.Categorical(torch.ones(4).double()), parts
    )
    x = mixture.sample((3,))
    assert_close(mixture.log_prob(x), parts.log_prob(x[:, None]).logsumexp(1) - math.log(4))


def test_refusals():
    line = noise(5, 1) * noise(1, 3)
    for space, loc, scale, message in [
        (SPACE, noise(5, 3), 1.5, "at most 1.41"),
        (SpecialOrthogonal(4), noise(4, 4), 0.8, "at most 0.689"),
        (SPACE, line, 0.1, "tangent space"),
    ]:
        normal = WrappedNormal(space, loc, scale)
        with pytest.raises(InputError, match=message):
            normal.log_prob(loc)
    with pytest.raises(ValueError, match="scale"):
        WrappedNormal(SPACE, noise(5, 3), 0, validate_args=True)  # torch.compile turns the default off
    with pytest.raises(ValueError, match=r"\(\.\.\., 5, 3\)"):
        WrappedNormal(SPACE, noise(3, 5), 1)
    with pytest.raises(TypeError, match="manifolds"):
        WrappedNormal(geoopt.Scaled(SPACE, 2.0), noise(5, 3), 1)
