"""C3D motion capture, through ezc3d."""

import math
import os
import re
import struct
import tempfile
from pathlib import Path
from typing import Any

import ezc3d
import numpy as np

from ..errors import InputError
from ._recording import Motion
from ._records import spread_missing

_BLOCK = 512
#: Byte order, and the header byte with the sign of the scale, for Intel, DEC and MIPS files.
_PROCESSORS = {84: ("<", 15), 85: ("<", 13), 86: (">", 12)}
#: Gait models store these among the points, but they are no positions.
_MODEL_OUTPUTS = ("ANGLES", "FORCES", "MOMENTS", "POWERS", "SCALARS", "REACTIONS")
#: The name after its length and the negative number of a group.
_ROTATION_GROUP = re.compile(rb"(?<=[\x08\xf8][\x80-\xff])ROTATION")


def read_c3d(path: Path) -> Motion:
    frames, overflows = _count_frames(path)
    try:
        content = _read_long(path) if overflows else ezc3d.c3d(str(path))
    except (OSError, RuntimeError, ValueError, IndexError, MemoryError) as error:
        raise InputError(f"{path}: damaged C3D file ({' '.join(str(error).split())})") from None
    points = content["data"]["points"][:3, :, : frames if overflows else None].transpose(2, 1, 0)
    if len(points) < frames - 1:  # writers disagree on whether the first frame is 0 or 1
        raise InputError(f"{path}: only {len(points):,} of its {frames:,} frames can be read")
    group = content["parameters"]["POINT"]

    def listed(name: str) -> list[str]:
        """A list of labels, which goes on in NAME2, NAME3, ... past 255 entries."""
        keys = [name, *(f"{name}{part}" for part in range(2, points.shape[1] // 255 + 2))]
        return [str(label).strip() for key in keys if key in group for label in group[key]["value"]]

    labels = listed("LABELS")
    labels += [f"point {index + 1}" for index in range(len(labels), points.shape[1])]
    outputs = {label for name in _MODEL_OUTPUTS for label in listed(name)}
    markers = [index for index in range(points.shape[1]) if labels[index] not in outputs]
    if not markers or not len(points):
        raise InputError(f"{path}: no marker positions")
    coordinates = spread_missing(np.ascontiguousarray(points[:, markers]))
    rate = float(content["header"]["points"]["frame_rate"])
    # Y_SCREEN names the axis that points up on a screen. Laboratories have z up by custom.
    up_axis = {"X": 0, "Y": 1}.get("".join(listed("Y_SCREEN")).upper().lstrip("+-"), 2)
    return Motion(
        coordinates, [labels[index] for index in markers], None, rate if rate > 0 else None, up_axis
    )


def _read_long(path: Path) -> Any:
    """ezc3d reads past the header's last count only where there is no ROTATION group, so hide that."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, path.name).write_bytes(_ROTATION_GROUP.sub(b"NOTATION", path.read_bytes(), 1))
        return ezc3d.c3d(str(Path(folder, path.name)))


def _count_frames(path: Path) -> tuple[int, bool]:
    """The number of frames, and whether it overflows the header's 16 bits.

    The counts are held against the file's size: ezc3d allocates what they claim, and hides a lost tail.
    """
    with path.open("rb") as file:
        header = file.read(_BLOCK)
        if len(header) < _BLOCK or header[0] == 0 or header[1] != 0x50:
            raise InputError(f"{path}: not a C3D file")
        file.seek((header[0] - 1) * _BLOCK)
        section = file.read(256 * _BLOCK)
        file.seek(-_BLOCK, os.SEEK_END)
        padding = _BLOCK - len(file.read().rstrip(b"\0"))
    if len(section) < 4 or section[3] not in _PROCESSORS:
        raise InputError(f"{path}: damaged C3D file (no parameter section)")
    order, sign = _PROCESSORS[section[3]]
    try:
        values = _parameters(section, order)
    except (ValueError, IndexError, struct.error):
        raise InputError(f"{path}: damaged C3D file (a parameter overruns its place)") from None
    points, analogs, first, last, start = struct.unpack_from(f"{order}2x4H6xH", header)
    frames, size = last - first + 1, path.stat().st_size - (start - 1) * _BLOCK
    stride = (4 * points + analogs) * (4 if header[sign] & 0x80 else 2)
    held = math.ceil((size - padding) / max(stride, 1))
    rotations = any(values.get((b"ROTATION", b"USED"), b""))  # they follow the points
    overflows = held > frames and (last == 0xFFFF or (held > frames + 0xFFFF and not rotations))
    if overflows and rotations:
        raise InputError(f"{path}: frames past 65,535 cannot be told from its rotations; export it in parts")
    if last == 0xFFFF and len(end := values.get((b"TRIAL", b"ACTUAL_END_FIELD"), b"")) == 4:
        frames = max(frames, int(np.frombuffer(end, f"{order}u2") @ [1, 2**16]) - first + 1)
    if size < frames * stride:
        raise InputError(f"{path}: cut short of the {frames:,} frames of {points} points that it declares")
    if values.get((b"POINT", b"USED"), header[2:4])[:2] != header[2:4]:
        raise InputError(f"{path}: damaged C3D file (the header and POINT:USED count the points differently)")
    return max(frames, held * overflows), overflows


def _parameters(section: bytes, order: str) -> dict[tuple[bytes, bytes], bytes]:
    """The raw values by group and name. Raises ValueError where one claims more bytes than it has."""
    groups, values, start = {}, {}, 4
    while start < len(section) and section[start]:
        length, group = struct.unpack_from("bb", section, start)
        link = start + 2 + abs(length)
        name, (step,) = section[start + 2 : link].upper(), struct.unpack_from(f"{order}H", section, link)
        start = link + step if step else len(section)
        end = link + 2
        if group < 0:
            groups[-group] = name
        else:
            kind, rank = struct.unpack_from("bB", section, end)
            data = end + 2 + rank
            sizes = section[end + 2 : data]
            if kind not in (-1, 1, 2, 4) or rank > 7 or math.prod(filter(None, sizes)) > len(section):
                raise ValueError(name)
            end = data + abs(kind) * math.prod(sizes)
            values[group, name] = section[data:end]
        if end >= start or end + 1 + section[end] > start:  # the last byte counts a description
            raise ValueError(name)
    return {(groups.get(group, b""), name): value for (group, name), value in values.items()}
