"""The GPU's source in Triton's interpreter, which needs no GPU.

It spends most of its time on the types of operands. Where those are plainly alike, the commonest
operations here go straight to the NumPy function that it would call. Set GEO_SKELETON_THOROUGH
to do without that short cut.
"""

import os
import types

import numpy as np

from geo_skeleton._fuse.gpu import _triton

THOROUGH = bool(os.environ.get("GEO_SKELETON_THOROUGH"))
ARITHMETIC = {"__add__": np.add, "__sub__": np.subtract, "__mul__": np.multiply}


def interpret(monkeypatch):
    import triton.experimental.gluon  # noqa: F401  (else a first launch would, while the language is patched)
    import triton.language as tl
    from triton.runtime.interpreter import InterpretedFunction, interpreter_semantic

    # Gluon is Triton with layouts, which mean nothing where there are no threads.
    gl = types.ModuleType("gl")
    gl.__getattr__ = lambda name: getattr(tl, name)
    gl.BlockedLayout = gl.SliceLayout = lambda *_: None
    gl.full = lambda shape, value, dtype, layout: tl.full(shape, value, dtype)
    gl.arange = lambda start, stop, layout: tl.arange(start, stop)
    # `tl.sum` is this, but can be interpreted only if that was chosen before Triton was imported.
    gl.sum = lambda x, axis: tl.reduce(x, axis, tl.standard._sum_combine)

    def jit(source):
        source = source.replace("gl.constexpr", "tl.constexpr")
        function = _triton.define(source, {"gl": gl, "tl": tl})
        if not THOROUGH:  # it would parse the source again, to make tensors of the numbers assigned: none is
            InterpretedFunction.rewritten_fn[function] = function
        return InterpretedFunction(function)

    def alike(a, b):
        if not (type(a) is type(b) is tl.tensor):
            return False
        a, b = a.handle.data, b.handle.data
        return a.dtype is b.dtype and a.dtype.kind == "f" and a.shape == b.shape

    def like(tile, data):
        result, handle = object.__new__(tl.tensor), object.__new__(type(tile.handle))
        handle.__dict__ = {**tile.handle.__dict__, "data": data}
        result.__dict__ = {**tile.__dict__, "handle": handle}
        return result

    def short_cut(function, long_way):
        return lambda a, b: (
            like(a, function(a.handle.data, b.handle.data))
            if alike(a, b)
            else long_way(a, b, _semantic=interpreter_semantic)
        )

    monkeypatch.setattr(_triton, "jit", jit)
    monkeypatch.setattr(_triton, "THREADS", 256)  # a tile takes nearly as long whatever its size
    if not THOROUGH:
        for name, function in ARITHMETIC.items():
            monkeypatch.setattr(tl.tensor, name, short_cut(function, getattr(tl.tensor, name)))
        gl.where = lambda c, a, b: (
            like(a, np.where(c.handle.data, a.handle.data, b.handle.data))
            if alike(a, b)
            else tl.where(c, a, b)
        )
