"""Loops, variables and shuffles on top of llvmlite's instruction builder."""

from collections import ChainMap
from collections.abc import Collection, Iterator, MutableMapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from llvmlite import ir

INT, I32, BIT, POINTER = ir.IntType(64), ir.IntType(32), ir.IntType(1), ir.PointerType()


class Builder:
    """Builds one function of one pointer."""

    def __init__(self, symbol: str) -> None:
        self.module = ir.Module()
        self.function = ir.Function(self.module, ir.FunctionType(ir.VoidType(), [POINTER]), symbol)
        self.function.attributes.add("nounwind")
        self.b = ir.IRBuilder(self.function.append_basic_block())
        #: What has been computed so far. Entries made inside a loop end with it.
        self.values: MutableMapping[Any, Any] = {}

    def at(self, pointer: Any, index: Any, element: Any) -> Any:
        return self.b.gep(pointer, [index], source_etype=element)

    def read(self, pointer: Any, kind: Any = INT, align: int = 8) -> Any:
        return self.b.load(pointer, typ=kind, align=align)

    def call(self, name: str, returns: Any, *args: Any) -> Any:
        if name not in self.module.globals:
            ir.Function(self.module, ir.FunctionType(returns, [arg.type for arg in args]), name)
        return self.b.call(self.module.globals[name], args)

    def room(self, kind: Any, count: int | None = None) -> Any:
        with self.b.goto_entry_block():
            self.b.position_at_start(self.b.block)
            return self.b.alloca(kind, count)

    def constant(self, value: Any) -> Any:
        """The address of a value that is kept with the code."""
        kept = ir.GlobalVariable(self.module, value.type, self.module.get_unique_name("constant"))
        kept.linkage, kept.global_constant, kept.initializer = "private", True, value
        return kept

    def variable(self, start: Any) -> Any:
        cell = self.room(start.type)
        self.b.store(start, cell)
        return cell

    def smaller(self, a: Any, b: Any) -> Any:
        return self.b.select(self.b.icmp_signed("<", a, b), a, b)

    def shuffle(self, a: Any, b: Any, picks: Collection[int]) -> Any:
        return self.b.shuffle_vector(a, b, ir.VectorType(I32, len(picks))([I32(int(p)) for p in picks]))

    def any_lane(self, mask: Any) -> Any:
        bits = ir.IntType(mask.type.count)
        return self.b.icmp_unsigned("!=", self.b.bitcast(mask, bits), bits(0))

    @contextmanager
    def count(self, start: Any, stop: Any, step: int = 1) -> Iterator[Any]:
        counter = self.variable(start)
        with self.repeat() as go_on_if:
            index = self.b.load(counter)
            go_on_if(self.b.icmp_signed("<", index, stop))
            yield index
            self.b.store(self.b.add(index, INT(step)), counter)

    @contextmanager
    def repeat(self) -> Iterator[Any]:
        top, end = self.function.append_basic_block(), self.function.append_basic_block()

        def go_on_if(condition: Any) -> None:
            body = self.function.append_basic_block()
            self.b.cbranch(condition, body, end)
            self.b.position_at_end(body)

        self.b.branch(top)
        self.b.position_at_end(top)
        outer, self.values = self.values, ChainMap({}, self.values)
        yield go_on_if
        self.values = outer
        self.b.branch(top)
        self.b.position_at_end(end)

    def transpose(self, vectors: list[Any]) -> list[Any]:
        count, length = len(vectors), vectors[0].type.count
        if (count, length) == (4, 8):
            # LLVM does not find these eight shuffles, which stay inside each half of a register.
            singles, doubles = np.array([0, 8, 1, 9, 4, 12, 5, 13]), np.array([0, 1, 8, 9, 4, 5, 12, 13])
            a, b, c, d = vectors
            mixed = [(self.shuffle(a, b, singles + o), self.shuffle(c, d, singles + o)) for o in (0, 2)]
            rows = [self.shuffle(top, bottom, doubles + o) for top, bottom in mixed for o in (0, 2)]
            return [self.shuffle(row, row, range(half, half + 4)) for half in (0, 4) for row in rows]
        while len(vectors) > 1:
            pairs = zip(vectors[::2], [*vectors[1::2], vectors[-1]], strict=False)
            vectors = [self.shuffle(a, b, range(2 * a.type.count)) for a, b in pairs]
        return [self.shuffle(vectors[0], vectors[0], range(j, count * length, length)) for j in range(length)]
