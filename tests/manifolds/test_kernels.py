"""The compiled path as a process sees it: threads, forks, the cache and the import."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import geo_skeleton as gk
from geo_skeleton._fuse import fused

from .conftest import close, sample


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
    def probe(cache):
        environment = os.environ | {"GEO_SKELETON_CACHE": str(cache)}
        return subprocess.check_output([sys.executable, "-c", PROBE], env=environment, text=True).strip()

    assert probe(tmp_path) == "compiled"
    (entry,) = (tmp_path / "kernels").iterdir()
    assert probe(tmp_path) == "loaded"
    whole = entry.read_bytes()
    entry.write_bytes(whole[:-9])
    assert probe(tmp_path) == "compiled"
    assert entry.read_bytes() == whole
    assert probe(entry / "cannot be a folder") == "compiled"


def test_loops_need_no_folder_to_cache_in():
    probe = """
import numba.core.caching, torch
numba.core.caching.CacheImpl._locator_classes = []  # as when nothing can be written
from geo_skeleton.recognition.head import RectifiedPool
import geo_skeleton.statistics._elastic
print(RectifiedPool(0)(torch.tensor([[[1.0], [2.0]]])).item())
"""
    assert float(subprocess.check_output([sys.executable, "-c", probe])) == 2


@fused("(),()->()")
def angle(y, x):
    return y.atan2(x)


def test_the_atan2_series_matches_the_c_library():
    values = torch.cat([torch.randn(300), 1e-20 * torch.randn(5), torch.tensor([0, 1, -1])]).double()
    expected = np.arctan2(values[:, None].numpy(), values.numpy())
    np.testing.assert_array_max_ulp(angle(values[:, None], values).numpy(), expected, 4)


@fused("(k,m),()->(k,m),()")
def mixed(x, t):
    weights = (t * x).exp() / (t * x).exp().sum(-2, keepdim=True)
    return weights * x[..., :1, :] + t.cos(), x.abs().maximum(t).mean((-2, -1), keepdim=True)


def test_a_traced_gradient_equals_autograd():
    x, t = torch.randn(6, 5, 3, dtype=torch.float64), torch.randn(6, dtype=torch.float64)
    seeds = torch.randn_like(x), torch.randn_like(t)

    def plain(x, t):
        rows, scalar = mixed.formula(x, t[:, None, None])
        return rows, scalar[:, 0, 0]

    (ours, our_pull), (theirs, their_pull) = torch.func.vjp(mixed, x, t), torch.func.vjp(plain, x, t)
    for actual, expected in zip(ours + our_pull(seeds), theirs + their_pull(seeds), strict=True):
        close(actual, expected)
