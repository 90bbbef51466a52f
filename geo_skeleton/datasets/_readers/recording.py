"""One recording, of any known layout."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ... import io
from ...errors import InputError
from ...io import quote, suffix_of
from .._motions import checked
from .._skeletons import FPHA, MSR_ACTION3D, NTU, UI_PRMD, Skeleton
from . import fpha, kimore, msr, npz, ntu_rgbd, ui_prmd
from .files import report_left_out
from .kinect import read_one_body


class Recording(NamedTuple):
    """A file as read, not yet checked."""

    path: Path
    sequence: np.ndarray
    skeleton: Skeleton | None
    joint_names: list[str] | None = None

    def pick(self, names: Sequence[str] | None) -> np.ndarray:
        """The sequence with these joints in this order, where the file names its own."""
        if names is None or self.joint_names is None or self.joint_names == list(names):
            return self.sequence
        own = [name.casefold() for name in self.joint_names]
        for name in names:
            if (count := own.count(name.casefold())) != 1:
                raise InputError(f"{self.path}: expected one joint named {quote(name)}, found {count}")
        return self.sequence[..., [own.index(name.casefold()) for name in names], :]


_LAYOUTS = ((ui_prmd, UI_PRMD), (msr, MSR_ACTION3D), (kimore, NTU), (fpha, FPHA))
#: A longer second axis holds frames, so the array is a stack of sequences.
_MAX_BODIES = 8


def is_recording(path: Path) -> bool:
    known = suffix_of(path) in (*io.MOTION_SUFFIXES, ".skeleton", ".npy", ".npz")
    return known or any(layout.NAME.fullmatch(path.name) for layout, _ in _LAYOUTS)


def check_second_body(second_body: str | None) -> None:
    if second_body not in (None, "zeros", "copy"):
        raise InputError(f"second_body must be 'zeros' or 'copy', got {second_body!r}")


def read(path: Path, second_body: str | None = None, columns: str | None = None) -> Recording:
    if not path.is_file():
        raise InputError(f"{path}: {'a folder, not a recording' if path.is_dir() else 'no such file'}")
    for layout, skeleton in _LAYOUTS:
        if layout.NAME.fullmatch(path.name):
            return Recording(path, layout.read(path), skeleton)
    if suffix_of(path) == ".skeleton":
        two = second_body or ntu_rgbd.NAME.fullmatch(path.name)
        return Recording(
            path, ntu_rgbd.read(path, second_body or "zeros") if two else read_one_body(path), NTU
        )
    if suffix_of(path) in (".npy", ".npz"):
        arrays = [array for array in npz.read_arrays(path).values() if array.ndim >= 3]
        if len(arrays) != 1:
            raise InputError(f"{path}: expected one array (frames, joints, coordinates), found {len(arrays)}")
        if arrays[0].ndim == 4 and arrays[0].shape[1] > _MAX_BODIES:
            raise InputError(f"{path}: an array of shape {arrays[0].shape} is a set, not one recording")
        return Recording(path, checked(path, arrays[0]), None)
    motion = io.read_motion(path, columns=columns)
    parents = (-1,) * motion.coordinates.shape[-2] if motion.parents is None else tuple(motion.parents)
    # C3D comes from laboratories, where z is up by custom.
    skeleton = Skeleton("recordings", parents, up_axis=2 if suffix_of(path) == ".c3d" else 1)
    return Recording(path, motion.bodies, skeleton, motion.names)


def common_joints(
    recordings: Sequence[Recording],
) -> tuple[list[np.ndarray], Skeleton | None, list[str] | None]:
    """The sequences with their joints in one order, less the named markers that one of them never sees."""
    first = next((recording for recording in recordings if recording.joint_names), recordings[0])
    names, skeleton, count = first.joint_names, first.skeleton, first.sequence.shape[2]
    seen = np.ones(count, bool)
    sequences = []
    for recording in recordings:
        if (own := recording.sequence.shape[2]) != count:
            raise InputError(f"{recording.path}: {own} joints, but {first.path.name} has {count}")
        sequences.append(recording.pick(names))
        here = np.isfinite(sequences[-1]).all(-1).any((0, 1))
        if names and here.sum() > count / 2:
            lost = np.array(names)[seen & ~here].tolist()
            report_left_out(f"from every recording, as {recording.path.name} never sees them", lost)
            seen &= here
    if names and skeleton and not seen.all():
        kept = np.flatnonzero(seen).tolist()
        parents = [skeleton.parents[joint] for joint in kept]
        skeleton = replace(skeleton, parents=tuple(kept.index(p) if p in kept else -1 for p in parents))
        sequences, names = [sequence[:, :, kept] for sequence in sequences], [names[joint] for joint in kept]
    return (
        [checked(r.path, sequence) for r, sequence in zip(recordings, sequences, strict=True)],
        skeleton,
        names,
    )


def read_recording(
    path: str | os.PathLike,
    *,
    second_body: str | None = None,
    joint_names: Sequence[str] | None = None,
    columns: str | None = None,
) -> np.ndarray:
    """One recording as (T, M, k, m): a file of a known data set, BVH, C3D, CSV, ``.npy`` or ``.npz``.

    ``read_recording(path, **data.reading)`` reads it as the recordings of ``data`` were read.

    Args:
        second_body: read a ``.skeleton`` file as NTU's are, with "zeros" or a "copy" beside a lone actor.
        joint_names: where the file names its joints, keep these, in this order.
    """
    check_second_body(second_body)
    recording = read(Path(path), second_body, columns)
    return (
        common_joints([recording])[0][0]
        if joint_names is None
        else checked(path, recording.pick(joint_names))
    )
