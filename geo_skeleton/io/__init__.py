"""Readers for landmark and motion files. Nothing here imports torch."""

from .atomic import atomic_write
from .kinematics import euler_matrices, forward_kinematics
from .landmarks import LANDMARK_SUFFIXES, read_landmarks
from .motion import MOTION_SUFFIXES, read_motion
from .records import Landmarks, Motion
from .table import Table, read_numbers, read_table, write_table
from .text import read_text

__all__ = [
    "LANDMARK_SUFFIXES",
    "MOTION_SUFFIXES",
    "Landmarks",
    "Motion",
    "Table",
    "atomic_write",
    "euler_matrices",
    "forward_kinematics",
    "read_landmarks",
    "read_motion",
    "read_numbers",
    "read_table",
    "read_text",
    "write_table",
]
