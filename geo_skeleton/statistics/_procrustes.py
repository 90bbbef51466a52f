"""Generalized Procrustes analysis."""

from dataclasses import dataclass

from torch import Tensor

from .._fuse import Fused, fused
from ..errors import InputError
from ..manifolds import KendallShapeSpace, QuotientSpace, SizeAndShapeSpace
from ..manifolds.formulas import align, align_or_mirror, preshape
from ._means import centre_of
from ._samples import Array, as_tensor, checked_points, shape_space_of


@dataclass(frozen=True)
class ProcrustesAnalysis:
    """What `generalized_procrustes` returns."""

    #: ``(n, k, m)``: the specimens centred, of unit size if they were scaled, and turned onto the mean.
    aligned: Tensor
    #: ``(n,)``: the centroid sizes, in the unit of the landmarks.
    sizes: Tensor
    #: ``(k, m)``: the full Procrustes mean, a pre-shape; without scaling, the average of `aligned`.
    mean: Tensor
    #: Whether size was removed.
    scale: bool = True
    #: Whether a specimen could be mirrored.
    reflections: bool = False

    @property
    def space(self) -> QuotientSpace:
        """The space in which the specimens were fitted."""
        return _space(self.aligned, self.scale, self.reflections)

    @property
    def tangent(self) -> Tensor:
        """``(n, k, m)``: the aligned shapes projected orthogonally onto the tangent plane at the mean."""
        return self.space.proju(self.mean, self.aligned) if self.scale else self.aligned - self.mean

    @property
    def distances(self) -> Tensor:
        """``(n,)``: the Riemannian distances to the mean."""
        return self.space.dist(self.mean, self.aligned)


def generalized_procrustes(
    landmarks: Array,
    weights: Array | None = None,
    *,
    scale: bool = True,
    reflections: bool = False,
    max_iter: int = 1000,
) -> ProcrustesAnalysis:
    """Remove position, size and orientation from landmarks.

    The full Procrustes mean minimises the weighted sum of sin²ρ, where ρ is the Riemannian distance to a
    specimen. It is found, oriented and differentiated as `frechet_mean` is.

    Args:
        landmarks: ``(n, k, m)``.
        weights: ``(n,)``, one for each specimen.
        scale: With False, size stays, and the mean is the Fréchet mean in size-and-shape space.
        reflections: Whether a specimen is mirrored where that fits better.
        max_iter: A `ConvergenceWarning` says when this many steps did not reach the dtype's precision.

    Returns:
        The fits, the sizes and the mean.
    """
    raw = as_tensor(landmarks)
    space = _space(raw, scale, reflections)
    pull = _PULLS[space.reflections] if scale else space.logmap
    cost = (lambda square: square.sqrt().sin().square()) if scale else Tensor.positive
    mean = centre_of(space, checked_points(space, raw), weights, pull, max_iter, cost)
    if mean.ndim != 2:
        raise InputError(f"expected {len(raw)} weights in a vector, one a specimen")
    return ProcrustesAnalysis(space.align(mean, raw), space.centroid_size(raw), mean, scale, reflections)


def _space(landmarks: Tensor, scale: bool, reflections: bool) -> QuotientSpace:
    kind = KendallShapeSpace if scale else SizeAndShapeSpace
    return kind(*shape_space_of(landmarks).point_shape, reflections=reflections)


def _procrustes_pull(fit: Fused, label: str) -> Fused:
    @fused("(k,m),(k,m)->(k,m)", name=f"{__name__}._procrustes_pull{label}")
    def pull(mean: Tensor, shape: Tensor) -> Tensor:
        """Minus the gradient of ½ sin²ρ: a vector of length sin ρ cos ρ towards the shape."""
        aligned, mean = fit.formula(mean, shape), preshape(mean)
        cosine = (aligned * mean).sum((-2, -1), keepdim=True)
        return (aligned - cosine * mean) * cosine

    return pull


_PULLS = {False: _procrustes_pull(align, ""), True: _procrustes_pull(align_or_mirror, "[O]")}
