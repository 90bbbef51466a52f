"""Reverse-mode differentiation of a scalar graph."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from ._graph import Node, Scalar, ancestors, apply, loop_parts, loop_results, select, total
from ._traced import Traced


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


def _pull_back(
    seeds: Sequence[tuple[Scalar, Scalar, bool]], leaves: Sequence[Node], depth: int = 0
) -> list[Scalar]:
    """Gradients at the leaves, through the nodes at one depth of loops.

    A seed is a result, its cotangent, and whether it stands in every row.
    """
    results = [result for result, _, _ in seeds]
    nodes = ancestors(results, stop=lambda node: node.op == "detach" or node.depth < depth)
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
        if node not in active or node.depth != depth or not node.args or node.op == "result":
            continue
        shares: Iterable[tuple[Scalar, Scalar]] = ()
        if node.op == "loop":
            shares = _unwind(node, [gradient(result) for result in loop_results(node)], active)
        elif (g := gradient(node)) != 0:
            shares = zip(node.args, _RULES[node.op](g, node, *node.args), strict=True)
        for arg, share in shares:
            if arg in active:
                sent[arg, node.per_row] += share
    return [gradient(leaf) for leaf in leaves]


def _unwind(loop: Node, cotangents: list[Scalar], active: set[Node]) -> Iterable[tuple[Scalar, Scalar]]:
    """A second loop runs the turns backward. It gathers shares for the start and for what the body reads."""
    if all(cotangent == 0 for cotangent in cotangents):
        return ()
    start, carries, stepped = loop_parts(loop)
    body = ancestors(stepped, stop=lambda node: node.depth <= loop.depth)
    used = {*stepped, *(arg for node in body for arg in node.args)}
    read = sorted((node for node in active & used if node.depth <= loop.depth), key=lambda node: node.index)

    def turn(state: list[Node]) -> tuple[Scalar, list[Scalar]]:
        seeds = [(value, seed, False) for value, seed in zip(stepped, state, strict=False)]
        shares = _pull_back(seeds, [*carries, *read], loop.depth + 1)
        sums = [0.0] * len(carries) + state[len(carries) :]
        return loop, [before + share for before, share in zip(sums, shares, strict=True)]

    shares = loop.graph.loop("unwind", [*cotangents, *[0.0] * len(read)], turn, None)
    return zip([*start, *read], shares, strict=True)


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
