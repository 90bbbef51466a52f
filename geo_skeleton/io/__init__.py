"""Readers for landmark and motion files. Nothing here imports torch."""

from ._atomic import atomic_write, remove_partial_writes
from ._indices import read_pairs, read_sliders, read_surface
from ._kinematics import euler_matrices, forward_kinematics
from ._landmarks import LANDMARK_SUFFIXES, read_landmarks
from ._layout import stated_columns
from ._motion import MOTION_SUFFIXES, read_motion
from ._outputs import check_outputs, discard_output, write_output
from ._recording import Motion
from ._records import Landmarks
from ._results_folder import read_results, set_aside, set_aside_results
from ._table import Table, column_key, read_numbers, read_table, write_table
from ._text import StrPath, fold, is_number, quote, read_text, suffix_of, to_numbers
from ._tps_writer import write_tps

__all__ = [
    "LANDMARK_SUFFIXES",
    "MOTION_SUFFIXES",
    "Landmarks",
    "Motion",
    "StrPath",
    "Table",
    "atomic_write",
    "check_outputs",
    "column_key",
    "discard_output",
    "euler_matrices",
    "fold",
    "forward_kinematics",
    "is_number",
    "quote",
    "read_landmarks",
    "read_motion",
    "read_numbers",
    "read_pairs",
    "read_results",
    "read_sliders",
    "read_surface",
    "read_table",
    "read_text",
    "remove_partial_writes",
    "set_aside",
    "set_aside_results",
    "stated_columns",
    "suffix_of",
    "to_numbers",
    "write_output",
    "write_table",
    "write_tps",
]
