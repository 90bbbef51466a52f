"""A missing joint costs that joint, in everything that takes motion."""

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from geo_skeleton import KendallShapeSpace, datasets, nn, statistics
from geo_skeleton.statistics import fill_joints

from .trajectories.curves import disguise

K = 21
SPACE = KendallShapeSpace(K, 3)
SQUAT = datasets.synthetic_exercises(subjects=2, repetitions=1).sequences[0][:, 0].astype(float)
IN_THE_ROOM = SQUAT + np.array([0.5, 0.2, 3])
T = len(SQUAT)

FUNCTIONS = {
    "resample": lambda x: torch.from_numpy(datasets.resample(x.numpy(), 50)),
    "fill_gaps": lambda x: statistics.fill_gaps(SPACE, x),
    "geodesic resample": lambda x: statistics.resample(SPACE, x, 50),
    "remove_rotation": lambda x: statistics.remove_rotation(SPACE, x),
    "unroll": lambda x: statistics.unroll(SPACE, x),
    "replay": lambda x: statistics.replay(SPACE, x, SQUAT[3]),
    "mean_motion": lambda x: statistics.mean_motion(SPACE, [x]),
    "PreShapeProjection": nn.PreShapeProjection(K),
    "LogMap": nn.LogMap(K),
    "Transport": lambda x: nn.Transport(K, space="shape")(x).cumsum(0),
}


def hidden(x, value):
    """One joint is missing in every frame but the first and the last."""
    x = torch.tensor(x)
    frames = torch.arange(1, len(x) - 1)
    x[frames, frames % K] = value
    return x


def repaired(x):
    return datasets.resample(x), fill_joints(torch.from_numpy(x)).numpy()


@pytest.mark.parametrize("value", [np.nan, np.inf, 0.0])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_joint_missing_from_every_frame_costs_no_frame(name, value):
    function = FUNCTIONS[name]
    expected = function(torch.from_numpy(IN_THE_ROOM))
    movement = (expected - expected[0]).norm()
    assert (function(hidden(IN_THE_ROOM, value)) - expected).norm() < 0.15 * movement


@pytest.mark.parametrize("value", [np.nan, 0.0])
def test_a_joint_that_is_never_shown_lies_at_the_centroid(value):
    x = IN_THE_ROOM.copy()
    x[:, 0] = value
    for result in repaired(x):
        np.testing.assert_array_equal(result[:, 1:], x[:, 1:])
        np.testing.assert_allclose(result[:, 0], x[:, 1:].mean(1), atol=1e-12)
    others = nn.PreShapeProjection(K - 1)(torch.from_numpy(x[:, 1:]))
    assert_close(nn.PreShapeProjection(K)(torch.from_numpy(x))[:, 1:], others)


def test_a_template_places_a_joint_that_is_never_shown():
    x = disguise(torch.from_numpy(SQUAT[[0] * 5]), 0)
    assert_close(fill_joints(x.index_fill(1, torch.tensor(4), np.nan), torch.from_numpy(SQUAT[0])), x)


def test_a_lost_joint_travels_with_its_body():
    walk = IN_THE_ROOM[0] + np.sin(np.arange(40) / 9)[:, None, None] * [3, 0, 1]
    x = walk.copy()
    x[:5, 2] = x[8:, 17] = x[10:30, 6] = np.nan
    for result in repaired(x):
        np.testing.assert_allclose(result, walk, atol=1e-12)


@pytest.mark.parametrize("m", [2, 3])
def test_in_shape_space_the_pose_of_no_frame_matters(m):
    space, x = KendallShapeSpace(K, m), hidden(IN_THE_ROOM[..., :m], np.nan)
    x[10:14] = x[20:, 17] = np.nan
    for function in (statistics.fill_gaps, lambda *arguments: statistics.resample(*arguments, 37)):
        assert space.dist(function(space, disguise(x, 0)), function(space, x)).max() < 1e-10


def passing():
    x = SQUAT[0] + np.linspace(-4, 4, 17)[:, None, None] ** 3 * [0.1, 0, 0.2]
    return x - x[8, 5]


def rooted(x=SQUAT):
    return x - x[:, :1]


@pytest.mark.parametrize(
    "x",
    [
        rooted(),
        rooted()[:1],
        rooted()[..., :2],
        rooted()[:, [0, 0, *range(2, K)]],
        rooted() + np.maximum(np.arange(T) - 20, 0)[:, None, None] * [0.3, 0, 0],
        SQUAT - SQUAT[0, 1],
        SQUAT[::12] - SQUAT[0, 1],
        passing(),
        np.array([[[0.0, 0], [2, 1], [1, 2]]] * 3),
    ],
    ids=["root", "one frame", "2D", "two roots", "sets off", "NTU", "coarse NTU", "passes", "triangle"],
)
def test_a_joint_that_belongs_at_the_origin_stays_there(x):
    assert (x == 0).all(-1).any()
    for result in repaired(x):
        np.testing.assert_array_equal(result, x)


@pytest.mark.parametrize(
    ("x", "gap"),
    [
        (rooted(), np.s_[10:, 17]),
        (SQUAT - SQUAT[0, 1], np.s_[:3, 17]),
        (200 * (SQUAT - SQUAT.min((0, 1)))[..., :2] + 10, np.s_[5:9, 3]),
        (200 * (SQUAT - SQUAT.min((0, 1)))[..., :2] + 10, np.s_[:, 3]),
        (IN_THE_ROOM, np.s_[7, 1:]),
    ],
    ids=["beside a root", "NTU", "pixels", "pixels, never shown", "one joint left"],
)
def test_elsewhere_zeros_are_as_nan(x, gap):
    zeros, nans = x.copy(), x.copy()
    zeros[gap], nans[gap] = 0, np.nan
    np.testing.assert_array_equal(datasets.resample(zeros), datasets.resample(nans))
    assert_close(*(statistics.fill_gaps(KendallShapeSpace(*x.shape[1:]), y) for y in (zeros, nans)))


def damaged_batch(frames=9):
    x = torch.tensor(np.stack([IN_THE_ROOM[:frames]] * 4))
    x[0, 2, 3] = x[0, 4] = x[1, :, 5] = x[2, 3, 2:] = np.nan
    x[0, 5:, 7] = x[1, 0] = x[3] = 0
    return x


def test_gradients_are_right_and_missing_joints_have_none():
    x, layer = damaged_batch(), nn.LogMap(K)
    missing = x.isnan() | (x == 0)
    shift = torch.zeros_like(x, requires_grad=True)
    assert torch.autograd.gradcheck(lambda shift: layer(x + shift * ~missing), shift, fast_mode=True)
    (gradient,) = torch.autograd.grad(layer(x.requires_grad_()).square().sum(), x)
    assert gradient.isfinite().all() and not gradient[missing].any()


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning", "ignore:`torch.jit.trace")
def test_recorded_layers_fill_gaps_that_the_example_lacked():
    layers = torch.nn.Sequential(nn.PreShapeProjection(K), nn.LogMap(K))
    complete = torch.tensor(np.stack([IN_THE_ROOM[:9]] * 2))
    x, longer = damaged_batch(), disguise(damaged_batch(30), 0)
    assert_close(torch.jit.trace(layers, complete, check_trace=False)(longer), layers(longer))
    exported = torch.export.export(layers, (complete,), dynamic_shapes=[{0: torch.export.Dim("batch")}])
    assert_close(exported.module()(x), layers(x))
    assert_close(torch.compile(layers, backend="eager", fullgraph=True)(x), layers(x))
    assert_close(torch.vmap(layers)(x), layers(x))
    assert layers(x.to("meta")).shape == x.shape
