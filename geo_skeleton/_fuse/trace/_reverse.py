"""Reverse-mode differentiation of a graph."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from ._graph import Node, Scalar, Shape, ancestors, apply, loop_parts, loop_results, select
from ._matrices import summed
from ._rules import STEADY, shares
from ._traced import Traced

#: A value, a cotangent for it, and the shape that this fills.
Seed = tuple[Scalar, Scalar, Shape]


def _pull_back(seeds: Sequence[Seed], leaves: Sequence[Node], depth: int = 0) -> list[Scalar]:
    """Gradients at the leaves, through the nodes at one depth of loops."""
    results = [result for result, _, _ in seeds]
    nodes = ancestors(results, stop=lambda node: node.op == "detach" or node.depth < depth)
    active = set(leaves)
    for node in nodes:
        if not active.isdisjoint(node.args):
            active.add(node)

    # What the rows send to a value that they share is gathered apart, and summed in one pass.
    sent: dict[Scalar, dict[Shape, Scalar]] = defaultdict(lambda: defaultdict(float))
    for result, cotangent, extent in seeds:
        sent[result][extent] += cotangent

    def gradient(node: Node) -> Scalar:
        return sum((summed(node.graph, g, extent, node.shape) for extent, g in sent[node].items()), 0.0)

    for node in reversed(nodes):
        if node not in active or node.depth != depth or not node.args or node.op == "result":
            continue
        onward: Iterable[Seed] = ()
        if node.op == "loop":
            onward = _unwind(node, [gradient(result) for result in loop_results(node)], active)
        elif (g := gradient(node)) != 0:
            onward = shares(node, g)
        for arg, share, extent in onward:
            if arg in active:
                sent[arg][extent] += share
    return [gradient(leaf) for leaf in leaves]


def _unwind(loop: Node, cotangents: list[Scalar], active: set[Node]) -> Iterable[Seed]:
    """A second loop runs the turns backward. It gathers shares for the start and for what the body reads."""
    if all(cotangent == 0 for cotangent in cotangents):
        return ()
    start, carries, stepped = loop_parts(loop)
    body = ancestors(stepped, stop=lambda node: node.depth <= loop.depth)
    used = {*stepped, *(arg for node in body for arg in node.args)}
    outer = (node for node in active & used if node.depth <= loop.depth and node.op not in STEADY)
    read = sorted(outer, key=lambda node: node.index)
    shapes = [node.shape for node in (*carries, *read)]

    def turn(state: list[Node]) -> tuple[Scalar, list[Scalar]]:
        seeds = list(zip(stepped, state, shapes, strict=False))
        gradients = _pull_back(seeds, [*carries, *read], loop.depth + 1)
        sums = [0.0] * len(carries) + state[len(carries) :]
        return loop, [before + share for before, share in zip(sums, gradients, strict=True)]

    gathered = loop.graph.loop("unwind", [*cotangents, *[0.0] * len(read)], shapes, turn, None)
    return zip([*start, *read], gathered, shapes, strict=True)


def traced_gradients(
    results: Sequence[Traced], cotangents: Sequence[Traced], arguments: Sequence[Traced]
) -> list[Traced]:
    graph = results[0].graph
    seeds = [
        (value, seed, cotangent.extent)
        for result, cotangent in zip(results, cotangents, strict=True)
        for value, seed in zip(result.entries.flat, cotangent.entries.flat, strict=True)
    ]
    leaves = [entry for argument in arguments for entry in argument.entries.flat]
    # A long argument may also have been read at a fixed row.
    columns = {leaf.data: leaf for leaf in leaves if leaf.op == "row_entry"}
    fixed = [node for node in graph.nodes.values() if node.op == "entry" and node.data[::2] in columns]
    gradients = dict(zip(leaves + fixed, _pull_back(seeds, leaves + fixed), strict=True))
    for node in fixed:
        at_row = apply("==", graph.node("row_number"), float(node.data[1]))
        gradients[columns[node.data[::2]]] += select(at_row, gradients[node], 0.0)
    return [x.holding([gradients[leaf] for leaf in x.entries.flat]) for x in arguments]
