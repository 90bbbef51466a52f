"""Cases computed to 60 digits. The tolerance is 64 eps (1 + sensitivity) in the Frobenius norm."""

import json
from pathlib import Path

import pytest
import torch

import geo_skeleton as gk


def read(name):
    return json.loads((Path(__file__).parent / "reference" / f"{name}.json").read_text())


CASES = {case["name"]: case for case in read("kendall_cases")["cases"]}
DERIVATIVES, SENSITIVITIES = read("kendall_derivatives"), read("derivative_sensitivities")
DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")),
]

pytestmark = [
    pytest.mark.usefixtures("route"),
    pytest.mark.parametrize("dtype", [torch.float64, torch.float32], ids=str),
]


@pytest.fixture(params=DEVICES, scope="module")
def device(request):
    return request.param


def check(name, actual, expected, sensitivity, scale=1):
    error = (actual.cpu().double() - torch.tensor(expected, dtype=torch.float64)).norm()
    assert error <= 64 * torch.finfo(actual.dtype).eps * (scale + sensitivity), name


@pytest.mark.parametrize("name", CASES)
def test_values(name, dtype, device):
    case = CASES[name]
    x, y, v, w = (torch.tensor(case[key], dtype=dtype, device=device) for key in "xyvw")
    sphere, space = gk.PreShapeSpace(*x.shape), gk.KendallShapeSpace(*x.shape)
    results = {
        "preshape_dist": sphere.dist(x, y),
        "preshape_log": sphere.logmap(x, y),
        "dist": space.dist(x, y),
        "aligned": space.align(x, y),
        "log": space.logmap(x, y),
        "exp": space.expmap(x, 0.7 * v),
        "transp": space.transp(x, y, v),
        "sectional_curvature": space.sectional_curvature(x, v, w),
    }
    for key, result in results.items():
        assert result.dtype == dtype and result.isfinite().all(), key
        expected, sensitivity = case["expected"][key], case["sensitivity"][key]
        if expected is not None and sensitivity is not None:
            check(key, result, expected, sensitivity, expected if key == "sectional_curvature" else 1)
    # Where the log is not unique, it must still be a shortest way there.
    for manifold, prefix in [(sphere, "preshape_"), (space, "")]:
        log, distance = results[prefix + "log"], case["expected"][prefix + "dist"]
        check("length", log.norm(), distance, 1)
        check("end", manifold.dist(manifold.expmap(x, log), y), 0, 1)


@pytest.mark.parametrize("mode", ["reverse", "forward"])
@pytest.mark.parametrize("name", CASES)
def test_derivatives(name, mode, dtype, device):
    known = CASES[name] | DERIVATIVES[name]
    x, y, dx, dy = (torch.tensor(known[key], dtype=dtype, device=device) for key in ("x", "y", "dx", "dy"))
    space = gk.KendallShapeSpace(*x.shape)
    for key, function in [("dlog", space.logmap), ("ddist2", space.dist2)]:
        if mode == "forward":
            derivative = torch.func.jvp(function, (x, y), (dx, dy))[1]
        else:
            by_x, by_y = torch.func.jacrev(function, (0, 1))(x, y)
            derivative = (by_x * dx + by_y * dy).sum((-2, -1))
        assert derivative.isfinite().all(), key
        if known[key] is not None:
            check(key, derivative, known[key], SENSITIVITIES[name][key])
