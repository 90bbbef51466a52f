"""The files that pass between morphometric programs."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from geo_skeleton.errors import InputError
from geo_skeleton.io import read_landmarks, read_pairs, read_sliders, read_surface, write_tps

from .samples import POINTS, morphologika, nts, pts, rows, tps


def test_touching_numbers_are_parted_but_not_labels(save):
    data = read_landmarks(
        save("a.nts", "1 2B 4L 0\nx1 y1 x2 y2\n12-3 .31-.02-1.5E-1-2.\nb-1\n1. 2.\n-3.-4.\n")
    )
    assert data.names == ["12-3", "b-1"]
    assert data.coordinates.tolist() == [[[0.31, -0.02], [-0.15, -2]], [[1, 2], [-3, -4]]]


def test_a_folder_of_single_specimens_in_nts(save):
    for index, points in enumerate(POINTS):
        path = save(f"set/s{index}.nts", f'"skull\n1 4 3 0 dim=3\n{rows(points)}')
    data = read_landmarks(path.parent)
    assert data.names == ["s0", "s1"]
    assert_array_equal(data.coordinates, POINTS)


def test_sliders_beside_a_tps_file_are_not_specimens(save):
    save("set/sliders.nts", "1 1 3 0\n1 2 3\n")
    with pytest.warns(UserWarning, match="left out 1 files"):
        assert_array_equal(read_landmarks(save("set/a.tps", tps(POINTS)).parent).coordinates, POINTS)


def test_morphologika_groups_and_names_from_comments(save):
    text = morphologika(POINTS, "[groups]\nmales 1 females 1\n").replace("[names]\ns0\ns1\n", "")
    data = read_landmarks(save("a.txt", text + "[wireframe]\n1 1 2\n"))
    assert (data.names, data.attributes) == (["#0", "#1"], {"group": ["males", "females"]})


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.nts", nts(POINTS), "6 landmarks in 2D or 4 in 3D.*--dim"),
        ("a.nts", nts(POINTS).replace("s1", "s 1"), "calls for 26 .* 27 follow; a label may hold no space"),
        ("a.nts", "1 999999999999 999999999999 0\n1 2", "but 2 follow"),
        ("a.nts", "3 2 2 0\n0\n1 0\n", "no rectangular matrix"),
        ("a.nts", "1 1 4 0 dim=3\n1 2 3 4", "not landmarks in 3D"),
        ("a.nts", "1 1 4 0\n1 2\n3 x", "line 3: 'x' is not a number"),
        ("a.txt", morphologika(POINTS).replace("s1\n", ""), r"\[names\] needs 2 rows, and has 1"),
        ("a.txt", morphologika(POINTS) + "1 2 3", r"\[rawpoints\] needs 8 rows, and has 9"),
        ("a.txt", morphologika(POINTS).replace("2.5 8.75 7.25\n", "") + "1 2 3", "does not have 4 landmarks"),
        ("a.txt", morphologika(POINTS, "[groups]\na 3\n"), "for 2 specimens"),
        ("a.pts", pts(POINTS[0]).replace("\n4\n", "\n5\n"), "declares 5 points and holds 4"),
        ("a.pts", pts(POINTS[0]).replace(" 0.5", ""), "line 3: expected a label and 3 coordinates"),
    ],
)
def test_refusals(save, name, text, message):
    with pytest.raises(InputError, match=message):
        read_landmarks(save(name, text))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", '"","before","slide","after"\n"1",1,2,3\n"2",2,3,4\n'),
        ("a.csv", '"","V1","V2","V3"\n"1",1,2,3\n"2",2,3,4\n'),
        ("a.txt", '"V1" "V2" "V3"\n"1" 1 2 3\n"2" 2 3 4\n'),
        ("a.csv", "slide,before,after\n2,1,3\n3,2,4\n3,4,2\n"),
        ("a.nts", "1 2 3\n2 3 4\n"),
    ],
)
def test_sliders_however_saved(save, name, text):
    assert read_sliders(save(name, text)) == [[0, 1, 2, 3]]


def test_rings_and_branches_of_sliders(save):
    assert read_sliders(save("a.csv", "1,2,3\n2,3,1\n")) == [[0, 1, 2, 0]]
    with pytest.warns(UserWarning, match="landmark 1 is the end of a curve"):
        assert read_sliders(save("a.csv", "1,2,3\n2,3,1\n3,1,2\n")) == [[0, 1, 2, 0]]
    with pytest.warns(UserWarning, match="landmark 2 is the end of a curve"):
        assert read_sliders(save("a.csv", "1,2,3\n2,4,5\n")) == [[0, 1, 2], [1, 3, 4]]


def test_pairs_and_surfaces(save):
    assert read_pairs(save("a.nts", '"links\n1 2 2 0\n1 2\n4 3\n')) == [(0, 1), (3, 2)]
    assert read_pairs(save("a.csv", "left;right;bone\n1;2;jaw\n")) == [(0, 1)]
    assert read_surface(save("a.csv", '"","x"\n"1",17\n"2",18\n')) == [16, 17]


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (read_pairs, "1,2,3\n2,3,4\n", "expected 2 landmark numbers a row, found 3"),
        (read_pairs, "1,2\n0,3\n", "0 in row 2 is no landmark"),
        (read_pairs, "1,2\n3,NA\n", "nan in row 2"),
        (read_sliders, "1,2,2\n", "landmark 2 needs two other"),
        (read_sliders, "1,2,3\n1,2,4\n", "landmark 2 slides in two rows"),
    ],
)
def test_bad_landmark_numbers(save, read, text, message):
    with pytest.raises(InputError, match=message):
        read(save("a.csv", text))


def test_a_written_tps_file_keeps_pixels_curves_and_images(save, tmp_path):
    text = tps(4 * POINTS[..., :2], "CURVES=1\nPOINTS=2\n7.0 3.0\n1.0 9.0\nIMAGE=é.jpg\n").replace(
        "\nLM", "\nSCALE=0.0137\nLM"
    )
    data = read_landmarks(save("a.tps", text + "SCALE=0.3\n"))
    write_tps(tmp_path / "b.tps", data)
    assert (tmp_path / "b.tps").read_text(encoding="utf-8") == text + "SCALE=0.3\n"
    with pytest.raises(InputError, match="did not write it"):
        write_tps(save("c.tps", "mine"), data)


def test_written_points_and_names_are_not_taken_for_marks(tmp_path):
    points = np.array([[[-1, -1], [9999, 9999], [5, 7]]] * 2)
    write_tps(tmp_path / "a.tps", points, ["a\nSCALE=2", "b"])
    data = read_landmarks(tmp_path / "a.tps")
    assert_allclose(data.coordinates, points, rtol=1e-15)
    assert data.names == ["a SCALE=2", "b"]
