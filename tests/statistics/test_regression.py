import geoopt
import numpy as np
import pytest
import torch

from geo_skeleton import KendallShapeSpace, PreShapeSpace, SpecialOrthogonal
from geo_skeleton.errors import InputError
from geo_skeleton.statistics import ConvergenceWarning, geodesic_regression

from .samples import cloud, noise, posed

pytestmark = pytest.mark.filterwarnings("error::geo_skeleton.statistics.ConvergenceWarning")
SPACE = KendallShapeSpace(5, 3)
TIMES = torch.linspace(-1, 1, 15, dtype=torch.float64)


def geodesic(space, shape=(5, 3)):
    x = space.projx(noise(*shape))
    v = space.proju(x, noise(*shape, seed=1))
    return space.expmap(x, 0.5 * TIMES[:, None, None] * v / v.norm())


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_recovers_a_geodesic_from_posed_landmarks_and_timestamps(dtype):
    truth, stamps = geodesic(SPACE), 1.7e9 + 70 * TIMES.numpy()
    fit = geodesic_regression(SPACE, stamps, posed(truth).to(dtype))
    tolerance = 64 * torch.finfo(dtype).eps
    assert fit.slope.dtype == dtype
    assert SPACE.dist(fit.predict(stamps), truth.to(dtype)).max() < tolerance
    assert float(70 * fit.slope.norm()) == pytest.approx(0.5, abs=tolerance)
    assert fit.r2 == pytest.approx(1)
    assert fit.predict(stamps[0]).shape == (5, 3)


@pytest.mark.parametrize(
    ("space", "shape"),
    [(SPACE, (5, 3)), (PreShapeSpace(5, 3), (5, 3)), (SpecialOrthogonal(3), (3, 3))],
    ids=repr,
)
def test_noisy_fit_is_stationary_with_a_tangent_slope(space, shape):
    points = space.projx(geodesic(space, shape) + 0.1 * noise(15, *shape, seed=2))
    weights = noise(15).exp()
    with torch.inference_mode():
        fit = geodesic_regression(space, TIMES, points, weights)
    assert (space.proju(fit.intercept, fit.slope) - fit.slope).norm() < 1e-14
    x, v = fit.intercept.clone().requires_grad_(), fit.slope.clone().requires_grad_()
    fitted = space.expmap(space.projx(x), (TIMES - fit.mean_time)[:, None, None] * space.proju(x, v))
    gradients = torch.autograd.grad(weights @ space.dist2(fitted, points) / weights.sum(), (x, v))
    assert torch.stack(gradients).norm() < 1e-13
    assert 0.2 < fit.r2 < 0.99


def test_flat_space_gives_least_squares():
    values = TIMES + noise(15)
    fit = geodesic_regression(geoopt.Euclidean(1), TIMES + 5, values[:, None])
    assert float(fit.slope) == pytest.approx(np.polyfit(TIMES, values, 1)[0])
    assert fit.r2 == pytest.approx(np.corrcoef(TIMES, values)[0, 1] ** 2)


def test_constant_shapes_have_no_slope():
    fit = geodesic_regression(SPACE, TIMES, cloud(15, 5, 3, spread=0))
    assert fit.slope.norm() < 1e-14
    assert fit.r2 == 0


def test_warns_when_stopped_early():
    with pytest.warns(ConvergenceWarning, match="geodesic") as caught:
        geodesic_regression(SPACE, TIMES, cloud(15, 5, 3), max_iter=1)
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("times", "message"),
    [([1, 1, 1], "different times"), ([1, 2], "3 times"), ([1, np.nan, 2], "specimen 1")],
)
def test_refuses_bad_times(times, message):
    with pytest.raises(InputError, match=message):
        geodesic_regression(SPACE, times, cloud(3, 5, 3))
