"""C3D motion capture, through ezc3d."""

import struct
from pathlib import Path

import ezc3d
import numpy as np

from ..errors import InputError
from .records import Motion, spread_missing

_BLOCK = 512
#: Byte order, and the header byte with the sign of the scale, for Intel, DEC and MIPS files.
_PROCESSORS = {84: ("<", 15), 85: ("<", 13), 86: (">", 12)}
#: Gait models store these among the points, but they are no positions.
_MODEL_OUTPUTS = ("ANGLES", "FORCES", "MOMENTS", "POWERS", "SCALARS", "REACTIONS")


def read_c3d(path: Path) -> Motion:
    _require_whole(path)
    try:
        content = ezc3d.c3d(str(path))
    except (OSError, RuntimeError, ValueError, IndexError, MemoryError) as error:
        raise InputError(f"{path}: damaged C3D file ({' '.join(str(error).split())})") from None
    points = content["data"]["points"][:3].transpose(2, 1, 0)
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


def _require_whole(path: Path) -> None:
    """Hold the header's counts against the size of the file: ezc3d trusts them, and hides a lost tail."""
    with path.open("rb") as file:
        header = file.read(_BLOCK)
        if len(header) < _BLOCK or header[0] == 0 or header[1] != 0x50:
            raise InputError(f"{path}: not a C3D file")
        file.seek((header[0] - 1) * _BLOCK + 3)
        processor = int.from_bytes(file.read(1))
    if processor not in _PROCESSORS:
        raise InputError(f"{path}: damaged C3D file (no parameter section)")
    order, sign = _PROCESSORS[processor]
    points, analogs, first, last, start = struct.unpack_from(f"{order}2x4H6xH", header)
    frames = last - first + 1
    size = (start - 1) * _BLOCK + frames * (4 * points + analogs) * (4 if header[sign] & 0x80 else 2)
    if path.stat().st_size < size:
        raise InputError(
            f"{path}: the header declares {frames} frames of {points} points, {size:,} bytes, "
            f"but the file has {path.stat().st_size:,}"
        )
