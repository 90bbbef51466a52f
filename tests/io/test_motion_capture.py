"""BVH and C3D files as their writers spell them."""

import re
import struct
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

from geo_skeleton.errors import InputError
from geo_skeleton.io import Motion, read_motion
from tests.datasets.writers import write_c3d

FIXED_ROOT = (Path(__file__).with_name("cases") / "fixed_root.bvh").read_text()
ACTOR = ["hips", "chest", "hand", "foot"]
PROP = "JOINT target\n{\nOFFSET 1 0 0\nCHANNELS 0\n}\nJOINT hips"


@pytest.mark.parametrize("stage", [lambda text: text, lambda text: text.replace("JOINT hips", PROP)])
@pytest.mark.parametrize("place", [r"\1", r"-9\1", "70"])
def test_where_the_actor_stands_changes_nothing(save, place, stage):
    here = read_motion(save("a.bvh", FIXED_ROOT))
    there = read_motion(save("b.bvh", stage(re.sub(r"3(\d0) 90", place + " 90", FIXED_ROOT))))
    assert here.names == there.names == ACTOR and there.parents == [-1, 0, 1, 0]
    assert_allclose(*(m.coordinates - m.coordinates[:, :1] for m in (here, there)), atol=1e-10)


def test_a_root_that_is_part_of_the_body_stays(save):
    rigid = re.sub(r"3\d0 90", "0 90", FIXED_ROOT)
    carried = re.sub(r"(?m)^0( 0 0 0 0 0) (3\d0)", r"\2\1 0", FIXED_ROOT)
    for text in (rigid, carried):
        assert read_motion(save("a.bvh", text)).names == ["root", *ACTOR]


def random_bvh(rng):
    """The statements of a header, the rows of its frames, and the names and positions that they mean."""
    frames, rows, names, positions = rng.integers(2, 5), [], [], []

    def joint(origin, turn, depth):
        names.append(rng.choice(["b", "Left Hand", "rig:Endo", "ROOTS", "Épaule"]) + str(len(names)))
        offset, axes = rng.integers(-40, 40, 3) / 4, "".join(rng.permutation(list("XYZ")))
        channels, step = [f"{axis}rotation" for axis in axes], np.tile(offset, (frames, 1))
        if not depth or rng.random() < 0.3:
            channels, step = ["Xposition", "Yposition", "Zposition", *channels], rng.normal(0, 9, (frames, 3))
            rows.append(step)
        rows.append(rng.uniform(-180, 180, (frames, 3)))
        positions.append(origin := origin + turn.apply(step))
        turn = turn * Rotation.from_euler(axes, rows[-1], degrees=True)
        lines = [f"{'JOINT' if depth else 'ROOT'} {names[-1]}", "{", "OFFSET {} {} {}".format(*offset)]
        lines.append(f"CHANNELS {len(channels)} {' '.join(channels)}")
        children = [joint(origin, turn, depth + 1) for _ in range(rng.integers(3) if depth < 3 else 0)]
        for child in children or [[rng.choice(["End Site", "End site"]), "{", "OFFSET 0 1 0", "}"]]:
            lines += child
        return [*lines, "}"]

    header = [
        "HIERARCHY",
        *joint(0, Rotation.identity(), 0),
        "MOTION",
        f"Frames: {frames}",
        "Frame Time: 0.04",
    ]
    return header, np.hstack(rows), names, np.stack(positions, 1)


@given(st.integers(0, 2**32))
def test_a_random_bvh_in_a_random_spelling_reads_back(tmp_path_factory, seed):
    rng, path = np.random.default_rng(seed), tmp_path_factory.getbasetemp() / "random.bvh"
    header, rows, names, positions = random_bvh(rng)
    space, number = rng.choice([" ", "\t", "  "]), rng.choice(["{:.17g}", "{:+.16e}", "{:.15f}"])
    text = "".join(rng.choice(["\n", "\n\t", "\n\n", " "]) + line for line in header)
    text += "".join(rng.choice(["\n", " \n\n"]) + space.join(map(number.format, row)) for row in rows)
    text = text.replace(".", rng.choice([".", ","])).replace(": ", rng.choice([": ", ":", ":\t", " : "]))
    path.write_text(text, rng.choice(["utf-8", "utf-8-sig"]), newline=rng.choice(["\n", "\r\n", "\r"]))
    motion = read_motion(path)
    assert (motion.names, motion.frame_rate) == (names, 25)
    assert_allclose(motion.coordinates, positions, atol=1e-9)


def test_a_bvh_joint_with_its_brace_on_one_line(save):
    text = re.sub(r"((?:ROOT|JOINT) \w+)\s+\{", r"\1 {", FIXED_ROOT)
    assert "JOINT hips {" in text
    assert_array_equal(*(read_motion(save("a.bvh", each)).coordinates for each in (text, FIXED_ROOT)))


def test_a_bvh_value_that_is_missing_costs_what_hangs_from_it(save):
    whole = read_motion(save("a.bvh", FIXED_ROOT)).coordinates
    whole[1, 2] = np.nan
    assert_array_equal(
        read_motion(save("a.bvh", FIXED_ROOT.replace(" 5 0 0", " NaN 0 0"))).coordinates, whole
    )


@pytest.fixture(scope="module")
def long_c3d(tmp_path_factory):
    points = np.random.default_rng(0).random((70_000, 3, 3)).astype(np.float32)
    points[-20:, 1] = np.nan
    return write_c3d(tmp_path_factory.mktemp("long") / "a.c3d", points, "abc"), points


def test_a_c3d_file_past_the_headers_count_is_read_whole(long_c3d):
    assert_array_equal(read_motion(long_c3d[0]).coordinates, long_c3d[1])


def test_a_c3d_count_that_has_wrapped_is_refused(long_c3d, tmp_path):
    content, count = bytearray(long_c3d[0].read_bytes()), struct.pack("<H", 70_000 % 2**16)
    at = content.index(b"FRAMES") + 10
    content[8:10] = content[at : at + 2] = count
    (tmp_path / "a.c3d").write_bytes(content)
    with pytest.raises(InputError, match="of its 70,000 frames"):
        read_motion(tmp_path / "a.c3d")


@pytest.mark.parametrize(("screen", "up_axis"), [("+Y", 1), ("+Z", 2), ("+x", 0), (None, 2)])
def test_c3d_says_which_way_is_up(tmp_path, screen, up_axis):
    parameters = {"Y_SCREEN": [screen]} if screen else {}
    path = write_c3d(tmp_path / "a.c3d", np.ones((2, 3, 3)), "abc", **parameters)
    assert read_motion(path).up_axis == up_axis


def test_a_prefix_counts_only_where_it_tells_joints_apart():
    pair = Motion(np.zeros((1, 3, 3)), ["S1:hip", "S2:hip", "S1:knee"])
    assert pair.find_joints(["s2:HIP", "S1:hip", "S3:Knee", "toe"]) == [1, 0, 2, -1]
    with pytest.raises(InputError, match="lacks 1 of the 2 joints, such as 'hip'"):
        pair.find_joints(["hip", "knee"])
