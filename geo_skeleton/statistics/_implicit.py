"""Derivatives of the zero of a gradient field, by the implicit function theorem."""

from typing import Any

import torch
from geoopt import Manifold
from torch import Tensor

from ._descent import Field, inner
from ._samples import full_precision


def attach_derivatives(manifold: Manifold, field: Field, zero: Tensor, *data: Tensor) -> Tensor:
    """`zero`, with first and second derivatives in `data`. `field` is minus the gradient of a cost.

    A Newton step from the zero goes nowhere, but each such step makes one more order of derivatives
    exact. None of the search is kept in memory.
    """
    constants = [tensor.detach() for tensor in (zero, *data)]
    point = zero
    for _ in range(2):
        residual = field(point, *data)
        step = _Solve.apply(residual - residual.detach(), False, manifold, field, *constants)
        point = manifold.expmap(point, manifold.proju(point, step))
    return zero + (point - point.detach())


@torch.enable_grad()
def covector(manifold: Manifold, point: Tensor, vector: Tensor) -> Tensor:
    """The coordinates whose plain product with a tangent vector is its inner product with `vector`."""
    other = torch.zeros_like(vector, requires_grad=True)
    return torch.autograd.grad(inner(manifold, point, other, vector).sum(), other)[0]


class _Solve(torch.autograd.Function):
    """The inverse of the cost's Hessian, or its transpose, as a constant linear map."""

    @staticmethod
    def forward(
        vector: Tensor, transposed: bool, manifold: Manifold, field: Field, *constants: Tensor
    ) -> Tensor:
        if not vector.any():
            return torch.zeros_like(vector)
        hessian = _Hessian(manifold, field, *constants)
        if transposed:
            return hessian.covector(hessian.solve(manifold.egrad2rgrad(constants[0], vector.clone())))
        return hessian.solve(vector)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple, output: Tensor) -> None:
        _, ctx.transposed, ctx.manifold, ctx.field, *constants = inputs
        ctx.save_for_backward(*constants)

    @staticmethod
    def backward(ctx: Any, covector: Tensor) -> tuple[Tensor | None, ...]:
        others = (not ctx.transposed, ctx.manifold, ctx.field, *ctx.saved_tensors)
        return _Solve.apply(covector, *others), *[None] * len(others)


class _Hessian:
    """The cost's Hessian at a batch of critical points, known by its products."""

    def __init__(self, manifold: Manifold, field: Field, point: Tensor, *data: Tensor) -> None:
        self.manifold, self.point = manifold, point
        with torch.enable_grad():
            self.variable = point.detach().requires_grad_()
            self.value = field(self.variable, *data)

    def inner(self, u: Tensor, v: Tensor) -> Tensor:
        return inner(self.manifold, self.point, u, v).reshape(-1, *[1] * self.manifold.ndim)

    def covector(self, vector: Tensor) -> Tensor:
        return covector(self.manifold, self.point, vector)

    @full_precision
    def times(self, vector: Tensor) -> Tensor:
        (pulled,) = torch.autograd.grad(self.value, self.variable, self.covector(vector), retain_graph=True)
        return -self.manifold.egrad2rgrad(self.point, pulled)

    def solve(self, vector: Tensor) -> Tensor:
        """Conjugate gradients, with step sizes of its own for each problem."""
        # Squares of a tiny or huge vector would leave the dtype's range.
        scale = vector.abs().reshape(len(vector), -1).amax(1).reshape(-1, *[1] * self.manifold.ndim)
        scale = torch.where(scale > 0, scale, 1)
        solution = torch.zeros_like(vector)
        direction = residual = self.manifold.proju(self.point, vector / scale)
        square = self.inner(residual, residual)
        target = square * (16 * torch.finfo(vector.dtype).eps) ** 2
        for _ in range(2 * vector[0].numel()):
            active = square > target
            if not active.any():
                break
            product = self.times(direction)
            step = torch.where(active, square / self.inner(direction, product), 0)
            solution = solution + step * direction
            residual = self.manifold.proju(self.point, residual - step * product)
            last, square = square, self.inner(residual, residual)
            direction = residual + torch.where(active, square / last, 0) * direction
        return torch.where(square.isnan(), torch.nan, scale * solution)
