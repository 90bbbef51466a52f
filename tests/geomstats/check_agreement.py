"""Our spaces beside geomstats' own, on its bundled data. `test_backends.py` runs this on each backend."""

import math
import pickle
from types import SimpleNamespace

import geomstats.backend as gs
import matplotlib.pyplot as plt
import numpy as np
import pytest
import sklearn
import torch
from geomstats.datasets import utils as datasets
from geomstats.geometry import pre_shape
from geomstats.learning import frechet_mean, pca
from geomstats.learning.geodesic_regression import GeodesicRegression
from geomstats.learning.kmeans import RiemannianKMeans
from geomstats.learning.mdm import RiemannianMinimumDistanceToMean
from geomstats.visualization import KendallDisk, KendallSphere

from geo_skeleton import statistics
from geo_skeleton.geomstats import (
    FrechetMean,
    KendallShapeSpace,
    PreShapeSpace,
    SizeAndShapeSpace,
    TangentPCA,
)

torch_only = pytest.mark.skipif(not gs.__name__.endswith("pytorch"), reason="needs gradients")


def close(actual, expected, atol=1e-10):
    assert gs.is_array(actual) or np.isscalar(actual)
    np.testing.assert_allclose(np.asarray(actual), np.asarray(expected), rtol=0, atol=atol)


def with_quotient(space):
    space.equip_with_group_action("rotations").equip_with_quotient()
    return space


@pytest.fixture(autouse=True)
def seeded():
    gs.random.seed(0)


@pytest.fixture(scope="module", params=[datasets.load_hands, datasets.load_optical_nerves])
def data(request):
    raw, labels, _ = request.param()
    ours, stock = (with_quotient(cls(*raw.shape[1:])) for cls in (PreShapeSpace, pre_shape.PreShapeSpace))
    points = stock.projection(raw)
    return SimpleNamespace(
        raw=raw, labels=labels, points=points, spheres=(ours, stock), shapes=(ours.quotient, stock.quotient)
    )


@pytest.mark.parametrize("kind", ["spheres", "shapes"])
def test_metric_agrees(data, kind):
    ours, stock = (space.metric for space in getattr(data, kind))
    x, y, z = data.points[:5], data.points[5:10], data.points[10:15]
    u, v = stock.log(y, x), stock.log(z, x)
    close(ours.log(data.raw[5:10], data.raw[:5]), u)
    close(ours.dist(x, y), stock.dist(x, y))
    close(ours.exp(v, x), stock.exp(v, x))
    close(ours.inner_product(u, y, x), stock.inner_product(u, y, x))
    close(ours.parallel_transport(v, x, direction=u), stock.parallel_transport(v, x, direction=u), 1e-7)
    close(ours.dist_pairwise(x), stock.dist_pairwise(x), 1e-7)  # geomstats' diagonal is not quite zero.
    close(ours.dist_broadcast(x, y[:2]), stock.dist_broadcast(x, y[:2]))
    close(ours.diameter(x), stock.diameter(x))
    times = gs.array([0.0, 0.3, 1.0])
    close(ours.geodesic(x, y)(times), stock.geodesic(x, y)(times))


def test_bundle_agrees(data):
    ours, stock = (space.fiber_bundle for space in data.spheres)
    x, y = data.points[:5], data.points[5:10]
    v = data.spheres[0].to_tangent(y, x)
    close(ours.align(y, x), stock.align(y, x))
    close(ours.horizontal_projection(v, x), stock.horizontal_projection(v, x))
    close(ours.vertical_projection(v, x), stock.vertical_projection(v, x))
    assert gs.all(ours.is_vertical(ours.vertical_projection(v, x), x))
    assert not gs.any(ours.is_horizontal(v, x))


def test_means(data):
    ours, stock = data.shapes
    close(*(frechet_mean.FrechetMean(space).fit(data.points).estimate_ for space in data.shapes))
    patient = frechet_mean.FrechetMean(stock, method="adaptive").set(epsilon=1e-10, max_iter=200)
    converged = FrechetMean(ours).fit(data.raw).estimate_
    close(ours.metric.dist(converged, patient.fit(data.points).estimate_), 0, 1e-8)


def test_tangent_pca(data):
    # On any space, geomstats hands tensors to a function of scikit-learn that takes them only in this mode.
    with sklearn.config_context(array_api_dispatch=True):
        ours, stock = (pca.TangentPCA(space, n_components=3).fit(data.points) for space in data.shapes)
    close(ours.explained_variance_, stock.explained_variance_)
    close(ours.transform(data.points), stock.transform(data.points))
    replacement = TangentPCA(data.shapes[0], 3)
    scores = replacement.fit_transform(data.raw, base_point=stock.base_point_)
    close(abs(scores), abs(stock.transform(data.points)))
    close(replacement.explained_variance_ratio_, stock.explained_variance_ratio_)


def test_our_tangent_pca_turns_back_into_the_shapes(data):
    model = TangentPCA(data.shapes[0])
    rebuilt = model.inverse_transform(model.fit_transform(data.raw))
    close(data.shapes[0].metric.dist(rebuilt, data.raw), 0, 1e-13)


def test_k_means(data):
    start = data.points[[0, -1]]
    ours, stock = (
        RiemannianKMeans(s, n_clusters=2, init=gs.copy(start)).fit(data.points) for s in data.shapes
    )
    close(ours.labels_, stock.labels_)
    close(ours.cluster_centers_, stock.cluster_centers_)


def test_minimum_distance_to_mean(data):
    ours, stock = (RiemannianMinimumDistanceToMean(s).fit(data.points, data.labels) for s in data.shapes)
    close(ours.predict(data.points), stock.predict(data.points))
    close(ours.predict(data.points[0]), stock.predict(data.points[0]))
    close(ours.predict_proba(data.points), stock.predict_proba(data.points))
    ours.mean_estimator = FrechetMean(data.shapes[0])
    means = ours.fit(data.raw, data.labels).mean_estimates_
    close(gs.mean(data.shapes[0].metric.log(data.raw[data.labels == 0], means[0]), axis=0), 0, 1e-14)


@pytest.mark.parametrize("method", ["extrinsic", pytest.param("riemannian", marks=torch_only)])
def test_geodesic_regression_nears_the_optimum(data, method):
    space = data.shapes[0]
    times, points = gs.linspace(-1.0, 1.0, 6), data.points[::4][:6]
    model = GeodesicRegression(space, method=method, initialization="frechet").fit(times, points)
    best = statistics.geodesic_regression(space.manifold, times, points).predict(times)
    assert space.manifold.dist(torch.as_tensor(model.predict(times)), best).max() < 1e-2


@pytest.mark.parametrize(("scheme", "alpha"), [("pole", 1), ("schild", 2)])
def test_ladder_nears_transport_and_is_linear(data, scheme, alpha):
    metric, (x, y, z) = data.shapes[0].metric, data.points[:3]
    u, v = metric.log(y, x), metric.log(z, x)
    one, ten = (
        metric.ladder_parallel_transport(w, x, u, 10, scheme, alpha, return_geodesics=True)
        for w in (v, 10 * v)
    )
    close(one["transported_tangent_vec"], metric.parallel_transport(v, x, direction=u), 1e-3)
    close(ten["transported_tangent_vec"], 10 * one["transported_tangent_vec"], 1e-8)
    assert len(one["trajectory"][0]) >= 3


@pytest.mark.parametrize(("plot", "m"), [(KendallSphere, 2), (KendallDisk, 3)])
def test_plots_keep_the_distance_to_their_pole(plot, m):
    space, figure = KendallShapeSpace(3, m), plot()
    points = space.random_point(4)
    figure.add_points(points)
    figure.set_ax()
    figure.draw_points()
    figure.draw_vector(space.metric.log(points[1], points[0]), points[0])
    plt.close("all")
    drawn = gs.stack(figure.points)
    radii = gs.arccos(2 * drawn[:, 2]) / 2 if m == 2 else gs.linalg.norm(drawn, axis=-1)
    close(radii, space.metric.dist(figure.pole if m == 2 else figure.centre, points))


@pytest.mark.parametrize(
    "space", [PreShapeSpace(4, 3), KendallShapeSpace(4, 2), KendallShapeSpace(5, 3)], ids=repr
)
def test_transport_follows_a_direction_past_the_cut_locus(space):
    metric, x = space.metric, space.random_point(3)
    u = metric.random_unit_tangent_vec(x)
    for length in (math.pi / 2, math.pi, 4.0):
        velocity = math.cos(length) * u - math.sin(length) * x
        close(metric.parallel_transport(u, x, direction=length * u), velocity)


def test_results_that_geomstats_gets_wrong():
    triangles, space = KendallShapeSpace(3, 2), KendallShapeSpace(5, 3)
    x = triangles.random_point()
    u, v = triangles.random_tangent_vec(x, 2)
    close(triangles.metric.sectional_curvature(u, v, x), 4)
    area = gs.sum(u * u) * gs.sum(v * v) - gs.sum(u * v) ** 2
    close(gs.sum(triangles.metric.curvature(u, v, v, x) * u) / area, 4)
    assert (triangles.dim, KendallShapeSpace(3, 3).dim) == (2, 2)
    uncentred = x + 0.1
    assert not triangles.belongs(uncentred / gs.linalg.norm(uncentred))
    planar, others = space.random_point() * gs.array([1.0, 1.0, 0.0]), space.random_point(20)
    assert gs.all(gs.linalg.det(gs.einsum("nki,nkj->nij", others, space.align(others, planar))) > 0)


def test_a_vector_stands_for_its_horizontal_part():
    sphere = with_quotient(PreShapeSpace(5, 3))
    space, metric = sphere.quotient, sphere.quotient.metric
    x, y = space.random_point(2)
    u, v = 0.2 * space.random_tangent_vec(x, 2)
    spin = sphere.fiber_bundle.vertical_projection(y, x)

    def results(u, v):
        return [
            metric.exp(u, x),
            metric.norm(u, x),
            metric.inner_product(u, v, x),
            metric.geodesic(x, initial_tangent_vec=u)(gs.array([0.5])),
            metric.parallel_transport(v, x, u),
            metric.parallel_transport(v, x, end_point=y),
            metric.ladder_parallel_transport(v, x, u)["transported_tangent_vec"],
            metric.curvature(u, v, v, x),
            metric.sectional_curvature(u, v, x),
        ]

    for actual, expected in zip(results(u + spin, v - spin), results(u, v), strict=True):
        close(actual, expected)
    close(metric.inner_product(u, u), gs.sum(u * u))


@torch_only
@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning")
def test_a_traced_transport_follows_a_longer_direction():
    space = KendallShapeSpace(5, 3)
    v, x, u = space.random_point(3)
    traced = torch.jit.trace(space.metric.parallel_transport, (v, x, 0.1 * u), check_trace=False)
    close(traced(v, x, 5 * u), space.metric.parallel_transport(v, x, 5 * u))


@pytest.mark.parametrize("kind", [KendallShapeSpace, SizeAndShapeSpace])
def test_reflections(kind):
    space = pickle.loads(pickle.dumps(kind(5, 3, reflections=True).new()))
    x = space.random_point()
    mirrored = x * gs.array([1.0, 1.0, -1.0])
    close(space.align(mirrored, x), x)
    close(space.metric.dist(FrechetMean(space).fit(gs.stack([x, mirrored])).estimate_, x), 0)
    assert kind(5, 3).metric.dist(x, mirrored) > 1e-3 and "reflections=True" in repr(space)


def test_size_and_shape_scales_with_the_unit():
    space = SizeAndShapeSpace(5, 3)
    x = space.random_point()
    u, v = space.random_tangent_vec(x, 2) / 10
    assert space.dim == 9 and space.belongs(1e6 * x) and not space.belongs(x + 1)
    exact = space.metric.parallel_transport(v, x, direction=u)
    for unit in (1e-6, 1e6):
        ladder = space.metric.ladder_parallel_transport(unit * v, unit * x, unit * u, n_rungs=4)
        close(ladder["transported_tangent_vec"] / unit, exact, 1e-4)


def test_uniform_shapes_follow_the_backends_seed():
    space, draws = KendallShapeSpace(4, 3), []
    for _ in range(2):
        gs.random.seed(1)
        draws.append(space.random_uniform(3))
    close(*draws)
    assert gs.all(space.belongs(draws[0])) and space.random_uniform().shape == (4, 3)


def test_float32_stays_float32_and_spaces_pickle():
    space = pickle.loads(pickle.dumps(KendallShapeSpace(5, 3)))
    x, y = space.projection(gs.cast(space.random_point(2), gs.float32))
    v = space.metric.log(y, x)
    assert v.dtype == space.metric.dist(x, y).dtype == gs.float32
    assert space.belongs(x) and space.is_tangent(v, x)


@torch_only
def test_gradients():
    space = KendallShapeSpace(4, 3)
    x, y = (point.requires_grad_() for point in space.random_point(2))
    assert torch.autograd.gradcheck(space.metric.log, (y, x), fast_mode=True)
    assert torch.autograd.gradcheck(
        lambda x, y: space.metric.parallel_transport(y, x, direction=2 * y.flip(0)), (x, y), fast_mode=True
    )
    _, gradient = gs.autodiff.value_and_grad(
        lambda p: space.metric.squared_dist(p, x.detach()), point_ndims=2
    )(x)
    close(gradient, 0)
    mean = FrechetMean(space).fit(torch.stack([x, y])).estimate_
    (gradient,) = torch.autograd.grad(space.metric.squared_dist(mean, y), x)
    close(gradient, -space.metric.log(y, x).detach() / 2)
