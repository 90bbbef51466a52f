"""The metrics of the spaces, in geomstats' argument order."""

import math
from collections.abc import Callable
from typing import Any

import torch
from geomstats.geometry.riemannian_metric import RiemannianMetric
from torch import Tensor

from ._backend import Array, call

#: Ladders carry a vector of this length; in size-and-shape, of this share of the size.
_RUNG = 0.01


class _LandmarkMetric(RiemannianMetric):
    @property
    def _manifold(self) -> Any:
        return self._space.manifold

    def inner_product(
        self, tangent_vec_a: Array, tangent_vec_b: Array, base_point: Array | None = None
    ) -> Array:
        if base_point is None:
            return call(lambda u, v: (u * v).sum((-2, -1)), tangent_vec_a, tangent_vec_b)
        return call(self._manifold.inner, base_point, tangent_vec_a, tangent_vec_b)

    def exp(self, tangent_vec: Array, base_point: Array) -> Array:
        return call(self._manifold.expmap, base_point, tangent_vec)

    def log(self, point: Array, base_point: Array) -> Array:
        return call(self._manifold.logmap, base_point, point)

    def dist(self, point_a: Array, point_b: Array) -> Array:
        return call(self._manifold.dist, point_a, point_b)

    def squared_dist(self, point_a: Array, point_b: Array) -> Array:
        return call(self._manifold.dist2, point_a, point_b)

    def dist_pairwise(self, points: Array, n_jobs: int = 1, **joblib_kwargs: Any) -> Array:
        """The distance matrix. It runs on torch's threads, so the joblib options have no effect."""
        return call(self._manifold.cdist, points, points)

    def dist_broadcast(self, point_a: Array, point_b: Array) -> Array:
        if point_a.ndim == point_b.ndim == 3 and point_a.shape != point_b.shape:
            return call(lambda a, b: self._manifold.cdist(a, b).squeeze(), point_a, point_b)
        return super().dist_broadcast(point_a, point_b)

    def diameter(self, points: Array) -> Array:
        def longest(x: Tensor) -> Tensor:
            return torch.stack([self._manifold.cdist(rows, x).max() for rows in x.split(256)]).max()

        return call(longest, points)

    def closest_neighbor_index(self, point: Array, neighbors: Array) -> Array:
        def closest(x: Tensor, ys: Tensor) -> Tensor:
            return self._manifold.cdist(x.reshape(-1, *x.shape[-2:]), ys).argmin(-1).squeeze(0)

        return call(closest, point, neighbors)

    def random_unit_tangent_vec(self, base_point: Array, n_vectors: int = 1) -> Array:
        return self.normalize(self._space.random_tangent_vec(base_point, n_vectors), base_point)

    def geodesic(
        self, initial_point: Array, end_point: Array | None = None, initial_tangent_vec: Array | None = None
    ) -> Callable[[Array], Array]:
        """A function from times ``(T,)`` to points ``(..., T, k, m)``."""
        if (end_point is None) == (initial_tangent_vec is None):
            raise ValueError("give either end_point or initial_tangent_vec")
        velocity = initial_tangent_vec if end_point is None else self.log(end_point, initial_point)

        def path(t: Array) -> Array:
            def follow(x: Tensor, v: Tensor) -> Tensor:
                times = torch.as_tensor(t, dtype=v.dtype, device=v.device).reshape(-1, 1, 1)
                return self._manifold.expmap(x.unsqueeze(-3), times * v.unsqueeze(-3))

            return call(follow, initial_point, velocity)

        return path

    def parallel_transport(
        self,
        tangent_vec: Array,
        base_point: Array,
        direction: Array | None = None,
        end_point: Array | None = None,
    ) -> Array:
        """Exact transport to ``exp(direction, base_point)``, however far that is, or else to `end_point`."""
        if direction is not None:
            return call(self._manifold.transp_follow_expmap, base_point, direction, tangent_vec)
        if end_point is None:
            raise ValueError("give a direction or an end_point to transport along")
        return call(self._manifold.transp, base_point, end_point, tangent_vec)

    def ladder_parallel_transport(
        self,
        tangent_vec: Array,
        base_point: Array,
        direction: Array,
        n_rungs: int = 1,
        scheme: str = "pole",
        alpha: float = 1,
        return_geodesics: bool = False,
    ) -> dict[str, Any]:
        """geomstats' ladder on a short copy of the vector, which makes the result linear in its length.

        The geodesics, if asked for, are those of the vector as given, so that they can be drawn.
        """

        def scale(x: Tensor, v: Tensor) -> Tensor:
            length = self._manifold.norm(x, v.detach(), keepdim=True)
            if not self._manifold.compact:
                length = length / self._manifold.centroid_size(x.detach())[..., None, None]
            return torch.where(length > 0, length / _RUNG, 1)

        tangent_vec = self._space.to_tangent(tangent_vec, base_point)
        factor = call(scale, base_point, tangent_vec)
        climb = super().ladder_parallel_transport
        ladder = climb(tangent_vec / factor, base_point, direction, n_rungs, scheme, alpha)
        ladder["transported_tangent_vec"] = ladder["transported_tangent_vec"] * factor
        if return_geodesics:
            drawn = climb(tangent_vec, base_point, direction, n_rungs, scheme, alpha, return_geodesics=True)
            ladder["trajectory"] = drawn["trajectory"]
        return ladder

    def curvature(
        self, tangent_vec_a: Array, tangent_vec_b: Array, tangent_vec_c: Array, base_point: Array
    ) -> Array:
        return call(self._manifold.curvature, base_point, tangent_vec_a, tangent_vec_b, tangent_vec_c)

    def sectional_curvature(self, tangent_vec_a: Array, tangent_vec_b: Array, base_point: Array) -> Array:
        return call(self._manifold.sectional_curvature, base_point, tangent_vec_a, tangent_vec_b)

    def _constant(self, value: float, base_point: Array | None) -> Array:
        if base_point is None:
            return call(torch.clone, value)
        return call(lambda x: x.new_full(x.shape[:-2], value), base_point)


class PreShapeMetric(_LandmarkMetric):
    """The round metric of the pre-shape sphere."""

    def injectivity_radius(self, base_point: Array | None = None) -> Array:
        return self._constant(math.pi, base_point)


class KendallShapeMetric(_LandmarkMetric):
    """The quotient metric. As in geomstats, the vertical part of a vector counts for nothing."""

    def injectivity_radius(self, base_point: Array | None = None) -> Array:
        if self._space.ambient_dim != 2 or self._space.reflections:
            return super().injectivity_radius(base_point)
        return self._constant(math.pi / 2, base_point)


class SizeAndShapeMetric(_LandmarkMetric):
    """The quotient of the flat metric, in the unit of the landmarks."""
