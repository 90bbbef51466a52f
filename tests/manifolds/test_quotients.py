"""Size-and-shape and the reflection spaces: their unit, their group, and R's values."""

import json
import math
import pickle

import geoopt
import numpy as np
import pytest
import torch

import geo_skeleton as gk
from geo_skeleton import statistics

from .conftest import close, each_space, quotients, sample
from .test_every_method import ARGUMENTS, arguments, call

OTHERS = quotients(5, 3)[1:]
SIZED = OTHERS[::2]
#: The power of the unit in each result, when the vectors have the unit too. The rest have the first.
POWERS = {"inner": 2, "component_inner": 2, "dist2": 2, "sectional_curvature": -2}


@pytest.mark.parametrize("name", ARGUMENTS)
def test_every_result_scales_with_the_unit(name):
    space = SIZED[1]
    given = arguments(space)
    expected = call(space, name, given)
    for unit in (1e-6, 1e-2, 1e6, 1e-30, 1e30):
        result = call(space, name, {letter: unit * value for letter, value in given.items()})
        close(result / unit ** POWERS.get(name, 1), expected, 1e-11)


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_float32_ladders_and_the_checks_hold_in_any_unit(unit):
    space = SIZED[0]
    x, y, v = sample(space, 20, dtype=torch.float32)
    y = space.geodesic(0.3, x, y)
    for manifold in (space, geoopt.Scaled(space, 100.0)):
        carried = gk.pole_ladder(manifold, unit * x, unit * y, unit * v, n_rungs=8)
        close(carried / unit, space.transp(x, y, v), 2e-3)
    assert space.check_point_on_manifold(unit * x) and not space.check_point_on_manifold(unit * (x + 0.01))
    assert space.check_vector_on_tangent(unit * x, unit * v)
    assert not space.check_vector_on_tangent(unit * x, unit * (v + 0.01))


@pytest.mark.usefixtures("route")
def test_the_apex_is_a_point():
    space = SIZED[1]
    y, _, v = sample(space)
    apex = torch.full_like(y, 0.1)
    close(space.dist(apex, y), y.norm())
    close(space.logmap(y, apex), -y)
    close(space.dist(space.expmap(apex, space.logmap(apex, y)), y), 0)
    close(space.dist(apex, apex), 0)
    assert space.transp(y, apex, v).isfinite().all() and gk.pole_ladder(space, apex, y, v).isfinite().all()


@pytest.mark.usefixtures("on_tensors")
@each_space(*quotients(5, 2)[2:])
def test_one_pole_rung_is_as_good_as_without_reflections(space):
    """Even beside a flat shape, where a rung could fit better with a mirror."""
    x, y, v = sample(space, 50)
    x = space.projx(x * torch.tensor([1, 1e-3]))
    plain, turn = type(space)(5, 2), space.rotation(x, y)
    assert (turn.det() < 0).any()
    close(gk.pole_ladder(space, x, y, v), gk.pole_ladder(plain, x, y @ turn, v) @ turn.mT, 1e-12)
    if space.compact:
        close(gk.pole_ladder(space, x, y, v), space.transp(x, y, v), 1e-11)


@each_space(*OTHERS[1:])
def test_the_pole_ladders_kernel_climbs_as_exp_and_log_do(space, monkeypatch):
    x, y, v = sample(space, 20)
    compiled = gk.pole_ladder(space, x, 3 * y, v, n_rungs=3)
    monkeypatch.setattr("geo_skeleton.manifolds._ladders._has_a_kernel", lambda *_: False)
    close(compiled, gk.pole_ladder(space, x, 3 * y, v, n_rungs=3), 1e-11)


@pytest.mark.usefixtures("on_tensors")
@each_space(*(space for size in [(4, 1), (2, 2), (3, 4), (9, 7)] for space in quotients(*size)[1:]))
def test_distances_follow_from_singular_values(space):
    x, y, v = sample(space, 6)
    values = torch.linalg.svdvals(y.mT @ x)
    if not space.reflections:
        values[:, -1] *= torch.linalg.det(y.mT @ x).sign()
    distance = space.dist(x, y)
    chord = 2 * (distance / 2).sin() if space.compact else distance
    close(chord**2, (x * x + y * y).sum((1, 2)) - 2 * values.sum(-1), 1e-12)
    close(space.transp(y, x, space.transp(x, y, v)), v, 1e-10)
    basis = space.tangent_basis(x[0])
    close(space.inner(x[0], basis[:, None], basis), torch.eye(space.dim))


@pytest.mark.parametrize("spread", [1e-6, 0.03, 10])
@each_space(*OTHERS)
def test_cdist_equals_dist(space, spread):
    xs, ys = (torch.randn(5, 3) + spread * torch.randn(2, 60, 5, 3)).double() * 1e4
    xs[::2, :, 0] *= -1
    xs[1], ys[2], ys[3, :, 1:], xs[3, :, 1:] = 0, math.nan, 1e-7 * ys[3, :, 1:], 1e-7 * xs[3, :, 1:]
    size = 1 if space.compact else 1e4 * (4 + 4 * spread)
    expected = space.dist(xs[:, None], ys)
    torch.testing.assert_close(space.cdist(xs, ys), expected, atol=2e-14 * size, rtol=0, equal_nan=True)


@pytest.mark.parametrize("name", ["logmap", "dist", "transp", "expmap", "pole_ladder", "sectional_curvature"])
@each_space(*OTHERS[1:])
def test_a_nan_spoils_its_item_alone(space, name):
    given = arguments(space)
    expected = call(space, name, given)
    given["x"][1, 2, 0] = math.nan
    result = call(space, name, given)
    assert result[1].isnan().all() and torch.equal(result[::2], expected[::2])


@pytest.mark.usefixtures("on_tensors")
def test_two_derivatives():
    space = SIZED[1]
    x, y, v = sample(space)
    inputs = [a.requires_grad_() for a in (x, (x + 0.2 * y).flip(-1), v)]

    def function(x, y, v):
        return space.logmap(x, y), space.dist(x, y), space.transp(x, y, v), gk.pole_ladder(space, x, y, v)

    assert torch.autograd.gradcheck(function, inputs, fast_mode=True)
    assert torch.autograd.gradgradcheck(function, inputs, fast_mode=True)


def test_options_survive_a_pickle_and_are_checked():
    space = pickle.loads(pickle.dumps(gk.SizeAndShapeSpace(5, 3, reflections=True, reversible=True)))
    assert "reflections=True, reversible=True" in repr(space) and space.dim == 9
    with pytest.raises(ValueError, match="reflections must be True or False"):
        gk.KendallShapeSpace(5, 3, reflections="no")


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_statistics_recover_a_mirrored_geodesic_in_any_unit(unit):
    space = SIZED[1]
    x, _, v = sample(space)
    times = torch.linspace(-1, 1, 9, dtype=torch.float64)
    truth = unit * space.expmap(x, times[:, None, None] * v)
    poses = torch.linalg.qr(torch.randn(9, 3, 3, dtype=torch.float64)).Q
    poses[::2] *= -1
    curve = truth @ poses + unit
    close(space.dist(gk.frechet_mean(space, curve), unit * x) / unit, 0, 1e-12)
    fit = statistics.geodesic_regression(space, times, curve)
    close(space.dist(fit.predict(times), truth) / unit, 0, 1e-11)
    flat = statistics.unroll(space, curve, along_curve=True)
    close(flat / unit, (times + 1)[:, None, None] * v @ poses[0], 1e-12)
    close(space.dist(statistics.roll(space, curve[0], flat, along_curve=True), truth) / unit, 0, 1e-12)
    curve[3], curve[6] = 0, math.nan  # dropped frames
    close(space.dist(statistics.fill_gaps(space, curve), truth) / unit, 0, 1e-12)


@pytest.fixture(params=["digit3", "dna", "gorillas", "macaques"])
def study(request, real_data):
    """R's results, the landmarks, and those with every other specimen mirrored."""
    folder = real_data / "morphometrics" / request.param
    results = json.loads((folder / "results.json").read_text())

    def landmarks(name):
        table = np.genfromtxt(folder / name, delimiter=",", names=True)
        columns = [table[column] for column in table.dtype.names if column[0] in "xyz"]
        return torch.from_numpy(np.stack(columns, 1)).view(-1, *np.shape(results["procGPA"]["mshape"]))

    return results, landmarks("landmarks.csv"), landmarks("landmarks_even_rows_mirrored.csv")


@pytest.mark.parametrize("call", ["riemdist", "ssriemdist"])
@pytest.mark.parametrize("variant", ["", "_mirrored", "_mirrored_reflect"])
def test_distances_agree_with_r(study, call, variant):
    results, plain, mirrored = study
    x = (mirrored if variant else plain)[:6]
    kind = gk.SizeAndShapeSpace if call == "ssriemdist" else gk.KendallShapeSpace
    distances = kind(*x.shape[1:], reflections="reflect" in variant).dist(x[:, None], x)
    others = ~torch.eye(6, dtype=torch.bool)  # R's diagonal is the root of a rounding error.
    close(distances[others], torch.tensor(results[call + variant]["value"], dtype=x.dtype)[others], 1e-10)


@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize("reflections", [False, True])
def test_procrustes_fits_agree_with_r(study, scale, reflections):
    results, plain, mirrored = study
    known = results["procGPA" + "_mirrored_reflect" * reflections + "_noscale" * (not scale)]
    fit = statistics.generalized_procrustes(
        mirrored if reflections else plain, scale=scale, reflections=reflections
    )
    mean, fits = (torch.tensor(known[key], dtype=torch.float64) for key in ("mshape", "rotated"))
    turn, size = fit.space.rotation(fit.mean, mean), fit.mean.norm()
    assert (fit.space.projx(mean) @ turn - fit.mean).norm() < 1e-5 * size
    assert (fit.space.projx(fits) @ turn - fit.aligned[: len(fits)]).norm(dim=(1, 2)).max() < 1e-5 * size
    if not scale:
        assert fit.tangent.square().sum() == pytest.approx(known["GSS"], rel=1e-5)
