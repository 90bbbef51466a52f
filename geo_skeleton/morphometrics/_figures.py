"""The figures of a whole study."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from .. import plot
from ..errors import InputError
from ._allometry import allometry
from ._findings import ShapeAnalysis
from ._spline import ThinPlateSpline

PICTURES = ("mean_shape", "overlay", "modes", "scores")
FIGURES = ("morphospace", "allometry", "component_grids", "group_grids")
#: A spline's time grows as the cube of its landmarks, and so many would hide the grid.
_MOST_IN_A_GRID = 2000


class Look(NamedTuple):
    """How the figures are drawn."""

    edges: Sequence[Sequence[int]]
    #: Each specimen's group.
    labels: list[str] | None
    deviations: float
    #: In millimetres.
    width: float


def pictures(found: ShapeAnalysis, look: Look) -> Iterator[bytes]:
    """The `PICTURES` as PNG, for a look on the screen."""
    mean, shares = found.model[0].mean_, found.model[-1].explained_variance_ratio_
    k, m = mean.shape

    def axis(size: float = 6, dim: int = 2) -> Axes:
        return Figure((size, size)).add_subplot(projection="3d" if dim == 3 else None)

    for ax in [
        plot.shape(
            mean, look.edges, labels=found.numbers if k <= 60 else None, ax=axis(dim=m)
        ),  # more hide it
        plot.overlay(found.fit, look.edges, ax=axis(dim=m)),
        plot.modes(found.model, look.edges, deviations=look.deviations, ax=axis(11)),
        plot.scores(found.scores, look.labels, shares=shares, ax=axis()),
    ]:
        file = io.BytesIO()
        ax.figure.figure.savefig(file, format="png", dpi=150, bbox_inches="tight")
        yield file.getvalue()


def extremes(found: ShapeAnalysis, deviations: float) -> dict[str, np.ndarray]:
    """The shapes to either side of the mean on the first three components, by their captions."""
    spread = deviations * np.sqrt(found.model[-1].explained_variance_)
    steps = {
        f"PC{index + 1} {mark}{deviations:g} SD": sign * spread * (np.arange(len(spread)) == index)
        for index in range(min(3, len(spread)))
        for mark, sign in (("−", -1), ("+", 1))
    }
    return dict(zip(steps, found.model.inverse_transform(np.array(list(steps.values()))), strict=True))


def figures(found: ShapeAnalysis, look: Look) -> Iterator[tuple[str, str, Figure]]:
    """The name, caption and drawing of those `FIGURES` that the study has."""
    sample, mean = found.sample, found.model[0].mean_
    if found.scores.shape[1] > 1:
        page = _page(1)
        plot.morphospace(sample, look.labels, look.edges, model=found.model, ax=page.add_subplot())
        yield "morphospace", "The first two components, with the shapes at their extreme scores.", page
    if found.anova and any("size" in term for term in found.anova.kinds):
        with suppress(InputError):  # as where a group has no slope; the model's own faults were told
            slopes, page = allometry(sample, look.labels, n_resamples=9), _page(1)
            plot.allometry(slopes, look.edges, ax=page.add_subplot())
            yield "allometry", "Shape along its common slope on log size, with each group's own line.", page
    if len(mean) > _MOST_IN_A_GRID:
        return
    try:
        page = _grids(mean, extremes(found, look.deviations), look.edges, 1)
    except InputError as error:
        warnings.warn(f"no deformation grids were drawn, as {error}", stacklevel=2)
        return
    yield "component_grids", "Deformations of the mean shape along the first components.", page
    if found.pairwise and found.anova and len(found.pairwise.groups) <= plot.MAX_GROUPS:
        mean, means = found.anova.mean, found.pairwise.estimates
        farthest = np.linalg.norm(means - mean, axis=(1, 2)).max()
        magnify = max(factor for factor in (1, 2, 3, 5, 10) if factor == 1 or factor * farthest < 0.17)
        page = _grids(mean, dict(zip(found.pairwise.groups, means, strict=True)), look.edges, magnify)
        yield "group_grids", "Deformations of the mean shape to each group's fitted mean.", page


def _page(height: float) -> Figure:
    return Figure((3.35, 3.35 * height), layout="constrained")


def _grids(mean: np.ndarray, shapes: dict[str, np.ndarray], edges: Sequence, magnify: int) -> Figure:
    page, columns = _page(1), 2 if len(shapes) <= 8 else 3
    rows = -(-len(shapes) // columns)
    for index, (title, shape) in enumerate(shapes.items(), 1):
        ax = page.add_subplot(rows, columns, index)
        plot.deformation_grid(ThinPlateSpline(mean, shape), edges, magnify=magnify, cells=16, ax=ax)
        ax.set_title(title + f" (×{magnify})" * (magnify > 1), fontsize=7, pad=2, parse_math=False)
    frame = Bbox.union([ax.viewLim for ax in page.axes])  # one scale for all
    for ax in page.axes:
        ax.set(xlim=frame.intervalx, ylim=frame.intervaly)
    page.set_figheight(rows * (min(frame.height / frame.width, 1.3) * page.get_figwidth() / columns + 0.2))
    return page
