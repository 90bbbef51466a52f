"""Loading, resampling and preparing data sets, and the geometric comparison.

The baseline for reading is the plain way: `np.loadtxt` on one file after another (for UI-PRMD, with
SciPy's rotations for the forward kinematics), and for NTU a loop over lines that converts x, y and z.
The baseline for resampling is a SciPy `CubicSpline` for each coordinate. The floor of a reader is
reading its files' bytes, with decompression. The NTU folders are synthetic. Commands run in a new
process, so their times include importing torch; the kernels are already cached.
"""

import gzip
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation

from geo_skeleton import datasets
from geo_skeleton.comparison import compare
from tests.datasets.writers import person, write_fpha, write_ntu

from ..cell import DATA, Cell


def _bytes(paths: list[Path]) -> None:
    for path in paths:
        content = path.read_bytes()
        if path.suffix == ".gz":
            gzip.decompress(content)


def _plain_ui_prmd(folder: Path) -> list[np.ndarray]:
    sequences = []
    for path in sorted(folder.rglob("*positions*")):
        partner = path.parents[1] / "Angles" / path.name.replace("positions", "angles")
        joints, angles = (np.loadtxt(p, delimiter=",").reshape(-1, 22, 3) for p in (path, partner))
        frames: list[Rotation] = []
        for joint, parent in enumerate(datasets.UI_PRMD.parents):
            turn = Rotation.from_euler("ZXY", angles[:, joint, [2, 0, 1]], degrees=True)
            frames.append(turn if parent < 0 else frames[parent] * turn)
            if parent >= 0:
                joints[:, joint] = joints[:, parent] + frames[parent].apply(joints[:, joint])
        sequences.append(joints)
    return sequences


def _plain_resample(sequence: np.ndarray, frames: int) -> np.ndarray:
    knots, times = np.arange(len(sequence)), np.linspace(0, len(sequence) - 1, frames)
    columns = [CubicSpline(knots, column)(times) for column in sequence.reshape(len(sequence), -1).T]
    return np.stack(columns, 1).reshape(frames, *sequence.shape[1:])


def _plain_ntu(path: Path) -> np.ndarray:
    with path.open() as file:
        people = np.zeros((int(next(file)), 2, 25, 3), np.float32)
        for frame in people:
            for body in frame[: int(next(file))]:
                next(file)
                body[:] = [[float(x) for x in next(file).split()[:3]] for _ in range(int(next(file)))]
    return people


def _command(*arguments: object) -> None:
    subprocess.run(
        [sys.executable, "-m", "geo_skeleton", *map(str, arguments)], check=True, capture_output=True
    )


def _generated(scratch: Path) -> Iterator[Cell]:
    for frames, target in ((20, 20), (10_000, 3_000)):
        sequence = person(frames)
        plain = {"plain SciPy": partial(_plain_resample, sequence, target)}
        yield Cell("resample", f"{frames} frames", partial(datasets.resample, sequence, target), plain)

    originals = sorted(write_ntu(scratch / "ntu", frames=80).iterdir())
    for case, path in {"NTU, one person": originals[0], "NTU, two people, denoised": originals[2]}.items():
        yield Cell(
            "read_recording",
            case,
            partial(datasets.read_recording, path),
            {"plain loop": partial(_plain_ntu, path)},
        )
    (scratch / "many").mkdir()
    for index in range(2000):
        name = f"S001C001P{index // 50 + 1:03}R001A{index % 50 + 1:03}.skeleton"
        os.link(originals[index % len(originals)], scratch / "many" / name)
    for folder in ("ntu", "many"):
        data = datasets.load(scratch / folder)
        ours = partial(datasets.prepare, data, 100, on_disk=True, cache_dir=scratch / "cache")
        floor = partial(_bytes, list((scratch / folder).iterdir()))
        yield Cell("prepare", f"{len(data)} NTU files to disk", ours, floor=floor, once=True)
    store, batch = ours(), np.random.default_rng(0).permutation(2000)[:64]
    yield Cell("prepare", "2000 NTU files, found on disk", ours, floor=store.path.read_bytes)
    yield Cell("Store[batch]", "64 x 100 frames", partial(store.__getitem__, batch), floor=store[batch].copy)
    yield Cell("splits", "2000 NTU files", partial(datasets.splits, data))

    folder = write_fpha(scratch / "fpha", 6, 4)
    plain = {"plain loadtxt": lambda: [np.loadtxt(path) for path in folder.rglob("skeleton.txt")]}
    yield Cell("load", "FPHA, 144 files", partial(datasets.load, folder), plain)
    for subjects in (2, 30):
        data, path = datasets.synthetic_exercises(subjects), scratch / f"{subjects}.npz"
        np.savez(path, *data.sequences, labels=data.labels, subjects=data.subjects)
        floor = partial(lambda path: dict(np.load(path)), path)
        yield Cell("load", f".npz, {len(data)} sequences", partial(datasets.load, path), floor=floor)
    yield Cell("synthetic_exercises", "180 sequences", datasets.synthetic_exercises)
    yield Cell("compare", "12 synthetic sequences", partial(compare, datasets.synthetic_exercises(2, 1)))
    yield Cell("geo-skeleton compare", "synthetic", partial(_command, "compare"), once=True)


def cells() -> Iterator[Cell]:
    with tempfile.TemporaryDirectory() as scratch:
        yield from _generated(Path(scratch))
        if not DATA.is_dir():
            return
        msr, ui_prmd = DATA / "msr-action3d", DATA / "ui-prmd"
        plain = {"plain loadtxt": lambda: [np.loadtxt(path) for path in msr.iterdir()]}
        yield Cell(
            "load", "MSR Action3D", partial(datasets.load, msr), plain, partial(_bytes, list(msr.iterdir()))
        )
        plain = {"plain loadtxt": partial(_plain_ui_prmd, ui_prmd)}
        floor = partial(_bytes, list(ui_prmd.rglob("*.gz")))
        yield Cell("load", "UI-PRMD", partial(datasets.load, ui_prmd), plain, floor, once=True)
        command = partial(_command, "compare", ui_prmd)
        yield Cell("geo-skeleton compare", "UI-PRMD, 2,000 repetitions", command, seconds=15, once=True)
        command = partial(command, "--out", Path(scratch, "out"))
        yield Cell("geo-skeleton compare", "the same, with figures", command, seconds=30, once=True)
