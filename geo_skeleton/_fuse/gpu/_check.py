"""The trial that new kernels must pass on the device: to agree with the formula on tensors.

It uses seeded input of its own. A caller's may be all zeros, which proves nothing, or lie where
two right answers differ.
"""

import numpy as np
import torch
from torch import Tensor

from .._operation import Operation
from ._kernels import Kernels, layout

#: Several tiles, the last of them part full.
_BATCH = (2, 3, 7)


@torch.inference_mode(False)
def check(kernels: Kernels, operation: Operation, sizes: dict[str, int], like: Tensor) -> None:
    """Raise unless they agree. This waits for the device."""
    signature = operation.signature
    sizes = sizes | {"k": 2 * kernels.team + 5}
    inputs = [x.to(like.dtype) for x in _samples(operation, sizes)]
    expected = operation.on_tensors(inputs, torch.float64)
    inputs = [x.to(like.device) for x in inputs]
    batch, _ = signature.bind(inputs)
    integers = layout(batch, sizes["k"], inputs, [len(core) for core in signature.inputs])
    assert integers
    for redo_all in (False, True)[: len(kernels.functions)]:
        results = [torch.full_like(x, torch.nan, device=like.device) for x in expected]
        kernels.run([*inputs, *results], integers, redo_all)
        # A quick formula may trust an argument to be centred. Its gradient then differs by a translation.
        centre = [core[:1] == ("k",) and not redo_all for core in signature.outputs]
        _compare(*(_by_item(tensors, centre, integers[0]) for tensors in (results, expected)))


def _by_item(tensors: list[Tensor], centre: list[bool], count: int) -> Tensor:
    parts = (x - x.mean(-2, keepdim=True) if c else x for x, c in zip(tensors, centre, strict=True))
    return torch.cat([x.cpu().reshape(count, -1) for x in parts], 1)


def _samples(operation: Operation, sizes: dict[str, int]) -> list[Tensor]:
    """Input on which formulas are defined. Each but the first is broadcast along an axis."""
    random, samples = np.random.default_rng(0), []
    for n, core in enumerate(operation.signature.inputs):
        batch = [1 if n and axis == n % len(_BATCH) else size for axis, size in enumerate(_BATCH)]
        x = random.standard_normal((*batch, *(sizes[axis] for axis in core)))
        if not core or core[1] == "1":  # a time, a size or weights
            x = np.exp(0.3 * x)
        elif core[0] == core[1]:
            x = np.eye(x.shape[-1]) + 0.2 * x
        elif core[0] == "k":
            x = x - x.mean(-2, keepdims=True)
        samples.append(torch.from_numpy(x))
    return samples


def _compare(actual: Tensor, expected: Tensor) -> None:
    """Half the digits must agree, in each row on which the formula is defined."""
    defined = expected.isfinite().all(1)
    if not defined.any():
        raise ArithmeticError("the formula has no finite value on the trial input")
    actual, expected = actual[defined], expected[defined]
    error = ((actual - expected).abs().amax(1) / (1 + expected.abs().amax(1))).max()
    if not error <= torch.finfo(actual.dtype).eps ** 0.5:
        raise ArithmeticError(f"it differs from the formula on tensors by {error:.1e}")
