"""Mean shape and principal components of a landmark file or folder.

Writes mean_shape.csv, components.csv, scores.csv and aligned.csv, and the figures mean_shape.png,
overlay.png, modes.png and scores.png. The components are those of the log map at the Fréchet mean.
"""

import argparse
import re
from itertools import pairwise
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="a TPS, .fcsv, markups JSON or CSV file, or a folder of them")
    add("--out", type=Path, required=True, metavar="DIR", help="the folder for the tables and figures")
    add("--drop", choices=("specimens", "landmarks"), help="what to leave out where landmarks are missing")
    add("--missing", type=float, metavar="NUMBER", help="the coordinate value that marks a missing landmark")
    add("--with-curves", action="store_true", help="take the points of curves as landmarks too")
    add("--dim", type=int, choices=(2, 3), help="the dimension, for a table whose header has no x, y and z")
    add(
        "--edges",
        type=_edges,
        default=[],
        metavar="1-2-3,4-5",
        help="landmarks to join in the figures, from 1",
    )
    add("--color", metavar="COLUMN", help="the column of the table that colours the scores")
    add(
        "--deviations",
        type=float,
        default=2.0,
        metavar="SD",
        help="how far out the modes are drawn (default: 2)",
    )


def _edges(text: str) -> list[tuple[int, int]]:
    chains = re.sub(r"\s*-\s*", "-", text).replace(",", " ").replace(";", " ").split()
    if not all(re.fullmatch(r"[0-9]{1,9}(-[0-9]{1,9})+", chain) for chain in chains):
        raise argparse.ArgumentTypeError("expected chains of landmark numbers, such as 1-2-3,4-5")
    return [(int(a), int(b)) for chain in chains for a, b in pairwise(chain.split("-"))]


def run(args: argparse.Namespace) -> None:
    from ._shapes_input import read_sample

    sample = read_sample(args)  # before the slow imports, so that a bad file is refused at once

    from ._shapes_report import write_report

    print(write_report(sample, args.out, args.deviations))
