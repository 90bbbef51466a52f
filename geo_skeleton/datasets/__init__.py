"""Skeletons, data sets and their evaluation protocols. Importing it does not load torch."""

from ._load import load
from ._motions import MotionSet
from ._own import from_sequences
from ._protocols import Settings, Split, paper_settings, protocols, splits
from ._readers.ntu_rgbd import NTU_HAND_ACTIONS
from ._readers.recording import read_recording
from ._resample import has_shape, resample
from ._skeletons import FPHA, MSR_ACTION3D, NTU, UI_PRMD, Skeleton
from ._store import Store, fingerprint, prepare
from ._synthetic import synthetic_exercises, synthetic_gestures

__all__ = [
    "FPHA",
    "MSR_ACTION3D",
    "NTU",
    "NTU_HAND_ACTIONS",
    "UI_PRMD",
    "MotionSet",
    "Settings",
    "Skeleton",
    "Split",
    "Store",
    "fingerprint",
    "from_sequences",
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
