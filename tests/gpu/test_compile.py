"""Kernels compile for an H100. With GEO_SKELETON_THOROUGH set, every one is tried."""

import re

import pytest
import torch

from geo_skeleton._fuse import fused, iterate

from .h100 import compile_for_h100
from .interpreter import THOROUGH
from .operations import EVERY, arguments, backward

pytest.importorskip("triton", reason="Triton is not installed")
both_ways = pytest.mark.parametrize(
    "way", [lambda operation: operation, backward], ids=["forward", "backward"]
)


@both_ways
@pytest.mark.parametrize("dtype", [torch.float64, torch.float32][: 1 + THOROUGH], ids=str)
@pytest.mark.parametrize("name", ["logmap", "dist", "expmap"])
def test_the_main_kernels_stay_in_registers(name, dtype, way):
    operation = way(EVERY[f"manifolds.kendall.{name}"])
    quick, careful = compile_for_h100(operation, arguments(operation, dtype))
    assert quick.spilled == quick.shared == careful.shared == 0
    if careful.spilled and (name, way) == ("logmap", backward):
        pytest.xfail(f"the careful gradient of logmap moves {careful.spilled} bytes to and from the stack")
    assert careful.spilled == 0


@both_ways
@pytest.mark.parametrize("name", EVERY if THOROUGH else ["nn._chain.kernel00", "manifolds.rotations.logmap"])
def test_operations_compile(name, way):
    operation = way(EVERY[name])
    assert all(kernel.registers for kernel in compile_for_h100(operation, arguments(operation)))


@fused("(k,m),()->()", double=False)
def nested(x, t):
    def step(a):
        (b,) = iterate(lambda b: (None, (b * t + a,)), [a], 3)
        return b < 9, (b,)

    return iterate(step, [(x.exp() / x.abs().sqrt()).sum((-2, -1), keepdim=True)], 5)[0]


def test_float32_is_neither_approximated_nor_flushed():
    """The interpreter cannot show this. A long k and loops within loops compile here too."""
    (kernel,) = compile_for_h100(backward(nested), arguments(backward(nested), m=1, k=200))
    assert "sqrt.rn.f32" in kernel.ptx
    assert not re.search(r"(div|rcp|sqrt|ex2)\.(approx|full|rn\.ftz)\S*\.f32", kernel.ptx)
