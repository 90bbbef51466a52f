"""Derivatives, wide shapes and the ladder in float64, beside morphomatics under `jit` and `vmap`.

Ours go through `torch.func`, and every argument has a tangent. The Hessian is that in the first point.
morphomatics' `expmap` is its projection and then its exponential. That projection solves a system of m²
unknowns, so the widest cells have fewer items.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch

from ..cell import Call, Cell
from . import _peers
from ._geometry import ARGUMENTS, Case, _inputs, _ours


def _value(library: Any, function: Callable, arguments: tuple, directions: tuple) -> Any:
    return function(*arguments)


def _jvp(library: Any, function: Callable, arguments: tuple, directions: tuple) -> Any:
    return library.jvp(function, arguments, directions[: len(arguments)])


def _hessian_product(library: Any, function: Callable, arguments: tuple, directions: tuple) -> Any:
    gradient = library.grad(lambda x: function(x, *arguments[1:]).sum())
    return library.jvp(gradient, arguments[:1], directions[:1])


_LABELS = {_value: "`{}`", _jvp: "`jvp` of `{}`", _hessian_product: "Hessian-vector product of `{}`"}
TARGETS = [
    (_value, "logmap", Case(6400), 30),
    (_jvp, "logmap", Case(6400), 5),
    (_jvp, "expmap", Case(6400), 5),
    (_hessian_product, "dist2", Case(6400), 3),
    *((_value, "logmap", Case(2000, m=m), 1.5) for m in (6, 8, 12, 16)),
    *((_value, "expmap", Case(n, m=m), 1.5) for m, n in ((6, 2000), (8, 2000), (12, 400), (16, 100))),
    (_value, "pole_ladder", Case(6400), 25),
    (_value, "pole_ladder", Case(1), 2),
]


def _morphomatics(transform: Callable, name: str, arguments: tuple, directions: tuple) -> Call:
    import jax

    jax.config.update("jax_enable_x64", True)
    function = _peers._morphomatics_operations("KendallShapeSpace", *arguments[0].shape[-2:])[name]
    function = jax.vmap(function) if arguments[0].ndim == 3 else function
    arrays = jax.tree.map(lambda x: jax.numpy.asarray(x.numpy()), (arguments, directions))
    compiled = jax.jit(partial(transform, jax, function)).lower(*arrays).compile()
    return lambda: jax.block_until_ready(compiled(*arrays))


def cells() -> Iterator[Cell]:
    for transform, name, case, speedup in TARGETS:
        manifold, inputs = _inputs("KendallShapeSpace", case)
        tensors = tuple(inputs[letter] for letter in ARGUMENTS[name]), (inputs["v"], inputs["u"])
        ours = partial(transform, torch.func, _ours(manifold, name), *tensors)
        peers = {"morphomatics": _morphomatics(transform, name, *tensors)}
        yield Cell(_LABELS[transform].format(name), str(case), ours, peers, speedup={"": speedup})
