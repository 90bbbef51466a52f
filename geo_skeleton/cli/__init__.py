"""The ``geo-skeleton`` command.

Each subcommand is a module with ``add_arguments(parser)`` and ``run(args)``. It imports
what it needs inside ``run``, so that ``--help`` answers at once.
"""

import argparse
import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from ..errors import InputError

_COMMANDS: tuple[str, ...] = ("compare", "harmonics", "shapes", "train", "evaluate", "predict")


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="geo-skeleton", description="Shapes and motions in Kendall's space."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in _COMMANDS:
        module = import_module(f".{name}", __name__)
        summary = (module.__doc__ or "").partition("\n")[0]
        command = commands.add_parser(name, help=summary, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    args = parser.parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Importing geoopt sets this off from torch 2.14, in a sweep's workers too. Users cannot act on it.
    deprecation = "`torch.jit.script` is deprecated"
    warnings.filterwarnings("ignore", deprecation)
    os.environ.setdefault("PYTHONWARNINGS", f"ignore:{deprecation}")
    try:
        args.run(args)
    except (InputError, OSError) as error:
        print(f"geo-skeleton: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
