"""The few things that a formula cannot say with tensor methods alone."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ._graph import apply
from ._traced import Traced

State = tuple[Tensor, ...]


def is_traced(x: Tensor) -> bool:
    return isinstance(x, Traced)


def careful(x: Any) -> bool:
    """Whether to take the steps that only ill-conditioned items need.

    A kernel first runs without them, and then redoes with them each item that `doubt` named.
    """
    return x.graph.careful if is_traced(x) else True


def doubt(condition: Any) -> None:
    """Have the items where the 1×1 condition holds redone with care."""
    if not careful(condition):
        condition.graph.doubt = apply("or", condition.graph.doubt, condition.entries.item())


def identity(like: Any) -> Any:
    """The identity with as many columns as `like`. A kernel skips the products with its zeros."""
    size = like.shape[-1]
    if is_traced(like):
        return Traced(like.graph, np.eye(size).astype(object))
    return torch.eye(size, dtype=like.dtype, device=like.device)


def row_numbers(like: Any) -> Any:
    """The column 0, 1, ..., k - 1."""
    if is_traced(like):
        return Traced(like.graph, [[like.graph.node("row_number")]], long=0)
    return torch.arange(like.shape[-2], dtype=like.dtype, device=like.device)[:, None]


def matrix(rows: Sequence[Sequence[Tensor]]) -> Tensor:
    """Join blocks, given row by row."""
    return torch.cat([torch.cat(list(row), -1) for row in rows], -2)


def iterate(step: Callable[..., tuple[Any, State]], state: Sequence[Any], limit: int) -> State:
    """Repeat ``more, state = step(*state)`` on each item while its `more` holds, at most `limit` times.

    A `more` of None always holds. The state has no long axis.
    """
    if is_traced(state[0]):
        return _record_loop(step, state, limit)
    more, state = step(*state)
    for _ in range(limit - 1):
        if more is None:
            _, state = step(*state)
            continue
        if more.is_meta or not more.any():
            break
        again, stepped = step(*state)
        state = [torch.where(more, new, old) for new, old in zip(stepped, state, strict=True)]
        more = more & again
    return tuple(state)


def _record_loop(step: Callable[..., Any], state: Sequence[Traced], limit: int) -> Any:
    graph = state[0].graph

    def flat(matrices: Sequence[Traced]) -> list[Any]:
        return [entry for part in matrices for entry in part.entries.flat]

    def shaped(values: list[Any]) -> tuple[Traced, ...]:
        parts = np.split(np.array(values, object), np.cumsum([part.entries.size for part in state]))
        return tuple(Traced(graph, p.reshape(s.entries.shape)) for p, s in zip(parts, state, strict=False))

    def turn(carries: list[Any]) -> tuple[Any, list[Any]]:
        more, stepped = step(*shaped(carries))
        return True if more is None else more.entries.item(), flat(stepped)

    return shaped(graph.loop("loop", flat(state), turn, limit))
