"""Single shapes, samples of shapes, and paths between shapes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from ..errors import InputError
from ._draw import (
    ACCENT,
    FAINT,
    MAIN,
    Edges,
    as_points,
    axes_for,
    bones,
    draw,
    flatten,
    segments,
    stage,
    vertical,
)
from ._fits import as_fit, as_model


def shape(
    x: ArrayLike,
    edges: Edges = None,
    *,
    up: int | None = None,
    labels: Sequence[object] | None = None,
    color: Any = MAIN,
    ax: Axes | None = None,
) -> Axes:
    """Draw one ``(k, m)`` configuration or skeleton as it lies. Missing landmarks are left out.

    Args:
        x: The landmarks, in 2D or 3D. On a flat axis, 3D landmarks are seen from their widest side.
        edges: A ``datasets.Skeleton``, pairs of landmarks to join, or each joint's parent.
        up: The vertical coordinate of 3D landmarks. The default is the skeleton's.
        labels: Text to write beside each landmark.
    """
    points = as_points(x)
    pairs, up = bones(edges, len(points)), vertical(edges, up)
    if labels is not None and len(labels) != len(points):
        raise InputError(f"{len(labels)} labels for {len(points)} landmarks")
    ax = axes_for(ax, points.shape[-1])
    points = stage(ax, points, up)
    draw(ax, points, pairs, color)
    for point, label in zip(points, () if labels is None else labels, strict=False):
        if np.isfinite(point).all():
            ax.text(*point, f" {label}", fontsize="small", va="bottom", parse_math=False)  # type: ignore[call-arg]
    return ax


def overlay(landmarks: Any, edges: Edges = None, *, up: int | None = None, ax: Axes | None = None) -> Axes:
    """Draw specimens superimposed on their Procrustes mean.

    ``landmarks`` is a raw ``(n, k, m)`` array, or the result of ``statistics.generalized_procrustes``.
    """
    fit = as_fit(landmarks)
    points = np.concatenate([as_points(fit.mean)[None], as_points(fit.aligned, "specimens")])
    pairs, up = bones(edges, points.shape[1]), vertical(edges, up)
    ax = axes_for(ax, points.shape[-1])
    points = stage(ax, points, up)
    alpha = float(np.clip(3 / np.sqrt(len(points)), 0.05, 0.6))
    specimens = draw(ax, points[1:], pairs[:0], MAIN, 3, alpha=alpha)[1]
    mean = draw(ax, points[0], pairs, ACCENT, 4.5)[1]
    key = ax.legend(
        [specimens, mean],
        ["specimens", "mean"],
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
    )
    key.get_lines()[0].set_alpha(0.6)
    return ax


def modes(
    model: Any,
    edges: Edges = None,
    *,
    count: int = 3,
    deviations: float = 2.0,
    up: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the first modes of variation, a row each: the mean, and the shapes to either side of it.

    Args:
        model: A fitted ``make_pipeline(TangentSpace(), PCA())``, or raw ``(n, k, m)`` landmarks to fit it to.
        count: The most modes to draw.
        deviations: How many standard deviations the outer shapes lie from the mean.
    """
    if count < 1 or not 0 < deviations < np.inf:
        raise InputError(f"count and deviations must be positive, not {count} and {deviations}")
    model = as_model(model)
    pca = model[-1]
    count = min(count, pca.n_components_, pca.n_samples_ - 1)
    spread = deviations * (np.ones(count) if pca.whiten else np.sqrt(pca.explained_variance_[:count]))
    steps = np.multiply.outer([-1, 0, 1], spread[:, None] * np.eye(count, pca.n_components_))
    shapes = as_points(model.inverse_transform(steps.reshape(3 * count, -1)), "shapes")
    pairs = bones(edges, shapes.shape[1])
    shapes = flatten(shapes, vertical(edges, up)).reshape(3, count, -1, 2).swapaxes(0, 1)

    ax, cells = _grid(ax, shapes, [f"−{deviations:g} SD", "mean", f"+{deviations:g} SD"])
    means, moved = shapes[:, 1:2] + cells, shapes + cells
    draw(ax, means, pairs, FAINT, 3.5)
    ax.plot(*segments(means, moved), color=ACCENT, linewidth=1)
    draw(ax, moved, pairs, MAIN, 3.5)
    shares = pca.explained_variance_ratio_[:count]
    ax.set_yticks(cells[:, 0, 0, 1], [f"PC{index + 1}\n{share:.1%}" for index, share in enumerate(shares)])
    return ax


def geodesic(
    x: ArrayLike,
    y: ArrayLike,
    edges: Edges = None,
    *,
    steps: int = 7,
    up: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the geodesic from ``x`` to ``y`` as a strip of ``steps`` poses turned like ``x``."""
    import torch

    from ..manifolds import KendallShapeSpace

    start, end = as_points(x), as_points(y)
    if start.shape != end.shape:
        raise InputError(f"the ends of a geodesic need one shape, not {start.shape} and {end.shape}")
    if steps < 2:
        raise InputError(f"a strip needs at least 2 steps, not {steps}")
    times = np.linspace(0, 1, steps)
    poses = KendallShapeSpace(*start.shape).geodesic(*map(torch.from_numpy, (times, start, end))).numpy()
    if not np.isfinite(poses).all():
        raise InputError("an end of the geodesic has missing landmarks or has collapsed to one point")
    pairs = bones(edges, len(start))
    poses = flatten(poses, vertical(edges, up))[None]
    ax, cells = _grid(ax, poses, [f"{time:.2g}" for time in times])
    for pose, time in zip((poses + cells)[0], times, strict=True):
        draw(ax, pose, pairs, colormaps["viridis"](0.85 * time), 3.5)
    ax.set_yticks([])
    return ax


def _grid(ax: Axes | None, shapes: np.ndarray, captions: list[str]) -> tuple[Axes, np.ndarray]:
    """A bare axis for ``(rows, columns, k, 2)`` shapes, and the shift of each into its cell."""
    if ax is not None and ax.name == "3d":
        raise InputError("a strip of shapes needs a flat axis")
    extent = np.ptp(shapes.reshape(-1, 2), axis=0)
    pitch = extent + 0.2 * extent.max()
    rows, columns = np.indices(shapes.shape[:2])
    cells = (np.stack([columns, -rows], axis=-1) * pitch)[:, :, None]
    width, height = pitch * shapes.shape[1::-1]
    inches = 9 / max(width, height)
    ax = axes_for(ax, size=(width * inches + 0.8, height * inches + 0.6))
    stage(ax, shapes + cells, None)
    ax.margins(0.03, 0.05)
    ax.set_xticks(cells[0, :, 0, 0], captions)
    # Faint rules between the cells, which are hard to tell apart where no edges are drawn.
    rules = (shapes.min(axis=(0, 1, 2)) + extent / 2 + pitch * [-0.5, 0.5] + cells)[:, :, 0]
    for x in rules[0, 1:, 0]:
        ax.axvline(x, color="0.9", linewidth=0.8, zorder=0)
    for y in rules[1:, 0, 1]:
        ax.axhline(y, color="0.9", linewidth=0.8, zorder=0)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    return ax, cells
