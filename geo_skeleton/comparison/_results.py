"""What a comparison finds, as tables and as JSON."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._tables import TextTable
from ..io import StrPath
from ._files import write
from ._own import Method
from ._scores import ROUNDING, Interval, Scores, Spread
from ._spaces import SIZED

_VERSION = 2
_SETTINGS = ("name", "digest", "synthetic", "num_sequences", "num_frames", "reference", "n_rungs", "halves")
_HEADER = ("all pairs", "median", "to reference", "consecutive", "by exp", "inverse", "time (s)")
_NAMED = 3


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """The result of ``compare``. Its dictionaries are keyed by space, then by method."""

    name: str
    #: ``datasets.fingerprint`` of the sequences.
    digest: str
    synthetic: bool
    num_sequences: int
    num_frames: int
    #: A frame, or "mean".
    reference: int | str
    n_rungs: int
    #: The subjects of each half; None where there is one subject, and alternate recordings are the halves.
    halves: list[list[int | str]] | None
    scores: dict[str, dict[str, Scores]]
    spread: dict[str, dict[str, Spread]]
    #: (N,) the error of all pairs of each sequence, in the data's order; NaN where it does not move.
    by_sequence: dict[str, dict[str, np.ndarray]]
    #: (N,) the greatest distance of each sequence from its Fréchet mean, in radians or mean sizes.
    sizes: dict[str, np.ndarray]
    #: By size, the median error of all pairs of a sample of motions that are rescaled to that size.
    by_size: dict[str, dict[str, dict[float, float]]]
    #: By number of rungs, the relative error of the ladder's steps against exact transport.
    ladder_errors: dict[str, dict[int, float]]
    #: For each half, the (1 or T, 1 or k) scales fitted on it.
    alphas: dict[str, dict[str, list[np.ndarray]]]
    #: For each half, the copy of a user's method that was fitted on it.
    fitted: dict[str, dict[str, list[Method]]]
    #: (2, n): the geodesic and the flat distance of a sample of pairs of frames.
    pairs: dict[str, dict[str, np.ndarray]]

    @property
    def title(self) -> str:
        """The data and the base point, in one line."""
        kind = "synthetic sequences" if self.synthetic else "sequences"
        base = "its mean" if self.reference == "mean" else f"frame {self.reference}"
        return f"{self.name}: {self.num_sequences:,} {kind} of {self.num_frames} frames, each based at {base}"

    def __repr__(self) -> str:
        units = "subjects" if self.halves else "recordings (there is only one subject)"
        parts: list[object] = [
            f"{self.title}; ladder of {self.n_rungs} rungs.\n"
            f"Each half of the {units} is scored with what was fitted on the other half,\n"
            "and the brackets hold 95% intervals over them."
        ]
        for space, methods in self.scores.items():
            rows = [
                [method, *_cells(scores, self.spread[space][method])] for method, scores in methods.items()
            ]
            unit = "thousandths of the mean size" if space in SIZED else "mrad"
            title = f"Errors of distances (%) and of rebuilt poses ({unit})"
            parts.append(TextTable(title, (space, *_HEADER), rows))
        for space, spreads in self.spread.items():
            rows = [[method, str(spread.num_worst), _worst(spread)] for method, spread in spreads.items()]
            title = "The fewest sequences that hold most of the squared error of all pairs"
            parts.append(TextTable(title, (space, "count", "the worst"), rows))
        rows = [[space, *(f"{e:.1e}" for e in by.values())] for space, by in self.ladder_errors.items()]
        header = ("rungs", *self.ladder_errors[space])
        parts.append(TextTable("Relative error of the pole ladder against exact transport", header, rows))
        return "\n\n".join(map(str, parts))

    def as_dict(self) -> dict[str, Any]:
        """The contents of ``results.json``."""

        def each(findings: dict[str, dict[str, Any]], convert: Any) -> dict[str, Any]:
            return {space: {key: convert(x) for key, x in by.items()} for space, by in findings.items()}

        contents = {
            "version": _VERSION,
            **{key: getattr(self, key) for key in _SETTINGS},
            "scores": each(self.scores, Scores._asdict),
            "spread": each(self.spread, Spread._asdict),
            "by_size": self.by_size,
            "ladder_errors": self.ladder_errors,
            "alphas": each(
                self.alphas, lambda fits: [{"min": a.min(), "mean": a.mean(), "max": a.max()} for a in fits]
            ),
        }
        return json.loads(json.dumps(contents))  # as it reads back: keys are text, and tuples lists

    def save(self, folder: StrPath) -> None:
        """Write ``results.json``, ``sizes.png``, ``errors.png``, ``distances.png`` and ``ladder.png``.

        Raises `InputError`, and writes nothing, if one of them is there and is not ours.
        """
        from . import _figures

        figures = {
            "sizes.png": _figures.by_size(self.by_size, self.by_sequence, self.sizes),
            "errors.png": _figures.errors(self.scores, self.spread),
            "distances.png": _figures.distances(self.pairs),
            "ladder.png": _figures.ladder(self.ladder_errors),
        }
        for figure in figures.values():
            figure.suptitle(self.title, parse_math=False, size=11)
        write(folder, self.as_dict(), figures)


def _number(error: float | None, factor: int = 100) -> str:
    return "" if error is None else f"{factor * error:.3g}" if error > ROUNDING else "0"


def _bracketed(error: float, interval: Interval | None) -> str:
    return _number(error) + (
        " [{}, {}]".format(*map(_number, interval)) if interval and error > ROUNDING else ""
    )


def _cells(scores: Scores, spread: Spread) -> list[str]:
    return [
        _bracketed(scores.all_pairs, spread.all_pairs),
        _bracketed(scores.all_pairs_median, spread.all_pairs_median),
        _number(scores.to_reference),
        _number(scores.consecutive),
        _number(scores.pose_exp, 1000),
        _number(scores.pose_inverse, 1000),
        f"{scores.seconds:.3f}",
    ]


def _worst(spread: Spread) -> str:
    return ", ".join(f"{name} ({share:.0%})" for name, share in spread.worst[:_NAMED])
