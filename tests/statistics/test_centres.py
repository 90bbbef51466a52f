"""The median, and the starts and restarts that it shares with the mean."""

import math
import warnings

import geoopt
import numpy as np
import pytest
import torch
from scipy.optimize import minimize
from torch.testing import assert_close

from geo_skeleton import KendallShapeSpace, SpecialOrthogonal, frechet_mean
from geo_skeleton.errors import InputError
from geo_skeleton.statistics import ConvergenceWarning, LocalMinimumWarning, geometric_median

from .samples import cloud, noise, posed

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
SPACE, CIRCLE, PLANE = KendallShapeSpace(5, 3), SpecialOrthogonal(2), geoopt.Euclidean(1)
CENTRES = pytest.mark.parametrize(("centre", "power"), [(frechet_mean, 2), (geometric_median, 1)])


def turns(angles):
    cos, sin = angles.cos(), angles.sin()
    return torch.stack([cos, -sin, sin, cos], -1).unflatten(-1, (2, 2))


@CENTRES
def test_widely_spread_data_get_the_lowest_minimum_that_a_grid_finds(centre, power):
    points = turns(torch.arange(9) % 3 * 2.1 + 0.4 * noise(40, 9))
    grid = turns(torch.linspace(0, 2 * math.pi, 2000, dtype=torch.float64))
    lowest = (CIRCLE.dist(grid[:, None, None], points) ** power).sum(-1).amin(0)

    def excess(**options):
        return (CIRCLE.dist(centre(CIRCLE, points, **options)[:, None], points) ** power).sum(-1) / lowest

    assert excess().max() <= 1 + 1e-9
    assert excess(restarts=0).max() > 1.05


def test_a_start_chooses_the_minimum_only_without_restarts():
    points = turns(torch.tensor([0, 2, 4.1], dtype=torch.float64))
    poor = turns(torch.tensor((2 + 4.1 - 2 * math.pi) / 3, dtype=torch.float64))
    assert_close(frechet_mean(CIRCLE, points, start=points[0], restarts=0), poor)
    assert_close(frechet_mean(CIRCLE, points, start=points[0]), turns(torch.tensor(6.1 / 3).double()))


@CENTRES
def test_a_start_and_restarts_change_nothing_on_concentrated_data(centre, power):
    points = cloud(2, 20, 5, 3)
    for options in ({"start": points[0, 3].numpy()}, {"start": points[:, 5]}, {"restarts": 5}):
        assert_close(centre(SPACE, points, **options), centre(SPACE, points), atol=1e-13, rtol=0)


def test_a_minimum_that_one_start_alone_finds_is_not_returned_in_silence():
    points = turns(torch.arange(12, dtype=torch.float64) * math.pi / 6)
    with pytest.warns(LocalMinimumWarning, match="one of 3 starts") as caught:
        frechet_mean(CIRCLE, points, 1 + noise(12, seed=1).abs() / 5, restarts=2)
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"restarts": -1}, "restarts"),
        ({"restarts": 2.5}, "restarts"),
        ({"start": noise(2, 5, 3)}, "start of shape"),
        ({"start": np.full((5, 3), np.nan)}, "start .*NaN"),
    ],
)
def test_refuses_bad_settings(options, message):
    with pytest.raises(InputError, match=message):
        frechet_mean(SPACE, cloud(6, 5, 3), **options)


def test_a_tight_sample_converges_at_once():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for spread in (0, 1e-12, 1e-7):
            frechet_mean(SPACE, cloud(9, 5, 3, spread=spread), max_iter=4)


def test_the_median_recovers_a_shape_among_outliers():
    truth = noise(5, 3)
    points = truth + 0.02 * noise(100, 5, 3, seed=1)
    points[:30, 0] += 3
    points = posed(points)
    assert SPACE.dist(geometric_median(SPACE, points), truth) < 0.015
    assert SPACE.dist(frechet_mean(SPACE, points), truth) > 0.15


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("spread", [1e-2, 0.3, 100])
def test_the_median_is_stationary_whatever_the_order_and_poses(dtype, spread):
    points = cloud(60, 5, 3, spread=spread)
    median, eps = geometric_median(SPACE, points.to(dtype)), torch.finfo(dtype).eps
    logs = SPACE.logmap(median.double(), points.to(dtype).double())
    lengths = logs.norm(dim=(1, 2), keepdim=True)
    assert median.dtype == dtype
    assert (logs / lengths).sum(0).norm() / (1 / lengths).sum() < 16 * eps
    assert SPACE.dist(geometric_median(SPACE, posed(points, 7).flip(0).to(dtype)), median) < 1024 * eps


def test_medians_of_few_points_match_a_direct_search():
    """Whole numbers give repeated and collinear points, and medians at and beside a specimen."""
    points, weights = (2 * noise(300, 5, 2)).round(), (2 * noise(300, 5, seed=1)).abs().ceil()
    medians = geometric_median(PLANE, points, weights)
    costs = (weights * (points - medians[:, None]).norm(dim=-1)).sum(-1)
    assert (costs <= (torch.cdist(points, points) @ weights[..., None]).amin((1, 2)) + 1e-12).all()
    for x, w, median, cost in zip(points.numpy()[:25], weights.numpy(), medians, costs, strict=False):
        found = minimize(lambda c: w @ np.linalg.norm(x - c, axis=1), x.mean(0), method="Nelder-Mead")  # noqa: B023
        assert cost <= found.fun + 1e-12
        assert (w @ np.linalg.norm(x - geometric_median(PLANE, x, w).numpy(), axis=1)) == pytest.approx(cost)
        assert median.isfinite().all()


def test_the_median_of_numbers_is_the_middle_one():
    values = noise(20, 501).exp()
    assert_close(geometric_median(geoopt.Euclidean(), values), values.median(1).values, atol=1e-13, rtol=0)
    assert geometric_median(geoopt.Euclidean(), [0, 0, 0]) == 0
    assert geometric_median(geoopt.Euclidean(), [-3, 0, 1, 1, 1]) == pytest.approx(1, abs=1e-14)


def test_a_specimen_with_half_the_weight_is_the_median_and_moves_it():
    points = cloud(4, 5, 3).requires_grad_()
    median, other = geometric_median(SPACE, points, [1, 4, 1, 1]), noise(5, 3, seed=9)
    assert SPACE.dist(median, points[1]) < 1e-14
    gradients = [torch.autograd.grad(SPACE.dist2(x, other), points)[0] for x in (median, points[1])]
    assert_close(*gradients)


def test_derivatives_of_the_median():
    inputs = (
        (noise(5, 3) + 0.3 * noise(5, 5, 3, seed=1)).requires_grad_(),
        (1 + noise(5) / 9).requires_grad_(),
    )
    assert torch.autograd.gradcheck(lambda *a: geometric_median(SPACE, *a), inputs, fast_mode=True)


def test_the_median_warns_when_stopped_early():
    with pytest.warns(ConvergenceWarning, match="median"):
        geometric_median(SPACE, cloud(9, 5, 3), max_iter=1)
