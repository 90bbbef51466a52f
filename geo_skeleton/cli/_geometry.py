"""The options of the geometric comparison."""

import argparse
from typing import Any

from ..errors import InputError
from ._objects import import_object


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("geometry")
    group.add_argument("--no-geometry", action="store_true", help="with --train, skip this part")
    group.add_argument(
        "--geometry-space",
        metavar="NAME",
        action="append",
        help="pre-shape-sphere, shape, reflection-shape, size-and-shape or reflection-size-and-shape; may be "
        "repeated (default: the first two)",
    )
    group.add_argument("--geometry-frames", metavar="N", type=int, help="resample to N frames (default: 50)")
    group.add_argument(
        "--geometry-reference",
        metavar="I",
        type=_reference,
        help='flatten at frame I, or at each motion\'s "mean" (default: 0)',
    )
    group.add_argument(
        "--geometry-rungs", metavar="N", type=int, help="rungs of the pole ladder (default: 4)"
    )
    group.add_argument(
        "--method",
        metavar="MODULE:FUNCTION",
        action="append",
        help="also score your own function(space, curves, base), from a module that is installed or in "
        "this folder; may be repeated",
    )


def options(args: argparse.Namespace) -> dict[str, Any]:
    """The keywords for ``comparison.compare`` that were given."""
    if args.method and args.no_geometry:
        raise InputError("--method is scored on the geometry, which --no-geometry skips")
    given = {
        "spaces": args.geometry_space,
        "num_frames": args.geometry_frames,
        "reference": args.geometry_reference,
        "n_rungs": args.geometry_rungs,
        "methods": args.method and {name: _imported(name) for name in args.method},
    }
    return {keyword: value for keyword, value in given.items() if value is not None}


def _reference(text: str) -> int | str:
    if text.casefold() == "mean":
        return "mean"
    try:
        return int(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f'expected a frame number or "mean", got {text!r}') from None


def _imported(name: str) -> Any:
    module, _, function = name.partition(":")
    if not function or module.endswith(".py"):
        raise InputError(f"--method {name}: expected module:function, such as mine:flatten for mine.py")
    return import_object(name)
