"""Huge pages for large results, as NumPy has. On small pages they take longer to map than to compute."""

import ctypes
import mmap
from functools import cache
from typing import Any

from torch import Tensor

#: In bytes.
LARGE = 4 << 20


@cache
def _madvise() -> Any:
    return ctypes.CDLL(None).madvise


def ask_for_huge_pages(x: Tensor) -> None:
    if type(x) is Tensor and x.is_cpu and x.nbytes >= LARGE and hasattr(mmap, "MADV_HUGEPAGE"):
        start = ctypes.c_void_p(x.data_ptr() - x.data_ptr() % mmap.PAGESIZE)
        _madvise()(start, ctypes.c_size_t(x.nbytes), mmap.MADV_HUGEPAGE)
