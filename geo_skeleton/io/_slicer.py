"""3D Slicer's point lists, ``.fcsv`` and markups JSON, brought to LPS millimetres."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ._records import Specimens
from ._table import find_separator, split_rows
from ._text import fold, quote, read_text, to_numbers

_TO_LPS = {"lps": (1, 1, 1), "1": (1, 1, 1), "ras": (-1, -1, 1), "0": (-1, -1, 1)}
_TO_MM = {"mm": 1.0, "um": 1e-3, "cm": 10.0, "m": 1e3}
_COLUMNS = "id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID"
_SETTING = re.compile(r'^[ \t"]*#[ \t]*(\w+)[ \t]*=(.*)', re.MULTILINE)
_COMMENT = re.compile(r'^[ \t"]*#.*', re.MULTILINE)
# Slicer 5.6 can write a carriage return before the two cells that it appends to a row.
_TORN_OFF = re.compile(r"(?<!\n)(\n++)( *[,;|\t] *[0-3] *[,;|\t] *[01] *)$", re.MULTILINE)


def read_fcsv(path: Path) -> Specimens:
    text = read_text(path)
    settings = {key.lower(): re.findall(r"\w+", value.lower()) for key, value in _SETTING.findall(text)}
    columns = settings.get("columns") or _COLUMNS.lower().split(",")
    if not {"x", "y", "z"} <= set(columns):
        raise InputError(f"{path}: the '# columns' line names no x, y and z")
    axes = [columns.index(axis) for axis in "xyz"]
    label = columns.index("label") if "label" in columns else None

    body = _TORN_OFF.sub(r"\2\1", _COMMENT.sub("", text))
    lines, rows = split_rows(path, body, find_separator(body))
    needed = max(*axes, label or 0) + 1
    for line, row in zip(lines, rows, strict=True):
        if len(row) < needed:
            raise InputError(f"{path}, line {line}: {len(row)} cells, where a point has {len(columns)}")
        extra = row[len(columns) :]
        if extra not in ([], [""]) and not (len(extra) == 2 and "".join(extra).isdigit()):
            raise InputError(
                f"{path}, line {line}: {len(row)} cells, where a point has {len(columns)}; "
                "are commas both the separator and the decimal mark?"
            )
    cells = [row[axis] for row in rows for axis in axes]
    points = to_numbers(cells, lambda index: f"{path}, line {lines[index // 3]}").reshape(-1, 3)
    # Slicer 5 appends two cells that the header does not name. The first is 2 for a placed point.
    points[[len(row) == len(columns) + 2 and row[-2] in ("0", "1", "3") for row in rows]] = np.nan
    points *= _to_lps(path, (settings.get("coordinatesystem") or ["ras"])[0])
    return Specimens(str(path), points[None], labels=[] if label is None else [row[label] for row in rows])


def read_markups(path: Path) -> Specimens:
    text = read_text(path)
    try:
        document = json.loads(text, parse_int=float, object_hook=_lower_keys)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: damaged JSON ({error.msg})") from None
    except RecursionError:
        raise InputError(f"{path}: damaged JSON (nested too deeply)") from None
    markups = _objects(path, document if isinstance(document, dict) else {}, "markups")
    kinds = [(fold(markup.get("type", "fiducial")), markup) for markup in markups]
    lists = [_control_points(path, markup) for kind, markup in kinds if kind == "fiducial"]
    curves = [_control_points(path, markup)[0] for kind, markup in kinds if kind in ("curve", "closedcurve")]
    if len(lists) > 1:
        raise InputError(f"{path}: {len(lists)} point lists; save each specimen as one list in its own file")
    points, labels = lists[0] if lists else (np.empty((0, 3)), [])
    return Specimens(str(path), points[None], labels=labels, curves=curves)


def _lower_keys(item: dict[str, Any]) -> dict[str, Any]:
    return {key.lower(): value for key, value in item.items()}


def _objects(path: Path, parent: dict[str, Any], key: str) -> list[dict[str, Any]]:
    items = parent.get(key.lower())
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise InputError(f"{path}: no list of {key!r}, so not a 3D Slicer markups file")
    return items


def _control_points(path: Path, markup: dict[str, Any]) -> tuple[np.ndarray, list[str]]:
    items = _objects(path, markup, "controlPoints")
    points = np.full((len(items), 3), np.nan)
    for index, item in enumerate(items):
        status = fold(item.get("positionstatus", "defined"))
        if status not in ("defined", "undefined", "preview", "missing"):
            raise InputError(f"{path}: control point {index + 1} has the unknown status {quote(status)}")
        if status == "defined":
            match item.get("position"):
                case [float(x), float(y), float(z)]:
                    points[index] = x, y, z
                case _:
                    raise InputError(f"{path}: control point {index + 1} has no position of three numbers")
    unit = markup.get("coordinateunits") or "mm"
    unit = fold(unit[0] if isinstance(unit, list) else unit)  # a list is a coded entry
    if unit not in _TO_MM:
        raise InputError(f"{path}: unknown coordinate unit {quote(unit)}")
    points *= _to_lps(path, fold(markup.get("coordinatesystem", "lps"))) * _TO_MM[unit]
    for index in np.flatnonzero(np.isinf(points).any(axis=1))[:1]:
        raise InputError(f"{path}: control point {index + 1} has an infinite coordinate")
    return points, [str(item.get("label", "")) for item in items]


def _to_lps(path: Path, system: str) -> np.ndarray:
    if system not in _TO_LPS:
        raise InputError(f"{path}: the coordinate system is {quote(system)}; save the points as RAS or LPS")
    return np.array(_TO_LPS[system])
