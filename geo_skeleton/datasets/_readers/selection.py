"""EGCN's lists of the repetitions that its protocols keep."""

from pathlib import Path
from typing import TypeVar

from ...errors import InputError
from ...io import quote, read_table

T = TypeVar("T")


def select(found: dict[str, T], selection: Path | None, folder: Path) -> dict[str, T]:
    """The entries, keyed by EGCN's names, that the cross-subject rows of the table list."""
    if selection is None:
        return found
    table = read_table(selection, header=("egcn_name",))
    names = table.column("egcn_name") or []
    protocols = table.column("protocol") or ["cv_cs"] * len(names)
    for row, protocol in enumerate(protocols):
        if protocol.lower() not in ("cv_cs", "cv_rd"):
            raise InputError(f"{table.place(row)}: the protocol {quote(protocol)} is neither cv_cs nor cv_rd")
    kept = {
        name.upper().removesuffix(".SKELETON")
        for name, protocol in zip(names, protocols, strict=True)
        if protocol.lower() == "cv_cs"
    }
    if not kept:
        raise InputError(f"{selection}: no rows of the protocol cv_cs")
    for name in sorted(kept - found.keys()):
        raise InputError(f"{selection} lists {name}, which is missing from {folder}")
    return {name: entry for name, entry in found.items() if name in kept}
