"""Synthetic files that are easy to misread, each with its right result."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from geo_skeleton.errors import InputError
from geo_skeleton.io import read_landmarks, read_motion, stated_columns

from .samples import AXES, FRAMES, LONG, POINTS, WIDE, fcsv, markups, rows, tps

CASES = Path(__file__).parent / "cases"
SKULL = np.array([[1.5, 2, 3], [4, 1, 0.5], [0, 5.5, 1], [2, 2, 7.5]])
JOINTS = LONG.replace("specimen,landmark", "frame,joint").replace("\ns", "\n")


def test_a_table_without_a_header_is_refused_with_the_option():
    path = CASES / "headerless_2d.csv"
    with pytest.raises(InputError, match=r"--columns x,y or x,y,z or x,y,confidence.*columns='x,y'"):
        read_motion(path)
    expected = np.loadtxt(path, delimiter=",").reshape(12, 18, 2)
    assert_array_equal(read_motion(path, columns="X, Y").coordinates, expected)
    with pytest.raises(InputError, match="36 columns do not fit the layout frame,x,y"):
        read_motion(path, columns="frame,x,y")


def test_a_header_outranks_the_option(save):
    assert_array_equal(read_motion(save("a.csv", FRAMES), columns="x,y").coordinates, POINTS)


def test_a_counter_and_a_clock_are_no_joint(save):
    path = save("a.csv", rows(np.column_stack([range(9), np.arange(9) / 30, np.ones((9, 6))]), ","))
    with pytest.raises(InputError, match=r"first column counts the rows.*--columns frame,"):
        read_motion(path, ambient_dim=2)


@pytest.mark.parametrize("columns", ["", "x", "x,y,x,y", "x,y,speed", "x,frame,y", "x,y,time,z", 3])
def test_malformed_layouts_are_refused(columns):
    with pytest.raises(InputError, match="as in 'frame,x,y,z'"):
        stated_columns(columns)


def test_the_two_options_must_agree():
    assert stated_columns("Frame x y z", 3) == "frame,x,y,z"
    with pytest.raises(InputError, match="not 2D"):
        stated_columns("x,y,z", 2)


@pytest.mark.parametrize("other", ["{}_v{}", "{}_q{}", "{}_velocity_{}", "{}Rotation{}"])
def test_what_is_derived_from_a_point_is_no_point(save, other):
    header = [
        form.format(name, axis) for name in ("hip", "knee") for form in ("{}_{}", other) for axis in "xyz"
    ]
    motion = read_motion(save("a.csv", ",".join(header) + "\n" + rows(POINTS.reshape(2, -1), ",")))
    assert_array_equal(motion.coordinates, POINTS[:, ::2])


def test_a_named_quaternion_is_no_point(save):
    header = ",".join(
        f"{name}_{part}" for name in "ab" for part in ("px", "py", "pz", "qx", "qy", "qz", "qw")
    )
    cells = np.random.default_rng(0).normal(size=(3, 2, 7))
    motion = read_motion(save("a.csv", f"{header}\n{rows(cells.reshape(3, -1), ',')}"))
    assert_array_equal(motion.coordinates, cells[..., :3])


def test_slicers_table(save):
    data = read_landmarks(CASES / "slicer_export.csv")
    assert_array_equal(data.coordinates, [SKULL])
    assert data.landmark_names == ["F-1", "F-2", "F-3", "F-4"]
    text = (CASES / "slicer_export.csv").read_text().replace("l,p,s", "r,a,s").replace("0.5,1", "0.5,0")
    expected = SKULL * [-1, -1, 1]
    expected[1] = np.nan
    assert_array_equal(read_landmarks(save("a.csv", text)).coordinates, [expected])


def test_a_column_that_may_split_a_specimen_is_asked_about(save):
    text = "x,y,side\n" + "".join(f"{i}.5,{i * i},{'LR'[i // 3]}\n" for i in range(6))
    with pytest.raises(InputError, match="'side' may tell specimens apart"):
        read_landmarks(save("a.csv", text))
    numbered = "".join(f"{i or 'landmark'},{line}" for i, line in enumerate(text.splitlines(True)))
    assert read_landmarks(save("a.csv", numbered)).coordinates.shape == (1, 6, 2)


def test_two_tracks():
    motion = read_motion(CASES / "two_tracks.csv")
    expected = np.array([[100.0, 200], [120, 210], [150, 250]]) + np.add.outer(range(6), [0, 300])[
        ..., None, None
    ] * [1, 0]
    expected[2:5] = np.nan
    assert_array_equal(motion.coordinates, expected)
    assert motion.names == ["head", "neck", "tail"]


def test_two_animals():
    motion = read_motion(CASES / "two_animals.csv")
    shifts = np.add.outer(range(3), [0, 200])[..., None, None] * [1, 0]
    expected = np.array([[100.0, 50], [120, 57], [140, 78]]) + shifts
    expected[1, 0, 2] = np.nan
    assert_array_equal(motion.coordinates, expected)
    assert motion.names == ["nose", "neck", "tail"]
    with pytest.raises(InputError, match="several animals"):
        read_landmarks(CASES / "two_animals.csv")


def test_labels_in_another_case_and_order_are_matched():
    data = read_landmarks(CASES / "labels_differ")
    assert_array_equal(data.coordinates, [SKULL, SKULL])
    assert data.landmark_names == ["nasion", "bregma", "lambda", "basion"]


@pytest.mark.parametrize(
    ("first", "second", "named"),
    [("abcd", "abed", "'e'"), (["F-1", "F-2", "F-3", "F-4"], ["F-1", "F-2", "F-4", "F-5"], "'F-5'")],
)
def test_labels_that_truly_differ_are_named(save, first, second, named):
    save("set/a.fcsv", fcsv(POINTS[0], labels=first))
    folder = save("set/b.fcsv", fcsv(POINTS[1], labels=second)).parent
    with pytest.raises(InputError, match=f"'b' has a landmark {named}, which specimen 'a' lacks.*--by-order"):
        read_landmarks(folder)
    assert_array_equal(read_landmarks(folder, by_order=True).coordinates, POINTS)


def test_labels_that_differ_only_in_case_stay_apart(save):
    save("set/a.fcsv", fcsv(POINTS[0], labels=["M1", "m1", "P4", "p4"]))
    folder = save("set/b.fcsv", fcsv(POINTS[1, ::-1], labels=["p4", "P4", "m1", "M1"])).parent
    assert_array_equal(read_landmarks(folder).coordinates, POINTS)


def test_labels_are_matched_before_curves_are_appended(save):
    curve = {"type": "Curve", "controlPoints": [{"position": [1, 2, 3]}]}
    for name, step in (("a", 1), ("b", -1)):
        document = json.loads(markups(POINTS[0]))
        document["markups"][0]["controlPoints"] = document["markups"][0]["controlPoints"][::step]
        path = save(f"set/{name}.json", json.dumps({"markups": [*document["markups"], curve]}))
    assert_array_equal(
        read_landmarks(path.parent, with_curves=True).coordinates, [[*POINTS[0], [1, 2, 3]]] * 2
    )


def test_tables_of_one_specimen_are_matched_by_name(save):
    lines = [f"{name},{rows([point], ',')}" for name, point in zip("abcd", SKULL, strict=True)]
    save("set/a.csv", "name,x,y,z\n" + "".join(lines))
    folder = save("set/b.csv", "name,x,y,z\n" + "".join(lines[::-1]).upper()).parent
    assert_array_equal(read_landmarks(folder).coordinates, [SKULL, SKULL])


def test_one_spelling_among_others_is_the_same_name(save):
    motion = read_motion(save("a.csv", JOINTS.replace("\n0,2,", "\n0,hand,").replace("\n1,2,", "\n1,HAND,")))
    assert_array_equal(motion.coordinates, POINTS)
    assert motion.names == ["1", "hand", "3", "4"]
    assert_array_equal(read_landmarks(save("a.csv", LONG.replace("s1,3", "S1,03"))).coordinates, POINTS)


def test_a_gap_in_time_becomes_missing_frames():
    motion = read_motion(CASES / "time_gap.csv")
    assert motion.frame_rate == pytest.approx(25)
    assert len(motion.coordinates) == 52
    assert np.flatnonzero(np.isfinite(motion.coordinates).all(axis=(1, 2))).tolist() == [0, 1, 2, 50, 51]


def clocked(times, counter=False):
    lines = (f"{f'{index},' * counter}{time},1,2,3,4\n" for index, time in enumerate(times))
    return "frame," * counter + "time,a_x,a_y,b_x,b_y\n" + "".join(lines)


@pytest.mark.parametrize("rate", [30, 60, 80, 120])
def test_a_rounded_clock_has_no_gaps(save, rate):
    motion = read_motion(save("a.csv", clocked((np.arange(241) / rate).round(2))))
    assert (len(motion.coordinates), motion.frame_rate) == (241, pytest.approx(rate))


@pytest.mark.parametrize("counter", [False, True])
@pytest.mark.parametrize("lost", [[7], range(5, 195, 10), range(30, 150)])
def test_lost_frames_under_a_rounded_clock(save, lost, counter):
    motion = read_motion(save("a.csv", clocked(np.delete(np.arange(200) / 30, lost).round(3), counter)))
    assert np.flatnonzero(np.isnan(motion.coordinates[:, 0, 0])).tolist() == list(lost)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (clocked([0, 0.04, 0.02, 0.12]), "line 4: time runs backwards, to 0.02"),
        (clocked([0, 0.04, 0.02, 0.12], counter=True), "line 4: time runs backwards"),
        (clocked([0, 0, 0.04, 0.04]), "line 3: this time comes twice"),
        (clocked([0, "", 0.08]), "line 3: no usable frame number or time"),
        (clocked([0, 0.04, 0.08, 1e12]), "gaps for each row"),
        (f"{AXES},{AXES}\n" + rows(np.tile(POINTS.reshape(2, -1), 2), ","), "two points have one name"),
        (WIDE.replace("id,", "track,"), "needs columns named 'frame'"),
    ],
    ids=lambda value: value[-20:],
)
def test_ambiguous_recordings_are_named(save, text, message):
    with pytest.raises(InputError, match=message):
        read_motion(save("a.csv", text))


def test_a_frame_column_counts_above_a_row_of_units(save):
    header, *lines = FRAMES.splitlines(True)
    text = header + ",s" + ",mm" * 12 + "\n" + "".join(lines) + lines[1].replace("1,0.04", "3,0.12")
    assert read_motion(save("a.csv", text)).coordinates.shape == (4, 4, 3)


def test_a_carriage_return_inside_a_row(save):
    assert_array_equal(read_landmarks(CASES / "carriage_return.fcsv").coordinates, [SKULL])
    unplaced = read_landmarks(save("a.fcsv", fcsv(SKULL, tail="\r,2,0").replace("F-2,,\r,2", "F-2,,\r,0")))
    assert np.isnan(unplaced.coordinates[0, :, 0]).tolist() == [False, True, False, False]


def test_names_from_windows():
    assert read_landmarks(CASES / "windows.tps").names == ["Peña", "Cañón"]


def test_an_undigitised_specimen_is_all_missing(save):
    data = read_landmarks(CASES / "undigitised.tps")
    assert data.names == ["a", "b", "c"]
    assert np.isnan(data.coordinates).mean(axis=(1, 2)).tolist() == [0, 0, 1]
    path = save("a.tps", "LM=0\n" * 3 + tps(POINTS, "CURVES=1\nPOINTS=1\n1 2 3\n"))
    coordinates = read_landmarks(path, with_curves=True).coordinates
    assert coordinates.shape == (5, 5, 3)
    assert np.isnan(coordinates).mean(axis=(1, 2)).tolist() == [1, 1, 1, 0, 0]


def test_minus_one_among_negative_numbers_is_asked_about(save):
    points = POINTS[..., :2] * [1, -1]
    points[1, 2] = -1
    path = save("a.tps", tps(points))
    with pytest.raises(InputError, match=r"line 10: .*ambiguous.*--missing=-1"):
        read_landmarks(path)
    assert_array_equal(read_landmarks(path, missing=np.nan).coordinates, points)
    points[1, 2] = np.nan
    assert_array_equal(read_landmarks(path, missing=-1).coordinates, points)


@pytest.mark.parametrize("spelling", ["pen\u0303a", "Peña.", "ｐｅñａ"])
def test_a_name_typed_another_way_is_the_same_name(save, spelling):
    for text, read in ((JOINTS, read_motion), (LONG, read_landmarks)):
        text = text.replace("0,2,", "0,peña,").replace("1,2,", f"1,{spelling},")
        assert_array_equal(read(save("a.csv", text)).coordinates, POINTS)
    assert read_motion(save("a.csv", JOINTS.replace(",2,", ",peña,"))).find_joints([spelling]) == [1]


def test_a_misspelt_joint_is_named(save):
    lines = "".join(f"{frame},{joint},{frame},1\n" for frame in range(5) for joint in ("hip", "hand"))
    with pytest.warns(UserWarning, match="line 7: no other row has a joint 'hnad'"):
        read_motion(save("a.csv", "frame,joint,x,y\n" + lines.replace("2,hand", "2,hnad")))


def test_two_animals_with_their_columns_in_another_order(save):
    lines = (CASES / "two_animals.csv").read_text().splitlines()
    motion = read_motion(save("a.csv", rows([line.split(",")[::-1] for line in lines], ",")))
    assert_array_equal(motion.coordinates[:, ::-1, ::-1], read_motion(CASES / "two_animals.csv").coordinates)


def test_markups_with_padded_words(save):
    path = save("a.json", markups(SKULL, type="Fiducial ", coordinateSystem=" ras"))
    assert_array_equal(read_landmarks(path).coordinates, [SKULL * [-1, -1, 1]])


@pytest.mark.parametrize("row", ["{0},2,3,4,5,6,,", ",,{0},2,3,4,5,6"])
def test_a_point_that_is_never_seen_does_not_vanish_at_the_edge(tmp_path, row):
    path = tmp_path / "take.csv"
    path.write_text("\n".join(map(row.format, (7, 9, 8))))
    with pytest.raises(InputError, match="never seen"):
        read_motion(path, columns="x,y")
