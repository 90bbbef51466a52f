"""A matrix of scalar expressions that stands in for a tensor while a formula is recorded."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import partial, partialmethod, reduce
from typing import Any

import numpy as np

from ._graph import Graph, Shape, apply, atan2, select, total


def _entrywise(function: Callable[..., Any], swap: bool = False) -> Callable[..., Traced]:
    def method(*operands: Any) -> Traced:
        operands = operands[::-1] if swap else operands
        traced = [a for a in operands if isinstance(a, Traced)]
        graph = traced[0].graph
        arrays = [
            a.entries if isinstance(a, Traced) else float(a) or graph.node("constant", data=0.0)
            for a in operands
        ]
        entries = np.frompyfunc(function, len(arrays), 1)(*(np.asarray(a, object) for a in arrays))
        return traced[0].joined(entries, traced)

    return method


_where = _entrywise(select)


def _long_axis(operands: Sequence[Traced]) -> int | None:
    axes = {a.long for a in operands} - {None}
    if len(axes) > 1:
        raise ValueError("a formula cannot form a k×k matrix")
    return axes.pop() if axes else None


class Traced:
    """`long` is the axis of length k, if any: 0 or 1. One generic row stands for all of it."""

    def __init__(self, graph: Graph, entries: Any, long: int | None = None) -> None:
        self.graph, self.long = graph, long
        self.entries = np.asarray(entries, dtype=object)
        if long is not None and self.entries.shape[long] != 1:
            raise ValueError("a formula cannot join or broadcast k rows with a fixed number of them")

    @classmethod
    def argument(cls, graph: Graph, number: int, shape: Shape) -> Traced:
        rows, columns = shape
        if rows is None:
            return cls(graph, [[graph.node("row_entry", data=(number, j)) for j in range(columns)]], long=0)
        places = [[(number, i, j) for j in range(columns)] for i in range(rows)]
        return cls(graph, [[graph.node("entry", data=place) for place in row] for row in places])

    @property
    def extent(self) -> Shape:
        """The shape that each of the entries stands for."""
        return 1 if self.long is None else None, 1

    def holding(self, entries: Any) -> Traced:
        """A matrix of this shape with other entries."""
        return Traced(self.graph, np.asarray(entries, object).reshape(self.entries.shape), self.long)

    def joined(self, entries: Any, operands: Sequence[Traced]) -> Traced:
        """The result of an entrywise operation."""
        return Traced(self.graph, entries, _long_axis(operands))

    def table(self, numbers: Any) -> Traced:
        """A constant matrix, whose zeros are absent terms."""
        return Traced(self.graph, numbers.astype(object))

    def row_numbers(self) -> Traced:
        return Traced(self.graph, [[self.graph.node("row_number")]], long=0)

    def replaced(self, i: Any, j: Any, value: Traced) -> Traced:
        entries = self.entries.copy()
        entries[i, j] = value.entries.item()
        return self.holding(entries)

    def turned(self, i: Any, j: Any, cos: Traced, sin: Traced) -> Traced:
        columns = [self[..., n : n + 1] for n in range(self.shape[-1])]
        columns[i], columns[j] = cos * columns[i] - sin * columns[j], sin * columns[i] + cos * columns[j]
        return self.cat(columns, -1)

    def cat(self, parts: Sequence[Traced], dim: int) -> Traced:
        return Traced(self.graph, np.concatenate([part.entries for part in parts], dim), _long_axis(parts))

    __add__ = __radd__ = _entrywise(operator.add)
    __mul__ = __rmul__ = _entrywise(operator.mul)
    __sub__ = _entrywise(operator.sub)
    __rsub__ = _entrywise(operator.sub, swap=True)
    __truediv__ = _entrywise(operator.truediv)
    __rtruediv__ = _entrywise(operator.truediv, swap=True)
    __neg__ = _entrywise(operator.neg)
    __lt__ = _entrywise(partial(apply, "<"))
    __gt__ = _entrywise(partial(apply, "<"), swap=True)
    __le__ = _entrywise(partial(apply, "<="))
    __ge__ = _entrywise(partial(apply, "<="), swap=True)
    __eq__ = _entrywise(partial(apply, "=="))  # type: ignore[assignment]
    __and__ = _entrywise(partial(apply, "and"))
    __or__ = _entrywise(partial(apply, "or"))
    __invert__ = _entrywise(partial(apply, "not"))
    abs = _entrywise(partial(apply, "abs"))
    sqrt = _entrywise(partial(apply, "sqrt"))
    sin = _entrywise(partial(apply, "sin"))
    cos = _entrywise(partial(apply, "cos"))
    exp = _entrywise(partial(apply, "exp"))
    detach = _entrywise(partial(apply, "detach"))
    atan2 = _entrywise(atan2)

    def minimum(self, other: Traced) -> Traced:
        return self._extreme(other, self < other, other < self)

    def maximum(self, other: Traced) -> Traced:
        return self._extreme(other, self > other, other > self)

    def _extreme(self, other: Traced, wins: Traced, loses: Traced) -> Traced:
        """Two equal numbers give their exact mean, so that they share a gradient as in torch."""
        mean = _where(self.abs() > 1, 0.5 * self + 0.5 * other, 0.5 * (self + other))
        return _where(wins, self, _where(loses, other, _where(self == other, mean, self + other)))

    def full_like(self, value: float) -> Traced:
        constant = self.graph.node("constant", data=value)
        return self.holding(np.full_like(self.entries, constant))

    zeros_like = partialmethod(full_like, 0.0)
    ones_like = partialmethod(full_like, 1.0)

    def __ne__(self, other: object) -> Traced:  # type: ignore[override]
        return ~(self == other)

    def __bool__(self) -> bool:
        raise TypeError("a formula cannot branch on a value: use torch.where")

    def __pow__(self, exponent: int) -> Traced:
        factors = [self if exponent > 0 else 1 / self] * abs(exponent)
        return reduce(operator.mul, factors) if factors else self.ones_like()

    @property
    def shape(self) -> tuple[Any, ...]:
        return tuple(None if axis == self.long else size for axis, size in enumerate(self.entries.shape))

    @property
    def mT(self) -> Traced:
        return Traced(self.graph, self.entries.T, None if self.long is None else 1 - self.long)

    def __getitem__(self, key: tuple[Any, ...]) -> Traced:
        rows, columns = (slice(None), *key[1:])[-2:]
        if self.long == 0 and rows != slice(None):
            nodes = self.entries[0, columns]
            if (rows.start or 0, rows.stop) != (0, 1) or any(node.op != "row_entry" for node in nodes):
                raise ValueError("of k rows, a formula can pick only the first row of an argument")
            places = [(node.data[0], 0, node.data[1]) for node in nodes]
            return Traced(self.graph, [[self.graph.node("entry", data=place) for place in places]])
        return Traced(self.graph, self.entries[rows, columns], self.long)

    def __matmul__(self, other: Traced) -> Traced:
        product = self.entries @ other.entries
        if self.long == 1:
            return self._totals(product)
        return Traced(self.graph, product, _long_axis((self, other)))

    def sum(self, dim: int | tuple[int, ...], keepdim: bool) -> Traced:
        if not keepdim:
            raise ValueError("a formula must keep its two axes")
        return self.sum_over(tuple(axis % 2 for axis in np.atleast_1d(dim)))

    def sum_over(self, axes: tuple[int, ...]) -> Traced:
        entries = self.entries.sum(axes, keepdims=True)
        if self.long in axes:
            return self._totals(entries)
        return Traced(self.graph, entries, self.long)

    def _totals(self, entries: Any) -> Traced:
        return Traced(self.graph, np.frompyfunc(partial(total, self.graph), 1, 1)(entries))

    def mean(self, dim: int | tuple[int, ...], keepdim: bool) -> Traced:
        return self.sum(dim, keepdim) / self.ones_like().sum(dim, keepdim)

    @classmethod
    def __torch_function__(cls, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Traced:
        method = {"where": _where, "cat": _cat}.get(function.__name__)
        return (method or getattr(cls, function.__name__))(*args, **kwargs or {})


def _cat(parts: Sequence[Traced], dim: int) -> Traced:
    return parts[0].cat(parts, dim)
