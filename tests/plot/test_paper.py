"""The figures of a morphometric paper show the right numbers, at the right size."""

import re
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib import pyplot as plt
from matplotlib.colors import to_rgb
from numpy.testing import assert_allclose
from scipy.spatial import ConvexHull

from geo_skeleton import plot
from geo_skeleton.errors import InputError
from geo_skeleton.morphometrics import ThinPlateSpline, allometry, two_block_pls
from geo_skeleton.statistics import generalized_procrustes

RANDOM = np.random.default_rng(0)
SOLID = RANDOM.normal(size=(7, 3)) * [3, 2, 1] + RANDOM.normal(0, 0.05, (12, 7, 3))
FLAT = SOLID[..., :2] * RANDOM.lognormal(0, 0.3, (12, 1, 1))
GROUPS = ["$a$", "_<b>"] * 6


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_morphospace_shows_scores_hulls_and_the_shapes_at_its_ends():
    ax = plot.morphospace(FLAT, GROUPS, [(0, 1)], components=(1, 2))
    groups = [line.get_xydata() for line in ax.lines[:2]]
    tangent = generalized_procrustes(FLAT).tangent.flatten(1).numpy()
    singular = np.linalg.svd(tangent - tangent.mean(0), compute_uv=False)
    assert_allclose(np.linalg.norm(np.vstack(groups), axis=0), singular[1:3], rtol=1e-2)
    for points, patch in zip(groups, ax.patches, strict=True):
        assert ConvexHull(patch.get_xy()).volume == pytest.approx(ConvexHull(points).volume)
    ends = np.ravel([np.vstack(groups).min(0), np.vstack(groups).max(0)], order="F")
    for cell, end in zip(ax.figure.axes[1:], ends, strict=True):
        mean, shape = (cell.lines[index].get_xydata() for index in (1, 3))
        assert np.arccos(np.vdot(mean, shape)) == pytest.approx(abs(end), rel=1e-6)
        assert ("−" in cell.get_title()) == (end < 0)


def test_groups_too_small_for_a_hull():
    assert len(plot.morphospace(SOLID, ["a", "b", "b", *"c" * 9]).patches) == 3


def test_allometry_finds_the_slope_within_groups():
    pytest.importorskip("formulaic")
    logs = np.r_[np.linspace(0, 0.5, 6), np.linspace(1, 1.5, 6)]
    shapes = np.repeat(FLAT[:1], 12, 0)
    shapes[:, 0, 0] += 0.01 * logs
    shapes[6:, 3, 1] += 0.1  # the larger group differs in a way that has nothing to do with growth
    shapes *= (np.exp(logs) / generalized_procrustes(shapes).sizes.numpy())[:, None, None]
    ax = plot.allometry(allometry(shapes, list("aaaaaabbbbbb"), n_resamples=9), [(0, 1)])
    assert_allclose(ax.lines[0].get_xdata(), np.exp(logs[:6]))
    assert_allclose(ax.lines[2].get_xydata(), ax.lines[0].get_xydata()[[0, -1]], atol=1e-6)
    small, large = (cell.lines[3].get_xydata() for cell in ax.figure.axes[1:])
    moves = np.linalg.norm(large - small, axis=1)
    assert moves[0] > 2 * moves[1:].max()


def test_pls_has_shapes_only_for_a_block_of_landmarks():
    pytest.importorskip("pandas")
    result = two_block_pls(FLAT[:, 0], SOLID, n_resamples=9)
    ax = plot.pls(result, pair=1)
    assert_allclose(ax.lines[0].get_xydata().T, [result.first.scores[:, 1], result.second.scores[:, 1]])
    assert [len(cell.lines[-1].get_xdata()) for cell in ax.figure.axes[1:]] == [7, 7]


def test_a_grid_is_square_until_it_is_bent():
    source, shear = FLAT[0], np.array([[0, 0], [0.1, 0]])
    square = plot.deformation_grid(ThinPlateSpline(source, source), cells=5).lines[0].get_xydata()
    steps = np.linalg.norm(np.diff(square, axis=0), axis=1)
    assert_allclose(steps[np.isfinite(steps)], np.nanmax(steps))
    assert (np.nanmin(square, 0) < source.min(0)).all() and (np.nanmax(square, 0) > source.max(0)).all()
    ax = plot.deformation_grid(ThinPlateSpline(source, source + source @ shear), magnify=3, cells=5)
    assert_allclose(ax.lines[0].get_xydata(), square + 3 * square @ shear, atol=1e-9)
    assert_allclose(ax.lines[-1].get_xydata(), source + 3 * source @ shear, atol=1e-9)


def test_a_grid_in_3d():
    spline = ThinPlateSpline(SOLID[0], SOLID[1])
    ax = plot.deformation_grid(spline, ax=plt.figure().add_subplot(projection="3d"))
    assert_allclose(np.transpose(ax.lines[-1].get_data_3d()), SOLID[1], atol=1e-9)
    assert plot.deformation_grid(spline).lines[-1].get_xydata().shape == (7, 2)


def test_saved_figures_have_the_width_and_keep_text(tmp_path):
    ax = plot.morphospace(FLAT, GROUPS)
    size = ax.figure.get_size_inches().tolist()
    plot.save_figure(ax, tmp_path / "a.PDF")
    plot.save_figure(ax, tmp_path / "a.svg", width=175)
    pdf, svg = (tmp_path / "a.PDF").read_bytes(), ElementTree.parse(tmp_path / "a.svg").getroot()
    assert float(re.search(rb"/MediaBox \[ 0 0 (\S+)", pdf)[1]) == pytest.approx(85 / 25.4 * 72)
    assert b"/Type3" not in pdf and b"/FontFile2" in pdf
    assert float(svg.get("width").removesuffix("pt")) == pytest.approx(175 / 25.4 * 72)
    assert set(GROUPS) <= set(svg.itertext())
    assert ax.figure.get_size_inches().tolist() == size


def test_no_two_groups_look_alike():
    lines = plot.scores(RANDOM.normal(size=(30, 2)), range(30)).lines[2:]
    styles = [(line.get_color(), line.get_marker()) for line in lines]
    assert len(set(styles)) == 30
    assert all(a[0] != b[0] and a[1] != b[1] for a, b in combinations(styles[:6], 2))
    assert all(np.dot(to_rgb(color), [0.3, 0.59, 0.11]) < 0.7 for color in plot.PALETTE)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plot.morphospace(FLAT, components=(0, 0)), "two of the 10"),
        (lambda: plot.morphospace(FLAT[:2]), "two of the 1 "),
        (lambda: plot.morphospace(FLAT, ax=plt.figure().add_axes((0, 0, 1, 1))), "in a grid"),
        (lambda: plot.save_figure(plt.figure(), "a.docx"), "pdf, svg, png"),
        (lambda: plot.save_figure(plt.figure(), "a.pdf", width=3.3), "millimetres"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(InputError, match=message):
        call()
