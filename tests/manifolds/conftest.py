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


@pytest.fixture
def on_tensors(monkeypatch):
    """For tests of mathematics over many spaces, each of which would compile its own kernels."""
    monkeypatch.setattr(Fused, "launch", lambda self, tensors: None)


def quotients(k, m, **options):
    """Kendall's shape space first, then the three others."""
    kinds = (gk.KendallShapeSpace, gk.SizeAndShapeSpace)
    return [kind(k, m, reflections=mirrored, **options) for mirrored in (False, True) for kind in kinds]


def label(space):
    return "-".join([space.name, *map(str, space.point_shape), *["O"] * getattr(space, "reflections", 0)])


def each_space(*spaces):
    return pytest.mark.parametrize("space", spaces, ids=label)
