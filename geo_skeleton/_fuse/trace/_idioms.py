"""The few things that a formula cannot say with tensor methods alone."""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ._graph import apply, select
from ._traced import Traced

State = tuple[Tensor, ...]


def is_traced(x: Tensor) -> bool:
    return isinstance(x, Traced)


def is_rolled(x: Any) -> bool:
    """Whether a kernel loops over the entries of matrices, so that its formula should not."""
    return is_traced(x) and x.graph.rolled


def derivative_order(x: Any) -> int:
    """The number of derivatives that a traced formula must have right."""
    return x.graph.order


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
        return like.table(np.eye(size))
    return torch.eye(size, dtype=like.dtype, device=like.device)


def row_numbers(like: Any) -> Any:
    """The column 0, 1, ..., k - 1."""
    if is_traced(like):
        return like.row_numbers()
    return torch.arange(like.shape[-2], dtype=like.dtype, device=like.device)[:, None]


def entry(a: Tensor, i: int, j: int) -> Tensor:
    return a[..., i : i + 1, j : j + 1]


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


def over_planes(step: Callable[..., State], size: int, state: Sequence[Any]) -> State:
    """``state = step(i, j, *state)`` for each i < j < `size`, on traced matrices that carry no derivative.

    The step may use i and j in `entry`, and in the matrices' `turned` and `replaced`.
    """
    if not is_rolled(state[0]):
        for i, j in combinations(range(size), 2):
            state = step(i, j, *state)
        return tuple(state)

    def turn(first: Any, second: Any, *state: Any) -> tuple[None, State]:
        i, j = first.entries.item(), second.entries.item()
        last = apply("==", j, size - 1.0)
        following = first.holding(select(last, i + 1, i)), first.holding(select(last, i, j - 1) + 2)
        return None, (*following, *step(i, j, *state))

    start = [state[0].table(np.full((1, 1), number)) for number in (0.0, 1.0)]
    return _record_loop(turn, [*start, *state], size * (size - 1) // 2)[2:]


def _record_loop(step: Callable[..., Any], state: Sequence[Traced], limit: int) -> Any:
    graph = state[0].graph

    def flat(matrices: Sequence[Traced]) -> list[Any]:
        return [entry for part in matrices for entry in part.entries.flat]

    def shaped(values: list[Any]) -> tuple[Traced, ...]:
        parts = np.split(np.array(values, object), np.cumsum([part.entries.size for part in state]))
        return tuple(s.holding(p) for p, s in zip(parts, state, strict=False))

    def turn(carries: list[Any]) -> tuple[Any, list[Any]]:
        more, stepped = step(*shaped(carries))
        return True if more is None else more.entries.item(), flat(stepped)

    shapes = [part.extent for part in state for _ in part.entries.flat]
    return shaped(graph.loop("loop", flat(state), shapes, turn, limit))
