"""A study as one web page, which needs no network."""

from base64 import b64encode
from pathlib import Path

import numpy as np
import torch

from .. import plot
from ..io import is_number
from ..manifolds import KendallShapeSpace
from ._extra import require
from ._figures import Look, extremes
from ._findings import ShapeAnalysis
from ._printing import tabulated

_COMPONENTS = 10


def page(found: ShapeAnalysis, look: Look, images: list[tuple[str, str, bytes]], warnings: list[str]) -> str:
    """The report, with each of ``images`` as a caption, a media type and its contents."""
    jinja, source = require("jinja2"), found.sample.source
    name = source.absolute().name if source else "the specimens"
    tables = [tabulated(*table) for table in found.tables.values()]
    environment = jinja.Environment(loader=jinja.FileSystemLoader(Path(__file__).parent), autoescape=True)
    return environment.get_template("_page.html").render(
        title=name,
        summary=found.summary,
        # The report is passed around, so it does not tell where the data lie.
        warnings=[text.replace(f"{source}:", f"{name}:") for text in dict.fromkeys(warnings)],
        tables=[
            (table, [all(is_number(str(cell or 0)) for cell in own) for own in zip(*table.rows, strict=True)])
            for table in tables
        ],
        figures=[
            (caption, f"data:{kind};base64,{b64encode(data).decode()}") for caption, kind, data in images
        ],
        methods=found.methods,
        data=_data(found, look),
        plotly=require("plotly.offline").get_plotlyjs(),
    )


def _data(found: ShapeAnalysis, look: Look) -> dict[str, object]:
    """What the page's script draws."""
    mean, modes = found.model[0].mean_, extremes(found, look.deviations)
    aligned = KendallShapeSpace(*mean.shape).align(torch.from_numpy(mean), found.fit.aligned).numpy()
    shapes = np.concatenate([mean[None], aligned, list(modes.values())])
    if mean.shape[1] == 3:  # start from the side that the figures show
        view = plot.widest_view(mean)
        shapes = shapes @ np.column_stack([view, np.cross(*view.T)])
    low, high = shapes.min((0, 1)), shapes.max((0, 1))
    # Sixteen bits are finer than any screen, and keep a large study's page small.
    unit = (high - low).max() / 2 / 32767
    shares = found.model[-1].explained_variance_ratio_[:_COMPONENTS]
    labels = np.array(look.labels or [""] * len(aligned))
    return {
        "dim": mean.shape[1],
        "numbers": found.numbers,
        "edges": look.edges,
        "names": ["Mean", *found.sample.names, *modes],
        "shapes": b64encode(((shapes - (low + high) / 2) / unit).round().astype("<i2").tobytes()).decode(),
        "reach": ((high - low) / 2 / unit).clip(3000).tolist(),
        "scores": found.scores[:, :_COMPONENTS].round(8).tolist(),
        "components": [f"PC{index + 1} ({share:.1%})" for index, share in enumerate(shares)],
        "groups": [(name, np.flatnonzero(labels == name).tolist()) for name in np.unique(labels).tolist()],
        "palette": plot.PALETTE,
    }
