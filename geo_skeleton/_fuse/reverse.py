"""Reverse-mode differentiation of a scalar graph."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from .graph import Node, Scalar, ancestors, apply, select, total
from .traced import Traced


class UntraceableError(Exception):
    """The computation has no kernel and must run on tensors."""


def _atan2(g: Scalar, _: Node, y: Scalar, x: Scalar, __: Scalar) -> tuple[Scalar, ...]:
    scaled = g / (x * x + y * y)
    return scaled * x, -scaled * y, 0.0


# Each rule takes the cotangent, the result and the arguments.
_RULES: dict[str, Callable[..., tuple[Scalar, ...]]] = {
    "add": lambda g, r, a, b: (g, g),
    "sub": lambda g, r, a, b: (g, -g),
    "mul": lambda g, r, a, b: (g * b, g * a),
    "div": lambda g, r, a, b: (g / b, -(g / b) * r),
    "neg": lambda g, r, a: (-g,),
    "abs": lambda g, r, a: (select(apply("<", a, 0.0), -g, select(apply("==", a, 0.0), 0.0, g)),),
    "sqrt": lambda g, r, a: (0.5 * g / r,),
    "sin": lambda g, r, a: (g * apply("cos", a),),
    "cos": lambda g, r, a: (-g * apply("sin", a),),
    "exp": lambda g, r, a: (g * r,),
    "atan2": _atan2,
    "select": lambda g, r, c, a, b: (0.0, select(c, g, 0.0), select(c, 0.0, g)),
    "total": lambda g, r, a: (g,),
}


def _pull_back(seeds: Sequence[tuple[Scalar, Scalar, bool]], leaves: Sequence[Node]) -> list[Scalar]:
    """Gradients at the leaves. A seed is a result, its cotangent, and whether it stands in every row."""
    nodes = ancestors((result for result, _, _ in seeds), stop=lambda node: node.op == "detach")
    active = set(leaves)
    for node in nodes:
        if not active.isdisjoint(node.args):
            active.add(node)

    # What the rows send to a value that they share is gathered apart, and summed in one pass.
    sent: dict[tuple[Scalar, bool], Scalar] = defaultdict(float)
    for result, cotangent, per_row in seeds:
        sent[result, per_row] += cotangent

    def gradient(node: Node) -> Scalar:
        rows = sent[node, True]
        return sent[node, False] + (rows if node.per_row else total(node.graph, rows))

    for node in reversed(nodes):
        if node not in active or not node.args or (g := gradient(node)) == 0:
            continue
        if node.op not in _RULES:
            raise UntraceableError(node.op)
        for arg, share in zip(node.args, _RULES[node.op](g, node, *node.args), strict=True):
            if arg in active:
                sent[arg, node.per_row] += share
    return [gradient(leaf) for leaf in leaves]


def traced_gradients(
    results: Sequence[Traced], cotangents: Sequence[Traced], arguments: Sequence[Traced]
) -> list[Traced]:
    graph = arguments[0].graph
    seeds = [
        (value, seed, cotangent.long is not None)
        for result, cotangent in zip(results, cotangents, strict=True)
        for value, seed in zip(result.entries.flat, cotangent.entries.flat, strict=True)
    ]
    leaves = [entry for argument in arguments for entry in argument.entries.flat]
    # A long argument may also have been read at a fixed row.
    columns = {leaf.data: leaf for leaf in leaves if leaf.per_row}
    fixed = [node for node in graph.nodes.values() if node.op == "entry" and node.data[::2] in columns]
    gradients = dict(zip(leaves + fixed, _pull_back(seeds, leaves + fixed), strict=True))
    for node in fixed:
        at_row = apply("==", graph.node("row_number"), float(node.data[1]))
        gradients[columns[node.data[::2]]] += select(at_row, gradients[node], 0.0)
    return [Traced(graph, np.frompyfunc(gradients.get, 1, 1)(x.entries), x.long) for x in arguments]
