"""The fifty reference cases, in batches of one shape, since the interpreter takes as long for one item."""

from collections import defaultdict

import numpy as np
import pytest
import torch

import geo_skeleton as gk
from geo_skeleton._fuse.gpu import _kernels, _launch

from ..manifolds.test_reference import CASES, DERIVATIVES, SENSITIVITIES, check

KERNELS = {}
BY_SHAPE = defaultdict(list)
for name, case in CASES.items():
    BY_SHAPE[np.shape(case["x"])].append(case | DERIVATIVES[name] | {"name": name})

pytestmark = [
    pytest.mark.parametrize("dtype", [torch.float64, torch.float32], ids=str),
    pytest.mark.parametrize("shape", BY_SHAPE, ids=str),
]


@pytest.fixture
def stacked(shape, dtype, device, monkeypatch):
    monkeypatch.setattr(_kernels, "_LONGEST", 10**6)  # even what is slow to compile
    monkeypatch.setattr(_launch, "_checked", KERNELS)
    if device == "cpu":  # it would double the interpreter's time, and the references are stricter
        monkeypatch.setattr(_launch, "check", lambda *_: None)
    return lambda key: torch.tensor([case[key] for case in BY_SHAPE[shape]], dtype=dtype, device=device)


def test_values(shape, stacked):
    x, y, v, w = map(stacked, "xyvw")
    sphere, space = gk.PreShapeSpace(*shape), gk.KendallShapeSpace(*shape)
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
    for key, batch in results.items():
        assert batch.dtype == x.dtype and batch.isfinite().all(), key
        for case, result in zip(BY_SHAPE[shape], batch, strict=True):
            expected, sensitivity = case["expected"][key], case["sensitivity"][key]
            if expected is not None and sensitivity is not None:
                scale = expected if key == "sectional_curvature" else 1
                check((case["name"], key), result, expected, sensitivity, scale)
    for manifold, prefix in [(sphere, "preshape_"), (space, "")]:
        logs = results[prefix + "log"]
        misses = manifold.dist(manifold.expmap(x, logs), y)
        for case, log, miss in zip(BY_SHAPE[shape], logs, misses, strict=True):
            check((case["name"], "length"), log.norm(), case["expected"][prefix + "dist"], 1)
            check((case["name"], "end"), miss, 0, 1)


def test_gradients(shape, stacked):
    space = gk.KendallShapeSpace(*shape)
    for key, function in [("dlog", space.logmap), ("ddist2", space.dist2)]:
        jacobians = torch.vmap(torch.func.jacrev(function, (0, 1)))(stacked("x"), stacked("y"))
        for case, by_x, by_y, dx, dy in zip(
            BY_SHAPE[shape], *jacobians, *map(stacked, ("dx", "dy")), strict=True
        ):
            derivative = (by_x * dx + by_y * dy).sum((-2, -1))
            assert derivative.isfinite().all(), key
            if case[key] is not None:
                check((case["name"], key), derivative, case[key], SENSITIVITIES[case["name"]][key])
