"""The ``columns`` option, which states the layout of a table that does not name its axes."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from ..errors import InputError
from ._table import Table, column_key

#: Words for a column that a row has once.
_ONCE = ("frame", "time", "id", "joint", "landmark")
#: Words for a column that each point has.
_EACH = ("x", "y", "z", "confidence", "qw", "qx", "qy", "qz")
_LEADS = ("", "frame,", "frame,time,")
_USUAL = ("x,y", "x,y,z", "x,y,confidence", "x,y,z,confidence", "x,y,z,qw,qx,qy,qz")
_SERIES = re.compile(r"(\D+)[0-9]+")


def stated_columns(columns: str | None = None, ambient_dim: int | None = None) -> str | None:
    """Check the ``columns`` and ``ambient_dim`` options of a reader, and merge them into one.

    Args:
        columns: The layout of a table that does not name its axes, such as ``"frame,x,y,confidence"``.
            It lists the columns of one point (``x``, ``y``, ``z``, ``confidence``, ``qw``, ``qx``,
            ``qy``, ``qz``), which repeat to fill the row, and around them the columns that a row has
            once (``frame``, ``time``, ``id``, ``joint``, ``landmark``). ``skip`` is any other column.
        ambient_dim: 2 for ``"x,y"``, or 3 for ``"x,y,z"``.

    Returns:
        The layout in one spelling, or None where neither option is given.

    Raises:
        InputError: An option is malformed, or the two disagree.
    """
    if ambient_dim not in (None, 2, 3):
        raise InputError(f"ambient_dim must be 2 or 3, not {ambient_dim!r}")
    if columns is None:
        return None if ambient_dim is None else ",".join("xyz"[:ambient_dim])
    before, point, after = _parse(columns)
    if ambient_dim not in (None, 2 + ("z" in point)):
        raise InputError(f"columns {columns!r} are not {ambient_dim}D; give the columns alone")
    return ",".join(before + point + after)


def _parse(columns: str) -> tuple[list[str], list[str], list[str]]:
    """The words before the points, of each point, and after the points."""
    words = re.findall(r"[^\s,;]+", str(columns).lower())
    start = next((index for index, word in enumerate(words) if word in _EACH), 0)
    stop = next((index for index in range(start, len(words)) if words[index] in _ONCE), len(words))
    named = [word for word in words if word != "skip"]
    if unknown := [word for word in named if word not in _ONCE + _EACH]:
        problem = f"{unknown[0]!r} is none of {', '.join(_EACH + _ONCE)} and skip"
    elif not {"x", "y"} <= set(words[start:stop]) or set(words[stop:]) & set(_EACH):
        problem = "give the columns of one point side by side, x and y among them"
    elif len(set(named)) < len(named):
        problem = "give each word once; a point's columns repeat by themselves"
    else:
        return words[:start], words[start:stop], words[stop:]
    raise InputError(f"columns {columns!r}: {problem}, as in 'frame,x,y,z'")


def apply_layout(table: Table, columns: str | None, keys: Sequence[str]) -> Table:
    """The table under the header that ``columns`` states. ``keys`` name columns that are no coordinates."""
    chosen = _unexplained(table, keys)
    if columns is None:
        raise _refusal(table, len(chosen), "no header names x and y")
    before, point, after = _parse(columns)
    if table.margin >= len(point) and not table.header:
        raise InputError(
            f"{table.path}: {table.margin} empty columns at an edge may be a point that was never seen: "
            "write NaN in them if so, and delete them if not"
        )
    if before or after or "skip" in point:
        chosen = list(range(table.width))
    count, rest = divmod(len(chosen) - len(before) - len(after), len(point))
    if rest or count < 1:
        raise _refusal(table, len(chosen), f"{len(chosen)} columns do not fit the layout {columns}")
    if count > 1 and not before:
        first = table.numbers(chosen[:1])[:, 0]
        if len(first) > 4 and first[0] in (0, 1) and (first[1:] - first[:-1] == 1).all():
            raise _refusal(table, len(chosen), "the first column counts the rows, so it is no x", _LEADS[1:])
    header = list(table.header or [""] * table.width)
    points = [word * (word[0] != "q") for word in point] * count
    for column, word in zip(chosen, before + points + after, strict=True):
        header[column] = "" if word == "skip" else word
    return replace(table, header=header, titles=[])


def _unexplained(table: Table, keys: Sequence[str]) -> list[int]:
    """The columns of numbers that the header gives no other meaning."""
    stems = [match and match[1] for match in map(_SERIES.fullmatch, table.header)]
    known = set(map(column_key, ("", *keys)))
    skipped = {column for column, name in enumerate(table.header) if column_key(name) in known}
    for stem, count in Counter(stems).most_common(1):
        if stem and 2 * count > table.width:  # V1, V2, ... or RawCoord1, RawCoord2, ...
            skipped = {column for column, other in enumerate(stems) if other != stem}
    return [column for column in range(table.width) if column not in skipped and table.is_numeric(column)]


def _refusal(table: Table, width: int, problem: str, leads: Sequence[str] = _LEADS) -> InputError:
    layouts = [
        lead + point
        for lead, point in product(leads, _USUAL)
        if (table.width - lead.count(",") if lead else width) % len(point.split(",")) == 0
    ] or ["frame,x,y,z"]
    return InputError(
        f"{table.path}: {problem}. Say what the columns hold, as with --columns "
        f"{' or '.join(layouts[:5])} (in Python, columns={layouts[0]!r})"
    )
