"""The compiled path as a process sees it: threads, forks, the cache and the import."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import geo_skeleton as gk

from ..manifolds.conftest import sample


@pytest.fixture
def two_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


@pytest.mark.usefixtures("two_threads")
def test_threads_change_no_bit():
    space = gk.KendallShapeSpace(4, 3)
    x, y, _ = sample(space, 5001)
    x[::7, :, 1:] *= 1e-4  # thin shapes take the careful kernel
    together = space.logmap(x, y)
    with ThreadPoolExecutor(3) as pool:
        assert all(torch.equal(r, together) for r in pool.map(space.logmap, [x] * 6, [y] * 6))
    torch.set_num_threads(1)
    assert torch.equal(space.logmap(x, y), together)


@pytest.mark.parametrize("count", [2, 256, 257])
def test_every_item_may_be_in_doubt(count):
    space = gk.KendallShapeSpace(4, 3)
    x, y, _ = sample(space, count)
    x[..., 1:] *= 1e-4
    assert torch.equal(space.logmap(x, y), torch.stack(list(map(space.logmap, x, y))))


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.usefixtures("two_threads")
def test_forked_data_loader_workers():
    space = gk.KendallShapeSpace(25, 3)
    x, y, _ = sample(space, 2000)
    expected = space.dist(x, y)
    loader = torch.utils.data.DataLoader(
        range(2),
        num_workers=2,
        multiprocessing_context="fork",
        timeout=120,
        collate_fn=lambda _: space.dist(x, y),
    )
    assert [torch.equal(batch, expected) for batch in loader] == [True, True]


def run(source, folder, cache):
    """What a new process prints."""
    script = folder / "script.py"
    if not script.exists():  # Numba's cache lapses when a file is touched
        script.write_text(source)
    environment = os.environ | {"GEO_SKELETON_CACHE": str(folder / cache)}
    return subprocess.check_output([sys.executable, script], env=environment, text=True, timeout=400).strip()


PROBE = """
import logging, sys, warnings, geoopt, torch

def state():
    return torch.get_default_dtype(), torch.get_num_threads(), torch.get_rng_state().tolist(), \\
        list(warnings.filters), list(logging.root.handlers)

before = state()
import geo_skeleton as gk
gk.frechet_mean
size = gk.PreShapeSpace(2, 1).centroid_size(torch.tensor([[0.0], [2.0]]))
assert state() == before and abs(size - 2**0.5) < 1e-6
assert not {"geomstats", "matplotlib", "numba", "sklearn", "torch._dynamo"} & set(sys.modules)
print("compiled" if "geo_skeleton._fuse.cpu._emit" in sys.modules else "loaded")
"""


def test_the_cache_is_used_mended_and_optional(tmp_path):
    assert run(PROBE, tmp_path, "cache") == "compiled"
    (entry,) = (tmp_path / "cache" / "kernels").iterdir()
    assert run(PROBE, tmp_path, "cache") == "loaded"
    whole = entry.read_bytes()
    entry.write_bytes(whole[:-9])
    assert run(PROBE, tmp_path, "cache") == "compiled"
    assert entry.read_bytes() == whole
    assert run(PROBE, tmp_path, entry / "cannot be a folder") == "compiled"


LOOP = """
from geo_skeleton._fuse import loop_kernel
import numba

@loop_kernel()
def double(x):
    return 2 * x

assert double(2) == 4 and not numba.config.CACHE_DIR
print(sum(double.stats.cache_hits.values()))
"""


def test_loops_share_the_cache_and_need_none(tmp_path):
    assert [run(LOOP, tmp_path, "cache") for _ in range(2)] == ["0", "1"]
    assert list((tmp_path / "cache" / "loops").rglob("*.nbc"))
    assert run(LOOP, tmp_path, "script.py/cannot be a folder") == "0"
    assert not list(tmp_path.glob("__pycache__/*.nb?"))


FIRST_CALLS = """
import threading, torch, geo_skeleton as gk
from concurrent.futures import ThreadPoolExecutor

space, x, start = gk.KendallShapeSpace(4, 2), torch.randn(9, 4, 2), threading.Barrier(4)

def first(method):
    start.wait()
    return method(x[0], x)

methods = [space.dist, space.dist, space.logmap, space.proju]
with ThreadPoolExecutor(4) as pool:
    results = list(pool.map(first, methods))
print(all(torch.equal(result, method(x[0], x)) for result, method in zip(results, methods)))
"""


def test_first_calls_from_four_threads(tmp_path):
    assert [run(FIRST_CALLS, tmp_path, "cache") for _ in range(2)] == ["True"] * 2


FORKS = """
import os, signal, threading, time, torch
from numba.core.compiler_lock import global_compiler_lock
from geo_skeleton._fuse import fused, loop_kernel, one_thread

busy = threading.Event()
loop = loop_kernel()(lambda x: 2 * x)

def linger():
    busy.set()
    time.sleep(0.3)

def hold(lock):
    with lock:
        linger()

slow = fused("()->()", name="slow")(lambda x: linger() or x + 1)
quick = fused("()->()", name="quick")(lambda x: 3 * x)
for job in (lambda: slow(torch.ones(1)), lambda: hold(global_compiler_lock), lambda: hold(one_thread())):
    busy.clear()
    thread = threading.Thread(target=job)
    thread.start()
    busy.wait()
    if not os.fork():
        signal.alarm(100)
        with one_thread():
            os._exit(int(quick(torch.ones(1)) + loop(1)))
    print(os.waitstatus_to_exitcode(os.wait()[1]), end=" ", flush=True)
    thread.join()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_a_fork_while_another_thread_compiles(tmp_path):
    assert run(FORKS, tmp_path, "cache") == "5 5 5"
