"""Results as text."""

import math
from collections.abc import Sequence
from typing import NamedTuple


class TextTable(NamedTuple):
    """A titled table, which prints as Markdown."""

    title: str
    header: Sequence[object]
    rows: Sequence[Sequence[object]]

    def __str__(self) -> str:
        cells = [[str(cell) for cell in row] for row in (self.header, *self.rows)]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        cells.insert(1, ["-" * width for width in widths])
        lines = (f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)
        return "\n".join([self.title, "", *lines])


def percent(value: float, margin: float = math.nan) -> str:
    """A fraction in percent, with its margin if it has one."""
    return f"{100 * value:.1f}" + ("" if math.isnan(margin) else f" ± {100 * margin:.1f}")
