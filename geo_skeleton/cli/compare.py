"""Compare the log map, DML and the pole ladder as ways to flatten motions.

Reports each method's error in distances and in rebuilt poses, on the pre-shape sphere and in shape
space. With --train it also trains the networks and reports their accuracy.
"""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError
from . import _data, _sweep

if TYPE_CHECKING:
    from ..datasets import MotionSet


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _data.add_arguments(parser)
    parser.add_argument("--out", metavar="DIR", type=Path, help="write results.json and PNG figures here")
    parser.add_argument("--train", action="store_true", help="add the accuracy of trained networks")
    group = parser.add_argument_group("geometry")
    group.add_argument("--no-geometry", action="store_true", help="with --train, skip this part")
    group.add_argument("--geometry-frames", metavar="N", type=int, help="resample to N frames (default: 50)")
    group.add_argument("--geometry-reference", metavar="I", type=int, help="flatten at frame I (default: 0)")
    group.add_argument(
        "--geometry-rungs", metavar="N", type=int, help="rungs of the pole ladder (default: 4)"
    )
    _sweep.add_arguments(parser)


def run(args: argparse.Namespace) -> None:
    if not args.train and (args.no_geometry or args.study or args.protocol):
        raise InputError("--no-geometry, --study and --protocol need --train")
    data = _data.load(args)
    if args.out is not None:
        args.out.mkdir(parents=True, exist_ok=True)  # an unusable folder should fail before the work
    if not args.no_geometry:
        _geometry(args, data)
    if args.train:
        _sweep.run(args, data)


def _geometry(args: argparse.Namespace, data: "MotionSet") -> None:
    from ..comparison import compare

    given = {
        "num_frames": args.geometry_frames,
        "reference": args.geometry_reference,
        "n_rungs": args.geometry_rungs,
    }
    options = {name: value for name, value in given.items() if value is not None}
    result = compare(data, progress=True, **options)
    print(result, flush=True)
    if args.out is not None:
        result.save(args.out)
        print(f"\nWrote results.json and figures to {args.out}", flush=True)
