"""Write a file so that a crash or a full disk leaves the old one as it was."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path with the same name, which takes the place of ``path`` if the block succeeds.

    Missing parent folders are made. Close the file before the block ends::

        with atomic_write(folder / "scores.npy") as scratch:
            np.save(scratch, scores)
    """
    name = Path(path).name
    target = Path(os.path.realpath(path))  # write through a link, not over it
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=target.parent) as folder:
        scratch = Path(folder, name)
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        if target.is_file():
            shutil.copymode(target, scratch)
        os.replace(scratch, target)
