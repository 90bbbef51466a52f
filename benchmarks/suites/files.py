"""Readers, writers, pictures and the `shapes` command, on synthetic files that the suite writes.

The floor of a reader is reading the file's bytes. Tables stand beside `numpy.loadtxt` and, where it is
installed, pandas; a clean one may take 1.5 times as long as `loadtxt`.
The plain TPS and Slicer baselines convert the numbers and check nothing. BVH stands
beside bvhio's own forward kinematics, and C3D beside the bare ezc3d call that our reader wraps. Pictures
are timed to a finished canvas, beside plain matplotlib with an artist for each specimen or bone; the GIF
beside `FuncAnimation` with `PillowWriter`. Pictures without a baseline, and the command, are timed alone.
"""

import contextlib
import csv
import io as streams
import json
import tempfile
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from matplotlib.animation import FuncAnimation, PillowWriter
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from geo_skeleton import io, plot
from geo_skeleton.cli import main
from geo_skeleton.statistics import generalized_procrustes

from ..cell import Cell

JOINTS = 25
PARENTS = list(range(-1, JOINTS - 1))
HEADER = [f"{axis}{joint}" for joint in range(JOINTS) for axis in "xyz"]


def cells() -> Iterator[Cell]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for shape in ((50, 75), (5000, 75), (100_000, 6), (20, 3000)):
            yield _numbers(folder, *shape)
        for count in (50, 5000):
            yield from _landmarks(folder, count)
            yield from _tables(folder, count)
            yield from _c3d(folder, count)
        for count in (50, 500):
            yield from _slicer(folder, count)
            yield from _bvh(folder, count)
            yield from _pictures(count)
        for count in (10, 100):
            yield _gif(folder, count)


def _sample(count):
    rng = np.random.default_rng(0)
    return (rng.uniform(100, 900, (JOINTS, 3)) + rng.normal(0, 10, (count, JOINTS, 3))).round(4)


def _lines(values):
    return "".join(" ".join(map(str, row)) + "\n" for row in values.tolist())


def _landmarks(folder, count):
    path, case = folder / f"{count}.tps", f"{count} specimens of {JOINTS}×3"
    path.write_text("".join(f"LM3={JOINTS}\n{_lines(x)}ID={i}\n" for i, x in enumerate(_sample(count))))

    def plain():
        return np.loadtxt(line for line in path.read_text().splitlines() if "=" not in line).reshape(
            count, -1, 3
        )

    def command():
        with contextlib.redirect_stdout(streams.StringIO()):
            assert main(["shapes", str(path), "--out", str(folder / "out")]) == 0

    yield Cell(
        "read_landmarks, TPS", case, partial(io.read_landmarks, path), {"plain NumPy": plain}, path.read_bytes
    )
    yield Cell("geo-skeleton shapes", case, command)


def _tables(folder, count):
    path = folder / f"{count}.csv"
    rows = _sample(count).reshape(count, -1).tolist()

    def write_plain():
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([HEADER, *rows])

    write_plain()
    case = f"{count} rows of {3 * JOINTS}"
    yield Cell("write_table", case, partial(io.write_table, path, HEADER, rows), {"csv.writer": write_plain})
    # On a short file, making sense of the header costs as much as the numbers do.
    for name, read in (("read_landmarks, CSV", io.read_landmarks), ("read_motion, CSV", io.read_motion)):
        yield _csv(name, case, read, path, headed=True, target=count > 1000)


def _numbers(folder, count, width):
    path = folder / "bare.csv"
    np.savetxt(path, np.random.default_rng(0).uniform(-900, 900, (count, width)), "%.4f", ",")
    return _csv("read_numbers", f"{count} rows of {width}", io.read_numbers, path, headed=False, target=True)


def _csv(name, case, read, path, *, headed, target):
    peers = {"numpy.loadtxt": partial(np.loadtxt, path, delimiter=",", skiprows=int(headed))}
    if find_spec("pandas"):
        import pandas

        peers["pandas"] = partial(pandas.read_csv, path, header=0 if headed else None)
    speedup = {"numpy.loadtxt": 0.67} if target else {}
    return Cell(name, case, partial(read, path), peers, path.read_bytes, speedup)


def _slicer(folder, count):
    folder = folder / f"slicer{count}"
    folder.mkdir()
    files = [folder / f"{index:04}.mrk.json" for index in range(count)]
    for file, points in zip(files, _sample(count).tolist(), strict=True):
        file.write_text(json.dumps({"markups": [{"controlPoints": [{"position": x} for x in points]}]}))

    def plain():
        lists = (json.loads(file.read_text())["markups"][0]["controlPoints"] for file in files)
        return np.array([[point["position"] for point in points] for points in lists])

    yield Cell(
        "read_landmarks, Slicer",
        f"{count} files of {JOINTS}×3",
        partial(io.read_landmarks, folder),
        {"plain json": plain},
        lambda: [file.read_bytes() for file in files],
    )


def _bvh(folder, count):
    import bvhio

    path = folder / f"{count}.bvh"
    block = "{} j{}\n{{\nOFFSET 0 1 0\nCHANNELS 3 Zrotation Xrotation Yrotation\n"
    joints = "".join(block.format("JOINT" if joint else "ROOT", joint) for joint in range(JOINTS))
    ends = "End Site\n{\nOFFSET 0 1 0\n}\n" + "}\n" * JOINTS
    frames = _lines((_sample(count) / 30).round(4).reshape(count, -1))
    path.write_text(f"HIERARCHY\n{joints}{ends}MOTION\nFrames: {count}\nFrame Time: 0.01\n{frames}")

    def peer():
        root = bvhio.readAsHierarchy(str(path))
        poses = (root.loadPose(frame).layout() for frame in range(count))
        return np.array([[list(joint.PositionWorld) for joint, _, _ in pose] for pose in poses])

    case = f"{count} frames of {JOINTS} joints"
    yield Cell("read_motion, BVH", case, partial(io.read_motion, path), {"bvhio": peer}, path.read_bytes)


def _c3d(folder, count):
    import ezc3d

    path, content = folder / f"{count}.c3d", ezc3d.c3d()
    content["parameters"]["POINT"]["RATE"]["value"] = [100]
    content["parameters"]["POINT"]["LABELS"]["value"] = [f"m{joint}" for joint in range(JOINTS)]
    content["data"]["points"] = np.concatenate([_sample(count).T, np.ones((1, JOINTS, count))])
    content.write(str(path))
    peers = {"ezc3d": lambda: ezc3d.c3d(str(path))["data"]["points"][:3].T}
    case = f"{count} frames of {JOINTS} markers"
    yield Cell("read_motion, C3D", case, partial(io.read_motion, path), peers, path.read_bytes)


def _drawn(paint, *arguments):
    def call():
        figure = Figure()
        paint(*arguments, ax=figure.add_subplot())
        FigureCanvasAgg(figure).draw()

    return call


def _pictures(count):
    sample = _sample(count)[..., :2]
    chain, parents = sample[:, 0], list(range(-1, count - 1))

    def plain_shape(ax):
        for joint in range(1, count):
            ax.plot(*chain[joint - 1 : joint + 1].T, "o-")

    def plain_overlay(ax):
        for specimen in generalized_procrustes(sample).aligned.numpy():
            ax.plot(*specimen.T, ".")

    def plain_points(ax):
        ax.plot(*chain.T, "o")

    case, plain = f"{count} specimens", "plain matplotlib"
    yield Cell(
        "plot.shape", f"{count} joints", _drawn(plot.shape, chain, parents), {plain: _drawn(plain_shape)}
    )
    yield Cell("plot.overlay", case, _drawn(plot.overlay, sample), {plain: _drawn(plain_overlay)})
    yield Cell("plot.scores", case, _drawn(plot.scores, chain), {plain: _drawn(plain_points)})
    yield Cell("plot.modes", case, _drawn(plot.modes, sample, PARENTS))
    yield Cell("plot.geodesic", f"{count} joints", _drawn(plot.geodesic, chain, sample[:, 1], parents))
    yield Cell("plot.warping_path", f"{count} frames", _drawn(plot.warping_path, np.sort(chain, axis=0)))


def _gif(folder, count):
    motion, path = _sample(count), folder / "motion.gif"

    def plain():
        figure = Figure((4.4, 4.4), dpi=100)
        FigureCanvasAgg(figure)
        (line,) = figure.add_subplot(projection="3d").plot(*motion[0].T, "o-")
        FuncAnimation(figure, lambda frame: line.set_data_3d(*motion[frame].T), count).save(
            path, PillowWriter(25)
        )

    ours = partial(plot.save_gif, motion, path, PARENTS, frame_rate=25)
    return Cell("plot.save_gif", f"{count} frames in 3D", ours, {"FuncAnimation": plain})
