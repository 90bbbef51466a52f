"""EGCN's lists of repetitions."""

import csv
from pathlib import Path

from ..errors import InputError
from ._files import read_text


def read_selection(path: Path) -> dict[str, dict[str, str]]:
    """The cross-subject rows of a list of EGCN's repetitions, by upper-case name without a suffix."""
    rows = list(csv.DictReader(read_text(path).splitlines()))
    if not rows or "egcn_name" not in rows[0]:
        raise InputError(f"{path}: expected a table with the column egcn_name")
    return {
        row["egcn_name"].upper().removesuffix(".SKELETON"): row
        for row in rows
        if row.get("protocol", "cv_cs") == "cv_cs"
    }
