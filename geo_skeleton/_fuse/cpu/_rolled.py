"""Code for a graph of whole matrices: loops over their entries, which lie in scratch memory."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir

from ..trace import Node, Scalar, Shape, loop_parts
from ._arithmetic import Arithmetic
from ._builder import I32, INT
from ._storage import sources, unstored

_ZERO = INT(0)


class _Buffer(NamedTuple):
    place: list[int]
    shape: Shape
    kind: Any
    #: The number of vectors before it, at that place.
    skip: Any = _ZERO


def _pitch(columns: int) -> int:
    """With a power of two between its entries, a column would crowd a few sets of the cache."""
    return columns + (columns % 8 == 0)


class RolledLoops(Arithmetic):
    def compute(self) -> None:
        self.unstored, self.spare = unstored(self.program), defaultdict(list)  # type: ignore[var-annotated]
        results = [output.entries.item() for output in self.program.outputs]
        self.run([node for node in self.program.nodes if not node.depth], results, 0, [])
        for operand, output in enumerate(self.program.outputs, len(self.program.inputs)):
            with self.along(output.shape[0]) as i:
                self.store(
                    operand, i, [self.entry(output.entries.item(), i, INT(j)) for j in range(output.shape[1])]
                )

    def run(self, nodes: list[Node], roots: Sequence[Scalar], depth: int, mutable: Sequence[Node]) -> None:
        """A buffer is reused after the last step that reads it, or by that step if it works in place."""
        steps = {
            node: sources(node.args, depth, self.unstored) for node in nodes if node not in self.unstored
        }
        last = {source: node for node, reads in steps.items() for source in reads}
        own = {*steps, *mutable} - sources(roots, depth, self.unstored)
        borrowed = [self.values[node] for node in mutable]
        for node, reads in steps.items():
            done = sorted(
                (n for n in reads & own if last[n] is node and n.shape != (1, 1)), key=lambda n: n.index
            )
            if node.op in ("put", "turn") and node.shape != (1, 1):
                base, *rest = node.args
                if (
                    base in done
                    and base.shape == node.shape
                    and base not in sources(rest, depth, self.unstored)
                ):
                    done.remove(base)
                    self.values[node] = self.values[base]
                else:
                    self.values[node] = self.copy(base, node.shape)
                self.alter(node, self.values[node])
            else:
                self.values[node] = self.evaluate(node)
            for source in done:
                if not any(self.values[source] is buffer for buffer in borrowed):
                    self.spare[source.shape].append(self.values[source].place)

    # Buffers.

    def buffer(self, shape: Shape, kind: Any = None) -> _Buffer:
        rows, columns = shape
        if self.spare[shape]:
            place = self.spare[shape].pop()
        elif columns is None:
            place = self.reserve(per_row=rows)
        else:
            place = (
                self.reserve(per_row=_pitch(columns))
                if rows is None
                else self.reserve(rows * _pitch(columns))
            )
        return _Buffer(place, shape, kind or self.vector)

    def pointer(self, buffer: _Buffer, i: Any, j: Any) -> Any:
        columns = buffer.shape[1]
        pitch = self.length(columns and _pitch(columns))
        return self.address(buffer.place, self.b.add(self.b.add(self.b.mul(i, pitch), j), buffer.skip))

    def get(self, buffer: _Buffer, i: Any, j: Any) -> Any:
        return self.read(self.pointer(buffer, i, j), buffer.kind, 4)

    def set(self, buffer: _Buffer, i: Any, j: Any, value: Any) -> None:
        self.b.store(value, self.pointer(buffer, i, j), 4)

    def along(self, length: int | None) -> Any:
        return nullcontext(_ZERO) if length == 1 else self.count(_ZERO, self.length(length))

    @contextmanager
    def over(self, shape: Shape) -> Iterator[tuple[Any, Any]]:
        with self.along(shape[0]) as i, self.along(shape[1]) as j:
            yield i, j

    def fill(self, buffer: _Buffer, entry: Callable[[Any, Any], Any]) -> _Buffer:
        with self.over(buffer.shape) as (i, j):
            value = entry(i, j)
            self.set(buffer, i, j, value)
        return buffer._replace(kind=value.type)

    def copy(self, a: Scalar, shape: Shape) -> _Buffer:
        return self.fill(self.buffer(shape), lambda i, j: self.entry(a, i, j))

    # Entries.

    def index(self, place: Scalar) -> Any:
        if not isinstance(place, Node):
            return INT(int(place))
        return self.b.fptosi(self.b.extract_element(self.value(place), I32(0)), INT)

    def entry(self, a: Scalar, i: Any, j: Any) -> Any:
        if not isinstance(a, Node) or a.shape == (1, 1):
            return self.value(a)
        i, j = _ZERO if a.shape[0] == 1 else i, _ZERO if a.shape[1] == 1 else j
        return self.worked_out(a, i, j) if a in self.unstored else self.get(self.values[a], i, j)

    def worked_out(self, node: Node, i: Any, j: Any) -> Any:
        b = self.b
        match node.op:
            case "transpose":
                return self.entry(node.args[0], j, i)
            case "take":
                a, top, left = node.args
                return self.entry(a, b.add(i, self.index(top)), b.add(j, self.index(left)))
            case "table":
                numbers = np.array(node.data, f"f{self.program.working_bytes}").ravel().tolist()
                kept = self.constant(ir.ArrayType(self.real, len(numbers))(numbers))
                place = b.gep(kept, [_ZERO, b.add(b.mul(i, INT(node.shape[1])), j)])
                return self.splat(b.load(place))
            case "row_number":
                return self.splat(i)
        return self.primitive(node, [self.entry(arg, i, j) for arg in node.args])

    # Steps.

    def evaluate(self, node: Node) -> Any:
        if node.op in ("loop", "unwind", "result"):
            return super().evaluate(node)
        if node.shape == (1, 1) and node.op not in ("argument", "product", "sum"):
            return self.value(node.args[-1]) if node.op == "put" else self.worked_out(node, _ZERO, _ZERO)
        result = self.buffer(node.shape)
        match node.op:
            case "argument":
                with self.along(node.shape[0]) as i:
                    for j in range(node.shape[1]):
                        self.set(result, i, INT(j), self.load(node.data, i, j))
            case "product":
                self.multiply(node, result)
            case "sum":
                self.fill(result, lambda i, j: self.summed(node, i, j))
            case _:
                return self.fill(result, lambda i, j: self.worked_out(node, i, j))
        return self.get(result, _ZERO, _ZERO) if node.shape == (1, 1) else result

    def sums(self, length: int | None, count: int, terms: Callable[[Any], list[Any]]) -> list[Any]:
        """That many sums along an axis, side by side."""
        b, cells = self.b, [self.variable(self.value(0.0)) for _ in range(count)]
        with self.along(length) as place:
            for cell, term in zip(cells, terms(place), strict=True):
                b.store(b.fadd(b.load(cell), term, flags=["contract"]), cell)
        return [b.load(cell) for cell in cells]

    def summed(self, node: Node, i: Any, j: Any) -> Any:
        b = self.b
        rows, columns = (
            length if kept == 1 else 1 for length, kept in zip(node.data, node.shape, strict=True)
        )

        def row(down: Any) -> list[Any]:
            return self.sums(
                columns, 1, lambda across: [self.entry(node.args[0], b.add(i, down), b.add(j, across))]
            )

        return self.sums(rows, 1, row)[0]

    def multiply(self, node: Node, result: _Buffer) -> None:
        """A few neighbours in a row at a time. The last few may overlap those before them."""
        b, (left, right), (rows, columns) = self.b, node.args, node.shape
        blocks = -(-columns // 6)
        width = -(-columns // blocks)
        with self.over((blocks, rows)) as (block, i):
            first = self.smaller(b.mul(block, INT(width)), INT(columns - width))
            places = [b.add(first, INT(n)) for n in range(width)]

            def terms(n: Any) -> list[Any]:
                factor = self.entry(left, i, n)
                return [b.fmul(factor, self.entry(right, n, j), flags=["contract"]) for j in places]

            for j, value in zip(places, self.sums(node.data, width, terms), strict=True):
                self.set(result, i, j, value)

    def alter(self, node: Node, buffer: _Buffer) -> None:
        b, first, second = self.b, self.index(node.args[1]), self.index(node.args[2])
        if node.op == "put":
            with self.over(node.data) as (i, j):
                self.set(buffer, b.add(first, i), b.add(second, j), self.entry(node.args[3], i, j))
            return
        (cos, sin), rows = map(self.value, node.args[3:]), node.data
        for n in map(INT, range(node.shape[rows])):
            here, there = ((line, n) if rows else (n, line) for line in (first, second))
            u, v = self.get(buffer, *here), self.get(buffer, *there)
            cos_u, sin_v, sin_u, cos_v = (
                b.fmul(*pair, flags=["contract"]) for pair in ((cos, u), (sin, v), (sin, u), (cos, v))
            )
            self.set(buffer, *here, b.fsub(cos_u, sin_v, flags=["contract"]))
            self.set(buffer, *there, b.fadd(sin_u, cos_v, flags=["contract"]))

    # The cell of a matrix in a loop's state is a buffer.

    def cell(self, carry: Node, start: Scalar) -> Any:
        return super().cell(carry, start) if carry.shape == (1, 1) else self.copy(start, carry.shape)

    def content(self, cell: Any) -> Any:
        return cell if isinstance(cell, _Buffer) else super().content(cell)

    def body(self, loop: Node, nodes: list[Node], roots: Sequence[Scalar]) -> None:
        # If no lane stops early, none needs its old state.
        self.run(nodes, roots, loop.depth + 1, loop_parts(loop)[1] if loop.args[0] is True else [])

    def update(self, loop: Node, cells: list[Any], live: Any) -> None:
        super().update(loop, cells, live)
        moves = []
        for cell, new in zip(cells, loop_parts(loop)[2], strict=True):
            if isinstance(cell, _Buffer) and self.values.get(new) is not cell:
                reads = [self.values[node] for node in sources([new], loop.depth + 1, self.unstored)]
                clash = any(buffer is other for buffer in reads for other in cells)
                moves.append((cell, new, self.copy(new, cell.shape) if clash else None))
        for cell, new, aside in moves:
            with self.over(cell.shape) as (i, j):
                value = self.get(aside, i, j) if aside else self.entry(new, i, j)
                kept = value if loop.args[0] is True else self.b.select(live, value, self.get(cell, i, j))
                self.set(cell, i, j, kept)

    def save(self, carry: Node, cell: Any, tape: list[int], turn: Any) -> None:
        if carry.shape == (1, 1):
            super().save(carry, cell, tape, turn)
        else:
            self.fill(self.restore(carry, tape, turn), lambda i, j: self.get(cell, i, j))

    def restore(self, carry: Node, tape: list[int], turn: Any) -> Any:
        if carry.shape == (1, 1):
            return super().restore(carry, tape, turn)
        return _Buffer(tape, carry.shape, self.vector, self.b.mul(turn, INT(self.size(carry))))

    def size(self, carry: Node) -> int:
        return carry.shape[0] * _pitch(carry.shape[1])
