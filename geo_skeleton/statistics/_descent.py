"""Gradient descent to the precision of the dtype, on a batch of independent problems.

The state of the problems is kept on the host, as arrays, or as NumPy scalars for a single problem,
where arithmetic on arrays would cost more than the geometry.
"""

import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from geoopt import Manifold
from torch import Tensor

from ..manifolds import LandmarkSpace, SpecialOrthogonal

#: One number for each problem.
Numbers = Any
#: (points, *data) -> the way down a cost from each of a batch of points. A step of one is about right.
Field = Callable[..., Tensor]

#: A gradient of at most this many units of rounding may be noise.
_NOISE = 64
#: Some of geoopt's maps clamp short vectors, and so are accurate only to about this.
_CLAMPED = 1e-7
_TINY = 1e-300
_PACKAGE = Path(__file__).parents[1]


class ConvergenceWarning(UserWarning):
    """An iteration stopped before it reached the precision of its dtype."""


def warn(message: str, category: type[Warning] = ConvergenceWarning) -> None:
    """Blame the line that called into the package, however deep the call has gone."""
    frame, level, outermost = sys._getframe(), 1, 1
    while frame.f_back:
        if Path(frame.f_code.co_filename).is_relative_to(_PACKAGE):
            outermost = level
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=outermost + 1)


def on_host(values: Tensor) -> np.ndarray:
    try:
        return (values if values.is_cpu else values.cpu()).numpy()
    except RuntimeError:  # Under torch.func, tensors have no memory to view.
        return np.array(values.tolist()).reshape(values.shape)


def numbers(values: np.ndarray) -> Numbers:
    return np.float64(values.item()) if values.size == 1 else values.reshape(-1).astype(np.float64)


def inner(manifold: Manifold, x: Tensor, u: Tensor, v: Tensor) -> Tensor:
    """Inner products, with the point's axes kept. Without them geoopt's Poincaré ball crosses the rows."""
    return manifold.inner(x, u, v, keepdim=True)


def products(manifold: Manifold, x: Tensor, u: Tensor, v: Tensor) -> Numbers:
    """The inner products of tangent vectors, one for each row of `u` and `v`."""
    if not isinstance(manifold, LandmarkSpace):
        return numbers(on_host(inner(manifold, x, u, v)))
    left = on_host(u)
    right = left if v is u else on_host(v)
    return np.float64(np.vdot(left, right)) if len(left) == 1 else numbers((left * right).sum((-2, -1)))


def per_row(values: Numbers, like: Tensor) -> Tensor:
    """`values` as a tensor that broadcasts against the rows of `like`."""
    return torch.as_tensor(np.reshape(values, (-1, *[1] * (like.ndim - 1))), device=like.device)


def scaled(values: Numbers, vectors: Tensor) -> Tensor:
    return vectors * (per_row(values, vectors).to(vectors) if values.ndim else float(values))


def everywhere(flags: Numbers) -> bool:
    return bool(flags.all() if flags.ndim else flags)


class Descent:
    """Step sizes and the stopping rule. The caller takes the steps.

    The costs here are mean squared distances, whose Hessian is near the identity on concentrated data.
    So the first step size is one, and Barzilai and Borwein's rule adapts it to dispersed data.

    Args:
        manifold: Where the points lie.
        magnitude: The norm of each problem's point, which decides its rounding.
        spread: That of its data.
        eps: The relative precision to reach.
    """

    def __init__(self, manifold: Manifold, magnitude: Numbers, spread: Numbers, eps: float) -> None:
        self.rounding = eps * (magnitude + spread)
        own = isinstance(manifold, LandmarkSpace | SpecialOrthogonal)
        self.noise = max(_NOISE * eps, 0 if own else _CLAMPED) * (magnitude + spread)
        self.longest_step = spread / 4 + _TINY
        self.last = self.stalled = self.norm = 0 * spread
        self.step_size = self.rate = self.rates = 1 + self.last
        self.least = np.inf + self.last

    def update(self, square: Numbers, overlap: Numbers | None) -> Numbers:
        """Take the gradient's square and its product with the last one. Return where it is least yet."""
        norm = abs(square) ** 0.5
        if overlap is not None:
            curvature = (self.last - overlap) / (self.step_size * self.last + _TINY)
            secant = 1 / np.fmax(curvature, np.fmin(norm / self.longest_step, 1) + 1e-30)
            # Among rounding errors the secant means nothing.
            self.step_size = 1 + (norm > 8 * self.rounding) * (secant - 1)
            rate = norm / (self.norm + norm + _TINY)
            self.rate, self.rates = rate, rate + self.rate
        improved = norm < self.least
        self.last, self.norm = square, norm
        self.least = np.fmin(norm, self.least)
        self.stalled = (self.stalled + 1) * ~improved
        return improved

    def converged(self) -> Numbers:
        """The longer the gradient has failed to shrink, the more of it is put down to rounding."""
        settled = (self.least <= self.rounding * (2 + self.stalled)) | (self.stalled > _NOISE / 2)
        return settled & (self.least <= self.noise)

    def lands(self) -> Numbers:
        """Where, at the rate of the last two steps, the next one leaves nothing but rounding."""
        return self.norm * self.rates <= 2 * self.rounding

    def short(self) -> Numbers:
        return ~(self.least <= self.noise)

    def keep(self, problems: np.ndarray) -> None:
        """Forget all other problems."""
        vars(self).update({name: numbers(value[problems]) for name, value in vars(self).items()})

    def warn_if_short(self, subject: str, max_iter: int) -> None:
        if not everywhere(~self.short()):
            warn(
                f"{subject} did not converge in {max_iter} iterations: the gradient's norm is still "
                f"{np.max(self.least * self.short()):.2g}. Raise max_iter; the data may have no clear centre."
            )


def descend(
    manifold: Manifold,
    field: Field,
    point: Tensor,
    data: tuple[Tensor, ...],
    spread: Numbers,
    max_iter: int,
    subject: str | None,
    eps: float | None = None,
) -> Tensor:
    """Follow `field` from each row of `point` to where it vanishes.

    Args:
        data: Tensors with a row for each problem, for `field`. If there are any, finished rows are dropped.
        subject: What a `ConvergenceWarning` is about, or None for no warning.
        eps: The relative precision; by default that of the dtype.
    """
    magnitude = abs(products(manifold, point, point, point)) ** 0.5
    descent = Descent(manifold, magnitude, spread, eps or torch.finfo(point.dtype).eps)
    # Raw landmarks stand for their projection, so a short step needs no exponential.
    chord = magnitude / 50 * isinstance(manifold, LandmarkSpace)
    active, result, best, last = np.arange(len(point)), None, point, None
    for _ in range(max_iter):
        direction = field(point, *data)
        overlap: Numbers = None if last is None else products(manifold, point, direction, last)
        improved = descent.update(products(manifold, point, direction, direction), overlap)
        best = point if everywhere(improved) else torch.where(per_row(improved, point), point, best)
        done = descent.converged()
        if everywhere(done):
            break
        if data and done.ndim and 2 * done.sum() >= len(done):  # One slow problem must not keep all at work.
            result = best.clone() if result is None else result
            result[active], unfinished = best, np.flatnonzero(~done)
            descent.keep(unfinished)
            active, chord = active[unfinished], numbers(chord[unfinished])
            best, point, direction = best[unfinished], point[unfinished], direction[unfinished]
            data = tuple(values[unfinished] for values in data)
        size, last = descent.step_size, direction
        if not everywhere(size * descent.norm < chord):
            point = manifold.expmap(point, scaled(size, direction))
        else:
            point = point + scaled(size, direction) if size.ndim else point.add(direction, alpha=float(size))
        if everywhere(descent.lands()):
            best, subject = point, None
            break
    if subject:
        descent.warn_if_short(subject, max_iter)
    if result is None:
        return best
    result[active] = best
    return result
