"""Rules that hold in every method, so each is checked on all of them."""

import math
from functools import partial

import geoopt
import pytest
import torch

import geo_skeleton as gk

from .conftest import close, sample

#: The arguments of each method: the points x and y, and the vectors u, v and w at x.
ARGUMENTS = {
    "proju": "xu",
    "egrad2rgrad": "xu",
    "inner": "xuv",
    "component_inner": "xuv",
    "norm": "xu",
    "retr": "xu",
    "retr_transp": "xuv",
    "transp_follow_retr": "xuv",
    "expmap": "xu",
    "expmap_transp": "xuv",
    "transp_follow_expmap": "xuv",
    "logmap": "xy",
    "dist": "xy",
    "dist2": "xy",
    "cdist": "xy",
    "geodesic": "xy",
    "transp": "xyv",
    "curvature": "xuvw",
    "sectional_curvature": "xuv",
    "pole_ladder": "xyv",
    "schild_ladder": "xyv",
}
each_method = pytest.mark.parametrize("name", ARGUMENTS)


def arguments(manifold, count=3, dtype=torch.float64):
    x, y, u = sample(manifold, count, dtype=dtype)
    v, w = manifold.proju(x, 0.2 * torch.randn(2, *x.shape, dtype=dtype))
    return {"x": x, "y": y, "u": u, "v": v, "w": w}


def call(manifold, name, given):
    method = partial(getattr(gk, name), manifold) if "ladder" in name else getattr(manifold, name)
    result = method(*[0.3] * (name == "geodesic"), *(given[letter] for letter in ARGUMENTS[name]))
    return torch.cat(result, -1) if isinstance(result, tuple) else result


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("m", [2, 3])
@each_method
def test_a_vector_stands_for_its_horizontal_part(name, m):
    space = gk.KendallShapeSpace(5, m)
    given = arguments(space)
    x = given["x"]
    impure = {n: given[n] + space.vertical(x, torch.randn_like(x)) + 0.3 * x + 0.1 for n in "uvw"}
    close(call(space, name, given | impure), call(space, name, given), 1e-12)


def test_a_vertical_vector_moves_nothing_and_is_not_tangent():
    space = gk.KendallShapeSpace(5, 3)
    x = sample(space)[0]
    spin = space.vertical(x, torch.randn_like(x))
    spin *= 0.5 / spin.norm()
    close(space.expmap(x, spin), x)
    close(space.retr(x, spin), x)
    close(space.norm(x, spin), 0)
    close(space.vertical(x, spin), spin)
    assert not space.check_vector_on_tangent(x, spin)


@pytest.mark.parametrize("n", [1, 2, 3, 4, 6])
@each_method
def test_a_reflection_gives_nan_for_its_item(name, n):
    group = gk.SpecialOrthogonal(n)
    given = arguments(group)
    clean = call(group, name, given)
    for spoiled in {"x", "y", "xy"} if "y" in ARGUMENTS[name] else {"x"}:
        mirrored = {letter: given[letter].clone() for letter in spoiled}
        for points in mirrored.values():
            points[1, 0] *= -1
        expected = clean.clone()
        if name != "cdist" or "x" in spoiled:
            expected[1] = math.nan
        if name == "cdist" and "y" in spoiled:
            expected[:, 1] = math.nan
        torch.testing.assert_close(call(group, name, given | mirrored), expected, equal_nan=True)


def test_the_checks_answer_for_a_reflection():
    group, mirror = gk.SpecialOrthogonal(3), torch.diag(torch.tensor([1.0, 1, -1]))
    assert group.check_point_on_manifold(mirror) is False
    assert group.check_vector_on_tangent(mirror, 0 * mirror, ok_point=True) is False


@pytest.mark.parametrize("value", [math.nan, math.inf])
@each_method
def test_one_bad_entry_spoils_the_same_results_compiled_and_on_tensors(manifold, name, value, monkeypatch):
    given = arguments(manifold, 4)
    for item, letter in enumerate(ARGUMENTS[name]):
        given[letter][item, 1, 0] = value
    compiled = call(manifold, name, given)
    monkeypatch.setattr("geo_skeleton._fuse.Fused.launch", lambda *_: None)
    assert torch.equal(compiled.isfinite(), call(manifold, name, given).isfinite())


def test_curvature_under_a_scale(manifold):
    scaled = geoopt.Scaled(manifold, 2.0)
    x, _, u, v, _ = arguments(manifold).values()
    area2 = scaled.inner(x, u) * scaled.inner(x, v) - scaled.inner(x, u, v) ** 2
    close(scaled.inner(x, scaled.curvature(x, u, v, v), u) / area2, scaled.sectional_curvature(x, u, v))


@pytest.mark.usefixtures("route")
def test_autocast_changes_nothing(manifold):
    given = arguments(manifold, 40, torch.float32)
    x, y = given["x"].requires_grad_(), given["y"]

    def results():
        values = [call(manifold, name, given) for name in ARGUMENTS]
        for name in ("projx", "centroid_size", "tangent_basis", "align", "rotation", "vertical"):
            if method := getattr(manifold, name, None):
                values.append(method(x, y) if name in ("align", "rotation", "vertical") else method(x))
        values.append(gk.manifolds.helmert_inverse(gk.manifolds.helmert(x)))
        (gradient,) = torch.autograd.grad(manifold.dist2(x, y).sum(), x, create_graph=True)
        return [*values, gradient, *torch.autograd.grad(gradient, x, y)]

    expected = results()
    with torch.autocast("cpu"):
        torch.testing.assert_close(results(), expected, rtol=0, atol=0)


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning", "ignore:`torch.jit.trace")
@each_method
def test_a_trace_is_right_on_other_data(manifold, name):
    def function(*tensors):
        return call(manifold, name, dict(zip("xyuvw", tensors, strict=True)))

    traced = torch.jit.trace(function, tuple(arguments(manifold).values()), check_trace=False)
    other = arguments(manifold, 5)
    other["x"][0], other["y"][1], other["v"][2] = math.nan, other["x"][1], 0
    torch.testing.assert_close(traced(*other.values()), function(*other.values()), equal_nan=True)
