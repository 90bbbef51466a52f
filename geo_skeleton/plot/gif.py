"""A motion as an animated GIF."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike
from PIL import Image

from ..errors import InputError
from ..io import StrPath, atomic_write
from ._draw import MAIN, Edges, as_array, as_points, bones, draw, figure_lines, stage, vertical

#: A longer motion keeps its speed and shows fewer frames a second. Pillow holds all frames in memory.
_MAX_FRAMES = 1000
_MIN_DELAY = 3  # hundredths of a second, the unit of GIF; browsers slow down much shorter delays


def save_gif(
    sequence: ArrayLike,
    path: StrPath,
    edges: Edges = None,
    *,
    frame_rate: float | None = None,
    up: int | None = None,
    follow: bool = False,
    ax: Axes | None = None,
) -> None:
    """Save a ``(T, k, m)`` or ``(T, bodies, k, m)`` motion as a looping GIF, at its true speed.

    Args:
        frame_rate: Frames a second of the recording; 30 if None.
        follow: Keep the joints' centre in the middle of the picture.
        ax: An axis to animate on. Its whole figure is recorded, and is left without the motion.
    """
    motion = as_array(sequence)
    motion = (
        as_points(motion, "frames")[:, None] if motion.ndim != 4 else as_points(motion, "frames", "bodies")
    )
    motion[(motion == 0).all(axis=(2, 3))] = np.nan  # an absent body
    rate = 30.0 if frame_rate is None else frame_rate
    if not 0 < rate < np.inf:
        raise InputError(f"frame_rate must be positive, not {rate}")
    delay = max(_MIN_DELAY, round(100 / rate), int(np.ceil(100 * len(motion) / rate / _MAX_FRAMES)))
    shown = np.arange(0, len(motion) - 0.5, delay * rate / 100).round().astype(int)
    motion = as_points(motion[shown], "frames", "bodies")
    if follow:
        seen = np.isfinite(motion).sum(axis=(1, 2), keepdims=True)
        motion -= np.nansum(motion, axis=(1, 2), keepdims=True) / np.maximum(seen, 1)
    pairs, up = bones(edges, motion.shape[2]), vertical(edges, up)

    if ax is None:
        figure = Figure((4.4, 4.4), dpi=100, layout="constrained")
        ax = figure.add_subplot(projection="3d" if motion.shape[-1] == 3 else None)
    motion = stage(ax, motion, up)
    artists = draw(ax, motion[0], pairs, MAIN, animated=True)
    root: Any = ax.figure.figure
    own_canvas = root.canvas
    try:
        images = _images(FigureCanvasAgg(root), ax, artists, motion, pairs)
        with atomic_write(path) as scratch:
            next(images).save(
                scratch,
                "GIF",
                save_all=True,
                append_images=images,
                duration=10 * delay,
                loop=0,
                optimize=False,
            )
    finally:
        root.set_canvas(own_canvas)
        for artist in artists:
            artist.remove()


def _images(
    canvas: FigureCanvasAgg, ax: Any, artists: list[Line2D], motion: np.ndarray, pairs: np.ndarray
) -> Iterator[Image.Image]:
    """The axes are drawn once, and each pose on a copy of them."""
    canvas.draw()
    background = canvas.copy_from_bbox(canvas.figure.bbox)

    def render(pose: np.ndarray) -> Image.Image:
        canvas.restore_region(background)
        for artist, coordinates in zip(artists, figure_lines(pose, pairs), strict=True):
            getattr(artist, "set_data_3d", artist.set_data)(*coordinates)
            ax.draw_artist(artist)
        return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")

    # One palette, from the fullest pose, keeps the background from flickering.
    palette = render(motion[np.isfinite(motion).sum(axis=(1, 2, 3)).argmax()]).quantize(
        32, Image.Quantize.MAXCOVERAGE
    )
    return (render(pose).quantize(palette=palette, dither=Image.Dither.NONE) for pose in motion)
