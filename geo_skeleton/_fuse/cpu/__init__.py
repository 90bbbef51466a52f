"""Compile a recorded formula for the processor, and run it. LLVM and Numba load on first use."""

# ruff: noqa: F401

from ._launch import PIN_FLOAT32, Launch
from ._launch import _address as address
from ._launch import _copy as copy
from ._launch import _is_readable as is_readable
from ._launch import _span as span
from ._loops import loop_kernel
from ._pages import ask_for_huge_pages
from ._program import Program
from ._threads import one_thread
