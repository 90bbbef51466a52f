"""The DATA arguments that the commands share."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _columns

if TYPE_CHECKING:
    from ..datasets import MotionSet


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("data").add_argument
    add(
        "data",
        metavar="DATA",
        nargs="?",
        type=Path,
        help="a folder of UI-PRMD, MSR Action3D, NTU RGB+D, KIMORE, EHE or FPHA; a folder of recordings "
        "with a table of labels; an .npz or .npy file (default: synthetic exercises)",
    )
    add(
        "--selection",
        metavar="CSV",
        type=Path,
        help="EGCN's list of the UI-PRMD or KIMORE repetitions to keep",
    )
    add(
        "--labels", metavar="CSV", type=Path, help="the table of a folder of recordings (default: labels.csv)"
    )
    add("--scores", metavar="CSV", type=Path, help="clinical scores, by subject or by file")
    add("--ntu", type=int, choices=(60, 120), help="which NTU RGB+D (default: by the files)")
    add(
        "--second-body",
        choices=("zeros", "copy"),
        help="what stands beside a lone NTU actor (default: zeros)",
    )
    add(
        "--protocol",
        metavar="NAME",
        help="which recordings train and which test, such as xsub, xview, xset or subject-folds "
        "(default: the data set's own)",
    )
    _columns.add_argument(parser)


def loading(args: argparse.Namespace) -> dict[str, Any]:
    """The keywords of ``datasets.load``."""
    return {
        name: getattr(args, name)
        for name in ("labels", "selection", "scores", "ntu", "second_body", "columns")
    }


def load(args: argparse.Namespace) -> "MotionSet":
    from .. import datasets

    data = datasets.load(args.data, progress=True, **loading(args))
    print(data, file=sys.stderr)
    return data
