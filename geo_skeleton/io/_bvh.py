"""BVH motion capture. bvhio reads the skeleton; the frames are read as one block of numbers."""

import re
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ._kinematics import euler_matrices, forward_kinematics
from ._recording import Motion
from ._text import quote, read_text, to_matrix

with warnings.catch_warnings(action="ignore", category=PendingDeprecationWarning):  # of bvhio's own imports
    import bvhio

_LAST_HEADER_LINE = re.compile(r"^[ \t]*Frame[ \t]+Time:.*", re.MULTILINE)
_NAME = re.compile(r"^[ \t]*(?:ROOT|JOINT)[ \t]+(\S.*)", re.MULTILINE)


def read_bvh(path: Path) -> Motion:
    text = read_text(path)
    end = _LAST_HEADER_LINE.search(text)
    if end is None:
        raise InputError(f"{path}: no 'Frame Time:' line; the file is cut short or is not BVH")
    header = text[: end.end()]
    container = _parse_header(path, header)
    joints, parents = _flatten(container.Root)
    names = [name.strip() for name in _NAME.findall(header)]  # bvhio cuts names at a space
    width = sum(len(joint.Channels) for joint in joints)
    frames = _frames(path, text[end.end() :].split("\n"), header.count("\n") + 1, width)
    if len(frames) != container.FrameCount:
        raise InputError(
            f"{path}: the header declares {container.FrameCount} frames, the file holds {len(frames)}"
        )

    offsets = np.tile([list(joint.Offset) for joint in joints], (len(frames), 1, 1))
    if not np.isfinite(offsets[0]).all():
        raise InputError(f"{path}: damaged BVH header (an OFFSET is not finite)")
    rotations = np.empty((*offsets.shape, 3))
    columns = iter(range(width))
    for index, joint in enumerate(joints):
        axes, turns = "", []
        for channel, column in zip(joint.Channels, columns, strict=False):
            axis, kind = channel[0].lower(), channel[1:].lower()
            if axis not in "xyz" or kind not in ("position", "rotation"):
                raise InputError(f"{path}: joint {quote(joint.Name)} has an unknown channel {quote(channel)}")
            if kind == "position":
                offsets[:, index, "xyz".index(axis)] = frames[:, column]
            else:
                axes += axis
                turns.append(column)
        rotations[:, index] = euler_matrices(axes, frames[:, turns])
    rate = 1 / container.FrameTime if container.FrameTime > 0 else None
    return Motion(forward_kinematics(parents, offsets, rotations), names, parents, rate)


def _parse_header(path: Path, header: str) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        # bvhio takes a path, and never returns from an early end of file. So it gets a header that is
        # known to be whole, with lines after it on which every state of its parser fails.
        copy = Path(folder, "header.bvh")
        copy.write_bytes((header.replace(",", ".") + "\n?" * 4).encode("ascii", "replace"))
        try:
            return bvhio.readAsBvh(str(copy), loadKeyFrames=False)
        except SyntaxError as error:
            raise InputError(
                f"{path}: damaged BVH header at {quote(str(error.text).strip())}: {error.msg}"
            ) from None
        except (ValueError, IndexError, RecursionError):
            raise InputError(f"{path}: damaged BVH header") from None


def _flatten(root: Any) -> tuple[list[Any], list[int]]:
    """The joints in the order of the file, and their parents."""
    joints: list[Any] = []
    parents, pending = [], [(root, -1)]
    while pending:
        joint, parent = pending.pop()
        pending += [(child, len(joints)) for child in reversed(joint.Children)]
        joints.append(joint)
        parents.append(parent)
    return joints, parents


def _frames(path: Path, rows: list[str], first_line: int, width: int) -> np.ndarray:
    lines = [line for line, row in enumerate(rows, first_line) if row.strip()]
    if not lines:
        raise InputError(f"{path}: no frames")
    return to_matrix(path, lines, [rows[line - first_line] for line in lines], width)
