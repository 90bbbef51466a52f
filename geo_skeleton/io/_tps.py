"""TPS files, as tpsDig, geomorph and others write them."""

import re
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ._records import Specimens
from ._table import PADDING, filled_lines, spaced
from ._text import is_number, quote, read_text, to_matrix, to_numbers

#: Most points in one specimen or curve.
_MAX_POINTS = 10_000_000
_KEYWORD = re.compile(r'"?([A-Za-z][A-Za-z0-9_ ]*)=(.*)')


class _Record(NamedTuple):
    """A specimen's lines: its landmarks are the first block of rows, and its curves the others."""

    specimen: Specimens
    three_d: bool
    blocks: list[slice]
    declared_curves: list[int]


def read_tps(path: Path, missing: float | None) -> list[Specimens]:
    records, lines, rows = _scan(path)
    points = _points(path, lines, rows)
    for specimen, three_d, blocks, declared in records:
        landmarks, *specimen.curves = (points[block] for block in blocks)
        specimen.points, specimen.names = landmarks[None], specimen.attributes
        if three_d and len(landmarks) and points.shape[1] != 3:
            raise InputError(f"{specimen.place}: LM3 needs three coordinates a row")
        if sum(declared) not in (0, len(specimen.curves)):
            # Real files have this flaw. The landmarks are whole, as is each curve that is there.
            problem = f"the specimen declares {sum(declared)} curves and holds {len(specimen.curves)}"
            warnings.warn(f"{specimen.place}: {problem}", stacklevel=4)
    specimens = [record.specimen for record in records]

    # tpsDig writes a skipped landmark as -1 -1, among pixel positions, which are hardly ever negative.
    flagged = (points == -1).all(axis=1)
    if flagged.any() and not all(np.abs(specimen.points.sum(axis=1)).max() < 1e-3 for specimen in specimens):
        if (points[~flagged] < 0).sum() <= 0.05 * points[~flagged].size:
            points[flagged] = np.nan  # the specimens hold views of this array
        elif missing is None:
            raise InputError(
                f"{path}, line {lines[flagged.argmax()]}: a row of -1 among negative numbers is ambiguous. "
                "Give --missing=-1 (missing=-1) if it marks a missing landmark, or --missing=nan if not"
            )
    return specimens


def _scan(path: Path) -> tuple[list[_Record], list[int], list[str]]:
    """The specimens, and the line numbers and text of all rows of coordinates."""
    records: list[_Record] = []
    lines: list[int] = []
    rows: list[str] = []
    owed, count, opened = 0, 0, 0  # rows still due to the count on line `opened`
    for number, text in zip(*filled_lines(read_text(path)), strict=True):
        if text[0] == "#":
            continue
        keyword = _KEYWORD.match(text) if "=" in text else None
        if owed and keyword:
            break
        if owed:
            lines.append(number)
            rows.append(text)
            owed -= 1
            continue
        place = f"{path}, line {number}"
        if not keyword:
            if records:
                raise InputError(
                    f"{place}: {quote(text)} is no KEY=value line, nor in the count on line {opened}"
                )
            if all(map(is_number, text.split())):
                raise InputError(f"{place}: coordinates before the first LM= line")
            continue  # a title
        key, value = keyword[1].strip().lower(), keyword[2].lstrip(PADDING)
        if key in ("lm", "lm3"):
            value, *name = value.split(None, 1) or [""]
            specimen = Specimens(place, np.empty(0), attributes={"name": name} if name else {})
            records.append(_Record(specimen, key == "lm3", [], []))
        if not records:
            if key in ("points", "curves", "outlines", "scale", "id", "image"):
                raise InputError(f"{place}: {key.upper()}= before the first LM= line")
        elif key in ("lm", "lm3", "points"):
            owed = count = _count(place, key, value)
            records[-1].blocks.append(slice(len(rows), len(rows) + count))
            opened = number
        else:
            _set_field(records[-1], place, key, value)
    if owed:
        raise InputError(
            f"{path}, line {opened}: specimen {len(records)} declares {count} points and holds {count - owed}"
        )
    if not records:
        raise InputError(f"{path}: no LM= line, so not a TPS file")
    return records, lines, rows


def _count(place: str, key: str, value: str) -> int:
    if not re.fullmatch("[0-9]+", value):
        raise InputError(f"{place}: {key.upper()}= needs a whole number, not {quote(value)}")
    if len(value) > 20 or int(value) > _MAX_POINTS:
        raise InputError(f"{place}: {key.upper()}={quote(value)} is over the limit of {_MAX_POINTS:,}")
    return int(value)


def _set_field(record: _Record, place: str, key: str, value: str) -> None:
    if key in ("curves", "outlines"):
        record.declared_curves.append(_count(place, key, value))
    elif key == "scale":
        scale = to_numbers([value], lambda _: place)[0]
        if scale <= 0:
            raise InputError(f"{place}: SCALE must be positive, not {quote(value)}")
        if record.specimen.scale > 0 and scale != record.specimen.scale:
            raise InputError(f"{place}: a second SCALE for one specimen")
        record.specimen.scale = scale
    else:
        record.specimen.attributes[key] = [value]


def _points(path: Path, lines: list[int], rows: list[str]) -> np.ndarray:
    if not rows:
        return np.empty((0, 2))
    rows = spaced(rows)
    width = len(rows[0].split())
    if width not in (2, 3):
        raise InputError(f"{path}, line {lines[0]}: expected 2 or 3 coordinates, found {width}")
    return to_matrix(path, lines, rows, width)
