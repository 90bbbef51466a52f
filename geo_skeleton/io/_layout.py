"""The ``columns`` option, which states the layout of a table that does not name its axes."""

import re
from dataclasses import dataclass

from ..errors import InputError

#: Words for a column that a row has once.
_ONCE = ("frame", "time", "id", "joint", "landmark")
#: Words for a column that each point has.
_EACH = ("x", "y", "z", "confidence", "qw", "qx", "qy", "qz")


@dataclass(frozen=True)
class Layout:
    """The columns before the points, of each point, and after the points."""

    before: list[str]
    point: list[str]
    after: list[str]

    def __str__(self) -> str:
        return ",".join(self.before + self.point + self.after)

    def header(self, width: int) -> list[str] | None:
        """The names of this many columns, or None where they hold no whole number of points."""
        count, rest = divmod(width - len(self.before) - len(self.after), len(self.point))
        points = [f"{word}{number + 1}" for number in range(count) for word in self.point]
        return None if rest or count < 1 else self.before + points + self.after


def parse_layout(columns: str) -> Layout:
    words = re.findall(r"[^\s,;]+", columns.lower()) if isinstance(columns, str) else []
    start = next((index for index, word in enumerate(words) if word in _EACH), 0)
    stop = next((index for index in range(start, len(words)) if words[index] in _ONCE), len(words))
    layout = Layout(words[:start], words[start:stop], words[stop:])
    named = [word for word in words if word != "skip"]
    if unknown := [word for word in named if word not in _ONCE + _EACH]:
        problem = f"{unknown[0]!r} is none of {', '.join(_EACH + _ONCE)} and skip"
    elif not {"x", "y"} <= set(layout.point) or set(layout.after) & set(_EACH):
        problem = "give the columns of one point side by side, x and y among them"
    elif len(set(named)) < len(named):
        problem = "give each word once; a point's columns repeat by themselves"
    else:
        return layout
    raise InputError(f"columns {columns!r}: {problem}, as in 'frame,x,y,z'")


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
    layout = parse_layout(columns)
    if ambient_dim not in (None, 2 + ("z" in layout.point)):
        raise InputError(f"columns {columns!r} are not {ambient_dim}D; give the columns alone")
    return str(layout)
