"""The derivative of each primitive."""

from collections.abc import Callable, Iterable

from ._graph import Node, Scalar, Shape, apply, select
from ._matrices import product, put, summed, take, transpose


def _abs(g: Scalar, size: Node, a: Scalar) -> tuple[Scalar]:
    negative = apply("<", a, 0.0)
    if size.graph.guarded:  # torch takes the sign of NaN as zero
        return (select(negative, -g, select(apply("<", 0.0, a), g, 0.0)),)
    return (select(negative, -g, select(apply("==", a, 0.0), 0.0, g)),)


def _atan2(g: Scalar, angle: Node, y: Scalar, x: Scalar, _: Scalar) -> tuple[Scalar, ...]:
    square = x * x + y * y
    scaled = g * select(angle.graph.guarded and apply("==", square, 0.0), 0.0, 1 / square)
    return scaled * x, -scaled * y, 0.0


#: An entrywise rule takes a factor, the result and the arguments, and gives the factor times each
#: partial derivative. The factor is a cotangent in reverse mode, and a tangent in forward mode.
_ENTRYWISE: dict[str, Callable[..., tuple[Scalar, ...]]] = {
    "add": lambda g, r, a, b: (g, g),
    "sub": lambda g, r, a, b: (g, -g),
    "mul": lambda g, r, a, b: (g * b, g * a),
    "div": lambda g, r, a, b: (g / b, -(g * r) / b),
    "neg": lambda g, r, a: (-g,),
    "abs": _abs,
    "sqrt": lambda g, r, a: (0.5 * g / r,),
    "sin": lambda g, r, a: (g * apply("cos", a),),
    "cos": lambda g, r, a: (-g * apply("sin", a),),
    "exp": lambda g, r, a: (g * r,),
    "atan2": _atan2,
    "select": lambda g, r, c, a, b: (0.0, select(c, g, 0.0), select(c, 0.0, g)),
}
#: What these give carries no derivative.
STEADY = ("detach", "<", "<=", "==", "signbit", "and", "or", "not")


def shares(node: Node, g: Scalar) -> Iterable[tuple[Scalar, Scalar, Shape]]:
    """What a cotangent sends to each argument, and the shape that it fills there."""
    graph, shape, (a, *rest) = node.graph, node.shape, node.args
    match node.op:
        case "total":
            return [(a, g, shape)]
        case "sum":
            return [(a, g, node.data)]
        case "transpose":
            return [(a, transpose(g), shape[::-1])]
        case "product":
            b, left, right = rest[0], (shape[0], node.data), (node.data, shape[1])
            return [
                (a, product(graph, g, transpose(b), shape[1], left), left),
                (b, product(graph, transpose(a), g, shape[0], right), right),
            ]
        case "take":
            i, j = rest
            return [(a, put(graph, 0.0, i, j, g, shape, node.data), node.data)]
        case "put":
            i, j, block = rest
            return [
                (a, put(graph, g, i, j, 0.0, node.data, shape), shape),
                (block, take(g, shape, i, j, node.data), node.data),
            ]
    return zip(node.args, _ENTRYWISE[node.op](g, node, *node.args), [shape] * len(node.args), strict=True)


def tangent(node: Node, tangents: list[Scalar]) -> Scalar:
    """The derivative of a node along those of its arguments."""
    graph, shape, args, first = node.graph, node.shape, node.args, tangents[0]
    match node.op:
        case "total":
            return summed(graph, first, (None, 1), shape)
        case "sum":
            return summed(graph, first, node.data, shape)
        case "transpose":
            return transpose(first)
        case "product":
            pairs = (first, args[1]), (args[0], tangents[1])
            return sum((product(graph, a, b, node.data, shape) for a, b in pairs), 0.0)
        case "take":
            return take(first, node.data, args[1], args[2], shape)
        case "put":
            return put(graph, first, args[1], args[2], tangents[3], node.data, shape)
        case "select":
            return select(args[0], tangents[1], tangents[2])
    return sum((_ENTRYWISE[node.op](t, node, *args)[n] for n, t in enumerate(tangents) if t != 0), 0.0)
