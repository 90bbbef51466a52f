"""Passes over the rows of the long axis.

Sums that do not wait on each other share a pass. Row values that a later pass needs are kept in
scratch memory, lanes side by side.
"""

from ..trace import Node, ancestors
from ._program import Program


def _is_cheap(node: Node) -> bool:
    """Whether redoing a node costs less than keeping it: one quick step from another row value."""
    rows = [arg for arg in node.args if isinstance(arg, Node) and arg.per_row]
    return len(rows) == 1 and node.op in ("add", "sub", "mul", "neg", "detach", "<", "<=", "==")


def schedule(program: Program) -> tuple[list[tuple[list[Node], list[Node]]], dict[Node, int]]:
    """For each pass, its sums and row values. For each kept value, the pass that computes it."""
    last = max((node.level for node in program.nodes), default=0)
    passes = []
    slots: dict[Node, int] = {}
    known: dict[Node, int] = {}

    def redo(node: Node) -> bool:
        if node not in known:
            return True
        source = [arg for arg in node.args if isinstance(arg, Node) and arg.per_row]
        return node not in slots and _is_cheap(node) and source[0] in slots

    for level in range(last + 1):
        totals = [node for node in program.nodes if node.op == "total" and node.level == level + 1]
        roots = [node.args[0] for node in totals]
        if level == last:
            roots = [entry for out in program.outputs if out.long is not None for entry in out.entries[0]]
        fresh = ancestors(roots, stop=lambda node: not node.per_row or not redo(node))
        wanted = {*roots, *(arg for node in fresh for arg in node.args)}.difference(fresh)
        reused = [node for node in known if node in wanted]
        for node in reused:
            slots.setdefault(node, known[node])
        known |= {node: level for node in fresh if node not in known}
        passes.append((totals, [*reused, *fresh]))
    return passes, slots
