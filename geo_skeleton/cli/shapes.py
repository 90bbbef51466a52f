"""Mean shape and principal components of a landmark file or folder.

Writes mean_shape.csv, components.csv, scores.csv and aligned.csv, and the figures mean_shape.png,
overlay.png, modes.png and scores.png. The components are those of the log map at the Fréchet mean.
"""

import argparse
import re
import sys
import warnings
from itertools import pairwise
from pathlib import Path

from . import _columns


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="a TPS, .fcsv, markups JSON or CSV file, or a folder of them")
    add("--out", type=Path, required=True, metavar="DIR", help="the folder for the tables and figures")
    add("--drop", choices=("specimens", "landmarks"), help="what to leave out where landmarks are missing")
    add("--missing", type=float, metavar="NUMBER", help="the coordinate value that marks a missing landmark")
    add("--with-curves", action="store_true", help="take the points of curves as landmarks too")
    add("--by-order", action="store_true", help="match landmarks by their order, whatever their labels")
    _columns.add_argument(parser)
    add("--dim", type=int, choices=(2, 3), help="short for --columns x,y or x,y,z")
    add("--edges", type=_edges, default=[], metavar="1-2-3,4-5", help="landmarks to join in the figures")
    add("--color", metavar="COLUMN", help="the column of the table that colours the scores")
    add("--deviations", type=float, default=2.0, metavar="SD", help="how far out the modes are drawn (2)")


def _edges(text: str) -> list[tuple[int, int]]:
    chains = re.sub(r"\s*-\s*", "-", text).replace(",", " ").replace(";", " ").split()
    if not all(re.fullmatch(r"[0-9]{1,9}(-[0-9]{1,9})+", chain) for chain in chains):
        raise argparse.ArgumentTypeError("expected chains of landmark numbers, such as 1-2-3,4-5")
    return [(int(a) - 1, int(b) - 1) for chain in chains for a, b in pairwise(chain.split("-"))]


def run(args: argparse.Namespace) -> None:
    from ..io import read_landmarks

    with warnings.catch_warnings(action="always", category=UserWarning):
        warnings.showwarning = lambda message, *_: print(f"geo-skeleton: {message}", file=sys.stderr)
        reading = {name: getattr(args, name) for name in ("columns", "missing", "with_curves", "by_order")}
        landmarks = read_landmarks(args.file, ambient_dim=args.dim, **reading)

        from ..morphometrics import analyze_shapes  # slow, so a bad file is refused before it

        options = {name: getattr(args, name) for name in ("drop", "edges", "color", "deviations")}
        print(analyze_shapes(landmarks, args.out, **options))
    print(f"Wrote the tables and figures to {args.out}")
