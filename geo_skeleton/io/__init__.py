"""Readers for landmark and motion files. Nothing here imports torch."""

from .atomic import atomic_write
from .table import Table, read_numbers, read_table, write_table
from .text import read_text

__all__ = ["Table", "atomic_write", "read_numbers", "read_table", "read_text", "write_table"]
