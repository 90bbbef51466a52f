"""Cases computed to 60 digits in size-and-shape and modulo reflections, at the tolerance of shape space."""

import pytest
import torch

import geo_skeleton as gk

from .test_reference import check, read

CASES = {case["name"]: case for case in read("quotient_cases")["cases"]}
KINDS = ["sized", "sized_reflections", "reflections"]


def compare(name, kind, dtype):
    """In size-and-shape the size of the landmarks takes the place of 1, for results that are lengths."""
    case = CASES[name] | CASES[name][kind]
    x, y, v, w = (torch.tensor(case[key], dtype=dtype) for key in "xyvw")
    cls = gk.SizeAndShapeSpace if "sized" in kind else gk.KendallShapeSpace
    space = cls(*x.shape, reflections="reflections" in kind)
    start, end = (float(space.projx(a).norm()) for a in (x, y))
    size, expected = max(start, end), case["expected"]
    log = space.logmap(x, y)
    results = {
        "dist": (space.dist(x, y), size),
        "aligned": (space.align(x, y), end),
        "log": (log, size),
        "exp": (space.expmap(x, 0.7 * start * v), start),
        "transp": (space.transp(x, y, v), 1),
        "sectional_curvature": (space.sectional_curvature(x, v, w), expected["sectional_curvature"]),
    }
    for key, (result, scale) in results.items():
        assert result.dtype == dtype and result.isfinite().all(), key
        if expected[key] is not None:
            check(key, result, expected[key], case["sensitivity"][key], scale)
    check("length", log.norm(), expected["dist"], size, size)
    check("end", space.dist(space.expmap(x, log), y), 0, size, size)


@pytest.mark.usefixtures("on_tensors")
@pytest.mark.parametrize("dtype", [torch.float64, torch.float32], ids=str)
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", CASES)
def test_on_tensors(name, kind, dtype):
    compare(name, kind, dtype)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", [name for name in CASES if "4d" not in name])
def test_kernels(name, kind):
    """Those of float32 differ only in their loads and stores, and each would be compiled anew."""
    compare(name, kind, torch.float64)


def test_a_kernel_mirrors_in_four_dimensions():
    case = CASES["mirrored_4d"]
    x, y = (torch.tensor(case[key], dtype=torch.float64) for key in "xy")
    known, aligned = case["reflections"], gk.KendallShapeSpace(6, 4, reflections=True).align(x, y)
    check("aligned", aligned, known["expected"]["aligned"], known["sensitivity"]["aligned"])
    # The handedness of so flat a shape is lost in the product of two of them.
    turns = gk.SpecialOrthogonal(4).random(2, 20, 4, 4, dtype=torch.float64)
    x, y = (x * torch.tensor([1, 1, 1, 1e-9])) @ turns
    y[::2, :, 0] *= -1
    assert gk.KendallShapeSpace(6, 4, reflections=True).dist(x, y).max() < 1e-14
