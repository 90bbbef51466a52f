"""TPS files for other programs."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from ._outputs import write_output
from ._records import MISSING_CODES, Landmarks
from ._text import StrPath


def write_tps(path: StrPath, landmarks: Landmarks | ArrayLike, names: Sequence[object] | None = None) -> None:
    """Write specimens as a TPS file, with ``NA`` for missing landmarks. No file of the user's is replaced.

    Args:
        path: Where to write it.
        landmarks: ``(n, k, m)`` coordinates in 2D or 3D, or what `read_landmarks` returns. The latter keeps
            its curves, images and comments, and goes back to pixels beside its ``SCALE``.
        names: An ID for each specimen. By default they keep their names, or are numbered from 1.
    """
    with write_output(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        file.writelines(f"{line}\n" for line in _lines(landmarks, names))


def _lines(landmarks: Landmarks | ArrayLike, names: Sequence[object] | None) -> Iterator[str]:
    known = landmarks if isinstance(landmarks, Landmarks) else None
    points = np.asarray(known.coordinates if known else landmarks, dtype=np.float64)
    if points.ndim != 3 or points.shape[2] not in (2, 3) or not points.size:
        raise InputError(f"expected landmarks of shape (specimens, landmarks, 2 or 3), got {points.shape}")
    if np.isinf(points).any():
        raise InputError("a TPS file cannot hold an infinite coordinate")
    if names is None:
        names = known.names if known else range(1, len(points) + 1)
    if len(names) != len(points):
        raise InputError(f"{len(names)} names for {len(points)} specimens")
    fields = {key.upper(): cells for key, cells in known.attributes.items()} if known else {}
    fields = {key: fields[key] for key in ("IMAGE", "COMMENT") if key in fields} | {
        "ID": list(map(str, names))
    }
    for index, specimen in enumerate(points):
        scale, curves = (float(known.scales[index]), known.curves[index]) if known else (np.nan, [])
        yield f"{'LM' if points.shape[2] == 2 else 'LM3'}={len(specimen)}"
        yield from _rows(specimen, scale)
        if curves:
            yield f"CURVES={len(curves)}"
        for curve in curves:
            yield f"POINTS={len(curve)}"
            yield from _rows(curve, scale)
        for key, cells in fields.items():
            if cells[index]:
                yield f"{key}={' '.join(cells[index].splitlines())}"
        if scale > 0:
            yield f"SCALE={scale!r}"


def _rows(points: np.ndarray, scale: float) -> Iterator[str]:
    for row in points.tolist():
        if scale > 0:
            row = [float(f"{value / scale:.15g}") for value in row]  # whole pixels come out whole
        if row[0] in (-1, *MISSING_CODES) and len(set(row)) == 1:
            row[0] = float(np.nextafter(row[0], 0))  # or it would be read as a missing landmark
        yield " ".join("NA" if value != value else repr(value) for value in row)
