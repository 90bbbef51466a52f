"""Work on many files, spread over this machine's cores."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

T = TypeVar("T")

_CHUNK = 64
#: Below this many items, starting the workers costs more than they save.
_WORTH_WORKERS = 1000


def map_chunks(
    function: Callable[[Any], T], items: Sequence, *, n_jobs: int = -1, progress: str | None = None
) -> Iterator[T]:
    """Yield ``function(slice of items)`` in order. ``progress`` titles a bar, shown on a terminal."""
    from joblib import Parallel, delayed
    from tqdm import tqdm

    starts = range(0, len(items), _CHUNK)
    # The backend is fixed because the workers of a cluster would not see these files.
    pool = Parallel(n_jobs if len(items) >= _WORTH_WORKERS else 1, backend="loky", return_as="generator")
    results = pool(delayed(function)(items[start : start + _CHUNK]) for start in starts)
    with tqdm(
        total=len(items), desc=progress, disable=None if progress else True, leave=False, delay=0.5
    ) as bar:
        for start, result in zip(starts, results, strict=True):
            bar.update(min(_CHUNK, len(items) - start))
            yield result
