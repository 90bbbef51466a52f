"""Brownian motion and geoopt's Langevin sampler, against moments that are known in closed form."""

import math

import geoopt
import pytest
import torch
from torch.testing import assert_close

from geo_skeleton import KendallShapeSpace, PreShapeSpace, SizeAndShapeSpace, SpecialOrthogonal
from geo_skeleton.distributions import brownian_motion
from geo_skeleton.errors import InputError

from ..statistics.samples import noise

TIMES = torch.tensor([0, 0.02, 0.1, 0.3], dtype=torch.float64)


def paths(space, start, times=TIMES, count=4000, **options):
    generator = torch.Generator().manual_seed(0)
    return brownian_motion(space, start.expand(count, -1, -1), times, generator=generator, **options)


def assert_mean(values, expected):
    """Within four standard errors, which must be small enough for that to say something."""
    errors = values.std(0) / len(values) ** 0.5
    assert (errors < 0.03 * abs(expected)).all()
    assert ((values.mean(0) - expected).abs() <= 4 * errors + 1e-12).all()


def test_eigenfunctions_of_the_laplacian_decay_at_their_rates():
    sphere, planar, group = PreShapeSpace(4, 2), KendallShapeSpace(4, 2), SpecialOrthogonal(3)
    x, eye = sphere.projx(noise(4, 2)), torch.eye(3, dtype=torch.float64)
    assert_mean((paths(sphere, x) * x).sum((2, 3)), (-5 / 2 * TIMES).exp())
    assert_mean(planar.dist(x, paths(planar, x)).cos() ** 2, 1 / 3 + 2 / 3 * (-6 * TIMES).exp())
    assert_mean((paths(group, eye) * eye).sum((2, 3)), 3 * (-TIMES / 2).exp())


def test_shapes_in_space_forget_their_start_and_become_uniform_in_the_volume():
    space = KendallShapeSpace(4, 3)
    uniform = space.random_uniform(
        200_000, 4, 3, dtype=torch.float64, generator=torch.Generator().manual_seed(1)
    )
    ends = paths(space, noise(4, 3), [1], count=3000)[:, 0]
    purity = [(x.mT @ x).square().sum((1, 2)) for x in (ends, uniform, space.projx(noise(8000, 4, 3)))]
    assert_mean(purity[0], purity[1].mean())
    assert purity[1].mean() - purity[2].mean() > 0.02


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_size_grows_as_a_bessel_process_in_any_unit(unit):
    space = SizeAndShapeSpace(5, 3)
    start = space.projx(noise(5, 3))
    found = paths(space, unit * start, unit**2 * TIMES) / unit
    assert_mean(found.square().sum((2, 3)), start.square().sum() + space.dim * TIMES)
    assert_close(found[:5], paths(space, start)[:5])


def langevin(space, start, log_density, epsilon, steps):
    """The ends of independent chains, one from each start."""
    point = geoopt.ManifoldParameter(space.projx(start).contiguous(), manifold=space)
    sampler = geoopt.samplers.RSGLD([point], epsilon=epsilon)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        for _ in range(steps):
            sampler.step(lambda: log_density(point).sum())
    return point.detach()


def test_rsgld_samples_a_complex_watson_law_of_triangles():
    """On Kendall's sphere cos²ρ is uniform, so under exp(κ cos²ρ) it is a truncated exponential."""
    space, mode = KendallShapeSpace(3, 2, reversible=True), noise(3, 2)
    ends = langevin(space, noise(2000, 3, 2), lambda x: 4 * space.dist(mode, x).cos() ** 2, 0.005, 300)
    assert_mean(space.dist(mode, ends).cos() ** 2, 1 / (1 - math.exp(-4)) - 1 / 4)


def test_rsgld_samples_relative_to_the_volume_of_size_and_shape():
    """The squared size is then a χ² with dim degrees of freedom, where Gaussian landmarks have 3 more."""
    space = SizeAndShapeSpace(5, 3, reversible=True)
    ends = langevin(space, noise(1000, 5, 3), lambda x: -x.square().sum((1, 2)) / 2, 0.02, 300)
    assert_mean(ends.square().sum((1, 2)), space.dim)


@pytest.mark.parametrize(
    ("times", "options", "message"),
    [
        ([], {}, "one or more times"),
        ([-1], {}, "not negative"),
        ([2, 1], {}, "not falling"),
        ([math.nan], {}, "finite"),
        ([1], {"max_step": 0}, "positive"),
        ([1e9], {}, "raise max_step"),
    ],
)
def test_refuses_bad_times(times, options, message):
    with pytest.raises(InputError, match=message):
        brownian_motion(KendallShapeSpace(3, 2), noise(3, 2), times, **options)
