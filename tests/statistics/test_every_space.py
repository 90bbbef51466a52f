"""Every statistic on size-and-shape in any unit, modulo reflections, and on geoopt's own manifolds."""

import geoopt
import numpy as np
import pytest
import torch
from torch.testing import assert_close

import geo_skeleton as gk
from geo_skeleton import statistics

from .samples import noise

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
COUNT = 24
TIMES = torch.linspace(0, 1, COUNT, dtype=torch.float64)
SIZED, MIRRORED = gk.SizeAndShapeSpace(5, 3), gk.KendallShapeSpace(5, 3, reflections=True)


def principal(space, x):
    fit = statistics.principal_geodesics(space, x)
    return fit.reconstruct(fit.project(x))


#: Each gives points of the space.
ESTIMATORS = {
    "mean": gk.frechet_mean,
    "mean with restarts": lambda space, x: gk.frechet_mean(space, x, restarts=3),
    "median": statistics.geometric_median,
    "k-means": lambda space, x: statistics.k_means(space, x, 3).centres,
    "principal geodesics": principal,
    "regression": lambda space, x: statistics.geodesic_regression(space, TIMES, x).predict(TIMES),
    "spline": lambda space, x: statistics.smoothing_spline(space, TIMES, x).predict(1.2 * TIMES),
    "hierarchical": lambda space, x: statistics.hierarchical_regression(
        space, TIMES, x, np.arange(COUNT) % 5
    ).predict(TIMES),
}
MOTIONS = {
    "resample": lambda space, x: statistics.resample(space, x, 9),
    "remove_rotation": statistics.remove_rotation,
    "replay": lambda space, x: statistics.replay(space, x, x[5], along_curve=True),
    "time_warp": lambda space, x: statistics.time_warp(space, x[::2], x),
    "mean_motion": lambda space, x: statistics.mean_motion(space, [x, x[::2]]),
}
ALL = ESTIMATORS | MOTIONS


def vectors(*shape):
    """A noisy bent track."""
    t = TIMES.view(-1, *[1] * len(shape))
    return (
        0.3 * t * noise(*shape, seed=1)
        + 0.2 * (5 * t).sin() * noise(*shape, seed=2)
        + 0.04 * noise(COUNT, *shape, seed=3)
    )


def moved(x, mirror=False):
    turns = gk.SpecialOrthogonal(3).projx(noise(len(x), 3, 3, seed=5))
    return (x @ turns + noise(len(x), 1, 3, seed=6)) * (noise(len(x), 1, 1).sign() if mirror else 1)


LANDMARKS = noise(5, 3) + vectors(5, 3)


@pytest.mark.parametrize("name", ALL)
def test_size_and_shape_scales_with_the_unit_and_ignores_poses(name):
    expected = ALL[name](SIZED, LANDMARKS)
    for unit, dtype, tolerance in [
        (1e-6, torch.float64, 1e-6),
        (1e6, torch.float64, 1e-6),
        (1e-6, torch.float32, 1e-4),
        (1e6, torch.float32, 1e-4),
    ]:
        result = ALL[name](SIZED, (unit * moved(LANDMARKS)).to(dtype))
        assert result.dtype == dtype
        assert SIZED.dist(result.double() / unit, expected).max() < tolerance


@pytest.mark.parametrize("name", ALL)
def test_mirror_images_count_as_the_same_shape(name):
    expected = ALL[name](gk.KendallShapeSpace(5, 3), LANDMARKS)
    assert MIRRORED.dist(ALL[name](MIRRORED, moved(LANDMARKS, mirror=True)), expected).max() < 1e-6


def test_a_test_and_a_warped_distance_scale_with_the_unit():
    def results(unit):
        x = unit * LANDMARKS
        test = statistics.mean_difference_test(SIZED, x[:8:2], x[1:8:2])
        return (
            test.pvalue,
            test.statistic / unit,
            float(statistics.warped_distance(SIZED, x, x.flip(0))) / unit**0.5,
        )

    assert results(1e-6) == pytest.approx(results(1)) == results(1e6)


def test_a_mean_keeps_size_and_faces_the_data():
    x = SIZED.projx(noise(5, 3))
    for unit in (1e-6, 1e6):
        assert_close(gk.frechet_mean(SIZED, unit * torch.stack([x, x, 4 * x])) / unit, 2 * x)


@pytest.mark.parametrize("space", [SIZED, MIRRORED], ids=repr)
def test_derivatives_of_a_mean(space):
    points = LANDMARKS[::8].clone().requires_grad_()
    assert torch.autograd.gradcheck(lambda x: gk.frechet_mean(space, x), points, fast_mode=True)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_two_models_of_hyperbolic_space_agree(name):
    """Their coordinates and metrics have nothing in common, so only the geometry can enter."""
    ball, sheet = (model(torch.tensor(1.0).double()) for model in (geoopt.PoincareBall, geoopt.Lorentz))

    def lift(x):
        square = x.square().sum(-1, keepdim=True)
        return torch.cat([1 + square, 2 * x], -1) / (1 - square)

    def spline(space, x):  # Cross-validation works in the coordinates, and may choose a step apart.
        return statistics.smoothing_spline(space, TIMES, x, degrees_of_freedom=5).predict(1.2 * TIMES)

    points, estimate = ball.expmap0(0.2 + vectors(3)), spline if name == "spline" else ESTIMATORS[name]
    tolerance = 1e-3 if name == "spline" else 1e-6
    assert_close(lift(estimate(ball, points)), estimate(sheet, lift(points)), atol=tolerance, rtol=0)


@pytest.mark.parametrize("name", ESTIMATORS)
@pytest.mark.parametrize(
    "space", [gk.SpecialOrthogonal(3), geoopt.SymmetricPositiveDefinite()], ids=["SO", "SPD"]
)
def test_matrices_commute_with_an_isometry_in_any_mode(name, space):
    eye = torch.eye(3, dtype=torch.float64)
    points, turn = (
        space.expmap(eye, space.proju(eye, vectors(3, 3))),
        gk.SpecialOrthogonal(3).projx(noise(3, 3)),
    )
    expected = turn @ ESTIMATORS[name](space, points) @ turn.mT
    with torch.inference_mode(), torch.autocast("cpu"):
        result = ESTIMATORS[name](geoopt.Scaled(space, 2.0), turn @ points @ turn.mT)
    assert_close(result, expected, atol=1e-6, rtol=0)
