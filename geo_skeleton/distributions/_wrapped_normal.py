"""The wrapped normal distribution."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from geoopt import Manifold
from torch import Tensor
from torch.distributions import Distribution, constraints

from ..errors import InputError
from ..manifolds import QuotientSpace, SpecialOrthogonal
from ._geodesics import geodesics, moments, pair_sums, spanned_axes
from ._noise import check_point, random_step

#: The greatest scale · √dim on a compact space for which the geodesics that are summed are enough.
_WIDEST = 4
#: Each axis doubles the geodesics.
_MOST_AXES = 10


class WrappedNormal(Distribution):
    """The law of exp_loc(scale · v), for a standard normal vector v of the tangent space.

    Its density, relative to the Riemannian volume, is the sum of N(u; 0, scale² I) / |det d exp(u)| over
    all the u with exp_loc(u) = y: the shortest, the other stationary alignments, and their further
    windings. That sum has integrable poles at the conjugate points, and `loc` is one. Each factor of a
    determinant that vanishes there is held at 0.001 or more, so `log_prob` and its gradient are finite.
    At `loc` the density is (2π scale²)^(-dim/2) plus the capped terms, which matter only at wide scales.

    Args:
        manifold: One of this package's manifolds.
        loc: ``(..., *point_shape)``. Raw landmarks stand for their projection.
        scale: A positive number or tensor, which broadcasts against the leading axes of `loc`. It is the
            standard deviation along each direction, so draws lie about ``scale * √dim`` from `loc`.
        validate_args: As for every torch `Distribution`.

    Example:
        >>> space = KendallShapeSpace(5, 3)
        >>> normal = WrappedNormal(space, space.random(), 0.1)
        >>> normal.log_prob(normal.rsample((7,))).shape
        torch.Size([7])
    """

    arg_constraints = {"loc": constraints.independent(constraints.real, 2), "scale": constraints.positive}  # noqa: RUF012
    support = constraints.independent(constraints.real, 2)
    has_rsample = True

    def __init__(
        self, manifold: Manifold, loc: Tensor, scale: Tensor | float, validate_args: bool | None = None
    ) -> None:
        check_point(manifold, loc, "loc")
        self.manifold, point = manifold, manifold.projx(loc)
        scale = torch.as_tensor(scale, dtype=point.dtype, device=point.device)
        self.scale = torch.broadcast_tensors(scale, point[..., 0, 0])[0]
        self.loc = point.expand(*self.scale.shape, -1, -1)
        super().__init__(self.scale.shape, point.shape[-2:], validate_args)

    def expand(self, batch_shape: Sequence[int], _instance: Any = None) -> "WrappedNormal":
        loc = self.loc.expand(*batch_shape, -1, -1)
        return WrappedNormal(self.manifold, loc, self.scale, self._validate_args)

    def rsample(
        self, sample_shape: Sequence[int] = (), *, generator: torch.Generator | None = None
    ) -> Tensor:
        """``(*sample_shape, *batch_shape, *point_shape)`` points, differentiable in `loc` and `scale`."""
        shape = self._extended_shape(torch.Size(sample_shape))
        return random_step(self.manifold, self.loc, self.scale[..., None, None], shape, generator)

    def log_prob(self, value: Tensor) -> Tensor:
        """The log density ``(...)`` at ``(..., *point_shape)`` points or raw landmarks.

        It raises an `InputError` where it could not be right: for ``scale * √dim`` above 4 on a compact
        space, for ``scale * (√dim + 4)`` above √2 π on SO(n) with n > 3, for shapes that span more than
        ten axes, and for a `loc` that has no tangent space, such as a straight line in 3D.
        """
        check_point(self.manifold, value, "value")
        if self._validate_args:
            self._validate_sample(value)
        loc, scale = self.loc.double(), self.scale.double().unsqueeze(-1)
        self._check_density(loc.detach())
        squares, densities = geodesics(self.manifold, loc, value.double())
        terms = (
            -squares / (2 * scale**2)
            - densities
            - self.manifold.dim * (scale.log() + math.log(2 * math.pi) / 2)
        )
        return terms.logsumexp(-1).to(torch.promote_types(self.loc.dtype, value.dtype))

    def _check_density(self, loc: Tensor) -> None:
        space, root = self.manifold, math.sqrt(self.manifold.dim)
        widest = _WIDEST / root if space.compact and root else math.inf
        if isinstance(space, SpecialOrthogonal) and space.n > 3:
            widest = math.sqrt(2) * math.pi / (root + 4)  # All but e⁻¹⁶ of the mass is within the cut locus.
        if (self.scale > widest * (1 + 1e-6)).any():
            raise InputError(
                f"the density on {space} needs a scale of at most {widest:.3g}, got {self.scale.max():.3g}"
            )
        if isinstance(space, QuotientSpace):
            if spanned_axes(space) > _MOST_AXES:
                raise InputError(
                    f"the density needs shapes that span at most {_MOST_AXES} axes; {space} has more"
                )
            values = moments(space, loc)
            flat = pair_sums(values) <= (8 * torch.finfo(self.loc.dtype).eps) ** 2 * values[..., :1]
            if (flat.any(-1) & loc.sum((-2, -1)).isfinite()).any():
                raise InputError(f"loc spans too few dimensions to have a tangent space in {space}")
