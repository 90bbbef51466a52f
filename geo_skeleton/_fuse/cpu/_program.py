"""A formula recorded for fixed matrix sizes and dtype, and the plan that tells its kernel what to work on."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from ..trace import Graph, Node, Rolled, Traced, ancestors

#: The first words of a plan. `taken` and `doubted` are counters that the threads share. `items` is
#: the address of the item numbers to work on, or 0 for all, and `doubts` of room for those to redo.
HEADER = ("taken", "doubted", "count", "items", "doubts", "chunk", "rows", "axes")

_REGISTER_BYTES = 64 if torch.backends.cpu.get_cpu_capability() == "AVX512" else 32


class Program:
    def __init__(
        self,
        formula: Callable[..., Sequence[Any]],
        shapes: Sequence[tuple[int | None, int]],
        stored_bytes: int,
        working_bytes: int,
        alone: bool,
        careful: bool,
        rolled: bool = False,
        pinned: bool = False,
    ) -> None:
        """A shape whose rows are None has the long axis. An item that comes `alone` gets a single lane.

        A `pinned` program leaves out the guards for extreme numbers. They would change which products
        LLVM fuses with sums, and so the last bit of ordinary results.
        """
        graph, self.rolled = Graph(careful, rolled, guarded=not pinned), rolled
        kind = Rolled if rolled else Traced
        self.inputs = [kind.argument(graph, number, shape) for number, shape in enumerate(shapes)]
        self.outputs: Sequence[Traced] = formula(*self.inputs)
        self.doubt, self.pinned = graph.doubt, pinned
        self.doubts = isinstance(self.doubt, Node)
        self.nodes = ancestors([self.doubt, *(entry for out in self.outputs for entry in out.entries.flat)])
        self.stored_bytes, self.working_bytes = stored_bytes, working_bytes
        # Short formulas on small matrices wait on each result in turn, so more registers are free.
        brief = (
            not rolled and len(self.nodes) < 600 and all(argument.long is None for argument in self.inputs)
        )
        scalar = all(out.entries.size == 1 for out in self.outputs)
        register = (32 if pinned else _REGISTER_BYTES) // working_bytes
        self.lanes = 1 if alone else (16 if scalar else 8) if brief else register

    def describe(self) -> str:
        """Text that is equal for two programs only if their kernels are."""
        nodes = [(node.index, node.op, node.data, node.shape, node.args) for node in self.nodes]
        outputs = [(out.shape, out.entries.tolist()) for out in self.outputs]
        inputs = [argument.shape for argument in self.inputs]
        widths = self.stored_bytes, self.working_bytes, self.lanes
        return repr((inputs, nodes, outputs, self.doubt, self.rolled, self.pinned, widths))

    def cost(self, rows: int) -> int:
        """Roughly the arithmetic steps for one item."""

        def size(shape: Sequence[int | None]) -> int:
            return math.prod(rows if length is None else length for length in shape)

        moved = sum(size(matrix.shape) for matrix in (*self.inputs, *self.outputs))
        return moved + sum(size(node.shape) * 8**node.depth for node in self.nodes)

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
