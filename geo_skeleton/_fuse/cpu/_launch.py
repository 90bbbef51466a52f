"""Running a formula's kernels on CPU tensors of one layout."""

import math
import threading
from array import array
from collections.abc import Sequence
from functools import cache, partial
from operator import methodcaller
from typing import Any

import torch
from torch import Tensor

from .._operation import Operation
from .._torch import is_zero_tensor
from ._pages import LARGE, ask_for_huge_pages
from ._program import HEADER, Program
from ._threads import finish_before_forks

# In arithmetic steps: the work that pays for waking a thread, and that a thread takes at a time.
_THREAD_COST, _CHUNK_COST = 150_000, 60_000
_TAKEN, _DOUBTED, _COUNT, _ITEMS, _DOUBTS = map(
    HEADER.index, ("taken", "doubted", "count", "items", "doubts")
)
_OPERANDS = len(HEADER)
#: Up to this many doubts fit at the end of the plan, which saves an allocation.
_FEW = 256
#: Training in float32 magnifies a last bit, so the published studies repeat only while this holds.
PIN_FLOAT32 = True
_compiling = finish_before_forks(threading.RLock())


@cache
def _build(operation: Operation, rolled: bool, pinned: bool, *settings: Any) -> tuple[Program, Any]:
    with _compiling:  # LLVM's start, and the import too, must be neither raced nor cut short by a fork
        from ._native import Kernel

        program = Program(operation.results, *settings, rolled=rolled, pinned=pinned)  # type: ignore[misc]
        return program, Kernel(program)


class Launch:
    """All that calls with equal shapes, strides and dtype have in common."""

    def __init__(self, operation: Operation, tensors: Sequence[Tensor], double: bool) -> None:
        signature, self.itemsize = operation.signature, tensors[0].element_size()
        batch, sizes = signature.bind(tensors)
        count, rows = math.prod(batch), sizes.get("k", 0)
        matrices = tuple(
            (None if core[0] == "k" else sizes[core[0]], sizes[core[1]]) if core else (1, 1)
            for core in signature.inputs
        )
        working, alone = 8 if double else self.itemsize, count == 1 and rows >= 256
        rolled = operation.is_rolled(sizes)
        pinned = PIN_FLOAT32 and self.itemsize == 4 and not rolled
        self.build = partial(_build, operation, rolled, pinned, matrices, self.itemsize, working, alone)
        program, self.kernel = self.build(False)
        shapes = signature.result_shapes(batch, sizes)
        self.large = any(math.prod(shape) * program.stored_bytes >= LARGE for shape in shapes)
        self.copied = [n for n, x in enumerate(tensors) if not _is_readable(x, signature.inputs[n])]
        tensors = self._readable(tensors)
        self.spans = [_span(x) for x in tensors]
        # `empty_like` is the cheapest way to a new tensor.
        like = tensors[0].shape if tensors[0].is_contiguous() else None
        self.makers = [torch.empty_like if s == like else methodcaller("new_empty", size=s) for s in shapes]
        ranks = [len(core) for core in signature.inputs]
        cost = program.cost(rows)
        chunk = program.lanes * (1 + _CHUNK_COST // (program.lanes * cost))
        #: The most items that one thread does alone.
        self.serial = max(chunk, _THREAD_COST // cost)
        axes, layout = program.plan(batch, tensors, ranks)
        header = dict.fromkeys(HEADER, 0) | {"count": count, "chunk": chunk, "rows": rows, "axes": axes}
        self.plan = array("q", [*header.values(), *[0] * (len(tensors) + len(shapes)), *layout])
        self.tail = len(self.plan) * self.plan.itemsize
        self.many_doubts = program.doubts and count > _FEW
        self.plan.extend([0] * count if program.doubts and count <= _FEW else ())

    def run(
        self, tensors: Sequence[Tensor], items: Tensor | None = None, results: list[Tensor] | None = None
    ) -> list[Tensor]:
        """With `items`, only those positions of the flattened batch are computed, into `results`."""
        if self.copied:
            tensors = self._readable(tensors)
        plan, word = self.plan[:], _OPERANDS
        for x in tensors:
            plan[word] = _address(x, self.spans[word - _OPERANDS], self.itemsize)
            word += 1
        if results is None:
            results = []
            for make in self.makers:
                results.append(make(tensors[0]))
        for result in results:
            if self.large:
                ask_for_huge_pages(result)
            plan[word] = result.data_ptr()
            word += 1
        if items is not None:
            plan[_COUNT], plan[_ITEMS] = len(items), items.data_ptr()
        address = plan.buffer_info()[0]
        plan[_DOUBTS] = address + self.tail
        if self.many_doubts:  # room for every item, left untouched so that it costs nothing until it is used
            room = torch.empty(plan[_COUNT], dtype=torch.int64, device="cpu")
            plan[_DOUBTS] = room.data_ptr()
        self._run(self.kernel, plan, address)
        if plan[_DOUBTED]:
            plan[_COUNT], plan[_ITEMS] = plan[_DOUBTED], plan[_DOUBTS]
            plan[_TAKEN] = plan[_DOUBTED] = 0
            self._run(self.build(True)[1], plan, address)
        return results

    def _readable(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        return [_copy(x) if n in self.copied else x for n, x in enumerate(tensors)]

    def _run(self, kernel: Any, plan: array, address: int) -> None:
        if plan[_COUNT] > self.serial and torch.get_num_threads() > 1:
            kernel.run_on_threads(address, torch.get_num_threads())
        else:
            kernel.run(address)
        if plan[_TAKEN] < plan[_COUNT]:
            raise MemoryError("no room for a kernel's scratch memory")


def _span(x: Tensor) -> int:
    """The bytes from a tensor's first entry to the end of its last."""
    last = sum((size - 1) * stride for size, stride in zip(x.shape, x.stride(), strict=True))
    return (last + 1) * x.element_size() if x.numel() else 0


def _address(x: Tensor, span: int, itemsize: int) -> int:
    """Where the values are. The storage of a wrapper, which has none, raises when it is asked."""
    storage, start = x.untyped_storage(), x.storage_offset() * itemsize
    if storage.nbytes() < start + span and span:
        raise RuntimeError(f"the storage of a tensor of shape {tuple(x.shape)} was freed or shrunk")
    return storage.data_ptr() + start  # type: ignore[return-value]


def _copy(x: Tensor) -> Tensor:
    if not is_zero_tensor(x):
        _address(x, _span(x), x.element_size())  # torch would not check
    return x.clone(memory_format=torch.contiguous_format)


def _is_readable(x: Tensor, core: tuple[str, ...]) -> bool:
    """Whether memory holds the tensor's values as they are, each row in one piece."""
    return (not core or x.stride(-1) == 1 or x.shape[-1] == 1) and not x.is_neg() and not is_zero_tensor(x)
