import pytest
import torch

import geo_skeleton as gk
from geo_skeleton._fuse import Fused


@pytest.fixture(autouse=True)
def seeded():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        yield


@pytest.fixture(params=["kernels", "tensors"])
def route(request, monkeypatch):
    """Each formula both ways: compiled, and on tensors as on a GPU."""
    if request.param == "tensors":
        monkeypatch.setattr(Fused, "launch", lambda self, tensors: None)


@pytest.fixture(
    params=[gk.PreShapeSpace(5, 3), gk.KendallShapeSpace(5, 3), gk.SpecialOrthogonal(3)], ids=lambda m: m.name
)
def manifold(request):
    return request.param


def sample(manifold, *batch, dtype=torch.float64):
    """Two points, and a tangent vector at the first."""
    shape = (*batch, *manifold.point_shape)
    x, y = (manifold.projx(torch.randn(shape, dtype=dtype)) for _ in range(2))
    return x, y, manifold.proju(x, 0.2 * torch.randn(shape, dtype=dtype))


def close(actual, expected, atol=1e-13):
    expected = torch.as_tensor(expected, dtype=actual.dtype).expand(actual.shape)
    torch.testing.assert_close(actual, expected, atol=atol, rtol=0)
