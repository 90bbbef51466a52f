"""Locks and a pool of threads that survive a fork, and a stretch of work on one thread."""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch

_at_fork = getattr(os, "register_at_fork", lambda **hooks: None)  # Windows has no fork
# The count is the process's, so overlapping callers would restore each other's limit.
_turn = threading.RLock()
_at_fork(after_in_child=lambda: globals().update(_turn=threading.RLock()))


@cache
def finish_before_forks(lock: Any) -> Any:
    """Have a fork wait for the lock. Its holder would not exist in the child, to finish and release it."""
    _at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)
    return lock


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count(), "geo-skeleton")


_at_fork(after_in_child=_pool.cache_clear)


def run_together(share: Callable[[], None], threads: int) -> None:
    """Call `share` here and on other threads. Each call must take work until none is left."""
    helpers = []
    try:
        for _ in range(threads - 1):
            helpers.append(_pool().submit(share))
        share()
    finally:  # even if interrupted, since the caller owns the memory that they write to
        wait([helper for helper in helpers if not helper.cancel()])


@contextmanager
def one_thread() -> Iterator[None]:
    """Kernels, torch and its BLAS use one thread inside. Callers on several threads take turns."""
    with _turn:
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            yield
        finally:
            torch.set_num_threads(threads)
