"""Batched operations, and the choice between a formula's kernel and the formula on tensors."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from . import autograd
from .reverse import traced_gradients
from .signature import Signature
from .traced import Traced

if TYPE_CHECKING:
    from .launch import Launch

Formula = Callable[..., Any]
_stored = torch._C._has_storage


class Operation:
    """A function of float tensors that autograd, `torch.func` and `torch.compile` all accept.

    Subclasses override `compute` with a faster way to the formula's values.
    """

    def __init__(self, name: str, signature: Signature, formula: Formula) -> None:
        self.name, self.signature, self.formula = name, signature, formula
        self._adjoints: dict[tuple[bool, ...], Operation] = {}
        autograd.OPERATIONS[name] = self

    def __call__(self, *tensors: Tensor) -> Any:
        results = autograd.call(self, tensors)
        return results[0] if len(results) == 1 else tuple(results)

    def __reduce__(self) -> tuple[Any, ...]:
        return autograd.find, (self.name,)

    def results(self, *matrices: Any) -> Sequence[Any]:
        results = self.formula(*matrices)
        return results if isinstance(results, tuple | list) else [results]

    def compute(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        """The values alone, with no record for autograd."""
        return self.on_tensors(tensors, torch.float64)

    def on_tensors(self, tensors: Sequence[Tensor], working: torch.dtype) -> list[Tensor]:
        batch, sizes = self.signature.bind(tensors)
        matrices = []
        for x, core in zip(tensors, self.signature.inputs, strict=True):
            x = (x.detach() if x.requires_grad else x).to(working)
            x = x if core else x.unsqueeze(-1).unsqueeze(-1)
            matrices.append(x.expand(*batch, *x.shape[-max(2, len(core)) :]))
        shapes = self.signature.result_shapes(batch, sizes)
        return [
            (result.detach() if result.requires_grad else result)
            .reshape(shape)
            .to(tensors[0].dtype, copy=True, memory_format=torch.contiguous_format)
            for result, shape in zip(self.results(*matrices), shapes, strict=True)
        ]

    def adjoint(self, wanted: tuple[bool, ...]) -> Operation:
        """The operation from arguments and cotangents to the gradients of the wanted arguments."""
        if wanted not in self._adjoints:
            inputs, outputs = self.signature
            signature = Signature(
                inputs + outputs, tuple(c for c, w in zip(inputs, wanted, strict=True) if w)
            )
            name = f"{self.name}'{''.join(str(int(w)) for w in wanted)}"
            self._adjoints[wanted] = self.derive(name, signature, partial(self._gradients, wanted), wanted)
        return self._adjoints[wanted]

    def derive(
        self, name: str, signature: Signature, formula: Formula, wanted: tuple[bool, ...]
    ) -> Operation:
        return Operation(name, signature, formula)

    def _gradients(self, wanted: tuple[bool, ...], *matrices: Any) -> Sequence[Any]:
        arguments, cotangents = matrices[: len(wanted)], matrices[len(wanted) :]
        if isinstance(matrices[0], Traced):
            leaves = [x for x, w in zip(arguments, wanted, strict=True) if w]
            return traced_gradients(self.results(*arguments), cotangents, leaves)
        with torch.enable_grad():
            nested = any(x.requires_grad for x in matrices)
            fresh = [
                x.view_as(x) if x.requires_grad or not w else x.detach().requires_grad_()
                for x, w in zip(arguments, wanted, strict=True)
            ]
            leaves = [x for x, w in zip(fresh, wanted, strict=True) if w]
            live = [
                pair for pair in zip(self.results(*fresh), cotangents, strict=True) if pair[0].requires_grad
            ]
            if not live:
                return [torch.zeros_like(x) for x in leaves]
            results, seeds = zip(*live, strict=True)
            return torch.autograd.grad(results, leaves, seeds, create_graph=nested, materialize_grads=True)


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
        from .launch import Launch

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
            from .native import Kernel
            from .program import Program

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
