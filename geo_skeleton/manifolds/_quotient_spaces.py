"""Shape space and size-and-shape space: one quotient, with a choice of total space and of group."""

import math
from collections.abc import Sequence
from functools import partial
from typing import ClassVar, NoReturn

import geoopt
import torch
from torch import Tensor

from ._base import Geometry, flag, kept
from ._formulas import kendall, pairwise, sphere
from ._formulas.total_spaces import Flat, Round, TotalSpace
from ._robust import biweights
from ._shape_spaces import LandmarkSpace
from ._volume import log_shape_volume, uniform_shapes

Weights = Tensor | Sequence[float] | None


def _quotients(total: TotalSpace) -> tuple[tuple[kendall.Quotient, Geometry], ...]:
    """The operations modulo rotations, then modulo reflections too."""

    def geometry(quotient: kendall.Quotient) -> Geometry:
        own = {name: getattr(quotient, name) for name in Geometry._fields if name != "cdist"}
        return Geometry(**own, cdist=pairwise.quotient_cdist[quotient])

    return tuple((q, geometry(q)) for q in (kendall.QUOTIENTS[total, False], kendall.QUOTIENTS[total, True]))


class QuotientSpace(LandmarkSpace):
    """The base of `KendallShapeSpace` and `SizeAndShapeSpace`: landmarks modulo rotations or reflections.

    Any configuration stands for its class. A tangent vector at `x` is horizontal: `x.mT @ v` is
    symmetric. Any vector stands for its horizontal part, except in `vertical` and the membership checks.

    Landmark `weights` w ≥ 0, of shape ``(..., k)``, give the geometry of √w (x - weighted mean). A weight
    of 2 repeats a landmark, and one of 0 drops it, so that it may be NaN. A negative weight gives NaN.
    """

    reflections = False
    _operations: ClassVar[tuple[tuple[kendall.Quotient, Geometry], ...]]

    def __init__(
        self, k_landmarks: int, ambient_dim: int, *, reflections: bool = False, reversible: bool = False
    ) -> None:
        super().__init__(k_landmarks, ambient_dim, reversible=reversible)
        self.reflections = flag("reflections", reflections)

    @property
    def _mirrors(self) -> bool:
        """With no more landmarks than coordinates, a rotation already turns a shape over."""
        return self.reflections and self.k_landmarks > self.ambient_dim

    @property
    def _quotient(self) -> kendall.Quotient:
        return self._operations[1 if self._mirrors else 0][0]

    @property
    def _geometry(self) -> Geometry:
        return self._operations[1 if self._mirrors else 0][1]

    def _options(self) -> str:
        return ", reflections=True" * self.reflections + super()._options()

    @property
    def dim(self) -> int:
        k, m = self.point_shape
        sized = m * (k - 1) - m * (m - 1) // 2 if k > m else k * (k - 1) // 2
        return sized - self.compact

    def _stands_for(self, x: Tensor, v: Tensor) -> Tensor:
        return self.proju(x, v)

    def _weighted(self, x: Tensor, y: Tensor, weights: Weights) -> tuple[Tensor, Tensor, Tensor]:
        self._checked(x, y)
        w = (
            weights.to(x)
            if isinstance(weights, Tensor)
            else torch.tensor(weights, dtype=x.dtype, device=x.device)
        )
        if w.shape[-1:] != (self.k_landmarks,):
            raise ValueError(
                f"{self} expected weights of shape (..., {self.k_landmarks}), got {tuple(w.shape)}"
            )
        return x, y, w.unsqueeze(-1)

    def dist(self, x: Tensor, y: Tensor, *, keepdim: bool = False, weights: Weights = None) -> Tensor:
        """The geodesic distance ``(...)`` of ``(..., k, m)`` landmarks, with any ``(..., k)`` `weights`."""
        if weights is None:
            return kept(self._quotient.dist(*self._checked(x, y)), keepdim)
        return kept(self._quotient.weighted_dist(*self._weighted(x, y, weights)), keepdim)

    def dist2(self, x: Tensor, y: Tensor, *, keepdim: bool = False, weights: Weights = None) -> Tensor:
        """The square of `dist`, which is smooth at `x = y`."""
        if weights is None:
            return kept(self._quotient.dist2(*self._checked(x, y)), keepdim)
        return kept(self._quotient.weighted_dist2(*self._weighted(x, y, weights)), keepdim)

    def align(self, x: Tensor, y: Tensor, *, weights: Weights = None) -> Tensor:
        """`projx(y)`, turned to lie closest to `x`. It is reflected only if the space has `reflections`.

        Args:
            x: ``(..., k, m)``, the target.
            y: ``(..., k, m)``, the landmarks to move.
            weights: ``(..., k)``. The centre, the size and the rotation are then the weighted ones, and
                all the landmarks move with them, those of weight 0 too.

        Returns:
            ``(..., k, m)``, to be compared with ``align(x, x, weights=weights)``.
        """
        if weights is None:
            return self._quotient.align(*self._checked(x, y))
        return self._quotient.weighted_align(*self._weighted(x, y, weights))

    def rotation(self, x: Tensor, y: Tensor, *, weights: Weights = None) -> Tensor:
        """The ``(..., m, m)`` orthogonal matrix R that `align` applies: ``align(x, y) = projx(y) @ R``."""
        if weights is None:
            return self._quotient.rotation(*self._checked(x, y))
        return self._quotient.weighted_rotation(*self._weighted(x, y, weights))

    def robust_weights(self, x: Tensor, y: Tensor, *, weights: Weights = None) -> Tensor:
        """Weights with which `align` and `dist` disregard the few landmarks that do not fit.

        They are Tukey's biweights (1 - (r / c)²)² of the residuals r of the weighted fit, repeated to a
        fixed point. They are 0 beyond c, which is four times the median residual.

        Args:
            x: ``(..., k, m)``, the target.
            y: ``(..., k, m)``, the landmarks to fit to it.
            weights: ``(..., k)``, which multiply the biweights. Give a missing landmark 0.

        Returns:
            ``(..., k)``, with no gradient.
        """
        x, y, prior = self._weighted(x, y, [1.0] * self.k_landmarks if weights is None else weights)
        return biweights(self._quotient.weighted_align, x.detach(), y.detach(), prior.detach())

    def horizontal(self, x: Tensor, u: Tensor) -> Tensor:
        """The part of `u` that changes the point. The same as `proju`."""
        return self.proju(x, u)

    def vertical(self, x: Tensor, u: Tensor) -> Tensor:
        """The part of `u` that only rotates `x`."""
        return self._quotient.vertical(*self._checked(x, u))

    def _normals(self, x: Tensor) -> Tensor:
        k, m = self.point_shape
        axes = torch.linalg.svd(x.nan_to_num(), full_matrices=k < m).Vh
        # In principal axes the turns are orthogonal, and those outside the span of x are left out.
        planes = [
            axes[..., i, :, None] * axes[..., j, None, :]
            for i in range(min(k - 1, m))
            for j in range(i + 1, m)
        ]
        normals = torch.stack([x, *(x @ (plane - plane.mT) for plane in planes)], -3)
        return normals if self.compact else normals[..., 1:, :, :]


class KendallShapeSpace(QuotientSpace):
    """Pre-shapes modulo rotation (Kendall, 1984): landmarks without their position, size and orientation.

    The distance is the angle between the pre-shapes, once they are aligned. See `QuotientSpace` for
    what vectors and weights mean.

    Args:
        k_landmarks: The number of landmarks, at least 2.
        ambient_dim: The number of coordinates of each.
        reflections: Whether a mirror image has the same shape.
        reversible: Whether `retr` and `retr_transp` are exact, as geoopt's samplers require.

    Example:
        >>> x = torch.tensor([[0.0, 0.0], [2.0, 0.0], [0.0, 1.0]])
        >>> bool(KendallShapeSpace(3, 2, reflections=True).dist(x, 5 * x.flip(-1)) < 1e-6)
        True
    """

    name = "KendallShapeSpace"
    _operations = _quotients(Round)

    def random_uniform(
        self,
        *size: int | Sequence[int],
        dtype: torch.dtype | None = None,
        device: torch.device | str | None = None,
        generator: torch.Generator | None = None,
    ) -> Tensor:
        """Independent pre-shapes that are exactly uniform in the volume of shape space.

        For m ≥ 3 those of `random` are not: they have too few thin shapes. The arguments are the same.
        """
        normal = partial(torch.randn, dtype=torch.float64, device=device, generator=generator)
        points = self.projx(uniform_shapes(self._size(size), normal).to(dtype or torch.get_default_dtype()))
        return geoopt.ManifoldTensor(points, manifold=self)

    def log_volume(self) -> float:
        """The log of the volume of shape space. Planar triangles have the volume π."""
        return log_shape_volume(*self.point_shape, self.dim, self.reflections)


class SizeAndShapeSpace(QuotientSpace):
    """Centred configurations modulo rotation: landmarks that keep their size, in their own unit.

    The distance is min |y R - x| over the rotations R. Geodesics are straight lines between aligned
    configurations, so exp_x v = x + v. A collapsed configuration is a point too: the apex, whose
    distance from `y` is the size of `y`. See `QuotientSpace` for what vectors and weights mean.

    Args:
        k_landmarks: The number of landmarks, at least 2.
        ambient_dim: The number of coordinates of each.
        reflections: Whether a mirror image is the same point.
        reversible: Whether `retr_transp` is exact, as geoopt's samplers require.

    Example:
        >>> x = torch.tensor([[-3.0, 0.0], [0.0, 0.0], [3.0, 0.0]])
        >>> round(float(SizeAndShapeSpace(3, 2).dist2(x, 2 * x.flip(-1))), 4)
        18.0
    """

    name = "SizeAndShapeSpace"
    compact = False
    _operations = _quotients(Flat)

    def random_uniform(self, *size: int | Sequence[int], **options: object) -> NoReturn:
        """Raises: the volume is infinite. `random` gives centred standard normal landmarks."""
        raise NotImplementedError(f"{self} has infinite volume, so it has no uniform law")

    def log_volume(self) -> float:
        """Infinity."""
        return math.inf

    # A tolerance is a share of the size, so that the checks answer alike in any unit.

    def _check_point_on_manifold(
        self, x: Tensor, *, atol: float = 1e-5, rtol: float = 1e-5
    ) -> tuple[bool, str | None]:
        ok = bool((sphere.norm(x, self.projx(x) - x) <= (atol + rtol) * self.centroid_size(x)).all())
        return ok, None if ok else f"`x` is not a point of {self}: it is not centred"

    def _unit(self, x: Tensor) -> Tensor | float:
        return self.centroid_size(x)
