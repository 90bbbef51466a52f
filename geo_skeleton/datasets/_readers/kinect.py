"""The ``.skeleton`` text files of Kinect v2 recordings, and the choice of two people among their bodies."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...errors import InputError
from ...io import quote, read_text, to_numbers
from .._resample import has_shape

JOINTS = 25


class Track(NamedTuple):
    """One tracking id: its frame numbers, ascending, and its joints (n, 25, 3) in them."""

    frames: np.ndarray
    joints: np.ndarray


def read_tracks(path: Path, *, by_id: bool = True) -> list[Track]:
    """The bodies in order of first appearance, grouped by tracking id or else by their place in a frame."""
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
            at += 2 + JOINTS
    if at > len(lines) or (
        starts and len(lines[starts[-1] + JOINTS - 1].split()) < len(lines[starts[0]].split())
    ):
        raise InputError(f"{path}: the file is truncated")
    if at < len(lines):
        raise InputError(f"{place(at)}: more frames than the first line announces")
    if not starts:
        return []

    rows = [line for start in starts for line in lines[start : start + JOINTS]]
    try:
        values = np.loadtxt(rows, usecols=(0, 1, 2), comments=None)
    except ValueError:
        cells = [cell for row in rows for cell in (row.split() + ["(nothing)"] * 2)[:3]]
        values = to_numbers(cells, lambda i: place(starts[i // (3 * JOINTS)] + i // 3 % JOINTS))
    skeletons = values.astype(np.float32).reshape(-1, JOINTS, 3)
    usable = has_shape(skeletons) & np.isfinite(skeletons).all((1, 2))
    tracks = []
    for member in members.values():
        frames, index = np.array(list(member.items())).T
        if (keep := usable[index]).any():
            tracks.append(Track(frames[keep], skeletons[index[keep]]))
    return tracks


def read_one_body(path: Path) -> np.ndarray:
    """The first body of each frame, as (T, 1, 25, 3). Frames with none are zeros."""
    tracks = read_tracks(path, by_id=False)
    if not tracks:
        raise InputError(f"{path}: no frame holds a skeleton")
    frames, joints = tracks[0]
    result = np.zeros((frames[-1] - frames[0] + 1, 1, JOINTS, 3), np.float32)
    result[frames - frames[0], 0] = joints
    return result


def _spread(joints: np.ndarray) -> float:
    return float(joints.reshape(-1, 3).var(0, dtype=np.float64).sum())


def _ranked(tracks: list[Track]) -> list[Track]:
    """The tracks that look like people, the likeliest first."""
    tracks = [track for track in tracks if len(track.frames) > 11] or tracks
    scored, left = [], len(tracks)
    for track in tracks:
        width, height, _ = np.ptp(track.joints, axis=1).T
        noisy = width > 0.8 * height
        if left > 1 and noisy.mean() >= 0.69754:
            left -= 1
            continue
        score = _spread(track.joints)
        scored.append((min(score, _spread(track.joints[~noisy])) if 0 < noisy.mean() < 1 else score, track))
    return [track for _, track in sorted(scored, key=lambda pair: -pair[0])]


def two_people(tracks: list[Track]) -> np.ndarray:
    """The denoising of SGN (Zhang et al., 2020): (T, 2, 25, 3), without the frames where both are absent."""
    length = 1 + max(track.frames[-1] for track in tracks)
    people = np.zeros((length, 2, JOINTS, 3), np.float32)
    spans = [(length, -1), (length, -1)]
    for frames, joints in _ranked(tracks) if len(tracks) > 1 else tracks:
        for person, (first, last) in enumerate(spans):
            if frames[0] > last or frames[-1] < first:
                people[frames, person] = joints
                spans[person] = (min(first, frames[0]), max(last, frames[-1]))
                break
    return people[people.any((1, 2, 3))]
