"""A kernel computes what its formula does on tensors, or the formula is refused."""

import math

import numpy as np
import pytest
import torch

from geo_skeleton._fuse import fused, iterate

from ..manifolds.conftest import close


@fused("(),()->()")
def angle(y, x):
    return y.atan2(x)


def test_the_atan2_series_matches_the_c_library():
    values = torch.cat([torch.randn(300), 1e-20 * torch.randn(5), torch.tensor([0, 1, -1])]).double()
    expected = np.arctan2(values[:, None].numpy(), values.numpy())
    np.testing.assert_array_max_ulp(angle(values[:, None], values).numpy(), expected, 4)


@fused("(k,m),()->(k,m),()")
def mixed(x, t):
    weights = (t * x).exp() / (t * x).exp().sum(-2, keepdim=True)
    return weights * x[..., :1, :] + t.cos(), x.abs().maximum(t).mean((-2, -1), keepdim=True)


def test_a_traced_gradient_equals_autograd():
    x, t = torch.randn(6, 5, 3, dtype=torch.float64), torch.randn(6, dtype=torch.float64)
    seeds = torch.randn_like(x), torch.randn_like(t)

    def plain(x, t):
        rows, scalar = mixed.formula(x, t[:, None, None])
        return rows, scalar[:, 0, 0]

    (ours, our_pull), (theirs, their_pull) = torch.func.vjp(mixed, x, t), torch.func.vjp(plain, x, t)
    for actual, expected in zip(ours + our_pull(seeds), theirs + their_pull(seeds), strict=True):
        close(actual, expected)


def test_the_gradient_of_a_loop_that_reads_a_condition_from_outside():
    @fused("()->()", name="conditional")
    def conditional(x):
        return iterate(lambda a: (None, (torch.where(x > 0, a * x, a),)), [x], 2)[0]

    assert torch.func.grad(lambda x: conditional(x).sum())(torch.tensor([2.0, -2])).tolist() == [12, 1]


EDGES = {
    "zero times": lambda a, b: 0 * a + b * 0.0,
    "zeros times": lambda a, b: torch.zeros_like(a) * b,
    "a computed zero times": lambda a, b: (1 - torch.ones_like(a)) * b,
    "a chosen zero times": lambda a, b: torch.where(a < b, 0.0, torch.zeros_like(a)) * b,
    "itself less itself": lambda a, b: (a - a) + (-b + b),
    "zero over": lambda a, b: 0 / a + b,
    "over zero": lambda a, b: a / 0 + b,
    "plus zero": lambda a, b: 1 / (a + 0.0),
    "the root of a negative constant": lambda a, b: (-torch.ones_like(a)).sqrt(),
    "minimum": lambda a, b: a.minimum(b),
    "maximum": lambda a, b: a.maximum(b),
    "powers": lambda a, b: a**-2 + b**0,
    "huge constants": lambda a, b: torch.where(a < 1e40, b * -1e300, a),
    "tiny constants": lambda a, b: a * 1e-60,
}


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("name", EDGES)
def test_nothing_is_folded_that_differs_at_the_edges(name, dtype):
    values = torch.tensor([0.0, -0.0, 1, -2, math.inf, -math.inf, math.nan], dtype=dtype)
    a, b = torch.meshgrid(values, values, indexing="ij")
    kernel = fused("(),()->()", name=name, double=False)(EDGES[name])
    torch.testing.assert_close(kernel(a, b), EDGES[name](a, b), rtol=0, atol=0, equal_nan=True)


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize(
    "results, formula",
    [
        ("(k,m)", lambda x: x[..., :1]),
        ("(k,m)", lambda x: x.sum(-2, keepdim=True)),
        ("(k,m)", lambda x: x.mT),
        ("(k,m)", lambda x: torch.cat([x, x], -1)),
        ("(k,m)", lambda x: (x, x)),
        ("(k,m),(k,m)", lambda x: x),
        ("(m,m)", lambda x: x),
        ("()", lambda x: x.mT @ x),
        ("()", lambda x: 1.0),
    ],
)
def test_a_result_must_fit_the_signature(results, formula):
    with pytest.raises(ValueError, match=r"misfit returns shapes .* but its signature promises"):
        fused(f"(k,m)->{results}", name="misfit")(formula)(torch.randn(2, 4, 3))


@pytest.mark.parametrize(
    "signature, formula, message",
    [
        ("(k,m)->(1,m)", lambda x: x[..., 9:10, :], "only the first row"),
        ("(k,m)->(1,m)", lambda x: (2 * x)[..., :1, :], "of an argument"),
        ("(k,m)->(k,m)", lambda x: torch.cat([x, x], -2), "cannot join"),
        ("(k,m)->(k,m)", lambda x: x + x.mT @ x, "or broadcast"),
        ("(k,m)->(m,k)", lambda x: x.mT, "k only for rows"),
        ("(a,k,m)->(k,m)", lambda x: x, "scalars and matrices"),
    ],
)
def test_what_a_kernel_cannot_lay_out_is_refused(signature, formula, message):
    with pytest.raises(ValueError, match=message):
        fused(signature, name="refused")(formula)(torch.randn(2, 4, 3))


@fused("(k,m),(m,m)->(k,m)", double=False)
def single(x, weight):
    return (x @ weight).sin()


@pytest.mark.usefixtures("route")
def test_float32_products_and_their_derivatives_ignore_autocast():
    def results(function, x, weight):
        hessian = torch.func.hessian(lambda weight: function(x, weight).sum())(weight)
        return function(x, weight).double(), hessian.double()

    x, weight = torch.randn(5, 3), torch.randn(3, 3)
    expected = results(single.formula, x.double(), weight.double())
    with torch.autocast("cpu"):
        torch.testing.assert_close(results(single, x, weight), expected, rtol=1e-5, atol=1e-5)
