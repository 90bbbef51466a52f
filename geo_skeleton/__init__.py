"""Kendall shape space for geoopt and geomstats."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .manifolds import (
        KendallShapeSpace,
        PreShapeSpace,
        SizeAndShapeSpace,
        SpecialOrthogonal,
        pole_ladder,
        schild_ladder,
    )
    from .statistics import frechet_mean

__all__ = [
    "KendallShapeSpace",
    "PreShapeSpace",
    "SizeAndShapeSpace",
    "SpecialOrthogonal",
    "frechet_mean",
    "pole_ladder",
    "schild_ladder",
]


def __getattr__(name: str) -> object:
    # Names load on first use, so that the command line can answer without importing torch.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = getattr(import_module(".statistics" if name == "frechet_mean" else ".manifolds", __name__), name)
    globals()[name] = value
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
