"""Geodesic regression."""

from dataclasses import dataclass

import geoopt
import torch
from torch import Tensor

from ..errors import InputError
from ._descent import Descent, Numbers, everywhere, numbers, on_host, per_row, products, scaled
from ._means import frechet_mean
from ._samples import (
    Array,
    along,
    as_tensor,
    checked_sample,
    checked_times,
    full_precision,
    unscaled,
    with_autograd,
)


@dataclass(frozen=True)
class GeodesicFit:
    """The geodesic ``t -> expmap(intercept, (t - mean_time) * slope)``."""

    manifold: geoopt.Manifold
    #: The fitted point at `mean_time`. Time zero may lie far outside the data, as the year 0 does.
    intercept: Tensor
    #: The velocity at the intercept, per unit of time. In shape space it is horizontal.
    slope: Tensor
    mean_time: float
    #: One minus the ratio of the residual variance to the variance about the Fréchet mean.
    r2: float

    def predict(self, times: Array) -> Tensor:
        """The fitted points, ``(*times.shape, *point_shape)``."""
        elapsed = (as_tensor(times).double() - self.mean_time).to(self.slope)
        return shoot(unscaled(self.manifold), self.intercept, self.slope, elapsed)


@full_precision
def geodesic_regression(
    manifold: geoopt.Manifold,
    times: Array,
    points: Array,
    weights: Array | None = None,
    *,
    max_iter: int = 1000,
) -> GeodesicFit:
    """The geodesic with the least weighted sum of squared distances to `points` at their `times`.

    `times` is any scalar covariate, ``(n,)``; `points` is ``(n, *point_shape)``. The fit starts from linear
    regression in the tangent space at the mean, and runs to the dtype's precision or warns. It is not
    differentiable in the data.
    """
    space = unscaled(manifold)
    sample, shares = checked_sample(space, points, weights)
    scores, mean_time, deviation = _standardised(checked_times(times, len(sample)), shares)

    mean = frechet_mean(space, sample, shares)
    variance = shares @ space.dist2(mean, sample)
    slope = torch.tensordot(shares * scores, space.logmap(mean, sample), 1)
    spread = numbers(on_host(variance.sqrt()))
    (intercept,), (slope,) = fit_geodesics(
        space, sample, shares, scores, None, mean[None], slope[None], spread, max_iter
    )
    residual = shares @ space.dist2(shoot(space, intercept, slope, scores), sample)
    return GeodesicFit(manifold, intercept, slope / deviation, mean_time, explained(residual, variance, mean))


def explained(residual: Tensor, variance: Tensor, mean: Tensor) -> float:
    """R². Points that differ by rounding alone leave nothing to explain."""
    constant = variance.sqrt() <= 64 * torch.finfo(mean.dtype).eps * mean.norm()
    return 0.0 if constant else float(1 - residual / variance)


def _standardised(times: Tensor, shares: Tensor) -> tuple[Tensor, float, float]:
    """Times with mean zero and variance one, which make the cost's Hessian near the identity."""
    weights = shares.cpu().double()
    if len(times[weights > 0].unique()) < 2:
        raise InputError("a slope needs specimens at two or more different times")
    mean = float(weights @ times / weights.sum())
    deviation = float(weights @ (times - mean).square()) ** 0.5
    return ((times - mean) / deviation).to(shares), mean, deviation


def shoot(manifold: geoopt.Manifold, intercept: Tensor, slope: Tensor, elapsed: Tensor) -> Tensor:
    return manifold.expmap(intercept, along(elapsed, slope, manifold))


@with_autograd
def fit_geodesics(
    manifold: geoopt.Manifold,
    sample: Tensor,
    shares: Tensor,
    scores: Tensor,
    groups: Tensor | None,
    intercept: Tensor,
    slope: Tensor,
    spread: Numbers,
    max_iter: int,
) -> tuple[Tensor, Tensor]:
    """Descend from each row of `intercept` and `slope` to the best geodesic through its group.

    Within a group the `shares` sum to one, and the `scores` are standardised times. With one row,
    `groups` may be None.
    """
    sample, shares, scores, intercept, slope = (x.clone() for x in (sample, shares, scores, intercept, slope))
    rows = slice(None) if groups is None else groups.clone()
    magnitude = numbers(on_host(intercept.reshape(len(intercept), -1).norm(dim=1) * scores.abs().max()))
    descent = Descent(manifold, magnitude, spread, torch.finfo(sample.dtype).eps)
    best, last = torch.stack([intercept, slope], 1), None

    def product(u: list[Tensor], v: list[Tensor]) -> Numbers:
        return products(manifold, intercept, u[0], v[0]) + products(manifold, intercept, u[1], v[1])

    for _ in range(max_iter):
        x, v = intercept.detach().requires_grad_(), slope.detach().requires_grad_()
        fitted = shoot(manifold, x[rows], manifold.proju(x, v)[rows], scores)
        gain = shares @ manifold.dist2(fitted, sample) / -2
        steps = [manifold.egrad2rgrad(intercept, part) for part in torch.autograd.grad(gain, (x, v))]
        improved = descent.update(product(steps, steps), None if last is None else product(steps, last))
        best = torch.where(per_row(improved, best), torch.stack([intercept, slope], 1), best)
        if everywhere(descent.converged()):
            break
        with torch.no_grad():
            intercept = manifold.expmap(intercept, scaled(descent.step_size, steps[0]))
            slope, last = manifold.proju(intercept, slope + scaled(descent.step_size, steps[1])), steps
    descent.warn_if_short("The geodesic", max_iter)
    return best[:, 0], best[:, 1]
