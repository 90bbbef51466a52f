"""Machine code for a program: compiled once, kept on disk, and run on torch's own threads."""

import contextlib
import ctypes
import hashlib
import os
import sys
from functools import cache, partial
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm

from ..._cache import cache_folder
from .._torch import LIBRARY
from ._program import Program
from ._threads import run_together

_process = os.getpid()
#: What kernels call on Windows, which has no one table of a process's symbols, and several C libraries.
_WINDOWS_SYMBOLS = {
    "ntdll": ["__chkstk"],
    "ucrtbase": [
        "malloc",
        "free",
        "memcpy",
        "memmove",
        "memset",
        "sin",
        "cos",
        "exp",
        "sinf",
        "cosf",
        "expf",
    ],
}


class Kernel:
    """Any thread may run one, but only one thread at a time may make one."""

    def __init__(self, program: Program) -> None:
        machine, engine, toolchain = _toolchain()
        symbol = "kernel_" + hashlib.sha256((toolchain + program.describe()).encode()).hexdigest()[:40]
        if not engine.get_function_address(symbol):
            engine.add_object_file(llvm.ObjectFileRef.from_data(_object_code(program, symbol, machine)))
            engine.finalize_object()
        self._address = engine.get_function_address(symbol)
        self.run = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(self._address)

    def run_on_threads(self, plan: int, threads: int) -> None:
        # OpenMP's threads do not survive a fork.
        if (start := _openmp()) and os.getpid() == _process and not _forked_before_import():
            start(self._address, plan, threads, 0)
        else:
            run_together(partial(self.run, plan), threads)


def _forked_before_import() -> bool:
    """Whether multiprocessing made this process, whose parent may have started OpenMP without us."""
    return "multiprocessing" in sys.modules and sys.modules["multiprocessing"].parent_process() is not None


@cache
def _openmp() -> Any:
    """Torch's pool, where it can be reached. Its idle threads spin, and would starve a second pool."""
    start = getattr(ctypes.CDLL(LIBRARY), "GOMP_parallel", None)
    if start:
        start.argtypes, start.restype = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_uint, ctypes.c_uint], None
    return start


def _name_windows_symbols() -> None:
    for library, names in _WINDOWS_SYMBOLS.items():
        for name in names:
            llvm.add_symbol(name, ctypes.cast(ctypes.CDLL(library)[name], ctypes.c_void_p).value)


@cache
def _toolchain() -> tuple[Any, Any, str]:
    if sys.platform == "win32":
        _name_windows_symbols()
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    cpu, features = llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    machine = target.create_target_machine(cpu, features, opt=2, jit=True)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    emitter = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    return machine, engine, f"{llvmlite.__version__} {machine.triple} {cpu} {features} {emitter!r}"


def _object_code(program: Program, symbol: str, machine: Any) -> bytes:
    path = cache_folder("kernels") / symbol
    # The cache is optional, and a damaged or half-written entry must never run.
    with contextlib.suppress(OSError):
        stored = path.read_bytes()
        if hashlib.sha256(stored[32:]).digest() == stored[:32]:
            return stored[32:]
    code = _compile(program, symbol, machine)
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(hashlib.sha256(code).digest() + code)
    return code


def _compile(program: Program, symbol: str, machine: Any) -> bytes:
    from ._emit import emit

    module = llvm.parse_assembly(emit(program, symbol))
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    options = llvm.create_pipeline_tuning_options(speed_level=2)
    options.loop_unrolling = options.loop_vectorization = options.slp_vectorization = False
    builder = llvm.create_pass_builder(machine, options)
    builder.getModulePassManager().run(module, builder)
    return machine.emit_object(module)
