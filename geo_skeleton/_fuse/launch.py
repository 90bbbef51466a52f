"""Running a formula's kernels on CPU tensors of one layout."""

import ctypes
import math
import mmap
from array import array
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from .native import Kernel
from .program import HEADER, Program
from .signature import Signature

# In arithmetic steps: the work that pays for waking a thread, and that a thread takes at a time.
_THREAD_COST, _CHUNK_COST = 150_000, 60_000
_LARGE = 32 << 20
_TAKEN, _DOUBTED = HEADER.index("taken"), HEADER.index("doubted")


class Launch:
    """All that calls with equal shapes, strides and dtype have in common."""

    def __init__(
        self, signature: Signature, tensors: Sequence[Tensor], build: Callable[[bool], tuple[Program, Kernel]]
    ) -> None:
        batch, sizes = signature.bind(tensors)
        self.build = build
        program, self.kernel = build(False)
        self.shapes, self.count, self.doubts = (
            signature.result_shapes(batch, sizes),
            math.prod(batch),
            program.doubts,
        )
        self.large = any(math.prod(shape) * program.stored_bytes >= _LARGE for shape in self.shapes)
        self.copied = [n for n, x in enumerate(tensors) if not _is_readable(x, signature.inputs[n])]
        rows, ranks = sizes.get("k", 0), [len(core) for core in signature.inputs]
        self.cost = program.cost(rows)
        axes, self.layout = program.plan(batch, self._readable(tensors), ranks)
        self.settings = [program.lanes * (1 + _CHUNK_COST // (program.lanes * self.cost)), rows, axes]

    def __call__(
        self, tensors: Sequence[Tensor], items: Tensor | None = None, results: list[Tensor] | None = None
    ) -> list[Tensor]:
        """With `items`, only those positions of the flattened batch are computed, into `results`."""
        tensors = self._readable(tensors) if self.copied else tensors
        results = results or [tensors[0].new_empty(shape) for shape in self.shapes]
        for result in results if self.large else ():
            _ask_for_huge_pages(result)
        count, chosen = (self.count, 0) if items is None else (len(items), items.data_ptr())
        words = [*self.settings, *map(Tensor.data_ptr, (*tensors, *results)), *self.layout]
        # Room for every item, left untouched so that it costs nothing until it is used.
        room = torch.empty(count, dtype=torch.int64, device="cpu") if self.doubts else None
        doubts = 0 if room is None else room.data_ptr()
        if doubted := self._run(self.kernel, count, chosen, doubts, words):
            self._run(self.build(True)[1], doubted, doubts, 0, words)
        return results

    def _readable(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        return [
            x.clone(memory_format=torch.contiguous_format) if n in self.copied else x
            for n, x in enumerate(tensors)
        ]

    def _run(self, kernel: Kernel, count: int, items: int, doubts: int, words: list[int]) -> int:
        plan = array("q", [0, 0, count, items, doubts, *words])
        if count * self.cost > _THREAD_COST and count > self.settings[0] and torch.get_num_threads() > 1:
            kernel.run_on_threads(plan.buffer_info()[0], torch.get_num_threads())
        else:
            kernel.run(plan.buffer_info()[0])
        if plan[_TAKEN] < count:
            raise MemoryError("no room for a kernel's scratch memory")
        return plan[_DOUBTED]


def _ask_for_huge_pages(x: Tensor) -> None:
    """As NumPy does. On small pages, a large result takes longer to map than to compute."""
    if hasattr(mmap, "MADV_HUGEPAGE"):
        start = ctypes.c_void_p(x.data_ptr() - x.data_ptr() % mmap.PAGESIZE)
        ctypes.CDLL(None).madvise(start, ctypes.c_size_t(x.nbytes), mmap.MADV_HUGEPAGE)


def _is_readable(x: Tensor, core: tuple[str, ...]) -> bool:
    """Whether memory holds the tensor's values as they are, each row in one piece."""
    return (not core or x.stride(-1) == 1 or x.shape[-1] == 1) and not x.is_neg() and not x._is_zerotensor()
