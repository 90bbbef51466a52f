"""The choice between a formula's kernel and the formula on tensors."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ._operation import Formula, Operation
from ._signature import Signature
from .cpu import Launch

_stored = torch._C._has_storage


class Fused(Operation):
    """An operation that runs as a compiled kernel on the CPU."""

    def __init__(
        self, name: str, signature: Signature, formula: Formula, widest: int, double: bool, order: int = 0
    ) -> None:
        super().__init__(name, signature, formula)
        self.widest, self.double, self.order = widest, double, order
        self._launches: dict[tuple[Any, ...], Any] = {}
        self._kernels: dict[tuple[Any, ...], Any] = {}

    def derive(
        self, name: str, signature: Signature, formula: Formula, wanted: tuple[bool, ...]
    ) -> Operation:
        # A traced solver may be exact to first order only, so higher derivatives run on tensors.
        widest = 0 if self.order else self.widest
        return Fused(name, signature, formula, widest, self.double, self.order + 1)

    def compute(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        if launch := self.launch(tensors):
            return launch(tensors)
        return self.on_tensors(tensors, torch.float64 if self.double else tensors[0].dtype)

    def launch(self, tensors: Sequence[Tensor]) -> Launch | None:
        """The kernels for tensors of this layout, if there are any."""
        key: tuple[Any, ...] = ()
        for x in tensors:
            if not (x.is_cpu and _stored(x)):
                return None
            key += (x.shape, x.stride(), x.dtype, x.is_neg() or x._is_zerotensor())
        launch = self._launches.get(key, False)
        if launch is False:
            if len(self._launches) > 256:
                self._launches.clear()
            launch = self._launches[key] = self._prepare(tensors)
        return launch

    def _prepare(self, tensors: Sequence[Tensor]) -> Launch | None:
        batch, sizes = self.signature.bind(tensors)
        unrolled = [size for axis, size in sizes.items() if axis.isalpha() and axis != "k"]
        if max(unrolled, default=1) > self.widest or 0 in sizes.values():
            return None
        shapes = tuple(
            (None if core[0] == "k" else sizes[core[0]], sizes[core[1]]) if core else (1, 1)
            for core in self.signature.inputs
        )
        alone = math.prod(batch) == 1 and sizes.get("k", 0) >= 256
        build = partial(self._build, shapes, tensors[0].element_size(), alone)
        return Launch(self.signature, tensors, build)

    def _build(
        self, shapes: tuple[tuple[int | None, int], ...], itemsize: int, alone: bool, careful: bool
    ) -> Any:
        key = (shapes, itemsize, alone, careful)
        if key not in self._kernels:
            from .cpu._native import Kernel
            from .cpu._program import Program

            program = Program(self.results, shapes, itemsize, 8 if self.double else itemsize, alone, careful)
            self._kernels[key] = program, Kernel(program)
        return self._kernels[key]


def fused(
    signature: str, *, name: str | None = None, widest: int = 5, double: bool = True
) -> Callable[[Formula], Fused]:
    """Make a formula an operation.

    It is compiled while no lettered axis but k is longer than `widest`. With `double`, it
    computes in float64 whatever the input, and rounds once.
    """

    def decorate(formula: Formula) -> Fused:
        label = name or f"{formula.__module__}.{formula.__qualname__}"
        return Fused(label, Signature.parse(signature), formula, widest, double)

    return decorate
