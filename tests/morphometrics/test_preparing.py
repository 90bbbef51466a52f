"""Missing landmarks and outliers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from geo_skeleton.errors import InputError
from geo_skeleton.morphometrics import estimate_missing, find_outliers

from .studies import named, posed, read, specimens, study


@pytest.mark.parametrize("name", ["plethodon", "macaques"])
def test_estimates_as_in_r(real_data, name):
    data = study(real_data, name)
    points, r = read(data.folder / "landmarks_missing.csv")[0], data.r["missing_tps"]
    filled = estimate_missing(points)
    assert_allclose(filled[*np.transpose(r["holes_specimen_landmark"]) - 1], r["estimates"], atol=1e-3)
    assert_array_equal(filled[~np.isnan(points)], points[~np.isnan(points)])


@pytest.mark.parametrize("m", [2, 3])
def test_no_specimen_need_be_complete(m):
    truth = posed(specimens(12, 9, m, noise=0))
    points = truth.copy()
    points[np.arange(12), np.arange(12) % 9, 0] = points[np.arange(12), np.arange(3, 15) % 9] = np.nan
    assert_allclose(estimate_missing(points), truth, atol=1e-6)
    assert np.isnan(points).any()


@pytest.mark.parametrize(
    ("gap", "message"), [(np.s_[:, 3], "landmark 3"), (np.s_[2, 2:], "'s02' has under 3")]
)
def test_gaps_that_cannot_be_filled(gap, message):
    points = specimens()
    points[gap] = np.nan
    with pytest.raises(InputError, match=message):
        estimate_missing(named(points))


@pytest.mark.parametrize("m", [2, 3])
def test_each_slip_is_named(m):
    clean = specimens(30, 12, m, noise=0.02)
    assert find_outliers(posed(clean)).table.empty
    points = clean.copy()
    points[3, [1, 5, 7, 8]] = points[3, [5, 1, 8, 7]]
    points[9, 4] += 0.8
    points[20, :, 0] *= -1
    result = find_outliers(named(points))
    assert result.table["swapped"].to_dict() == {"s03": [(1, 5), (7, 8)], "s09": [], "s20": []}
    assert result.table["mirrored"].to_dict() == {"s03": False, "s09": False, "s20": True}
    assert result.table.loc["s09", "landmark"] == 4
    assert_array_equal(np.delete(result.corrected, 9, 0), np.delete(clean, 9, 0))
    assert "[(1, 5), (7, 8)]" in str(result)


@pytest.mark.parametrize(
    ("name", "pair"), [("macaques", (0, 2)), ("scallops", (12, 14)), ("plethodon", (4, 9))]
)
def test_swaps_in_real_specimens(real_data, name, pair):
    points = study(real_data, name).points.copy()
    points[2, list(pair)] = points[2, list(pair[::-1])]
    assert find_outliers(points).table.loc[2, ["mirrored", "swapped"]].tolist() == [False, [pair]]
