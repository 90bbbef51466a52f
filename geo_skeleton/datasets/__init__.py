"""Skeletons, data sets and their evaluation protocols. Importing it loads NumPy only."""

from ._load import load, read_recording
from ._motions import MotionSet
from ._protocols import Settings, Split, paper_settings, protocols, splits
from ._resample import has_shape, resample
from ._skeletons import FPHA, MSR_ACTION3D, NTU, UI_PRMD, Skeleton
from ._store import Store, prepare
from ._synthetic import synthetic_exercises, synthetic_gestures

__all__ = [
    "FPHA",
    "MSR_ACTION3D",
    "NTU",
    "UI_PRMD",
    "MotionSet",
    "Settings",
    "Skeleton",
    "Split",
    "Store",
    "has_shape",
    "load",
    "paper_settings",
    "prepare",
    "protocols",
    "read_recording",
    "resample",
    "splits",
    "synthetic_exercises",
    "synthetic_gestures",
]
