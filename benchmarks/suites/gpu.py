"""The GPU's kernels. Compiling for an H100 needs only Triton; the other rows appear where there is a GPU.

Skeletons are synthetic, with 25 joints in 3D. The peer centres, scales and aligns them with
`torch.linalg.svd`. A floor moves as many bytes as the operation reads and writes. A training step
is on 64 sequences of 150 frames, and its peer is the same step with every formula on tensors.
"""

from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from unittest import mock

import geoopt
import torch
from torch import Tensor

import geo_skeleton as gk
from geo_skeleton._fuse import Fused
from geo_skeleton.recognition import E2EGNet

from ..cell import Call, Cell

SVD, TENSORS = "torch.linalg.svd", "tensor path"


def _waited(function: Callable[..., object], *arguments: object) -> Call:
    def call() -> None:
        function(*arguments)
        torch.cuda.synchronize()

    return call


def _aligned(x: Tensor, y: Tensor) -> tuple[Tensor, ...]:
    """Both pre-shapes, the best rotation of the second, and the cosine of their distance."""
    x, y = (a - a.mean(-2, keepdim=True) for a in (x, y))
    x, y = (a / torch.linalg.matrix_norm(a, keepdim=True) for a in (x, y))
    left, values, right = torch.linalg.svd(y.mT @ x)
    sign = torch.linalg.det(left @ right)
    left[..., -1] *= sign[..., None]
    values[..., -1] *= sign
    return x, y, left @ right, values.sum(-1).clamp(max=1)


def _svd_dist(x: Tensor, y: Tensor) -> Tensor:
    return _aligned(x, y)[-1].acos()


def _svd_logmap(x: Tensor, y: Tensor) -> Tensor:
    x, y, rotation, cos = _aligned(x, y)
    cos = cos[..., None, None]
    return (y @ rotation - cos * x) / torch.sinc(cos.acos() / torch.pi)


def geometry_cells(count: int, device: str) -> Iterator[Cell]:
    space = gk.KendallShapeSpace(25, 3)
    for dtype in (torch.float32, torch.float64):
        x, y = (torch.randn(count, 25, 3, dtype=dtype, device=device) for _ in range(2))
        for ours, peer, floor in [
            (space.logmap, _svd_logmap, _waited(torch.add, x, y)),
            (space.dist, _svd_dist, _waited(x.clone)),
        ]:
            torch.testing.assert_close(ours(x[:64], y[:64]), peer(x[:64], y[:64]), atol=1e-3, rtol=0)
            case = f"{count:,} skeletons, {str(dtype).removeprefix('torch.')}"
            peers = {SVD: _waited(peer, x, y)}
            yield Cell(ours.__name__, case, _waited(ours, x, y), peers, floor, {SVD: 10}, floors=3)


def step_cells(count: int, device: str) -> Iterator[Cell]:
    network = E2EGNet(150, 25, 60).to(device)
    optimizer = geoopt.optim.RiemannianSGD(network.parameters(), lr=1e-3, momentum=0.9)
    x = (torch.randn(25, 3) + 0.2 * torch.randn(count, 150, 25, 3)).to(device)
    y = torch.randint(60, (count,), device=device)

    def step() -> None:
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(network(x), y).backward()
        optimizer.step()

    peers = {TENSORS: _waited(mock.patch.object(Fused, "launch", lambda *_: None)(step))}
    yield Cell("E2E-GNet step", "eager", _waited(step), peers, speedup={TENSORS: 2})
    with torch.cuda.stream(torch.cuda.Stream()):
        _waited(step)()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    yield Cell("E2E-GNet step", "as a CUDA graph", _waited(graph.replay), peers, speedup={TENSORS: 2})


def _compile_cells() -> Iterator[Cell]:
    from tests.gpu.h100 import compile_for_h100
    from tests.gpu.operations import EVERY, arguments, backward

    for name, m in [("logmap", 3), ("dist", 3), ("expmap", 3), ("transp", 3), ("logmap", 4)]:
        forward = EVERY[f"manifolds.kendall.{name}"]
        for way, operation in [("forward", forward), ("backward", backward(forward))]:
            build = partial(compile_for_h100, operation, arguments(operation, m=m))
            yield Cell(f"Compile {name}", f"m = {m}, {way}, for an H100", build, seconds=10, once=True)


def cells() -> Iterator[Cell]:
    if torch.cuda.is_available():
        yield from geometry_cells(10**6, "cuda")
        yield from step_cells(64, "cuda")
    if find_spec("triton"):
        yield from _compile_cells()
