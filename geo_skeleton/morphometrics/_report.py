"""The files that `analyze_shapes` writes."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import torch

from .. import plot
from ..errors import InputError
from ..io import Landmarks, StrPath, check_outputs, discard_output, write_output, write_table, write_tps
from ..manifolds import KendallShapeSpace
from ._extra import installed
from ._figures import FIGURES, PICTURES, Look, figures, pictures
from ._findings import ShapeAnalysis
from ._html import page

_TABLES = [f"{name}.csv" for name in ("mean_shape", "components", "scores", "aligned")]
_ALWAYS = [*_TABLES, *(f"{name}.png" for name in PICTURES)]
_SOMETIMES = [
    *(f"{name}.csv" for name in ("outliers", "symmetry", "symmetry_size", "anova", "pairwise")),
    *(f"{name}.{kind}" for name in FIGURES for kind in ("pdf", "svg")),
    "prepared.tps",
    "report.html",
]
#: A header and rows.
_Table = tuple[Sequence[str], Iterable[Sequence[object]]]


def check_folder(out: Path, inputs: list[StrPath | None]) -> None:
    """Refuse before the long work a folder in which the results would replace something."""
    ours = [path.resolve() for path in (out, *(out / name for name in _ALWAYS + _SOMETIMES))]
    if any(path is not None and Path(path).resolve() in ours for path in inputs):
        raise InputError(f"{out} would mix the results with the input; choose another folder")
    check_outputs(*(out / name for name in _ALWAYS))


def write_report(
    out: Path, found: ShapeAnalysis, prepared: Landmarks | None, look: Look, warned: list[str]
) -> None:
    """Write the results in place of an earlier run's. None of those goes until all are ready."""
    tables = dict(zip(_TABLES, _shape_tables(found), strict=True))
    for name, (_, frame) in found.tables.items():
        cells = frame.reset_index().astype(object)
        tables[f"{name}.csv"] = list(cells), cells.where(cells.notna(), "").to_numpy().tolist()
    files = {f"{name}.png": data for name, data in zip(PICTURES, pictures(found, look), strict=True)}
    images = []
    for name, caption, figure in figures(found, look):
        files |= {
            f"{name}.{kind}": plot.figure_bytes(figure, kind, width=look.width) for kind in ("pdf", "svg")
        }
        images.append((caption, "image/svg+xml", files[f"{name}.svg"]))
    if installed():
        images.append(("All shapes, superimposed on their mean.", "image/png", files["overlay.png"]))
        files["report.html"] = page(found, look, images, warned).encode()
    else:
        message = (
            "report.html and the search for outliers need pip install '.[morphometrics]' in the checkout"
        )
        warnings.warn(message, stacklevel=3)

    names = [*tables, *files, *["prepared.tps"] * (prepared is not None)]
    check_outputs(*(out / name for name in names))
    with ExitStack() as stack:
        for name, table in tables.items():
            write_table(stack.enter_context(write_output(out / name)), *table)
        for name, data in files.items():
            stack.enter_context(write_output(out / name)).write_bytes(data)
        if prepared is not None:
            write_tps(out / "prepared.tps", prepared)
    for name in set(_SOMETIMES) - set(names):
        discard_output(out / name)


def _shape_tables(found: ShapeAnalysis) -> Iterator[_Table]:
    sample, numbers, tangent, pca = found.sample, found.numbers, found.model[0], found.model[-1]
    k, m = tangent.mean_.shape
    # A unit component is a step of 1 rad, which may pass the cut locus. A short one has the same direction.
    ends = tangent.inverse_transform(1e-3 * pca.components_)
    directions = KendallShapeSpace(k, m).logmap(*map(torch.from_numpy, (tangent.mean_, ends))) / 1e-3

    coordinates = [f"{axis}{number}" for number in numbers for axis in "xyz"[:m]]
    components = [f"PC{index + 1}" for index in range(found.scores.shape[1])]
    # Pixels must not stand in a column of millimetres.
    sized = np.isfinite(sample.scales) | np.isnan(sample.scales).all()
    sizes = [size if known else "" for size, known in zip(found.fit.sizes.tolist(), sized, strict=True)]
    about = {"specimen": sample.names} | {
        key: values
        for key, values in sample.attributes.items()
        if values != sample.names and key.lower() != "specimen"
    }
    variances = {
        "variance": pca.explained_variance_.tolist(),
        "share": pca.explained_variance_ratio_.tolist(),
    }
    yield _table({"landmark": numbers}, list("xyz"[:m]), tangent.mean_)
    yield _table({"component": components} | variances, coordinates, directions.flatten(1).numpy())
    yield _table(about | {"centroid_size": sizes}, components, found.scores)
    yield _table(about, coordinates, found.fit.aligned.flatten(1).numpy())


def _table(first: dict[str, Any], header: list[str], values: np.ndarray) -> _Table:
    rows = ([*cells, *row.tolist()] for *cells, row in zip(*first.values(), values, strict=True))
    return [*first, *header], rows
