"""Landmark weights, missing landmarks, the robust fit, and the nearest neighbours."""

import math

import pytest
import torch

import geo_skeleton as gk
from geo_skeleton.manifolds import _nearest

from .conftest import close, each_space, quotients

COUNTS = torch.tensor([2, 0, 1, 3, 1, 0, 4, 1])


def check_repeats(space):
    x, y = 7 + torch.randn(2, 20, *space.point_shape, dtype=torch.float64)
    repeated = type(space)(int(COUNTS.sum()), space.ambient_dim, reflections=space.reflections)
    copies = [a.repeat_interleave(COUNTS, -2) for a in (x, y)]
    x[:, 1], y[:, 1, 0] = math.nan, math.inf
    for name in ("dist", "dist2", "rotation"):
        close(getattr(space, name)(x, y, weights=COUNTS), getattr(repeated, name)(*copies), 1e-12)
    aligned = space.align(x, y, weights=COUNTS)
    close(aligned.repeat_interleave(COUNTS, -2), repeated.align(*copies), 1e-12)
    # A dropped landmark moves with the rest, and a missing one stays missing.
    turn = space.rotation(x, y, weights=COUNTS)
    scale = repeated.centroid_size(copies[1])[:, None, None] if space.compact else 1
    close(aligned[:, 5:6] - aligned[:, :1], (y[:, 5:6] - y[:, :1]) @ turn / scale, 1e-12)
    assert aligned[:, 1].isnan().all()


@pytest.mark.usefixtures("on_tensors")
@each_space(*(space for m in (1, 2, 3, 4) for space in quotients(8, m)))
def test_integer_weights_repeat_landmarks(space):
    check_repeats(space)


@each_space(*quotients(8, 3)[::3])
def test_integer_weights_repeat_landmarks_in_kernels(space):
    check_repeats(space)


@pytest.mark.usefixtures("on_tensors")
@each_space(*quotients(8, 3)[::3])
def test_gradients_pass_by_a_missing_landmark(space):
    def function(x, y, w):
        return space.dist(x, y, weights=w * COUNTS), space.align(x, y, weights=w * COUNTS)[2:]

    x, y = torch.randn(2, 8, 3, dtype=torch.float64)
    x[1] = y[1] = math.nan
    inputs = [a.requires_grad_() for a in (x, y, 1 + torch.rand(8, dtype=torch.float64))]
    assert torch.autograd.gradcheck(function, inputs, fast_mode=True)


@pytest.mark.usefixtures("route")
def test_bad_weights_spoil_their_item_alone():
    space = gk.KendallShapeSpace(8, 3)
    x, y = torch.randn(2, 7, 8, 3, dtype=torch.float64)
    w = 0.1 + torch.rand(7, 8, dtype=torch.float64)
    expected = space.dist(x[5:], y[5:], weights=w[5:])
    w[0, 2], w[1, 2], w[2], w[3, 1:], x[4] = -1, math.nan, 0, 0, 0.1
    w[5], x[6] = 1e-200 * w[5], 1e200 * x[6]
    distances = space.dist(x, y, weights=w)
    assert distances[:5].isnan().all()
    close(distances[5:], expected)
    with pytest.raises(ValueError, match=r"weights of shape \(\.\.\., 8\), got \(7,\)"):
        space.dist(x, y, weights=w[:, 0])


@pytest.mark.parametrize("shift", [1, 4, 10, 1e4])
@each_space(*quotients(8, 3)[::3])
def test_a_robust_fit_leaves_the_error_at_the_displaced_landmark(space, shift):
    x = torch.randn(200, 8, 3, dtype=torch.float64)
    turn = gk.SpecialOrthogonal(3).random(200, 3, 3, dtype=torch.float64)
    y = (x + 1e-3 * torch.randn_like(x)) @ turn + 5
    y[:, 3] += shift * torch.nn.functional.normalize(torch.randn_like(y[:, 3]), dim=-1)
    w = space.robust_weights(x, y)
    assert (w[:, 3] == 0).all()
    close(space.rotation(x, y, weights=w), turn.mT, 0.01)
    close(space.robust_weights(x, x @ turn), 1, 1e-3)


@pytest.mark.parametrize("count", [1, 4, 70])
@each_space(*quotients(8, 3)[::3], gk.SpecialOrthogonal(3))
def test_nearest_is_the_head_of_the_sorted_distances(space, count, monkeypatch):
    monkeypatch.setattr(_nearest, "_BLOCK", 1500)
    queries, points = (space.random(n, *space.point_shape, dtype=torch.float64) for n in (45, 300))
    points[[0, 150]], points[200:205], queries[9] = math.nan, queries[:5], math.nan
    distances, indices = space.nearest(queries, points, count)
    expected = space.dist(queries[:, None], points).sort()
    torch.testing.assert_close(distances, expected.values[:, :count], equal_nan=True)
    assert torch.equal(indices[10:], expected.indices[10:, :count])
    assert indices[:5, 0].tolist() == list(range(200, 205))


def test_nearest_at_its_limits():
    space = gk.KendallShapeSpace(8, 3)
    points = torch.randn(6, 8, 3, dtype=torch.float64, requires_grad=True)
    assert [tuple(a.shape) for a in space.nearest(points[:0], points, 6)] == [(0, 6), (0, 6)]
    assert space.nearest(points[:2], points, 6)[0].requires_grad
    with pytest.raises(ValueError, match="only 6 points"):
        space.nearest(points, points, 7)
    with pytest.raises(ValueError, match="one leading axis"):
        space.nearest(points[0], points, 1)
