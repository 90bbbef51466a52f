"""Files as other people saved them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from geo_skeleton.errors import InputError
from geo_skeleton.io import read_landmarks, read_motion, read_pairs, read_sliders, read_surface, read_text

from .samples import DELIMITED, JSON, SPACED

pytestmark = pytest.mark.filterwarnings("ignore:.*(have no SCALE|declares 4 curves)")

LANDMARKS = {
    "tps/AMNH_28896_C.tps": (1, 16, 2),
    "tps/Phacops_flat_20230619.tps": (144, 21, 3),
    "tps/allo1.tps": (2, 12, 2),
    "tps/bee_wings.TPS": (445, 9, 2),
    "nts/RohlfSlice1990Mosq.nts": (127, 18, 2),
    "nts/rsos170685_si_002.nts": (81, 48, 3),
    "morphologika/Rovinsky_etal.txt": (14, 381, 3),
    "pts/landmarks.pts": (1, 624, 3),
    "slicer/Gorilla_template_LM1.fcsv": (1, 41, 3),
    "slicer/Gorilla_template_LM1.json": (1, 41, 3),
    "slicer/SCP1_Endo.fcsv": (1, 5, 3),
    "slicer/USNM174715.mrk.json": (1, 41, 3),
    "slicer/USNM174722.mrk.json": (1, 41, 3),
    "slicer/USNM176209.mrk.json": (1, 41, 3),
}


@pytest.fixture
def formats(real_data):
    return real_data / "formats"


@pytest.mark.parametrize("name", LANDMARKS)
def test_landmark_files_however_saved(formats, save, name):
    path = formats / name
    data = read_landmarks(path, ambient_dim=2)  # which only the mosquitoes need
    assert data.coordinates.shape == LANDMARKS[name]
    assert np.isfinite(data.coordinates).all()
    assert len(set(data.names)) == len(data.coordinates)
    for change in {".fcsv": DELIMITED, ".json": JSON}.get(path.suffix, SPACED).values():
        saved = save(path.name, change(read_text(path)))
        assert_array_equal(read_landmarks(saved, ambient_dim=2).coordinates, data.coordinates)


def test_scale_and_curves(formats):
    path = formats / "tps/AMNH_28896_C.tps"
    data = read_landmarks(path)
    scale = float(path.read_text().partition("SCALE=")[2].split()[0])
    assert_allclose(data.coordinates[0], scale * np.loadtxt(path, skiprows=1, max_rows=16))
    assert [len(curve) for curve in data.curves[0]] == [30] * 4


def test_sliders_as_r_saved_them(real_data):
    folder = real_data / "morphometrics"
    curves = read_sliders(folder / "hummingbirds/curves.csv")
    assert curves == [[0, *range(10, 15), 6], [0, *range(15, 20), 9], [1, *range(20, 25), 7]]
    assert read_surface(folder / "scallops/surfaces.csv") == list(range(16, 46))
    assert read_pairs(folder / "scallops/pairs.csv")[:2] == [(1, 3), (43, 32)]


def test_flaws_are_told(formats):
    with pytest.warns(UserWarning, match="120 of 445 specimens have no SCALE"):
        read_landmarks(formats / "tps/bee_wings.TPS")
    with pytest.warns(UserWarning, match="line 117: .*declares 4 curves and holds 3"):
        read_landmarks(formats / "tps/allo1.tps")
    with pytest.raises(InputError, match=r"data2\.tps, line 115: .*12 landmarks.* has 10"):
        read_landmarks(formats / "tps/data2.tps")
    with pytest.raises(InputError, match=r"SCP1_Endo\.fcsv: .*5 landmarks.* has 41"):
        read_landmarks(formats / "slicer")
    with pytest.raises(InputError, match="curves but no landmarks"):
        read_landmarks(formats / "tps/curves_only.TPS")
    assert read_landmarks(formats / "tps/curves_only.TPS", with_curves=True).coordinates.shape == (3, 64, 2)


def test_ras_and_lps_agree(formats):
    ras, lps = (read_landmarks(formats / f"slicer/Gorilla_template_LM1.{kind}") for kind in ("fcsv", "json"))
    assert_allclose(ras.coordinates, lps.coordinates)


@pytest.mark.parametrize(
    ("name", "shape", "rate"),
    [
        ("formats/bvh/AV_8Walk_Meredith_HVHA_Rep1.bvh", (1064, 23, 3), 120),
        ("formats/bvh/test_freebvh.bvh", (69, 55, 3), 30),
        ("formats/c3d/sample_propulsion.c3d", (700, 41, 3), 70),
        ("formats/c3d/walking2.c3d", (1249, 44, 3), 250),
        ("kimore-samples/JointPositionExercise2.csv", (587, 25, 3), None),
        ("formats/deeplabcut/openfield.csv", (116, 4, 2), None),
    ],
)
def test_motion_files(real_data, name, shape, rate):
    motion = read_motion(real_data / name, columns="x,y,z,skip")
    assert motion.coordinates.shape == shape
    assert motion.frame_rate == (rate and pytest.approx(rate, rel=1e-3))
    if motion.parents:
        bones = motion.coordinates[:, 1:] - motion.coordinates[:, motion.parents[1:]]
        assert np.ptp(np.linalg.norm(bones, axis=-1), axis=0).max() < 1e-10
