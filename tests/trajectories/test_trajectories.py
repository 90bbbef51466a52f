import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from geo_skeleton import KendallShapeSpace, PreShapeSpace
from geo_skeleton.errors import InputError
from geo_skeleton.statistics import (
    fill_gaps,
    interpolate,
    remove_rotation,
    replay,
    resample,
    roll,
    transport_steps,
    unroll,
)

from .curves import clock, disguise, manifolds, motion, seeds, shape_spaces

SPACE = KendallShapeSpace(6, 3)
# Along the curve, the longer lengths carry spanning vectors and the shorter ones the steps.
lengths = st.sampled_from([1, 2, 3, 9, 45])


def same_points(manifold, x, y, tolerance=1e-10):
    assert x.shape == y.shape
    assert manifold.dist(x, y).max() < tolerance


@given(manifolds, seeds, lengths, st.booleans(), st.sampled_from(["first", "last", "point"]))
def test_rolling_inverts_unrolling(manifold, seed, length, along_curve, where):
    curves = torch.stack([motion(manifold, seed + i, clock(length)) for i in range(2)])
    template = motion(manifold, seed + 2, clock(1))[0]
    reference, point = {"first": (0, None), "last": (-1, curves[:, -1]), "point": (template, template)}[where]
    flat = unroll(manifold, curves, reference, along_curve=along_curve)
    same_points(manifold, roll(manifold, curves[:, 0], flat, point, along_curve=along_curve), curves)


@given(manifolds, seeds, st.integers(0, 6), st.booleans(), st.sampled_from([None, 1, 3]))
def test_a_geodesic_unrolls_to_a_straight_line(manifold, seed, reference, along_curve, n_rungs):
    x, y = motion(manifold, seed, clock(2))
    curve = manifold.geodesic(clock(7) ** 2, x, y)
    flat = unroll(manifold, curve, reference, along_curve=along_curve, n_rungs=n_rungs)
    assert_close(flat, manifold.logmap(curve[reference], curve), atol=1e-10, rtol=0)


@given(manifolds, seeds, lengths, st.booleans())
def test_steps_keep_their_lengths_and_are_tangent_at_the_reference(manifold, seed, length, along_curve):
    curve = motion(manifold, seed, clock(length))
    steps = transport_steps(manifold, curve, length // 2, along_curve=along_curve)
    assert not steps[0].any()
    assert_close(steps[1:].norm(dim=(1, 2)), manifold.dist(curve[:-1], curve[1:]), atol=1e-11, rtol=0)
    assert_close(manifold.proju(curve[length // 2], steps), steps, atol=1e-11, rtol=0)


@pytest.mark.parametrize("length", [9, 45])
def test_transport_along_the_curve_goes_frame_by_frame(length):
    curve = disguise(motion(SPACE, 0, clock(length)), 0)
    last = SPACE.logmap(curve[-2], curve[-1])
    for t in range(length - 2, 0, -1):
        last = SPACE.transp(curve[t], curve[t - 1], last)
    assert_close(transport_steps(SPACE, curve, along_curve=True)[-1], last, atol=1e-11, rtol=0)


def test_an_octant_of_the_sphere_develops_into_three_sides_of_a_square():
    sphere = PreShapeSpace(4, 2)
    a = sphere.projx(torch.eye(4, 2, dtype=torch.float64))
    b, c = sphere.tangent_basis(a)[:2]
    flat = unroll(sphere, torch.stack([a, b, c, a]), along_curve=True)
    assert_close(flat, math.pi / 2 * torch.stack([0 * b, b, b + c, c]))


@given(shape_spaces, seeds, st.booleans())
def test_unrolling_sees_only_shapes(space, seed, along_curve):
    curve = motion(space, seed, clock(8))
    plain, hidden = (unroll(space, x, curve[0], along_curve=along_curve) for x in (curve, disguise(curve, 0)))
    assert_close(hidden, plain, atol=1e-10, rtol=0)


def test_the_ladder_converges_to_exact_transport():
    curve = motion(SPACE, 1, clock(12))
    few, many = ((unroll(SPACE, curve, n_rungs=n) - unroll(SPACE, curve)).norm() for n in (1, 8))
    assert 0 < many < few / 16


@pytest.mark.parametrize("along_curve", [False, True])
def test_gradients_are_right_even_for_a_still_subject(along_curve):
    curve = motion(SPACE, 2, clock(3))[[0, 1, 1, 2]].requires_grad_()
    assert torch.autograd.gradcheck(
        lambda x: unroll(SPACE, x, along_curve=along_curve), curve, fast_mode=True
    )


@given(manifolds, seeds, st.booleans())
def test_replay_starts_at_the_pose_and_keeps_the_speed(manifold, seed, along_curve):
    curve, pose = motion(manifold, seed, clock(9)), motion(manifold, seed + 1, clock(1))[0]
    copy = replay(manifold, curve, pose, along_curve=along_curve)
    assert_close(copy[0], pose)
    assert_close(manifold.dist(copy[:-1], copy[1:]), manifold.dist(curve[:-1], curve[1:]))
    same_points(manifold, replay(manifold, copy, curve[0], along_curve=along_curve), curve)


def test_one_motion_replays_from_many_poses():
    curve, poses = motion(SPACE, 0, clock(5)), disguise(motion(SPACE, 1, clock(3)), 0)
    assert_close(replay(SPACE, curve, poses), torch.stack([replay(SPACE, curve, pose) for pose in poses]))


@given(manifolds, seeds, st.integers(1, 20))
def test_resampling_follows_geodesics(manifold, seed, count):
    x, y = motion(manifold, seed, clock(2))
    line = manifold.geodesic(clock(5), x, y)
    same_points(manifold, resample(manifold, line, count), manifold.geodesic(clock(count), x, y))


def test_positions_broadcast_against_the_curves():
    curves = torch.stack([motion(SPACE, seed, clock(5)) for seed in range(2)])
    points = interpolate(SPACE, curves.numpy(), [[-1, 2], [1.5, 9]])
    assert_close(points[0], curves[0, [0, 2]])
    assert_close(points[1], torch.stack([SPACE.geodesic(0.5, curves[1, 1], curves[1, 2]), curves[1, 4]]))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_gaps_are_bridged_and_ends_held(dtype):
    line = SPACE.geodesic(clock(9), *motion(SPACE, 0, clock(2))).to(dtype)
    curves = torch.stack([line, line, 0 * line])
    curves[0, [0, 3, 8]], curves[0, 4] = 0, math.nan
    filled = fill_gaps(SPACE, curves)
    assert_close(filled[0], line[[1, 1, 2, 3, 4, 5, 6, 7, 7]])
    assert_close(filled[1], line)
    assert filled[2].isnan().all()


@given(shape_spaces, seeds, lengths)
def test_removing_rotation_aligns_each_frame_with_the_last(space, seed, length):
    curve = disguise(motion(space, seed, clock(length)), seed)
    lifted = remove_rotation(space, curve)
    same_points(space, lifted, curve)
    assert_close(lifted[0], space.projx(curve[0]))
    assert_close(lifted[1:], space.align(lifted[:-1], curve[1:]))


def test_removing_rotation_steps_over_dropped_frames():
    curve = disguise(motion(SPACE, 0, clock(6)), 0)
    curve[[0, 3]] = 0
    lifted = remove_rotation(SPACE, curve)
    assert lifted[[0, 3]].isnan().all()
    assert_close(lifted[[1, 2, 4, 5]], remove_rotation(SPACE, curve[[1, 2, 4, 5]]))


def test_empty_batches_work():
    empty = torch.empty(0, 5, 6, 3)
    for result in (unroll(SPACE, empty), fill_gaps(SPACE, empty), remove_rotation(SPACE, empty)):
        assert result.shape == empty.shape
    assert roll(SPACE, empty[:, 0], empty).shape == empty.shape


def test_bad_arguments_are_named():
    curve = motion(SPACE, 0, clock(4))
    with pytest.raises(InputError, match=r"\(6, 3\)"):
        unroll(SPACE, curve[0])
    with pytest.raises(InputError, match="one of 4 frames, got 4"):
        unroll(SPACE, curve, 4)
    with pytest.raises(InputError, match="num_frames"):
        resample(SPACE, curve, 0)
