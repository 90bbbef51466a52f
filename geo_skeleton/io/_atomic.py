"""Write a file so that a crash or a full disk leaves the old one as it was."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX, _LOCK = ".partial-", ".lock"


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path with the same name, which takes the place of ``path`` if the block succeeds.

    Missing parent folders are made, and what a killed writer left in the folder is removed.
    Close the file before the block ends::

        with atomic_write(folder / "scores.npy") as scratch:
            np.save(scratch, scores)
    """
    from filelock import FileLock

    target = Path(os.path.realpath(path))  # write through a link, not over it
    target.parent.mkdir(parents=True, exist_ok=True)
    remove_partial_writes(target.parent)
    with (
        tempfile.TemporaryDirectory(prefix=_PREFIX, dir=target.parent, ignore_cleanup_errors=True) as folder,
        FileLock(Path(folder, _LOCK)),
    ):
        scratch = Path(folder, Path(path).name)
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        if target.is_file():
            shutil.copymode(target, scratch)
        os.replace(scratch, target)


def remove_partial_writes(folder: Path) -> None:
    """Remove the scratch folders of `atomic_write` in ``folder`` whose writers have died."""
    from filelock import FileLock

    for partial in folder.glob(_PREFIX + "[a-z0-9_]" * 8):
        with suppress(OSError):  # its writer holds the lock, or has just finished
            files = [path for path in partial.iterdir() if path.name != _LOCK]
            # A writer takes the lock before it writes, so a new and empty folder may still be in use.
            if len(files) == 1 or (not files and time.time() - partial.stat().st_mtime > 60):
                with FileLock(partial / _LOCK, timeout=0):
                    pass
                shutil.rmtree(partial)
