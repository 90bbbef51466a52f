"""Deformation grids."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..errors import InputError
from ._draw import MAIN, Edges, bones, draw, stage, vertical, widest_view
from ._page import column_axes

_STEPS = 6  # points along the side of a cell, so that lines bend smoothly


def deformation_grid(
    spline: Any,
    edges: Edges = None,
    *,
    magnify: float = 1.0,
    cells: int = 20,
    up: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a square grid over a spline's source as the spline bends it, with the target's landmarks.

    In 3D the grid is the plane through the source's centroid that shows most of it. A flat axis looks
    straight at that plane, and a 3D axis also shows how the grid leaves it.

    Args:
        spline: ``morphometrics.ThinPlateSpline(source, target)``, of two superimposed shapes.
        edges: Pairs of landmarks to join.
        magnify: The factor on every displacement.
        cells: How many cells the longer side has.
        up: The vertical coordinate of 3D landmarks.
    """
    if not (np.isfinite(magnify) and 1 <= cells <= 200):
        raise InputError(f"magnify must be finite and cells from 1 to 200, not {magnify} and {cells}")
    source, up = spline.source, vertical(edges, up)
    pairs, centre = bones(edges, len(source)), source.mean(0)
    view = np.eye(2) if source.shape[1] == 2 else widest_view(source, up)
    flat = (source - centre) @ view
    extent = np.ptp(flat, axis=0)
    side = 1.16 * extent.max() / cells
    counts = np.ceil((extent + 0.16 * extent.max()) / side - 1e-9).astype(int)
    ticks = [side * np.linspace(-count / 2, count / 2, _STEPS * count + 1) for count in counts]
    mesh = np.stack(np.meshgrid(*ticks, indexing="ij"), -1) + flat.min(0) + extent / 2
    lines = [*mesh[::_STEPS], *mesh.swapaxes(0, 1)[::_STEPS]]
    points = np.concatenate([source, centre + np.concatenate(lines) @ view.T])
    points += magnify * (spline(points) - points)

    ax = column_axes(ax, np.clip(counts[1] / counts[0], 0.3, 1.5))
    points = stage(ax, points if ax.name == "3d" else points @ view, up)
    grid = np.insert(points[len(source) :], np.cumsum([len(line) for line in lines]), np.nan, axis=0)
    ax.plot(*grid.T, color="0.6", linewidth=0.4)
    draw(ax, points[: len(source)], pairs, MAIN, 3.5 if len(source) <= 100 else 2)
    if ax.name != "3d":
        ax.margins(0.02)
        ax.set_axis_off()
    return ax
