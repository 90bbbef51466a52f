"""Reverse-mode differentiation of a scalar graph."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from .graph import Node, Scalar, ancestors, apply, select, total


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


def pull_back(seeds: Sequence[tuple[Scalar, Scalar, bool]], leaves: Sequence[Node]) -> list[Scalar]:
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
