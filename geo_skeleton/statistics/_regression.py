"""Geodesic regression."""

from dataclasses import dataclass

import geoopt
import numpy as np
import torch
from torch import Tensor

from ..errors import InputError
from ._descent import Descent, products
from ._means import frechet_mean
from ._samples import Array, as_tensor, checked_points, checked_weights, full_precision, unscaled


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
        return _shoot(unscaled(self.manifold), self.intercept, self.slope, elapsed)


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
    sample = checked_points(space, points).detach()
    shares = checked_weights(weights, len(sample), sample).detach()
    if shares.ndim != 1:
        raise InputError(f"expected {len(sample)} weights in a vector, got shape {tuple(shares.shape)}")
    scores, mean_time, deviation = _standardised(times, shares)

    mean = frechet_mean(space, sample, shares)
    variance = shares @ space.dist2(mean, sample)
    slope = torch.tensordot(shares * scores, space.logmap(mean, sample), 1)
    intercept, slope = _fit(space, sample, shares, scores, mean, slope, variance.sqrt(), max_iter)
    residual = shares @ space.dist2(_shoot(space, intercept, slope, scores), sample)
    # Points that differ by rounding alone leave nothing to explain.
    constant = variance.sqrt() <= 64 * torch.finfo(sample.dtype).eps * mean.norm()
    r2 = 0.0 if constant else float(1 - residual / variance)
    return GeodesicFit(manifold, intercept, slope / deviation, mean_time, r2)


def _standardised(times: Array, shares: Tensor) -> tuple[Tensor, float, float]:
    """Times with mean zero and variance one, which make the cost's Hessian near the identity."""
    # Float32 cannot hold timestamps.
    values, weights = as_tensor(times).detach().cpu().double(), shares.cpu().double()
    if values.shape not in ((len(shares),), (len(shares), 1)):
        raise InputError(f"expected {len(shares)} times, one a specimen, got shape {tuple(values.shape)}")
    values = values.reshape(-1)
    if not values.isfinite().all():
        raise InputError(f"the time of specimen {int((~values.isfinite()).nonzero()[0])} is not finite")
    if len(values[weights > 0].unique()) < 2:
        raise InputError("a slope needs specimens at two or more different times")
    mean = float(weights @ values / weights.sum())
    deviation = float(weights @ (values - mean).square()) ** 0.5
    return ((values - mean) / deviation).to(shares), mean, deviation


def _shoot(manifold: geoopt.Manifold, intercept: Tensor, slope: Tensor, elapsed: Tensor) -> Tensor:
    return manifold.expmap(intercept, elapsed.reshape((*elapsed.shape, *[1] * slope.ndim)) * slope)


@torch.inference_mode(False)
@torch.enable_grad()
def _fit(
    manifold: geoopt.Manifold,
    sample: Tensor,
    shares: Tensor,
    scores: Tensor,
    start: Tensor,
    velocity: Tensor,
    radius: Tensor,
    max_iter: int,
) -> tuple[Tensor, Tensor]:
    sample, shares, scores = (
        sample.clone(),
        shares.clone(),
        scores.clone(),
    )  # Autograd refuses inference tensors.
    intercept = geoopt.ManifoldParameter(start.clone(), manifold=manifold)
    slope = torch.nn.Parameter(velocity.clone())
    optimizer = geoopt.optim.RiemannianSGD([intercept, slope], lr=1.0)
    descent = Descent(np.array([float(start.norm() * scores.abs().max())]), radius)
    best, last = (start, velocity), None
    for _ in range(max_iter):
        fitted = _shoot(manifold, intercept, manifold.proju(intercept, slope), scores)
        cost = shares @ manifold.dist2(fitted, sample) / 2
        euclidean = torch.stack(torch.autograd.grad(cost, (intercept, slope)))
        with torch.no_grad():
            point = intercept.data
            gradients = manifold.egrad2rgrad(point, euclidean.clone())
            overlap = None if last is None else products(manifold, point, gradients, last).sum(keepdims=True)
            if descent.update(
                products(manifold, point, gradients, gradients).sum(keepdims=True), overlap
            ).all():
                best = point.clone(), manifold.proju(point, slope.data).clone()
            if descent.converged().all():
                break
            intercept.grad, slope.grad, last = euclidean[0], gradients[1].clone(), gradients
            optimizer.param_groups[0]["lr"] = descent.step_size.item()
            optimizer.step()
            slope.copy_(manifold.proju(intercept, slope))
    descent.warn_if_short("The geodesic", max_iter, stacklevel=6)
    return best
