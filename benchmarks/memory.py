"""Peak memory of large calls, each in a new process, against the size of the result. Linux only."""

import multiprocessing
import re
import sys
from pathlib import Path

import torch

import geo_skeleton as gk

from .report import replace_section

LIMIT = 2
JOBS = [("cdist", 10_000), ("logmap", 10**5), ("logmap", 10**6)]


def _status(field: str) -> int:
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def _measure(name: str, n: int) -> tuple[int, int]:
    operation = getattr(gk.KendallShapeSpace(25, 3), name)
    x, y = torch.randn(2, n, 25, 3, dtype=torch.float64)
    operation(x[:2000], y[:2000])
    Path("/proc/self/clear_refs").write_text("5")  # forget the peak so far
    before = _status("VmRSS")
    return operation(x, y).nbytes, _status("VmHWM") - before


def _nearest() -> int:
    """The rise for 1,000 queries among a million skeletons."""
    space, points = gk.KendallShapeSpace(25, 3), torch.randn(10**6, 25, 3)
    space.nearest(points[:50], points[:1000], 5)
    Path("/proc/self/clear_refs").write_text("5")
    before = _status("VmRSS")
    space.nearest(points[:1000], points, 5)
    return _status("VmHWM") - before


def main() -> int:
    lines, worst = ["| Operation | Items of 25×3 | Result | Rise in peak memory |", "|---|--:|--:|--:|"], 0.0
    for name, n in JOBS:
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            result, rise = pool.apply(_measure, (name, n))
        worst = max(worst, rise / result)
        items = f"{n:,} by {n:,}" if name == "cdist" else f"{n:,}"
        lines.append(f"| `{name}` | {items} | {result / 1e6:.0f} MB | {rise / 1e6:.0f} MB |")
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        search = pool.apply(_nearest)
    lines.append(f"| `nearest` | 1,000 among 1,000,000 | under 1 MB | {search / 1e6:.0f} MB |")
    print("\n".join(lines))
    if "--write" in sys.argv:
        replace_section("memory", "\n".join(lines))
    return int(worst >= LIMIT or search >= 1e9)


if __name__ == "__main__":
    raise SystemExit(main())
