"""What a comparison finds, as a table, as JSON and as files."""

import json
import struct
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._tables import TextTable
from ..io import StrPath, check_outputs, set_aside_results, write_output

LOG_MAP, LADDER = "log map", "pole ladder"
_VERSION = 1
_HEADER = ("to reference", "consecutive", "all pairs", "(median)", "by exp", "inverse", "time (s)")
_FORMATS = (".3%", ".3%", ".3%", ".3%", ".1e", ".1e", ".3f")
_SETTINGS = ("name", "synthetic", "num_sequences", "num_frames", "reference", "n_rungs", "halves")
_FINDINGS = ("scores", "ladder_errors", "alphas")
_FIGURES = {"errors.png": (1485, 594), "distances.png": (1210, 660), "ladder.png": (704, 462)}


def _range(alpha: np.ndarray) -> dict[str, float]:
    return {"min": alpha.min().item(), "mean": alpha.mean().item(), "max": alpha.max().item()}


def _size(png: Path) -> tuple[int, ...]:
    return struct.unpack(">16x2I", png.read_bytes()[:24].ljust(24))


def check_folder(folder: StrPath) -> list[Path]:
    """Refuse a folder in which saving would replace the user's files. Return ours that are in no ledger."""
    paths, old = [Path(folder, name) for name in ("results.json", *_FIGURES)], []
    # The first release kept no ledger: its results are known by their keys, its figures by their sizes.
    with suppress(OSError, ValueError, TypeError):
        if tuple(json.loads(paths[0].read_bytes())) == ("version", *_SETTINGS, *_FINDINGS):
            old = paths[:1] + [p for p in paths[1:] if p.is_file() and _size(p) == _FIGURES[p.name]]
    check_outputs(*(path for path in paths if path not in old))
    return old


class Scores(NamedTuple):
    """One method on one space.

    The first four are errors of distances, relative to their size: sqrt(Σ(flat - true)² / Σ true²).
    The next two are root-mean-square geodesic distances, in radians, from the true poses.
    """

    to_reference: float
    consecutive: float
    all_pairs: float
    #: The median over sequences of that error, which a few tracking failures cannot dominate.
    all_pairs_median: float
    #: Poses rebuilt by the exponential map at the reference.
    pose_exp: float
    #: Poses rebuilt by undoing the method: dividing by alpha first, or rolling the steps back.
    pose_inverse: float
    #: To flatten every sequence; DML's includes the log map.
    seconds: float
    fit_seconds: float


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """The result of ``compare``. Its dictionaries are keyed by space, then by method."""

    name: str
    digest: str
    synthetic: bool
    num_sequences: int
    num_frames: int
    reference: int
    n_rungs: int
    #: The subjects of each half; None where there is one subject, and alternate recordings are the halves.
    halves: list[list[int | str]] | None
    scores: dict[str, dict[str, Scores]]
    #: By number of rungs, the relative error of the ladder's steps against exact transport.
    ladder_errors: dict[str, dict[int, float]]
    #: For each half, the (1 or T, 1 or k) scales fitted on it.
    alphas: dict[str, dict[str, list[np.ndarray]]]
    #: (2, n): the geodesic and the flat distance of a sample of pairs of frames.
    pairs: dict[str, dict[str, np.ndarray]]

    @property
    def title(self) -> str:
        kind = "synthetic sequences" if self.synthetic else "sequences"
        return f"{self.name}: {self.num_sequences:,} {kind} of {self.num_frames} frames"

    def __repr__(self) -> str:
        held_out = "subjects" if self.halves else "recordings (there is only one subject)"
        parts: list[object] = [
            f"{self.title}, flattened at frame {self.reference}; ladder of {self.n_rungs} rungs.\n"
            f"Each half of the {held_out} is scored with DML fitted on the other half."
        ]
        for space, methods in self.scores.items():
            rows = [[method, *map(format, s, _FORMATS)] for method, s in methods.items()]
            parts.append(TextTable("Errors of distances, and of poses in radians", (space, *_HEADER), rows))
        rows = [[space, *(f"{e:.1e}" for e in by.values())] for space, by in self.ladder_errors.items()]
        header = ("rungs", *self.ladder_errors[space])
        parts.append(TextTable("Relative error of the pole ladder against exact transport", header, rows))
        return "\n\n".join(map(str, parts))

    def as_dict(self) -> dict[str, Any]:
        """The contents of ``results.json``."""
        return {
            "version": _VERSION,
            **{key: getattr(self, key) for key in (*_SETTINGS, "digest")},
            "scores": {
                space: {method: scores._asdict() for method, scores in methods.items()}
                for space, methods in self.scores.items()
            },
            "ladder_errors": json.loads(json.dumps(self.ladder_errors)),  # its keys as text
            "alphas": {
                space: {method: list(map(_range, fits)) for method, fits in methods.items()}
                for space, methods in self.alphas.items()
            },
        }

    def save(self, folder: StrPath) -> None:
        """Write ``results.json``, ``errors.png``, ``distances.png`` and ``ladder.png``."""
        from ._figures import figures

        drawn = figures(self.title, self.scores, self.pairs, self.ladder_errors)
        check_folder(folder)
        set_aside_results(Path(folder), {"name": self.name, "digest": self.digest})
        for path in reversed(check_folder(folder)):
            path.unlink()
        with write_output(Path(folder, "results.json")) as scratch:
            scratch.write_text(json.dumps(self.as_dict(), indent=2, allow_nan=False) + "\n", encoding="utf-8")
        for name, figure in drawn.items():
            with write_output(Path(folder, f"{name}.png")) as scratch:
                figure.savefig(scratch, dpi=110)
