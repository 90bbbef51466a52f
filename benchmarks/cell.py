"""One row of the benchmark matrix. A module of ``suites`` yields them from ``cells()``."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

Call = Callable[[], object]

#: Third-party data sets. Suites leave out the cells that need them where the folder is absent.
DATA = Path(os.environ.get("GEO_SKELETON_DATA", Path(__file__).parents[2] / "shared" / "data"))


@dataclass
class Cell:
    operation: str
    case: str
    ours: Call
    #: The same job by other libraries, or by a plain baseline, under their names.
    peers: dict[str, Call] = field(default_factory=dict)
    #: Reads the input and writes the output once.
    floor: Call | None = None
    #: Least speed-up over the fastest peer whose name starts with the key; "" is any peer.
    speedup: dict[str, float] = field(default_factory=dict)
    #: Most seconds that ours may take.
    seconds: float | None = None
    #: Largest multiple of the floor that ours may take.
    floors: float | None = None
    #: Threads for torch and our kernels; None leaves the default.
    threads: int | None = None
    #: Long jobs are timed once, with no warm-up.
    once: bool = False
    #: Ours returns its own seconds, measured in another process.
    self_timed: bool = False
