import matplotlib.pyplot as plt
import numpy as np
import pytest
import torch
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.spatial.transform import Rotation
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline

from geo_skeleton import KendallShapeSpace, plot
from geo_skeleton.datasets import Skeleton
from geo_skeleton.errors import InputError
from geo_skeleton.learning import TangentSpace

RANDOM = np.random.default_rng(0)
SOLID = RANDOM.normal(size=(5, 3)) + 0.1 * RANDOM.normal(size=(8, 5, 3))
FLAT = SOLID[..., :2]
PARENTS = [-1, 0, 1, 1, 3]


@pytest.fixture
def ax():
    return Figure().add_subplot()


def distance(x, y):
    return KendallShapeSpace(5, 2).dist(torch.tensor(x), torch.tensor(y)).numpy()


@pytest.mark.parametrize("edges", [PARENTS, Skeleton("s", PARENTS), [(1, 0), (2, 1), (3, 1), (4, 3)]])
def test_bones_join_their_joints(ax, edges):
    assert plot.shape(torch.tensor(FLAT[0], requires_grad=True), edges, ax=ax) is ax
    sticks, joints = (line.get_xydata() for line in ax.lines)
    assert_array_equal(joints, FLAT[0])
    assert_array_equal(sticks.reshape(4, 3, 2)[:, :2], FLAT[0][[[1, 0], [2, 1], [3, 1], [4, 3]]])
    assert ax.get_aspect() == 1


def test_3d_axes_have_equal_scales_and_keep_earlier_shapes_in_view():
    ax = plot.shape(SOLID[0], PARENTS, up=1)
    plot.shape(SOLID[1] + 20, ax=ax)
    limits = np.reshape(ax.get_w_lims(), (3, 2))
    assert_allclose(np.ptp(limits, axis=1), np.ptp(limits[0]))
    assert (limits[:, 0] < SOLID[0]).all() and (limits[:, 1] > SOLID[1] + 20).all()
    plt.close(ax.figure)


def test_a_flat_view_is_upright_and_undistorted(ax):
    upright = Rotation.from_euler("y", 1).apply(np.column_stack([FLAT[0], np.zeros(5)]))
    seen = plot.shape(upright, up=1, ax=ax).lines[1].get_xydata()
    assert_allclose(np.abs(seen), np.abs(FLAT[0]))


def test_overlay_removes_position_size_and_rotation(ax):
    copies = np.stack([FLAT[0], 3 * FLAT[0] @ [[0, 1], [-1, 0]] + 7])
    plot.overlay(copies, ax=ax)
    assert_allclose(ax.lines[1].get_xydata().reshape(2, 5, 2), [ax.lines[3].get_xydata()] * 2, atol=1e-12)


@pytest.mark.parametrize("whiten", [False, True])
def test_modes_lie_as_far_out_as_their_captions_say(ax, whiten):
    model = make_pipeline(TangentSpace(), PCA(4, whiten=whiten)).fit(FLAT)
    plot.modes(model, count=2, deviations=3, ax=ax)
    shapes = ax.lines[-1].get_xydata().reshape(2, 3, 5, 2)
    expected = np.outer(np.sqrt(model[-1].explained_variance_[:2]), [3, 0, 3])
    assert_allclose(distance(shapes, model[0].mean_), expected, atol=1e-12)


def test_two_specimens_have_one_mode(ax):
    assert [label.get_text() for label in plot.modes(SOLID[:2], ax=ax).get_yticklabels()] == ["PC1\n100.0%"]


def test_geodesic_poses_are_evenly_spaced_and_apart(ax):
    plot.geodesic(FLAT[0], FLAT[1], steps=5, ax=ax)
    poses = np.stack([line.get_xydata() for line in ax.lines if line.get_marker() == "o"])
    assert_allclose(distance(poses, FLAT[0]), np.linspace(0, distance(FLAT[0], FLAT[1]), 5), atol=1e-12)
    assert (poses[1:, :, 0].min(1) > poses[:-1, :, 0].max(1)).all()


def test_warping_path(ax):
    path = [[0, 0], [1, 2.5], [2, 3]]
    assert_array_equal(plot.warping_path(path, ax=ax).lines[1].get_xydata(), path)


def test_names_are_drawn_as_they_are(ax):
    names = [r"$\oops$", "_hidden", "a", "a", "a"]
    plot.shape(FLAT[0], labels=names, ax=ax)
    plot.scores(FLAT[0], names, ax=ax)
    ax.figure.draw_without_rendering()
    assert [text.get_text() for text in ax.get_legend().get_texts()] == names[:3]


@pytest.mark.parametrize("dim", [2, 3])
def test_a_gif_lasts_as_long_as_its_motion(tmp_path, dim):
    motion = np.linspace(SOLID[0], SOLID[1] + 1, 60)[..., :dim]
    motion[0] = np.nan
    plot.save_gif(motion, tmp_path / "a.gif", PARENTS, frame_rate=200)
    with Image.open(tmp_path / "a.gif") as image:
        assert image.n_frames * image.info["duration"] == 300
    assert not plt.get_fignums()


def test_a_gif_leaves_the_given_axis_as_it_was(tmp_path, ax):
    canvas = ax.figure.canvas
    bodies = np.stack([SOLID[:3] + 50, 0 * SOLID[:3]], axis=1)
    plot.save_gif(bodies, tmp_path / "a.gif", up=2, ax=ax)
    assert not ax.lines and ax.figure.canvas is canvas
    assert ax.get_ylim()[0] > 40  # the absent body is not drawn at the origin


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plot.shape(SOLID[0].T), r"\(landmarks, 2 or 3\), got \(3, 5\)"),
        (lambda: plot.shape(SOLID[0], [-1, 0]), "2 joints, but the shape has 5"),
        (lambda: plot.shape(SOLID[0], [(0, 5)]), "from 0 to 4"),
        (lambda: plot.shape(np.full((3, 2), np.nan)), "nothing to draw"),
        (lambda: plot.geodesic(FLAT[0], np.zeros((5, 2))), "collapsed"),
        (lambda: plot.modes(FLAT[:1]), "at least 2"),
        (lambda: plot.scores(FLAT[0], ["a"]), "1 groups for 5"),
    ],
)
def test_bad_input_names_the_cause(call, message):
    with pytest.raises(InputError, match=message):
        call()
