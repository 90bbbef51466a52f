"""Test a trained model: accuracy, the papers' other measures, cost and figures.

Several checkpoints of different streams are also tested as an ensemble, and two are compared by class.
"""

import argparse
from pathlib import Path

from . import _data, _recipe


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _data.add_arguments(parser)
    group = parser.add_argument_group("evaluation")
    default = f"repeatable (default: {_recipe.CHECKPOINT})"
    group.add_argument("--checkpoint", action="append", type=Path, metavar="FILE", help=default)
    _recipe.add_split(group, "the checkpoint's own; on another data set, all")
    group.add_argument(
        "--figures", metavar="DIR", type=Path, help="draw the E2E-GNet paper's Figures 2 to 4 here"
    )
    _recipe.add_model(group)


def run(args: argparse.Namespace) -> None:
    from ..recognition import evaluate

    options = {name: getattr(args, name) for name in ("split", "protocol", "figures")}
    options |= {"loading": _data.loading(args), **_recipe.model(args)}
    print(evaluate(args.data, args.checkpoint or _recipe.CHECKPOINT, progress=True, **options))
    if args.figures is not None:
        print(f"\nWrote the figures to {args.figures}")
