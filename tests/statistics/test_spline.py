import geoopt
import numpy as np
import pytest
import torch
from scipy.interpolate import make_smoothing_spline
from torch.testing import assert_close

from geo_skeleton import KendallShapeSpace, SpecialOrthogonal
from geo_skeleton.errors import InputError
from geo_skeleton.statistics import ConvergenceWarning, _spline_basis, geodesic_regression, smoothing_spline

from .samples import cloud, noise, posed

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
SPACE, LINE = KendallShapeSpace(5, 3), geoopt.Euclidean()


def wave(times, cycles=1.0):
    phase = 2 * torch.pi * cycles * times[:, None, None]
    return noise(5, 3) + 0.4 * phase.sin() * noise(5, 3, seed=1) + 0.4 * phase.cos() * noise(5, 3, seed=2)


def rms(x, y):
    return float(SPACE.dist2(x, y).mean().sqrt())


@pytest.mark.parametrize("smoothing", [1e-2, 1, 100, 1e4])
def test_a_flat_space_gives_scipys_spline(smoothing):
    times = (noise(40).abs() + 0.1).cumsum(0)
    values, weights = (times / 4).sin() + 0.2 * noise(40, seed=1), noise(40, seed=2).abs() + 0.5
    expected = make_smoothing_spline(times, values, weights, smoothing)
    fit = smoothing_spline(LINE, times.flip(0), values.flip(0), weights.flip(0), smoothing=smoothing)
    between = np.linspace(times[0], times[-1], 200)
    np.testing.assert_allclose(fit.predict(between), expected(between), atol=2e-3)
    assert fit.smoothing == pytest.approx(smoothing)
    hat = make_smoothing_spline(times, np.eye(40), weights, smoothing)(times)
    assert fit.degrees_of_freedom == pytest.approx(np.trace(hat), rel=2e-3)


@pytest.mark.parametrize(("count", "cycles"), [(60, 1), (1500, 40)])
def test_recovers_a_curve_from_noisy_posed_landmarks_nearly_as_well_as_the_best_smoothing(count, cycles):
    times = torch.from_numpy(np.random.default_rng(0).random(count))
    truth = wave(times, cycles)
    points = posed(truth + 0.15 * noise(count, 5, 3, seed=3))
    fit = smoothing_spline(SPACE, 1.7e9 + 60 * times, points)
    error = rms(fit.predict(1.7e9 + 60 * times), truth)
    assert error < 0.55 * rms(points, truth)
    for factor in (1 / 30, 1 / 4, 4, 30):
        other = smoothing_spline(SPACE, times, points, smoothing=factor * fit.smoothing / 60**3)
        assert error < 1.1 * rms(other.predict(times), truth)


def test_the_curve_is_stationary_for_the_riemannian_cost_to_the_square_of_the_spacing(monkeypatch):
    grid = torch.linspace(0, 1, 1601, dtype=torch.float64)
    points = posed(wave(grid[::40]) + 0.1 * noise(41, 5, 3, seed=3))

    def imbalance():
        """Along a change of the curve, the misfit's derivative should cancel that of the bending."""
        fit = smoothing_spline(SPACE, grid[::40], points, degrees_of_freedom=5)
        assert fit.degrees_of_freedom == pytest.approx(5, abs=0.01)
        amount = torch.zeros((), dtype=torch.float64, requires_grad=True)
        x = SPACE.expmap(fit.predict(grid), amount * wave(grid))
        bends = (SPACE.logmap(x[1:-1], x[2:]) + SPACE.logmap(x[1:-1], x[:-2])) * 1600**2
        costs = SPACE.dist2(x[::40], points).sum(), fit.smoothing * bends.square().sum() / 1600
        misfit, bending = (torch.autograd.grad(cost, amount, retain_graph=True)[0] for cost in costs)
        return abs(1 + bending / misfit)

    coarse = imbalance()
    monkeypatch.setattr(_spline_basis, "_LEAST", 64)
    assert imbalance() < coarse / 2.5 < 0.02


def test_noisy_points_can_be_interpolated():
    times = torch.linspace(0, 1, 41, dtype=torch.float64)
    points = posed(wave(times) + 0.1 * noise(41, 5, 3, seed=3))
    assert rms(smoothing_spline(SPACE, times, points, smoothing=0, max_iter=50).predict(times), points) < 1e-4


def test_the_limits_are_an_interpolant_and_a_geodesic():
    times = torch.tensor([0, 0.1, 0.15, 0.2, 0.3, 0.5], dtype=torch.float64)
    points = posed(wave(times, 0.5) + 0.03 * noise(6, 5, 3, seed=3))
    assert rms(smoothing_spline(SPACE, times, points, smoothing=0).predict(times), points) < 1e-4
    beyond = torch.linspace(-0.5, 1, 16, dtype=torch.float64)
    line = geodesic_regression(SPACE, times, points).predict(beyond)
    assert rms(smoothing_spline(SPACE, times, points, smoothing=np.inf).predict(beyond), line) < 1e-3
    two = smoothing_spline(SPACE, [0, 1], points[:2]).predict(0.3)
    assert SPACE.dist(two, SPACE.geodesic(0.3, points[0], points[1])) < 1e-6


def test_follows_a_rotation_through_many_turns():
    group, times = SpecialOrthogonal(3), torch.linspace(0, 1, 300, dtype=torch.float64)
    spins = noise(2, 3, 3) - noise(2, 3, 3).mT
    spins = spins / spins.norm(dim=(1, 2), keepdim=True) * times[:, None, None, None]
    truth = torch.linalg.matrix_exp(40 * spins[:, 0]) @ torch.linalg.matrix_exp(3 * spins[:, 1])
    points = group.expmap(truth, 0.1 * noise(300, 3, 3))
    fit = smoothing_spline(group, times, points)
    assert group.dist2(fit.predict(times), truth).mean() < 0.15 * group.dist2(points, truth).mean()


def test_repeated_times_weights_and_dtypes():
    times = torch.arange(24) // 3 / 7
    points, counts = posed(wave(times.double()) + 0.1 * noise(24, 5, 3, seed=3)), torch.arange(24) % 3
    weighted = smoothing_spline(SPACE, times, points, counts, smoothing=1e-3).predict(times)
    repeated = [x.repeat_interleave(counts, 0) for x in (times, points)]
    assert rms(smoothing_spline(SPACE, *repeated, smoothing=1e-3).predict(times), weighted) < 1e-6
    single = smoothing_spline(SPACE, times, points.float(), counts, smoothing=1e-3)
    assert single.predict(np.zeros((2, 0))).shape == (2, 0, 5, 3)
    assert_close(single.predict(times), weighted.float())
    assert single.predict([np.nan, 0]).isnan().flatten(1).all(1).tolist() == [True, False]


def test_two_distant_sessions_are_each_resolved():
    times = torch.linspace(0, 1, 50, dtype=torch.float64)
    times, truth = torch.cat([times, times + 1000]), (6 * torch.cat([times, times])).sin()
    fit = smoothing_spline(LINE, times, truth + 0.1 * noise(100))
    assert (fit.predict(times) - truth).square().mean().sqrt() < 0.05


def test_constant_data_and_an_early_stop():
    still = cloud(9, 5, 3, spread=0)
    assert rms(smoothing_spline(SPACE, range(9), still).predict([-3, 4.5]), still[0]) < 1e-9
    with pytest.warns(ConvergenceWarning, match="spline") as caught:
        smoothing_spline(SPACE, range(9), cloud(9, 5, 3), max_iter=1)
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("times", "options", "message"),
    [
        ([1, 1, 1], {}, "different times"),
        ([1, 1, 2], {"weights": [1, 1, 0]}, "different times"),
        ([1, np.inf, 2], {}, "specimen 1"),
        ([1, 2, 3], {"smoothing": -1}, "smoothing must"),
        ([1, 2, 3], {"smoothing": np.nan}, "smoothing must"),
        ([1, 2, 3], {"degrees_of_freedom": 4}, "from 2 to 3"),
        ([1, 2, 3], {"degrees_of_freedom": 2, "smoothing": 1}, "not both"),
    ],
)
def test_refuses_bad_input(times, options, message):
    with pytest.raises(InputError, match=message):
        smoothing_spline(SPACE, times, cloud(3, 5, 3), **options)
