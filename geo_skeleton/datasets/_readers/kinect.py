"""The ``.skeleton`` text files of Kinect v2 recordings, and the choice of two people among their bodies."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from ..._gaps import seen_joints
from ...errors import InputError
from ...io import quote, read_text, to_numbers
from .._resample import has_shape

JOINTS = 25


def _read_bodies(path: Path, *, by_id: bool) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
    """The file's skeletons (n, 25, 3), their frame numbers, and the indices of those of each body.

    Bodies come in order of first appearance, told apart by tracking id or else by their place in a frame.
    """
    every = read_text(path).split("\n")
    lines = list(filter(str.strip, every))

    def place(index: int) -> str:
        return f"{path}, line {[n for n, line in enumerate(every, 1) if line.strip()][index]}"

    def count(index: int, what: str) -> int:
        if index >= len(lines):
            raise InputError(f"{path}: the file is {'truncated' if lines else 'empty'}")
        if not (text := lines[index].strip()).isdecimal() or len(text) > 9:
            raise InputError(f"{place(index)}: expected the number of {what}, got {quote(text)}")
        return int(text)

    starts: list[int] = []
    frames = []
    members: dict[object, dict[int, int]] = defaultdict(dict)
    at = 1
    for frame in range(count(0, "frames")):
        bodies = count(at, "bodies")
        at += 1
        for body in range(bodies):
            if (joints := count(at + 1, "joints")) != JOINTS:
                raise InputError(f"{place(at + 1)}: a body of {joints} joints, expected {JOINTS}")
            key: object = lines[at].split(None, 1)[0] if by_id else body
            # Ids stay text, since a float can merge two. One that repeats in a frame is another body.
            members[(key, body) if frame in members[key] else key][frame] = len(starts)
            starts.append(at + 2)
            frames.append(frame)
            at += 2 + JOINTS
    rows = [line for start in starts for line in lines[start : start + JOINTS]]
    if at > len(lines) or (rows and len(rows[-1].split()) < len(rows[0].split())):
        raise InputError(f"{path}: the file is truncated")
    if at < len(lines):
        raise InputError(f"{place(at)}: more frames than the first line announces")
    if not starts:
        return np.empty((0, JOINTS, 3)), np.arange(0), []

    try:
        values = np.loadtxt(rows, usecols=(0, 1, 2), comments=None)
    except ValueError:
        cells = [cell for row in rows for cell in (row.split() + ["(nothing)"] * 2)[:3]]
        values = to_numbers(cells, lambda i: place(starts[i // (3 * JOINTS)] + i // 3 % JOINTS))
    values = values.reshape(-1, JOINTS, 3)
    values[~(np.abs(values) < 1e30).all(-1)] = np.nan
    skeletons = values.astype(np.float32)
    tracks = [np.array(list(member.values())) for member in members.values()]
    # Tracked bodies go on to be measured and moved, which would hide a lost joint's zeros.
    for track in tracks if by_id and not skeletons.all() else ():
        skeletons[track] = np.where(seen_joints(skeletons[track])[..., None], skeletons[track], np.nan)
    usable = has_shape(skeletons)
    return skeletons, np.array(frames), [track[usable[track]] for track in tracks if usable[track].any()]


def read_one_body(path: Path) -> np.ndarray:
    """The first body of each frame, as (T, 1, 25, 3). Frames with none are zeros."""
    skeletons, frames, tracks = _read_bodies(path, by_id=False)
    if not tracks:
        raise InputError(f"{path}: no frame holds a skeleton")
    times = frames[tracks[0]] - frames[tracks[0][0]]
    result = np.zeros((times[-1] + 1, 1, JOINTS, 3), np.float32)
    result[times, 0] = skeletons[tracks[0]]
    return result


def _spread(joints: np.ndarray) -> float:
    return float(joints[np.isfinite(joints).all(-1)].var(0, dtype=np.float64).sum())


def _ranked(skeletons: np.ndarray, tracks: list[np.ndarray]) -> list[np.ndarray]:
    """The tracks that look like people, the likeliest first."""
    tracks = [track for track in tracks if len(track) > 11] or tracks
    scored, left = [], len(tracks)
    for track in tracks:
        joints = skeletons[track]
        width, height, _ = (np.nanmax(joints, 1) - np.nanmin(joints, 1)).T
        noisy = width > 0.8 * height
        if left > 1 and noisy.mean() >= 0.69754:
            left -= 1
            continue
        score = _spread(joints)
        scored.append((min(score, _spread(joints[~noisy])) if 0 < noisy.mean() < 1 else score, track))
    return [track for _, track in sorted(scored, key=lambda pair: -pair[0])]


def read_two_people(path: Path) -> np.ndarray:
    """The denoising of SGN (Zhang et al., 2020): (T, 2, 25, 3), without the frames where both are absent."""
    skeletons, frames, tracks = _read_bodies(path, by_id=True)
    length = 1 + frames.max(initial=0)
    people = np.zeros((length, 2, JOINTS, 3), np.float32)
    spans = [(length, -1), (length, -1)]
    for track in _ranked(skeletons, tracks) if len(tracks) > 1 else tracks:
        times = frames[track]
        for person, (first, last) in enumerate(spans):
            if times[0] > last or times[-1] < first:
                people[times, person] = skeletons[track]
                spans[person] = (min(first, times[0]), max(last, times[-1]))
                break
    return people[people.any((1, 2, 3))]
