import numpy as np
import pytest
from numpy.testing import assert_allclose

from geo_skeleton.errors import InputError
from geo_skeleton.morphometrics import ThinPlateSpline

from .studies import specimens, study


@pytest.mark.parametrize("name", ["gorillas", "macaques", "plethodon"])
def test_splines_as_in_r(real_data, name):
    r = study(real_data, name).r
    spline = ThinPlateSpline(r["tps_map"]["from"], r["tps_map"]["to"])
    assert_allclose(spline(r["tps_map"]["query"]), r["tps_map"]["mapped"], atol=1e-12)
    energy = r["bending_energy"]
    assert_allclose(spline.bending_matrix, energy["gamma11"], atol=1e-8)
    assert_allclose(np.linalg.eigvalsh(spline.bending_matrix)[::-1], energy["eigenvalues"], atol=1e-8)
    assert_allclose(spline.bending_energy, energy["energy_from_to"], 1e-9)


@pytest.mark.parametrize("m", [2, 3])
@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_a_spline_interpolates_and_keeps_affine_maps(m, unit):
    source, target = unit * (specimens(2, 9, m, noise=0.2) + 1000)
    spline = ThinPlateSpline(source, target)
    assert_allclose(spline(source), target, 1e-12)
    plain = ThinPlateSpline(source / unit, target / unit)
    assert_allclose(spline.bending_energy, plain.bending_energy * unit ** (m - 2), 1e-8)
    matrix, grid = np.tri(m), unit * (specimens(3, 4, m, seed=1) + 1000)
    affine = ThinPlateSpline(source, source @ matrix)
    assert_allclose(affine(grid), grid @ matrix, 1e-11)
    assert affine.bending_energy < 1e-9 * spline.bending_energy


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([[0, 0], [1, 1], [2, 2], [3, 3]], "not on one line"),
        ([[0, 0, 1], [1, 0, 1], [0, 1, 1], [1, 1, 1]], "not in one plane"),
        ([[0, 0], [1, 0], [0, 1], [1, 0]], "1 and 3"),
        ([[0, 0], [1, 0], [0, np.nan]], "finite"),
        (np.eye(5), "2 or 3"),
    ],
)
def test_bad_splines(source, message):
    with pytest.raises(InputError, match=message):
        ThinPlateSpline(source, source)
