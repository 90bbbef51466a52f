"""Write results among the user's files without replacing one of theirs.

A hidden ledger in the folder holds the SHA-256 of each file that we wrote there. A file that is not in
it, such as one of ours that was edited since, is the user's.
"""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import InputError
from ._atomic import atomic_write
from ._text import StrPath

_LEDGER = ".geo-skeleton-outputs-1"


def _entry(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest().encode() + b"\n"


def _ours(path: Path) -> bool:
    ledger = path.parent / _LEDGER
    return path.is_file() and ledger.is_file() and _entry(path) in ledger.read_bytes()


def check_outputs(*paths: StrPath) -> None:
    """Raise an `InputError` if `write_output` would refuse one of these paths. Call it before long work."""
    for path in map(Path, paths):
        if path.exists() and not _ours(path):
            raise InputError(
                f"{path} exists, and geo-skeleton did not write it as a result, or it was edited since: "
                "move it away, or choose another place for the results"
            )
        if not (parent := next(folder for folder in path.absolute().parents if folder.exists())).is_dir():
            raise InputError(f"{parent} is a file, so it cannot hold {path.name}")


@contextmanager
def write_output(path: StrPath) -> Iterator[Path]:
    """As `atomic_write`, but an existing file is replaced only if this function wrote it, byte for byte."""
    check_outputs(path)
    with atomic_write(path) as scratch:
        yield scratch
        check_outputs(path)
        with Path(path).with_name(_LEDGER).open("ab") as ledger:
            ledger.write(_entry(scratch))


def discard_output(path: StrPath) -> None:
    """Delete a result that has gone stale, if `write_output` wrote it. Any other file stays."""
    if _ours(Path(path)):
        Path(path).unlink()
