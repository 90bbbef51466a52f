"""One recording from a file of any known format."""

from pathlib import Path

from ..errors import InputError
from ._layout import stated_columns
from ._motion_table import read_motion_table
from ._recording import Motion
from ._table import TABLE_SUFFIXES
from ._text import StrPath, suffix_of

MOTION_SUFFIXES = (".bvh", ".c3d", *TABLE_SUFFIXES)


def read_motion(path: StrPath, *, columns: str | None = None, ambient_dim: int | None = None) -> Motion:
    """Read joint positions from a BVH file, a C3D file or a table with a frame a row.

    Args:
        path: The file. BVH and C3D need the ``motion`` extra.
        columns: What each joint's columns hold, such as ``"x,y,confidence"``, in a table that does not say.
        ambient_dim: 2 or 3, short for the columns ``"x,y"`` or ``"x,y,z"``.

    Raises:
        InputError: The file is damaged or ambiguous.
    """
    path, suffix = Path(path), suffix_of(path)
    if not path.is_file():
        raise InputError(f"{path}: {'a folder, not one recording' if path.is_dir() else 'no such file'}")
    if suffix in TABLE_SUFFIXES:
        return read_motion_table(path, stated_columns(columns, ambient_dim))
    try:
        if suffix == ".bvh":
            from ._bvh import read_bvh

            return read_bvh(path)
        if suffix == ".c3d":
            from ._c3d import read_c3d

            return read_c3d(path)
    except ModuleNotFoundError as error:
        raise InputError(
            f"{path}: reading it needs {error.name}; pip install '.[motion]' in the checkout"
        ) from None
    raise InputError(f"{path}: not a motion file; the known suffixes are {', '.join(MOTION_SUFFIXES)}")
