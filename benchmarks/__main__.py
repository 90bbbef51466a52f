"""Time the suites, print their tables, and exit with 1 if a target is missed."""

import argparse
import pkgutil
import re
import subprocess
import sys
from importlib import import_module

from . import suites
from .report import HEAD, hardware, misses, replace_section, row
from .timing import measure

SUITES = [module.name for module in pkgutil.iter_modules(suites.__path__) if module.name[0] != "_"]


def run(name: str, only: str, write: bool) -> int:
    suite = import_module(f"{suites.__name__}.{name}")
    lines, missed = [HEAD], 0
    print(f"\n{name}\n\n{HEAD}", flush=True)
    for cell in suite.cells():
        if re.search(only, f"{cell.operation} {cell.case}"):
            times = measure(cell)
            missed += bool(misses(cell, times))
            lines.append(row(cell, times))
            print(lines[-1], flush=True)
    if write:
        replace_section(name, f"{(suite.__doc__ or '').strip()}\n\n" + "\n".join(lines))
        replace_section("hardware", hardware())
    return missed


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(SUITES)}; default: all"
    )
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--only", default="", metavar="REGEX", help="time only the cells that match")
    choice.add_argument("--write", action="store_true", help="put the tables into docs/performance.md")
    args = parser.parse_args()
    if unknown := set(args.suites) - set(SUITES):
        parser.error(f"no suite named {', '.join(sorted(unknown))}")
    if len(args.suites) == 1:
        return int(run(args.suites[0], args.only, args.write) > 0)
    # A process a suite, since the peers change global state.
    options = ["--write"] if args.write else ["--only", args.only]
    codes = [
        subprocess.call([sys.executable, "-m", "benchmarks", name, *options])
        for name in args.suites or SUITES
    ]
    return int(any(codes))


if __name__ == "__main__":
    raise SystemExit(main())
