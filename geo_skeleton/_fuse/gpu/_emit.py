"""Source for a scalar graph in Gluon, the dialect of Triton in which a kernel names its own layout.

Every value is a tile with one entry to a thread. Down the tile go items, and across it goes the
team of threads that shares an item's rows. All of a team do its m×m algebra alike, so only sums
over rows pass between threads. Plain Triton finds the same layout, but its search grows faster
than the square of a kernel's length.
"""

from collections import ChainMap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..cpu import Program
from ..trace import Node, Scalar, ancestors, loop_parts, may_overflow

#: The batch axes of every kernel. A smaller batch has axes of length 1.
AXES = 3
#: Items and rows are counted in 32 bits, which saves registers. Offsets have 64.
MOST = 2**31 - 64

_FLOAT64 = {
    "add": "{} + {}",
    "sub": "{} - {}",
    "mul": "{} * {}",
    "div": "{} / {}",
    "abs": "gl.abs({})",
    "sqrt": "gl.sqrt({})",
    "sin": "gl.sin({})",
    "cos": "gl.cos({})",
    "exp": "gl.exp({})",
    "signbit": "{}.to(gl.int64, bitcast=True) < 0",
    "<": "{} < {}",
    "<=": "{} <= {}",
    "==": "{} == {}",
    "and": "{} & {}",
    "or": "{} | {}",
    "not": "~{}",
    "select": "gl.where({}, {}, {})",
}
# In float32, Triton's plain division, root and exponential are approximations.
_FLOAT32 = _FLOAT64 | {
    "div": "gl.div_rn({}, {})",
    "sqrt": "gl.sqrt_rn({})",
    "signbit": "{}.to(gl.int32, bitcast=True) < 0",
    "exp": "gl.exp({}.to(gl.float64)).to(gl.float32)",
}


def emit(program: Program, team: int, redo: bool) -> str:
    """The function ``kernel``. A kernel that doubts marks items, and one that redoes takes only those.

    Its arguments are the inputs, the outputs and the marks; the numbers of items and of rows; the
    lengths of the inner batch axes, innermost first; each input's strides along its rows and
    along every batch axis; and ``ITEMS``, the height of a tile.
    """
    return _Emitter(program, team, redo).source


class _Emitter:
    def __init__(self, program: Program, team: int, redo: bool) -> None:
        self.program, self.team = program, team
        self.stored, self.real = (f"gl.float{8 * n}" for n in (program.stored_bytes, program.working_bytes))
        self.forms = _FLOAT64 if program.working_bytes == 8 else _FLOAT32
        self.lines: list[str] = []
        self.constants: dict[str, str] = {}
        #: The variable that holds each node. Entries made inside a block end with it.
        self.names: ChainMap[Node, Any] = ChainMap()
        self.locate()
        if redo:
            self.write("mine = mine & (gl.load(marks + item) != 0)")
            with self.block(f"if {_any('mine')}"):
                self.compute()
        else:
            self.compute()
        start = [
            f"TILE: gl.constexpr = gl.BlockedLayout([1, 1], [ITEMS, {team}], [1, 1], [1, 0])",
            *(f"{name} = {value}" for value, name in self.constants.items()),
        ]
        head = f"def kernel({', '.join(self.parameters())}):"
        self.source = "\n".join([head, *(f"    {line}" for line in start), *self.lines, ""])

    def parameters(self) -> list[str]:
        inputs, outputs = range(len(self.program.inputs)), range(len(self.program.outputs))
        pointers = [*(f"in{n}" for n in inputs), *(f"out{n}" for n in outputs)]
        lengths = ["count", "rows", *(f"size{axis}" for axis in range(AXES - 1))]
        strides = [f"stride{n}_{axis}" for n in inputs for axis in ("row", *range(AXES))]
        return [
            *(f"{name}: gl.pointer_type({self.stored})" for name in pointers),
            "marks: gl.pointer_type(gl.int8)",
            *(f"{name}: gl.int32" for name in lengths),
            *(f"{name}: gl.int64" for name in strides),
            "ITEMS: gl.constexpr",
        ]

    # Text.

    def write(self, line: str) -> None:
        self.lines.append("    " * len(self.names.maps) + line)

    def let(self, expression: str) -> str:
        name = f"v{len(self.lines)}"
        self.write(f"{name} = {expression}")
        return name

    @contextmanager
    def block(self, head: str) -> Iterator[None]:
        self.write(f"{head}:")
        self.names = self.names.new_child()
        yield
        self.names = self.names.parents

    def constant(self, literal: Any, kind: str) -> str:
        tile = f"gl.full([ITEMS, {self.team}], {literal}, {kind}, TILE)"
        return self.constants.setdefault(tile, f"c{len(self.constants)}")

    def value(self, scalar: Scalar) -> Any:
        if isinstance(scalar, Node):
            return self.names[scalar]
        if isinstance(scalar, bool):
            return self.constant(int(scalar), "gl.int1")
        with np.errstate(all="ignore"):  # as on tensors, what float32 cannot hold is infinite or zero
            rounded = np.array(scalar, f"f{self.program.working_bytes}").item()
        name = self.constant(rounded if np.isfinite(rounded) else f"float('{rounded}')", self.real)
        return f"({name} * {self.value(-1.0)})" if str(rounded) == "-0.0" else name

    # Items and rows. Spare threads repeat the last of each, so no load needs a mask.

    def locate(self) -> None:
        zero = self.constant(0, "gl.int32")
        self.write(f"member = {zero} + gl.arange(0, {self.team}, gl.SliceLayout(0, TILE))[None, :]")
        self.write(f"item = {zero} + gl.arange(0, ITEMS, gl.SliceLayout(1, TILE))[:, None]")
        self.write("item += gl.program_id(0) * ITEMS")
        self.write("mine = item < count")
        self.write("item = gl.minimum(item, count - 1)")
        rest, indices = "item", []
        for axis in range(AXES - 1):
            indices.append(self.let(f"{rest} % size{axis}"))
            rest = self.let(f"{rest} // size{axis}")
        for n in range(len(self.program.inputs)):
            offset = " + ".join(f"{index} * stride{n}_{axis}" for axis, index in enumerate([*indices, rest]))
            self.write(f"matrix{n} = in{n} + ({offset})")

    def compute(self) -> None:
        program = self.program
        totals = [node for node in program.nodes if node.op == "total"]
        for level in sorted({node.level for node in totals}):
            self.sum_over_rows([node for node in totals if node.level == level])
        leader = self.let("mine & (member == 0)")
        if program.doubts:
            self.know([program.doubt], "mine")
            self.write(f"gl.store(marks + item, {self.value(program.doubt)}.to(gl.int8), {leader})")
        for n, output in enumerate(program.outputs):
            if output.long is None:
                self.know(list(output.entries.flat), "mine")
                self.store(n, "item.to(gl.int64)", list(output.entries.flat), leader)
        long = {n: list(out.entries.flat) for n, out in enumerate(program.outputs) if out.long is not None}
        if long:
            with self.pass_over_rows([entry for entries in long.values() for entry in entries]):
                for n, entries in long.items():
                    self.store(n, "(item.to(gl.int64) * rows + row)", entries, "mine & inside")

    def store(self, output: int, place: str, entries: Sequence[Scalar], mask: str) -> None:
        start = self.let(f"out{output} + {place} * {len(entries)}")
        for n, entry in enumerate(entries):
            self.write(f"gl.store({start} + {n}, {self.value(entry)}.to({self.stored}), {mask})")

    @contextmanager
    def pass_over_rows(self, wanted: Sequence[Scalar]) -> Iterator[None]:
        """Each pass works out its row values afresh, which costs less than a trip to memory."""
        self.know(wanted, "mine")
        with self.block(f"for first in range(0, rows, {self.team})"):
            self.write("inside = first + member < rows")
            self.write("row = gl.minimum(first + member, rows - 1)")
            nodes = ancestors(wanted, stop=lambda node: not node.per_row)
            for n in sorted({node.data[0] for node in nodes if node.op == "row_entry"}):
                self.write(f"row{n} = matrix{n} + row * stride{n}_row")
            for node in nodes:
                self.names[node] = self.evaluate(node, "mine")
            yield

    def sum_over_rows(self, totals: Sequence[Node]) -> None:
        sums = [self.let(self.value(0.0)) for _ in totals]
        with self.pass_over_rows([node.args[0] for node in totals]):
            for name, node in zip(sums, totals, strict=True):
                self.write(f"{name} = gl.where(inside, {name} + {self.value(node.args[0])}, {name})")
        for name, node in zip(sums, totals, strict=True):
            self.names[node] = self.let(f"gl.broadcast(gl.sum({name}, 1)[:, None], {name})[0]")

    # Arithmetic. `active` names the items whose values matter, and no loop waits for another.

    def know(self, wanted: Sequence[Scalar], active: str, depth: int = 0) -> None:
        """Work out what these need of an item at this depth of loops. Late is best: it frees registers."""
        for node in ancestors(wanted, stop=lambda node: node in self.names):
            if node.depth == depth and not node.per_row:
                self.names[node] = self.evaluate(node, active)

    def evaluate(self, node: Node, active: str) -> Any:
        if node.op in ("loop", "unwind"):
            limit = node.data if node.op == "loop" else self.value(node.args[0])[1]
            return self.repeat(node, limit, active)
        args = [self.value(arg) for arg in node.args]
        for factor, other in zip(node.args, reversed(args), strict=True) if node.op == "mul" else ():
            if isinstance(factor, Node) and may_overflow(factor):  # so its reciprocal will not do
                return self.let(self.forms["div"].format(other, self.value(factor.args[1])))
        if node.op in self.forms:
            return self.let(self.forms[node.op].format(*args))
        match node.op:
            case "neg":  # Triton's minus subtracts from zero, which loses the sign of a zero
                return self.let(f"{args[0]} * {self.value(-1.0)}")
            case "constant":
                return self.value(node.data)
            case "detach" | "atan2":
                return args[-1]
            case "result":
                return args[0][0][node.data]
            case "entry" | "row_entry":
                n, column = node.data[0], node.data[-1]
                row = f"row{n}" if node.per_row else f"matrix{n} + {node.data[1]} * stride{n}_row"
                return self.let(f"gl.load({row} + {column}).to({self.real})")
            case "row_number":
                return self.let(f"row.to({self.real})")
            case "row_count":
                return self.let(f"{self.value(0.0)} + rows.to({self.real})")
        raise NotImplementedError(node.op)

    def repeat(self, loop: Node, limit: Any, active: str) -> tuple[list[str], Any]:
        """Each item's state after at most `limit` turns, and the turns that it took."""
        start, _, stepped = loop_parts(loop)
        state = [self.let(self.value(value)) for value in start]
        more = True if loop.op == "unwind" else loop.args[0]
        if _forward(loop).args[0] is True:  # every item takes every turn
            turn = f"turn{len(self.lines)}"
            with self.block(f"for {turn} in range({limit})"):
                self.turn(loop, state, f"{limit} - {turn}", stepped, active)
                self.write(f"{', '.join(state)} = {', '.join(map(self.value, stepped))}")
            return state, limit
        zero, one = (self.constant(n, "gl.int32") for n in (0, 1))
        left, taken = self.let(f"gl.where({active}, {limit}, {zero})"), self.let(zero)
        with self.block(f"while {_any(f'({left} > {zero})')}"):
            live = self.let(f"{left} > {zero}")
            self.turn(loop, state, left, [more, *stepped], live)
            self.write(f"{left} = gl.where({self.value(more)}, {left} - {one}, {zero})")
            self.write(f"{taken} += {live}.to(gl.int32)")
            pairs = zip(map(self.value, stepped), state, strict=True)
            after = [f"gl.where({live}, {new}, {old})" for new, old in pairs]
            self.write(f"{', '.join(state)} = {', '.join(after)}")
        return state, taken

    def turn(self, loop: Node, state: list[str], left: str, wanted: Sequence[Scalar], active: str) -> None:
        """A backward turn first replays the forward loop up to that turn.

        That takes time quadratic in the turns, where a tape would take up to 60 kB an item.
        """
        if loop.op == "unwind":
            before, _ = self.repeat(_forward(loop), f"{left} - 1", active)
            self.names.update(zip(loop_parts(_forward(loop))[1], before, strict=True))
        self.names.update(zip(loop_parts(loop)[1], state, strict=True))
        self.know(wanted, active, loop.depth + 1)


def _forward(loop: Node) -> Any:
    return loop.args[0] if loop.op == "unwind" else loop


def _any(mask: str) -> str:
    return f"gl.sum(gl.sum({mask}.to(gl.int32), 1), 0) > 0"
