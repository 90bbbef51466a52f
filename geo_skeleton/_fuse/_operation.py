"""Batched operations, and how they meet autograd, `torch.func` and torch's tracers.

Every derivative of an operation is again an operation, so the rules here hold to any order.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from itertools import compress
from typing import Any

import torch
from torch import Tensor

from . import _torch
from ._derivatives import Gradients, Tangents
from ._signature import Signature

Formula = Callable[..., Any]
OPERATIONS: dict[str, Operation] = {}


def without_autocast(like: Tensor) -> AbstractContextManager:
    """A context in which products on the device of `like` keep their dtype."""
    device = like.device.type
    active = torch.amp.is_autocast_available(device) and torch.is_autocast_enabled(device)
    return torch.autocast(device, enabled=False) if active else nullcontext()


class Operation:
    """A function of float tensors that autograd, `torch.func` and `torch.compile` all accept.

    Subclasses override `compute` with a faster way to the formula's values.
    """

    def __init__(self, name: str, signature: Signature, formula: Formula) -> None:
        self.name, self.signature, self.formula = name, signature, formula
        self._derivatives: dict[tuple[str, tuple[bool, ...]], Operation] = {}
        OPERATIONS[name] = self

    def __call__(self, *tensors: Tensor) -> Any:
        results = call(self, tensors)
        return results[0] if len(results) == 1 else tuple(results)

    def __reduce__(self) -> tuple[Any, ...]:
        return find, (self.name,)

    def results(self, *matrices: Any) -> Sequence[Any]:
        results = self.formula(*matrices)
        results = results if isinstance(results, tuple | list) else [results]
        self.signature.check_results(self.name, matrices, results)
        return results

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
        with without_autocast(tensors[0]):
            results = self.results(*matrices)
        return [
            (result.detach() if result.requires_grad else result)
            .reshape(shape)
            .to(tensors[0].dtype, copy=True, memory_format=torch.contiguous_format)
            for result, shape in zip(results, self.signature.result_shapes(batch, sizes), strict=True)
        ]

    def is_rolled(self, sizes: dict[str, int]) -> bool:
        """Whether a kernel for axes of these lengths should loop over matrices' entries."""
        return False

    def adjoint(self, wanted: tuple[bool, ...]) -> Operation:
        """The operation from arguments and cotangents to the gradients of the wanted arguments."""
        key = "", wanted
        if key not in self._derivatives:
            inputs, outputs = self.signature
            signature = Signature(inputs + outputs, tuple(compress(inputs, wanted)))
            self._derivatives[key] = self.derive(
                self._label(*key), signature, Gradients(self, wanted), wanted
            )
        return self._derivatives[key]

    def tangent(self, moved: tuple[bool, ...]) -> Operation:
        """The operation from arguments, and tangents for those that are moved, to the results' tangents."""
        key = "f", moved
        if key not in self._derivatives:
            inputs, outputs = self.signature
            signature = Signature(inputs + tuple(compress(inputs, moved)), outputs)
            self._derivatives[key] = self.derive(self._label(*key), signature, Tangents(self, moved), moved)
        return self._derivatives[key]

    def _label(self, mode: str, chosen: tuple[bool, ...]) -> str:
        return f"{self.name}'{mode}{''.join(str(int(c)) for c in chosen)}"

    def derive(
        self, name: str, signature: Signature, formula: Formula, wanted: tuple[bool, ...]
    ) -> Operation:
        return Operation(name, signature, formula)


def find(name: str) -> Operation:
    base, *derivatives = name.split("'")
    if base not in OPERATIONS:
        import_module(base.rpartition(".")[0])
    operation = OPERATIONS[base]
    for label in derivatives:
        derive = operation.tangent if label[0] == "f" else operation.adjoint
        operation = derive(tuple(digit == "1" for digit in label.lstrip("f")))
    return operation


def call(operation: Operation, tensors: Sequence[Tensor]) -> Sequence[Tensor]:
    if _torch.transforms_are_active():
        # Torch cannot yet compile `torch.func.grad` of a custom operator, so this runs outside the graph.
        run = torch.compiler.disable(_transformed) if torch.compiler.is_compiling() else _transformed
        return run(operation, tensors)
    if torch.compiler.is_compiling() or _torch.dispatch_modes() or _torch.is_tracing():
        return _opaque(operation.name, list(tensors))
    if _torch.in_forward_mode() or (torch.is_grad_enabled() and _torch.any_requires_grad(*tensors)):
        return _Recorded.apply(operation, *tensors)
    return operation.compute(tensors)


def _transformed(operation: Operation, tensors: Sequence[Tensor]) -> Sequence[Tensor]:
    return _Transformable.apply(operation, *tensors)


def _remember(ctx: Any, operation: Operation, tensors: Sequence[Tensor]) -> None:
    ctx.operation = operation
    ctx.save_for_backward(*tensors)
    ctx.save_for_forward(*tensors)
    if _torch.in_forward_mode():
        ctx.set_materialize_grads(False)  # so that `jvp` sees which arguments stay still


def _gradients(ctx: Any, wanted: Sequence[bool], cotangents: Sequence[Tensor]) -> list[Tensor | None]:
    tensors, signature = ctx.saved_tensors, ctx.operation.signature
    if any(g is None for g in cotangents):
        shapes = signature.result_shapes(*signature.bind(tensors))
        cotangents = [
            tensors[0].new_zeros(s) if g is None else g for g, s in zip(cotangents, shapes, strict=True)
        ]
    gradients = iter(call(ctx.operation.adjoint(tuple(wanted)), (*tensors, *cotangents)))
    return [next(gradients).sum_to_size(x.shape) if w else None for x, w in zip(tensors, wanted, strict=True)]


def _vectorised(
    run: Callable[[list[Tensor]], Sequence[Tensor]],
    operation: Operation,
    axes: Sequence[int | None],
    tensors: Sequence[Tensor],
) -> Sequence[Tensor]:
    """The mapped axis becomes the first leading axis."""
    cores = operation.signature.inputs
    moved = [x[None] if axis is None else x.movedim(axis, 0) for x, axis in zip(tensors, axes, strict=True)]
    ranks = [x.dim() - len(core) for x, core in zip(moved, cores, strict=True)]
    return run(
        [x[(slice(None), *[None] * (max(ranks) - rank))] for x, rank in zip(moved, ranks, strict=True)]
    )


class _Recorded(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, operation: Operation, *tensors: Tensor) -> tuple[Tensor, ...]:
        _remember(ctx, operation, tensors)
        return tuple(operation.compute(tensors))

    @staticmethod
    def backward(ctx: Any, *cotangents: Tensor) -> tuple[Tensor | None, ...]:
        return None, *_gradients(ctx, ctx.needs_input_grad[1:], cotangents)

    @staticmethod
    def jvp(ctx: Any, _: None, *tangents: Tensor | None) -> tuple[Tensor, ...]:
        forward = ctx.operation.tangent(tuple(t is not None for t in tangents))
        return tuple(call(forward, (*ctx.saved_tensors, *(t for t in tangents if t is not None))))


class _Transformable(_Recorded):
    """The form that `torch.func` needs, which costs more to call."""

    @staticmethod
    def forward(operation: Operation, *tensors: Tensor) -> tuple[Tensor, ...]:  # type: ignore[override]
        return tuple(operation.compute(tensors))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        _remember(ctx, inputs[0], inputs[1:])

    @staticmethod
    def vmap(info: Any, axes: tuple[int | None, ...], operation: Operation, *tensors: Tensor) -> Any:
        results = _vectorised(lambda batched: call(operation, batched), operation, axes[1:], tensors)
        return tuple(results), (0,) * len(results)


@torch.library.custom_op("geo_skeleton::operation", mutates_args=())
def _opaque(name: str, tensors: list[Tensor]) -> list[Tensor]:
    """The form that tracers record."""
    # Derivatives on tensors use autograd, which the dispatcher has switched off here.
    with _torch.autograd_restored():
        return find(name).compute(tensors)


@_opaque.register_fake
def _shapes_only(name: str, tensors: list[Tensor]) -> list[Tensor]:
    signature = find(name).signature
    return [tensors[0].new_empty(shape) for shape in signature.result_shapes(*signature.bind(tensors))]


@_opaque.register_vmap
def _mapped(info: Any, axes: tuple[Any, ...], name: str, tensors: list[Tensor]) -> Any:
    results = _vectorised(lambda batched: _opaque(name, batched), find(name), axes[1], tensors)
    return results, [0] * len(results)


def _opaque_context(ctx: Any, inputs: tuple[str, list[Tensor]], output: Any) -> None:
    ctx.wanted = [x.requires_grad for x in inputs[1]]
    _remember(ctx, find(inputs[0]), inputs[1])


_opaque.register_autograd(
    lambda ctx, seeds: (None, _gradients(ctx, ctx.wanted, seeds)), setup_context=_opaque_context
)
