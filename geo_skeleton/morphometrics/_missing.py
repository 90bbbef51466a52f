"""Estimates of missing landmarks."""

import numpy as np
import torch

from ..errors import InputError
from ..manifolds import KendallShapeSpace
from ..statistics import generalized_procrustes
from ._resampling import progress
from ._sample import Specimens, called, coordinates, names_of
from ._spline import ThinPlateSpline


def estimate_missing(landmarks: Specimens) -> np.ndarray:
    """Fill each gap by the thin-plate spline from the mean shape's landmarks to those that the specimen has.

    The mean is that of the complete specimens, weighted by size. Where under half are complete, all
    specimens contribute what they have. Estimates vary less than real landmarks do.

    Args:
        landmarks: Raw ``(n, k, m)`` landmarks in 2D or 3D with NaN in the gaps, or what `read_landmarks`
            returns. A landmark that lacks one coordinate is missing.

    Returns:
        ``(n, k, m)``: each specimen in its own frame, with the observed landmarks unmoved.
    """
    points, names = coordinates(landmarks, gaps=True).copy(), names_of(landmarks)
    seen, m = ~np.isnan(points).any(2), points.shape[2]
    if len(lost := np.flatnonzero(~seen.any(0))):
        raise InputError(
            f"no specimen has landmark {', '.join(map(str, lost))}, counted from 0; leave it out"
        )
    complete = seen.all(1)
    if len(rows := np.flatnonzero(~complete & (seen.sum(1) <= m))):
        raise InputError(f"specimen {called(names, rows)} has under {m + 1} landmarks; leave it out")
    if 2 * complete.sum() >= len(points):
        fit = generalized_procrustes(points[complete])
        mean = np.average((fit.tangent + fit.mean).numpy(), 0, fit.sizes.numpy())
    else:
        mean = _mean_of_parts(points, seen)
    with progress(int((~complete).sum()), "Estimating") as bar:
        for row in np.flatnonzero(~complete):
            own = seen[row]
            try:
                points[row, ~own] = ThinPlateSpline(mean[own], points[row, own])(mean[~own])
            except InputError as error:
                raise InputError(f"specimen {called(names, [row])} cannot be filled in: {error}") from None
            bar.update()
    return points


def _mean_of_parts(points: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Fit each specimen to the mean by the landmarks that both have, average, and repeat."""
    space, m = KendallShapeSpace(*points.shape[1:]), points.shape[2]
    first = seen.sum(1).argmax()
    mean, known = np.where(seen[first, :, None], points[first], 0), seen[first]
    for _ in range(100):
        usable = (seen & known).sum(1) > m
        own, shared = seen[usable, :, None], (seen & known)[usable, :, None]
        parts = np.where(own, points[usable], 0)
        parts -= (parts * shared).sum(1, keepdims=True) / shared.sum(1, keepdims=True)
        centres = (mean * shared).sum(1, keepdims=True) / shared.sum(1, keepdims=True)
        # A landmark at the centroid has no say in the rotation or the size.
        target, source = torch.from_numpy((mean - centres) * shared), torch.from_numpy(parts * shared)
        scales = (space.centroid_size(target) / space.centroid_size(source))[:, None, None]
        fitted = parts @ (space.rotation(target, source) * scales).numpy() + centres
        last, known = mean, own.any((0, 2))
        mean = (fitted * own).sum(0) / own.sum(0).clip(1)
        if np.abs(mean - last).max() <= 1e-9 * np.ptp(mean[known], axis=0).max():
            break
    if not (known.all() and np.isfinite(mean).all()):
        raise InputError("the specimens share too few distinct landmarks to be fitted to one another")
    return mean
