"""Axes, views and stick figures, shared by the pictures."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from ..datasets import Skeleton
from ..errors import InputError

#: A skeleton, pairs of landmarks to join, or each joint's parent with -1 for a root.
Edges = Skeleton | ArrayLike | None

MAIN, ACCENT, FAINT = "#1f6fb2", "#d95f02", "#b8b8b8"


def as_array(values: Any) -> np.ndarray:
    """Float64 from an array, or from a tensor on any device."""
    return np.array(
        values.detach().cpu().double().numpy() if hasattr(values, "detach") else values, np.float64
    )


def as_points(values: Any, *axes: str) -> np.ndarray:
    """Points of shape ``(*axes, k, m)``, of which at least one can be drawn."""
    points = as_array(values)
    if points.ndim != len(axes) + 2 or points.shape[-1] not in (2, 3):
        expected = ", ".join((*axes, "landmarks", "2 or 3"))
        raise InputError(f"expected an array of shape ({expected}), got {points.shape}")
    points[~np.isfinite(points).all(axis=-1)] = np.nan
    if np.isnan(points).all():
        raise InputError("nothing to draw: all landmarks are missing")
    return points


def bones(edges: Edges, k: int) -> np.ndarray:
    """``(E, 2)`` pairs of landmarks."""
    pairs = np.asarray(edges.parents if isinstance(edges, Skeleton) else [] if edges is None else edges)
    if not pairs.size:
        return np.empty((0, 2), int)
    if pairs.ndim == 1:
        if len(pairs) != k:
            raise InputError(f"the skeleton has {len(pairs)} joints, but the shape has {k}")
        pairs = np.column_stack([np.arange(k), pairs])[pairs >= 0]
    if pairs.shape[1:] != (2,) or pairs.dtype.kind not in "iu" or ((pairs < 0) | (pairs >= k)).any():
        raise InputError(f"edges must be pairs of landmark indices from 0 to {k - 1}")
    return pairs


def vertical(edges: Edges, up: int | None) -> int | None:
    if up not in (None, 0, 1, 2):
        raise InputError(f"up must be 0, 1 or 2, not {up!r}")
    return edges.up_axis if up is None and isinstance(edges, Skeleton) else up


def axes_for(ax: Axes | None, dim: int = 2, size: tuple[float, float] | None = None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot as plt

    return plt.figure(figsize=size, layout="constrained").add_subplot(projection="3d" if dim == 3 else None)


def flatten(points: np.ndarray, up: int | None) -> np.ndarray:
    """3D points seen from the side that shows most of them, upright where ``up`` is known."""
    if points.shape[-1] == 2:
        return points
    return points @ widest_view(points, up)


def widest_view(points: np.ndarray, up: int | None = None) -> np.ndarray:
    """The side from which flat pictures show 3D landmarks.

    Args:
        points: ``(..., 3)``.
        up: The vertical coordinate, if it is known.

    Returns:
        ``(3, 2)``: the directions across and upwards, which show most of the points' spread.
    """
    cloud = _seen(points)
    cloud = cloud - cloud.mean(axis=0)
    if up is not None:
        cloud[:, up] = 0
    view = np.linalg.eigh(cloud.T @ cloud)[1][:, :0:-1]
    view = view * np.sign(view[np.abs(view).argmax(axis=0), [0, 1]])
    if up is not None:
        view[:, 1] = np.eye(3)[up]
    return view


def stage(ax: Any, points: np.ndarray, up: int | None) -> np.ndarray:
    """Give ``ax`` equal scales that hold the points, and return them in its coordinates."""
    if ax.name != "3d":
        points = flatten(points, up)
        ax.update_datalim(_seen(points))
        ax.set_aspect("equal")
        ax.margins(0.08)
        ax.autoscale_view()
        return points
    if points.shape[-1] == 2:
        points = np.concatenate([points, 0 * points[..., :1]], axis=-1)
    cloud = _seen(points)
    if ax.has_data():  # keep what is there in view
        cloud = np.vstack([cloud, np.reshape(ax.get_w_lims(), (3, 2)).T])
    low, high = cloud.min(axis=0), cloud.max(axis=0)
    centre, half = (low + high) / 2, (high - low).max() * 0.52 or 1.0
    for name, middle in zip("xyz", centre, strict=True):
        ax.set(**{f"{name}lim": (middle - half, middle + half), f"{name}label": name})
    ax.locator_params(nbins=4)
    if up is not None:
        ax.view_init(15, 30, vertical_axis="xyz"[up])
    ax.set_box_aspect((1, 1, 1), zoom=0.9)
    return points


def _seen(points: np.ndarray) -> np.ndarray:
    return points[np.isfinite(points).all(axis=-1)]


def segments(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """The coordinates ``(m, 3 E)`` of one line that NaN breaks into segments."""
    return np.stack([starts, ends, np.full_like(starts, np.nan)], axis=-2).reshape(-1, starts.shape[-1]).T


def figure_lines(points: np.ndarray, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The coordinates of the bones and of the joints of any number of configurations."""
    starts, ends = points[..., pairs[:, 0], :], points[..., pairs[:, 1], :]
    return segments(starts, ends), points.reshape(-1, points.shape[-1]).T


def draw(
    ax: Axes, points: np.ndarray, pairs: np.ndarray, color: Any, size: float = 4, **style: Any
) -> list[Line2D]:
    """Two artists, however many configurations: the bones and the joints."""
    sticks, joints = figure_lines(points, pairs)
    return [
        *ax.plot(*sticks, color=color, linewidth=size / 2.5, solid_capstyle="round", **style),
        *ax.plot(*joints, "o", color=color, markersize=size, markeredgewidth=0, **style),
    ]
