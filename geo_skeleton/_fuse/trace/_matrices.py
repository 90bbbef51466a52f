"""The nodes of a rolled graph that move or combine whole matrices.

An operand may be narrower than it is said to be, and is then broadcast.
"""

from typing import Any

import numpy as np

from ._graph import Graph, Node, Scalar, Shape, shape_of, total


def table(graph: Graph, numbers: Any) -> Scalar:
    if numbers.size == 1:
        return float(numbers.item())
    return graph.node("table", data=tuple(map(tuple, numbers.tolist())), shape=numbers.shape)


def numbers_of(a: Scalar) -> Any:
    """The entries of a table, or None."""
    return np.array(a.data) if isinstance(a, Node) and a.op == "table" else None


def transpose(a: Scalar) -> Scalar:
    if not isinstance(a, Node) or a.shape == (1, 1):
        return a
    if a.op == "table":
        return table(a.graph, numbers_of(a).T)
    return a.args[0] if a.op == "transpose" else a.graph.node("transpose", a, shape=a.shape[::-1])


def product(graph: Graph, a: Scalar, b: Scalar, inner: int | None, shape: Shape) -> Scalar:
    if a == 0 or b == 0:
        return 0.0
    if inner == 1:
        return a * b
    for factor, other in ((a, b), (b, a)):
        if inner and np.array_equal(numbers_of(factor), np.eye(inner)):
            return other
    if shape[1] is None:
        return transpose(product(graph, transpose(b), transpose(a), inner, shape[::-1]))
    return graph.node("product", a, b, data=inner, shape=shape)


def summed(graph: Graph, a: Scalar, extent: Shape, shape: Shape) -> Scalar:
    """The sum of a matrix of some `extent`, over the axes on which `shape` is 1."""
    rows, columns = (length if kept != 1 else 1 for length, kept in zip(extent, shape, strict=True))
    if a == 0 or (rows, columns) == extent:
        return a
    return graph.node("sum", a, data=extent, shape=(rows, columns)) if graph.rolled else total(graph, a)


def take(a: Scalar, extent: Shape, i: Scalar, j: Scalar, shape: Shape) -> Scalar:
    """The block of some `shape` that starts at row i and column j."""
    if not isinstance(a, Node) or shape == extent or shape_of(a) == (1, 1):
        return a
    if a.op == "table" and a.shape == extent and not isinstance(i, Node) and not isinstance(j, Node):
        return table(a.graph, numbers_of(a)[int(i) :, int(j) :][: shape[0], : shape[1]])
    return a.graph.node("take", a, i, j, data=extent, shape=shape)


def put(graph: Graph, a: Scalar, i: Scalar, j: Scalar, block: Scalar, extent: Shape, shape: Shape) -> Scalar:
    """A matrix of some `shape`, with a block of some `extent` written at row i and column j."""
    return 0.0 if a == block == 0 else graph.node("put", a, i, j, block, data=extent, shape=shape)
