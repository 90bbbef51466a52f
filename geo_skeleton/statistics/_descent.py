"""Gradient descent to the precision of the dtype, on a batch of independent problems."""

import warnings

import torch
from torch import Tensor

#: A gradient of at most this many units of rounding may be noise.
_NOISE = 64


class ConvergenceWarning(UserWarning):
    """An iteration stopped before it reached the precision of its dtype."""


class Descent:
    """Step sizes and the stopping rule. The caller takes the steps.

    The costs here are mean squared distances, whose Hessian is near the identity on concentrated data.
    So the first step size is one, and Barzilai and Borwein's rule adapts it to dispersed data.
    """

    def __init__(self, magnitude: Tensor, radius: Tensor) -> None:
        self.rounding = torch.finfo(radius.dtype).eps * (magnitude + radius)
        self.longest_step = radius / 4
        self.step_size = torch.ones_like(radius)
        self.last = torch.zeros_like(radius)
        self.least = torch.full_like(radius, torch.inf)
        self.stalled = torch.zeros_like(radius)

    def update(self, square: Tensor, overlap: Tensor | None) -> Tensor:
        """Take the gradient's square and its product with the last one. Return where it is least yet."""
        norm = square.sqrt()
        if overlap is not None:
            secant = self.step_size * self.last / (self.last - overlap).clamp_min(0)
            longest = (self.longest_step / norm).clamp_min(1)
            # Among rounding errors the secant means nothing.
            self.step_size = torch.where(norm > 8 * self.rounding, secant.minimum(longest), 1)
        improved = norm < self.least
        self.last = square
        self.least = torch.where(improved, norm, self.least)
        self.stalled = torch.where(improved, 0, self.stalled + 1)
        return improved

    def converged(self) -> Tensor:
        """The longer the gradient has failed to shrink, the more of it is put down to rounding."""
        return self.least <= self.rounding * (2 + self.stalled).clamp_max(_NOISE)

    def keep(self, problems: Tensor) -> None:
        """Forget all other problems."""
        vars(self).update({name: value[problems] for name, value in vars(self).items()})

    def warn_if_short(self, subject: str, max_iter: int, stacklevel: int) -> None:
        short = ~(self.least <= _NOISE * self.rounding)
        if short.any():
            warnings.warn(
                f"{subject} did not converge in {max_iter} iterations: the gradient's norm is still "
                f"{float(self.least[short].max()):.2g}. Raise max_iter; the data may have no clear centre.",
                ConvergenceWarning,
                stacklevel=stacklevel + 1,
            )
