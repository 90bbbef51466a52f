import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from PIL import Image

from geo_skeleton import KendallShapeSpace
from geo_skeleton.cli import main
from geo_skeleton.io import read_landmarks, read_table
from geo_skeleton.morphometrics import analyze_shapes

from ..io.samples import rows, tps

RANDOM = np.random.default_rng(0)
POINTS = RANDOM.uniform(20, 90, (5, 3)) + RANDOM.normal(size=(6, 5, 3))


@pytest.fixture
def run(tmp_path):
    def shapes(text, *options, name="a.tps"):
        (tmp_path / name).write_text(text)
        return main(["shapes", str(tmp_path / name), "--out", str(tmp_path / "out"), *options])

    return shapes


@pytest.mark.parametrize("dim", [2, 3])
def test_the_tables_rebuild_the_specimens(run, tmp_path, dim):
    points, out = POINTS[..., :dim], tmp_path / "out"
    text = tps(points).replace("ID=s0", "ID==1+1\nSCALE=2")
    assert run(text, "--edges", "1-2-3, 4-5", "--color", "ID") == 0
    mean = read_landmarks(out / "mean_shape.csv").coordinates[0]
    components = read_landmarks(out / "components.csv").coordinates
    table = read_table(out / "scores.csv")
    scores = table.numbers(range(table.find("PC1"), table.width))
    space = KendallShapeSpace(5, dim)
    rebuilt = space.expmap(torch.tensor(mean), torch.tensor(np.tensordot(scores, components, 1)))
    assert space.dist(rebuilt, torch.tensor(points)).max() < 1e-9
    assert space.dist(rebuilt, torch.tensor(read_landmarks(out / "aligned.csv").coordinates)).max() < 1e-9
    assert_allclose(read_table(out / "components.csv").numbers([1])[:, 0], scores.var(axis=0, ddof=1))

    assert table.column("specimen")[:2] == ["'=1+1", "s1"]
    size, *unscaled = table.column("centroid_size")
    assert float(size) == pytest.approx(2 * np.linalg.norm(points[0] - points[0].mean(0)))
    assert unscaled == [""] * 5  # pixels must not stand in a column of millimetres
    for name in ("mean_shape", "overlay", "modes", "scores"):
        with Image.open(out / f"{name}.png") as image:
            assert np.ptp(np.asarray(image.convert("L"))) > 200


def test_missing_landmarks_are_dropped_only_on_request(run, tmp_path, capsys):
    points = POINTS[..., :2].copy()
    points[2, 1] = -1
    assert run(tps(points)) == 1
    assert "specimen 's2' lacks landmark 2" in capsys.readouterr().err
    assert run(tps(points), "--drop", "landmarks", "--edges", "1-2-3-4") == 0
    assert read_table(tmp_path / "out/mean_shape.csv").column("landmark") == ["1", "3", "4", "5"]
    assert run(tps(points), "--drop", "specimens") == 0
    assert read_table(tmp_path / "out/scores.csv").column("specimen") == ["s0", "s1", "s3", "s4", "s5"]


@pytest.mark.parametrize(
    ("points", "options", "message"),
    [
        (POINTS[:1], [], "at least 2 specimens"),
        ([POINTS[0], 2 * POINTS[0]], [], "same shape"),
        ([POINTS[0], np.ones((5, 3))], [], "'s1' has all its landmarks at one point"),
        (POINTS, ["--edges", "0-1"], "from 1 to 5"),
        (POINTS, ["--color", "species"], "no column 'species'"),
    ],
)
def test_refusals_write_nothing(run, tmp_path, capsys, points, options, message):
    assert run(tps(points), *options) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_the_input_is_never_overwritten(run, tmp_path):
    (tmp_path / "out").mkdir()
    assert run("mine", name="out/aligned.csv") == 1
    assert (tmp_path / "out/aligned.csv").read_text() == "mine"


@pytest.mark.parametrize("dim", [2, 3])
@pytest.mark.parametrize("mirrored", [[1, 3, 5], [0], [0, 4]])
def test_all_mirrored_specimens_are_named(save, dim, mirrored):
    points = POINTS[..., :dim].copy()
    points[mirrored, :, 1] *= -1
    with pytest.warns(UserWarning, match=f"{len(mirrored)} of 6 specimens fit better when mirrored"):
        analysis = analyze_shapes(read_landmarks(save("a.tps", tps(points))))
    assert analysis.mirrored == [f"s{index}" for index in mirrored]
    assert f"mirrored: {', '.join(map(repr, analysis.mirrored))}" in str(analysis)


def test_flat_specimens_in_3d_are_not_called_mirrored(save):
    assert analyze_shapes(read_landmarks(save("a.tps", tps(POINTS * [1, 1, 0])))).mirrored == []


def test_an_undigitised_specimen_does_not_cost_the_landmarks(save):
    with pytest.warns(UserWarning, match="left out as incomplete: specimen 'none'$"):
        analysis = analyze_shapes(
            read_landmarks(save("a.tps", tps(POINTS) + "LM=0\nID=none")), drop="landmarks"
        )
    assert analysis.sample.coordinates.shape == POINTS.shape


@pytest.mark.parametrize("name", ["scores.csv", "scores.png"])
def test_the_users_files_are_never_replaced(run, save, capsys, name):
    mine = save(f"out/{name}", "mine")
    assert run(tps(POINTS)) == 1
    assert f"{name} exists" in capsys.readouterr().err
    assert (list(mine.parent.iterdir()), mine.read_text()) == ([mine], "mine")


def test_a_second_run_replaces_all_of_the_first(run, tmp_path):
    def contents():
        return {path: path.read_bytes() for path in (tmp_path / "out").glob("[!.]*")}

    assert run(tps(POINTS)) == 0
    first, table = contents(), rows(POINTS[:4, :, :2].reshape(4, -1), ",")
    assert run(table, "--dim", "2", "--deviations", "0", name="b.csv") == 1
    assert main(["shapes", str(tmp_path / "out/aligned.csv"), "--out", str(tmp_path / "out")]) == 1
    assert contents() == first
    assert run(table, "--columns", "x,y", name="b.csv") == 0
    assert len(first) >= 12
    assert all(contents().get(path) != data for path, data in first.items())
