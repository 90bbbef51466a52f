"""How operations meet autograd, `torch.func` and torch's tracers.

Every derivative of an operation is again an operation, so the rules here hold to any order,
and the code that computes values only ever sees plain tensors.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

if TYPE_CHECKING:
    from .operation import Operation

OPERATIONS: dict[str, Operation] = {}


def find(name: str) -> Operation:
    base, *derivatives = name.split("'")
    if base not in OPERATIONS:
        import_module(base.rpartition(".")[0])
    operation = OPERATIONS[base]
    for wanted in derivatives:
        operation = operation.adjoint(tuple(digit == "1" for digit in wanted))
    return operation


def call(operation: Operation, tensors: Sequence[Tensor]) -> Sequence[Tensor]:
    if torch._C._are_functorch_transforms_active():
        # Torch cannot yet compile `torch.func.grad` of a custom operator, so this runs outside the graph.
        run = torch.compiler.disable(_transformed) if torch.compiler.is_compiling() else _transformed
        return run(operation, tensors)
    if torch.compiler.is_compiling() or torch._C._len_torch_dispatch_stack() or torch._C._is_tracing():
        return _opaque(operation.name, list(tensors))
    if forward_ad._current_level >= 0 or (torch.is_grad_enabled() and torch._C._any_requires_grad(*tensors)):
        return _Recorded.apply(operation, *tensors)
    return operation.compute(tensors)


def _transformed(operation: Operation, tensors: Sequence[Tensor]) -> Sequence[Tensor]:
    return _Transformable.apply(operation, *tensors)


def _remember(ctx: Any, operation: Operation, tensors: Sequence[Tensor]) -> None:
    ctx.operation = operation
    ctx.save_for_backward(*tensors)
    ctx.save_for_forward(*tensors)


def _gradients(ctx: Any, wanted: Sequence[bool], cotangents: Sequence[Tensor]) -> list[Tensor | None]:
    tensors = ctx.saved_tensors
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
    def jvp(ctx: Any, _: None, *tangents: Tensor) -> tuple[Tensor, ...]:
        """The adjoint is linear in its cotangents, and its adjoint in them is the forward derivative."""
        tensors, signature = ctx.saved_tensors, ctx.operation.signature
        zeros = [tensors[0].new_zeros(shape) for shape in signature.result_shapes(*signature.bind(tensors))]
        adjoint = ctx.operation.adjoint((True,) * len(tensors))
        forward = adjoint.adjoint((False,) * len(tensors) + (True,) * len(zeros))
        return tuple(call(forward, (*tensors, *zeros, *tangents)))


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
    with torch._C._SetExcludeDispatchKeyGuard(torch._C.DispatchKey.AutogradFunctionality, False):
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
