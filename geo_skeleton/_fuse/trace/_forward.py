"""Forward-mode differentiation of a graph."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import compress
from typing import Any

from ._graph import Node, Scalar, ancestors, divisor, loop_parts, loop_results
from ._rules import STEADY, tangent
from ._traced import Traced

#: A value and its tangent. A loop is recorded anew to carry tangents, and so is all that uses it.
Pair = tuple[Scalar, Scalar]


def _push(roots: Sequence[Scalar], known: dict[Any, Pair], depth: int) -> list[Pair]:
    """The pairs of the roots, through the nodes at one depth of loops."""

    def pair(value: Scalar) -> Pair:
        return known.get(value, (value, 0.0))

    for node in ancestors(roots, stop=lambda node: node.depth < depth):
        if node.depth != depth or not node.args or node.op == "result":
            continue
        if node.op == "loop":
            if any(pair(read) != (read, 0.0) for read in ancestors([node]) if read.depth <= depth):
                known.update(zip(loop_results(node), _loop(node, known), strict=True))
            continue
        values = [pair(arg)[0] for arg in node.args]
        fresh = node.graph.node(node.op, *values, data=node.data, shape=node.shape)
        known[node] = fresh, _tangent(node, fresh, pair)
    return [pair(root) for root in roots]


def _tangent(node: Node, fresh: Node, pair: Callable[[Scalar], Pair]) -> Scalar:
    tangents = [pair(arg)[1] for arg in node.args]
    if node.op in STEADY or all(t == 0 for t in tangents):
        return 0.0
    for factor, other in zip(node.args, reversed(tangents), strict=True) if node.op == "mul" else ():
        if (below := divisor(factor)) is not None:  # the reciprocal's own tangent would overflow sooner
            return (other - fresh * pair(below)[1]) * pair(factor)[0]
    return tangent(fresh, tangents)


def _loop(loop: Node, known: dict[Any, Pair]) -> list[Pair]:
    """The state gains a tangent for each of its parts that ever moves."""
    start, carries, stepped = loop_parts(loop)
    values, tangents = zip(*(known.get(value, (value, 0.0)) for value in start), strict=True)
    reached = [t != 0 for t in tangents]

    def paired(moving: list[bool], state: list[Node]) -> list[Pair]:
        extra = iter(state[len(carries) :])
        return [(value, next(extra) if moves else 0.0) for value, moves in zip(state, moving, strict=False)]

    def turn(moving: list[bool], state: list[Node]) -> tuple[Scalar, list[Scalar]]:
        inside = known | dict(zip(carries, paired(moving, state), strict=True))
        (more, _), *pairs = _push([loop.args[0], *stepped], inside, loop.depth + 1)
        reached[:] = [moves or t != 0 for moves, (_, t) in zip(moving, pairs, strict=True)]
        return more, [*(value for value, _ in pairs), *(t for _, t in compress(pairs, moving))]

    while True:
        moving = reached[:]
        shapes = [carry.shape for carry in (*carries, *compress(carries, moving))]
        first = [*values, *compress(tangents, moving)]
        results = loop.graph.loop("loop", first, shapes, partial(turn, moving), loop.data)
        if reached == moving:
            return paired(moving, results)


def traced_tangents(
    results: Sequence[Traced], arguments: Sequence[Traced], directions: Sequence[Traced]
) -> list[Traced]:
    """The derivatives of the results, as the arguments move in these directions."""
    graph = results[0].graph
    known: dict[Any, Pair] = {}
    for argument, direction in zip(arguments, directions, strict=True):
        pairs = [(argument, direction)]
        if argument.long is not None and not graph.rolled:  # it may also have been read at its first row
            pairs.append((argument[..., :1, :], direction[..., :1, :]))
        known |= {a: (a, t) for x, d in pairs for a, t in zip(x.entries.flat, d.entries.flat, strict=True)}
    entries = [entry for result in results for entry in result.entries.flat]
    (graph.doubt, _), *pushed = _push([graph.doubt, *entries], known, 0)
    tangents = (t for _, t in pushed)
    return [result.holding([next(tangents) for _ in result.entries.flat]) for result in results]
