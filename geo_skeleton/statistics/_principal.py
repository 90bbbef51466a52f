"""Principal geodesic analysis."""

from dataclasses import dataclass

import geoopt
import numpy as np
import torch
from torch import Tensor

from ..errors import InputError
from ._descent import descend, inner, numbers, on_host, warn
from ._implicit import covector
from ._means import frechet_mean
from ._samples import (
    Array,
    as_tensor,
    checked_count,
    checked_points,
    checked_sample,
    full_precision,
    has_landmarks,
    unscaled,
    with_autograd,
)


@dataclass(frozen=True)
class PrincipalGeodesics:
    """The submanifold ``scores -> expmap(mean, Σ scores[j] * directions[j])``."""

    manifold: geoopt.Manifold
    #: The Fréchet mean.
    mean: Tensor
    #: ``(n_components, *point_shape)``: orthonormal tangent vectors at the mean.
    directions: Tensor
    #: ``(n_components,)``: the fall in the mean squared residual that each further direction brings.
    variances: Tensor
    #: The mean squared distance to the mean.
    total_variance: float
    #: Whether residuals are distances on the manifold, or only in the tangent space at the mean.
    exact: bool

    @with_autograd
    def project(self, points: Array, *, max_iter: int = 1000) -> Tensor:
        """The ``(n, n_components)`` scores of ``(n, *point_shape)`` points. They carry no gradient.

        If `exact`, they are those of the nearest point of the submanifold, sought from the tangent scores.
        """
        space = unscaled(self.manifold)
        raw = checked_points(space, points).detach()
        if raw.shape[1:] != self.mean.shape:
            raise InputError(f"expected points of shape {tuple(self.mean.shape)}, got {tuple(raw.shape[1:])}")
        chart = _Chart(space, self.mean.to(raw.device))
        sample, basis = raw.double(), self.directions.to(chart.mean).reshape(len(self.directions), -1).clone()
        scores = chart.logs(sample) @ chart.flat(basis).mT

        def field(scores: Tensor, sample: Tensor) -> Tensor:
            scores = scores.detach().requires_grad_()
            return torch.autograd.grad(chart.squares(scores @ basis, sample).sum() / -2, scores)[0]

        if self.exact:
            spread = numbers(np.full(len(sample), float(chart.mean.norm()) + self.total_variance**0.5))
            eps = 64 * torch.finfo(sample.dtype).eps
            scores = descend(
                geoopt.Euclidean(1), field, scores, (sample.clone(),), spread, max_iter, "A projection", eps
            )
        return scores.to(raw.dtype)

    @full_precision
    def reconstruct(self, scores: Array) -> Tensor:
        """The points ``(..., *point_shape)`` that have the ``(..., n_components)`` scores."""
        values = as_tensor(scores).to(self.directions)
        if values.shape[-1:] != self.variances.shape:
            raise InputError(
                f"expected scores of shape (..., {len(self.variances)}), got {tuple(values.shape)}"
            )
        return unscaled(self.manifold).expmap(self.mean, torch.tensordot(values, self.directions, 1))


@with_autograd
def principal_geodesics(
    manifold: geoopt.Manifold,
    points: Array,
    n_components: int = 2,
    weights: Array | None = None,
    *,
    exact: bool = True,
    max_iter: int = 1000,
) -> PrincipalGeodesics:
    """Nested geodesic submanifolds through the Fréchet mean μ that pass closest to `points`.

    Given v₁ … vⱼ₋₁, the unit vector vⱼ normal to them minimises Σ wᵢ minₛ d(exp_μ(s₁v₁ + … + sⱼvⱼ), xᵢ)².
    The search for it starts from the tangent approximation, and ends at the precision of that sum in
    float64, which fixes a direction to about seven digits. Its sign makes the scores' skewness positive.

    Args:
        manifold: Any geoopt manifold with ``expmap``, ``logmap`` and ``dist``. `Scaled` is looked through.
        points: ``(n, *point_shape)``.
        n_components: At most the number of dimensions in which the points vary.
        weights: ``(n,)``, not negative.
        exact: False gives the tangent approximation: the principal components of the logs at the mean.
        max_iter: A `ConvergenceWarning` says when this many steps were too few.

    Returns:
        `PrincipalGeodesics`, which are not differentiable in the data.

    Example:
        >>> fit = principal_geodesics(geoopt.Euclidean(1), [[0, 1], [1, 1], [5, 1]], 1)
        >>> fit.project([[4, 7]])
        tensor([[2.]], dtype=torch.float64)
    """
    space, count = unscaled(manifold), checked_count("n_components", n_components)
    raw, shares = checked_sample(space, points, weights)
    sample, shares = raw.double()[shares > 0], shares.double()[shares > 0]
    chart = _Chart(space, frechet_mean(space, sample, shares, max_iter=max_iter))
    logs = chart.logs(sample)
    rows = _compressed(shares.sqrt()[:, None] * logs)
    variances, basis = chart.modes(rows)
    total = float(variances.sum())
    rank = int((variances > (16 * torch.finfo(raw.dtype).eps * chart.mean.norm()) ** 2).sum())
    if count > rank:
        raise InputError(f"n_components is {count}, but the points vary in only {rank} dimension(s)")
    variances, basis, duals = variances[:count], basis[:count], chart.flat(logs)
    if exact:
        basis, residuals = basis[:0], [total]
        for _ in range(count):
            rest = rows - rows @ chart.flat(basis).mT @ basis
            basis, residual = _extend(chart, basis, rest, sample, shares, duals, total, max_iter)
            residuals.append(residual)
        variances = -torch.tensor(residuals, dtype=torch.float64).diff().clamp(max=0)
    basis = torch.where((shares @ (duals @ basis.mT) ** 3)[:, None] < 0, -basis, basis)
    return PrincipalGeodesics(
        manifold, chart.mean.to(raw), chart.vectors(basis).to(raw), variances.to(raw), total, bool(exact)
    )


class _Chart:
    """The tangent space at the mean, with its vectors as rows, in float64."""

    def __init__(self, manifold: geoopt.Manifold, mean: Tensor) -> None:
        self.manifold, self.mean = manifold, mean.double().clone()

    def vectors(self, rows: Tensor) -> Tensor:
        return rows.reshape((*rows.shape[:-1], *self.mean.shape))

    def logs(self, sample: Tensor) -> Tensor:
        return self.manifold.logmap(self.mean, sample).detach().reshape(len(sample), -1)

    def flat(self, rows: Tensor) -> Tensor:
        if has_landmarks(self.manifold) or not len(rows):
            return rows
        return covector(self.manifold, self.mean, self.vectors(rows)).reshape(rows.shape)

    def squares(self, rows: Tensor, sample: Tensor) -> Tensor:
        return self.manifold.dist2(self.manifold.expmap(self.mean, self.vectors(rows)), sample)

    def modes(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """The variances of the principal axes of `rows`, falling, and the axes, down to rounding."""
        values, mixtures = (x.flip(-1) for x in torch.linalg.eigh(rows @ self.flat(rows).mT))
        kept = values > 1e-14 * values[0]
        return values[kept], mixtures[:, kept].mT @ rows / values[kept, None].sqrt()


def _compressed(rows: Tensor) -> Tensor:
    """No more rows than columns, with the same second moments."""
    if len(rows) <= rows.shape[1]:
        return rows
    values, axes = torch.linalg.eigh(rows.mT @ rows)
    return (axes * torch.where(values > 1e-14 * values[-1], values, 0).sqrt()).mT


def _extend(
    chart: _Chart,
    basis: Tensor,
    rest: Tensor,
    sample: Tensor,
    shares: Tensor,
    duals: Tensor,
    total: float,
    max_iter: int,
) -> tuple[Tensor, float]:
    """`basis` with the best further direction, and the mean squared residual that it leaves.

    The unknowns are the changes to the tangent solution, of the direction and of all the scores. They are
    scaled so that on a flat space the cost's Hessian would be near the identity.
    """
    from scipy.optimize import minimize

    manifold, mean, (variances, modes) = chart.manifold, chart.mean, chart.modes(rest)
    first, width = modes[0], len(modes[0])
    gains = (1 - variances[1:] / variances[0]).clamp(min=0.02).rsqrt() - 1
    reach, strides = first.norm() * (total / variances[0]).sqrt(), (total / shares[:, None]).sqrt()
    flat_modes, flat_basis = chart.flat(modes[1:]), chart.flat(basis)

    def extended(unknowns: Tensor) -> Tensor:
        turn = manifold.proju(mean, chart.vectors(reach * unknowns[:width])).reshape(-1)
        direction = first + turn + (gains * (flat_modes @ turn)) @ modes[1:]
        vector = chart.vectors(direction - (flat_basis @ direction) @ basis)
        return torch.cat([basis, (vector / inner(manifold, mean, vector, vector).sqrt()).reshape(1, -1)])

    def cost(values: np.ndarray) -> tuple[float, np.ndarray]:
        unknowns = torch.tensor(values, device=mean.device, requires_grad=True)
        axes = extended(unknowns)
        scores = duals @ axes.mT + strides * unknowns[width:].view(len(sample), -1)
        value = shares @ chart.squares(scores @ axes, sample) / (2 * total)
        return value.item(), on_host(torch.autograd.grad(value, unknowns)[0])

    options = {"maxiter": max_iter, "maxfun": 20 * max_iter, "ftol": 1e-16, "gtol": 1e-10, "maxls": 8}
    zeros = np.zeros(width + len(sample) * (len(basis) + 1))
    found = minimize(cost, zeros, jac=True, method="L-BFGS-B", options=options)
    if found.status == 1:
        warn(
            f"Principal geodesic {len(basis) + 1} did not converge in {max_iter} iterations. Raise max_iter."
        )
    return extended(torch.from_numpy(found.x).to(mean)).detach(), 2 * total * found.fun
