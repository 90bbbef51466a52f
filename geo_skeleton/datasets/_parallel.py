"""Work on many files, spread over this machine's cores."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")

_CHUNK = 64
#: Below this many items, starting the workers costs more than they save.
_WORTH_WORKERS = 1000


def map_chunks(
    function: Callable[..., T], *columns: Sequence, n_jobs: int = -1, progress: str | None = None
) -> Iterator[T]:
    """Yield ``function(a slice of each column)`` in order. ``progress`` titles a bar, shown on a terminal."""
    from joblib import Parallel, delayed
    from tqdm import tqdm

    count = len(columns[0])
    starts = range(0, count, _CHUNK)
    # The backend is fixed because the workers of a cluster would not see these files.
    pool = Parallel(n_jobs if count >= _WORTH_WORKERS else 1, backend="loky", return_as="generator")
    results = pool(delayed(function)(*(column[at : at + _CHUNK] for column in columns)) for at in starts)
    with tqdm(total=count, desc=progress, disable=None if progress else True, leave=False, delay=0.5) as bar:
        for start, result in zip(starts, results, strict=True):
            bar.update(min(_CHUNK, count - start))
            yield result
