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
from ._records import spread_missing
from ._text import quote, read_text, to_matrix

with warnings.catch_warnings(action="ignore", category=PendingDeprecationWarning):  # of bvhio's own imports
    import bvhio

_LAST_HEADER_LINE = re.compile(r"\bFrame[ \t]+Time[ \t]*:.*", re.IGNORECASE)
#: bvhio wants each brace and each statement on a line of its own.
_STATEMENT = re.compile(
    r"[{}]|(?<!\S)(?=(?:ROOT|JOINT|OFFSET|CHANNELS|MOTION|End[ \t]+[Ss]ite|Frames?)\b[\s:{])"
)
_NAME = re.compile(r"^[ \t]*(?:ROOT|JOINT)[ \t]+(\S.*)", re.MULTILINE)


def read_bvh(path: Path, *, whole: bool) -> Motion:
    """The actor's joints, or with ``whole`` also the fixed nodes that the actor hangs from."""
    text = read_text(path)
    end = _LAST_HEADER_LINE.search(text)
    if end is None:
        raise InputError(f"{path}: no 'Frame Time:' line; the file is cut short or is not BVH")
    header = _STATEMENT.sub(r"\n\g<0>\n", text[: end.end()])
    header = re.sub(r"(?i)(Frames|Frame[ \t]+Time)[ \t]*:", lambda match: f"{match[1].title()}: ", header)
    container = _parse_header(path, header)
    joints = [joint for joint, *_ in container.Root.layout()]
    above = {id(child): index for index, joint in enumerate(joints) for child in joint.Children}
    parents = [above.get(id(joint), -1) for joint in joints]
    names = [name.strip() for name in _NAME.findall(header)]  # bvhio cuts names at a space
    width = sum(len(joint.Channels) for joint in joints)
    frames = _frames(path, text[end.end() :].split("\n"), text.count("\n", 0, end.end()) + 1, width)
    if len(frames) != container.FrameCount:
        raise InputError(f"{path}: declares {container.FrameCount} frames, but holds {len(frames)}")

    rest = np.array([list(joint.Offset) for joint in joints])
    if not np.isfinite(rest).all():
        raise InputError(f"{path}: damaged BVH header (an OFFSET is not finite)")
    offsets = np.tile(rest, (len(frames), 1, 1))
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
    motion = Motion(spread_missing(forward_kinematics(parents, offsets, rotations)), names, parents, rate, 1)
    return motion if whole else motion.take_joints(_actor(motion.coordinates, parents, offsets, rest))


def _actor(positions: np.ndarray, parents: list[int], offsets: np.ndarray, rest: np.ndarray) -> list[int]:
    """The joints, less the nodes that stay fixed in the room while the actor travels below them."""
    still = ~(np.abs(positions - positions[0]) > 0).any((0, 2))
    slide = np.fmax.reduce(np.linalg.norm(offsets - rest, axis=-1)) / np.linalg.norm(rest, axis=-1).clip(1e-3)
    below = np.eye(len(parents), dtype=bool)
    for joint in range(len(parents) - 1, 0, -1):
        below[parents[joint]] |= below[joint]
    node = top = 0
    while still[node] and (children := np.flatnonzero(np.equal(parents, node)).tolist()):
        node = max(children, key=lambda child: below[child].sum())
        # A bone that has siblings may stretch a little, as some suits record it.
        if slide[node] > (0.25 if len(children) > 1 else 1e-3) and below[node].sum() > len(parents) / 2:
            top = node
    return np.flatnonzero(below[top] | ~still).tolist()


def _parse_header(path: Path, header: str) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        # bvhio takes a path, and never returns from an early end of file. So it gets a header that is
        # known to be whole, with lines after it on which every state of its parser fails.
        copy = Path(folder, "header.bvh")
        copy.write_bytes(
            (header.replace(",", ".").replace("\xa0", " ") + "\n?" * 4).encode("ascii", "replace")
        )
        try:
            return bvhio.readAsBvh(str(copy), loadKeyFrames=False)
        except SyntaxError as error:
            line = quote(str(error.text).strip())
            raise InputError(f"{path}: damaged BVH header at {line}: {error.msg}") from None
        except (ValueError, IndexError, RecursionError):
            raise InputError(f"{path}: damaged BVH header") from None


def _frames(path: Path, rows: list[str], first_line: int, width: int) -> np.ndarray:
    lines = [line for line, row in enumerate(rows, first_line) if row.strip()]
    if not lines:
        raise InputError(f"{path}: no frames")
    return to_matrix(path, lines, [rows[line - first_line] for line in lines], width)
