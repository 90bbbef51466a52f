"""Gradient descent to the precision of the dtype, on a batch of independent problems."""

import warnings

import numpy as np
import torch
from geoopt import Manifold
from torch import Tensor

#: A gradient of at most this many units of rounding may be noise.
_NOISE = 64


class ConvergenceWarning(UserWarning):
    """An iteration stopped before it reached the precision of its dtype."""


def products(manifold: Manifold, x: Tensor, u: Tensor, v: Tensor) -> np.ndarray:
    """Inner products, one for each row of `u` and `v`."""
    return _on_host(manifold.inner(x, u, v))


def _on_host(values: Tensor) -> np.ndarray:
    return np.array(values.tolist()).reshape(-1)  # Under torch.func, tensors have no memory to view.


class Descent:
    """Step sizes and the stopping rule. The caller takes the steps.

    The costs here are mean squared distances, whose Hessian is near the identity on concentrated data.
    So the first step size is one, and Barzilai and Borwein's rule adapts it to dispersed data.
    """

    def __init__(self, magnitude: np.ndarray, radius: Tensor) -> None:
        spread = _on_host(radius)
        self.rounding = torch.finfo(radius.dtype).eps * (magnitude + spread)
        self.longest_step = spread / 4
        self.step_size = np.ones_like(spread)
        self.last = np.zeros_like(spread)
        self.least = np.full_like(spread, np.inf)
        self.stalled = np.zeros_like(spread)

    def update(self, square: np.ndarray, overlap: np.ndarray | None) -> np.ndarray:
        """Take the gradient's square and its product with the last one. Return where it is least yet."""
        norm = np.sqrt(np.abs(square))
        if overlap is not None:
            with np.errstate(divide="ignore", invalid="ignore"):
                secant = self.step_size * self.last / np.maximum(self.last - overlap, 0)
                longest = np.maximum(self.longest_step / norm, 1)
            # Among rounding errors the secant means nothing.
            self.step_size = np.where(norm > 8 * self.rounding, np.fmin(secant, longest), 1)
        improved = norm < self.least
        self.last = square
        self.least = np.fmin(norm, self.least)
        self.stalled = np.where(improved, 0, self.stalled + 1)
        return improved

    def converged(self) -> np.ndarray:
        """The longer the gradient has failed to shrink, the more of it is put down to rounding."""
        return self.least <= self.rounding * np.minimum(2 + self.stalled, _NOISE)

    def keep(self, problems: np.ndarray) -> None:
        """Forget all other problems."""
        vars(self).update({name: value[problems] for name, value in vars(self).items()})

    def warn_if_short(self, subject: str, max_iter: int, stacklevel: int) -> None:
        short = ~(self.least <= _NOISE * self.rounding)
        if short.any():
            warnings.warn(
                f"{subject} did not converge in {max_iter} iterations: the gradient's norm is still "
                f"{self.least[short].max():.2g}. Raise max_iter; the data may have no clear centre.",
                ConvergenceWarning,
                stacklevel=stacklevel + 1,
            )
