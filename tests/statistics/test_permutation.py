from itertools import combinations

import pytest
import torch

from geo_skeleton import KendallShapeSpace, frechet_mean
from geo_skeleton.errors import InputError
from geo_skeleton.statistics import mean_difference_test

from .samples import cloud, noise, posed

pytestmark = pytest.mark.filterwarnings("error::geo_skeleton.statistics.ConvergenceWarning")
SPACE = KendallShapeSpace(5, 3)


def test_small_samples_give_the_exact_share_of_relabellings():
    points = cloud(6, 5, 3)
    distances = []
    for rows in combinations(range(6), 3):
        rest = [row for row in range(6) if row not in rows]
        distances.append(float(SPACE.dist(*(frechet_mean(SPACE, points[list(r)]) for r in (rows, rest)))))
    result = mean_difference_test(SPACE, points[:3], points[3:].numpy())
    assert result.statistic == pytest.approx(distances[0])
    assert result.pvalue == sum(distance > distances[0] - 1e-9 for distance in distances) / 20


def test_different_means_get_the_least_p_value():
    result = mean_difference_test(SPACE, cloud(12, 5, 3), cloud(15, 5, 3, seed=7), n_resamples=99)
    assert result.pvalue == 0.01
    assert result.null_distribution.shape == (99,)


def test_copies_in_other_poses_do_not_differ():
    points = cloud(5, 5, 3)
    assert mean_difference_test(SPACE, points, posed(points, seed=5), paired=True).pvalue == 1


def test_pairing_finds_a_shift_smaller_than_the_spread():
    before = noise(5, 3) + 0.3 * noise(8, 5, 3, seed=1)
    after = before + 0.02 * noise(5, 3, seed=2)
    assert mean_difference_test(SPACE, before, after, paired=True).pvalue == 2 / 2**8
    assert mean_difference_test(SPACE, before, after, n_resamples=99).pvalue > 0.5


def test_refuses_bad_groups():
    points = cloud(6, 5, 3)
    with pytest.raises(InputError, match="do not match"):
        mean_difference_test(SPACE, points[:2], points[2:], paired=True)
    with pytest.raises(InputError, match="two or more"):
        mean_difference_test(SPACE, points[:1], points[1:])
    points[4] = torch.nan
    with pytest.raises(InputError, match="second group, specimen 1"):
        mean_difference_test(SPACE, points[:3], points[3:])
