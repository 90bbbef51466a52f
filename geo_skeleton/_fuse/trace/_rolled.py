"""A stand-in for a tensor that records whole matrices, so that the record does not grow with their size."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ._graph import Graph, Node, Scalar, Shape, broadcast
from ._matrices import numbers_of, product, put, summed, table, take, transpose
from ._traced import Traced


class Rolled(Traced):
    """Its one entry is the node for the matrix."""

    def __init__(self, graph: Graph, node: Scalar, shape: Shape) -> None:
        if shape == (None, None):
            raise ValueError("a formula cannot form a k×k matrix")
        super().__init__(graph, [[node]], shape.index(None) if None in shape else None)
        self.node, self._shape = node, shape

    @classmethod
    def argument(cls, graph: Graph, number: int, shape: Shape) -> Rolled:
        return cls(graph, graph.node("argument", data=number, shape=shape), shape)

    @property
    def shape(self) -> Shape:
        return self._shape

    @property
    def extent(self) -> Shape:
        return self._shape

    def holding(self, entries: Any) -> Rolled:
        return Rolled(self.graph, np.asarray(entries, object).item(), self.shape)

    def joined(self, entries: Any, operands: Sequence[Traced]) -> Rolled:
        shapes = [a.shape for a in operands]
        if any(len(set(lengths) - {1}) > 1 for lengths in zip(*shapes, strict=True)):
            raise ValueError(f"a formula cannot join or broadcast the shapes {shapes}")
        return Rolled(self.graph, entries.item(), broadcast(shapes))

    def table(self, numbers: Any) -> Rolled:
        return Rolled(self.graph, table(self.graph, numbers), numbers.shape)

    def row_numbers(self) -> Rolled:
        return Rolled(self.graph, self.graph.node("row_number"), (None, 1))

    def replaced(self, i: Any, j: Any, value: Any) -> Rolled:
        return self.holding(put(self.graph, self.node, i, j, value.node, value.shape, self.shape))

    def turned(self, i: Any, j: Any, cos: Any, sin: Any) -> Rolled:
        # Turning the rows of what was transposed lets the kernel work in place.
        rows = isinstance(self.node, Node) and self.node.op == "transpose"
        a = self.mT if rows else self
        a = a.holding(self.graph.node("turn", a.node, i, j, cos.node, sin.node, data=rows, shape=a.shape))
        return a.mT if rows else a

    def cat(self, parts: Sequence[Any], dim: int) -> Rolled:
        if dim % 2 == 1:
            return self.cat([part.mT for part in parts], 0).mT
        if len({part.shape[1] for part in parts}) > 1 or any(part.long == 0 for part in parts):
            raise ValueError(f"a formula cannot join the shapes {[part.shape for part in parts]}")
        tables = [numbers_of(part.node) for part in parts]
        if all(np.shape(numbers) == part.shape for numbers, part in zip(tables, parts, strict=True)):
            return self.table(np.concatenate(tables))
        whole, top = Rolled(self.graph, 0.0, (sum(part.shape[0] for part in parts), parts[0].shape[1])), 0.0
        for part in parts:
            whole, top = whole.replaced(top, 0.0, part), top + part.shape[0]
        return whole

    @property
    def mT(self) -> Rolled:
        return Rolled(self.graph, transpose(self.node), self.shape[::-1])

    def __getitem__(self, key: tuple[Any, ...]) -> Rolled:
        (i, rows), (j, columns) = map(_span, (slice(None), *key[1:])[-2:], self.shape)
        return Rolled(self.graph, take(self.node, self.shape, i, j, (rows, columns)), (rows, columns))

    def __matmul__(self, other: Any) -> Rolled:
        (rows, inner), (same, columns) = self.shape, other.shape
        if inner != same or rows is columns is None:
            raise ValueError(f"a formula cannot multiply the shapes {self.shape} and {other.shape}")
        return Rolled(
            self.graph, product(self.graph, self.node, other.node, inner, (rows, columns)), (rows, columns)
        )

    def sum_over(self, axes: tuple[int, ...]) -> Rolled:
        shape = 1 if 0 in axes else self.shape[0], 1 if 1 in axes else self.shape[1]
        return Rolled(self.graph, summed(self.graph, self.node, self.shape, shape), shape)


def _span(part: slice, length: int | None) -> tuple[Scalar, int | None]:
    """Where a slice starts, and its length. One that starts at a node picks a single place."""
    if isinstance(part.start, Node):
        return part.start, 1
    if part == slice(None):
        return 0.0, length
    if length is None and (part.start or 0, part.stop) != (0, 1):
        raise ValueError("of k rows, a formula can pick only the first row of an argument")
    places = range(length or 1)[part]
    if places.step != 1 or not places:
        raise ValueError("a slice of a wide matrix must be one unbroken run")
    return float(places.start), len(places)
