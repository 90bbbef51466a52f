import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from geo_skeleton.errors import InputError
from geo_skeleton.io import read_landmarks

from .samples import AXES, DELIMITED, JSON, LONG, POINTS, SPACED, TABULAR, WIDE, fcsv, markups, rows, tps

FLAT = POINTS[..., :2]
CURVE = "CURVES=1\nPOINTS=2\n1 2\n3 4\n"


@pytest.mark.parametrize("points", [FLAT, POINTS], ids=["2D", "3D"])
@pytest.mark.parametrize("variant", SPACED)
def test_tps_however_saved(save, points, variant):
    data = read_landmarks(save("a.TPS", SPACED[variant](tps(points, "SCALE=0.5\n"))))
    assert_array_equal(data.coordinates, points / 2)
    assert [name.lower() for name in data.names] == ["s0", "s1"]


@pytest.mark.parametrize("text", [WIDE, LONG], ids=["wide", "long"])
@pytest.mark.parametrize("variant", TABULAR)
def test_tables_however_saved(save, text, variant):
    data = read_landmarks(save("a.csv", TABULAR[variant](text)))
    assert_array_equal(data.coordinates, POINTS)
    assert [name.lower() for name in data.names] == ["s0", "s1"]


@pytest.mark.parametrize("variant", DELIMITED)
def test_fcsv_however_saved(save, variant):
    text = DELIMITED[variant](fcsv(POINTS[0] * [-1, -1, 1], "RAS"))
    assert_array_equal(read_landmarks(save("a.fcsv", text)).coordinates, POINTS[:1])


@pytest.mark.parametrize("variant", JSON)
def test_markups_however_saved(save, variant):
    text = JSON[variant](markups(POINTS[0] * [-1, -1, 1], coordinateSystem="RAS"))
    assert_array_equal(read_landmarks(save("a.mrk.json", text)).coordinates, POINTS[:1])


def test_tps_curves_are_scaled_and_kept_apart(save):
    path = save("a.tps", tps(FLAT, CURVE + "SCALE=2\n"))
    data = read_landmarks(path)
    assert_array_equal(data.coordinates, 2 * FLAT)
    assert_array_equal(data.curves, [[[[2, 4], [6, 8]]]] * 2)
    assert_array_equal(read_landmarks(path, with_curves=True).coordinates[0, 3:], [[5, 17.5], [2, 4], [6, 8]])


@pytest.mark.parametrize(
    "points",
    [
        FLAT - FLAT.mean(1, keepdims=True),
        [[[-1, -1], [1, -1], [1, 1], [-1, 1]]],
        [[[-1, -1], [1, 0], [0, 1]]],
    ],
)
def test_negative_coordinates_of_a_centred_file_are_coordinates(save, points):
    assert_array_equal(read_landmarks(save("a.tps", tps(points))).coordinates, points)


@pytest.mark.parametrize(("code", "options"), [(-1, {}), (-999, {}), (np.nan, {}), (0, {"missing": 0})])
def test_missing_landmarks_among_positive_ones_are_nan(save, code, options):
    points = FLAT.copy()
    points[0, 1] = points[1, 3] = code
    data = read_landmarks(save("a.tps", tps(points, "SCALE=0.5\n")), **options)
    points[0, 1] = points[1, 3] = np.nan
    assert_array_equal(data.coordinates, points / 2)


def test_a_partial_scale_is_told(save):
    with pytest.warns(UserWarning, match="1 of 2 specimens have no SCALE, first 's1'"):
        data = read_landmarks(save("a.tps", tps(FLAT).replace("ID=s0", "ID=s0\nSCALE=2")))
    assert_array_equal(data.coordinates, [2 * FLAT[0], FLAT[1]])
    assert_array_equal(data.scales, [2, np.nan])


def test_unplaced_slicer_points_are_nan(save):
    document = json.loads(markups(1000 * POINTS[0], coordinateUnits=["um", "UCUM", "micrometer"]))
    document["markups"][0]["controlPoints"][1] = {
        "label": "F-2",
        "position": "",
        "positionStatus": "undefined",
    }
    save("set/a.mrk.json", json.dumps(document))
    folder = save("set/b.fcsv", fcsv(POINTS[1], tail=",2,0").replace("F-2,,,2", "F-2,,,3")).parent
    expected = POINTS.copy()
    expected[:, 1] = np.nan
    assert_allclose(read_landmarks(folder).coordinates, expected)


def test_named_landmarks_are_matched_and_so_are_numbered_ones(save):
    names = ["nasion", "bregma", "inion", "basion"]
    save("named/a.fcsv", fcsv(POINTS[0], labels=names))
    data = read_landmarks(save("named/b.fcsv", fcsv(POINTS[1, ::-1], labels=names[::-1])).parent)
    assert_array_equal(data.coordinates, POINTS)
    assert (data.names, data.landmark_names) == (["a", "b"], names)
    save("numbered/a.fcsv", fcsv(POINTS[0]))
    labels = ["skull-1", "skull-3", "skull-2", "skull-4"]
    path = save("numbered/b.fcsv", fcsv(POINTS[1, [0, 2, 1, 3]], labels=labels))
    assert_array_equal(read_landmarks(path.parent).coordinates, POINTS)
    assert_array_equal(read_landmarks(path.parent, by_order=True).coordinates[1], POINTS[1, [0, 2, 1, 3]])


def test_a_folder_names_specimens_by_file_and_leaves_out_notes(save):
    save("set/b.tps", tps(FLAT[1:]))
    save("set/._a.tps", "\0")
    save("set/a.tps", tps(FLAT[:1]))
    with pytest.warns(UserWarning, match=r"left out .*species\.csv"):
        data = read_landmarks(save("set/species.csv", "id,species\na,b\n").parent)
    assert_array_equal(data.coordinates, FLAT)
    assert data.names == ["a", "b"]


FLATTENED = POINTS.reshape(2, -1)
BLOCKED = ",".join(f"{axis}.{number}" for axis in "XYZ" for number in range(1, 5))
LAYOUTS = {
    "axis last": ",".join(f"{p} {a} (mm)" for p in ("apex", "tip", "eye", "jaw") for a in "XYZ")
    + "\n"
    + rows(FLATTENED, ","),
    "axis by axis": f"{BLOCKED}\n" + rows(POINTS.swapaxes(1, 2).reshape(2, -1), ","),
    "columns reversed": ",".join(AXES.split(",")[::-1]) + "\n" + rows(FLATTENED[:, ::-1], ","),
    "R row names": AXES.replace(",", " ")
    + "\n"
    + "".join(f'"s{i}" {rows([x])}' for i, x in enumerate(FLATTENED)),
    "R row numbers": AXES.replace(",", " ")
    + "\n"
    + "".join(f'"{i + 1}" {rows([x])}' for i, x in enumerate(FLATTENED)),
    "numpy header": f"# {AXES}\n" + rows(FLATTENED, ","),
    "units": f"{AXES}\n" + ",".join(["mm"] * 12) + "\n" + rows(FLATTENED, ","),
    "words that end in an axis": WIDE.replace("id,sex", "family,index"),
    "rows shuffled": "".join(np.array(LONG.splitlines(True))[[0, 1, 8, 2, 7, 3, 6, 4, 5]]),
    "name on the first row only": LONG.replace("s0,", ",")
    .replace("s1,", ",")
    .replace("\n,1,", "\ns,1,")
    .replace("\ns,", "\na,", 1),
    "unusual specimen column": LONG.replace("specimen", "fish"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_table_layouts(save, layout):
    assert_array_equal(read_landmarks(save("a.csv", LAYOUTS[layout])).coordinates, POINTS)


def test_other_columns_become_attributes(save):
    assert read_landmarks(save("a.csv", WIDE)).attributes == {"id": ["s0", "s1"], "sex": ["f", "f"]}


def test_tables_without_axes(save):
    path = save("a.txt", rows(POINTS[0]))
    with pytest.raises(InputError, match="--columns x,y,z or x,y,confidence"):
        read_landmarks(path)
    assert_array_equal(read_landmarks(path, ambient_dim=3).coordinates, POINTS[:1])
    numbered = save("a.txt", rows(np.column_stack([range(1, 5), FLAT[0]])))
    assert_array_equal(read_landmarks(numbered, columns="landmark,x,y").coordinates, FLAT[:1])
    named = read_landmarks(save("a.csv", WIDE.partition("\n")[2]), columns="x,y,z")
    assert_array_equal(named.coordinates, POINTS)
    assert named.names == ["s0", "s1"]
    header = "Id,Centroid Size," + ",".join(f"RawCoord{i}" for i in range(1, 13))
    path = save("a.csv", header + WIDE[WIDE.index("\n") :].replace(",f,", ",3.5,"))
    with pytest.raises(InputError, match="--columns x,y or x,y,z"):
        read_landmarks(path)
    assert_array_equal(read_landmarks(path, ambient_dim=3).coordinates, POINTS)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        (
            "a.tps",
            tps([FLAT[0], FLAT[0], FLAT[1, :3]]),
            "line 13: specimen 's2' has 3 landmarks .* 's0' has 4",
        ),
        ("a.tps", tps(FLAT).replace("LM=4", "LM=5"), "line 1: specimen 1 declares 5 points and holds 4"),
        ("a.tps", tps(FLAT).replace("LM=4", "LM=3"), "line 5: .*the count on line 1"),
        ("a.tps", tps(FLAT).replace("7.5 2.5", "7.5 2.5x"), "line 3: '2.5x' is not a number"),
        ("a.tps", tps(FLAT).replace("7.5 2.5", "7.5"), "line 3: expected 2 numbers, found 1"),
        ("a.tps", tps(FLAT).replace("LM=", "LM3="), "line 1: LM3 needs three"),
        ("a.tps", tps(FLAT, "SCALE=0\n"), "line 6: SCALE must be positive"),
        ("a.tps", "LM=999999999999\n1 2\n", "line 1: .*over the limit"),
        ("a.tps", f"LM=1\n1 2\nPOINTS={'9' * 5000}\n", "line 3: .*over the limit"),
        ("a.tps", "LM=-3\n", "line 1: LM= needs a whole number"),
        ("a.tps", "LM=0\n" + CURVE, "curves but no landmarks"),
        ("a.fcsv", fcsv(POINTS[0], "IJK"), "'ijk'; save the points as RAS or LPS"),
        ("a.fcsv", fcsv(POINTS[0])[:-15], "line 7: .* where a point has 14"),
        ("a.fcsv", fcsv(POINTS[0]).replace(".", ","), "line 4: .*decimal mark"),
        ("a.json", markups(POINTS[0])[:200], r"line \d+: damaged JSON"),
        ("a.json", "[" * 100_000, "damaged JSON"),
        ("a.json", '{"a": 1}', "not a 3D Slicer markups file"),
        ("a.json", markups(FLAT[0]), "control point 1 has no position"),
        ("a.csv", WIDE.replace("y2", "depth"), "column 'x2' has no y"),
        ("a.csv", LONG.replace("s1,4", "s1,5"), "line 6: specimen 's1' has a landmark '5'"),
        ("a.csv", LONG.replace("s1,", "s0,"), "line 6: landmark '1' comes twice"),
        ("a.csv", "".join(LONG.splitlines(True)[:-1]), "line 6: specimen 's1' has 3 landmarks"),
        ("a.xlsx", "", "not a landmark file"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_files_name_the_file_and_the_place(save, name, text, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_landmarks(save(name, text))
