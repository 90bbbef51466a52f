"""The kernels of one operation, for fixed matrix sizes and dtype."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from .._operation import Operation
from ..cpu import Program
from . import _triton
from ._emit import AXES, emit

#: Lines of source that compile in under ten seconds.
_LONGEST = 10_000


class Kernels:
    """A quick kernel that marks the items in doubt and a careful one that redoes them, or one alone.

    Raises:
        NotImplementedError: The formula is too long, or has a step that no kernel here can take.
    """

    def __init__(
        self,
        operation: Operation,
        matrices: Sequence[tuple[int | None, int]],
        stored_bytes: int,
        working_bytes: int,
        team: int,
    ) -> None:
        def record(careful: bool) -> Program:
            program = Program(operation.results, matrices, stored_bytes, working_bytes, False, careful)
            if len(program.nodes) > _LONGEST:
                raise NotImplementedError("the formula is too long")
            return program

        def lines(*sources: str) -> int:
            return sum(source.count("\n") for source in sources)

        quick = record(careful=False)
        self.team, self.sources = team, [emit(quick, team, redo=False)]
        if quick.doubts:
            careful = record(careful=True)
            self.sources.append(emit(careful, team, redo=True))
            # Where care adds little, a second launch costs more than it saves.
            if lines(self.sources[1]) < 1.2 * lines(self.sources[0]) or lines(*self.sources) > _LONGEST:
                self.sources = [emit(careful, team, redo=False)]
        if lines(*self.sources) > _LONGEST:
            raise NotImplementedError("the formula is too long")
        self.functions = [_triton.jit(source) for source in self.sources]

    def run(self, operands: Sequence[Tensor], integers: Sequence[int], redo_all: bool = False) -> None:
        """The careful kernel is always queued, since only the device knows whether any item needs it."""
        marks = operands[0].new_empty(integers[0], dtype=torch.int8)
        if redo_all:
            marks.fill_(1)
        for function in self.functions[-1:] if redo_all else self.functions:
            _triton.start(function, [*operands, marks], integers, self.team)


def layout(
    batch: Sequence[int], rows: int, inputs: Sequence[Tensor], ranks: Sequence[int]
) -> list[int] | None:
    """A kernel's integer arguments, or None if the batch has too many axes that cannot be merged."""
    count, words = Program.plan(batch, inputs, ranks)
    if count > AXES:
        return None
    step = 1 + len(inputs)
    outermost, *inner = (words[start : start + step] for start in range(len(inputs), len(words), step))
    sizes, *strides = zip(*inner, *[[1] + [0] * len(inputs)] * (AXES - count), outermost, strict=True)
    each_input = [stride for n, along_batch in enumerate(strides) for stride in (words[n], *along_batch)]
    return [math.prod(batch), rows, *sizes[:-1], *each_input]
