"""Code for a graph of scalars: straight arithmetic between passes over the rows."""

from itertools import count
from typing import Any

from ..trace import Node, may_overflow
from ._arithmetic import Arithmetic
from ._builder import INT
from ._schedule import schedule


class Unrolled(Arithmetic):
    def compute(self) -> None:
        passes, self.written = schedule(self.program)
        slot = count()
        #: For each row value that a later pass needs, where its parts are kept.
        self.slots = {node: dict(zip(_parts(node), slot, strict=False)) for node in self.written}
        self.width = next(slot)
        self.kept = self.reserve(per_row=self.width)
        nodes = [node for node in self.program.nodes if not node.per_row and not node.depth]
        outputs = list(enumerate(self.program.outputs, len(self.program.inputs)))
        for level, (totals, row_nodes) in enumerate(passes):
            for node in nodes:
                if node.level == level and node.op != "total":
                    self.values[node] = self.evaluate(node)
            last = level == len(passes) - 1
            stores = [(n, out.entries[0]) for n, out in outputs if last and out.long is not None]
            if totals or stores:
                self.pass_over_rows(level, totals, row_nodes, stores)
        for operand, output in outputs:
            for row, entries in enumerate(output.entries if output.long is None else ()):
                self.store(operand, INT(row), list(map(self.value, entries)))

    def pass_over_rows(self, level: int, totals: list[Node], nodes: list[Node], stores: list[Any]) -> None:
        b = self.b
        sums = [self.variable(self.value(0.0)) for _ in totals]
        with self.count(INT(0), self.header["rows"]) as self.row:
            kept = self.address(self.kept, b.mul(self.row, INT(self.width)))
            if level == 1:
                self.prefetch(self.row)
            for node in nodes:
                written = self.written.get(node, level)
                if written >= level:
                    self.values[node] = self.evaluate(node)
                for part, slot in self.slots.get(node, {}).items():
                    if written < level:
                        self.values[part] = self.read(
                            self.at(kept, INT(slot), self.vector), self.kind(node), 4
                        )
                    elif written == level:
                        b.store(self.values[part], self.at(kept, INT(slot), self.vector), 4)
            for cell, node in zip(sums, totals, strict=True):
                b.store(b.fadd(b.load(cell), self.value(node.args[0]), flags=["contract"]), cell)
            for operand, entries in stores:
                self.store(operand, self.row, list(map(self.value, entries)))
        self.values.update({node: b.load(cell) for cell, node in zip(sums, totals, strict=True)})

    def evaluate(self, node: Node) -> Any:
        match node.op:
            case "entry":
                return self.load(node.data[0], INT(node.data[1]), node.data[2])
            case "row_entry":
                return self.load(node.data[0], self.row, node.data[1])
            case "row_number":
                return self.splat(self.row)
        return super().evaluate(node)


def _parts(node: Node) -> list[Any]:
    return [node, (node, "gain"), (node, "inverse")] if may_overflow(node) else [node]
