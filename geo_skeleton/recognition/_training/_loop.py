"""The training loop of every network: seeded, shuffled, resumable, and data-parallel under ``torchrun``."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import geoopt
import numpy as np
import torch
from torch import Tensor, distributed, nn
from tqdm import tqdm

from ...errors import InputError
from ._ranks import ranks
from ._recipe import Examples, Recipe


def make_optimizers(network: nn.Module, recipe: Recipe) -> list[torch.optim.Optimizer]:
    """torch's optimizer for the Euclidean parameters, and geoopt's for those on a manifold."""
    flat = [p for p in network.parameters() if not isinstance(p, geoopt.ManifoldParameter)]
    curved = [p for p in network.parameters() if isinstance(p, geoopt.ManifoldParameter)]
    shared: dict[str, Any] = {"lr": recipe.learning_rate}
    kinds: tuple[Any, Any] = torch.optim.Adam, geoopt.optim.RiemannianAdam
    if recipe.optimizer == "sgd":
        kinds = torch.optim.SGD, geoopt.optim.RiemannianSGD
        shared |= {"momentum": recipe.momentum, "nesterov": recipe.momentum > 0}
    optimizers = [kinds[0](flat, weight_decay=recipe.weight_decay, fused=True, **shared)] if flat else []
    return [*optimizers, kinds[1](curved, **shared)] if curved else optimizers


def train_epochs(
    network: nn.Module,
    optimizers: Sequence[torch.optim.Optimizer],
    recipe: Recipe,
    examples: Examples,
    make_batch: Callable[..., Tensor],
    *,
    seed: int,
    done: int,
    progress: bool,
) -> Iterator[float]:
    """Train on the examples, and yield the mean loss after each epoch.

    An epoch's randomness depends only on ``seed`` and its number, so a run that resumes after ``done``
    epochs ends as an unbroken one does. It reseeds torch's global generator, which dropout draws from.
    """
    inputs, labels, _, rows = examples
    device = next(network.parameters()).device
    rank, world = ranks()
    model = nn.parallel.DistributedDataParallel(network) if world > 1 else network
    size = min(recipe.batch_size, len(rows))
    steps = len(rows) // size if recipe.drop_last else math.ceil(len(rows) / size)
    parameters = list(network.parameters())
    bar = tqdm(
        total=recipe.epochs * steps, initial=done * steps, unit="step", disable=not progress or rank > 0
    )
    with bar:
        for epoch in range(done, recipe.epochs):
            order = np.random.default_rng([seed, epoch]).permutation(rows)
            dropout, augment = np.random.SeedSequence([seed, epoch, rank + 1]).generate_state(2).tolist()
            _seed(dropout, device)
            generator = torch.Generator().manual_seed(augment)
            for optimizer in optimizers:
                for group in optimizer.param_groups:
                    group["lr"] = recipe.rate(epoch)
            model.train()
            total = torch.zeros((), device=device)
            for step in range(steps):
                joined = order[step * size : (step + 1) * size]
                share = joined[rank::world]
                # DDP averages over ranks. A rank left with nothing still joins in, with no weight.
                weight = world * len(share) / len(joined)
                share = share if len(share) else joined[:1]
                batch = make_batch([inputs[row] for row in share], recipe, generator).to(device)
                target = torch.as_tensor(labels[share], dtype=torch.long, device=device)
                loss = nn.functional.cross_entropy(
                    model(batch), target, label_smoothing=recipe.label_smoothing
                )
                loss = loss * weight if world > 1 else loss
                for parameter in parameters:
                    parameter.grad = None
                loss.backward()
                for optimizer in optimizers:
                    optimizer.step()
                total += loss.detach()
                bar.update()
            mean = _mean_over_ranks(total, world) / steps
            if not math.isfinite(mean):
                raise InputError(f"the loss is not finite in epoch {epoch + 1}: lower learning_rate")
            bar.set_postfix(epoch=epoch + 1, loss=f"{mean:.4f}")
            yield mean


@contextmanager
def seeded(seed: int, device: str | torch.device = "cpu") -> Iterator[None]:
    """Inside, torch's global generator starts from ``seed``. Afterwards it is as it was."""
    device = torch.device(device)
    with torch.random.fork_rng([] if device.type == "cpu" else [device], device_type=device.type):
        _seed(seed, device)
        yield


def _seed(seed: int, device: torch.device) -> None:
    # torch.manual_seed would also queue a call, with a stack trace, for every kind of accelerator.
    if device.type == "cpu":
        torch.default_generator.manual_seed(seed)
    else:
        torch.manual_seed(seed)


def _mean_over_ranks(value: Tensor, world: int) -> float:
    if world > 1:
        distributed.all_reduce(value)
    return value.item() / world
