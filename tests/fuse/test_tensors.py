"""A kernel reads only plain tensors whose storage holds them."""

import geoopt
import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.testing._internal.two_tensor import TwoTensor

import geo_skeleton as gk
from geo_skeleton._fuse import fused

from ..manifolds.conftest import close


@fused("(k,m),(k,m)->(k,m)")
def product(x, y):
    return x * y


@pytest.fixture
def x():
    """Kernels are ready for its layout, so nothing but the guards stands in an impostor's way."""
    x = torch.randn(6, 4, 3, dtype=torch.float64)
    product(x, x)
    return x


class Tagged(torch.Tensor):
    pass


class Watched(torch.Tensor):
    @classmethod
    def __torch_function__(cls, function, types, args=(), kwargs=None):
        assert function is not torch.Tensor.untyped_storage
        return super().__torch_function__(function, types, args, kwargs)


@pytest.mark.parametrize(
    "make, compiled",
    [
        (torch.nn.Parameter, True),
        (geoopt.ManifoldParameter, True),
        (geoopt.ManifoldTensor, True),
        (lambda x: x.as_subclass(Tagged), True),
        (lambda x: torch._neg_view(-x), True),
        (lambda x: torch.complex(x, -x).conj().imag, True),
        (lambda x: torch.cat([x, x])[6:], True),
        (lambda x: x.as_subclass(Watched), False),
    ],
)
def test_kinds_of_tensor_that_hold_their_values(x, make, compiled):
    assert (product.launch([x, make(x)]) is not None) == compiled
    assert torch.equal(product(x, make(x)), x * x) and torch.equal(product(make(x), x), x * x)


def test_tensors_with_no_values_of_their_own(x):
    close(product(x, torch._efficientzerotensor(x.shape, dtype=x.dtype)), 0)
    pair = product(TwoTensor(x, 2 * x), x)
    assert torch.equal(pair.a, x * x) and torch.equal(pair.b, 2 * x * x)
    for empty in (FakeTensorMode().from_tensor(x), x.to("meta")):
        result = product(empty, empty)
        assert (type(result), result.device, result.shape) == (type(empty), empty.device, x.shape)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "make",
    [
        torch.Tensor.to_sparse,
        torch.Tensor.to_sparse_csr,
        torch._to_functional_tensor,
        lambda x: x.float().to_mkldnn(),
        lambda x: torch.nested.nested_tensor(list(x)),
        lambda x: x.to(torch.complex128).conj(),
    ],
)
def test_other_layouts_raise(x, make):
    with pytest.raises((RuntimeError, TypeError)):
        product(make(x), make(x))


@pytest.mark.parametrize("kept", [0, 8, 8 * 143])
@pytest.mark.parametrize("view", [lambda x: x, lambda x: x.mT.contiguous().mT])
def test_freed_and_shrunk_storage(x, view, kept):
    gone = view(torch.cat([x, x]))[6:]
    gone.untyped_storage().resize_(kept)
    with pytest.raises(RuntimeError, match="freed or shrunk"):
        product(x, gone)


@pytest.mark.skipif(not torch.distributed.is_available(), reason="needs torch.distributed")
def test_a_distributed_tensor(x):
    from torch.distributed.tensor import DTensor, Shard, init_device_mesh
    from torch.testing._internal.distributed.fake_pg import FakeStore

    torch.distributed.init_process_group("fake", rank=0, world_size=1, store=FakeStore())
    try:
        shared = DTensor.from_local(x, init_device_mesh("cpu", (1,)), [Shard(0)])
        sphere = gk.PreShapeSpace(4, 3)
        close(sphere.projx(shared).to_local(), sphere.projx(x))
    finally:
        torch.distributed.destroy_process_group()
