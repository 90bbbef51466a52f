"""Running an operation on CUDA tensors of one layout: as kernels, or on tensors if those fail."""

import math
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from typing import Any

import torch
from torch import Tensor

from .._operation import Operation
from ..cpu import address, copy, is_readable, span
from ._check import check
from ._emit import MOST
from ._kernels import Kernels, layout
from ._triton import is_capturing

#: Kernels that passed their check, or None where there are none to be had.
_checked: dict[tuple[Any, ...], Kernels | None] = {}
_failed: set[Operation] = set()
_compiling = threading.RLock()


class GpuLaunch:
    """All that calls with equal shapes, strides, dtype and device have in common."""

    def __init__(self, operation: Operation, tensors: Sequence[Tensor], double: bool) -> None:
        signature, like = operation.signature, tensors[0]
        self.operation, self.working = operation, torch.float64 if double else like.dtype
        self.batch, self.sizes = signature.bind(tensors)
        self.shapes = signature.result_shapes(self.batch, self.sizes)
        self.ranks = [len(core) for core in signature.inputs]
        self.spans = [span(x) for x in tensors]
        self.copied = [not is_readable(x, core) for x, core in zip(tensors, signature.inputs, strict=True)]
        self.rows = self.sizes.get("k", 0)
        matrices = tuple(
            (None if core[0] == "k" else self.sizes[core[0]], self.sizes[core[1]]) if core else (1, 1)
            for core in signature.inputs
        )
        # The team sets the order of a sum, so it must not depend on the batch.
        team = 32 if self.rows > 128 else 4 if self.rows else 1
        self.settings = (operation, matrices, like.element_size(), self.working.itemsize, team)
        self.key = (*self.settings, like.device)
        self.integers = layout(self.batch, self.rows, self._readable(tensors), self.ranks)

    def run(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        like, count = tensors[0], math.prod(self.batch)
        if not count:
            return [like.new_empty(shape) for shape in self.shapes]
        if max(count, self.rows) <= MOST and (kernels := self._kernels(like)):
            inputs, integers = self._readable(tensors), self.integers
            if integers is None:
                inputs = [self._spread(x, rank) for x, rank in zip(inputs, self.ranks, strict=True)]
                integers = layout(self.batch, self.rows, inputs, self.ranks)
                assert integers
            results = [like.new_empty(shape) for shape in self.shapes]
            with _or_give_up(self.operation):
                kernels.run([*inputs, *results], integers)
                return results
        return self.operation.on_tensors(tensors, self.working)

    def _kernels(self, like: Tensor) -> Kernels | None:
        if self.key not in _checked and not is_capturing(like):
            with _compiling, _or_give_up(self.operation):
                if self.key not in _checked and self.operation not in _failed:
                    _checked[self.key] = self._build(like)
        return None if self.operation in _failed else _checked.get(self.key)

    def _build(self, like: Tensor) -> Kernels | None:
        if not _can_compile():
            return None
        try:
            kernels = Kernels(*self.settings)
        except NotImplementedError:
            return None
        check(kernels, self.operation, self.sizes, like)
        return kernels

    def _readable(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        for x, extent, copied in zip(tensors, self.spans, self.copied, strict=True):
            if not copied:
                address(x, extent, x.element_size())  # raises if the storage was freed
        return [copy(x) if copied else x for x, copied in zip(tensors, self.copied, strict=True)]

    def _spread(self, x: Tensor, rank: int) -> Tensor:
        return x.expand(*self.batch, *x.shape[x.dim() - rank :]).contiguous()


@cache
def _can_compile() -> bool:
    if find_spec("triton") and not torch.version.hip:
        return True
    warnings.warn(
        "GPU kernels need Triton and an NVIDIA GPU, so operations run on tensors", RuntimeWarning, 1
    )
    return False


@contextmanager
def _or_give_up(operation: Operation) -> Iterator[None]:
    """After any failure but a lack of memory, the operation stays on tensors."""
    try:
        yield
    except torch.OutOfMemoryError:
        raise
    except Exception as error:
        _failed.add(operation)
        reason = f"{type(error).__name__}: {str(error)[-500:]}"
        message = f"the GPU kernel of {operation.name} failed, so it runs on tensors ({reason})"
        warnings.warn(message, RuntimeWarning, 1)
