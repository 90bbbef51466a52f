"""A stand-in for the driver of an H100. Triton does all else: it binds, compiles, assembles and launches."""

import contextlib
import io
import re
import tempfile
from types import SimpleNamespace
from unittest import mock

from geo_skeleton._fuse.gpu import _launch


def compile_for_h100(operation, tensors):
    """Compile from an empty cache. Returns what each kernel uses, and its PTX."""
    import triton
    from triton.backends.compiler import GPUTarget

    launched = []
    driver = SimpleNamespace(
        get_current_device=lambda: 0,
        get_current_stream=lambda device: 0,
        get_current_target=lambda: GPUTarget("cuda", 90, 32),
        launcher_cls=lambda source, metadata: lambda *arguments: launched.append(metadata),
        utils=SimpleNamespace(
            get_device_properties=lambda device: {"max_shared_mem": 227 << 10},
            load_binary=lambda *_: (1, 1, 0, 0, 1024),
        ),
    )
    launch = _launch.GpuLaunch(operation, tensors, operation.double)
    kernels = _launch.Kernels(*launch.settings)
    results = [tensors[0].new_empty(shape) for shape in launch.shapes]
    with (
        tempfile.TemporaryDirectory() as cache,
        mock.patch.object(triton.runtime.driver, "_active", driver),
        triton.knobs.cache.scope(),
        triton.knobs.nvidia.scope(),
        contextlib.redirect_stdout(io.StringIO()) as log,
    ):
        triton.knobs.cache.dir, triton.knobs.nvidia.dump_ptxas_log = cache, True
        kernels.run([*tensors, *results], launch.integers)
        # Other sizes, and a start that is not aligned, must find the same binaries.
        kernels.run([x.flatten()[1:] for x in (*tensors, *results)], [1, 2**20, *launch.integers[2:]])
    reports = log.getvalue().split("Compiling entry function")[1:]
    assert 2 * len(reports) == 2 * len(kernels.functions) == len(launched)
    return [
        SimpleNamespace(
            registers=int(re.search(r"Used (\d+) registers", report)[1]),
            spilled=sum(map(int, re.findall(r"(\d+) bytes spill", report))),
            shared=metadata.shared,
            ptx=next(iter(function.device_caches[0][0].values())).asm["ptx"],
        )
        for report, metadata, function in zip(reports, launched, kernels.functions, strict=False)
    ]
