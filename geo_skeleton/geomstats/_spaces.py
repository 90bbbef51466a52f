"""The pre-shape sphere, the spaces of shapes, and the bundle of the sphere over shape space."""

from typing import Any, Self

import geomstats.backend as gs
import torch
from geomstats.geometry.fiber_bundle import FiberBundle
from geomstats.geometry.manifold import Manifold
from geomstats.geometry.matrices import Matrices
from torch import Tensor

from .. import manifolds
from ._backend import Array, call
from ._metrics import KendallShapeMetric, PreShapeMetric, SizeAndShapeMetric


def _agree(a: Tensor, b: Tensor, atol: float) -> Tensor:
    """Item by item. geomstats' default tolerance is finer than float32 can be, so rounding is allowed too."""
    rounding = 64 * torch.finfo(a.dtype).eps * torch.linalg.matrix_norm(b)
    return (a - b).abs().amax((-2, -1)) <= atol + rounding


class _LandmarkSpace(Manifold):
    """What the spaces share. `manifold` is the geoopt manifold that does the work."""

    _core: type

    def __init__(self, k_landmarks: int, ambient_dim: int, equip: bool = True) -> None:
        self.manifold = self._core(k_landmarks, ambient_dim, **self._options)
        self.k_landmarks = k_landmarks
        self.ambient_dim = ambient_dim
        self.embedding_space = Matrices(k_landmarks, ambient_dim)
        super().__init__(
            dim=self.manifold.dim, shape=(k_landmarks, ambient_dim), intrinsic=False, equip=equip
        )

    @property
    def _options(self) -> dict[str, Any]:
        return {}

    def __repr__(self) -> str:
        options = "".join(f", {name}={value}" for name, value in self._options.items())
        return f"{type(self).__name__}({self.k_landmarks}, {self.ambient_dim}{options})"

    def new(self, equip: bool = True) -> Self:
        return type(self)(self.k_landmarks, self.ambient_dim, equip=equip, **self._options)

    def belongs(self, point: Array, atol: float = gs.atol) -> Array:
        """Whether each item is centred and, unless it keeps its size, of unit norm."""

        def test(x: Tensor) -> Tensor:
            if x.shape[-2:] != self.shape:
                return x.new_zeros(x.shape[:-2], dtype=torch.bool)
            return _agree(x, self.manifold.projx(x), atol)

        return call(test, point)

    def projection(self, point: Array) -> Array:
        return call(self.manifold.projx, point)

    def is_tangent(self, vector: Array, base_point: Array, atol: float = gs.atol) -> Array:
        """In shape space, tangent means horizontal."""
        return call(lambda x, v: _agree(self.manifold.proju(x, v), v, atol), base_point, vector)

    def to_tangent(self, vector: Array, base_point: Array) -> Array:
        return call(self.manifold.proju, base_point, vector)

    def random_point(self, n_samples: int = 1, bound: float = 1.0) -> Array:
        """Projected normal samples, drawn from the backend's generator so that ``gs.random.seed`` holds."""
        batch = () if n_samples == 1 else (n_samples,)
        return self.projection(gs.random.normal(size=batch + self.shape))

    def random_uniform(self, n_samples: int = 1) -> Array:
        """Samples that are uniform in the volume. The backend's generator seeds them."""
        generator = torch.Generator().manual_seed(int(gs.random.rand(1)[0] * 2**53))
        size = (() if n_samples == 1 else (n_samples,)) + self.shape

        def draw(like: Tensor) -> Tensor:
            return self.manifold.random_uniform(size, dtype=like.dtype, generator=generator).as_subclass(
                Tensor
            )

        return call(draw, gs.zeros(1))

    def random_tangent_vec(self, base_point: Array, n_samples: int = 1) -> Array:
        """One independent vector for each base point, or `n_samples` at a single one."""
        batch = () if n_samples == 1 else (n_samples,)
        size = torch.broadcast_shapes(batch + self.shape, base_point.shape)
        return self.to_tangent(gs.random.normal(size=tuple(size)), base_point)

    @staticmethod
    def center(point: Array) -> Array:
        return call(lambda x: x - x.mean(-2, keepdim=True), point)

    @classmethod
    def is_centered(cls, point: Array, atol: float = gs.atol) -> Array:
        return call(lambda x, centred: _agree(x, centred, atol), point, cls.center(point))


class _QuotientSpace(_LandmarkSpace):
    reflections = False

    def __init__(
        self, k_landmarks: int, ambient_dim: int, equip: bool = True, *, reflections: bool = False
    ) -> None:
        self.reflections = reflections
        super().__init__(k_landmarks, ambient_dim, equip)

    @property
    def _options(self) -> dict[str, Any]:
        return {"reflections": self.reflections} if self.reflections else {}

    def align(self, point: Array, base_point: Array) -> Array:
        """The projection of `point`, turned onto `base_point`."""
        return call(self.manifold.align, base_point, point)


class KendallShapeSpace(_QuotientSpace):
    """Kendall's shape space. A point is any pre-shape of its shape, and tangent vectors are horizontal.

    With `reflections`, a mirror image has the same shape.
    """

    _core = manifolds.KendallShapeSpace

    @staticmethod
    def default_metric() -> type:
        return KendallShapeMetric


class SizeAndShapeSpace(_QuotientSpace):
    """Centred configurations modulo rotation, and modulo `reflections` if asked. They keep their unit."""

    _core = manifolds.SizeAndShapeSpace

    @staticmethod
    def default_metric() -> type:
        return SizeAndShapeMetric


class PreShapeSpace(_LandmarkSpace):
    """The sphere of centred configurations of unit norm."""

    _core = manifolds.PreShapeSpace

    @staticmethod
    def default_metric() -> type:
        return PreShapeMetric

    def equip_with_quotient(self) -> KendallShapeSpace:
        """After ``equip_with_group_action("rotations")``, set ``quotient`` and ``fiber_bundle``."""
        if getattr(self, "group_action", None) != "rotations":
            raise ValueError('call equip_with_group_action("rotations") first; no other quotient is defined')
        self.quotient = KendallShapeSpace(self.k_landmarks, self.ambient_dim)
        self.fiber_bundle = PreShapeBundle(self)
        return self.quotient


class PreShapeBundle(FiberBundle):
    """The pre-shape sphere, fibred by rotations."""

    def __init__(self, total_space: PreShapeSpace, **options: Any) -> None:
        super().__init__(total_space=total_space, **options)
        self._shapes = KendallShapeSpace(total_space.k_landmarks, total_space.ambient_dim)

    def align(self, point: Array, base_point: Array) -> Array:
        return self._shapes.align(point, base_point)

    def horizontal_projection(self, tangent_vec: Array, base_point: Array) -> Array:
        return self._shapes.to_tangent(tangent_vec, base_point)

    def vertical_projection(self, tangent_vec: Array, base_point: Array) -> Array:
        return call(self._shapes.manifold.vertical, base_point, tangent_vec)

    def is_horizontal(self, tangent_vec: Array, base_point: Array, atol: float = gs.atol) -> Array:
        return self._shapes.is_tangent(tangent_vec, base_point, atol)

    def is_vertical(self, tangent_vec: Array, base_point: Array, atol: float = gs.atol) -> Array:
        return call(
            lambda x, v: _agree(self._shapes.manifold.vertical(x, v), v, atol), base_point, tangent_vec
        )
