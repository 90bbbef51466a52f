import math

import hypothesis
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from geo_skeleton import KendallShapeSpace, testing

SPACE = KendallShapeSpace(6, 3)


def reaches(strategy, condition):
    search = hypothesis.settings(max_examples=500, phases=[hypothesis.Phase.generate])
    return condition(hypothesis.find(strategy, condition, settings=search))


@given(testing.configurations(dtype=st.sampled_from([torch.float32, torch.float64])))
def test_configurations_have_a_shape(x):
    assert KendallShapeSpace(*x.shape).projx(x).isfinite().all()


@given(testing.pre_shapes())
def test_pre_shapes_are_centred_and_of_unit_size(x):
    assert x.sum(0).norm() < 1e-14
    assert float(x.norm()) == pytest.approx(1, abs=1e-15)


@given(testing.rotations(st.integers(1, 5)))
def test_rotations_are_special_orthogonal(rotation):
    assert (rotation @ rotation.T - torch.eye(len(rotation))).norm() < 1e-15 * len(rotation)
    assert rotation.det() > 0


@given(st.data())
def test_tangent_vectors_are_horizontal(data):
    x = data.draw(testing.pre_shapes(6, 3, kinds=["generic", "planar", "symmetric"]))
    v = data.draw(testing.tangent_vectors(SPACE, x, max_norm=2))
    assert (x.T @ v - v.T @ x).norm() < 1e-14
    assert v.norm() < 2 + 1e-14


@given(testing.sequences(7, 5, 2, dtype=torch.float32))
def test_sequences_have_a_shape_in_every_frame(motion):
    assert (motion.shape, motion.dtype) == ((7, 5, 2), torch.float32)
    assert KendallShapeSpace(5, 2).projx(motion).isfinite().all()


@pytest.mark.parametrize(
    "place",
    [
        pytest.param(lambda s: s[2] < 1e-15 and s[1] > 0.1, id="planar"),
        pytest.param(lambda s: 1e-6 < s[1] < 1e-2, id="thin"),
        pytest.param(lambda s: s[1] < 1e-15, id="collinear"),
        pytest.param(lambda s: s[0] - s[2] < 1e-15, id="symmetric"),
    ],
)
def test_shapes_reach_the_hard_places(place):
    assert reaches(testing.pre_shapes(6, 3).map(torch.linalg.svdvals), place)


def test_pairs_reach_coincidence_and_the_cut_locus():
    x = SPACE.projx(torch.arange(18, dtype=torch.float64).square().sin().reshape(6, 3))

    def gap(y):
        """Zero where two rotations align equally well."""
        _, second, third = torch.linalg.svdvals(x.T @ y)
        return second + math.copysign(third, (x.T @ y).det()) if third > 1e-3 else 1

    neighbours = testing.neighbours(SPACE, x)
    assert reaches(neighbours, lambda y: 1e-13 < SPACE.dist(x, y) < 1e-6)
    assert reaches(neighbours, lambda y: gap(y) < 1e-15)
    assert reaches(neighbours, lambda y: 1e-13 < gap(y) < 1e-5)
