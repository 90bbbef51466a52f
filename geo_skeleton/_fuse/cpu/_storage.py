"""Which matrices of a rolled graph are written to memory, and what each step reads."""

from collections import defaultdict
from collections.abc import Iterable

from ..trace import Node, Scalar, ancestors
from ._program import Program

#: Any entry of these is found with no more work than reading it.
_VIEWS = ("transpose", "take", "table", "row_number", "neg", "detach")
_STEPS = ("argument", "product", "sum", "put", "turn", "loop", "unwind", "carry", "result")


def unstored(program: Program) -> set[Node]:
    """The matrices whose entries are worked out where they are used: views, and links of entrywise chains."""
    users: dict[Scalar, list[Node | None]] = defaultdict(list)
    for node in program.nodes:
        for arg in node.args:
            users[arg].append(node)
    for output in program.outputs:
        users[output.entries.item()].append(None)
    links: set[Node] = set()
    views: set[Node] = set()
    for node in reversed(program.nodes):
        if node.shape == (1, 1) or node.op in _STEPS:
            continue
        user, *others = users[node]
        if user and not others and user.depth == node.depth and user not in views:
            entrywise = user.op not in _STEPS and user.shape == node.shape
            if entrywise or (user.op, user.data) == ("sum", node.shape):
                links.add(node)
                continue
        if node.op in _VIEWS:
            views.add(node)
    return links | views


def sources(values: Iterable[Scalar], depth: int, unstored: set[Node]) -> set[Node]:
    """The stored nodes, at most `depth` loops deep, that are read to find these values."""

    def stored(node: Scalar) -> bool:
        return isinstance(node, Node) and node.depth <= depth and node not in unstored

    values = list(values)
    reached = [*values, *(arg for node in ancestors(values, stop=stored) for arg in node.args)]
    return {node for node in reached if isinstance(node, Node) and stored(node)}
