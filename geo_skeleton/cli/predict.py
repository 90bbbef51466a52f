"""Label recordings with a trained model."""

import argparse
from pathlib import Path

from . import _columns, _recipe


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recordings", metavar="RECORDING", nargs="+", type=Path, help="a file of one motion")
    _recipe.add_checkpoint(parser)
    parser.add_argument("--out", metavar="CSV", type=Path, help="also write every class's probability here")
    _columns.add_argument(parser)
    _recipe.add_model(parser)


def run(args: argparse.Namespace) -> None:
    from ..recognition import predict

    options = {"out": args.out, "columns": args.columns, **_recipe.model(args)}
    for file, label, probabilities in predict(args.recordings, args.checkpoint, **options):
        print(f"{file}\t{label}\t{probabilities[label]:.3f}")
