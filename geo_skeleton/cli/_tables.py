"""Results as Markdown tables."""

import math
from collections.abc import Iterable, Sequence


def print_table(title: str, header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    cells = [[str(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    lines = [" | ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) for row in cells]
    print(f"\n{title}\n", *(f"| {line} |" for line in lines), sep="\n", flush=True)


def percent(value: float, margin: float = math.nan) -> str:
    return f"{100 * value:.1f}" + ("" if math.isnan(margin) else f" ± {100 * margin:.1f}")
