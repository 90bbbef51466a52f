"""Small synthetic folders in the layouts of data sets that may not be redistributed."""

from itertools import product
from pathlib import Path

import numpy as np

from geo_skeleton.datasets import synthetic_gestures


def person(frames=20, action=1, seed=0, size=1.0):
    """A tall cloud of 25 joints (frames, 25, 3) whose motion depends on the action."""
    pose = np.random.default_rng(0).uniform(-1, 1, (25, 3)) * (0.2, 0.8, 0.1)
    swing = np.random.default_rng(action).normal(0, 0.08, (25, 3))
    noise = np.random.default_rng([action, seed]).normal(0, 0.003, (frames, 25, 3))
    return size * (pose + np.sin(np.linspace(0, np.pi, frames))[:, None, None] * swing + noise) + (0, 0, 3)


def write_skeleton(path, frames, fields=12):
    """Write a ``.skeleton`` file. Each frame is a dict from tracking id to (25, 3)."""
    lines = [str(len(frames))]
    for bodies in frames:
        lines.append(str(len(bodies)))
        for body, joints in bodies.items():
            lines += [f"{body} 0 1 1 1 1 0 0.02 0.1 2", "25"]
            lines += [f"{x:.7f} {y:.7f} {z:.7f}" + " 2" * (fields - 3) for x, y, z in joints]
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines) + "\n")
    return path


def write_ntu(folder, setups=(1, 2), cameras=(1, 2), performers=(1, 3), actions=(1, 5, 50), frames=16):
    """Both sides of every NTU-60 split; a setup above 17 makes NTU-120. Actions 50-60 have two people."""
    for seed, ids in enumerate(product(setups, cameras, performers, actions)):
        people = [person(frames + seed % 4, ids[3], seed)]
        if 50 <= ids[3] <= 60:
            people.append(person(len(people[0]), ids[3], seed + 1, size=0.9) + np.array([1, 0, 0]))
        rows = [dict(enumerate(bodies, 72057594037931101)) for bodies in zip(*people, strict=True)]
        write_skeleton(Path(folder, "S{:03}C{:03}P{:03}R001A{:03}.skeleton".format(*ids)), rows)
    return Path(folder)


def write_fpha(folder, subjects=2, repetitions=2):
    """Six synthetic gestures. Odd repetitions train, and the split's labels are not alphabetical."""
    data, parts = synthetic_gestures(subjects, repetitions), {"Training": [], "Test": []}
    for index, (sequence, label, subject) in enumerate(
        zip(data.sequences, data.labels, data.subjects, strict=True)
    ):
        repetition = index % repetitions + 1
        name = f"Subject_{subject}/{data.class_names[label].replace(' ', '_')}/{repetition}"
        path = Path(folder, "Hand_pose_annotation_v1", name, "skeleton.txt")
        path.parent.mkdir(parents=True)
        rows = np.column_stack([np.arange(len(sequence)), 1000 * sequence.reshape(len(sequence), -1)])
        np.savetxt(path, rows, fmt=["%04d"] + ["%.4f"] * 63)
        parts["Training" if repetition % 2 else "Test"].append(f"{name} {label}\n")
    text = "".join(f"{part} {len(lines)}\n" + "".join(lines) for part, lines in parts.items())
    Path(folder, "data_split_action_recognition.txt").write_text(text)
    return Path(folder)


def write_ui_prmd(folder, subjects=(1, 2), exercises=(1,), frames=12):
    """UI-PRMD, one correct and one incorrect repetition of each exercise by each subject."""
    rng = np.random.default_rng(0)
    offsets = np.tile(rng.normal(0, 20, 66), (frames, 1))
    for exercise, subject, tail in product(exercises, subjects, ("", "_inc")):
        angles = np.linspace(0, 1, frames)[:, None] * rng.normal(0, 10, 66)
        for kind, rows in {"positions": offsets, "angles": angles}.items():
            place = Path(folder, "Incorrect " * bool(tail) + "Segmented Movements", "Kinect", kind.title())
            place.mkdir(parents=True, exist_ok=True)
            np.savetxt(place / f"m{exercise:02}_s{subject:02}_e01_{kind}{tail}.txt", rows, "%.6f", ",")
    return Path(folder)


def write_c3d(path, points, names, **parameters):
    """Markers (T, k, 3) at 100 Hz, with more parameters for the group POINT."""
    import ezc3d

    content = ezc3d.c3d()
    content["parameters"]["POINT"]["RATE"]["value"] = [100]
    content["parameters"]["POINT"]["LABELS"]["value"] = list(names)
    for name, value in parameters.items():
        content.add_parameter("POINT", name, value)
    content["data"]["points"] = np.concatenate([points.T, np.ones((1, *points.T.shape[1:]))])
    content.write(str(path))
    return path
