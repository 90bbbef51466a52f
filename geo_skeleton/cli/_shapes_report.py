"""The tables and figures of ``shapes``."""

from pathlib import Path

import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.decomposition import PCA
from sklearn.pipeline import Pipeline, make_pipeline

from .. import plot
from ..errors import InputError
from ..io import atomic_write, quote, write_table
from ..learning import TangentSpace
from ..manifolds import KendallShapeSpace
from ..statistics import ProcrustesAnalysis, generalized_procrustes
from ._shapes_input import TABLES, Sample


def write_report(sample: Sample, out: Path, deviations: float) -> str:
    """Analyse the sample, write the results, and return a summary."""
    fit = generalized_procrustes(sample.coordinates)
    distances = fit.distances.numpy()
    if distances.max() < 1e-12:
        raise InputError(f"{sample.source}: all specimens have the same shape")
    n, k, m = sample.coordinates.shape
    model = make_pipeline(TangentSpace(), PCA(min(n - 1, KendallShapeSpace(k, m).dim), svd_solver="full"))
    scores = model.fit_transform(fit.aligned)
    figures = _figures(sample, fit, model, scores, deviations)  # first, as they may refuse an option
    _write_tables(sample, fit, model, scores, out)
    for name, ax in figures.items():
        with atomic_write(out / name) as scratch:
            ax.figure.figure.savefig(scratch, dpi=150, bbox_inches="tight")
    shares = [f"PC{i + 1} {share:.1%}" for i, share in enumerate(model[-1].explained_variance_ratio_[:5])]
    return (
        f"{n} specimens, {k} landmarks in {m}D\n"
        f"Share of variance: {', '.join(shares)}\n"
        f"Farthest from the mean: {quote(sample.names[distances.argmax()])} at {distances.max():.3f} rad "
        f"(median {np.median(distances):.3f})\n"
        f"Wrote the tables and figures to {out}"
    )


def _figures(
    sample: Sample, fit: ProcrustesAnalysis, model: Pipeline, scores: np.ndarray, deviations: float
) -> dict[str, Axes]:
    def axis(projection: str | None = None, size: float = 6) -> Axes:
        return Figure((size, size)).add_subplot(projection=projection)

    mean, edges = model[0].mean_, sample.edges
    projection = "3d" if mean.shape[1] == 3 else None
    labels = sample.numbers if len(mean) <= 60 else None  # more would hide the landmarks
    shares = model[-1].explained_variance_ratio_
    return {
        "mean_shape.png": plot.shape(mean, edges, labels=labels, ax=axis(projection)),
        "overlay.png": plot.overlay(fit, edges, ax=axis(projection)),
        "modes.png": plot.modes(model, edges, deviations=deviations, ax=axis(size=11)),
        "scores.png": plot.scores(scores, sample.groups, shares=shares, ax=axis()),
    }


def _write_tables(
    sample: Sample, fit: ProcrustesAnalysis, model: Pipeline, scores: np.ndarray, out: Path
) -> None:
    tangent, pca = model[0], model[-1]
    mean = torch.from_numpy(tangent.mean_)
    space = KendallShapeSpace(*mean.shape)
    # A unit component is a step of 1 rad, which may pass the cut locus. A short one has the same direction.
    step = 1e-3
    directions = (
        space.logmap(mean, torch.from_numpy(tangent.inverse_transform(step * pca.components_))) / step
    )

    axes = "xyz"[: mean.shape[1]]
    coordinates = [f"{axis}{number}" for number in sample.numbers for axis in axes]
    components = [f"PC{index + 1}" for index in range(scores.shape[1])]
    sizes = [size if known else "" for size, known in zip(fit.sizes.tolist(), sample.sized, strict=True)]
    about = {"specimen": sample.names} | {
        key: values
        for key, values in sample.attributes.items()
        if values != sample.names and key.lower() != "specimen"
    }
    variances = {
        "variance": pca.explained_variance_.tolist(),
        "share": pca.explained_variance_ratio_.tolist(),
    }
    tables: list[tuple[dict[str, list], list[str], np.ndarray]] = [
        ({"landmark": sample.numbers}, list(axes), tangent.mean_),
        ({"component": components} | variances, coordinates, directions.flatten(1).numpy()),
        (about | {"centroid_size": sizes}, components, scores),
        (about, coordinates, fit.aligned.flatten(1).numpy()),
    ]
    for name, (first, header, values) in zip(TABLES, tables, strict=True):
        rows = ([*cells, *row.tolist()] for *cells, row in zip(*first.values(), values, strict=True))
        write_table(out / name, [*first, *header], rows)
