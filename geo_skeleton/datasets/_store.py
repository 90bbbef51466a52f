"""Sequences of one length: in memory for small sets, on disk for large ones."""

import hashlib
import os
import shutil
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from .._cache import cache_folder
from ..errors import InputError
from ..io import StrPath, atomic_write
from ._motions import FileSequences, MotionSet
from ._parallel import map_chunks
from ._resample import resample

#: Of the file's format; it is part of a store's name.
_VERSION = 1
#: Raise it whenever a reader or the resampling changes what a store would hold.
_REVISION = 2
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
    cache_dir: StrPath | None = None,
    n_jobs: int = -1,
    progress: bool = False,
) -> np.ndarray | Store:
    """Resample every sequence, giving float32 of shape (N, num_frames, M, k, m).

    A result over 512 MB, or any with ``on_disk=True``, is written once to ``cache_dir`` (by default
    the user's cache folder) and returned as a ``Store``. Later calls find it there, unless a source
    file, a reader's option or ``num_frames`` has changed, or the store is damaged. Index either
    result with an array of indices to get a batch.
    """
    if not len(data):
        raise InputError(f"{data.name} holds no sequences")
    if not 1 <= num_frames <= _MAX_FRAMES:
        raise InputError(f"the number of frames must be between 1 and {_MAX_FRAMES}, got {num_frames}")
    shape = (len(data), num_frames, *data.sequences[0].shape[1:])
    size = 4 * int(np.prod(shape))
    # Sending arrays to a worker costs about as much as resampling them here.
    n_jobs = n_jobs if isinstance(data.sequences, FileSequences) else 1
    work, title = partial(_resample_all, shape=shape[1:]), "Preparing" if progress else None
    chunks = map_chunks(work, data.sequences, data.names, n_jobs=n_jobs, progress=title)
    if not (size > _IN_MEMORY_BYTES if on_disk is None else on_disk):
        result, done = np.empty(shape, np.float32), 0
        for chunk in chunks:
            result[done : done + len(chunk)] = chunk
            done += len(chunk)
        return result

    folder = cache_folder("prepared") if cache_dir is None else Path(cache_dir)
    path = folder.resolve() / f"v{_VERSION}-{num_frames}-frames-{fingerprint(data.sequences)}.npy"
    seal = path.with_suffix(".seal")
    if not (path.is_file() and seal.is_file() and seal.read_bytes() == _seal_of(path)):
        header, fields = BytesIO(), {"descr": Store.dtype.str, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(header, fields)
        _write_unless_equal(path, chain([header.getvalue()], (chunk.tobytes() for chunk in chunks)), size)
        with suppress(OSError), atomic_write(seal) as scratch:  # a cache that is read-only still serves
            scratch.write_bytes(_seal_of(path))
    return Store(path, shape)


def _seal_of(path: Path) -> bytes:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return f"revision {_REVISION}, CRC-32 {checksum:08x}\n".encode()


def _write_unless_equal(path: Path, blocks: Iterator[bytes], size: int) -> None:
    """A store that no seal vouches for stays only if it is, byte for byte, what its sources give."""
    with path.open("rb") if path.is_file() else BytesIO() as old:
        equal = 0
        for block in blocks:
            if old.read(len(block)) != block:
                blocks = chain([block], blocks)
                break
            equal += len(block)
        else:
            if not old.read(1):
                return
    with atomic_write(path) as scratch:
        if shutil.disk_usage(scratch.parent).free < size:
            raise InputError(
                f"{path.parent}: preparing the data needs {size / 1e9:.1f} GB of free disk space"
            )
        if equal:
            os.truncate(shutil.copyfile(path, scratch), equal)
        with scratch.open("ab") as file:
            file.writelines(blocks)


def _resample_all(sequences: Sequence[np.ndarray], names: Sequence[str], shape: tuple) -> np.ndarray:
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
        raise InputError("float32 cannot hold these coordinates; move the origin nearer, or change units")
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
