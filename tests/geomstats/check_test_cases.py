"""geomstats' own reusable test cases. `test_backends.py` runs this file on each backend."""

import inspect

import geomstats.backend as gs
import pytest
from geomstats.test import random, vectorization
from geomstats.test_cases.geometry import manifold, mixins, riemannian_metric

from geo_skeleton.geomstats import KendallShapeSpace, PreShapeSpace

#: These need a chart, and geomstats implements them only for points that are vectors.
IN_COORDINATES = ("metric_matrix", "riemann_tensor", "geodesic_equation")
#: These compare points, and a shape is a point up to rotation.
COMPARE_POINTS = ("test_exp_after_log", "test_geodesic_boundary_points", "test_geodesic_bvp_reverse")
VECTORISED = [
    "exp",
    "log",
    "inner_product",
    "norm",
    "squared_norm",
    "normalize",
    "dist",
    "squared_dist",
    "curvature",
    "directional_curvature",
    "sectional_curvature",
]
SPACES = [PreShapeSpace(4, 3), KendallShapeSpace(3, 2), KendallShapeSpace(5, 2), KendallShapeSpace(6, 3)]


class ShortVectors(random.EmbeddedSpaceRandomDataGenerator):
    """log inverts exp only within the injectivity radius."""

    def random_tangent_vec(self, base_point):
        return super().random_tangent_vec(base_point) / 5


class SpaceCases(mixins.ProjectionTestCaseMixins, manifold.ManifoldTestCase):
    __test__ = False


class MetricCases(riemannian_metric.RiemannianMetricTestCase):
    __test__ = False


def marked_tests():
    for cases in (SpaceCases, MetricCases):
        for name, test in inspect.getmembers(cases, lambda member: hasattr(member, "pytestmark")):
            if test.pytestmark and not any(word in name for word in IN_COORDINATES):
                yield pytest.param(cases, name, id=name)


def prepared(cases, space):
    gs.random.seed(0)
    instance = cases()
    instance.space, instance.data_generator = space, ShortVectors(space)
    return instance


@pytest.mark.parametrize("space", SPACES, ids=repr)
@pytest.mark.parametrize(("cases", "name"), list(marked_tests()))
def test_reusable_case(cases, name, space):
    instance = prepared(cases, space)
    if name in COMPARE_POINTS and isinstance(space, KendallShapeSpace):
        close = instance.assertAllClose
        instance.assertAllClose = lambda a, b, atol: close(space.align(a, b), b, atol=atol)
    test = getattr(instance, name)
    for count in (1, 3):
        arguments = {"n_points": count, "n_reps": count + 1, "n_times": count, "atol": gs.atol}
        test(**{key: arguments[key] for key in inspect.signature(test).parameters})


@pytest.mark.parametrize("space", SPACES, ids=repr)
@pytest.mark.parametrize("method", VECTORISED)
def test_vectorisation(method, space):
    instance = prepared(MetricCases, space)
    instance.tangent_to_multiple = True
    vectorization.test_vectorization(instance, getattr(instance, f"test_{method}"), n_reps=2, atol=gs.atol)
