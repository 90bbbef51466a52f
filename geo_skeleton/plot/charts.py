"""Charts of results: component scores and time warps."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from ..errors import InputError
from ._draw import FAINT, MAIN, as_array, axes_for
from ._groups import group_rows, legend, scatter


def scores(
    values: ArrayLike,
    groups: Sequence[object] | None = None,
    *,
    shares: Sequence[float] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Scatter the first two columns of ``(n, components)`` scores, on equal scales.

    Args:
        groups: A label for each specimen, shown by colour and marker; at most 30 distinct ones.
        shares: Each component's share of the variance, for the axis labels.
    """
    points = as_array(values)
    if points.ndim != 2 or not points.size:
        raise InputError(f"expected scores of shape (specimens, components), got {points.shape}")
    members = group_rows(groups, len(points))
    ax = axes_for(ax)
    ax.axhline(0, color=FAINT, linewidth=0.8)
    ax.axvline(0, color=FAINT, linewidth=0.8)
    handles = scatter(ax, np.column_stack([points[:, :2], np.zeros(len(points))])[:, :2], members, 5)
    for index, label in enumerate((ax.set_xlabel, ax.set_ylabel)[: points.shape[1]]):
        label(f"PC{index + 1}" + ("" if shares is None else f" ({shares[index]:.1%})"))
    ax.set_aspect("equal", adjustable="datalim")
    if groups is not None:
        legend(
            ax, handles, list(members), loc="upper left", bbox_to_anchor=(1, 1), ncols=1 + len(members) // 16
        )
    return ax


def warping_path(path: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Draw a time warp against the diagonal of equal speed.

    ``path`` holds ``(L, 2)`` pairs of matched frames, as ``statistics.warping_path`` gives them.
    """
    pairs = as_array(path)
    if pairs.ndim != 2 or pairs.shape[1] != 2 or not len(pairs):
        raise InputError(f"expected a path of shape (L, 2), got {pairs.shape}")
    ax = axes_for(ax, size=(4.5, 4.5))
    ax.plot(*pairs[[0, -1]].T, "--", color=FAINT, label="equal speed")
    ax.plot(*pairs.T, color=MAIN, linewidth=2, label="warp")
    ax.set(xlabel="frame of the first motion", ylabel="frame of the second motion", box_aspect=1)
    ax.legend(frameon=False)
    return ax
