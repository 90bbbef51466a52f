"""A landmark study, from the file to its tables, figures and report.

It always writes the mean shape and the principal components. The options add missing landmarks, sliding,
symmetry, a Procrustes ANOVA and pairwise comparisons. Open report.html to see it all. Landmarks count from 1.
"""

import argparse
import re
import sys
import warnings
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any

from ..errors import InputError
from . import _columns

_STUDY = (
    *("table", "formula", "ss_type", "groups", "exclude", "drop", "estimate", "criterion", "sides"),
    *("individuals", "n_resamples", "seed", "color", "deviations", "width"),
)
_LINK = "[0-9]{1,6}(:[0-9]{1,6})?"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "file",
        type=Path,
        metavar="FILE",
        help="a TPS, NTS, Morphologika, .pts, Slicer or CSV file, or a folder",
    )
    add("--out", type=Path, required=True, metavar="DIR", help="the folder for the tables and figures")

    add = parser.add_argument_group("reading").add_argument
    add("--missing", type=float, metavar="NUMBER", help="the coordinate value that marks a missing landmark")
    add("--with-curves", action="store_true", help="take the points of curves as landmarks too")
    add("--by-order", action="store_true", help="match landmarks by their order, whatever their labels")
    _columns.add_argument(parser)
    add("--dim", type=int, choices=(2, 3), help="short for --columns x,y or x,y,z")

    add = parser.add_argument_group("preparing").add_argument
    add(
        "--exclude", action="append", default=[], metavar="NAME", help="leave out a specimen; may be repeated"
    )
    add("--drop", choices=("specimens", "landmarks"), help="what to leave out where landmarks are missing")
    add("--estimate", action="store_true", help="estimate missing landmarks instead")
    add(
        "--curves",
        type=_chains,
        default=[],
        metavar="1-5:9-2",
        help="curves to slide on, or a file of sliders",
    )
    add(
        "--surfaces",
        type=_chains,
        default=[],
        metavar="10:40",
        help="landmarks that slide on surfaces, or a file",
    )
    add("--criterion", choices=("bending", "procrustes"), default="bending", help="what sliding minimises")

    add = parser.add_argument_group("testing").add_argument
    add("--table", type=Path, metavar="FILE", help="a table of the specimens, joined by name")
    add("--formula", help='the model, such as "log(size) + sex * site"')
    add("--ss-type", type=int, choices=(1, 2, 3), default=1, help="the type of sums of squares (1)")
    add("--groups", metavar="A:B", help="the factors whose groups are compared (all of the formula's)")
    add(
        "--pairs",
        type=_chains,
        default=[],
        metavar="1-2,3-4",
        help="left and right landmarks, or a file of them",
    )
    add("--sides", metavar="COLUMN", help="each specimen's side, for matching symmetry")
    add("--individuals", metavar="COLUMN", help="whose side or replicate each specimen is")
    add("--permutations", type=int, default=999, dest="n_resamples", metavar="N", help="in each test (999)")
    add("--seed", type=int, default=0, help="of the permutations (0)")

    add = parser.add_argument_group("figures").add_argument
    add(
        "--edges", type=_chains, default=[], metavar="1-2-3,4-5", help="landmarks to join, or a file of links"
    )
    add("--color", metavar="COLUMN", help="the column of the table that colours the specimens")
    add("--deviations", type=float, default=2.0, metavar="SD", help="how far out the modes are drawn (2)")
    add("--width", type=float, default=85.0, metavar="MM", help="the width of the PDF and SVG figures (85)")


def _chains(text: str) -> list[list[int]] | Path:
    """``1-5:7,2-3`` as the indices of landmarks 1, 5, 6, 7 and of 2, 3; or else a file."""
    chains = re.sub(r"\s*([-:])\s*", r"\1", text).replace(",", " ").replace(";", " ").split()
    if all(re.fullmatch(f"{_LINK}(-{_LINK})*", chain) and not chain.isdigit() for chain in chains):
        return [[index for link in chain.split("-") for index in _run(link)] for chain in chains]
    if Path(text).is_file():
        return Path(text)
    raise argparse.ArgumentTypeError("expected chains of landmark numbers, such as 1-2-3,4-5:9, or a file")


def _run(link: str) -> range:
    first, last = (int(link.split(":")[end]) - 1 for end in (0, -1))
    return range(first, last + 1) if first <= last else range(first, last - 1, -1)


def run(args: argparse.Namespace) -> None:
    from .. import io

    def lists(value: list[list[int]] | Path, read: Callable[[Path], Any]) -> Any:
        return read(value) if isinstance(value, Path) else value

    with warnings.catch_warnings(action="always", category=UserWarning):
        warnings.showwarning = lambda message, *_: print(f"geo-skeleton: {message}", file=sys.stderr)
        reading = {name: getattr(args, name) for name in ("columns", "missing", "with_curves", "by_order")}
        landmarks = io.read_landmarks(args.file, ambient_dim=args.dim, **reading)
        options: dict[str, Any] = {name: getattr(args, name) for name in _STUDY} | {
            "edges": [link for chain in lists(args.edges, io.read_pairs) for link in pairwise(chain)],
            "curves": lists(args.curves, io.read_sliders),
            "surfaces": lists(args.surfaces, lambda path: [io.read_surface(path)]),
            "pairs": lists(args.pairs, io.read_pairs),
        }

        from ..morphometrics import analyze_shapes  # slow, so a bad file is refused before it

        try:
            print(analyze_shapes(landmarks, args.out, **options))
        except InputError as error:
            # The steps that take lists of landmarks name them as Python does.
            if re.match(r"(pairs names |the curve from )?landmark [0-9]", str(error)) and "from 0" not in str(
                error
            ):
                raise InputError(f"{error} (this message counts landmarks from 0)") from None
            raise
    print(f"\nWrote the tables and figures to {args.out}")
