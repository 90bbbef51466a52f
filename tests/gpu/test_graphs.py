"""A training step never makes the host wait, so a CUDA graph can record it."""

import copy

import geoopt
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import geo_skeleton as gk
from geo_skeleton._fuse import Fused
from geo_skeleton._fuse._operation import find
from geo_skeleton.recognition import E2EGNet

from .conftest import needs_gpu

VARIANTS = [
    {},
    {"gtl": None, "tangent": None, "dml": None},
    {"tangent": "ladder", "dml": "local-inhomogeneous", "compress": True, "differences": True},
    {"tangent": "ladder", "space": "shape", "summed": True, "helmert": True, "input_norm": True},
    {"tangent": "transport", "space": "invariant", "gtl": "nonrigid-constrained", "standardize": True},
    {"tangent": None, "space": "shape", "reference": "template", "head": "pooled"},
]
#: On a GPU these read a value, a size or an error code back.
WAITS = (
    "_local_scalar_dense",
    "is_nonzero",
    "equal",
    "nonzero",
    "masked_select",
    "unique",
    "repeat_interleave",
)
SOLVERS = ("svd", "eig", "linalg_check_errors", "matrix_exp")


class Watch(TorchDispatchMode):
    """Lists what would wait for a GPU, for which the meta device stands."""

    def __init__(self):
        super().__init__()
        self.waits, self.kernels = [], 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        name = function.overloadpacket.__name__
        tensors = [x for x in tree_leaves((args, kwargs)) if isinstance(x, torch.Tensor)]
        on_host = [x for x in tensors if x.is_cpu]
        moves = str((kwargs or {}).get("device")) == "meta" and on_host
        mixes = any(x.dim() for x in on_host) and len(on_host) < len(tensors)
        masks = name.startswith("index") and any(x.dtype == torch.bool for x in tensors)
        reads = len(on_host) < len(tensors) and (name in WAITS or any(part in name for part in SOLVERS))
        if name == "operation":
            self.kernels += 1
            name, reads = args[0], not isinstance(find(args[0]), Fused)
        if moves or mixes or masks or reads:
            self.waits.append(name)
        return function(*args, **kwargs or {})


def step(network, optimizer, x, y):
    loss = torch.nn.functional.cross_entropy(network(x), y)
    loss.backward()
    optimizer.step()
    return loss


def descent(network):
    return geoopt.optim.RiemannianSGD(network.parameters(), lr=0.01, momentum=0.9)


@pytest.mark.parametrize("options", VARIANTS, ids=str)
def test_a_training_step_asks_the_device_nothing(options):
    network = E2EGNet(8, 5, 2, **options)
    for module in network.modules():  # `to` would drop a parameter's manifold on the way to this device
        for name, weight in list(module.named_parameters(recurse=False)):
            if isinstance(weight, geoopt.ManifoldParameter):
                setattr(module, name, geoopt.ManifoldParameter(weight.to("meta"), manifold=weight.manifold))
    network.to("meta")
    x, y = torch.empty(2, 8, 5, 3, device="meta"), torch.empty(2, dtype=torch.long, device="meta")
    with Watch() as watch:
        step(network, descent(network), x.requires_grad_(), y)
    assert watch.kernels and not watch.waits


def test_the_watch_sees_what_waits():
    x = torch.empty(4, 3, 3, device="meta")
    with Watch() as watch:
        torch.linalg.svd(x)
        torch.ones(3).to("meta")
        with pytest.raises(RuntimeError):
            bool(x.any())
    assert len(watch.waits) == 3


@needs_gpu
@pytest.mark.parametrize("options", VARIANTS, ids=str)
def test_a_recorded_step_trains_as_an_eager_one(options, device):
    eager = E2EGNet(8, 5, 2, dropout=0, **options).to(device)
    recorded = copy.deepcopy(eager)
    first, second = descent(eager), descent(recorded)
    x, y = torch.randn(6, 8, 5, 3, device=device), torch.randint(2, (6,), device=device)
    side, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for network, optimizer in [(eager, first), (recorded, second)] * 3:
            step(network, optimizer, x, y)
            optimizer.zero_grad()
    torch.cuda.current_stream().wait_stream(side)
    with torch.cuda.graph(graph):
        loss = step(recorded, second, x, y)
    x[0, 3, 1] = torch.nan  # a gap that the recording never saw
    for _ in range(3):
        graph.replay()
        torch.testing.assert_close(loss, step(eager, first, x, y), rtol=1e-3, atol=1e-4)
        first.zero_grad()


@needs_gpu
def test_the_geometry_never_waits(device):
    space = gk.KendallShapeSpace(5, 3)
    x, y = torch.randn(2, 100, 5, 3, device=device)
    x[0, :, 1:] *= 1e-4  # for the careful kernel

    def work():
        v = space.transp(x, y, space.logmap(x, space.geodesic(0.3, x, y)))
        return space.cdist(x, space.expmap(y, v))

    expected = work()
    torch.cuda.set_sync_debug_mode("error")
    try:
        result = work()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert torch.equal(result, expected)
