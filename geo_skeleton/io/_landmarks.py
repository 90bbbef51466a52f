"""One set of specimens from a file or a folder of any known format."""

import re
import warnings
from collections import Counter
from functools import reduce
from itertools import accumulate, count
from pathlib import Path
from statistics import mode

import numpy as np

from ..errors import InputError
from ._labels import landmark_order
from ._landmark_table import read_landmark_table
from ._layout import stated_columns
from ._morphologika import is_morphologika, read_morphologika
from ._nts import NTS_SUFFIXES, read_nts
from ._pts import read_pts
from ._records import MISSING_CODES, Landmarks, Specimens, spread_missing
from ._slicer import read_fcsv, read_markups
from ._table import TABLE_SUFFIXES
from ._text import StrPath, suffix_of
from ._tps import read_tps

_ONE_SPECIMEN = {".fcsv": read_fcsv, ".json": read_markups, ".pts": read_pts}
LANDMARK_SUFFIXES = (".tps", *_ONE_SPECIMEN, *NTS_SUFFIXES, *TABLE_SUFFIXES)
#: A folder is read for the first of these kinds that it holds. The rest are most likely notes or sliders.
_KINDS = ((".tps", ".fcsv", ".json"), (".pts",), NTS_SUFFIXES, (".csv", ".tsv"), (".txt",))
_SUFFIXES = re.compile(r"(\.mrk)?\.\w+(\.gz)?$", re.IGNORECASE)


def read_landmarks(
    path: StrPath,
    *,
    columns: str | None = None,
    ambient_dim: int | None = None,
    missing: float | None = None,
    with_curves: bool = False,
    by_order: bool = False,
) -> Landmarks:
    """Read specimens from a TPS, NTS, Morphologika, Landmark Editor or 3D Slicer file, or a table.

    Args:
        path: A file, or a folder whose files are read in the order of their names.
        columns: The layout of a table that does not name its axes, as `stated_columns` describes it.
        ambient_dim: 2 for ``columns="x,y"``, or 3 for ``"x,y,z"``. An NTS file without ``DIM=`` may need it.
        missing: A number that marks a missing landmark when it stands in all its coordinates.
        with_curves: Append the points of each specimen's curves to its landmarks.
        by_order: Match landmarks by their order in each file, whatever their labels.

    Raises:
        InputError: A file is damaged or ambiguous, or the specimens differ in their landmarks.
    """
    path, columns = Path(path), stated_columns(columns, ambient_dim)
    codes = MISSING_CODES if missing is None else (*MISSING_CODES, missing)
    with np.errstate(over="ignore", invalid="ignore"):  # what overflows is refused below
        parts = [part for file in _files(path) for part in _read(file, columns, missing)]
        counts, names = [len(part.points) for part in parts], _names(parts)
        for part, start in zip(parts, accumulate(counts, initial=0), strict=False):
            part.names = {"id": [names[start]]}
            for points in (part.points, *part.curves):
                spread_missing(points, codes)
                if part.scale > 0 and np.isinf(np.multiply(points, part.scale, out=points)).any():
                    raise InputError(f"{part.place}: specimen {part.called} has an infinite coordinate")
    unscaled = [part for part in parts if part.points.size and not part.scale > 0]
    if unscaled and any(part.scale > 0 for part in parts):
        warnings.warn(
            f"{path}: {len(unscaled)} of {len(names)} specimens have no SCALE, first {unscaled[0].called}. "
            "Their shapes are right, but their sizes cannot be compared with the others'",
            stacklevel=2,
        )
    labels = _match(parts, by_order)
    if with_curves and any(part.curves for part in parts):
        _append_curves(parts)
        labels = None
    if not parts[0].points.size:
        hint = "curves but no landmarks; with_curves=True (--with-curves) takes their points as landmarks"
        raise InputError(f"{path}: {hint if any(part.curves for part in parts) else 'no landmarks'}")
    keys = dict.fromkeys(key for part in parts for key in part.attributes)
    return Landmarks(
        np.concatenate([part.points for part in parts]) if parts[1:] else parts[0].points,
        names,
        labels,
        [part.curves[:] for part in parts for _ in range(len(part.points))],
        np.array([part.scale for part in parts]).repeat(counts),
        {key: _joined(parts, [part.attributes.get(key) for part in parts]) for key in keys},
        path,
    )


def _files(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise InputError(f"{path}: no such file or folder")
    files = sorted(
        file
        for file in path.iterdir()
        if file.is_file() and suffix_of(file) in LANDMARK_SUFFIXES and not file.name.startswith((".", "~$"))
    )
    for suffixes in _KINDS:
        if chosen := [file for file in files if suffix_of(file) in suffixes]:
            if others := sorted(set(files) - set(chosen)):
                message = f"{path}: left out {len(others)} files of another kind, first {others[0].name}"
                warnings.warn(message, stacklevel=4)
            return chosen
    raise InputError(f"{path}: no landmark files ({', '.join(LANDMARK_SUFFIXES)}) in the folder")


def _read(path: Path, columns: str | None, missing: float | None) -> list[Specimens]:
    suffix = suffix_of(path)
    if suffix == ".txt" and is_morphologika(path):
        parts = read_morphologika(path)
    elif suffix in TABLE_SUFFIXES:
        parts = read_landmark_table(path, columns)
    elif suffix == ".tps":
        parts = read_tps(path, missing)
    elif suffix in NTS_SUFFIXES:
        parts = read_nts(path, columns)
    elif suffix in _ONE_SPECIMEN:
        parts = [_ONE_SPECIMEN[suffix](path)]
    else:
        raise InputError(f"{path}: not a landmark file; the suffixes are {', '.join(LANDMARK_SUFFIXES)}")
    stem = _SUFFIXES.sub("", path.name)
    for part in parts:
        part.names = part.names | {"stem": [stem] * len(part.points)}
    return parts


def _joined(parts: list[Specimens], fields: list[list[str] | None]) -> list[str]:
    """A field of all specimens, blank in the parts that lack it."""
    return [
        cell for part, cells in zip(parts, fields, strict=True) for cell in cells or [""] * len(part.points)
    ]


def _names(parts: list[Specimens]) -> list[str]:
    """The first field that tells all specimens apart; else the best name of each, with a count on repeats."""
    fields = ([part.names.get(key) for part in parts] for key in ("id", "name", "image", "stem"))
    choices = [_joined(parts, field) for field in fields if any(field)]
    for names in choices:
        if all(names) and len(set(names)) == len(names):
            return names
    names = reduce(lambda best, rest: [a or b for a, b in zip(best, rest, strict=True)], choices)
    totals = Counter(names)
    counters = {name: count(1) for name, total in totals.items() if total > 1}
    for index, name in enumerate(names):
        while name in counters and names[index] in totals:
            names[index] = f"{name} #{next(counters[name])}"
    return names


def _match(parts: list[Specimens], by_order: bool) -> list[str] | None:
    """Give all specimens the landmarks of the first labelled one, in its order, and return its labels."""
    digitised = [part for part in parts if part.points.size] or parts
    shapes = [part.points.shape[1:] for part in digitised]
    usual = mode(shapes)
    for part in parts:
        if not part.points.size:
            part.points = np.full((1, *usual), np.nan)
        elif part.points.shape[1:] != usual:
            (k, m), model = part.points.shape[1:], digitised[shapes.index(usual)]
            raise InputError(
                f"{part.place}: specimen {part.called} has {k} landmarks in {m}D, "
                f"but specimen {model.called} has {usual[0]} in {usual[1]}D"
            )
    labelled = [part for part in digitised if len(set(part.labels)) > 1]
    for part in labelled[1:]:
        if part.labels != labelled[0].labels and not by_order:
            part.points = part.points[:, landmark_order(part, labelled[0])]
    return labelled[0].labels if labelled else None


def _append_curves(parts: list[Specimens]) -> None:
    model = next(part for part in parts if part.curves)
    for part in parts:
        if not part.curves and np.isnan(part.points).all():
            part.curves = [np.full_like(curve, np.nan) for curve in model.curves]
        if [curve.shape for curve in part.curves] != [curve.shape for curve in model.curves]:
            raise InputError(
                f"{part.place}: specimen {part.called} has curves of {list(map(len, part.curves))} points, "
                f"but {model.called} has {list(map(len, model.curves))}"
            )
        curves = np.concatenate(part.curves)[None].repeat(len(part.points), axis=0)
        part.points = np.concatenate([part.points, curves], axis=1) if part.points.size else curves
