"""Source text as a function that Triton compiles, caches and launches."""

import hashlib
import linecache
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

#: The threads of a tile. One warp sums without shared memory, and leaves a loop on its own.
THREADS = 32
# Left to choose, the assembler spills to stay within 128 registers, and subnormals are flushed.
_OPTIONS = {"num_warps": 1, "maxnreg": 255, "enable_reflect_ftz": False}


def is_capturing(like: Tensor) -> bool:
    """Whether a CUDA graph is being recorded, during which nothing may wait for the device."""
    with torch.cuda.device_of(like):
        return like.is_cuda and torch.cuda.is_current_stream_capturing()


def define(source: str, names: dict[str, Any]) -> Callable[..., None]:
    """The function ``kernel`` of the source. Triton reads its text back through `linecache`."""
    file = f"<kernel {hashlib.sha256(source.encode()).hexdigest()[:16]}>"
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
    scope = {"__name__": __name__, **names}
    exec(compile(source, file, "exec"), scope)
    return scope["kernel"]


def jit(source: str) -> Any:
    from triton.experimental import gluon
    from triton.experimental.gluon import language

    function = define(source, {"gl": language})
    # One binary serves every size, stride and alignment, so the one that was checked is the one that runs.
    return gluon.jit(function, do_not_specialize=range(function.__code__.co_argcount - 1))


def start(kernel: Any, tensors: Sequence[Tensor], integers: Sequence[int], team: int) -> Any:
    """Queue the kernel on the current stream of the tensors' device. The first integer counts the items."""
    items = THREADS // team
    with torch.cuda.device_of(tensors[0]):
        return kernel[(-(-integers[0] // items),)](*tensors, *integers, items, **_OPTIONS)
