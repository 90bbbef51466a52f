"""TPS files, as tpsDig, geomorph and others write them."""

import re
import warnings
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ..errors import InputError
from ._records import MAX_POINTS, Specimen
from ._table import find_separator
from ._text import is_number, quote, read_text, to_matrix, to_numbers

_KEYWORD = re.compile(r'"?([A-Za-z][A-Za-z0-9_ ]*)=(.*)')
_PADDING = ' \t,;"'  # what a spreadsheet adds around a short line


@dataclass
class _Record:
    """A specimen's lines: its landmarks are the first block of rows, and its curves the others."""

    line: int
    three_d: bool
    fields: dict[str, str] = field(default_factory=dict)
    blocks: list[slice] = field(default_factory=list)
    curves: int = 0
    scale: float = np.nan


def read_tps(path: Path) -> list[Specimen]:
    records, lines, rows = _scan(path)
    points = _points(path, lines, rows)
    specimens = []
    for record in records:
        landmarks, *curves = (points[block] for block in record.blocks)
        if record.three_d and len(landmarks) and points.shape[1] != 3:
            raise InputError(f"{path}, line {record.line}: LM3 needs three coordinates a row")
        if record.curves and len(curves) != record.curves:
            # Real files have this flaw. The landmarks are whole, as is each curve that is there.
            problem = f"the specimen declares {record.curves} curves and holds {len(curves)}"
            warnings.warn(f"{path}, line {record.line}: {problem}", stacklevel=4)
        names = {key: record.fields.get(key, "") for key in ("id", "name", "image")}
        specimens.append(
            Specimen(path, record.line, landmarks, names, record.fields, curves=curves, scale=record.scale)
        )
    _mark_missing(points, specimens)
    return specimens


def _scan(path: Path) -> tuple[list[_Record], list[int], list[str]]:
    """The specimens, and the line numbers and text of all rows of coordinates."""
    records: list[_Record] = []
    lines: list[int] = []
    rows: list[str] = []
    owed, opened = 0, 0  # rows still due to the count on line `opened`
    for number, text in enumerate(read_text(path).split("\n"), 1):
        text = text.strip(_PADDING)
        if not text or text[0] == "#":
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
                    f"{place}: {quote(text)} is no KEY=value line, "
                    f"and the count on line {opened} leaves no room for it"
                )
            if all(map(is_number, text.split())):
                raise InputError(f"{place}: coordinates before the first LM= line")
            continue  # a title
        key, value = keyword[1].strip().lower(), keyword[2].strip(_PADDING)
        if key in ("lm", "lm3"):
            records.append(_Record(number, key == "lm3"))
            value, *name = value.split(None, 1) or [""]
            if name:
                records[-1].fields["name"] = name[0]
        if not records:
            if key in ("points", "curves", "outlines", "scale", "id", "image"):
                raise InputError(f"{place}: {key.upper()}= before the first LM= line")
        elif key in ("lm", "lm3", "points"):
            owed, opened = _count(place, key, value), number
            records[-1].blocks.append(slice(len(rows), len(rows) + owed))
        else:
            _set_field(records[-1], place, key, value)
    if owed:
        block = records[-1].blocks[-1]
        count = block.stop - block.start
        raise InputError(
            f"{path}, line {opened}: specimen {len(records)} declares {count} points and holds {count - owed}"
        )
    if not records:
        raise InputError(f"{path}: no LM= line, so not a TPS file")
    return records, lines, rows


def _count(place: str, key: str, value: str) -> int:
    if not re.fullmatch("[0-9]+", value):
        raise InputError(f"{place}: {key.upper()}= needs a whole number, not {quote(value)}")
    if len(value) > 20 or int(value) > MAX_POINTS:
        raise InputError(f"{place}: {key.upper()}={quote(value)} is over the limit of {MAX_POINTS:,}")
    return int(value)


def _set_field(record: _Record, place: str, key: str, value: str) -> None:
    if key in ("curves", "outlines"):
        record.curves += _count(place, key, value)
    elif key == "scale":
        scale = to_numbers([value], lambda _: place)[0]
        if scale <= 0:
            raise InputError(f"{place}: SCALE must be positive, not {quote(value)}")
        if record.scale > 0 and scale != record.scale:
            raise InputError(f"{place}: a second SCALE for the specimen on line {record.line}")
        record.scale = scale
    else:
        record.fields[key] = value


def _points(path: Path, lines: list[int], rows: list[str]) -> np.ndarray:
    if not rows:
        return np.empty((0, 2))
    text = "\n".join(rows)
    rows = text.replace(find_separator(text), " ").split("\n")
    width = len(rows[0].split())
    if width not in (2, 3):
        raise InputError(f"{path}, line {lines[0]}: expected 2 or 3 coordinates, found {width}")
    return to_matrix(path, lines, rows, width)


def _mark_missing(points: np.ndarray, specimens: list[Specimen]) -> None:
    """tpsDig writes a skipped landmark as -1 -1, among pixel positions, which are hardly ever negative."""
    flagged = (points == -1).all(axis=1)
    others = points[~flagged]
    if not flagged.any() or (others < 0).sum() > 0.05 * others.size:
        return
    with np.errstate(all="ignore"):
        centred = all(np.abs(specimen.points.sum(axis=0)).max() < 1e-3 for specimen in specimens)
    if not centred:
        points[flagged] = np.nan  # the specimens hold views of this array
