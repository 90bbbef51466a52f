"""What the statistics do under autocast and tracing, and with arrays that are not what they seem."""

import numpy as np
import pytest
import torch
from torch.testing import assert_close

import geo_skeleton as gk
from geo_skeleton import nn, statistics
from geo_skeleton.errors import InputError
from geo_skeleton.learning import TangentSpace, TrajectoryClassifier
from geo_skeleton.recognition import E2EGNet

from ..trajectories.curves import waves

pytestmark = pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning", "ignore:`torch.jit.trace")

SPACE = gk.KendallShapeSpace(6, 3)
CURVE, OTHER = (torch.from_numpy(waves(seed, 40)).float() for seed in (0, 1))

SEARCHES = {
    "frechet_mean": lambda x: gk.frechet_mean(SPACE, x),
    "generalized_procrustes": lambda x: statistics.generalized_procrustes(x).tangent,
    "geodesic_regression": lambda x: statistics.geodesic_regression(SPACE, np.arange(40), x).predict([3, 50]),
    "mean_difference_test": lambda x: statistics.mean_difference_test(SPACE, x[:3], x[3:6]).null_distribution,
    "warped_distance": lambda x: statistics.warped_distance(SPACE, x, OTHER, reference=OTHER[0]),
    "time_warp": lambda x: statistics.time_warp(SPACE, x, OTHER),
    "mean_motion": lambda x: statistics.mean_motion(SPACE, [x, OTHER]),
    "TangentSpace": lambda x: torch.from_numpy(TangentSpace().fit_transform(x)),
}
FORMULAS = {
    "remove_rotation": lambda x: statistics.remove_rotation(SPACE, x),
    "fill_gaps": lambda x: statistics.fill_gaps(SPACE, x),
    "resample": lambda x: statistics.resample(SPACE, x, 9),
    "square_root_velocity": lambda x: statistics.square_root_velocity(SPACE, x),
    "invariant LogMap": nn.LogMap(6, space="invariant"),
    "Transport": nn.Transport(6, space="shape"),
}
LOOPS = {
    "unroll": lambda x: statistics.unroll(SPACE, x, along_curve=True),
    "roll": lambda x: statistics.roll(SPACE, OTHER[0], statistics.unroll(SPACE, x), x[0]),
    "replay": lambda x: statistics.replay(SPACE, x, OTHER[0], along_curve=True),
}
ALL = SEARCHES | FORMULAS | LOOPS


@pytest.mark.parametrize("name", ALL)
def test_autocast_changes_nothing(name):
    with torch.autocast("cpu"):
        result = ALL[name](CURVE)
    assert_close(result, ALL[name](CURVE), atol=0, rtol=0)


def test_autocast_changes_neither_a_means_gradient_nor_a_classifier():
    def results():
        x, sequences = CURVE.clone().requires_grad_(), [CURVE, OTHER]
        chances = TrajectoryClassifier().fit(sequences, [0, 1]).predict_proba(sequences)
        return gk.frechet_mean(SPACE, x)[0].sum(), x, chances

    with torch.autocast("cpu"):
        mixed = results()
    plain = results()
    assert_close(torch.autograd.grad(*mixed[:2]), torch.autograd.grad(*plain[:2]), atol=0, rtol=0)
    np.testing.assert_array_equal(mixed[2], plain[2])


@pytest.mark.parametrize("name", SEARCHES)
def test_a_search_refuses_to_be_traced(name):
    with pytest.raises(RuntimeError, match="cannot record a search"):
        torch.jit.trace(SEARCHES[name], CURVE)


@pytest.mark.parametrize("name", FORMULAS)
def test_a_trace_holds_for_gaps_and_other_lengths(name):
    x = OTHER.clone()
    x[5], x[20:, 2] = 0, np.nan
    traced = torch.jit.trace(FORMULAS[name], CURVE[:4], check_trace=False)
    assert_close(traced(x), FORMULAS[name](x), equal_nan=True)


@pytest.mark.parametrize("name", LOOPS)
def test_a_traced_loop_over_frames_refuses_other_lengths(name):
    traced = torch.jit.trace(LOOPS[name], CURVE[:4], check_trace=False)
    assert_close(traced(OTHER[:4]), LOOPS[name](OTHER[:4]))
    with pytest.raises(RuntimeError, match="elements in a list"):
        traced(OTHER[:9])


def test_a_traced_network_bridges_a_dropped_frame():
    network, x = E2EGNet(40, 6, 3).eval(), OTHER[None].clone()
    x[0, 5], x[0, 20:, 2] = 0, np.nan
    assert_close(torch.jit.trace(network, CURVE[None], check_trace=False)(x), network(x))


@pytest.mark.parametrize("shape", [(12, 2, 40), (7, 3, 9)])
def test_the_layout_of_r_is_named(shape):
    x = np.random.default_rng(0).normal(size=shape)
    for estimator in (
        TangentSpace().fit,
        statistics.generalized_procrustes,
        lambda x: gk.frechet_mean(gk.KendallShapeSpace(*shape[:2]), x),
        lambda x: TrajectoryClassifier().fit(x, np.arange(shape[2]) % 2),
        lambda x: TrajectoryClassifier().fit([x, x], [0, 1]),
    ):
        with pytest.raises(InputError, match=r"R's .*transpose\(2, 0, 1\)"):
            estimator(x)


@pytest.mark.parametrize("bodies", [1, 2])
def test_the_layout_of_pyskl_is_named(bodies):
    x, model = torch.stack([CURVE] * bodies), TrajectoryClassifier().fit([CURVE, OTHER], [0, 1])
    for call in (model.predict, lambda sequences: model.fit(sequences, [0, 1])):
        with pytest.raises(InputError, match=r"sequence 1 .*40 bodies.*pyskl"):
            call([OTHER, x])


def test_a_reflection_is_named():
    group = gk.SpecialOrthogonal(3)
    turns = torch.eye(3).repeat(4, 1, 1)
    turns[2:, 2, 2] = -1
    for estimator in (
        lambda x: gk.frechet_mean(group, x),
        lambda x: statistics.geodesic_regression(group, range(4), x),
        lambda x: statistics.mean_difference_test(group, x[:2], x),
        lambda x: statistics.mean_motion(group, [x]),
    ):
        with pytest.raises(InputError, match="2 is a reflection"):
            estimator(turns)
