"""The one folder for what can be made again: kernels, prepared data sets and a sweep's runs."""

import os
from pathlib import Path


def cache_folder(name: str = "") -> Path:
    """The folder ``name`` under ``GEO_SKELETON_CACHE``, or else under the user's cache. It may not exist."""
    from platformdirs import user_cache_path

    return Path(os.environ.get("GEO_SKELETON_CACHE") or user_cache_path("geo-skeleton"), name)
