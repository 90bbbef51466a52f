"""The arguments of the commands that run studies."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from . import _recipe

if TYPE_CHECKING:
    from ..datasets import MotionSet


def add_arguments(group: argparse._ActionsContainer, studies: str, *, required: bool = False) -> None:
    add = group.add_argument
    add(
        "--study",
        action="append",
        required=required,
        type=str.lower,
        metavar="NAME",
        help=f"{studies}. Repeatable",
    )
    add("--seeds", type=int, metavar="N", help="the number of seeds (default: the study's own)")
    add("--first-seed", type=int, default=0, metavar="S", help="with --seeds, count from S (default: 0)")
    add(
        "--runs",
        type=Path,
        metavar="FOLDER",
        help="keeps finished runs (default: in --out, or the cache folder)",
    )
    add("--jobs", type=int, default=-1, metavar="N", help="runs at once (default: one a core, or one a GPU)")
    add("--scheduler", metavar="ADDRESS", help="send the runs to this Dask scheduler")


def run(args: argparse.Namespace, data: "MotionSet") -> None:
    from ..recognition import run_studies

    count = args.seeds if args.seeds is not None or not args.first_seed else 1
    run_studies(
        data,
        args.study,
        settings=dict(args.set),
        seeds=None if count is None else range(args.first_seed, args.first_seed + count),
        protocol=args.protocol,
        out=args.out,
        runs=args.runs,
        n_jobs=args.jobs,
        scheduler=args.scheduler,
        progress=True,
        show=lambda report: print(f"\n{report}", flush=True),
        **_recipe.model(args),
    )
