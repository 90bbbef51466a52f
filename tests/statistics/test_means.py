import subprocess
import sys

import geoopt
import numpy as np
import pytest
import torch

from geo_skeleton import KendallShapeSpace, PreShapeSpace, SpecialOrthogonal, frechet_mean
from geo_skeleton.errors import InputError
from geo_skeleton.statistics import ConvergenceWarning

from .samples import cloud, noise, posed

pytestmark = pytest.mark.filterwarnings("error::geo_skeleton.statistics.ConvergenceWarning")
SPACE = KendallShapeSpace(5, 3)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("m", [2, 3])
@pytest.mark.parametrize("spread", [1e-4, 0.3, 100])
def test_mean_is_stationary_whatever_the_order(dtype, m, spread):
    space, points = KendallShapeSpace(5, m), cloud(200, 5, m, spread=spread).to(dtype)
    mean = frechet_mean(space, points)
    eps = torch.finfo(dtype).eps
    assert mean.dtype == dtype
    assert space.logmap(mean.double(), points.double()).mean(0).norm() < 8 * eps
    order = noise(200).argsort()
    assert (frechet_mean(space, points[order]) - mean).norm() < (64 if spread < 1 else 1024) * eps


def test_mean_ignores_the_poses_of_dispersed_specimens():
    points = cloud(30, 5, 3, spread=100)
    assert SPACE.dist(frechet_mean(SPACE, points), frechet_mean(SPACE, posed(points, seed=9))) < 1e-13


@pytest.mark.parametrize("space", [SPACE, PreShapeSpace(5, 3), SpecialOrthogonal(3)], ids=repr)
def test_weighted_mean_of_two_lies_on_their_geodesic(space):
    points = space.projx(noise(2, *((3, 3) if isinstance(space, SpecialOrthogonal) else (5, 3))))
    mean = frechet_mean(space, points, [7, 3])
    assert space.dist(mean, space.geodesic(0.3, *points)) < 1e-14


def test_other_manifolds():
    points = noise(20, 3) / 5
    torch.testing.assert_close(frechet_mean(geoopt.Euclidean(1), points), points.mean(0))
    torch.testing.assert_close(frechet_mean(geoopt.Euclidean(), points), points.mean(1))
    ball = geoopt.PoincareBall(torch.tensor(1.0, dtype=torch.float64))
    far = ball.expmap0(5 * points)
    assert ball.logmap(frechet_mean(ball, far), far).mean(0).norm() < 1e-12
    shapes = cloud(6, 5, 3)
    assert torch.equal(frechet_mean(geoopt.Scaled(SPACE, 3.0), shapes), frechet_mean(SPACE, shapes))


def test_batches_match_their_items():
    points = torch.stack([cloud(9, 5, 3, spread=spread) for spread in (0, 0.1, 0.5, 2)])
    weights = noise(2, 1, 9).exp()
    means = frechet_mean(SPACE, points, weights)
    assert means.shape == (2, 4, 5, 3)
    for i, j in np.ndindex(2, 4):
        assert (means[i, j] - frechet_mean(SPACE, points[j], weights[i, 0])).norm() < 1e-13
    assert frechet_mean(SPACE, points[:0]).shape == (0, 5, 3)


def test_whole_weights_repeat_rows():
    points, counts = cloud(4, 5, 3), torch.tensor([0, 1, 3, 2])
    repeated = frechet_mean(SPACE, points.repeat_interleave(counts, 0))
    assert (frechet_mean(SPACE, points, counts) - repeated).norm() < 1e-14


def test_mean_faces_the_data_even_if_it_cancels():
    x = SPACE.projx(noise(5, 3))
    assert (frechet_mean(SPACE, 5 * x[None]) - x).norm() < 1e-14
    plane = KendallShapeSpace(5, 2)
    assert plane.dist(frechet_mean(plane, torch.stack([x, -x])[..., :2]), x[:, :2]) < 1e-14


@pytest.mark.parametrize(
    "space", [KendallShapeSpace(4, 3), KendallShapeSpace(4, 2), PreShapeSpace(4, 2)], ids=repr
)
def test_first_and_second_derivatives(space):
    points = noise(4, space.ambient_dim) + 0.4 * noise(2, 3, 4, space.ambient_dim, seed=1)
    inputs = points.requires_grad_(), noise(3).exp().requires_grad_()
    assert torch.autograd.gradcheck(lambda *a: frechet_mean(space, *a), inputs, fast_mode=True)
    assert torch.autograd.gradgradcheck(lambda *a: frechet_mean(space, *a), inputs, fast_mode=True)


def test_derivatives_under_a_metric_that_is_not_the_ambient_one():
    space = geoopt.SymmetricPositiveDefinite()
    factors = noise(4, 2, 5).requires_grad_()
    assert torch.autograd.gradcheck(lambda a: frechet_mean(space, a @ a.mT), factors, fast_mode=True)


def test_derivative_at_identical_symmetric_shapes():
    square = torch.tensor([[1.0, 1], [1, -1], [-1, -1], [-1, 1]], dtype=torch.float64)
    points = square.repeat(3, 1, 1).requires_grad_()
    assert torch.autograd.gradcheck(lambda p: frechet_mean(KendallShapeSpace(4, 2), p), points)


def test_functional_gradient_matches_autograd():
    def loss(points):
        return frechet_mean(SPACE, points)[0].square().sum()

    points = cloud(4, 5, 3).requires_grad_()
    torch.testing.assert_close(torch.func.grad(loss)(points), *torch.autograd.grad(loss(points), points))


def test_warns_when_stopped_early():
    with pytest.warns(ConvergenceWarning, match="2 iterations") as caught:
        frechet_mean(SPACE, cloud(9, 5, 3), max_iter=2)
    assert caught[0].filename == __file__


def test_takes_arrays_as_numpy_makes_them():
    points = (100 * cloud(6, 5, 3)).round().numpy()
    expected = frechet_mean(SPACE, points)
    frozen = np.broadcast_to(points, points.shape)
    for same in (
        points.astype(int),
        points.astype(">f8"),
        points[::-1],
        frozen,
        list(points),
        points.tolist(),
    ):
        assert (frechet_mean(SPACE, same) - expected).norm() < 1e-14


@pytest.mark.parametrize(("value", "cause"), [(np.nan, "NaN"), (np.inf, "infinite"), (0.1, "collapsed")])
def test_names_the_unusable_specimen(value, cause):
    points = cloud(2, 6, 5, 3)
    points[1, 4] = value
    with pytest.raises(InputError, match=f"specimen 4 .*{cause}"):
        frechet_mean(SPACE, points[1])
    with pytest.raises(InputError, match=r"specimen \(1, 4\)"):
        frechet_mean(SPACE, points)


@pytest.mark.parametrize(
    ("points", "weights", "message"),
    [
        (noise(5, 3), None, "stacked"),
        (noise(0, 5, 3), None, "one or more"),
        ([np.ones((5, 3)), np.ones((4, 3))], None, "specimen 1 has shape"),
        (np.ma.masked_greater(noise(2, 5, 3).numpy(), 0), None, "specimen 0 has NaN"),
        (noise(2, 5, 3), [1], "2 weights"),
        (noise(2, 5, 3), [1, -1], "specimen 1 is negative"),
        (noise(2, 5, 3), [0, 0], "all zero"),
        (noise(3, 2, 5, 3), np.ones((4, 2)), "broadcast"),
    ],
)
def test_refuses_bad_input(points, weights, message):
    with pytest.raises(InputError, match=message):
        frechet_mean(SPACE, points, weights)


def test_import_is_light():
    code = (
        "import sys, geo_skeleton.statistics\n"
        "print(*{'sklearn', 'numba', 'matplotlib', 'geomstats', 'scipy.stats'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def test_large_samples_are_summed_in_blocks_with_nothing_lost():
    points, weights = cloud(20000, 5, 3).requires_grad_(), noise(20000).exp()
    mean = frechet_mean(SPACE, points, weights)
    assert (weights @ SPACE.logmap(mean, points).flatten(1) / weights.sum()).norm() < 1e-14
    (gradient,) = torch.autograd.grad(mean[0].square().sum(), points)
    assert gradient.flatten(1).any(1).all()
