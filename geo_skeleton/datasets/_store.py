"""Sequences of one length: in memory for small sets, on disk for large ones."""

import hashlib
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .._cache import cache_folder
from ..errors import InputError
from ..io import atomic_write
from ._motions import FileSequences, MotionSet
from ._parallel import map_chunks
from ._resample import resample

#: Raise it whenever a reader or the resampling changes what a store would hold.
_VERSION = 1
_IN_MEMORY_BYTES = 2**29
_MAX_FRAMES = 100_000


@dataclass(frozen=True)
class Store:
    """A read-only float32 array in a ``.npy`` file. Indexing it returns a NumPy array.

    The file is mapped for one read at a time, so a pass over it keeps no pages resident.
    It pickles as its path.
    """

    path: Path
    shape: tuple[int, ...]
    dtype = np.dtype(np.float32)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> np.ndarray:
        offset = self.path.stat().st_size - self.dtype.itemsize * int(np.prod(self.shape))
        return np.array(np.memmap(self.path, self.dtype, "r", offset, self.shape)[index])


def prepare(
    data: MotionSet,
    num_frames: int,
    *,
    on_disk: bool | None = None,
    cache_dir: str | os.PathLike | None = None,
    n_jobs: int = -1,
    progress: bool = False,
) -> np.ndarray | Store:
    """Resample every sequence, giving float32 of shape (N, num_frames, M, k, m).

    A result over 512 MB, or any with ``on_disk=True``, is written once to ``cache_dir`` (by default
    the user's cache folder) and returned as a ``Store``. Later calls find it there, unless a source
    file, a reader's option or ``num_frames`` has changed. Index either result with an array of
    indices to get a batch.
    """
    if not len(data):
        raise InputError(f"{data.name} holds no sequences")
    if not 1 <= num_frames <= _MAX_FRAMES:
        raise InputError(f"the number of frames must be between 1 and {_MAX_FRAMES}, got {num_frames}")
    shape = (len(data), num_frames, *data.sequences[0].shape[1:])
    size = 4 * int(np.prod(shape))
    chunks = map_chunks(
        partial(_resample_all, shape=shape[1:]),
        _Named(data.sequences, data.names),
        # Sending arrays to a worker costs about as much as resampling them here.
        n_jobs=n_jobs if isinstance(data.sequences, FileSequences) else 1,
        progress="Preparing" if progress else None,
    )
    if not (size > _IN_MEMORY_BYTES if on_disk is None else on_disk):
        result, done = np.empty(shape, np.float32), 0
        for chunk in chunks:
            result[done : done + len(chunk)] = chunk
            done += len(chunk)
        return result

    folder = cache_folder("prepared") if cache_dir is None else Path(cache_dir)
    path = folder.resolve() / f"v{_VERSION}-{num_frames}-frames-{fingerprint(data.sequences)}.npy"
    if not _is_whole(path, shape):
        folder.mkdir(parents=True, exist_ok=True)
        if shutil.disk_usage(folder).free < size:
            raise InputError(f"{folder}: preparing {data.name} needs {size / 1e9:.1f} GB of free disk space")
        with atomic_write(path) as scratch, scratch.open("wb") as file:
            header = {"descr": Store.dtype.str, "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(file, header)
            for chunk in chunks:
                chunk.tofile(file)
    return Store(path, shape)


@dataclass(frozen=True)
class _Named(Sequence):
    sequences: Sequence[np.ndarray]
    names: Sequence[str]

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, index: Any) -> Any:
        return self.sequences[index], self.names[index]


def _resample_all(chunk: tuple[Sequence[np.ndarray], Sequence[str]], shape: tuple[int, ...]) -> np.ndarray:
    sequences, names = chunk
    result = np.empty((len(names), *shape), np.float32)
    for row, sequence, name in zip(result, sequences, names, strict=True):
        if sequence.shape[1:] != shape[1:]:
            raise InputError(f"{name}: frames of shape {sequence.shape[1:]}, but the first has {shape[1:]}")
        try:
            row[...] = _narrow(resample(sequence, shape[0]))
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
    return result


def _narrow(sequence: np.ndarray) -> np.ndarray:
    """As float32, unless that would blur the skeleton."""
    if sequence.dtype == np.float32:
        return sequence
    with np.errstate(over="ignore"):
        result = sequence.astype(np.float32)
    if np.abs(result - sequence).max() > 1e-4 * np.abs(np.diff(sequence, axis=-2)).max():
        raise InputError(
            "float32 cannot hold these coordinates; move the origin near the skeleton, or change units"
        )
    return result


def fingerprint(sequences: Sequence[np.ndarray]) -> str:
    """A digest of the arrays or, for those read on demand, of their files' names, sizes and dates."""
    digest = hashlib.sha256()
    if isinstance(sequences, FileSequences):
        digest.update(repr(sequences.reader_id).encode())
        for path, *rest in sequences.sources:
            status = path.stat()
            digest.update(repr((os.path.abspath(path), status.st_size, status.st_mtime_ns, rest)).encode())
    else:
        for sequence in sequences:
            digest.update(repr((sequence.shape, sequence.dtype)).encode())
            digest.update(np.ascontiguousarray(sequence).data)
    return digest.hexdigest()[:24]


def _is_whole(path: Path, shape: tuple[int, ...]) -> bool:
    try:
        return np.load(path, mmap_mode="r").shape == shape
    except (OSError, ValueError, EOFError):
        return False
