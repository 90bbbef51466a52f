"""Seeded random formulas give the same values and derivatives through each back end as on tensors."""

import random
from functools import cache, partial

import pytest
import torch

from geo_skeleton._fuse import fused, identity, iterate, row_numbers


def settle(s, t):
    """Two loops, one inside the other. The outer stops at a turn that differs between items."""

    def inner(a, b):
        return None, (b, (a * b + t).sin())

    def outer(count, a):
        a = iterate(inner, [a, (a @ s).cos()], 2)[1]
        return count < 2 * t.cos() + 1, (count + 1, a)

    return iterate(outer, [torch.zeros_like(t), s], 5)[1]


#: The kinds that a step takes and gives: x is k×m, s is m×m, r is 1×m, c is k×1 and t is 1×1.
STEPS = [
    ("xx", "s", lambda x, y: x.mT @ y),
    ("xs", "x", lambda x, s: x @ s),
    ("sx", "x", lambda s, x: (s @ x.mT).mT),
    ("ss", "s", lambda a, b: a @ b.mT - identity(a)),
    ("xr", "c", lambda x, r: x @ r.mT),
    ("cr", "x", lambda c, r: c @ r),
    ("x", "r", lambda x: x.mean(-2, keepdim=True)),
    ("x", "c", lambda x: x.sum(-1, keepdim=True) / (1 + row_numbers(x))),
    ("x", "t", lambda x: x.mean((-2, -1), keepdim=True)),
    ("s", "t", lambda s: s[..., 1:2, :1]),
    ("s", "r", lambda s: s[..., -1:, :] + s.sum(-2, keepdim=True)),
    ("xc", "x", lambda x, c: torch.cat([x[..., 1:], c], -1)),
    ("rs", "s", lambda r, s: torch.cat([r, s[..., :-1, :]], -2)),
    ("st", "s", settle),
]
ENTRYWISE = [
    lambda a, b: a + b,
    lambda a, b: b - a,
    lambda a, b: a * b,
    lambda a, b: -a / (1.5 + b.sin()),
    lambda a, b: a * (1 + b * b).sqrt() ** -1,
    lambda a, b: a.atan2(b.cos().exp()),
    lambda a, b: torch.where((a < b) | (b > 1), a.abs(), 0.5 * b),
    lambda a, b: a.maximum(b.cos()) - b.minimum(a.sin()),
]
STEPS += [(kinds, kinds[0], f) for f in ENTRYWISE for kinds in ("xx", "xr", "xc", "xt", "ss", "st")]


def formula(seed, x, y, s, t):
    draw = random.Random(seed)
    made = {"x": [x, y], "s": [s], "t": [t], "r": [x[..., :1, :]], "c": [y[..., :1]]}
    for _ in range(12):
        takes, gives, step = draw.choice(STEPS[:14] if draw.random() < 0.6 else STEPS[14:])
        made[gives].append(step(*(draw.choice(made[kind][-2:]) for kind in takes)))
    x, s, t = (sum(made[kind][-3:-1], made[kind][-1]) for kind in "xst")
    return x * made["c"][-1], s + made["r"][-1], t


@cache
def operation(seed):
    return fused("(k,m),(k,m),(m,m),()->(k,m),(m,m),()", name=f"random{seed}")(partial(formula, seed))


@pytest.mark.parametrize("seed", range(10))
def test_a_random_formula(run, seed):
    """The seeds go round the value, both first derivatives and the four second ones."""
    draw, derived = random.Random(seed), operation(seed)
    for mode in ["", "r", "f", "rr", "rf", "fr", "ff"][seed % 7]:
        chosen = [draw.random() < 0.7 for _ in derived.signature.inputs]
        chosen[draw.randrange(4)] = True
        derived = (derived.adjoint if mode == "r" else derived.tangent)(tuple(chosen))
    sizes = {"k": draw.randint(1, 9), "m": draw.randint(2, 3)}
    tensors = [
        torch.randn(*draw.choice([(11,), (2, 1), (2, 11)]), *map(sizes.get, core), dtype=torch.float64) / 2
        for core in derived.signature.inputs
    ]
    expected = derived.on_tensors(tensors, torch.float64)
    assert any(result.any() for result in expected)
    torch.testing.assert_close(run(derived, tensors), expected, rtol=1e-11, atol=1e-11)
