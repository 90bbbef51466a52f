"""Fit DML's scales so that flat distances between frames match geodesic ones."""

import numpy as np
import torch
from scipy.optimize import minimize
from threadpoolctl import threadpool_limits
from torch import Tensor

from ..nn import DistortionMinimization

_EVALUATIONS, _BATCH = 12, 32


def flat_distances(flat: Tensor) -> Tensor:
    """Euclidean distances (N, T, T) between the frames of flattened curves (N, T, k, m)."""
    rows = flat.flatten(-2)
    gram = rows @ rows.mT
    squares = gram.diagonal(dim1=-2, dim2=-1).clone()
    return gram.mul_(-2).add_(squares[..., None]).add_(squares[..., None, :]).clamp_(min=0).sqrt_()


def fit_dml(variant: str, logs: Tensor, distances: Tensor) -> DistortionMinimization:
    """The layer that minimises the squared error of all ``distances`` (N, T, T), given ``logs`` (N, T, k, m).

    One alpha has a closed form. The other variants start from it and descend by L-BFGS.
    """
    with torch.random.fork_rng(devices=()):
        layer = DistortionMinimization(logs.shape[1], logs.shape[2], variant, spread=0).to(logs)
    flat = flat_distances(logs)
    alpha = (flat * distances).sum() / flat.square().sum()
    start = (alpha * flat - distances).square().sum()
    if alpha > 0:  # still subjects leave it undefined
        torch.nn.init.constant_(layer.weight, float(alpha.log()))
    if layer.weight.numel() > 1 and start > 1e-14 * distances.square().sum():
        _descend(layer, logs, distances, float(start))
    return layer.requires_grad_(False)


def _descend(layer: DistortionMinimization, logs: Tensor, distances: Tensor, start: float) -> None:
    # Frames and joints that move little have tiny gradients. In these units all converge alike.
    energy = logs.square().sum((0, 3))[..., None].sum_to_size(layer.weight.shape) * logs.shape[1] / start
    unit = (4 * energy + 1e-2 * energy.mean()).rsqrt()
    origin = layer.weight.detach().clone()
    # Float32 is enough to steer the search, and twice as fast. Scoring is in float64.
    batches = list(zip(logs.float().split(_BATCH), distances.float().split(_BATCH), strict=True))

    def place(step: np.ndarray, dtype: torch.dtype) -> None:
        layer.weight = torch.nn.Parameter((origin + unit * torch.from_numpy(step).view_as(unit)).to(dtype))

    @torch.enable_grad()
    def loss(step: np.ndarray) -> tuple[float, np.ndarray]:
        place(step, torch.float32)
        total, gradient = 0.0, torch.zeros_like(unit)
        for vectors, true in batches:
            flat = layer(vectors)
            rows, lengths = flat.detach().flatten(-2), flat_distances(flat.detach())
            errors = lengths - true
            total += float(errors.flatten() @ errors.flatten())
            # The gradient is a graph Laplacian applied to the frames; autograd would fail at distance zero.
            weights = errors.div_(lengths).nan_to_num_(0, 0, 0)
            weights.diagonal(dim1=-2, dim2=-1).sub_(weights.sum(-1))
            gradient += torch.autograd.grad(flat, layer.weight, (weights @ rows).view_as(flat))[0]
        return total / start, (gradient * unit * (-4 / start)).flatten().numpy()

    options = {"maxfun": _EVALUATIONS, "ftol": 1e-4}
    # SciPy's BLAS threads would spin against torch's.
    with threadpool_limits({"libscipy_openblas": 1}):
        step = minimize(loss, np.zeros(unit.numel()), jac=True, method="L-BFGS-B", options=options).x
    place(step, logs.dtype)
