"""Files of landmark numbers: sliders, surfaces, pairs and links."""

import warnings
from pathlib import Path

import numpy as np

from ..errors import InputError
from ._nts import NTS_SUFFIXES, read_matrix
from ._table import read_table
from ._text import StrPath, suffix_of


def read_sliders(path: StrPath) -> list[list[int]]:
    """The curves in a file of sliders, such as geomorph's ``curveslide.csv`` or tpsUtil's NTS file.

    Args:
        path: Rows of three landmarks counted from 1: a slider between its two neighbours. The rows may come
            in any order, and run in either direction.

    Returns:
        Each curve's landmarks from end to end, counted from 0, as `slide_semilandmarks` takes them. A ring
        of sliders starts and ends at its lowest landmark. A warning names sliders that end a curve, since
        ends stay fixed.
    """
    neighbours: dict[int, tuple[int, int]] = {}
    for before, slider, after in _rows(path, 3, ("before", "slide", "after")):
        if len({before, slider, after}) < 3:
            raise InputError(f"{path}: landmark {slider + 1} needs two other landmarks to slide between")
        if {*neighbours.setdefault(slider, (before, after))} != {before, after}:
            raise InputError(f"{path}: landmark {slider + 1} slides in two rows, with different neighbours")

    def onwards(start: int, step: int) -> list[int]:
        """The landmarks after ``start``, up to one that does not slide beside the one before it."""
        trail = [start, step]
        while trail[-1] != start and trail[-2] in (pair := neighbours.get(trail[-1], ())):
            trail.append(sum(pair) - trail[-2])
        return trail[1:]

    curves, done = [], set()
    for slider, (before, after) in sorted(neighbours.items()):
        if slider not in done:
            curve = [slider, *onwards(slider, after)]
            if curve[-1] != slider:
                curve = onwards(slider, before)[::-1] + curve
            curves.append(curve)
            done.update(curve[1:-1])
    if fixed := sorted({end for curve in curves for end in (curve[0], curve[-1]) if end in neighbours}):
        numbers = ", ".join(str(index + 1) for index in fixed)
        warnings.warn(f"{path}: landmark {numbers} is the end of a curve, so it will not slide", stacklevel=2)
    return curves


def read_pairs(path: StrPath) -> list[tuple[int, int]]:
    """Pairs of landmarks, such as left and right ones or the links of a figure.

    Args:
        path: A table or NTS file with rows of two landmarks, counted from 1.

    Returns:
        The pairs, counted from 0.
    """
    return [(first, second) for first, second in _rows(path, 2)]


def read_surface(path: StrPath) -> list[int]:
    """The landmarks that slide on a surface, from a file such as geomorph's ``surfslide.csv``.

    Args:
        path: A table or NTS file with one column of landmarks, counted from 1.

    Returns:
        The landmarks, counted from 0.
    """
    return [index for (index,) in _rows(path, 1)]


def _rows(path: StrPath, width: int, names: tuple[str, ...] = ()) -> list[list[int]]:
    if not Path(path).is_file():
        raise InputError(f"{path}: no such file")
    if suffix_of(path) in NTS_SUFFIXES and (matrix := read_matrix(Path(path))):
        values = matrix.values
    else:
        table = read_table(path)
        columns = [column for column in map(table.find, names) if column is not None]
        if len(columns) != width:
            top = table.header or (table.titles or [["none"]])[-1]
            first = table.width == width + 1 and not top[0]  # R's row names
            columns = list(filter(table.is_numeric, range(first, table.width)))
        values = table.numbers(columns)
    if values.shape[1] != width:
        raise InputError(f"{path}: expected {width} landmark numbers a row, found {values.shape[1]}")
    for row, column in np.argwhere(~((values >= 1) & (values < 2**31) & (values == values.round())))[:1]:
        raise InputError(
            f"{path}: {values[row, column]:g} in row {row + 1} is no landmark; they count from 1"
        )
    return (values.astype(int) - 1).tolist()
