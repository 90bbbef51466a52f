"""The specimens that ``shapes`` analyses, checked against its options."""

import argparse
import sys
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..io import Landmarks, column_key, quote, read_landmarks

TABLES = ("mean_shape.csv", "components.csv", "scores.csv", "aligned.csv")


@dataclass(frozen=True)
class Sample:
    """Complete specimens."""

    source: Path
    coordinates: np.ndarray
    names: list[str]
    #: Each landmark's number in the file, from 1.
    numbers: list[int]
    #: False for a specimen that lacks the scale which others have.
    sized: np.ndarray
    attributes: dict[str, list[str]]
    edges: list[tuple[int, int]]
    groups: list[str] | None


def read_sample(args: argparse.Namespace) -> Sample:
    source = args.file.resolve()
    if source == args.out.resolve() or source in [(args.out / name).resolve() for name in TABLES]:
        raise InputError(f"--out {args.out} would mix the results with the input; choose another folder")
    if not 0 < args.deviations < np.inf:
        raise InputError(f"--deviations must be positive, not {args.deviations:g}")
    with warnings.catch_warnings(record=True) as notes:
        warnings.simplefilter("always", UserWarning)
        data = read_landmarks(
            args.file, ambient_dim=args.dim, missing=args.missing, with_curves=args.with_curves
        )
    for note in notes:
        print(f"geo-skeleton: {note.message}", file=sys.stderr)

    specimens, landmarks = _complete(args.file, data, args.drop)
    if len(specimens) < 2 or len(landmarks) < 3:
        raise InputError(
            f"{args.file}: the analysis needs at least 2 specimens and 3 landmarks, "
            f"and has {len(specimens)} and {len(landmarks)}"
        )
    coordinates = data.coordinates[specimens][:, landmarks]
    names = [data.names[index] for index in specimens]
    for index in np.flatnonzero((coordinates == coordinates[:, :1]).all(axis=(1, 2)))[:1]:
        raise InputError(f"{args.file}: specimen {quote(names[index])} has all its landmarks at one point")

    count = data.coordinates.shape[1]
    if not all(1 <= number <= count for edge in args.edges for number in edge):
        raise InputError(f"--edges takes landmark numbers from 1 to {count}")
    position = {int(landmark) + 1: index for index, landmark in enumerate(landmarks)}
    edges = [(position[a], position[b]) for a, b in args.edges if a in position and b in position]
    attributes = {key: [values[index] for index in specimens] for key, values in data.attributes.items()}
    scaled = np.isfinite(data.scales[specimens])
    sized = scaled if scaled.any() else ~scaled
    return Sample(
        args.file, coordinates, names, list(position), sized, attributes, edges, _groups(args, attributes)
    )


def _complete(path: Path, data: Landmarks, drop: str | None) -> tuple[np.ndarray, np.ndarray]:
    """The indices of the specimens and landmarks to keep."""
    missing = np.isnan(data.coordinates[..., 0])
    if missing.any() and drop is None:
        specimen, landmark = np.argwhere(missing)[0]
        raise InputError(
            f"{path}: specimen {quote(data.names[specimen])} lacks landmark {landmark + 1}. Leave out the "
            f"incomplete specimens ({missing.any(1).sum()}) with --drop specimens, "
            f"or the incomplete landmarks ({missing.any(0).sum()}) with --drop landmarks"
        )
    specimens, landmarks = missing.any(1) & (drop == "specimens"), missing.any(0) & (drop == "landmarks")
    left_out = [quote(data.names[i]) for i in np.flatnonzero(specimens)] + [
        str(i + 1) for i in np.flatnonzero(landmarks)
    ]
    if left_out:
        print(f"geo-skeleton: left out incomplete {drop}: {', '.join(left_out)}", file=sys.stderr)
    return np.flatnonzero(~specimens), np.flatnonzero(~landmarks)


def _groups(args: argparse.Namespace, attributes: dict[str, list[str]]) -> list[str] | None:
    if args.color is None:
        return None
    for key, values in attributes.items():
        if column_key(key) == column_key(args.color):
            return values
    known = ", ".join(map(quote, attributes)) or "none"
    raise InputError(f"{args.file}: no column {quote(args.color)} to colour by; it has {known}")
