"""The DATA arguments that the commands share."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..datasets import MotionSet


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("data")
    group.add_argument(
        "data",
        metavar="DATA",
        nargs="?",
        type=Path,
        help="a folder of UI-PRMD, MSR Action3D, NTU RGB+D, KIMORE, EHE or FPHA; a folder of recordings "
        "with a table of labels; an .npz or .npy file (default: synthetic exercises)",
    )
    group.add_argument(
        "--selection",
        metavar="CSV",
        type=Path,
        help="EGCN's list of the UI-PRMD or KIMORE repetitions to keep",
    )
    group.add_argument(
        "--labels",
        metavar="CSV",
        type=Path,
        help="the table of a folder of recordings (default: its labels.csv)",
    )
    group.add_argument("--scores", metavar="CSV", type=Path, help="clinical scores, by subject or by file")
    group.add_argument("--ntu", type=int, choices=(60, 120), help="which NTU RGB+D (default: by the files)")
    group.add_argument(
        "--second-body",
        choices=("zeros", "copy"),
        help="what stands beside a lone NTU actor (default: zeros)",
    )
    group.add_argument(
        "--protocol",
        metavar="NAME",
        help="which recordings train and which test, such as xsub, xview, xset or subject-folds "
        "(default: the data set's own)",
    )


def load(args: argparse.Namespace) -> "MotionSet":
    """Load DATA and say what it is. ``args.protocol`` is for ``datasets.splits``."""
    from .. import datasets

    options = {name: getattr(args, name) for name in ("labels", "selection", "scores", "ntu", "second_body")}
    data = datasets.load(args.data, progress=True, **options)
    print(data, file=sys.stderr)
    return data
