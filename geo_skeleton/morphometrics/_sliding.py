"""Sliding semilandmarks."""

import warnings
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch

from ..errors import InputError, check_choice
from ..manifolds import KendallShapeSpace
from ..statistics import ConvergenceWarning, generalized_procrustes
from ._energies import Bending, Procrustes, aligned, similarities, tangent_step
from ._linear import span
from ._resampling import progress
from ._sample import Specimens, called, coordinates, indices, names_of, warn_of_mirror_images
from ._spline import check_distinct
from ._tracks import Tracks, times

_CRITERIA: dict[str, type[Bending | Procrustes]] = {"bending": Bending, "procrustes": Procrustes}
#: Specimens slide together in batches of about this many landmarks, which stay in cache.
_BATCH = 2**13
#: After this many passes a point keeps its surface patch, so that none can go to and fro for ever.
_RESEATING = 12
#: The first passes look for the right basin, and may raise the cost on the way.
_ROUGH = 4


def slide_semilandmarks(
    landmarks: Specimens,
    curves: Sequence[Sequence[int]] = (),
    surfaces: Sequence[int] | Sequence[Sequence[int]] = (),
    criterion: str = "bending",
    *,
    tol: float = 1e-6,
    max_iter: int = 500,
) -> np.ndarray:
    """Slide semilandmarks along each specimen's own curves and surfaces, to match the mean shape.

    A curve is the cubic spline through its landmarks as digitised, and a surface is made of quadrics fitted
    around its landmarks. Points never leave them, and keep their order on a curve. The mean follows the
    specimens, but keeps the spacing that it was digitised with, since nothing else would fix that.

    Args:
        landmarks: Raw ``(n, k, m)`` landmarks in 2D or 3D, or what `read_landmarks` returns.
        curves: Each curve's landmarks in order, counted from 0. Its two ends stay fixed, and are one
            landmark if it is closed.
        surfaces: The landmarks that slide on a surface, or a list of them for each of several surfaces.
        criterion: What is minimised: ``"bending"`` energy, or ``"procrustes"`` distance.
        tol: Stop when no point moves by this share of the centroid size.
        max_iter: A `ConvergenceWarning` says when this many passes did not get there.

    Returns:
        ``(n, k, m)``: each specimen in its own frame, with all other landmarks unmoved.

    Example:
        >>> angles = np.linspace(0, 3, 9) + np.random.default_rng(0).normal(0, 0.05, (20, 9))
        >>> arcs = np.stack([np.cos(angles), np.sin(angles)], axis=-1)
        >>> slide_semilandmarks(arcs, curves=[range(9)]).shape
        (20, 9, 2)
    """
    check_choice("criterion", criterion, _CRITERIA)
    if not (tol > 0 and max_iter >= 1):
        raise InputError(f"tol and max_iter must be positive, not {tol} and {max_iter}")
    raw, names = coordinates(landmarks), names_of(landmarks)
    n, k, m = raw.shape
    paths, sheets, sliders = _checked(curves, surfaces, k, m)
    for path in paths:
        if len(rows := np.flatnonzero(~np.ptp(raw[:, path], axis=1).any(1))):
            raise InputError(
                f"the curve from landmark {path[0]} is one point in specimen {called(names, rows)}"
            )
    fit = generalized_procrustes(raw)
    warn_of_mirror_images(fit, names)
    if criterion == "bending":
        check_distinct(fit.mean.numpy())
    start, anchor = np.ascontiguousarray(fit.aligned.numpy().swapaxes(1, 2)), fit.mean.numpy().T.copy()
    across, reference = _Across(anchor, paths, sheets), anchor
    batches = [
        _Batch(Tracks(part, paths, sheets)) for part in np.array_split(start, min(n, 1 + n * k // _BATCH))
    ]
    with progress(None, "Sliding") as bar:
        for index in range(max_iter):
            energy = _CRITERIA[criterion](reference, sliders)
            move = max([batch.slide(energy, index, across.sliding) for batch in batches])
            mean = sum(aligned(reference, batch.points).sum(0) for batch in batches) / n
            reference, last = anchor + across(mean - anchor), reference
            move = max(move, np.abs(reference - last).max())
            bar.set_postfix(move=f"{move:.0e}", refresh=False)
            bar.update()
            if move < tol and index >= _ROUGH:
                break
        else:
            message = (
                f"sliding did not converge in {max_iter} passes: points still move by {move:.1g} of the size"
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
    moves = np.concatenate([batch.points for batch in batches]) - start
    turns = KendallShapeSpace(k, m).rotation(fit.mean, torch.from_numpy(raw)).numpy()
    return raw + (turns @ moves).swapaxes(1, 2) * fit.sizes.numpy()[:, None, None]


def _checked(
    curves: Any, surfaces: Any, k: int, m: int
) -> tuple[list[np.ndarray], list[np.ndarray], np.ndarray]:
    """The curves, cut where another ends on them, the surfaces, and all landmarks that slide."""
    paths = [indices("a curve", curve, k) for curve in curves]
    for path in paths:
        if path.ndim != 1 or len(path) < 3:
            raise InputError(
                f"a curve is a list of its two ends with one or more landmarks between, not {path.tolist()}"
            )
    ends = {int(end) for path in paths for end in path[[0, -1]]}
    if all(len(path) == 3 for path in paths) and any(path[1] in ends for path in paths):
        raise InputError("the curves look like rows of (before, slider, after); list each from end to end")
    pieces = [
        path[first : last + 1]
        for path in paths
        for first, last in pairwise(np.flatnonzero(np.isin(path, list(ends))))
        if last > first + 1
    ]
    nested = any(np.ndim(surface) for surface in surfaces)
    sheets = [indices("a surface", surface, k).ravel() for surface in (surfaces if nested else [surfaces])]
    sheets = [sheet for sheet in sheets if len(sheet)]
    if m not in ((3,) if sheets else (2, 3)):
        raise InputError(f"curves slide in 2D or 3D and surfaces in 3D, but the landmarks are in {m}D")
    sliders = [int(index) for part in (*(piece[1:-1] for piece in pieces), *sheets) for index in part]
    if not sliders:
        raise InputError("there is nothing to slide; give curves or surfaces")
    for index, count in Counter([*sliders, *ends]).items():
        if count > 1:
            raise InputError(
                f"landmark {index} is named twice; it can slide on one curve or surface, or be an end"
            )
    return pieces, sheets, np.array(sliders)


class _Across:
    """The part of a change in the mean that neither sliding nor a change of pose could make."""

    def __init__(self, mean: np.ndarray, curves: list[np.ndarray], surfaces: list[np.ndarray]) -> None:
        tracks = Tracks(mean[None], curves, surfaces)
        tangents = tracks.tangents(tracks.start)[0].transpose(2, 0, 1)
        #: ``(1, m, m, k)``: the projection onto each landmark's tangents.
        self.sliding = (np.linalg.pinv(tangents) @ tangents).transpose(1, 2, 0)[None]
        modes = similarities(mean[None]).reshape(-1, *mean.shape)
        self._poses = span((modes - times(self.sliding, modes)).reshape(len(modes), -1).T)

    def __call__(self, change: np.ndarray) -> np.ndarray:
        flat = (change - times(self.sliding, change[None])[0]).ravel()
        return (flat - self._poses @ (self._poses.T @ flat)).reshape(change.shape)


class _Batch:
    """Some specimens on their way, each by Newton steps with Levenberg's damping."""

    def __init__(self, tracks: Tracks) -> None:
        self.tracks, self.places = tracks, tracks.start
        self.points = tracks.points(self.places)
        self.damping = np.full((len(self.points), 1, 1), 0.03)

    def slide(self, energy: Bending | Procrustes, index: int, guide: np.ndarray) -> float:
        """Take a step where it lowers the cost, and return the longest move that was proposed."""
        tracks, before = self.tracks, self.points
        if 0 < index < _RESEATING:
            self.places = tracks.reseated(self.places)
            self.points = tracks.points(self.places)
        cost, force = energy(self.points)
        tangents = tracks.tangents(self.places)
        if rough := index < _ROUGH:
            # Digitising noise puts a small minimum beside every landmark. The mean's tangents see past it.
            tangents = np.einsum("abk,ndbk->ndak", guide[0], tangents)
            tangents /= np.linalg.norm(tangents, axis=2, keepdims=True).clip(0.5)
        # A point that is pressed against an end, a neighbour or a border sits this step out.
        nudge = -1e-9 * np.sign(times(tangents, force))
        free = np.abs(tracks.confined(self.places + nudge) - self.places - nudge) < 1e-10
        tangents *= free[:, :, None]
        local = (energy.unit * self.damping)[..., None] * np.eye(free.shape[1])[:, :, None]
        if index > _ROUGH:
            local = local + tracks.curvature(self.places, force) * (free[:, None] & free[:, :, None])
        step = tangent_step(tangents, force, energy.stiffness(self.points), energy.compliance, local, 0.03)
        places = tracks.confined(self.places + step)
        points = tracks.points(places)
        better = energy(points)[0] < cost * (2 if rough else 1 + 1e-12)
        # On a ridge no step is found, which is not convergence.
        ridge = ~step.any((1, 2), keepdims=True) & times(tangents, force).any((1, 2), keepdims=True)
        self.damping = np.where(better & ~ridge, self.damping / 4, 10 * self.damping + 0.03).clip(1e-4, 1e12)
        self.places, self.points = (
            np.where(better, places, self.places),
            np.where(better, points, self.points),
        )
        return 1.0 if ridge.any() else float(np.abs(points - before).max())
