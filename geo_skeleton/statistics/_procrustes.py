"""Generalized Procrustes analysis."""

from dataclasses import dataclass

from torch import Tensor

from .._fuse import fused
from ..errors import InputError
from ..manifolds.formulas import align, preshape
from ._means import centre_of
from ._samples import Array, as_tensor, checked_points, shape_space_of


@dataclass(frozen=True)
class ProcrustesAnalysis:
    """What `generalized_procrustes` returns."""

    #: ``(n, k, m)``: the specimens centred, of unit size, and rotated onto the mean.
    aligned: Tensor
    #: ``(n,)``: the centroid sizes, in the unit of the landmarks.
    sizes: Tensor
    #: ``(k, m)``: the full Procrustes mean, a pre-shape.
    mean: Tensor

    @property
    def tangent(self) -> Tensor:
        """``(n, k, m)``: the aligned shapes projected orthogonally onto the tangent plane at the mean."""
        return shape_space_of(self.aligned).proju(self.mean, self.aligned)

    @property
    def distances(self) -> Tensor:
        """``(n,)``: the Riemannian distances to the mean."""
        return shape_space_of(self.aligned).dist(self.mean, self.aligned)


def generalized_procrustes(
    landmarks: Array, weights: Array | None = None, *, max_iter: int = 1000
) -> ProcrustesAnalysis:
    """Remove position, size and orientation from ``(n, k, m)`` landmarks. Nothing is reflected.

    The full Procrustes mean minimises the weighted sum of sin²ρ, where ρ is the Riemannian distance to a
    specimen. It is found, oriented and differentiated as `frechet_mean` is.
    """
    raw = as_tensor(landmarks)
    space = shape_space_of(raw)
    mean = centre_of(space, checked_points(space, raw), weights, _procrustes_pull, max_iter)
    if mean.ndim != 2:
        raise InputError(f"expected {len(raw)} weights in a vector, one a specimen")
    return ProcrustesAnalysis(space.align(mean, raw), space.centroid_size(raw), mean)


@fused("(k,m),(k,m)->(k,m)")
def _procrustes_pull(mean: Tensor, shape: Tensor) -> Tensor:
    """Minus the gradient of ½ sin²ρ: a vector of length sin ρ cos ρ towards the shape."""
    aligned, mean = align.formula(mean, shape), preshape(mean)
    cosine = (aligned * mean).sum((-2, -1), keepdim=True)
    return (aligned - cosine * mean) * cosine
