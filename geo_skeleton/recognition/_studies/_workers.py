"""One run of a sweep, in whichever process gets it."""

import itertools
import platform
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import numpy as np
import torch
from filelock import FileLock, Timeout
from scipy.spatial.transform import Rotation

from ..._cache import cache_folder
from ..._fuse import one_thread
from ...datasets import MotionSet
from ...errors import InputError, check_choice
from .._training import Classifier, Examples, finish

VIEWS = ("upright", "turned", "rotated")
_CHUNK = 256


def view_logits(
    classifier: Classifier, data: MotionSet, rows: np.ndarray, view: str = "upright"
) -> np.ndarray:
    """Logits of these recordings as they are, each "turned" about the up axis, or each "rotated" in SO(3).

    The rotations are uniformly random, and every classifier meets the same ones.
    """
    check_choice("view", view, VIEWS)
    if classifier.task.ambient_dim != 3:
        raise InputError("the views are for skeletons in 3D")
    rng, rows = np.random.default_rng(0), np.asarray(rows)
    if view == "rotated":
        turns = Rotation.random(len(rows), rng)
    else:
        angles = rng.uniform(-np.pi, np.pi, (len(rows), 1)) * (view == "turned")
        turns = Rotation.from_rotvec(angles * np.eye(3)[data.skeleton.up_axis])
    pairs = list(zip(rows.tolist(), turns.as_matrix(), strict=True))
    chunks = (pairs[start : start + _CHUNK] for start in range(0, len(pairs), _CHUNK))
    return np.concatenate(
        [classifier.logits(data.sequences[row] @ turn for row, turn in chunk) for chunk in chunks]
    )


class Job(NamedTuple):
    key: str
    run: Classifier
    examples: Examples
    #: Rows of the examples' inputs or, for a view that turns them, the recordings themselves.
    test: np.ndarray | MotionSet
    view: str
    checkpoint: Path | None
    device: str


def train_and_test(job: Job) -> tuple[str, np.ndarray]:
    device = f"cuda:{_slot()[0] % torch.cuda.device_count()}" if job.device == "cuda" else job.device
    # Dropout draws from one generator a process, so the threads of a Dask worker must also take turns.
    with one_thread():
        model = finish(job.run, job.examples, job.checkpoint, device, progress=False)
        if isinstance(job.test, MotionSet):
            return job.key, view_logits(model, job.test, np.arange(len(job.test)), job.view)
        return job.key, model.logits_of(job.examples.inputs, job.test)


@cache
def _slot() -> tuple[int, Any]:
    """The lowest number that no other worker on this machine has, and the lock that keeps it."""
    for slot in itertools.count():
        lock = FileLock(cache_folder("workers") / f"{platform.node()}-{slot}", timeout=0, thread_local=False)
        with suppress(Timeout):
            lock.acquire()
            break
    return slot, lock


def count_jobs(n_jobs: int, device: str) -> int:
    """Unless a number is asked for, this machine runs one job on each GPU."""
    local = isinstance(joblib.parallel.get_active_backend()[0], joblib.parallel.LokyBackend)
    if n_jobs > 0 or not local or device == "cpu":
        return n_jobs
    return torch.cuda.device_count() if device == "cuda" else 1


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    if address is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("a scheduler needs Dask: pip install '.[cluster]' in the checkout") from None
    with Client(address), joblib.parallel_config(backend="dask"):
        yield
