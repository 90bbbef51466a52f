"""Synthetic articulated motion: exercises of a body, and gestures of a hand."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..errors import InputError
from ..io import euler_matrices, forward_kinematics
from ._motions import MotionSet
from ._skeletons import FPHA, Skeleton

#: Degrees that a (joint, axis) turns at the height of a movement.
_Movement = Mapping[tuple[int, int], float]
_X, _Y, _Z = range(3)

# Pelvis, spine, chest, neck, head; left and right shoulder, elbow, wrist, hand; hip, knee, ankle, toe.
_BODY_PARENTS = (-1, 0, 1, 2, 3, 2, 5, 6, 7, 2, 9, 10, 11, 0, 13, 14, 15, 0, 17, 18, 19)
_BODY = Skeleton("synthetic-body", _BODY_PARENTS, hand_joints=(7, 8, 11, 12))
_TRUNK = [(0, 0.95, 0), (0, 0.22, -0.01), (0, 0.24, 0), (0, 0.1, 0.01), (0, 0.16, 0.02)]
_ARM = np.array([(0.18, 0.03, 0), (0.04, -0.29, 0), (0.01, -0.25, 0.04), (0, -0.09, 0.01)])
_LEG = np.array([(0.09, -0.05, 0), (0.01, -0.42, 0.01), (0, -0.41, -0.02), (0.01, -0.06, 0.15)])
_MIRROR = (-1, 1, 1)
_BODY_OFFSETS = np.concatenate([_TRUNK, _ARM, _ARM * _MIRROR, _LEG, _LEG * _MIRROR])
_EXERCISES: dict[str, _Movement] = {
    "squat": {(13, _X): -85, (17, _X): -85, (14, _X): 105, (18, _X): 105, (1, _X): 25,
              (5, _X): -80, (9, _X): -80},
    "lunge": {(13, _X): -70, (14, _X): 75, (17, _X): 20, (18, _X): 65, (6, _X): -40, (10, _X): -40},
    "side raise": {(5, _Z): 130, (9, _Z): -130},
    "front raise": {(5, _X): -130, (9, _X): -130},
    "knee lift": {(17, _X): -90, (18, _X): 95, (5, _X): -35, (6, _X): -60},
    "trunk twist": {(1, _Y): 35, (2, _Y): 30, (5, _Z): 60, (9, _Z): -60, (6, _X): -70, (10, _X): -70},
}  # fmt: skip

_THUMB = (-0.03, 0.025, 0.01)
_KNUCKLES = [_THUMB, (-0.025, 0.085, 0), (-0.005, 0.09, 0), (0.015, 0.085, 0), (0.032, 0.075, 0)]
_PHALANGES = [(spread * n, n, 0) for spread in (-0.7, -0.1, 0, 0.1, 0.2) for n in (0.04, 0.026, 0.02)]
_HAND_OFFSETS = np.array([(0, 0, 0.4), *_KNUCKLES, *_PHALANGES])


def _curl(*fingers: int) -> _Movement:
    return {(joint, _X): 65 for f in fingers for joint in (1 + f, 6 + 3 * f, 7 + 3 * f)}


_GESTURES: dict[str, _Movement] = {
    "fist": _curl(0, 1, 2, 3, 4),
    "point": _curl(0, 2, 3, 4),
    "victory": _curl(0, 3, 4),
    "thumb up": _curl(1, 2, 3, 4),
    "pinch": _curl(0, 1),
    "spread": {(1, _Z): 35, (2, _Z): 20, (4, _Z): -15, (5, _Z): -35},
}


def synthetic_exercises(subjects: int = 10, repetitions: int = 3, *, seed: int = 0) -> MotionSet:
    """Six synthetic exercises of a 21-joint body, in metres, 40 to 70 frames each.

    Subjects differ in build, posture and range of movement, and repetitions in pace, heading and noise.
    """
    return _perform("synthetic-exercises", _BODY, _BODY_OFFSETS, _EXERCISES, subjects, repetitions, seed)


def synthetic_gestures(subjects: int = 10, repetitions: int = 3, *, seed: int = 0) -> MotionSet:
    """Six synthetic gestures of a 21-joint hand in FPHA's joint order, varied as the exercises are."""
    return _perform("synthetic-gestures", FPHA, _HAND_OFFSETS, _GESTURES, subjects, repetitions, seed)


def _perform(
    name: str,
    skeleton: Skeleton,
    offsets: np.ndarray,
    movements: dict[str, _Movement],
    subjects: int,
    repetitions: int,
    seed: int,
) -> MotionSet:
    if subjects < 1 or repetitions < 1:
        raise InputError(f"need at least one subject and one repetition, got {subjects} and {repetitions}")
    rng, k = np.random.default_rng(seed), skeleton.num_joints
    peaks = np.zeros((len(movements), k, 3))
    for peak, movement in zip(peaks, movements.values(), strict=True):
        peak[tuple(zip(*movement, strict=True))] = list(movement.values())
    noise = 0.01 * np.linalg.norm(offsets[1:], axis=1).mean()
    sequences, rows, names = [], [], []
    for subject in range(1, subjects + 1):
        build = offsets * rng.uniform(0.85, 1.15) * rng.normal(1, 0.04, (k, 1))
        posture = rng.normal(0, 3, (k, 3))
        for label, peak in enumerate(peaks):
            habit = peak * rng.uniform(0.7, 1.1) + rng.normal(0, 5, (k, 3))
            for repetition in range(1, repetitions + 1):
                time = np.linspace(0, 1, rng.integers(40, 71))[:, None, None]
                phase = time ** (rng.uniform(0.7, 1.4) * rng.uniform(0.9, 1.1, (k, 1)))
                angles = posture + np.sin(np.pi * phase) ** 2 * habit * rng.normal(1, 0.08, (k, 1))
                angles += rng.normal(0, 1.5, (k, 3)) * np.sin(2 * np.pi * (time + rng.random((k, 3))))
                angles[:, 0, _Y] += rng.normal(0, 10)
                turns = euler_matrices("zxy", angles[..., [_Z, _X, _Y]])
                joints = forward_kinematics(skeleton.parents, np.broadcast_to(build, angles.shape), turns)
                joints += rng.normal(0, 0.2, 3) + rng.normal(0, noise, joints.shape)
                sequences.append(joints[:, None].astype(np.float32))
                rows.append((label, subject))
                names.append(f"c{label + 1:02}_s{subject:02}_r{repetition:02}")
    labels, performers = map(np.array, zip(*rows, strict=True))
    data = MotionSet(name, sequences, labels, performers, names, list(movements), skeleton)
    return replace(data, synthetic=True, folds={"odd-even": 1 - data.subjects % 2})
