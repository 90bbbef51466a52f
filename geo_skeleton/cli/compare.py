"""Compare the log map, DML, the pole ladder and your own method as ways to flatten motions.

Reports each method's error in distances and in rebuilt poses, on the pre-shape sphere and in shape
space. With --train it also trains the networks and reports their accuracy.
"""

import argparse
from pathlib import Path

from ..errors import InputError
from . import _data, _geometry, _recipe, _studies

_STUDIES = (
    "fair (default) tunes every method alike, and twin and shuffled are its controls; the paper's tables are "
    "components (4, 8), gtl (5), dml (6), reference (7), order (9) and gtl-dml (11, 12); handicaps explains "
    "components; recommended, select, trajectory and single (--model with --set) are further models"
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _data.add_arguments(parser)
    parser.add_argument("--out", metavar="DIR", type=Path, help="write the results and figures here")
    parser.add_argument("--train", action="store_true", help="add the accuracy of trained networks")
    _geometry.add_arguments(parser)
    training = parser.add_argument_group("training, with --train")
    _studies.add_arguments(training, _STUDIES)
    _recipe.add_arguments(training)


def run(args: argparse.Namespace) -> None:
    for name in "no_geometry", "study", "protocol", "set", "model", "seeds", "runs", "scheduler":
        if getattr(args, name) and not args.train:
            raise InputError(f"--{name.replace('_', '-')} needs --train")
    options = _geometry.options(args)
    data = _data.load(args)
    if not args.no_geometry:
        from ..comparison import compare

        print(compare(data, args.out, progress=True, **options), flush=True)
    if args.train:
        _studies.run(args, data)
    if args.out is not None:
        print(f"\nWrote the results to {args.out}")
