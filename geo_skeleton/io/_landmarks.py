"""One set of specimens from a file or a folder of any known format."""

import warnings
from collections import Counter
from pathlib import Path

import numpy as np

from ..errors import InputError
from ._landmark_table import read_landmark_table
from ._records import Landmarks, Specimen, spread_missing
from ._slicer import read_fcsv, read_markups
from ._table import TABLE_SUFFIXES
from ._text import StrPath, quote, suffix_of
from ._tps import read_tps

_READERS = {".tps": read_tps, ".fcsv": read_fcsv, ".json": read_markups}
LANDMARK_SUFFIXES = (*_READERS, *TABLE_SUFFIXES)

#: A landmark with one of these in every coordinate is missing, by the custom of morphometric programs.
_MISSING_CODES = (-999.0, -9999.0, 9999.0)


def read_landmarks(
    path: StrPath,
    *,
    ambient_dim: int | None = None,
    missing: float | None = None,
    with_curves: bool = False,
) -> Landmarks:
    """Read specimens from a TPS file, a 3D Slicer point list, a table, or a folder of them.

    Args:
        path: A file, or a folder whose files are read in the order of their names.
        ambient_dim: 2 or 3, for a table whose header does not name x, y and z.
        missing: A number that marks a missing landmark when it stands in all its coordinates.
        with_curves: Append the points of each specimen's curves to its landmarks.

    Raises:
        InputError: A file is damaged or ambiguous, or the specimens differ in their landmarks.
    """
    path = Path(path)
    specimens = [specimen for file in _files(path) for specimen in _read(file, ambient_dim)]
    names = _names(specimens)
    if with_curves:
        _append_curves(specimens, names)
    _match(path, specimens, names)

    scales = np.array([specimen.scale for specimen in specimens])
    codes = _MISSING_CODES if missing is None else (*_MISSING_CODES, missing)
    factors = np.nan_to_num(scales, nan=1.0)
    coordinates = _scaled(
        np.stack([specimen.points for specimen in specimens]), factors[:, None, None], codes
    )
    for index in np.flatnonzero(np.isinf(coordinates).any(axis=(1, 2)))[:1]:
        raise InputError(
            f"{specimens[index].place}: specimen {quote(names[index])} has an infinite coordinate"
        )
    unscaled = np.flatnonzero(np.isnan(scales))
    if 0 < len(unscaled) < len(scales):
        warnings.warn(
            f"{path}: {len(unscaled)} of {len(scales)} specimens have no SCALE, "
            f"first {quote(names[unscaled[0]])}. "
            "Their shapes are right, but their sizes cannot be compared with the others'",
            stacklevel=2,
        )
    curves = [
        [_scaled(curve, factor, codes) for curve in specimen.curves]
        for specimen, factor in zip(specimens, factors, strict=True)
    ]
    keys = dict.fromkeys(key for specimen in specimens for key in specimen.attributes)
    attributes = {key: [specimen.attributes.get(key, "") for specimen in specimens] for key in keys}
    return Landmarks(coordinates, names, specimens[0].labels, curves, scales, attributes)


def _files(path: Path) -> list[Path]:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if not path.is_dir():
        return [path]
    files = sorted(
        file
        for file in path.iterdir()
        if file.is_file() and suffix_of(file) in LANDMARK_SUFFIXES and not file.name.startswith((".", "~$"))
    )
    # Beside files of a landmark format, tables and text are most likely notes on the specimens.
    for suffixes in (_READERS, (".csv", ".tsv"), LANDMARK_SUFFIXES):
        if chosen := [file for file in files if suffix_of(file) in suffixes]:
            if others := sorted(set(files) - set(chosen)):
                message = f"{path}: left out {len(others)} files of another kind, first {others[0].name}"
                warnings.warn(message, stacklevel=4)
            return chosen
    raise InputError(f"{path}: no landmark files ({', '.join(LANDMARK_SUFFIXES)}) in the folder")


def _read(path: Path, ambient_dim: int | None) -> list[Specimen]:
    suffix = suffix_of(path)
    if suffix in _READERS:
        return _READERS[suffix](path)
    if suffix in TABLE_SUFFIXES:
        return read_landmark_table(path, ambient_dim)
    raise InputError(f"{path}: not a landmark file; the known suffixes are {', '.join(LANDMARK_SUFFIXES)}")


def _names(specimens: list[Specimen]) -> list[str]:
    """The first field that tells all specimens apart; else the best name of each, with a count on repeats."""
    stems = {path: _stem(path) for path in {specimen.path for specimen in specimens}}
    choices = [[specimen.names.get(key, "") for specimen in specimens] for key in ("id", "name", "image")]
    choices.append([stems[specimen.path] for specimen in specimens])
    for names in choices:
        if all(names) and len(set(names)) == len(names):
            return names
    best = [next(filter(None, names), "") for names in zip(*choices, strict=True)]
    totals, seen, names = Counter(best), Counter[str](), []
    for name in best:
        unique = name
        while totals[name] > 1 and unique in totals:
            seen[name] += 1
            unique = f"{name} #{seen[name]}"
        names.append(unique)
    return names


def _stem(path: Path) -> str:
    for suffix in (".gz", suffix_of(path), ".mrk"):
        if path.suffix.lower() == suffix:
            path = Path(path.stem)
    return path.name


def _append_curves(specimens: list[Specimen], names: list[str]) -> None:
    expected = [len(curve) for curve in specimens[0].curves]
    for specimen, name in zip(specimens, names, strict=True):
        sizes = [len(curve) for curve in specimen.curves]
        if sizes != expected:
            raise InputError(
                f"{specimen.place}: specimen {quote(name)} has curves of {sizes} points, "
                f"but {quote(names[0])} has {expected}"
            )
        if sizes:
            specimen.points, specimen.labels = np.concatenate([specimen.points, *specimen.curves]), None


def _match(path: Path, specimens: list[Specimen], names: list[str]) -> None:
    """Check that the specimens have the same landmarks, and put labelled ones in the order of the first."""
    if not any(len(specimen.points) for specimen in specimens):
        if any(specimen.curves for specimen in specimens):
            raise InputError(
                f"{path}: curves but no landmarks; "
                "with_curves=True (--with-curves) takes their points as landmarks"
            )
        raise InputError(f"{path}: no landmarks")
    usual = Counter(specimen.points.shape for specimen in specimens).most_common(1)[0][0]
    model = next(index for index, specimen in enumerate(specimens) if specimen.points.shape == usual)
    labels = specimens[0].labels
    for specimen, name in zip(specimens, names, strict=True):
        if specimen.points.shape != usual:
            k, m = specimen.points.shape
            raise InputError(
                f"{specimen.place}: specimen {quote(name)} has {k} landmarks in {m}D, "
                f"but specimen {quote(names[model])} has {usual[0]} in {usual[1]}D"
            )
        if specimen.keyed and labels and specimen.labels and specimen.labels != labels:
            rows = {label: row for row, label in enumerate(specimen.labels)}
            if len(rows) == len(labels) and rows.keys() == set(labels):
                specimen.points = specimen.points[[rows[label] for label in labels]]


def _scaled(points: np.ndarray, factor: np.ndarray, codes: tuple[float, ...]) -> np.ndarray:
    coded = np.isin(points[..., :1], codes) & (points == points[..., :1]).all(axis=-1, keepdims=True)
    with np.errstate(over="ignore"):
        return spread_missing(np.where(coded, np.nan, points) * factor)
