import functools
import math
import tracemalloc

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from geo_skeleton import KendallShapeSpace
from geo_skeleton.errors import InputError
from geo_skeleton.statistics import (
    ConvergenceWarning,
    _elastic,
    mean_motion,
    square_root_velocity,
    time_warp,
    warped_cdist,
    warped_distance,
    warping_path,
)

from .curves import clock, disguise, manifolds, motion, seeds, shape_spaces

SPACE = KendallShapeSpace(6, 3)


def hurried(times, rate):
    return torch.expm1(rate * times) / math.expm1(rate)


def length_of(manifold, curve):
    return manifold.dist(curve[:-1], curve[1:]).sum()


@given(shape_spaces, seeds)
def test_the_distance_ignores_rotation_scale_and_translation(space, seed):
    x, y = motion(space, seed, clock(20)), motion(space, seed + 1, clock(27))
    assert_close(warped_distance(space, disguise(x, 0), disguise(y, 1)), warped_distance(space, x, y))
    assert warped_distance(space, x, disguise(x, 2)) < 1e-10


@given(manifolds, seeds, st.floats(0.5, 3) | st.floats(-3, -0.5))
def test_the_distance_ignores_speed_up_to_discretisation(manifold, seed, rate):
    def change(count):
        x, y = motion(manifold, seed, clock(count)), motion(manifold, seed, hurried(clock(count + 7), rate))
        return warped_distance(manifold, x, y) / length_of(manifold, x).sqrt()

    coarse, fine = change(32), change(256)
    assert fine < 0.02
    assert fine < coarse / 3


@given(manifolds, seeds)
def test_the_distance_to_another_motion_ignores_speed_too(manifold, seed):
    x, y, fast = (
        motion(manifold, seed + i, times)
        for i, times in [(0, clock(128)), (1, clock(128)), (1, hurried(clock(100), 2))]
    )
    assert_close(warped_distance(manifold, x, fast), warped_distance(manifold, x, y), rtol=0.01, atol=0)


def test_pauses_and_dropped_frames_cost_nothing():
    x = motion(SPACE, 0, clock(20))
    paused = x[[0] * 30 + list(range(10)) + [10] * 50 + list(range(10, 20))]
    paused[60] = math.nan
    assert warped_distance(SPACE, x, paused) < 1e-10


def test_known_distances():
    x, y = motion(SPACE, 0, clock(2))
    whole, quarter, back = (SPACE.geodesic(end * clock(9), x, y) for end in (1, 0.25, -1))
    root = SPACE.dist(x, y).sqrt()
    distances = warped_cdist(SPACE, [whole], [whole, quarter, back, whole[:1]])
    assert_close(distances[0], root * torch.tensor([0, 0.5, math.sqrt(2), 1], dtype=torch.float64))


@given(seeds, st.integers(1, 7), st.integers(1, 7))
def test_the_programme_finds_the_best_path(seed, rows, columns):
    rng = np.random.default_rng(seed)
    xs, ys = rng.normal(size=(1, rows, 2)), rng.normal(size=(3, columns, 2))

    def gain(y, i, j, a, b):
        """The integral along one straight piece, on a grid that both sides' steps divide."""
        return sum(xs[0, i + s // b] @ y[j + s // a] for s in range(a * b)) / math.sqrt(a * b or 1)

    @functools.cache
    def best(n, i, j):
        moves = [(a, b) for a, b in _elastic._MOVES if a <= i and b <= j]
        return max((best(n, i - a, j - b) + gain(ys[n], i - a, j - b, a, b) for a, b in moves), default=0)

    gains = np.array([best(n, rows, columns) for n in range(3)])
    squares = np.square(xs).sum() + np.square(ys).sum((1, 2)) - 2 * gains
    np.testing.assert_allclose(_elastic.distances(xs, ys)[0] ** 2, squares, atol=1e-10)
    path = _elastic.best_path(xs[0], ys[0]).astype(int)
    pieces = zip(path, np.diff(path, axis=0), strict=False)
    assert sum(gain(ys[0], *start, *move) for start, move in pieces) == pytest.approx(gains[0])


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_the_matrix_holds_the_distance_of_each_pair(dtype, threads, monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
    curves = [motion(SPACE, seed, clock(10 + seed)).to(dtype).numpy() for seed in range(11)]
    fixed = {"reference": curves[0][0], "num_frames": 100}
    matrix = warped_cdist(SPACE, curves, **fixed)
    assert matrix.dtype == dtype
    assert not matrix.diagonal().any()
    assert_close(matrix, warped_cdist(SPACE, curves, curves, **fixed))
    assert_close(matrix[7, 2], warped_distance(SPACE, curves[7], curves[2], **fixed))


def test_the_matrix_needs_little_memory_beyond_its_result():
    fields = np.random.default_rng(0).normal(size=(100, 63, 6))
    _elastic.distances(fields[:2])
    tracemalloc.start()
    result = _elastic.distances(fields)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < result.nbytes + torch.get_num_threads() * 2 * _elastic._BLOCK_BYTES


@given(manifolds, seeds)
def test_the_field_squares_to_the_length(manifold, seed):
    curve = motion(manifold, seed, clock(9))[[0, 1, 1, 2, 5, 8]].requires_grad_()
    field = square_root_velocity(manifold, curve)
    assert_close(field.square().sum((1, 2)).mean(), length_of(manifold, curve))
    assert torch.autograd.grad(field.sum(), curve)[0].isfinite().all()


@given(seeds)
def test_the_path_recovers_the_warp(seed):
    times = hurried(clock(60), 2)
    x, y = motion(SPACE, seed, times), disguise(motion(SPACE, seed, clock(81)), 0)
    path = warping_path(SPACE, x, y)
    assert path[[0, -1]].tolist() == [[0, 0], [59, 80]]
    assert (path.diff(dim=0) >= 0).all()
    assert (path[:, 1] - 80 * times).abs().max() < 1
    assert SPACE.dist(time_warp(SPACE, x, y), x).max() < 0.005 * length_of(SPACE, x)


def test_the_path_aligns_a_turn_that_comes_at_different_distances():
    a, b, c = motion(SPACE, 0, clock(3))
    x, y = (
        torch.cat([SPACE.geodesic(clock(n + 1), start, b), SPACE.geodesic(clock(41 - n)[1:], b, c)])
        for n, start in [(20, a), (30, SPACE.geodesic(0.6, a, b))]
    )
    assert warping_path(SPACE, x, y)[20, 1] == pytest.approx(30, abs=2)


@given(manifolds, seeds)
def test_the_mean_of_one_motion_at_many_paces_is_that_motion(manifold, seed):
    # The curves' inverse warps average to the identity.
    time = clock(2001)
    paces = [
        np.interp(clock(n), time + bend * time * (1 - time), time) for n, bend in [(70, 0.6), (90, -0.6)]
    ]
    curves = [motion(manifold, seed, torch.from_numpy(pace)) for pace in paces]
    truth = motion(manifold, seed, clock(60))
    assert manifold.dist(mean_motion(manifold, curves, 60), truth).max() < 0.01 * length_of(manifold, truth)


def test_the_mean_of_two_geodesics_lies_between_them():
    x, y = motion(SPACE, 0, clock(2))
    curves = [disguise(SPACE.geodesic(end * clock(9), x, y), 0) for end in (0.5, 1)]
    assert SPACE.dist(mean_motion(SPACE, curves), SPACE.geodesic(0.75 * clock(9), x, y)).max() < 1e-8


def test_the_mean_ignores_order_and_warns_when_cut_short():
    curves = [motion(SPACE, seed, clock(20)) for seed in range(5)]
    assert SPACE.dist(mean_motion(SPACE, curves), mean_motion(SPACE, curves[::-1])).max() < 1e-8
    with pytest.warns(ConvergenceWarning):
        mean_motion(SPACE, curves, max_iter=1)


def test_still_subjects_and_empty_sets():
    still = motion(SPACE, 0, clock(1)).expand(5, 6, 3)
    assert warped_distance(SPACE, still, still[:1]) < 1e-7
    assert SPACE.dist(mean_motion(SPACE, [still, still[:1]]), still).max() < 1e-10
    assert warped_cdist(SPACE, []).shape == (0, 0)
    assert warped_cdist(SPACE, [still], []).shape == (1, 0)


def test_bad_sequences_are_named():
    curve = motion(SPACE, 0, clock(5))
    with pytest.raises(InputError, match="sequence 1 has no usable frame"):
        warped_cdist(SPACE, [curve, 0 * curve])
    with pytest.raises(InputError, match="sequence 0 of ys"):
        warped_cdist(SPACE, [curve], [curve[:, :5]])
    with pytest.raises(InputError, match="4096"):
        warped_cdist(SPACE, [curve], num_frames=10**9)
    with pytest.raises(InputError, match="reference"):
        warped_cdist(SPACE, [curve], reference=0 * curve[0])
    with pytest.raises(InputError, match="at least one"):
        mean_motion(SPACE, [])
