"""C3D motion capture, through ezc3d."""

import math
import struct
from pathlib import Path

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


def read_c3d(path: Path) -> Motion:
    frames = _checked_frames(path)
    try:
        content = ezc3d.c3d(str(path))
    except (OSError, RuntimeError, ValueError, IndexError, MemoryError) as error:
        raise InputError(f"{path}: damaged C3D file ({' '.join(str(error).split())})") from None
    points = content["data"]["points"][:3].transpose(2, 1, 0)
    if len(points) < frames - 1:  # writers disagree on whether the first frame is 0 or 1
        raise InputError(
            f"{path}: damaged C3D file (the header has {frames} frames, POINT:FRAMES {len(points)})"
        )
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
    return Motion(coordinates, [labels[index] for index in markers], None, rate if rate > 0 else None)


def _checked_frames(path: Path) -> int:
    """Hold the file's counts against its size: ezc3d allocates what they claim, and hides a lost tail."""
    with path.open("rb") as file:
        header = file.read(_BLOCK)
        if len(header) < _BLOCK or header[0] == 0 or header[1] != 0x50:
            raise InputError(f"{path}: not a C3D file")
        file.seek((header[0] - 1) * _BLOCK)
        section = file.read(256 * _BLOCK)
    if len(section) < 4 or section[3] not in _PROCESSORS:
        raise InputError(f"{path}: damaged C3D file (no parameter section)")
    order, sign = _PROCESSORS[section[3]]
    points, analogs, first, last, start = struct.unpack_from(f"{order}2x4H6xH", header)
    frames = last - first + 1
    size = (start - 1) * _BLOCK + frames * (4 * points + analogs) * (4 if header[sign] & 0x80 else 2)
    if path.stat().st_size < size:
        raise InputError(
            f"{path}: the header declares {frames} frames of {points} points, {size:,} bytes, "
            f"but the file has {path.stat().st_size:,}"
        )
    try:
        values = _parameters(section, order)
    except (ValueError, IndexError, struct.error):
        raise InputError(f"{path}: damaged C3D file (a parameter overruns its place)") from None
    used = values.get((b"POINT", b"USED"))
    if used is not None and used[:2] != struct.pack(f"{order}H", points):
        raise InputError(
            f"{path}: damaged C3D file (the header and POINT:USED differ in their count of points)"
        )
    return frames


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
