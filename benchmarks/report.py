"""A cell's times as a Markdown row, judged against its targets."""

import os
import platform
import re
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from .cell import Cell
from .timing import Times

HEAD = "| Operation | Case | Ours | Peers | Speed-up | Floor | Target |\n|---|---|--:|---|--:|--:|---|"
_PACKAGES = "torch numpy llvmlite numba geoopt geomstats morphomatics jax roma e3nn sphericart"


def duration(seconds: float) -> str:
    unit, scale = ("s", 1) if seconds >= 0.9995 else ("ms", 1e3) if seconds >= 0.9995e-3 else ("µs", 1e6)
    return f"{seconds * scale:.3g} {unit}"


def factor(ratio: float) -> str:
    return f"{ratio:,.0f}×" if ratio >= 100 else f"{ratio:.1f}×" if ratio >= 1.5 else f"{ratio:.2f}×"


def _verdicts(cell: Cell, times: Times) -> dict[str, bool]:
    verdicts = {}
    for prefix, least in cell.speedup.items():
        if rivals := [seconds for name, seconds in times.peers.items() if name.startswith(prefix)]:
            verdicts[f"{least:g}× {prefix}".strip()] = min(rivals) >= least * times.ours
    if cell.seconds:
        verdicts[f"under {duration(cell.seconds)}"] = times.ours < cell.seconds
    if cell.floors and times.floor:
        verdicts[f"within {cell.floors:g} floors"] = times.ours <= cell.floors * times.floor
    return verdicts


def misses(cell: Cell, times: Times) -> list[str]:
    return [target for target, met in _verdicts(cell, times).items() if not met]


def row(cell: Cell, times: Times) -> str:
    peers = sorted(times.peers.items(), key=lambda peer: peer[1])
    fields = [
        cell.operation,
        cell.case,
        duration(times.ours),
        ", ".join(f"{name} {duration(seconds)}" for name, seconds in peers),
        factor(peers[0][1] / times.ours) if peers else "",
        duration(times.floor) if times.floor else "",
        ", ".join(
            target if met else f"**missed {target}**" for target, met in _verdicts(cell, times).items()
        ),
    ]
    return f"| {' | '.join(fields)} |"


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    name = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    versions = []
    for package in _PACKAGES.split():
        try:
            versions.append(f"{package} {version(package)}")
        except PackageNotFoundError:
            continue
    machine = f"{os.cpu_count()} cores of an {name[1] if name else platform.processor()}"
    software = ", ".join([platform.system(), f"Python {platform.python_version()}", *versions])
    return f"Measured on {machine}, {software}."


def replace_section(name: str, text: str) -> None:
    """Put the text between its two markers on the performance page, or in a new section at its end."""
    page = Path(__file__).parents[1] / "docs" / "performance.md"
    opening, closing = f"<!-- {name} -->", f"<!-- /{name} -->"
    whole = page.read_text(encoding="utf-8")
    if opening not in whole:
        whole += f"\n## {name.replace('_', ' ').capitalize()}\n\n{opening}\n{closing}\n"
    before, rest = whole.split(opening)
    page.write_text(f"{before}{opening}\n{text}\n{closing}{rest.split(closing)[1]}", encoding="utf-8")
