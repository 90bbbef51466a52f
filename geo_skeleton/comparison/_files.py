"""The files of a comparison, which never take the place of a user's own."""

import json
import struct
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..io import StrPath, check_outputs, read_results, set_aside, set_aside_results, write_output

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_RESULTS = "results.json"
_FIGURES = ("sizes.png", "errors.png", "distances.png", "ladder.png")
# The first release kept no ledger: its results are known by their keys, and its figures by their sizes.
_FIRST_KEYS = (
    "version name synthetic num_sequences num_frames reference n_rungs halves scores ladder_errors alphas"
)
_FIRST_SIZES = {"errors.png": (1485, 594), "distances.png": (1210, 660), "ladder.png": (704, 462)}


def check_folder(folder: StrPath) -> None:
    """Refuse a folder in which saving would replace the user's files."""
    results, *figures = (Path(folder, name) for name in (_RESULTS, *_FIGURES))
    old = []
    with suppress(OSError, ValueError, TypeError):
        if list(json.loads(results.read_bytes())) == _FIRST_KEYS.split():
            old = [*filter(_is_first_figure, figures), results]
    check_outputs(*(path for path in (results, *figures) if path not in old))


def _is_first_figure(path: Path) -> bool:
    header = path.read_bytes()[:24] if path.is_file() else b""
    return struct.unpack(">16x2I", header.ljust(24)) == _FIRST_SIZES.get(path.name)


def _untimed(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {key: _untimed(each) for key, each in value.items() if key not in ("seconds", "fit_seconds")}


def write(folder: StrPath, results: dict[str, Any], figures: "dict[str, Figure]") -> None:
    text = json.dumps(results, indent=2, allow_nan=False) + "\n"
    check_folder(folder)
    set_aside_results(Path(folder), {key: results[key] for key in ("name", "digest")})
    earlier = read_results(Path(folder, _RESULTS))
    if earlier is not None and _untimed(earlier) != _untimed(json.loads(text)):
        set_aside(Path(folder), [_RESULTS])
    with write_output(Path(folder, _RESULTS)) as scratch:
        scratch.write_text(text, encoding="utf-8")
    for name in _FIGURES:
        with write_output(Path(folder, name)) as scratch:
            figures[name].savefig(scratch, dpi=110)
