"""Running a formula's kernels on CPU tensors of one layout."""

import math
from array import array
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .._signature import Signature
from ._pages import LARGE, ask_for_huge_pages
from ._program import HEADER, Program

# In arithmetic steps: the work that pays for waking a thread, and that a thread takes at a time.
_THREAD_COST, _CHUNK_COST = 150_000, 60_000
_TAKEN, _DOUBTED, _COUNT, _ITEMS, _DOUBTS = map(
    HEADER.index, ("taken", "doubted", "count", "items", "doubts")
)
#: Up to this many doubts fit at the end of the plan, which saves an allocation.
_FEW = 256


class Launch:
    """All that calls with equal shapes, strides and dtype have in common."""

    def __init__(
        self, signature: Signature, tensors: Sequence[Tensor], build: Callable[[bool], tuple[Program, Any]]
    ) -> None:
        batch, sizes = signature.bind(tensors)
        self.build = build
        program, self.kernel = build(False)
        self.shapes, count = signature.result_shapes(batch, sizes), math.prod(batch)
        self.large = any(math.prod(shape) * program.stored_bytes >= LARGE for shape in self.shapes)
        self.copied = [n for n, x in enumerate(tensors) if not _is_readable(x, signature.inputs[n])]
        rows, ranks = sizes.get("k", 0), [len(core) for core in signature.inputs]
        cost = program.cost(rows)
        chunk = program.lanes * (1 + _CHUNK_COST // (program.lanes * cost))
        #: The most items that one thread does alone.
        self.serial = max(chunk, _THREAD_COST // cost)
        axes, layout = program.plan(batch, self._readable(tensors), ranks)
        header = dict.fromkeys(HEADER, 0) | {"count": count, "chunk": chunk, "rows": rows, "axes": axes}
        self.plan = array("q", [*header.values(), *[0] * (len(tensors) + len(self.shapes)), *layout])
        self.tail = len(self.plan) * self.plan.itemsize
        self.many_doubts = program.doubts and count > _FEW
        self.plan.extend([0] * count if program.doubts and count <= _FEW else ())

    def __call__(
        self, tensors: Sequence[Tensor], items: Tensor | None = None, results: list[Tensor] | None = None
    ) -> list[Tensor]:
        """With `items`, only those positions of the flattened batch are computed, into `results`."""
        if self.copied:
            tensors = self._readable(tensors)
        if results is None:
            results = []
            for shape in self.shapes:
                results.append(tensors[0].new_empty(size=shape))
                if self.large:
                    ask_for_huge_pages(results[-1])
        plan, word = self.plan[:], len(HEADER)
        for x in (*tensors, *results):
            plan[word] = x.data_ptr()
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
        return [
            x.clone(memory_format=torch.contiguous_format) if n in self.copied else x
            for n, x in enumerate(tensors)
        ]

    def _run(self, kernel: Any, plan: array, address: int) -> None:
        if plan[_COUNT] > self.serial and torch.get_num_threads() > 1:
            kernel.run_on_threads(address, torch.get_num_threads())
        else:
            kernel.run(address)
        if plan[_TAKEN] < plan[_COUNT]:
            raise MemoryError("no room for a kernel's scratch memory")


def _is_readable(x: Tensor, core: tuple[str, ...]) -> bool:
    """Whether memory holds the tensor's values as they are, each row in one piece."""
    return (not core or x.stride(-1) == 1 or x.shape[-1] == 1) and not x.is_neg() and not x._is_zerotensor()
