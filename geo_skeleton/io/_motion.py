"""One recording from a file of any known format."""

from collections.abc import Sequence
from pathlib import Path

from ..errors import InputError
from ._layout import stated_columns
from ._motion_table import read_motion_table
from ._recording import Motion
from ._table import TABLE_SUFFIXES
from ._text import StrPath, suffix_of

MOTION_SUFFIXES = (".bvh", ".c3d", *TABLE_SUFFIXES)


def read_motion(
    path: StrPath,
    *,
    columns: str | None = None,
    ambient_dim: int | None = None,
    joint_names: Sequence[str] | None = None,
) -> Motion:
    """Read joint positions from a BVH file, a C3D file or a table with a frame a row.

    Args:
        path: The file. BVH and C3D need the ``motion`` extra.
        columns: The layout, such as ``"x,y,confidence"``, of a table that does not name its axes.
        ambient_dim: 2 or 3, short for the columns ``"x,y"`` or ``"x,y,z"``.
        joint_names: The joints to return, in order, matched as by `Motion.find_joints`.

    Raises:
        InputError: The file is damaged or ambiguous.
    """
    path, suffix, columns = Path(path), suffix_of(path), stated_columns(columns, ambient_dim)
    if not path.is_file():
        raise InputError(f"{path}: {'a folder, not one recording' if path.is_dir() else 'no such file'}")
    if suffix not in MOTION_SUFFIXES:
        raise InputError(f"{path}: not a motion file; the known suffixes are {', '.join(MOTION_SUFFIXES)}")
    try:
        if suffix == ".bvh":
            from ._bvh import read_bvh

            motion = read_bvh(path, whole=bool(joint_names))
        elif suffix == ".c3d":
            from ._c3d import read_c3d

            motion = read_c3d(path)
        else:
            motion = read_motion_table(path, columns)
    except ModuleNotFoundError as error:
        raise InputError(f"{path}: it needs {error.name}; pip install '.[motion]' in the checkout") from None
    return motion.take_joints(motion.find_joints(joint_names, path), joint_names) if joint_names else motion
