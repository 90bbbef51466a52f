"""Every primitive and its derivatives, beside torch's, on every pair of awkward numbers."""

import math

import pytest
import torch

from geo_skeleton._fuse import fused


def chosen(condition, a):
    return torch.where(condition, torch.ones_like(a), -1.0)


PRIMITIVES = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "sub, swapped": lambda a, b: b - a,
    "plus zero": lambda a, b: -a + 0.0,
    "mul": lambda a, b: a * b,
    "div": lambda a, b: a / b,
    "reciprocal": lambda a, b: 1 / a,
    "neg": lambda a, b: -a,
    "abs": lambda a, b: a.abs(),
    "sqrt": lambda a, b: a.sqrt(),
    "sin": lambda a, b: a.sin(),
    "cos": lambda a, b: a.cos(),
    "exp": lambda a, b: a.exp(),
    "atan2": lambda a, b: a.atan2(b),
    "minimum": lambda a, b: a.minimum(b),
    "maximum": lambda a, b: a.maximum(b),
    "square": lambda a, b: a**2,
    "inverse": lambda a, b: a**-1,
    "detach": lambda a, b: a.detach() * b,
    "where": lambda a, b: torch.where(a < b, a, b),
    "<=": lambda a, b: chosen(a <= b, a),
    ">": lambda a, b: chosen(a > b, a),
    ">=": lambda a, b: chosen(a >= b, a),
    "==": lambda a, b: chosen(a == b, a),
    "!=": lambda a, b: chosen(a != b, a),
    "logic": lambda a, b: chosen(((a < 0) & ~(b < 0)) | (a == 1), a),
}
#: The tracer shares b - a with a - b, and torch itself has no rule for the lesser of two zeros.
UNSIGNED_ZEROS = ("sub, swapped", "minimum", "maximum")


def each(a, b):
    """Each primitive has a column to itself, so one kernel holds them all."""
    return torch.cat([f(a[..., n : n + 1], b[..., n : n + 1]) for n, f in enumerate(PRIMITIVES.values())], -1)


each = fused("(r,n),(r,n)->(r,n)", double=False)(each)
pytestmark = pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)


@pytest.fixture(autouse=True)
def guarded(monkeypatch):
    monkeypatch.setattr("geo_skeleton._fuse.cpu._launch.PIN_FLOAT32", False)


def pairs(dtype):
    limits = torch.finfo(dtype)
    sizes = [0, limits.tiny * limits.eps, limits.tiny / 8, limits.tiny, 0.3, 1, 2.5, limits.max, math.inf]
    values = torch.tensor([*sizes, *(-float(size) for size in sizes), math.nan], dtype=dtype)
    both = torch.cartesian_prod(values, values).T[..., None, None]
    return [*both.expand(-1, -1, 2, len(PRIMITIVES)).contiguous()]


def check(actual, expected, a, b, skipped=False):
    limits = torch.finfo(actual.dtype)
    same = torch.isclose(actual, expected, 8 * limits.eps, 8 * limits.tiny * limits.eps, equal_nan=True)
    wrong = {}
    for item, row, column in (~(same | skipped)).nonzero().tolist():
        place = item, row, column
        wrong.setdefault([*PRIMITIVES][column], []).append(
            [x[place].item() for x in (a, b, actual, expected)]
        )
    assert not wrong, "\n".join(f"{k} {len(v)} {v[::2][:7]}" for k, v in wrong.items())


def test_values(run, dtype):
    a, b = pairs(dtype)
    (actual,), expected = run(each, [a, b]), each.formula(a, b)
    check(actual, expected, a, b)
    unsigned = torch.tensor([name in UNSIGNED_ZEROS for name in PRIMITIVES])
    check(*(torch.ones_like(a).copysign(x) for x in (actual, expected)), a, b, unsigned | expected.isnan())


def test_gradients(run, dtype):
    a, b = pairs(dtype)
    adjoint, tensors = each.adjoint((True, True)), [a, b, torch.ones_like(a)]
    for actual, expected in zip(run(adjoint, tensors), adjoint.on_tensors(tensors, dtype), strict=True):
        check(actual, expected, a, b)


@pytest.mark.parametrize("moved", [(True, False), (False, True)])
def test_tangents(run, dtype, moved):
    a, b = pairs(dtype)
    tensors = [a, b, torch.ones_like(a)]
    (actual,), (expected,) = (
        run(each.tangent(moved), tensors),
        each.adjoint(moved).on_tensors(tensors, torch.float64),
    )
    check(actual, expected, a, b)


def test_second_derivatives(run, dtype):
    a, b = pairs(dtype)
    second, tensors = (
        each.adjoint((True, True)).adjoint((True, True, False)),
        [a, b, *[torch.ones_like(a)] * 3],
    )
    for actual, expected in zip(run(second, tensors), second.on_tensors(tensors, torch.float64), strict=True):
        # Whether two overflows make NaN or infinity depends on their order.
        check(actual, expected, a, b, skipped=~actual.isfinite() & ~expected.isfinite())
