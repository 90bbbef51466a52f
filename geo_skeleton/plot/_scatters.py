"""Scatter plots of specimens, with the shapes that their axes stand for."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullLocator

from ..errors import InputError
from ._draw import FAINT, Edges, as_points, bones, draw, flatten, segments, stage, vertical
from ._fits import as_model, unwrapped
from ._groups import color_of, draw_hulls, group_rows, legend, scatter
from ._page import FONT, column_axes

Groups = Sequence[object] | None


def morphospace(
    landmarks: Any,
    groups: Groups = None,
    edges: Edges = None,
    *,
    components: tuple[int, int] = (0, 1),
    hulls: bool = True,
    model: Any = None,
    up: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw specimens on two principal components, with the shapes at the lowest and highest score of each.

    Args:
        landmarks: Raw ``(n, k, m)`` landmarks, or what `read_landmarks` returns.
        groups: A label for each specimen; at most 30 distinct ones.
        edges: Pairs of landmarks to join in the shapes, which are drawn over the mean in grey.
        components: The two to show, counted from 0.
        hulls: Outline each group by its convex hull.
        model: A fitted ``make_pipeline(TangentSpace(), PCA())``. By default one is fitted to the specimens.
        up: The vertical coordinate of 3D landmarks.
    """
    points = as_points(unwrapped(landmarks), "specimens")
    members, model = group_rows(groups, len(points)), as_model(points if model is None else model)
    pca, chosen = model[-1], list(components)
    count = min(pca.n_components_, pca.n_samples_ - 1)
    if len(set(chosen)) != 2 or len(chosen) != 2 or not set(chosen) <= set(range(count)):
        raise InputError(f"components must be two of the {count} that there are, from 0, not {components}")
    scores = model.transform(points)[:, chosen]
    ends = np.stack([scores.min(0), scores.max(0)], axis=1)
    steps = ends[:, :, None] * np.eye(pca.n_components_)[chosen, None]
    shapes = model.inverse_transform(steps.reshape(4, -1)).reshape(2, 2, *points.shape[1:])

    ax = _chart(ax, scores, members, [f"PC{i + 1} ({pca.explained_variance_ratio_[i]:.1%})" for i in chosen])
    if hulls and groups is not None:
        draw_hulls(ax, scores, members)
    for rule in (ax.axhline, ax.axvline):
        rule(0, color=FAINT, linewidth=0.5, zorder=0)
    ax.set_aspect("equal", adjustable="datalim")
    margins = [
        (model[0].mean_, pair, [f"PC{index + 1} = {_number(end)}" for end in both])
        for index, pair, both in zip(chosen, shapes, ends, strict=True)
    ]
    _draw_margins(ax, margins, (edges, edges), up)
    return ax


def allometry(result: Any, edges: Edges = None, *, up: int | None = None, ax: Axes | None = None) -> Axes:
    """Draw regression scores against centroid size, with each group's line and the shapes at extreme sizes.

    The direction of the scores is chosen to follow size, so noise alone gives some trend in the picture.

    Args:
        result: What ``morphometrics.allometry`` returns.
        edges: Pairs of landmarks to join in the shapes, which are drawn over the mean in grey.
        up: The vertical coordinate of 3D landmarks.
    """
    sizes, titles = result.sizes, ["Centroid size (log scale)", "Regression score"]
    members, ends = group_rows(result.labels, len(sizes)), np.array([sizes.min(), sizes.max()])
    ax = _chart(ax, np.column_stack([sizes, result.scores]), members, titles)
    for index, rows in enumerate(members.values()):
        rows = rows[np.argsort(sizes[rows])[[0, -1]]]
        ax.plot(sizes[rows], result.fitted_scores[rows], color=color_of(index), linewidth=0.9)
    ticks = ax.xaxis.get_major_locator() if ends[1] < 7 * ends[0] else LogLocator(subs=(1, 2, 5))
    ax.set_xscale("log")
    ax.xaxis.set(major_locator=ticks, major_formatter="{x:g}", minor_locator=NullLocator())
    margin = result.anova.mean, result.shape_at(ends), [f"size {_number(end, 3)}" for end in ends]
    _draw_margins(ax, [margin, None], (edges, None), up)
    return ax


def pls(
    result: Any,
    groups: Groups = None,
    *,
    pair: int = 0,
    edges: tuple[Edges, Edges] = (None, None),
    up: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw two blocks' scores against each other. A block of landmarks has the shapes at its extremes.

    Args:
        result: What `two_block_pls` returns.
        groups: A label for each specimen; at most 30 distinct ones.
        pair: The pair of axes, counted from 0.
        edges: For each block, pairs of its own landmarks to join.
        up: The vertical coordinate of 3D landmarks.
    """
    blocks = result.first, result.second
    if pair not in range(count := len(result.first.vectors)):
        raise InputError(f"pair must be from 0 to {count - 1}, not {pair}")
    if len(edges) != 2:
        raise InputError("edges needs an entry for each block, such as (links, None)")
    scores = np.column_stack([block.scores[:, pair] for block in blocks])
    titles = [f"PLS{pair + 1} of the {name} block" for name in ("first", "second")]
    ax = _chart(ax, scores, group_rows(groups, len(scores)), titles)
    correlation = np.corrcoef(scores.T)[0, 1]
    ax.axline((0, 0), slope=scores[:, 1].std() / scores[:, 0].std(), color=FAINT, linewidth=0.8, zorder=0)
    ax.text(0.03, 0.97, f"r = {correlation:.3f}", fontsize=FONT, va="top", transform=ax.transAxes)
    margins = [
        (block.mean, block.mean + np.multiply.outer(ends, block.vectors[pair]), list(map(_number, ends)))
        if block.mean.ndim == 2
        else None
        for block, ends in zip(blocks, np.stack([scores.min(0), scores.max(0)], axis=1), strict=True)
    ]
    _draw_margins(ax, margins, edges, up)
    return ax


def _number(value: float, digits: int = 2) -> str:
    return f"{float(f'{value:.{digits}g}'):g}".replace("-", "−")


def _chart(ax: Axes | None, points: np.ndarray, members: dict[str, np.ndarray], titles: list[str]) -> Axes:
    ax = column_axes(ax, 1.0)
    if ax.name == "3d" or ax.get_subplotspec() is None:
        raise InputError("this picture needs a flat axis in a grid, as plt.subplots makes them")
    handles = scatter(ax, points, members, 3.5 if len(points) <= 300 else 2)
    ax.set_xlabel(titles[0], fontsize=FONT)
    ax.set_ylabel(titles[1], fontsize=FONT)
    ax.tick_params(which="both", labelsize=FONT, length=2, width=0.5)
    ax.locator_params(nbins=5)
    ax.spines[:].set_linewidth(0.5)
    if any(members):
        most = max(1, 46 // (5 + max(map(len, members))))  # so many letters fit under the axis
        columns = -(-len(members) // -(-len(members) // most))
        spacing = {"borderaxespad": 3.4, "columnspacing": 1, "handletextpad": 0.3, "handlelength": 1}
        placing = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "ncols": columns, "fontsize": FONT}
        legend(ax, handles, list(members), **placing, **spacing)
    return ax


def _draw_margins(ax: Any, margins: list[Any], edges: tuple[Edges, Edges], up: int | None) -> None:
    """Make room above and right of a chart, each for a mean, its shapes at two ends, and their captions."""
    views = [
        margin and flatten(np.stack([margin[0], *margin[1]]), vertical(links, up))
        for margin, links in zip(margins, edges, strict=True)
    ]
    top, right = (int(margin is not None) for margin in margins)
    heights = [1.0, 1.0]
    if top:
        across, high = np.ptp(views[0], axis=(0, 1))
        heights.insert(0, np.clip(1.1 * high / across, 0.4, 0.9))
    cells = ax.get_subplotspec().subgridspec(
        2 + top, 2 + right, height_ratios=heights, width_ratios=[1, 1] + [0.9] * right
    )
    ax.set_subplotspec(cells[top:, :2])
    places = [(0, 0), (0, 1)], [(-1, -1), (-2, -1)]
    for margin, view, ends, links in zip(margins, views, places, edges, strict=True):
        if margin is None:
            continue
        mean, *shapes = view
        pairs, size = bones(links, len(mean)), 1.8 if len(mean) <= 60 else 1.2
        for place, shape, caption in zip(ends, shapes, margin[2], strict=True):
            cell = ax.figure.add_subplot(cells[place], xticks=[], yticks=[])
            stage(cell, view, None)
            draw(cell, mean, pairs, FAINT, size)
            if not len(pairs):
                cell.plot(*segments(mean, shape), color="0.15", linewidth=0.4)
            draw(cell, shape, pairs, "0.15", size)
            cell.set_title(caption, fontsize=FONT, pad=2)
            cell.spines[:].set(color="0.9", linewidth=0.5, visible=not len(pairs))
