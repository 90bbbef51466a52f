"""The mean shape of a sample, and the ways in which it varies."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np
import torch
from sklearn.decomposition import PCA
from sklearn.pipeline import Pipeline, make_pipeline

from ..errors import InputError, check_choice
from ..io import Landmarks, StrPath, check_outputs, quote
from ..learning import TangentSpace
from ..manifolds import KendallShapeSpace
from ..statistics import ProcrustesAnalysis, generalized_procrustes
from ._report import OUTPUTS, write_report


@dataclass(frozen=True, eq=False)
class ShapeAnalysis:
    """What `analyze_shapes` returns. Printing it gives a summary."""

    #: The n specimens and k landmarks that were analysed.
    sample: Landmarks
    #: Each landmark's number in the file, from 1.
    numbers: list[int]
    fit: ProcrustesAnalysis
    #: A fitted ``make_pipeline(TangentSpace(), PCA())``.
    model: Pipeline
    #: ``(n, components)``, in radians.
    scores: np.ndarray
    #: The names of the specimens that fit the others better when mirrored.
    mirrored: list[str]

    def __str__(self) -> str:
        distances, shares = self.fit.distances.numpy(), self.model[-1].explained_variance_ratio_
        return (
            "{} specimens, {} landmarks in {}D\n".format(*self.sample.coordinates.shape)
            + f"Share of variance: {', '.join(f'PC{i + 1} {x:.1%}' for i, x in enumerate(shares[:5]))}\n"
            + f"Farthest from the mean: {quote(self.sample.names[distances.argmax()])} "
            + f"at {distances.max():.3f} rad (median {np.median(distances):.3f})"
            + f"\nFit better when mirrored: {', '.join(map(repr, self.mirrored))}" * bool(self.mirrored)
        )


def analyze_shapes(
    landmarks: Landmarks,
    out: StrPath | None = None,
    *,
    drop: str | None = None,
    edges: Sequence[tuple[int, int]] = (),
    color: str | None = None,
    deviations: float = 2.0,
) -> ShapeAnalysis:
    """Superimpose specimens, and take the principal components of log_μ(x) at their Fréchet mean μ.

    Args:
        landmarks: What `read_landmarks` returns, with ``(n, k, m)`` coordinates.
        out: A folder for four tables and four figures. No file that we did not write is replaced.
        drop: ``"specimens"`` or ``"landmarks"``: what to leave out where landmarks are missing.
        edges: Pairs of landmarks to join in the figures, counted from 0.
        color: The attribute that colours the scores.
        deviations: How many standard deviations from the mean the modes are drawn.

    Returns:
        The superimposition, the components and the scores. Specimens that seem to be mirror images of
        the others are named and warned of, but not reflected.
    """
    check_choice("drop", drop, (None, "specimens", "landmarks"))
    source, count = landmarks.source or "landmarks", landmarks.coordinates.shape[1]
    if not all(0 <= index < count for edge in edges for index in edge):
        raise InputError(f"--edges takes landmarks from 1 to {count}, and edges= from 0 to {count - 1}")
    if out is not None:
        paths = [Path(out, name) for name in OUTPUTS]
        if Path(source).resolve() in [path.resolve() for path in (Path(out), *paths)]:
            raise InputError(f"{out} would mix the results with the input; choose another folder")
        check_outputs(*paths)

    sample, kept = _complete(landmarks, drop)
    n, k, m = sample.coordinates.shape
    if n < 2 or k < 3:
        raise InputError(
            f"{source}: the analysis needs at least 2 specimens and 3 landmarks, not {n} and {k}"
        )
    for index in np.flatnonzero(~np.ptp(sample.coordinates, axis=1).any(axis=1))[:1]:
        raise InputError(
            f"{source}: specimen {quote(sample.names[index])} has all its landmarks at one point"
        )
    fit = generalized_procrustes(sample.coordinates)
    if fit.distances.max() < 1e-12:
        raise InputError(f"{source}: all specimens have the same shape")
    if mirrored := [sample.names[index] for index in _mirrored(fit.aligned)]:
        message = f"{len(mirrored)} of {n} specimens fit better when mirrored, which distorts the components"
        warnings.warn(f"{source}: {message}", stacklevel=2)
    model = make_pipeline(TangentSpace(), PCA(min(n - 1, KendallShapeSpace(k, m).dim), svd_solver="full"))
    scores = model.fit_transform(fit.aligned)
    numbers = [index + 1 for index in kept]
    if out is not None:
        pairs = [(kept.index(a), kept.index(b)) for a, b in edges if a in kept and b in kept]
        write_report(paths, sample, numbers, fit, model, scores, pairs, color, deviations)
    return ShapeAnalysis(sample, numbers, fit, model, scores, mirrored)


def _complete(data: Landmarks, drop: str | None) -> tuple[Landmarks, list[int]]:
    """The sample without its gaps, and the indices of the landmarks that it keeps."""
    missing = np.isnan(data.coordinates[..., 0])
    # A specimen that was never digitised would take every landmark with it.
    specimens = missing.all(1) if drop == "landmarks" else missing.any(1)
    landmarks = missing[~specimens].any(0)
    if missing.any() and drop is None:
        specimen, landmark = np.argwhere(missing)[0]
        raise InputError(
            f"{data.source}: specimen {quote(data.names[specimen])} lacks landmark {landmark + 1}. Leave out "
            f"the incomplete specimens ({specimens.sum()}) with --drop specimens, or the incomplete "
            f"landmarks ({missing[~missing.all(1)].any(0).sum()}) with --drop landmarks"
        )
    left_out = [f"specimen {quote(name)}" for name in compress(data.names, specimens)]
    if left_out := left_out + [f"landmark {index + 1}" for index in np.flatnonzero(landmarks)]:
        warnings.warn(f"left out as incomplete: {', '.join(left_out)}", stacklevel=3)
    sample = Landmarks(
        data.coordinates[~specimens][:, ~landmarks],
        list(compress(data.names, ~specimens)),
        data.landmark_names and list(compress(data.landmark_names, ~landmarks)),
        list(compress(data.curves, ~specimens)),
        data.scales[~specimens],
        {key: list(compress(values, ~specimens)) for key, values in data.attributes.items()},
    )
    return sample, np.flatnonzero(~landmarks).tolist()


def _mirrored(shapes: torch.Tensor) -> list[int]:
    """The specimens whose mirror images lie at least 5% nearer the mean of the majority's handedness."""
    space, images = KendallShapeSpace(*shapes.shape[1:]), shapes.clone()
    images[..., 0] *= -1
    # The plain mean of a mixed sample has neither handedness, so start from one specimen.
    mean = shapes[0]
    for _ in range(3):
        flipped = space.dist(mean, images) < space.dist(mean, shapes)
        if 2 * flipped.sum() > len(shapes):
            flipped = ~flipped
        mean = generalized_procrustes(torch.where(flipped[:, None, None], images, shapes)).mean
    # A flat specimen in 3D is its own mirror image, but for noise.
    return torch.where(space.dist(mean, images) < 0.95 * space.dist(mean, shapes) - 1e-9)[0].tolist()
