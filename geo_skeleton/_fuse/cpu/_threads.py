"""A stretch of work on one thread."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

# The count is the process's, so overlapping callers would restore each other's limit.
_turn = threading.RLock()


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
