"""Numba, for the scalar loops that a formula cannot express."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any


def loop_kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """``numba.njit`` without the GIL, and cached on disk wherever that can be written."""

    import numba

    def decorate(function: Callable[..., Any]) -> Any:
        kernel = numba.njit(nogil=True, **options)(function)
        with suppress(RuntimeError):  # `cache=True` would fail the import of a read-only installation
            kernel.enable_caching()
        return kernel

    return decorate
