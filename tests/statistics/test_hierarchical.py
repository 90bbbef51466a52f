import geoopt
import numpy as np
import pytest
import torch
from torch.testing import assert_close

from geo_skeleton import KendallShapeSpace
from geo_skeleton.errors import InputError
from geo_skeleton.statistics import geodesic_regression, hierarchical_regression

from .samples import cloud, noise, posed

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
SPACE, LINE = KendallShapeSpace(5, 3), geoopt.Euclidean()
BASE = SPACE.projx(noise(5, 3))
SLOPE = 0.3 * SPACE.tangent_basis(BASE)[0]


def study(times, subjects, cohort=0.0):
    """Subjects scatter about the geodesic of BASE and SLOPE. With `cohort`, late ones start further back."""
    count = int(subjects.max()) + 1
    entry = subjects.bincount(times) / subjects.bincount()
    starts = SPACE.expmap(BASE, 0.03 * noise(count, 5, 3, seed=1) - cohort * entry[:, None, None] * SLOPE)
    slopes = SPACE.transp(BASE, starts, SLOPE + 0.01 * noise(count, 5, 3, seed=2))
    points = SPACE.expmap(starts[subjects], times[:, None, None] * slopes[subjects])
    return posed(points + 0.003 * noise(len(times), 5, 3, seed=3))


def slope_error(fit):
    return float((SPACE.transp(fit.intercept, BASE, fit.slope) - SLOPE).norm() / SLOPE.norm())


def test_recovers_the_trend_within_subjects_where_pooling_reverses_it():
    subjects = torch.arange(160) // 4
    times = torch.linspace(-0.8, 0.8, 40, dtype=torch.float64)[subjects] + 0.15 * (
        torch.arange(160) % 4 - 1.5
    )
    points = study(times, subjects, cohort=1.5)
    fit = hierarchical_regression(SPACE, times, points, subjects)
    assert slope_error(fit.trend) < 0.05
    assert SPACE.dist(fit.predict(0), BASE) < 0.025
    assert slope_error(geodesic_regression(SPACE, times, points)) > 1


def test_single_visits_and_visits_a_moment_apart_do_not_spoil_the_trend():
    times = torch.tensor([-1, 0, 1] * 20 + [0.5, 0.500001] * 5 + [-1, 1, 0.3], dtype=torch.float64)
    subjects = torch.cat([torch.arange(60) // 3, 20 + torch.arange(10) // 2, 25 + torch.arange(3)])
    times[61:70:2] = 0.51
    fit = hierarchical_regression(SPACE, times, study(times, subjects), subjects)
    assert slope_error(fit.trend) < 0.04
    assert (fit.slopes[-1] - fit.trend.slope).norm() < 0.01
    assert fit.offsets.shape == fit.slopes.shape == (28, 5, 3)


def test_a_balanced_study_gives_the_stationary_mean_of_its_subjects_geodesics():
    subjects, times = torch.arange(24) % 6, (torch.arange(24) // 6).double() / 3
    points, names = study(times, subjects), np.array(list("fedcba"))[subjects]
    fit = hierarchical_regression(SPACE, times, points, names)
    own = geodesic_regression(SPACE, times[names == "c"], points[names == "c"])
    assert list(fit.subjects) == list("abcdef")
    assert SPACE.dist(fit.subjects["c"].predict(times), own.predict(times)).max() < 1e-12
    assert fit.subjects["c"].r2 == pytest.approx(own.r2)
    assert_close(fit.offsets[2], SPACE.logmap(fit.trend.intercept, own.predict(0.5)))
    grid = (torch.arange(500).double() + 0.5) / 500
    tracks = torch.cat([subject.predict(grid) for subject in fit.subjects.values()])
    mean = geodesic_regression(SPACE, grid.repeat(6), tracks)
    assert SPACE.dist(fit.predict(times), mean.predict(times)).max() < 1e-7


def test_a_flat_space_gives_the_textbook_weights():
    rng = np.random.default_rng(0)
    subjects = np.repeat(np.arange(8), [3, 4, 5, 6, 3, 4, 5, 9])
    times = rng.random(len(subjects))
    values = rng.normal(size=8)[subjects] * (1 + times) + 0.2 * rng.normal(size=len(times))
    rows = [subjects == s for s in range(8)]
    fits = [np.polyfit(times[r], values[r], 1, full=True) for r in rows]
    slopes, moments = np.array([f[0][0] for f in fits]), np.array([times[r].var() * r.sum() for r in rows])
    fixed = moments / (sum(f[1][0] for f in fits) / (len(times) - 16))
    scatter = fixed @ (slopes - np.average(slopes, weights=fixed)) ** 2
    between = (scatter - 7) / (fixed.sum() - fixed @ fixed / fixed.sum())
    expected = np.average(slopes, weights=1 / (between + 1 / fixed))
    assert float(hierarchical_regression(LINE, times, values, subjects).trend.slope) == pytest.approx(
        expected
    )


def test_one_subject_is_its_own_trend():
    points = cloud(4, 5, 3).float()
    fit = hierarchical_regression(SPACE, range(4), points, [7] * 4)
    assert (
        SPACE.dist(fit.predict([0, 3]), geodesic_regression(SPACE, range(4), points).predict([0, 3])).max()
        < 1e-5
    )


@pytest.mark.parametrize(
    ("subjects", "message"),
    [
        ([1, 2], "3 subjects' labels"),
        ([1, 2, 3], "two or more different times"),
        ([1, np.nan, 1], "specimen 1 has no subject"),
        (["a", "a", None], "specimen 2 has no subject"),
        (np.array(["a", 1, 1], object), "all numbers or all strings"),
    ],
)
def test_refuses_bad_subjects(subjects, message):
    with pytest.raises(InputError, match=message):
        hierarchical_regression(SPACE, [0.1, 0.2, 0.3], cloud(3, 5, 3), subjects)
