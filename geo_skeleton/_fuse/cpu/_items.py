"""The frame of a kernel: it takes items from the batch, one to each SIMD lane, and moves their rows."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from llvmlite import ir

from ..trace import Node, Scalar
from ._builder import BIT, I32, INT, POINTER, Builder
from ._program import HEADER, Program


class Items(Builder):
    """A subclass says how to `compute` the results of the items in the lanes."""

    def __init__(self, program: Program, symbol: str) -> None:
        super().__init__(symbol)
        self.program, self.lanes = program, program.lanes
        self.stored = ir.DoubleType() if program.stored_bytes == 8 else ir.FloatType()
        self.real = ir.DoubleType() if program.working_bytes == 8 else ir.FloatType()
        self.vector, self.mask = ir.VectorType(self.real, self.lanes), ir.VectorType(BIT, self.lanes)
        self.header = {name: self.read(self.plan(i)) for i, name in enumerate(HEADER)}
        #: Vectors of scratch memory: a fixed number, and a number for each row.
        self.reserved = [0, 0]

    def compute(self) -> None:
        raise NotImplementedError

    def plan(self, index: Any) -> Any:
        return self.at(self.function.args[0], INT(index) if isinstance(index, int) else index, INT)

    def length(self, axis: int | None) -> Any:
        return self.header["rows"] if axis is None else INT(axis)

    def splat(self, number: Any) -> Any:
        number = self.b.sitofp(number, self.real) if number.type == INT else number
        one = self.b.insert_element(self.vector(None), number, I32(0))
        return self.shuffle(one, one, [0] * self.lanes)

    def value(self, scalar: Scalar) -> Any:
        if isinstance(scalar, Node):
            return self.values[scalar]
        if isinstance(scalar, bool):
            return self.mask([BIT(scalar)] * self.lanes)
        with np.errstate(all="ignore"):  # as on tensors, what float32 cannot hold is infinite or zero
            rounded = np.array(scalar, f"f{self.program.working_bytes}").item()
        return self.vector([self.real(rounded)] * self.lanes)

    def scratch_vectors(self, fixed: Any, per_row: Any) -> Any:
        return self.b.add(fixed, self.b.mul(per_row, self.header["rows"]))

    def reserve(self, fixed: int = 0, per_row: int = 0) -> list[int]:
        """The place of that many more vectors of scratch memory."""
        place, self.reserved = self.reserved, [self.reserved[0] + fixed, self.reserved[1] + per_row]
        return place

    def address(self, place: Sequence[int], index: Any) -> Any:
        return self.at(
            self.at(self.scratch, self.scratch_vectors(*map(INT, place)), self.vector), index, self.vector
        )

    def share_out(self) -> ir.Module:
        """Each thread takes chunks of items until none is left."""
        b, header = self.b, self.header
        # These are known only once the rest is written.
        needs = [self.constant(INT(0)) for _ in self.reserved]
        vectors = self.scratch_vectors(*map(self.read, needs))
        size = b.add(b.mul(vectors, INT(self.lanes * self.program.working_bytes)), INT(64))
        memory = self.call("malloc", POINTER, size)
        address = b.ptrtoint(memory, INT)
        self.scratch = self.at(memory, b.and_(b.neg(address), INT(63)), ir.IntType(8))
        with b.if_then(b.icmp_unsigned("!=", address, INT(0))), self.repeat() as go_on_if:
            first = b.atomic_rmw("add", self.plan(HEADER.index("taken")), header["chunk"], "monotonic")
            go_on_if(b.icmp_signed("<", first, header["count"]))
            stop = self.smaller(b.add(first, header["chunk"]), header["count"])
            with self.count(first, stop, self.lanes) as start:
                # Spare lanes repeat the last item.
                last = b.sub(stop, INT(1))
                self.locate([self.smaller(b.add(start, INT(lane)), last) for lane in range(self.lanes)])
                self.compute()
                self.report_doubt(b.sub(stop, start))
        self.call("free", ir.VoidType(), memory)
        b.ret_void()
        for need, count in zip(needs, self.reserved, strict=True):
            need.initializer = INT(count)
        return self.module

    def locate(self, positions: list[Any]) -> None:
        """Find each lane's matrices. See `Program.plan` for the layout that this reads."""
        b, program = self.b, self.program
        inputs, operands = len(program.inputs), len(program.inputs) + len(program.outputs)
        cells = [self.variable(position) for position in positions]
        with b.if_then(b.icmp_unsigned("!=", self.header["items"], INT(0))):
            for cell, position in zip(cells, positions, strict=True):
                b.store(self.read(self.at(b.inttoptr(self.header["items"], POINTER), position, INT)), cell)
        self.items = [b.load(cell) for cell in cells]

        offsets = [[self.variable(INT(0)) for _ in cells] for _ in range(inputs)]

        def advance(record: Any, indices: list[Any]) -> None:
            for number, lanes in enumerate(offsets):
                stride = self.read(self.plan(b.add(record, INT(1 + number))))
                for offset, index in zip(lanes, indices, strict=True):
                    b.store(b.add(b.load(offset), b.mul(index, stride)), offset)

        axes = INT(len(HEADER) + operands + inputs)
        with self.count(INT(1), self.header["axes"]) as axis:
            record = b.add(axes, b.mul(axis, INT(1 + inputs)))
            size, rests = self.read(self.plan(record)), [b.load(cell) for cell in cells]
            advance(record, [b.urem(rest, size) for rest in rests])
            for cell, rest in zip(cells, rests, strict=True):
                b.store(b.udiv(rest, size), cell)
        advance(axes, [b.load(cell) for cell in cells])

        starts = [[b.load(offset) for offset in lanes] for lanes in offsets]
        self.row_strides = [self.read(self.plan(len(HEADER) + operands + n)) for n in range(inputs)]
        for output in program.outputs:
            rows, columns = output.shape
            size = b.mul(self.length(rows), INT(columns))
            starts.append([b.mul(item, size) for item in self.items])
            self.row_strides.append(INT(columns))
        bases = [self.read(self.plan(len(HEADER) + number), POINTER) for number in range(operands)]
        self.matrices = [
            [self.at(base, start, self.stored) for start in lanes]
            for base, lanes in zip(bases, starts, strict=True)
        ]

    def report_doubt(self, live_lanes: Any) -> None:
        if not self.program.doubts:
            return
        b, doubt = self.b, self.value(self.program.doubt)
        with b.if_then(self.any_lane(doubt), likely=False):
            for lane, item in enumerate(self.items):
                live = b.icmp_signed("<", INT(lane), live_lanes)
                with b.if_then(b.and_(live, b.extract_element(doubt, I32(lane)))):
                    place = b.atomic_rmw("add", self.plan(HEADER.index("doubted")), INT(1), "monotonic")
                    b.store(item, self.at(b.inttoptr(self.header["doubts"], POINTER), place, INT))

    # Rows move between memory, where an item's entries are adjacent, and lanes.

    def row_addresses(self, operand: int, row: Any) -> list[Any]:
        offset = self.b.mul(row, self.row_strides[operand])
        return [self.at(matrix, offset, self.stored) for matrix in self.matrices[operand]]

    def prefetch(self, row: Any) -> None:
        """While a pass works on scratch memory, fetch part of what the next lanes will likely need."""
        b = self.b
        for operand, matrix in enumerate([*self.program.inputs, *self.program.outputs]):
            if matrix.long is not None:
                share, stride = self.lanes * matrix.shape[-1], self.row_strides[operand]
                ahead = b.add(b.mul(self.header["rows"], stride), b.mul(row, INT(share)))
                for entry in range(0, share, 64 // self.program.stored_bytes):
                    address = self.at(self.matrices[operand][-1], b.add(ahead, INT(entry)), self.stored)
                    self.call("llvm.prefetch.p0", ir.VoidType(), address, I32(0), I32(2), I32(1))

    def load(self, operand: int, row: Any, column: int) -> Any:
        span = next(span for span in _spans(self.program.inputs[operand].shape[-1]) if column in span)
        if len(span) == 1 and column:
            span = range(column - 1, column + 1)  # a lone entry would be gathered one lane at a time
        key = (operand, row.get_reference(), span)
        if key not in self.values:
            kind, align = ir.VectorType(self.stored, len(span)), self.program.stored_bytes
            addresses = [self.at(a, INT(span.start), self.stored) for a in self.row_addresses(operand, row)]
            self.values[key] = self.transpose([self.read(a, kind, align) for a in addresses])
        value = self.values[key][column - span.start]
        return value if self.stored == self.real else self.b.fpext(value, self.vector)

    def store(self, operand: int, row: Any, columns: list[Any]) -> None:
        if self.stored != self.real:
            columns = [self.b.fptrunc(column, ir.VectorType(self.stored, self.lanes)) for column in columns]
        addresses = self.row_addresses(operand, row)
        for span in _spans(len(columns)):
            for address, part in zip(addresses, self.transpose(columns[span.start : span.stop]), strict=True):
                self.b.store(part, self.at(address, INT(span.start), self.stored), self.program.stored_bytes)


def _spans(columns: int) -> Iterator[range]:
    """Cut a row into runs of 4, 2 and 1 entries, which move whole."""
    start = 0
    for length in (4, 2, 1):
        while columns - start >= length:
            yield range(start, start + length)
            start += length
