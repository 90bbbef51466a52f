"""What can be shown here of macOS, Windows and Arm: kernels compile, and call nothing that is missing."""

import ctypes
import re
import threading
from types import SimpleNamespace

import llvmlite.binding as llvm
import pytest
import torch

import geo_skeleton as gk
from geo_skeleton._fuse.cpu import Program, _native
from geo_skeleton.manifolds._formulas import kendall, rotations

from ..manifolds.conftest import sample
from .test_kernels import two_threads  # noqa: F401

C_LIBRARY = {*_native._WINDOWS_SYMBOLS["ucrtbase"]}
WINDOWS = {name for names in _native._WINDOWS_SYMBOLS.values() for name in names}
MACOS = {f"_{name}" for name in [*C_LIBRARY, "bzero", "__sincos_stret", "__sincosf_stret"]}
#: The processor, how its object files begin, and the functions that are there to call.
PLATFORMS = {
    "arm64-apple-darwin23.0.0": ("apple-m1", b"\xcf\xfa\xed\xfe", MACOS),
    "aarch64-unknown-linux-gnu": ("neoverse-n1", b"\x7fELF", {*C_LIBRARY, "sincos", "sincosf"}),
    "x86_64-pc-windows-msvc-elf": ("haswell", b"\x7fELF", WINDOWS),  # llvmlite adds the "-elf" there
}


def programs():
    """Between them: both dtypes, passes over rows, doubts, a loop, and a sine with its cosine."""
    yield Program(kendall.SHAPES.geodesic.results, [(1, 1), (None, 3), (None, 3)], 4, 8, False, False)
    yield Program(rotations.expmap.adjoint((False, True)).results, [(2, 2)] * 3, 4, 4, False, False)


@pytest.mark.parametrize("triple", PLATFORMS)
def test_kernels_cross_compile(triple):
    processor, magic, provided = PLATFORMS[triple]
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple(triple).create_target_machine(processor, opt=2, jit=True)
    listings, emit_object = [], machine.emit_object
    machine.emit_object = lambda module: (
        listings.append(machine.emit_assembly(module.clone())) or emit_object(module)
    )
    for program in programs():
        assert _native._compile(program, "kernel", machine).startswith(magic)
    operands = re.findall(r"^\s+(?:bl?|adrp|mov[kz]|movabsq|callq|jmp)\s+(.*)", "\n".join(listings), re.M)
    names = {
        name for text in operands for name in re.findall(r"(?<![%.\w@:])[a-z_]\w+\b(?!:)", text.split(";")[0])
    }
    called = {name for name in names if not re.fullmatch(r"[xw]\d+|lsl|lCPI\w+", name)}
    assert {"malloc", "_malloc"} & called and called <= provided


def test_windows_is_told_where_its_symbols_are(monkeypatch):
    function, told = ctypes.CFUNCTYPE(None)(lambda: None), {}
    monkeypatch.setattr(ctypes, "CDLL", lambda name: dict.fromkeys(_native._WINDOWS_SYMBOLS[name], function))
    monkeypatch.setattr(_native, "llvm", SimpleNamespace(add_symbol=told.__setitem__))
    _native._name_windows_symbols()
    assert told == dict.fromkeys(WINDOWS, ctypes.cast(function, ctypes.c_void_p).value) and "__chkstk" in told


@pytest.mark.usefixtures("two_threads")
def test_without_openmp_the_same_threads_serve_every_call(monkeypatch):
    space = gk.KendallShapeSpace(4, 3)
    x, y, _ = sample(space, 5001)
    expected = space.logmap(x, y)
    started, start = [], threading.Thread.start
    monkeypatch.setattr(_native, "_openmp", lambda: None)
    monkeypatch.setattr(threading.Thread, "start", lambda thread: started.append(thread) or start(thread))
    assert all(torch.equal(space.logmap(x, y), expected) for _ in range(20))
    pool = [thread for thread in threading.enumerate() if thread.name.startswith("geo-skeleton")]
    assert pool and set(started) <= set(pool) and len(pool) < 20
