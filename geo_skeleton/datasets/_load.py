"""Recognise a layout and hand it to its reader."""

import os
from pathlib import Path

import numpy as np

from ..errors import InputError
from . import _msr, _ui_prmd
from ._files import walk
from ._motions import MotionSet
from ._synthetic import synthetic_exercises


def load(
    path: str | os.PathLike | None = None,
    *,
    selection: str | os.PathLike | None = None,
    progress: bool = False,
) -> MotionSet:
    """Load a data set, recognising its layout. With no path, the synthetic exercises."""
    if path is None:
        return synthetic_exercises()
    path = Path(path)
    files = walk(path)
    if any(_ui_prmd.NAME.fullmatch(file.name) for file in files):
        return _ui_prmd.load(path, files, selection=Path(selection) if selection else None, progress=progress)
    if any(_msr.NAME.fullmatch(file.name) for file in files):
        return _msr.load(path, files)
    raise InputError(f"{path}: no known layout")


def read_recording(path: str | os.PathLike) -> np.ndarray:
    """One recording of any known layout, as (T, M, k, m)."""
    path = Path(path)
    for layout in (_ui_prmd, _msr):
        if layout.NAME.fullmatch(path.name):
            return layout.read(path)
    raise InputError(f"{path}: no known layout")
