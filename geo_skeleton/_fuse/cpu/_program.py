"""A formula recorded for fixed matrix sizes and dtype, and the plan that tells its kernel what to work on."""

from collections.abc import Callable, Sequence
from typing import Any

from torch import Tensor

from ..trace import Graph, Node, Traced, ancestors

#: The first words of a plan. `taken` and `doubted` are counters that the threads share. `items` is
#: the address of the item numbers to work on, or 0 for all, and `doubts` of room for those to redo.
HEADER = ("taken", "doubted", "count", "items", "doubts", "chunk", "rows", "axes")

_REGISTER_BYTES = 32


class Program:
    def __init__(
        self,
        formula: Callable[..., Sequence[Any]],
        shapes: Sequence[tuple[int | None, int]],
        stored_bytes: int,
        working_bytes: int,
        alone: bool,
        careful: bool,
    ) -> None:
        """A shape whose rows are None has the long axis. An item that comes `alone` gets a single lane."""
        graph = Graph(careful)
        self.inputs = [_argument(graph, number, *shape) for number, shape in enumerate(shapes)]
        self.outputs: Sequence[Traced] = formula(*self.inputs)
        self.doubt = graph.doubt
        self.doubts = isinstance(self.doubt, Node)
        self.nodes = ancestors([self.doubt, *(entry for out in self.outputs for entry in out.entries.flat)])
        self.stored_bytes, self.working_bytes = stored_bytes, working_bytes
        # Short formulas on small matrices wait on each result in turn, so more registers are free.
        brief = len(self.nodes) < 600 and all(argument.long is None for argument in self.inputs)
        scalar = all(out.entries.size == 1 for out in self.outputs)
        self.lanes = 1 if alone else (16 if scalar else 8) if brief else _REGISTER_BYTES // working_bytes

    def describe(self) -> str:
        """Text that is equal for two programs only if their kernels are."""
        nodes = [(node.index, node.op, node.data, node.args) for node in self.nodes]
        outputs = [(out.long, out.entries.tolist()) for out in self.outputs]
        inputs = [argument.shape for argument in self.inputs]
        return repr((inputs, nodes, outputs, self.doubt, self.stored_bytes, self.working_bytes, self.lanes))

    def cost(self, rows: int) -> int:
        """Roughly the arithmetic steps for one item."""
        moved = [m.entries.size * (1 if m.long is None else rows) for m in (*self.inputs, *self.outputs)]
        return sum(moved) + sum(rows if node.per_row else 8**node.depth for node in self.nodes)

    @staticmethod
    def plan(batch: Sequence[int], inputs: Sequence[Tensor], ranks: Sequence[int]) -> tuple[int, list[int]]:
        """The number of batch axes, and the words that follow the header and the operands' addresses.

        They are each input's row stride, then a size and each input's stride for every batch axis:
        the outermost, then the others from the innermost outward. Axes that can be are merged.
        """
        full = [x.expand((*batch, *x.shape[x.dim() - rank :])) for x, rank in zip(inputs, ranks, strict=True)]
        axes: list[list[int]] = []
        for axis in reversed(range(len(batch))):
            strides = [x.stride(axis) for x in full]
            if axes and strides == [axes[-1][0] * stride for stride in axes[-1][1:]]:
                axes[-1][0] *= batch[axis]
            elif batch[axis] > 1:
                axes.append([batch[axis], *strides])
        outermost = axes.pop() if axes else [1] + [0] * len(inputs)
        row_strides = [x.stride(-2) if rank else 0 for x, rank in zip(inputs, ranks, strict=True)]
        return 1 + len(axes), [*row_strides, *outermost, *(word for axis in axes for word in axis)]


def _argument(graph: Graph, number: int, rows: int | None, columns: int) -> Traced:
    if rows is None:
        return Traced(graph, [[graph.node("row_entry", data=(number, j)) for j in range(columns)]], long=0)
    entries = [[graph.node("entry", data=(number, i, j)) for j in range(columns)] for i in range(rows)]
    return Traced(graph, entries)
