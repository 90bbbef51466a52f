"""Limits of difference quotients, by Richardson's extrapolation over a ladder of steps."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

Function = Callable[[Tensor], Tensor]


def extrapolate(quotient: Function, step: Tensor, order: int, length: Function, shared: Function) -> Tensor:
    """Three estimates of `quotient(0)` for each row: the best, one of lower order, and one from finer steps.

    Args:
        quotient: An even function of the step, which takes a leading axis of steps.
        step: The longest step of each row.
        order: The power of the step that `quotient` divides by.
        length: The norm of a row.
        shared: Gives the perturbed copies of a row the choice that was made for the row itself.
    """
    eps = torch.finfo(step.dtype).eps
    levels, depth = (10, 5) if eps < 1e-10 else (7, 3)
    halvings = torch.arange(levels, dtype=step.dtype).reshape(-1, *(1,) * step.ndim)
    table = quotient(step * 0.5**halvings)
    for column in range(1, depth):
        rough, table = table[1:], table[1:] + table.diff(dim=0) / (4**column - 1)
    estimates = torch.stack([table[:-1], rough[:-1], table[1:]])

    best = estimates[0].detach()
    size = length(best).clamp_min(1)
    rounding = 8 * eps * size * 2 ** (order * halvings[depth - 1 : -1])
    errors = (length(estimates[1:].detach() - best).amax(0) + rounding).nan_to_num(math.inf, math.inf)
    # Long steps can settle on a false limit, by stepping over a fine feature. Shorter ones then disagree.
    disagree = length(best[:, None] - best) > 4 * (errors[:, None] + errors)
    finer = halvings[: len(best), None] < halvings[: len(best)]
    error, choice = errors.masked_fill((disagree & finer).any(1), math.inf).min(0)

    chosen = estimates.take_along_dim(shared(choice)[None, None], 1)[:, 0]
    settled = shared(error < eps**0.25 * length(chosen[0].detach()).clamp_min(1))
    return chosen.where(settled, math.nan)
