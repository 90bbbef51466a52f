"""A geomstats space under geoopt's names. It calls the space it is given, and imports no geomstats."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .. import manifolds

#: What geomstats calls the methods, where that differs.
NAMES = {
    "projx": "projection",
    "proju": "to_tangent",
    "inner": "inner_product",
    "expmap": "exp",
    "logmap": "log",
    "dist2": "squared_dist",
    "cdist": "dist_pairwise",
    "transp": "parallel_transport",
    "transp_follow_expmap": "parallel_transport(direction)",
    "check_point_on_manifold": "belongs",
    "check_vector_on_tangent": "is_tangent",
    "random": "random_point",
}


def is_space(manifold: object) -> bool:
    return any(cls.__module__ == "geomstats.geometry.manifold" for cls in type(manifold).__mro__)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed the global generators, which `random` and geomstats draw from, and put them back after."""
    state = np.random.get_state()
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        np.random.seed(seed)
        try:
            yield
        finally:
            np.random.set_state(state)


class Space:
    """The methods that geoopt and geomstats share, on tensors and with the base point first."""

    def __init__(self, space: Any) -> None:
        if not hasattr(space, "metric"):
            raise TypeError(f"{type(space).__name__} has no metric: call its equip_with_metric first")
        self.space, self.metric = space, space.metric
        self.point_shape, self.ndim, self.dim = tuple(space.shape), len(space.shape), space.dim
        self.on_torch = sys.modules["geomstats.backend"].__name__.endswith("pytorch")
        # A quotient is a copy of its total space, so its own tangent vectors include the vertical ones.
        total = getattr(self.metric, "_total_space", None)
        self.bundle = getattr(total, "fiber_bundle", None) if type(total) is type(space) else None

    def landmark_model(self) -> Any:
        """Our manifold of the same points and geometry, if this is a space of Kendall's."""
        if isinstance(own := getattr(self.space, "manifold", None), manifolds.LandmarkSpace):
            return own
        names = {cls.__name__ for cls in type(self.space).__mro__}
        if "KendallShapeSpace" in names or ("PreShapeSpace" in names and self.bundle):
            return manifolds.KendallShapeSpace(*self.point_shape)
        return manifolds.PreShapeSpace(*self.point_shape) if "PreShapeSpace" in names else None

    def _call(self, function: Callable, *tensors: Tensor, **named: Any) -> Tensor:
        def array(value: Any) -> Any:
            return value.detach().numpy() if isinstance(value, Tensor) and not self.on_torch else value

        try:
            result = function(*map(array, tensors), **{name: array(value) for name, value in named.items()})
        except (RuntimeError, ValueError) as error:
            # geomstats' other two ways to say that a space lacks a method.
            if type(error).__name__ == "AutodiffNotImplementedError" or "_solver`" in str(error):
                raise NotImplementedError from error
            raise
        return result if isinstance(result, Tensor) else torch.from_numpy(np.array(result))

    def projx(self, x: Tensor) -> Tensor:
        return self._call(self.space.projection, x)

    def proju(self, x: Tensor, u: Tensor) -> Tensor:
        u = self._call(self.space.to_tangent, u, x)
        return self._call(self.bundle.horizontal_projection, u, x) if self.bundle else u

    def inner(self, x: Tensor, u: Tensor, v: Tensor) -> Tensor:
        return self._call(self.metric.inner_product, u, v, x)

    def norm(self, x: Tensor, u: Tensor) -> Tensor:
        return self._call(self.metric.norm, u, x)

    def expmap(self, x: Tensor, u: Tensor) -> Tensor:
        return self._call(self.metric.exp, u, x)

    def logmap(self, x: Tensor, y: Tensor) -> Tensor:
        return self._call(self.metric.log, y, x)

    def dist(self, x: Tensor, y: Tensor) -> Tensor:
        return self._call(self.metric.dist, x, y)

    def dist2(self, x: Tensor, y: Tensor) -> Tensor:
        return self._call(self.metric.squared_dist, x, y)

    def cdist(self, xs: Tensor, ys: Tensor) -> Tensor:
        if xs.ndim != self.ndim + 1:
            raise ValueError("dist_pairwise takes one list of points")
        return self._call(self.metric.dist_pairwise, torch.cat([xs, ys]))[: len(xs), len(xs) :]

    def geodesic(self, t: Tensor, x: Tensor, y: Tensor) -> Tensor:
        path = self._call(lambda t, x, y: self.metric.geodesic(x, end_point=y)(t), t[None], x, y)
        return path.squeeze(-self.ndim - 1) if path.ndim > max(x.ndim, y.ndim) else path

    def transp(self, x: Tensor, y: Tensor, v: Tensor) -> Tensor:
        return self._call(self.metric.parallel_transport, v, x, end_point=y)

    def transp_follow_expmap(self, x: Tensor, u: Tensor, v: Tensor) -> Tensor:
        return self._call(self.metric.parallel_transport, v, x, direction=u)

    def curvature(self, x: Tensor, u: Tensor, v: Tensor, w: Tensor) -> Tensor:
        return self._call(self.metric.curvature, u, v, w, x)

    def sectional_curvature(self, x: Tensor, u: Tensor, v: Tensor) -> Tensor:
        return self._call(self.metric.sectional_curvature, u, v, x)

    def align(self, x: Tensor, y: Tensor) -> Tensor:
        owner = self.bundle or self.space
        if not hasattr(owner, "align"):
            raise NotImplementedError
        return self._call(owner.align, y, x)

    def check_point_on_manifold(self, x: Tensor, *, atol: float, rtol: float) -> bool:
        return bool(self._call(self.space.belongs, x, atol=atol).all())

    def check_vector_on_tangent(self, x: Tensor, u: Tensor, *, atol: float, rtol: float) -> bool:
        tests = [self.space.is_tangent, *([self.bundle.is_horizontal] if self.bundle else [])]
        return all(self._call(test, u, x, atol=atol).all() for test in tests)

    def random(self, *size: int, dtype: torch.dtype | None = None) -> Tensor:
        """geomstats draws in its own dtype, whatever is asked."""
        return self._call(self.space.random_point, n_samples=size[0] if len(size) > self.ndim else 1)
