"""The gap filler for landmarks whose every frame may have a pose of its own."""

import torch
from geoopt import Manifold
from torch import Tensor

from .. import _gaps
from ..manifolds import KendallShapeSpace
from ._samples import has_landmarks


def fill_joints(curves: Tensor, template: Tensor | None = None) -> Tensor:
    """Put each missing joint where it was relative to the other joints, before and after its gap.

    Frames are first turned and scaled onto their predecessors, so that no pose matters to the result.

    Args:
        curves: Raw landmarks ``(..., T, k, m)``.
        template: A ``(k, m)`` shape that places the joints which a curve never shows. By default they lie
            at the centroid.

    Returns:
        ``(..., T, k, m)``, in which the joints that were seen are untouched and dropped frames have no shape.
    """
    magnitudes = curves.detach().abs()
    if not curves.numel() or not _gaps.maybe(~((magnitudes.amin() > 0) & magnitudes.amax().isfinite())):
        return curves
    present = _gaps.has_shape(curves.detach())
    seen = _gaps.seen_joints(curves.detach(), present)
    if not _gaps.maybe(seen != present[..., None]):
        return curves
    filled = _fill(curves, seen)
    ever = seen.any(-2, keepdim=True)
    if template is not None and _gaps.maybe(~ever):
        # The template serves as a frame before the first.
        shown = seen.any(-1, keepdim=True) & ever
        frames = torch.cat([template.to(filled).expand_as(filled[..., :1, :, :]), filled], -3)
        filled = _fill(frames, torch.cat([torch.ones_like(ever), shown], -2))[..., 1:, :, :]
    return torch.where(seen[..., None], curves, filled.to(curves.dtype))


def with_joints(manifold: Manifold, curves: Tensor) -> Tensor:
    """`fill_joints`, where the points of ``manifold`` are made of joints."""
    if not has_landmarks(manifold):
        return curves
    curves = fill_joints(curves)
    if manifold.compact:
        return curves
    # A collapsed frame is a point of size-and-shape space, but in a recording it is a dropped one.
    return torch.where(_gaps.has_shape(curves.detach())[..., None, None], curves, torch.nan)


def _fill(curves: Tensor, seen: Tensor) -> Tensor:
    x, (k, m) = _gaps.known(curves, seen), map(int, curves.shape[-2:])
    previous, common = _gaps.previous_frames(x, seen)
    pair = _gaps.centred(torch.stack([previous, x]), common)
    # Joints on a line fix no rotation in space. There the camera is taken to have kept still.
    moments = pair.detach().mT @ pair.detach()
    on_a_line = torch.linalg.matrix_norm(moments) if m > 2 else 0
    spread = (on_a_line < (1 - 1e-6) * moments.diagonal(0, -2, -1).sum(-1)).all(0)
    pair = torch.where(spread[..., None, None], pair, torch.eye(k, m, dtype=x.dtype, device=x.device))
    sizes = torch.linalg.matrix_norm(pair, keepdim=True).log()
    scales = (sizes[0] - sizes[1]).cumsum(-3).exp()
    turns = running_product(KendallShapeSpace(k, m).rotation(pair[0], pair[1]))
    return _gaps.fill_joints(x @ turns * scales, seen) @ turns.mT / scales


def running_product(turns: Tensor) -> Tensor:
    """``turns[t] @ ... @ turns[0]`` along the time axis, by doubling, so that the calls are log T."""
    # A trace must hold for longer curves too.
    span, length = 1, 2**24 if torch.jit.is_tracing() else turns.shape[-3]
    while span < length:
        turns = torch.cat([turns[..., :span, :, :], turns[..., span:, :, :] @ turns[..., :-span, :, :]], -3)
        span *= 2
    return turns
