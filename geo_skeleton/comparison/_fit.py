"""Fit DML's scales so that flat distances between frames match geodesic ones."""

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.spatial.distance import squareform
from threadpoolctl import threadpool_limits
from torch import Tensor

from ..nn import DistortionMinimization
from ._batch import flat_distances

_EVALUATIONS, _BATCH = 12, 32


class DMLFit:
    """Minimises the squared error of `Batch.distances`, given the ``logs`` (N, T, k, m).

    One alpha has a closed form. The other variants start from it and descend by L-BFGS.
    """

    def __init__(self, logs: Tensor, distances: Tensor) -> None:
        flat = flat_distances(logs)
        self.logs, self.alpha = logs, (flat * distances).sum() / flat.square().sum()
        self.start = float((self.alpha * flat - distances).square().sum())
        self.can_improve = self.start > 1e-14 * distances.square().sum()
        # Float32 is enough to steer the search, and twice as fast. Scoring is in float64. Each motion
        # is put in its principal axes first, so that not even the rounding depends on its pose.
        rows = logs.flatten(1, 2)
        turned = (rows @ torch.linalg.eigh(rows.mT @ rows).eigenvectors).view_as(logs).float()
        matrices = torch.from_numpy(np.stack([squareform(row) for row in distances.float().numpy()]))
        self.batches = list(zip(turned.split(_BATCH), matrices.split(_BATCH), strict=True))

    def layer(self, variant: str) -> DistortionMinimization:
        with torch.random.fork_rng(devices=()):
            layer = DistortionMinimization(self.logs.shape[1], self.logs.shape[2], variant, spread=0)
        weight = layer.to(self.logs).requires_grad_(False).weight
        if self.alpha > 0:  # still subjects leave it undefined
            weight.fill_(self.alpha.log())
        if weight.numel() > 1 and self.can_improve:
            weight.copy_(self._descend(weight))
        return layer

    def _descend(self, origin: Tensor) -> Tensor:
        # Frames and joints that move little have tiny gradients. In these units all converge alike.
        energy = torch.einsum("ntkm,ntkm->tk", self.logs, self.logs)[..., None].sum_to_size(origin.shape)
        energy *= self.logs.shape[1] / (2 * self.start)
        unit = (4 * energy + 1e-2 * energy.mean()).rsqrt()

        def weight(step: np.ndarray) -> Tensor:
            return origin + unit * torch.from_numpy(step).view_as(unit)

        def loss(step: np.ndarray) -> tuple[float, np.ndarray]:
            total, gradient = self._misfit(weight(step).exp())
            return total / self.start, (
                gradient.sum_to_size(unit.shape) * unit / self.start
            ).flatten().numpy()

        options = {"maxfun": _EVALUATIONS, "ftol": 1e-4}
        # SciPy's BLAS threads would spin against torch's.
        with threadpool_limits({"libscipy_openblas": 1}):
            return weight(
                minimize(loss, np.zeros(unit.numel()), jac=True, method="L-BFGS-B", options=options).x
            )

    def _misfit(self, alpha: Tensor) -> tuple[float, Tensor]:
        """The squared error, and its gradient (T, k, m) in the logarithm of a scale for each coordinate."""
        scales = alpha.float().expand(self.logs.shape[1:]).flatten(1)
        total, gradient = 0.0, torch.zeros_like(scales)
        for logs, true in self.batches:
            rows = logs.flatten(2) * scales
            gram = rows @ rows.mT
            halves = 0.5 * gram.diagonal(dim1=1, dim2=2)
            lengths = gram.sub_(halves[:, None]).sub_(halves[..., None]).mul_(-2).clamp_(min=0).sqrt_()
            errors = lengths - true
            total += float(errors.flatten() @ errors.flatten()) / 2
            # The gradient is a graph Laplacian applied to the frames; autograd would fail at distance zero.
            weights = errors.div_(lengths).nan_to_num_(0, 0, 0)
            weights.diagonal(dim1=1, dim2=2).sub_(weights.sum(2))
            gradient += (weights @ rows).mul_(rows).sum(0)
        return total, -2 * gradient.view(self.logs.shape[1:]).double()
