"""Batched operations, and how they meet autograd, `torch.func` and torch's tracers.

Every derivative of an operation is again an operation, so the rules here hold to any order.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from importlib import import_module
from typing import Any

import torch
from torch import Tensor

from . import _torch
from ._signature import Signature
from .trace import Traced, traced_gradients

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
        self._adjoints: dict[tuple[bool, ...], Operation] = {}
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


def find(name: str) -> Operation:
    base, *derivatives = name.split("'")
    if base not in OPERATIONS:
        import_module(base.rpartition(".")[0])
    operation = OPERATIONS[base]
    for wanted in derivatives:
        operation = operation.adjoint(tuple(digit == "1" for digit in wanted))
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
