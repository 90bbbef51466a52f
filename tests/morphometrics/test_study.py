"""A whole study gives what its steps give one by one."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from geo_skeleton import KendallShapeSpace
from geo_skeleton import morphometrics as gm
from geo_skeleton.cli import main
from geo_skeleton.errors import InputError
from geo_skeleton.io import read_landmarks, read_table, write_tps

from ..scripts import run_script
from .studies import named, pd, posed, specimens

pytest.importorskip("plotly")

ANGLES = np.linspace(0, 3, 8) + np.random.default_rng(0).normal(0, 0.03, (16, 8))
ARCS = posed(
    np.stack([2 * np.cos(ANGLES), np.sin(ANGLES)], -1) + np.random.default_rng(1).normal(0, 0.02, (16, 8, 2))
)
TABLE = {"id": named(ARCS).names, "sex": ["f", "m"] * 8, "family": [1] * 8 + [2] * 8}


def test_the_command_runs_a_whole_study(save, tmp_path, capsys):
    points, out = ARCS.copy(), tmp_path / "out"
    points[3, 4] = np.nan
    write_tps(tmp_path / "a.tps", named(points))
    table = save("t.csv", pd.DataFrame(TABLE)[:0:-1].to_csv(sep=";", index=False))
    formula, start = "log(size) + sex + C(family)", ["shapes", str(tmp_path / "a.tps"), "--out", str(out)]
    options = ["--table", str(table), "--formula", formula, "--estimate", "--exclude", "s00", "--seed", "3"]
    options += [
        "--curves",
        "1-2:7-8",
        "--ss-type",
        "2",
        "--groups",
        "sex",
        "--permutations",
        "99",
        "--width",
        "127",
    ]
    assert main(start + options) == 0

    slid = gm.slide_semilandmarks(gm.estimate_missing(points[1:]), [range(8)])
    assert_allclose(read_landmarks(out / "prepared.tps").coordinates, slid)
    anova = gm.procrustes_anova(slid, formula, pd.DataFrame(TABLE)[1:], ss_type=2, n_resamples=99, rng=3)
    pairs = gm.pairwise(anova, "sex", n_resamples=99, rng=3)
    assert f"{anova}\n\n{pairs}" in capsys.readouterr().out
    assert_allclose(read_table(out / "anova.csv", ["Term"]).numbers(range(2, 8)), anova.table)
    assert_allclose(read_table(out / "pairwise.csv").numbers(range(2, 7)), pairs.table)
    assert read_table(out / "scores.csv").column("family") == ["1"] * 7 + ["2"] * 8
    for name in ("morphospace", "allometry", "component_grids", "group_grids"):
        assert b"/MediaBox [ 0 0 360 " in (out / f"{name}.pdf").read_bytes()
        assert 'width="360pt"' in (out / f"{name}.svg").read_text(encoding="utf-8")
    report = (out / "report.html").read_text(encoding="utf-8")
    assert "estimated by thin-plate splines in &#39;s03&#39;" in report and str(tmp_path) not in report

    # No result of the first run is left to be taken for one of the second.
    assert main([*start, "--drop", "specimens"]) == 0
    assert not {"anova.csv", "allometry.pdf", "prepared.tps"} & {path.name for path in out.iterdir()}


CORE_ALONE = """
import sys
from importlib.machinery import PathFinder

class Finder(PathFinder):
    @classmethod
    def find_spec(cls, name, *rest):
        return None if name in ("pandas", "formulaic", "plotly") else super().find_spec(name, *rest)

sys.meta_path[sys.meta_path.index(PathFinder)], sys.stderr = Finder, sys.stdout
from geo_skeleton.cli import main

assert main(["shapes", "a.tps", "--out", "out"]) == 0
assert main(["shapes", "a.tps", "--out", "out", "--formula", "size"]) == 1
"""


def test_the_core_alone_gives_tables_and_figures(save, tmp_path):
    write_tps(tmp_path / "a.tps", ARCS)
    printed = run_script(save("run.py", CORE_ALONE), tmp_path)
    assert "report.html and the search for outliers need pip install" in printed and "needs pandas" in printed
    assert {"scores.csv", "modes.png", "morphospace.pdf"} <= {path.name for path in tmp_path.glob("out/*")}


@pytest.mark.filterwarnings("ignore:.*when mirrored")
def test_outliers_are_told_by_the_files_numbers():
    points = posed(specimens(k=9, noise=0.01))
    points[5, [3, 6]], points[0, 0] = points[5, [6, 3]], np.nan
    with pytest.warns(UserWarning, match="incomplete: landmark 1"):
        found = gm.analyze_shapes(named(points), drop="landmarks")
    assert found.tables["outliers"][1].loc["s05", "swapped"] == "4 and 7"
    assert len(found.sample.names) == 24


def test_all_factors_are_crossed_by_default():
    found = gm.analyze_shapes(named(ARCS), table=TABLE, formula="sex * C(family)", n_resamples=9)
    assert found.pairwise.groups == ["f:1", "f:2", "m:1", "m:2"]
    with pytest.warns(UserWarning, match="no groups were compared"):
        found = gm.analyze_shapes(named(ARCS), table=TABLE, formula="C(family > 1)", n_resamples=9)
    assert found.anova and not found.pairwise


def test_object_symmetry_leaves_symmetric_shapes():
    found = gm.analyze_shapes(named(ARCS), pairs=[(i, 7 - i) for i in range(4)], n_resamples=9)
    shapes = torch.from_numpy(found.sample.coordinates)
    assert KendallShapeSpace(8, 2).dist(shapes, shapes.flip(1) * torch.tensor([-1, 1])).max() < 1e-6
    assert_allclose(found.fit.sizes, np.linalg.norm(ARCS - ARCS.mean(1, keepdims=True), axis=(1, 2)))


@pytest.mark.filterwarnings("error::UserWarning")
def test_two_sides_count_as_one_individual():
    columns = {"who": [f"w{9 - row // 2}" for row in range(16)], "side": ["L", "R"] * 8}
    data = named(ARCS, **columns, site=["hill"] * 6 + ["lake"] * 10)
    options = {"sides": "side", "individuals": "who", "curves": [range(8)], "n_resamples": 9}
    found = gm.analyze_shapes(data, formula="log(size) + site", **options)
    assert found.anova.table["df"].tolist() == [1, 1, 5, 7]
    assert found.sample.names == [f"w{number}" for number in range(2, 10)]
    assert found.anova.data["site"].tolist() == found.sample.attributes["site"] == ["lake"] * 5 + ["hill"] * 3

    mirrored = replace(data, coordinates=ARCS * np.tile([[[1, 1]], [[1, -1]]], (8, 1, 1)))
    again = gm.analyze_shapes(mirrored, formula="log(size) + site", **options)
    assert_allclose(again.anova.table["ss"], found.anova.table["ss"], rtol=1e-3)
    assert not again.outliers.table["mirrored"].any()
    with pytest.raises(InputError, match="'side' differs within an individual"):
        gm.analyze_shapes(data, formula="side", **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--exclude", "s99"], "no specimen 's99'"),
        (["--drop", "specimens", "--estimate"], "either --drop or --estimate"),
        (["--groups", "sex"], "--formula 'sex'"),
        (["--sides", "side"], "needs --individuals"),
        (["--individuals", "who"], "add --pairs or --sides"),
        (["--curves", "1:9"], "--curves takes landmarks from 1 to 8"),
        (["--pairs", "1-8,1-7"], "counts landmarks from 0"),
        (["--formula", "sex"], "no column 'sex'"),
        (["--table", "absent.csv"], "absent.csv"),
        (["--seed", "-1"], "seed must be"),
        (["--width", "3"], "millimetres"),
    ],
)
def test_refusals_write_nothing(tmp_path, capsys, options, message):
    write_tps(tmp_path / "a.tps", ARCS)
    assert main(["shapes", str(tmp_path / "a.tps"), "--out", str(tmp_path / "out"), *options]) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
