"""One recording, of any known layout, and the joints that several have in common."""

from collections.abc import Sequence
from pathlib import Path
from statistics import multimode

import numpy as np

from ...errors import InputError
from ...io import MOTION_SUFFIXES, Motion, StrPath, read_motion, suffix_of
from .._motions import checked, report_left_out
from .._skeletons import FPHA, MSR_ACTION3D, NTU, UI_PRMD, Skeleton, unconnected
from . import fpha, kimore, kinect, msr, npz, ntu_rgbd, ui_prmd

_LAYOUTS = ((ui_prmd, UI_PRMD), (msr, MSR_ACTION3D), (kimore, NTU), (fpha, FPHA))
_ARRAYS = (".npy", ".npz")


def is_recording(path: Path) -> bool:
    return suffix_of(path) in (*MOTION_SUFFIXES, ".skeleton", *_ARRAYS)


def read(
    path: Path, columns: str | None, joint_names: Sequence[str] | None, second_body: str | None = None
) -> Motion:
    if not path.is_file():
        raise InputError(f"{path}: {'a folder, not a recording' if path.is_dir() else 'no such file'}")
    for layout, skeleton in _LAYOUTS:
        if layout.NAME.fullmatch(path.name):
            return Motion(layout.read(path), parents=list(skeleton.parents))
    if suffix_of(path) == ".skeleton":
        two = second_body or ntu_rgbd.NAME.fullmatch(path.name)
        people = ntu_rgbd.read(path, second_body or "zeros") if two else kinect.read_one_body(path)
        return Motion(people, parents=list(NTU.parents))
    if suffix_of(path) in _ARRAYS:
        return Motion(npz.read(path))
    return read_motion(path, columns=columns, joint_names=joint_names)


def skeleton_of(path: Path, motion: Motion) -> Skeleton:
    parents = tuple(motion.parents or [-1] * motion.bodies.shape[2])
    for _, skeleton in _LAYOUTS:
        if motion.names is None and skeleton.parents == parents:
            return skeleton
    if suffix_of(path) in _ARRAYS:
        return unconnected(len(parents))
    return Skeleton("recordings", parents, 1 if motion.up_axis is None else motion.up_axis)


def common_joints(motions: dict[Path, Motion]) -> dict[Path, Motion]:
    """The recordings with their joints in one order, less the named markers that one of them never sees."""
    lists = [motion.names for motion in motions.values() if motion.names]
    if not lists:
        return motions
    usual = min(multimode(map(len, lists)))
    names = next(names for names in lists if len(names) == usual)
    aligned, kept, lost = {}, np.ones(usual, bool), {}
    for path, motion in motions.items():
        found = motion.find_joints(names, path)
        strays = [name for joint, name in enumerate(motion.names or ()) if joint not in found]
        report_left_out(f"from {path.name}, as other recordings lack them", strays)
        aligned[path] = motion.take_joints(found, names)
        seen = np.isfinite(aligned[path].bodies).all(-1).any((0, 1))
        # A recording that misses most markers does not take them from the others.
        if seen.sum() > usual / 2:
            lost[path] = np.array(names)[kept & ~seen].tolist()
            kept &= seen
    if kept.all() or kept.sum() < 3:
        return aligned
    for path, markers in lost.items():
        report_left_out(f"from every recording, as {path.name} never sees them", markers)
    return {path: motion.take_joints(np.flatnonzero(kept).tolist()) for path, motion in aligned.items()}


def read_recording(
    path: StrPath,
    *,
    second_body: str | None = None,
    joint_names: Sequence[str] | None = None,
    columns: str | None = None,
) -> np.ndarray:
    """One recording as (T, M, k, m): a file of a known data set, BVH, C3D, CSV, ``.npy`` or ``.npz``.

    ``read_recording(path, **data.reading)`` reads it as the recordings of ``data`` were read.

    Args:
        second_body: read a ``.skeleton`` file as NTU's are, with "zeros" or a "copy" beside a lone actor.
        joint_names: where the file names its joints, keep these, in this order. One that it lacks is NaN.
        columns: the layout, such as "x,y,confidence", of a table that does not name its axes.
    """
    ntu_rgbd.check_second_body(second_body)
    path = Path(path)
    motion = read(path, columns, joint_names, second_body)
    return checked(path, (motion if joint_names else common_joints({path: motion})[path]).bodies)
