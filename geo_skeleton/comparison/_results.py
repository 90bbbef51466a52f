"""What a comparison finds, as a table, as JSON and as files."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..io import StrPath, atomic_write

LOG_MAP, LADDER = "log map", "pole ladder"
_VERSION = 1
_ROW = "{:26}{:>12}{:>13}{:>11}{:>10}{:>10}{:>10}{:>10}"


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
        lines = [
            f"{self.title}, flattened at frame {self.reference}; ladder of {self.n_rungs} rungs.",
            f"Each half of the {held_out} is scored with DML fitted on the other half.",
            "",
            f"{'':26}{'error of distances (%)':^46}{'rebuilt poses (rad)':^20}".rstrip(),
        ]
        for space, methods in self.scores.items():
            lines.append(
                _ROW.format(
                    space,
                    "to reference",
                    "consecutive",
                    "all pairs",
                    "(median)",
                    "by exp",
                    "inverse",
                    "time (s)",
                )
            )
            for method, s in methods.items():
                percents = (f"{100 * error:.3f}" for error in s[:4])
                cells = (*percents, f"{s.pose_exp:.1e}", f"{s.pose_inverse:.1e}", f"{s.seconds:.3f}")
                lines.append(_ROW.format(f"  {method}", *cells))
            lines.append("")
        lines.append("Relative error of the pole ladder against exact transport")
        rungs = next(iter(self.ladder_errors.values()))
        lines.append(f"  {'rungs':18}" + "".join(f"{n:10}" for n in rungs))
        for space, errors in self.ladder_errors.items():
            lines.append(f"  {space:18}" + "".join(f"{error:10.1e}" for error in errors.values()))
        return "\n".join(lines)

    def as_dict(self) -> dict[str, Any]:
        """The contents of ``results.json``."""
        settings = ("name", "synthetic", "num_sequences", "num_frames", "reference", "n_rungs", "halves")
        return {
            "version": _VERSION,
            **{key: getattr(self, key) for key in settings},
            "scores": {
                space: {method: scores._asdict() for method, scores in methods.items()}
                for space, methods in self.scores.items()
            },
            "ladder_errors": {
                space: {str(n): error for n, error in errors.items()}
                for space, errors in self.ladder_errors.items()
            },
            "alphas": {
                space: {
                    method: [
                        {"min": a.min().item(), "mean": a.mean().item(), "max": a.max().item()} for a in fits
                    ]
                    for method, fits in methods.items()
                }
                for space, methods in self.alphas.items()
            },
        }

    def save(self, folder: StrPath) -> None:
        """Write ``results.json``, ``errors.png``, ``distances.png`` and ``ladder.png``."""
        from ._figures import figures

        with atomic_write(Path(folder, "results.json")) as scratch:
            scratch.write_text(json.dumps(self.as_dict(), indent=2, allow_nan=False) + "\n", encoding="utf-8")
        for name, figure in figures(self).items():
            with atomic_write(Path(folder, f"{name}.png")) as scratch:
                figure.savefig(scratch, dpi=110)
