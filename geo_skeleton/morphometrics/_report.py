"""The tables and figures of `analyze_shapes`."""

from contextlib import ExitStack
from pathlib import Path

import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.pipeline import Pipeline

from .. import plot
from ..errors import InputError
from ..io import Landmarks, column_key, quote, write_output, write_table
from ..manifolds import KendallShapeSpace
from ..statistics import ProcrustesAnalysis

OUTPUTS = [f"{name}.csv" for name in ("mean_shape", "components", "scores", "aligned")]
OUTPUTS += [f"{name}.png" for name in ("mean_shape", "overlay", "modes", "scores")]


def write_report(
    paths: list[Path],
    sample: Landmarks,
    numbers: list[int],
    fit: ProcrustesAnalysis,
    model: Pipeline,
    scores: np.ndarray,
    edges: list[tuple[int, int]],
    color: str | None,
    deviations: float,
) -> None:
    """Write the `OUTPUTS` to these paths. None takes the place of an earlier one until all are ready."""
    tangent, pca = model[0], model[-1]
    (k, m), shares = tangent.mean_.shape, pca.explained_variance_ratio_
    groups = {column_key(key): values for key, values in sample.attributes.items()}
    if color is not None and column_key(color) not in groups:
        known = ", ".join(map(quote, sample.attributes)) or "none"
        raise InputError(f"no column {quote(color)} to colour by; the specimens have {known}")

    def axis(size: float = 6, dim: int = 2) -> Axes:
        return Figure((size, size)).add_subplot(projection="3d" if dim == 3 else None)

    figures = [
        plot.shape(tangent.mean_, edges, labels=numbers if k <= 60 else None, ax=axis(dim=m)),  # more hide it
        plot.overlay(fit, edges, ax=axis(dim=m)),
        plot.modes(model, edges, deviations=deviations, ax=axis(11)),
        plot.scores(scores, color and groups[column_key(color)], shares=shares, ax=axis()),
    ]
    # A unit component is a step of 1 rad, which may pass the cut locus. A short one has the same direction.
    ends = tangent.inverse_transform(1e-3 * pca.components_)
    directions = KendallShapeSpace(k, m).logmap(*map(torch.from_numpy, (tangent.mean_, ends))) / 1e-3

    coordinates = [f"{axis}{number}" for number in numbers for axis in "xyz"[:m]]
    components = [f"PC{index + 1}" for index in range(scores.shape[1])]
    # Pixels must not stand in a column of millimetres.
    sized = np.isfinite(sample.scales) | np.isnan(sample.scales).all()
    sizes = [size if known else "" for size, known in zip(fit.sizes.tolist(), sized, strict=True)]
    about = {"specimen": sample.names} | {
        key: values
        for key, values in sample.attributes.items()
        if values != sample.names and key.lower() != "specimen"
    }
    variances = {"variance": pca.explained_variance_.tolist(), "share": shares.tolist()}
    tables: list[tuple[dict[str, list], list[str], np.ndarray]] = [
        ({"landmark": numbers}, list("xyz"[:m]), tangent.mean_),
        ({"component": components} | variances, coordinates, directions.flatten(1).numpy()),
        (about | {"centroid_size": sizes}, components, scores),
        (about, coordinates, fit.aligned.flatten(1).numpy()),
    ]
    with ExitStack() as stack:
        scratch = (stack.enter_context(write_output(path)) for path in paths)
        for first, header, values in tables:
            rows = ([*cells, *row.tolist()] for *cells, row in zip(*first.values(), values, strict=True))
            write_table(next(scratch), [*first, *header], rows)
        for ax in figures:
            ax.figure.figure.savefig(next(scratch), dpi=150, bbox_inches="tight")
