"""A random data set in a random spelling reads back equal."""

from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from geo_skeleton.io import read_landmarks, read_motion, read_numbers, read_sliders, read_table, write_tps

from .samples import DELIMITED, JSON, SPACED, TABULAR, fcsv, markups, morphologika, nts, pts, rows, tps

NAMES = ["nose", "left hand", "Peña", "knee", "tail", "elbow", "hip"]
COLUMNS = ["{name}_{axis}", "{name}.{axis}", "{axis}{number}", "{axis}_{name}", "{name} {axis} (mm)"]


@pytest.fixture(params=range(40))
def random(request):
    return np.random.default_rng(request.param)


@pytest.fixture
def spelled(random, tmp_path):
    """Save text with one of these changes, in some encoding and with some line end."""

    def write(name, text, changes):
        text = changes[random.choice(sorted(set(changes) - {"bom", "cr", "crlf"}))](text)
        path, encoding = tmp_path / name, random.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])
        path.write_bytes(text.replace("\n", random.choice(["\n", "\r\n", "\r"])).encode(encoding))
        return path

    return write


def sample(random, *bodies, dim=None, gaps=0.0):
    shape = (random.integers(3, 9), *bodies, random.integers(3, 8), dim or random.integers(2, 4))
    points = (random.normal(size=shape) * 10.0 ** random.integers(-2, 5)).round(random.integers(4, 12))
    points[1:-1][random.random(points[1:-1].shape[:-1]) < gaps] = np.nan
    return points


def header(random, points):
    form, (k, m) = random.choice(COLUMNS), points.shape[-2:]
    cells = [form.format(name=NAMES[j], number=j + 1, axis=axis) for j in range(k) for axis in "xyz"[:m]]
    return ",".join(f'"{cell}"' if " " in cell else cell for cell in cells)


def test_numbers(random, spelled):
    values = sample(random, gaps=0.1)
    values = values.reshape(len(values), -1)
    names = ",".join(f"c{index}" for index in range(values.shape[1])) + "\n"
    assert_array_equal(
        read_numbers(spelled("a.csv", names * random.integers(2) + rows(values, ","), TABULAR)), values
    )


def test_the_quick_and_the_careful_parser_agree(random, save):
    points = sample(random)
    text = (
        "Title\n\n" * random.integers(2)
        + header(random, points)
        + "\n"
        + rows(points.reshape(len(points), -1), ",")
    )
    quick, careful = read_table(save("a.csv", text)), read_table(save("b.csv", text + ",,\n"))
    assert quick._parsed is not None and careful._parsed is None
    for field in ("header", "titles", "rows", "lines", "width"):
        assert getattr(quick, field) == getattr(careful, field)
    assert_array_equal(quick.numbers(), careful.numbers())


@pytest.mark.parametrize("read", [read_landmarks, read_motion])
def test_wide_tables(random, spelled, read):
    points = sample(random, gaps=0.1)
    text = (header(random, points) + "\n") * random.integers(2) + rows(points.reshape(len(points), -1), ",")
    data = read(spelled("a.csv", text, TABULAR), ambient_dim=points.shape[-1])
    assert_array_equal(data.coordinates, points)


def test_long_tables_of_several_bodies(random, spelled):
    points = sample(random, 2, gaps=0.2)
    lines = [
        f"{frame},p{body},j{joint},{rows([points[frame, body, joint]], ',')}"
        for frame, body, joint in np.ndindex(points.shape[:-1])
    ]
    first = points[0, ..., 0].size  # bodies and joints come in the order in which they first appear
    text = "frame,track,joint," + ",".join("xyz"[: points.shape[-1]]) + "\n"
    text += "".join([*lines[:first], *random.permutation(lines[first:])])
    assert_array_equal(read_motion(spelled("a.csv", text, TABULAR)).coordinates, points)


def test_long_tables_of_specimens(random, spelled):
    points = sample(random, gaps=0.2)
    (n, k, m), text = points.shape, ""
    for index in range(n):
        for j in random.permutation(k) if index else range(k):
            text += f"s{index},{random.choice(['lm', 'LM'])}{j},{rows([points[index, j]], ',')}"
    path = spelled("a.csv", f"specimen,landmark,{','.join('xyz'[:m])}\n{text}", TABULAR)
    assert_array_equal(read_landmarks(path).coordinates, points)


def test_tps(random, spelled):
    points = sample(random, gaps=0.1)
    data = read_landmarks(spelled("a.tps", tps(points, "SCALE=0.25\nIMAGE=Peña\n"), SPACED))
    assert_array_equal(data.coordinates, points / 4)
    assert data.attributes["image"][0].lower() == "peña"


def test_written_tps(random, tmp_path):
    points = sample(random, gaps=0.1) * np.pi
    write_tps(tmp_path / "a.tps", points)
    assert_array_equal(read_landmarks(tmp_path / "a.tps").coordinates, points)


def test_nts(random, spelled):
    points, side = sample(random, gaps=0.1), random.choice(["", "L", "B", "E"])
    m, stated = points.shape[-1], random.integers(2)
    path = spelled("a.nts", nts(points, side, f" DIM={m}" * stated), SPACED)
    data = read_landmarks(path, ambient_dim=None if stated else m)
    assert_array_equal(data.coordinates, points)
    assert data.names[1].lower() == ("s1" if side else "a #2")


def test_morphologika(random, spelled):
    points = sample(random, gaps=0.1)
    labels = "[labels]\nsex site\n[labelvalues]\n" + "f Peña\n" * len(points)
    data = read_landmarks(spelled("a.txt", morphologika(points, labels), SPACED))
    assert_array_equal(data.coordinates, points)
    assert data.names[1].lower() == "s1"
    assert [cells[-1].lower() for cells in data.attributes.values()] == ["f", "peña"]


def test_pts(random, spelled):
    points = sample(random, dim=3, gaps=0.1)
    for index, specimen in enumerate(np.nan_to_num(points, nan=9999)):
        order = random.permutation(len(specimen)) if index else None
        path = spelled(f"{index}.pts", pts(specimen, order), SPACED)
    assert_array_equal(read_landmarks(path.parent).coordinates, points)


def test_sliders(random, spelled):
    order, cuts = random.permutation(30).tolist(), np.cumsum([0, *random.integers(2, 8, 4)])
    curves = [order[first : last + 1] for first, last in pairwise(cuts)]
    triples = [curve[i : i + 3][:: random.choice([1, -1])] for curve in curves for i in range(len(curve) - 2)]
    triples = random.permutation(triples) + 1
    if random.integers(2):
        path = spelled("a.nts", f'"sliders\n1 {len(triples)} 3 0\n{rows(triples)}', SPACED)
    else:
        path = spelled("a.csv", "before,slide,after\n" * random.integers(2) + rows(triples, ","), TABULAR)
    found, wanted = (sorted(min(c, c[::-1]) for c in group) for group in (read_sliders(path), curves))
    assert found == wanted


def test_slicer(random, spelled):
    points = sample(random, dim=3)
    for index, specimen in enumerate(points):
        order = random.permutation(len(specimen)) if index else np.arange(len(specimen))
        system, signs = [("LPS", 1), ("RAS", [-1, -1, 1])][random.integers(2)]
        if random.integers(2):
            text = fcsv(
                specimen[order] * signs, system, [f"F-{j + 1}" for j in order], ",2,0" * random.integers(2)
            )
            path = spelled(f"{index}.fcsv", text, DELIMITED)
        else:
            path = spelled(f"{index}.mrk.json", markups(specimen * signs, coordinateSystem=system), JSON)
    assert_array_equal(read_landmarks(path.parent).coordinates, points)


@pytest.mark.parametrize("shape", [(30_000, 3), (3, 30_000)])
def test_a_table_of_many_blocks(save, shape):
    values = np.random.default_rng(0).normal(size=shape).round(4)
    table = read_table(save("a.csv", rows(values, ",")))
    assert table._parsed is not None
    assert_array_equal(table.numbers(), values)
