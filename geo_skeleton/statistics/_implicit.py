"""Derivatives of the zero of a gradient field, by the implicit function theorem."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import torch
from geoopt import Manifold
from torch import Tensor

Field = Callable[[Tensor], Tensor]


def attach_derivatives(manifold: Manifold, zero: Tensor, field: Field) -> Tensor:
    """`zero`, with first and second derivatives in whatever `field` depends on.

    `field` is minus the gradient of a cost. A Newton step from its zero goes nowhere, but each such
    step makes one more order of derivatives exact. None of the search is kept in memory.
    """
    hessian = _Hessian(manifold, zero, field)
    point = zero
    for _ in range(2):
        residual = field(point)
        step = _Linear.apply(residual - residual.detach(), hessian.solve, hessian.solve_transposed)
        point = manifold.expmap(point, manifold.proju(point, step))
    return zero + (point - point.detach())


class _Linear(torch.autograd.Function):
    """A constant linear map, given as a function and its transpose."""

    @staticmethod
    def forward(vector: Tensor, operator: Field, transposed: Field) -> Tensor:
        return operator(vector)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple, output: Tensor) -> None:
        _, ctx.operator, ctx.transposed = inputs

    @staticmethod
    def backward(ctx: Any, covector: Tensor) -> tuple[Tensor, None, None]:
        return _Linear.apply(covector, ctx.transposed, ctx.operator), None, None


class _Hessian:
    """The cost's Hessian at a batch of critical points, known by its products."""

    def __init__(self, manifold: Manifold, point: Tensor, field: Field) -> None:
        self.manifold, self.point, self.field = manifold, point, field

    @cached_property
    def _pull_back(self) -> Callable:
        return torch.func.vjp(self.field, self.point)[1]

    def _inner(self, u: Tensor, v: Tensor) -> Tensor:
        products = self.manifold.inner(self.point, u, v)
        return products.reshape(-1, *[1] * self.manifold.ndim)

    def _covector(self, vector: Tensor) -> Tensor:
        return torch.func.grad(lambda other: self._inner(other, vector).sum())(torch.zeros_like(vector))

    def _times(self, vector: Tensor) -> Tensor:
        return -self.manifold.egrad2rgrad(self.point, *self._pull_back(self._covector(vector)))

    def solve(self, vector: Tensor) -> Tensor:
        """Conjugate gradients, with step sizes of its own for each problem."""
        solution = torch.zeros_like(vector)
        direction = residual = self.manifold.proju(self.point, vector)
        square = self._inner(residual, residual)
        target = square * (16 * torch.finfo(vector.dtype).eps) ** 2
        for _ in range(2 * vector[0].numel()):
            active = square > target
            if not active.any():
                break
            product = self._times(direction)
            step = torch.where(active, square / self._inner(direction, product), 0)
            solution = solution + step * direction
            residual = self.manifold.proju(self.point, residual - step * product)
            last, square = square, self._inner(residual, residual)
            direction = residual + torch.where(active, square / last, 0) * direction
        return torch.where(square.isnan(), torch.nan, solution)

    def solve_transposed(self, covector: Tensor) -> Tensor:
        return self._covector(self.solve(self.manifold.egrad2rgrad(self.point, covector)))
