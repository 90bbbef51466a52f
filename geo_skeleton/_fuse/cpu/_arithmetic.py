"""Code for a graph's primitives and loops, on one number in each lane."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from llvmlite import ir

from ..trace import Node, Scalar, ancestors, loop_parts, may_overflow
from ._builder import INT
from ._items import Items
from ._program import Program

_ARITHMETIC = {"add": "fadd", "sub": "fsub", "mul": "fmul", "div": "fdiv"}
_LOGIC = {"and": "and_", "or": "or_", "not": "not_", "neg": "fneg"}
_CONDITIONS = ("<", "<=", "==", "signbit", "and", "or", "not")
_INTRINSICS = {"abs": "fabs", "sqrt": "sqrt", "sin": "sin", "cos": "cos", "exp": "exp"}


class _Loop(NamedTuple):
    cells: list[Any]
    tape: Any = None
    turns: Any = None


class Arithmetic(Items):
    def __init__(self, program: Program, symbol: str) -> None:
        super().__init__(program, symbol)
        self.unwound = {node.args[0] for node in program.nodes if node.op == "unwind"}

    def kind(self, node: Node) -> Any:
        return self.mask if node.op in _CONDITIONS else self.vector

    def evaluate(self, node: Node) -> Any:
        match node.op:
            case "loop":
                return self.loop(node)
            case "unwind":
                return self.unwind(node)
            case "result":
                return self.content(self.value(node.args[0]).cells[node.data])
        return self.primitive(node, [self.value(arg) for arg in node.args])

    def primitive(self, node: Node, args: list[Any]) -> Any:
        b, op = self.b, node.op
        if may_overflow(node):
            # A tiny divisor and all that it divides are first scaled up, which rounds nothing.
            tiny = b.fcmp_ordered("<", self.intrinsic("fabs", args[1]), self.value(2.0**-100))
            gain = b.select(tiny, self.value(2.0**64), self.value(1.0))
            inverse = b.fdiv(args[0], b.fmul(args[1], gain))
            self.values[node, "gain"], self.values[node, "inverse"] = gain, inverse
            return b.fmul(inverse, gain)
        for factor, other in zip(node.args, reversed(args), strict=True) if op == "mul" else ():
            if (factor, "gain") in self.values:
                args = [b.fmul(other, self.values[factor, "gain"]), self.values[factor, "inverse"]]
                break
        if op in _ARITHMETIC:
            return getattr(b, _ARITHMETIC[op])(*args, flags=["contract"])
        if op in _LOGIC:
            return getattr(b, _LOGIC[op])(*args)
        if op in _INTRINSICS:
            return self.intrinsic(_INTRINSICS[op], *args)
        match op:
            case "<" | "<=" | "==":
                return b.fcmp_ordered(op, *args)
            case "signbit":
                bits = ir.VectorType(ir.IntType(8 * self.program.working_bytes), self.lanes)
                return b.icmp_signed("<", b.bitcast(args[0], bits), bits(None))
            case "constant":
                return self.value(node.data)
            case "select":
                return b.select(*args)
            case "detach" | "atan2":
                return args[-1]
            case "row_count":
                return self.splat(self.header["rows"])
        raise NotImplementedError(op)

    def intrinsic(self, name: str, x: Any) -> Any:
        return self.call(f"llvm.{name}.v{self.lanes}f{8 * self.program.working_bytes}", self.vector, x)

    # Each part of a loop's state lives in a cell.

    def cell(self, carry: Node, start: Scalar) -> Any:
        return self.variable(self.value(start))

    def content(self, cell: Any) -> Any:
        return self.b.load(cell)

    def update(self, loop: Node, cells: list[Any], live: Any) -> None:
        for cell, old, new in zip(cells, *loop_parts(loop)[1:], strict=True):
            if old.shape == (1, 1):
                self.b.store(self.b.select(live, self.value(new), self.value(old)), cell)

    def size(self, carry: Node) -> int:
        return 1

    def save(self, carry: Node, cell: Any, tape: list[int], turn: Any) -> None:
        self.b.store(self.b.load(cell), self.address(tape, turn), 4)

    def restore(self, carry: Node, tape: list[int], turn: Any) -> Any:
        return self.read(self.address(tape, turn), self.vector, 4)

    def body(self, loop: Node, nodes: list[Node], roots: Sequence[Scalar]) -> None:
        for node in nodes:
            self.values[node] = self.evaluate(node)

    def turn(self, loop: Node, cells: list[Any], live: Any, also: Sequence[Scalar] = ()) -> None:
        """A lane that has finished keeps its state, so no item's result depends on its neighbours."""
        _, carries, stepped = loop_parts(loop)
        self.values.update({carry: self.content(cell) for carry, cell in zip(carries, cells, strict=True)})
        inner = ancestors([*also, *stepped], stop=lambda node: node.depth <= loop.depth)
        self.body(
            loop, [n for n in inner if n.depth == loop.depth + 1 and n.op != "carry"], [*also, *stepped]
        )
        self.update(loop, cells, live)

    def loop(self, node: Node) -> _Loop:
        b, more, (start, carries, _) = self.b, node.args[0], loop_parts(node)
        cells = list(map(self.cell, carries, start))
        running, turns = self.variable(self.value(True)), self.variable(INT(0))
        # What a backward pass needs of each turn: the lanes still running, and the state.
        sizes = [1, *map(self.size, carries)] if node in self.unwound else []
        tapes = [self.reserve(size * node.data) for size in sizes]
        with self.repeat() as go_on_if:
            live, done = b.load(running), b.load(turns)
            if tapes:
                b.store(live, self.address(tapes[0], done), 4)
                for carry, cell, tape in zip(carries, cells, tapes[1:], strict=True):
                    self.save(carry, cell, tape, done)
            self.turn(node, cells, live, also=[more])
            live, done = b.and_(live, self.value(more)), b.add(done, INT(1))
            b.store(live, running)
            b.store(done, turns)
            go_on_if(b.and_(self.any_lane(live), b.icmp_signed("<", done, INT(node.data))))
        return _Loop(cells, tapes, b.load(turns))

    def unwind(self, node: Node) -> _Loop:
        b, forward, (start, carries, _) = self.b, self.value(node.args[0]), loop_parts(node)
        cells = list(map(self.cell, carries, start))
        taped = loop_parts(node.args[0])[1]  # type: ignore[arg-type]
        with self.count(INT(0), forward.turns) as undone:
            turn = b.sub(b.sub(forward.turns, INT(1)), undone)
            for carry, tape in zip(taped, forward.tape[1:], strict=True):
                self.values[carry] = self.restore(carry, tape, turn)
            self.turn(node, cells, self.read(self.address(forward.tape[0], turn), self.mask, 4))
        return _Loop(cells)
