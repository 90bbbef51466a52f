"""Fit DML's scales so that flat distances between frames match geodesic ones."""

import torch
from torch import Tensor

from ..nn import DistortionMinimization

_ITERATIONS = 20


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
    origin, step = layer.weight.detach().clone(), torch.zeros_like(unit)

    @torch.enable_grad()
    def closure() -> Tensor:
        layer.weight.data, layer.weight.grad = origin + unit * step, None
        total = logs.new_zeros(())
        for vectors, true in zip(logs.split(16), distances.split(16), strict=True):
            flat = layer(vectors)
            rows, lengths = flat.detach().flatten(-2), flat_distances(flat.detach())
            errors = lengths - true
            total += errors.flatten() @ errors.flatten()
            # The gradient is a graph Laplacian applied to the frames; autograd would fail at distance zero.
            weights = errors.div_(lengths).nan_to_num_(0, 0, 0)
            weights.diagonal(dim1=-2, dim2=-1).zero_().sub_(weights.sum(-1))
            flat.backward((weights @ rows).view_as(flat))
        assert layer.weight.grad is not None
        step.grad = layer.weight.grad * unit * (-4 / start)
        return total / start

    torch.optim.LBFGS(
        [step], max_iter=_ITERATIONS, tolerance_change=1e-4, line_search_fn="strong_wolfe"
    ).step(closure)
    layer.weight.data, layer.weight.grad = origin + unit * step, None
