"""Numba, for the scalar loops that a formula cannot express."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ..._cache import cache_folder
from ._threads import finish_before_forks


def loop_kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """``numba.njit`` without the GIL, and kept in our cache folder if that can be written."""
    from numba import config, njit
    from numba.core.compiler_lock import global_compiler_lock

    finish_before_forks(global_compiler_lock)
    folder = str(cache_folder("loops").absolute())
    ours = {"CACHE_DIR": folder, "CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator"}

    def decorate(function: Callable[..., Any]) -> Any:
        kernel = njit(nogil=True, **options)(function)
        # Numba reads these settings here only, so other code keeps its own.
        theirs = {name: getattr(config, name) for name in ours}
        vars(config).update(ours)
        with suppress(RuntimeError):  # the folder cannot be written
            kernel.enable_caching()
        vars(config).update(theirs)
        return kernel

    return decorate
