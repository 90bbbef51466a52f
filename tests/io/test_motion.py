import sys

import ezc3d
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

from geo_skeleton.errors import InputError
from geo_skeleton.io import euler_matrices, read_motion

from .samples import ANY_TEXT, BVH, FRAMES, LONG, POINTS, TABULAR, decimal_commas, rows

# Worked out on paper. In frame 1 the hip turns y to -x, and the knee's Rz Rx turns y to z.
BVH_POSITIONS = [
    [[0, 0, 0], [0, 2, 0], [0, 3, 0], [0, 0, 3]],
    [[1.5, 0, 0], [-0.5, 0, 0], [-0.5, 0, 1], [1.5, 4, 0]],
]
BVH_VARIANTS = ANY_TEXT | {"decimal commas": decimal_commas, "tabs": lambda text: text.replace("0 ", "0\t")}


@pytest.mark.parametrize("variant", BVH_VARIANTS)
def test_bvh_however_saved(save, variant):
    motion = read_motion(save("a.BVH", BVH_VARIANTS[variant](BVH)))
    assert_allclose(motion.coordinates, BVH_POSITIONS, atol=1e-14)
    assert motion.names == ["hip", "left knee", "foot", "head"]
    assert (motion.parents, motion.frame_rate) == ([-1, 0, 1, 0], 25)


@pytest.mark.parametrize("axes", ["xyz", "zxy", "yxz", "zyz"])
def test_euler_angles_agree_with_scipy(axes):
    degrees = np.random.default_rng(0).uniform(-180, 180, (5, 3))
    expected = Rotation.from_euler(axes.upper(), degrees, degrees=True).as_matrix()
    assert_allclose(euler_matrices(axes, degrees), expected, atol=1e-14)


@pytest.mark.parametrize("variant", TABULAR)
def test_tables_however_saved(save, variant):
    motion = read_motion(save("a.csv", TABULAR[variant](FRAMES)))
    assert_array_equal(motion.coordinates, POINTS)
    assert motion.frame_rate == 25


def test_skipped_frames_become_nan(save):
    last = FRAMES.splitlines()[-1].replace("1,0.04", "3,0.12")
    motion = read_motion(save("a.csv", FRAMES + last))
    assert_array_equal(motion.coordinates, [*POINTS, np.full((4, 3), np.nan), POINTS[1]])
    assert motion.frame_rate == pytest.approx(25)


def test_a_joint_a_row(save):
    text = LONG.replace("specimen,landmark", "frame,joint").replace("\ns", "\n")
    assert_array_equal(read_motion(save("a.csv", text)).coordinates, POINTS)


def test_names_above_the_axes(save):
    header = "bodyparts," + ",".join(np.repeat(list("abcd"), 3)) + "\ncoords" + ",x,y,likelihood" * 4 + "\n"
    motion = read_motion(save("a.csv", header + rows(np.column_stack([[0, 1], POINTS.reshape(2, -1)]), ",")))
    assert_array_equal(motion.coordinates, POINTS[..., :2])
    assert motion.names == list("abcd")


@pytest.mark.parametrize("lead", ["", "frame,", "frame,time,", "time,", "skip,", "id,"])
@pytest.mark.parametrize("point", ["x,y", "x,y,z", "x,y,confidence", "x,y,z,skip", "qw,qx,qy,qz,x,y,z"])
def test_tables_without_a_header_are_never_guessed(save, lead, point):
    words = point.split(",")
    cells = np.random.default_rng(0).uniform(0.5, 1, size=(9, 12, len(words)))
    before = [np.arange(9) / (30 if word == "time" else 1) for word in lead.split(",")[:-1]]
    path = save("a.txt", rows(np.column_stack([*before, cells.reshape(9, -1)])))
    with pytest.raises(InputError, match="--columns"):
        read_motion(path)
    motion = read_motion(path, columns=lead + point)
    assert_array_equal(motion.coordinates, cells[..., [words.index(axis) for axis in "xyz" if axis in words]])
    assert (motion.names, motion.frame_rate) == (None, pytest.approx(30) if "time" in lead else None)


def test_a_steady_walk_in_2d_is_not_taken_for_a_clock(save):
    points = np.random.default_rng(0).uniform(100, 900, (5, 2)) + np.arange(9)[:, None, None] * [1, 0]
    path = save("a.csv", rows(points.reshape(9, -1), ","))
    assert_array_equal(read_motion(path, ambient_dim=2).coordinates, points)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.bvh", BVH[:200], "cut short"),
        ("a.bvh", BVH.replace("OFFSET 0 2 0", "OFFSET 0 1e308 0"), "OFFSET is not finite"),
        ("a.bvh", BVH[:-8], "line 34: expected 18 numbers, found 14"),
        ("a.bvh", BVH.replace("Frames: 2", "Frames: 99999999999"), "declares 99999999999 frames.* holds 2"),
        ("a.bvh", BVH.replace("OFFSET 0 2 0", "OFFSET 0 2"), "damaged BVH header at 'OFFSET 0 2'"),
        ("a.bvh", BVH.replace("Yrotation", "Yscale"), "unknown channel 'Yscale'"),
        ("a.csv", FRAMES.replace("\n1,", "\n0,"), "line 3: this frame comes twice"),
        ("a.csv", FRAMES + FRAMES.splitlines()[-1].replace("1", "1000000000", 1), "gaps for each row"),
        ("a.csv", LONG, "columns named 'frame' and 'joint'"),
        ("a.c3d", "text " * 200, "not a C3D file"),
        ("a.fbx", "", "not a motion file"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_files_name_the_file_and_the_place(save, name, text, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_motion(save(name, text))


@pytest.fixture
def c3d(tmp_path):
    """100 frames of three markers, one of them lost in the first frame, and a joint angle."""
    points = np.tile(POINTS, (50, 1, 1))
    points[0, 1] = np.nan
    content = ezc3d.c3d()
    content["parameters"]["POINT"]["RATE"]["value"] = [100]
    content["parameters"]["POINT"]["LABELS"]["value"] = ["a", "b", "c", "KneeAngles"]
    content.add_parameter("POINT", "ANGLES", ["KneeAngles"])
    content["data"]["points"] = np.concatenate([points.T, np.ones((1, 4, 100))])
    content.write(str(tmp_path / "a.c3d"))
    return tmp_path / "a.c3d", points[:, :3]


def test_c3d_gives_the_markers(c3d):
    path, points = c3d
    motion = read_motion(path)
    assert_array_equal(motion.coordinates, points)
    assert (motion.names, motion.frame_rate) == (["a", "b", "c"], 100)


@pytest.mark.parametrize("size", [0, 100, 512, 600, 2000, -1000])
def test_a_cut_c3d_file_is_refused(c3d, size):
    path, _ = c3d
    path.write_bytes(path.read_bytes()[:size])
    with pytest.raises(InputError, match=r"a\.c3d"):
        read_motion(path)


def test_an_absurd_c3d_count_is_refused(c3d):
    path, _ = c3d
    content = path.read_bytes()
    path.write_bytes(content[:2] + b"\xff\xff" + content[4:])
    with pytest.raises(InputError, match="65535 points"):
        read_motion(path)


@pytest.mark.parametrize(("name", "offset"), [(b"LABELS", 4), (b"LABELS", 3), (b"USED", 2), (b"USED", 5)])
def test_an_absurd_c3d_parameter_is_refused(c3d, name, offset):
    path, _ = c3d
    content = bytearray(path.read_bytes())
    content[content.index(name) + len(name) + offset] = 200
    path.write_bytes(content)
    with pytest.raises(InputError, match=r"overruns its place|POINT:USED"):
        read_motion(path)


def test_a_missing_extra_is_named(save, monkeypatch):
    monkeypatch.delitem(sys.modules, "geo_skeleton.io._bvh", raising=False)
    monkeypatch.setitem(sys.modules, "bvhio", None)
    with pytest.raises(InputError, match=r"pip install .\.\[motion\]"):
        read_motion(save("a.bvh", BVH))
