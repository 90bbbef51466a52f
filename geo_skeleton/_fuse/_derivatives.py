"""The formulas of an operation's derivatives, on a record and on tensors.

A record is differentiated forward any number of times, but in reverse only once, and last. That is
enough, since a gradient's own derivatives are gradients of tangents.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import torch
from torch import Tensor

from .trace import Traced, traced_gradients, traced_tangents


@dataclass
class Gradients:
    """From arguments and cotangents to the gradients of the wanted arguments."""

    of: Any
    wanted: tuple[bool, ...]

    def __call__(self, *matrices: Any) -> Sequence[Any]:
        arguments, cotangents = _split(matrices, self.wanted)
        if not isinstance(matrices[0], Traced):
            return _by_autograd(self.of.results, self.wanted, arguments, cotangents)
        if not isinstance(first := self.of.formula, Gradients):
            return traced_gradients(
                _record(self.of, arguments), cotangents, [*compress(arguments, self.wanted)]
            )
        # ⟨u, Jᵀ w⟩ = ⟨w, J u⟩
        (x, w), (of_x, of_w) = _split(arguments, first.wanted), _split(self.wanted, first.wanted)
        tangents = traced_tangents(_record(first.of, x, 2), [*compress(x, first.wanted)], cotangents)
        return [*traced_gradients(tangents, w, [*compress(x, of_x)]), *compress(tangents, of_w)]


@dataclass
class Tangents:
    """From arguments, and tangents for those that are moved, to the tangents of the results."""

    of: Any
    moved: tuple[bool, ...]

    def __call__(self, *matrices: Any) -> Sequence[Any]:
        arguments, directions = _split(matrices, self.moved)
        if not isinstance(matrices[0], Traced):
            return self._on_tensors(arguments, directions)
        if not isinstance(first := self.of.formula, Gradients):
            return traced_tangents(
                _record(self.of, arguments), [*compress(arguments, self.moved)], directions
            )
        # d(Jᵀ w) is the gradient of ⟨w, J dx⟩ + ⟨dw, f⟩.
        (x, w), (of_x, of_w) = _split(arguments, first.wanted), _split(self.moved, first.wanted)
        dx, dw = _split(directions, [*compress(x, of_x)])
        results = _record(first.of, x, 2)
        tangents = traced_tangents(results, [*compress(x, of_x)], dx)
        return traced_gradients(
            [*tangents, *compress(results, of_w)], [*w, *dw], [*compress(x, first.wanted)]
        )

    def _on_tensors(self, arguments: Sequence[Tensor], directions: Sequence[Tensor]) -> Sequence[Tensor]:
        """Gradients are linear in their cotangents, and their gradient in those is the forward derivative."""
        signature = self.of.signature
        batch = arguments[0].shape[: -max(2, len(signature.inputs[0]))]
        shapes = signature.promised_shapes(arguments)
        zeros = [arguments[0].new_zeros(*batch, *shape) for shape in shapes]
        wanted = (False,) * len(arguments) + (True,) * len(zeros)
        return _by_autograd(Gradients(self.of, self.moved), wanted, [*arguments, *zeros], directions)


def _record(operation: Any, arguments: Sequence[Traced], derivatives: int = 1) -> Sequence[Traced]:
    arguments[0].graph.order += derivatives
    return operation.results(*arguments)


def _split(values: Sequence[Any], like: Sequence[Any]) -> tuple[Sequence[Any], Sequence[Any]]:
    return values[: len(like)], values[len(like) :]


def _by_autograd(
    function: Any, wanted: Sequence[bool], arguments: Sequence[Tensor], cotangents: Sequence[Tensor]
) -> Sequence[Tensor]:
    with torch.enable_grad():
        nested = any(x.requires_grad for x in (*arguments, *cotangents))
        fresh = [
            x.view_as(x) if x.requires_grad or not w else x.detach().requires_grad_()
            for x, w in zip(arguments, wanted, strict=True)
        ]
        leaves = [*compress(fresh, wanted)]
        live = [pair for pair in zip(function(*fresh), cotangents, strict=True) if pair[0].requires_grad]
        if not live:
            return [torch.zeros_like(x) for x in leaves]
        results, seeds = zip(*live, strict=True)
        return torch.autograd.grad(results, leaves, seeds, create_graph=nested, materialize_grads=True)
