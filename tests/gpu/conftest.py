"""These tests run on a GPU where there is one, and else in Triton's interpreter on CPU tensors."""

from contextlib import contextmanager

import numpy as np
import pytest
import torch

from geo_skeleton._fuse import _fused
from geo_skeleton._fuse._operation import OPERATIONS
from geo_skeleton._fuse.gpu import GpuLaunch, _kernels, _launch

from ..manifolds.conftest import seeded  # noqa: F401
from .interpreter import interpret

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
needs_gpu = pytest.mark.skipif(DEVICE != "cuda", reason="no GPU")


def forget_launches():
    for operation in OPERATIONS.values():
        getattr(operation, "_launches", {}).clear()


@contextmanager
def gpu_back_end():
    """Tensors on `DEVICE` take the GPU's back end. Yields a monkeypatch that ends with it."""
    pytest.importorskip("triton", reason="Triton is not installed")
    with pytest.MonkeyPatch.context() as patch, np.errstate(all="ignore"):
        if DEVICE == "cpu":
            interpret(patch)
            patch.setitem(_fused.BACK_ENDS, "cpu", GpuLaunch)
        patch.setattr(_launch, "_failed", set())
        forget_launches()
        try:
            yield patch
        finally:
            forget_launches()


def on_the_gpu(operation, tensors):
    """For tests of the compiler, which check for themselves: any length, and no way back to tensors."""
    with gpu_back_end() as patch:
        patch.setattr(_kernels, "_LONGEST", 10**6)
        patch.setattr(_launch, "check", lambda *_: None)
        patch.setattr(_launch, "_checked", {})
        tensors = [x.to(DEVICE) for x in tensors]
        results = GpuLaunch(operation, tensors, operation.double).run(tensors)
        assert all(_launch._checked.values()) and not _launch._failed
    return [result.cpu() for result in results]


@pytest.fixture
def device():
    """Where kernels run. No operation may take the tensor path instead."""

    def insist(self, like):
        found = kernels(self, like)
        assert found, self.operation.name
        return found

    kernels = GpuLaunch._kernels
    with gpu_back_end() as patch:
        patch.setattr(GpuLaunch, "_kernels", insist)
        yield DEVICE
        assert not _launch._failed
