"""Train CTR-GCN and its baseline with and without local spherical harmonics, and tabulate them.

Each study is a table of the harmonics paper, or a test under rotation. Checkpoints stay in OUT, so
studies share their runs and an interrupted command goes on where it stopped.
"""

import argparse
from pathlib import Path

from . import _data, _recipe, _studies

_STUDIES = (
    "the paper's tables are features (1), random (3), streams (4), ensemble (5), formats (6, 7), seeds (8), "
    "angles (9), hands (10, 11) and classes (12, 13); rotation and paired also test rotated recordings"
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _data.add_arguments(parser)
    parser.add_argument(
        "--out", type=Path, default="harmonics", help="folder for the results (default: harmonics)"
    )
    group = parser.add_argument_group("training")
    _studies.add_arguments(group, _STUDIES, required=True)
    _recipe.add_arguments(group, "ctr-gcn or gcn (default: those of the paper's table)")


def run(args: argparse.Namespace) -> None:
    _studies.run(args, _data.load(args))
