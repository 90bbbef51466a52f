"""Small inputs on which other libraries go wrong."""

import copy
import itertools
import math
import pickle

import geoopt
import pytest
import torch

import geo_skeleton as gk

from .conftest import close, sample

SYMMETRIC = {
    "square": [[1, 1], [1, -1], [-1, -1], [-1, 1]],
    "flat square": [[1, 1, 0], [1, -1, 0], [-1, -1, 0], [-1, 1, 0]],
    "cube": list(itertools.product([-1, 1], repeat=3)),
    "tetrahedron": [[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]],
}
SPACES = [gk.PreShapeSpace, gk.KendallShapeSpace]


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("kind", SPACES)
@pytest.mark.parametrize("name", SYMMETRIC)
def test_derivatives_at_coincident_symmetric_shapes(kind, name):
    raw = torch.tensor(SYMMETRIC[name], dtype=torch.float64)
    space = kind(*raw.shape)
    x = space.projx(raw)
    projection = torch.func.jacrev(lambda u: space.proju(x, u))(x)
    close(torch.func.grad(space.dist2, 1)(x, x), 0)
    close(torch.func.hessian(space.dist2, 1)(x, x), 2 * projection)
    close(torch.func.jacrev(space.logmap, 1)(x, x), projection)
    close(torch.func.jacrev(space.expmap, 1)(x, 0 * x), projection)
    assert torch.func.grad(space.dist, 1)(x, x).isfinite().all()


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_tiny_distances(manifold, dtype):
    x, _, v = sample(manifold, 20, dtype=dtype)
    eps = torch.finfo(dtype).eps
    close(manifold.dist(x, x), 0, 4 * eps)
    close(manifold.dist(x, x + 1e-9 * v / manifold.norm(x, v, keepdim=True)), 1e-9, 4 * eps)


@pytest.mark.usefixtures("route")
def test_planar_shapes_are_never_reflected():
    space = gk.KendallShapeSpace(5, 3)
    x, y, _ = sample(space, 200)
    x[..., 2] = 0
    rotation = space.rotation(x, y)
    close(torch.linalg.det(rotation), 1)
    close(y @ rotation, space.align(x, y))


@pytest.mark.parametrize("default, dtype", [(torch.float32, torch.float64), (torch.float64, torch.float32)])
def test_results_follow_the_input_not_the_defaults(manifold, default, dtype):
    x, y, v = sample(manifold, 2, dtype=dtype)
    before = torch.get_default_dtype()
    torch.set_default_dtype(default)
    try:
        with torch.device("meta"):
            results = everything(manifold, x, y, v)
    finally:
        torch.set_default_dtype(before)
    assert {(result.dtype, result.device.type) for result in results} == {(dtype, "cpu")}


def everything(manifold, x, y, v):
    return [
        manifold.projx(y),
        manifold.proju(y, v),
        manifold.retr(y, v),
        manifold.expmap(y, v),
        manifold.logmap(x, y),
        manifold.dist(x, y),
        manifold.dist2(x, y),
        manifold.geodesic(0.3, x, y),
        manifold.transp(x, y, v),
        manifold.cdist(y, x[:1]),
        gk.pole_ladder(manifold, x, y, v, n_rungs=2),
    ]


@pytest.mark.parametrize(
    "other", [gk.KendallShapeSpace(5, 2), gk.KendallShapeSpace(7, 4), gk.SpecialOrthogonal(4)]
)
def test_no_constant_is_made_on_the_cpu(manifold, other):
    """The meta device, like a GPU, refuses to mix with CPU tensors."""
    for space in (manifold, other):
        x = torch.empty(3, *space.point_shape, device="meta", requires_grad=True)
        results = everything(space, x, x, x)
        sum(result.sum() for result in results).backward()
        assert all(result.is_meta for result in [*results, x.grad])


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("kind", SPACES)
def test_raw_landmarks_stand_for_their_preshapes(kind):
    space = kind(5, 3)
    x, y, v = sample(space, 4)
    raw_x, raw_y = 170 * x + 30, 0.2 * y - 1
    for raw, clean in zip(everything(space, raw_x, raw_y, v), everything(space, x, y, v), strict=True):
        close(raw, clean, 1e-12)
    assert space.check_point_on_manifold(x) and not space.check_point_on_manifold(raw_x)
    close(space.centroid_size(raw_x), 170, 1e-12)


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize(
    "dtype, scale",
    [(torch.float32, 1e-30), (torch.float32, 1e30), (torch.float64, 1e-300), (torch.float64, 1e300)],
)
def test_extreme_scales(dtype, scale):
    space, eps = gk.KendallShapeSpace(5, 3), torch.finfo(dtype).eps
    x, y, _ = sample(space, 9, dtype=dtype)
    close(space.projx(x * scale), x, 4 * eps)
    close(space.dist(x * scale, y), space.dist(x, y), 8 * eps)
    close(space.centroid_size(x * scale) / scale, 1, 8 * eps)
    close(space.projx(x + 400), x, 400 * eps)


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("kind", SPACES)
@pytest.mark.parametrize("value", [0.0, 0.1, math.nan, math.inf])
def test_a_bad_frame_spoils_only_itself(kind, value):
    space = kind(5, 3)
    x, y, v = sample(space, 7)
    spoiled, good = y.clone(), torch.arange(7) != 2
    spoiled[2] = value
    for result, clean in zip(everything(space, x, spoiled, v), everything(space, x, y, v), strict=True):
        assert result[2].isnan().all()
        close(result[good], clean[good])


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("n", [2, 3, 4])
def test_a_nan_rotation_spoils_only_itself(n):
    group = gk.SpecialOrthogonal(n)
    x, y, v = sample(group, 3)
    y[1] = math.nan
    for result in everything(group, x, y, v):
        assert result[1].isnan().all() and result[::2].isfinite().all()


def test_wrong_input_is_named():
    space, x = gk.KendallShapeSpace(25, 3), torch.randn(25, 3)
    with pytest.raises(TypeError, match=r"float32.*int64"):
        space.dist(x.long(), x.long())
    with pytest.raises(TypeError, match=r"got.*float32.*float64"):
        space.dist(x, x.double())
    with pytest.raises(TypeError, match="takes tensors, got ndarray"):
        space.dist(x, x.numpy())
    with pytest.raises(ValueError, match=r"\(\.\.\., 25, 3\), got \(3, 25\)"):
        space.dist(x, x.T)
    with pytest.raises(ValueError, match="do not broadcast"):
        space.dist(x.expand(2, 25, 3), x.expand(3, 25, 3))
    with pytest.raises(ValueError, match="k_landmarks"):
        gk.KendallShapeSpace(1, 3)
    with pytest.raises(ValueError, match="n_rungs"):
        gk.pole_ladder(space, x, x, x, n_rungs=0)


@pytest.mark.parametrize("m", [2, 3])
def test_transport_lands_at_the_copy_that_was_passed(m):
    space = gk.KendallShapeSpace(6, m)
    x, y, v = sample(space, 10)
    turn = sample(gk.SpecialOrthogonal(m), 10)[0]
    carried = space.transp(x, y @ turn, v)
    close(carried, space.transp(x, y, v) @ turn, 1e-12)
    close(space.vertical(y @ turn, carried), 0)


@pytest.mark.parametrize("ladder", [gk.pole_ladder, gk.schild_ladder])
@pytest.mark.parametrize("factor", [10, 1e-200, 1e200])
def test_ladders_are_proportional_to_the_vector(manifold, ladder, factor):
    x, y, v = sample(manifold, 5)
    close(ladder(manifold, x, y, factor * v, n_rungs=3) / factor, ladder(manifold, x, y, v, n_rungs=3), 1e-11)
    assert (ladder(manifold, x, y, 0 * v) == 0).all()


@pytest.mark.parametrize(
    "k, m, dim", [(3, 3, 2), (3, 2, 2), (4, 3, 5), (25, 3, 68), (2, 3, 0), (4, 7, 5), (5, 1, 3)]
)
def test_dimension(k, m, dim):
    space = gk.KendallShapeSpace(k, m)
    x = sample(space)[0]
    basis = space.tangent_basis(x)
    assert space.dim == dim == len(basis)
    close(basis.flatten(1) @ basis.flatten(1).T, torch.eye(dim))
    close(space.proju(x, basis), basis)
    close(torch.func.jacrev(lambda u: space.proju(x, u))(x).view(k * m, k * m).trace(), dim, 1e-12)


@pytest.mark.usefixtures("route")
def test_a_reflection_is_no_rotation():
    group, mirror = gk.SpecialOrthogonal(3), torch.diag(torch.tensor([1.0, 1, -1], dtype=torch.float64))
    assert not group.check_point_on_manifold(mirror)
    for matrix in (mirror, 0 * mirror, 1e200 * mirror):
        nearest = group.projx(matrix)
        close(torch.linalg.det(nearest), 1)
        close(nearest @ nearest.T, torch.eye(3))


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_a_copied_model_trains_on(manifold, clone):
    x, y, _ = sample(manifold)
    model = torch.nn.Module()
    model.manifold, model.point = manifold, geoopt.ManifoldParameter(x, manifold=manifold)
    twin = clone(model)
    assert type(twin.point.manifold) is type(manifold)
    twin.manifold.dist2(twin.point, y).backward()
    geoopt.optim.RiemannianSGD(twin.parameters(), lr=0.1).step()
    assert manifold.check_point_on_manifold(twin.point)
    assert manifold.dist(twin.point, y) < manifold.dist(model.point, y)


@pytest.mark.parametrize("n", [3, 5])
def test_half_turns_with_tied_singular_values_are_kept(n):
    generator = torch.Generator().manual_seed(0)
    signs = torch.randint(2, (500, n), generator=generator).double() * 2 - 1
    signs[:, 0] *= signs.prod(1)
    rounding = torch.randint(-1, 2, (500, n), generator=generator).double() * 2**-52
    turns = torch.diag_embed(signs * (1 + rounding))
    assert (gk.SpecialOrthogonal(n).projx(turns) - turns).abs().max() < 1e-14
    # Of a reflection, the nearest rotation turns the shortest axis back.
    lengths = torch.ones(n).double()
    lengths[1] = -0.999
    assert (gk.SpecialOrthogonal(n).projx(turns * lengths) - turns).abs().max() < 1e-9


@pytest.mark.parametrize(("width", "least"), [(1e-6, 1 - 1e-5), (1e-9, 0)])
def test_transport_from_a_thin_triangle_in_four_dimensions_never_overflows(width, least):
    space, rng = gk.KendallShapeSpace(3, 4), torch.Generator().manual_seed(0)
    x, y, v = torch.randn(3, 50, 3, 4, generator=rng, dtype=torch.float64)
    x[:, 1] = x[:, 0] + width * x[:, 1]
    v = space.proju(x, v)
    stretch = space.norm(y, space.transp(x, y, v)) / space.norm(x, v)
    assert least < stretch.min() and stretch.max() < 1 + 1e-5
