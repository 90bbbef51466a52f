"""Each row is a new process. A "first call" is `KendallShapeSpace.logmap`, timed after the imports."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from ..cell import Cell

_IMPORT = "import geo_skeleton as gk; gk.KendallShapeSpace, gk.frechet_mean"


def _seconds(setup: str, statement: str, cache: str | None = None) -> float:
    program = f"import time, geoopt, torch; {setup}; t = time.perf_counter(); {statement}"
    with tempfile.TemporaryDirectory() as empty:
        environment = os.environ | {"GEO_SKELETON_CACHE": cache or empty}
        command = [sys.executable, "-c", f"{program}; print(time.perf_counter() - t)"]
        return float(subprocess.check_output(command, env=environment))


def cells() -> Iterator[Cell]:
    yield Cell("Import", "after geoopt", partial(_seconds, "pass", _IMPORT), seconds=0.5, self_timed=True)
    command = [Path(sys.executable).with_name("geo-skeleton"), "--help"]
    yield Cell(
        "`geo-skeleton --help`", "whole process", partial(subprocess.check_output, command), seconds=0.5
    )
    with tempfile.TemporaryDirectory() as kept:
        for m in (3, 5):
            call = partial(
                _seconds, _IMPORT, f"gk.KendallShapeSpace(25, {m}).logmap(*torch.randn(2, 25, {m}))"
            )
            yield Cell("First call", f"m = {m}, empty cache", call, seconds=10, self_timed=True)
            yield Cell("First call", f"m = {m}, cached", partial(call, kept), seconds=1, self_timed=True)
