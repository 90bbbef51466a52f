"""LLVM code for a scalar graph, with one item in each SIMD lane."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir

from ..trace import Node, Scalar, ancestors, loop_parts
from ._builder import BIT, I32, INT, POINTER, Builder
from ._program import HEADER, Program
from ._schedule import schedule

_ARITHMETIC = {"add": "fadd", "sub": "fsub", "mul": "fmul", "div": "fdiv"}
_LOGIC = {"and": "and_", "or": "or_", "not": "not_", "neg": "fneg"}
_CONDITIONS = ("<", "<=", "==", "and", "or", "not")
_INTRINSICS = {"abs": "fabs", "sqrt": "sqrt", "sin": "sin", "cos": "cos", "exp": "exp"}


def emit(program: Program, symbol: str) -> str:
    """A module with ``void symbol(int64 *plan)``, which any number of threads may call together."""
    return str(_Emitter(program, symbol).module)


class _Loop(NamedTuple):
    state: list[Any]
    tape: Any = None
    turns: Any = None


class _Emitter(Builder):
    def __init__(self, program: Program, symbol: str) -> None:
        super().__init__(symbol)
        self.program, self.lanes = program, program.lanes
        self.stored = ir.DoubleType() if program.stored_bytes == 8 else ir.FloatType()
        self.real = ir.DoubleType() if program.working_bytes == 8 else ir.FloatType()
        self.vector, self.mask = ir.VectorType(self.real, self.lanes), ir.VectorType(BIT, self.lanes)
        self.unwound = {node.args[0] for node in program.nodes if node.op == "unwind"}
        self.passes, self.slots = schedule(program)
        self.header = {name: self.read(self.plan(i)) for i, name in enumerate(HEADER)}
        self.share_out()

    def plan(self, index: Any) -> Any:
        return self.at(self.function.args[0], INT(index) if isinstance(index, int) else index, INT)

    def splat(self, integer: Any) -> Any:
        one = self.b.insert_element(self.vector(None), self.b.sitofp(integer, self.real), I32(0))
        return self.shuffle(one, one, [0] * self.lanes)

    # Items.

    def share_out(self) -> None:
        """Each thread takes chunks of items until none is left."""
        b, header = self.b, self.header
        width = self.lanes * self.program.working_bytes
        size = b.add(b.mul(header["rows"], INT(len(self.slots) * width)), INT(64))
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
            rows, columns = output.entries.shape
            size = b.mul(INT(rows) if output.long is None else self.header["rows"], INT(columns))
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

    def prefetch(self) -> None:
        """While a pass works on scratch memory, fetch part of what the next lanes will likely need."""
        b = self.b
        for operand, matrix in enumerate([*self.program.inputs, *self.program.outputs]):
            if matrix.long is not None:
                share, stride = self.lanes * matrix.shape[-1], self.row_strides[operand]
                ahead = b.add(b.mul(self.header["rows"], stride), b.mul(self.row, INT(share)))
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

    def store(self, operand: int, row: Any, entries: Sequence[Scalar]) -> None:
        columns = [self.value(entry) for entry in entries]
        if self.stored != self.real:
            columns = [self.b.fptrunc(column, ir.VectorType(self.stored, self.lanes)) for column in columns]
        addresses = self.row_addresses(operand, row)
        for span in _spans(len(columns)):
            for address, part in zip(addresses, self.transpose(columns[span.start : span.stop]), strict=True):
                self.b.store(part, self.at(address, INT(span.start), self.stored), self.program.stored_bytes)

    # Arithmetic.

    def compute(self) -> None:
        nodes = [node for node in self.program.nodes if not node.per_row and not node.depth]
        outputs = list(enumerate(self.program.outputs, len(self.program.inputs)))
        for level, (totals, row_nodes) in enumerate(self.passes):
            for node in nodes:
                if node.level == level and node.op != "total":
                    self.values[node] = self.evaluate(node)
            last = level == len(self.passes) - 1
            stores = [(n, out.entries[0]) for n, out in outputs if last and out.long is not None]
            if totals or stores:
                self.pass_over_rows(level, totals, row_nodes, stores)
        for operand, output in outputs:
            for row, entries in enumerate(output.entries if output.long is None else ()):
                self.store(operand, INT(row), entries)

    def pass_over_rows(self, level: int, totals: list[Node], nodes: list[Node], stores: list[Any]) -> None:
        b = self.b
        sums = [self.variable(self.value(0.0)) for _ in totals]
        with self.count(INT(0), self.header["rows"]) as self.row:
            kept = self.at(self.scratch, b.mul(self.row, INT(len(self.slots))), self.vector)
            if level == 1:
                self.prefetch()
            for node in nodes:
                slot, written = self.slots.get(node, (0, -1))
                if 0 <= written < level:
                    kind = self.mask if node.op in _CONDITIONS else self.vector
                    self.values[node] = self.read(self.at(kept, INT(slot), self.vector), kind, 4)
                else:
                    self.values[node] = self.evaluate(node)
                    if written == level:
                        b.store(self.values[node], self.at(kept, INT(slot), self.vector), 4)
            for cell, node in zip(sums, totals, strict=True):
                b.store(b.fadd(b.load(cell), self.value(node.args[0]), flags=["contract"]), cell)
            for operand, entries in stores:
                self.store(operand, self.row, entries)
        self.values.update({node: b.load(cell) for cell, node in zip(sums, totals, strict=True)})

    def value(self, scalar: Scalar) -> Any:
        if isinstance(scalar, Node):
            return self.values[scalar]
        if isinstance(scalar, bool):
            return self.mask([BIT(scalar)] * self.lanes)
        with np.errstate(all="ignore"):  # as on tensors, what float32 cannot hold is infinite or zero
            rounded = np.array(scalar, f"f{self.program.working_bytes}").item()
        return self.vector([self.real(rounded)] * self.lanes)

    def evaluate(self, node: Node) -> Any:
        b, op = self.b, node.op
        if op in ("loop", "unwind"):
            return self.loop(node) if op == "loop" else self.unwind(node)
        args = [self.value(arg) for arg in node.args]
        if op in _ARITHMETIC:
            return getattr(b, _ARITHMETIC[op])(*args, flags=["contract"])
        if op in _LOGIC:
            return getattr(b, _LOGIC[op])(*args)
        if op in _INTRINSICS:
            name = f"llvm.{_INTRINSICS[op]}.v{self.lanes}f{8 * self.program.working_bytes}"
            return self.call(name, self.vector, *args)
        match op:
            case "<" | "<=" | "==":
                return b.fcmp_ordered(op, *args)
            case "constant":
                return self.value(node.data)
            case "select":
                return b.select(*args)
            case "detach" | "atan2":
                return args[-1]
            case "result":
                return args[0].state[node.data]
            case "entry":
                return self.load(node.data[0], INT(node.data[1]), node.data[2])
            case "row_entry":
                return self.load(node.data[0], self.row, node.data[1])
            case "row_number":
                return self.splat(self.row)
            case "row_count":
                return self.splat(self.header["rows"])
        raise NotImplementedError(op)

    def turn(self, loop: Node, cells: list[Any], live: Any, also: Sequence[Scalar] = ()) -> None:
        """A lane that has finished keeps its state, so no item's result depends on its neighbours."""
        _, carries, stepped = loop_parts(loop)
        self.values.update({carry: self.b.load(cell) for carry, cell in zip(carries, cells, strict=True)})
        for inner in ancestors([*also, *stepped], stop=lambda node: node.depth <= loop.depth):
            if inner.depth == loop.depth + 1 and inner.op != "carry":
                self.values[inner] = self.evaluate(inner)
        for cell, old, new in zip(cells, carries, stepped, strict=True):
            self.b.store(self.b.select(live, self.value(new), self.value(old)), cell)

    def loop(self, node: Node) -> _Loop:
        b, more = self.b, node.args[0]
        cells = [self.variable(self.value(value)) for value in loop_parts(node)[0]]
        running, turns = self.variable(self.value(True)), self.variable(INT(0))
        # What a backward pass needs of each turn: the lanes still running, and the state.
        record = ir.LiteralStructType([self.mask, *[self.vector] * len(cells)])
        tape = self.room(record, node.data) if node in self.unwound else None
        with self.repeat() as go_on_if:
            live, done = b.load(running), b.load(turns)
            for field, cell in enumerate([running, *cells] if tape else ()):
                b.store(b.load(cell), b.gep(tape, [done, I32(field)]))
            self.turn(node, cells, live, also=[more])
            live, done = b.and_(live, self.value(more)), b.add(done, INT(1))
            b.store(live, running)
            b.store(done, turns)
            go_on_if(b.and_(self.any_lane(live), b.icmp_signed("<", done, INT(node.data))))
        return _Loop([b.load(cell) for cell in cells], tape, b.load(turns))

    def unwind(self, node: Node) -> _Loop:
        b, forward = self.b, self.value(node.args[0])
        cells = [self.variable(self.value(value)) for value in loop_parts(node)[0]]
        carries = loop_parts(node.args[0])[1]  # type: ignore[arg-type]
        with self.count(INT(0), forward.turns) as undone:
            turn = b.sub(b.sub(forward.turns, INT(1)), undone)
            live, *state = (b.load(b.gep(forward.tape, [turn, I32(n)])) for n in range(1 + len(carries)))
            self.values.update(zip(carries, state, strict=True))
            self.turn(node, cells, live)
        return _Loop([b.load(cell) for cell in cells])


def _spans(columns: int) -> Iterator[range]:
    """Cut a row into runs of 4, 2 and 1 entries, which move whole."""
    start = 0
    for length in (4, 2, 1):
        while columns - start >= length:
            yield range(start, start + length)
            start += length
