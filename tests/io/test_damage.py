"""Whatever is done to a file, a reader gives well-formed points or one line that names the file."""

import re
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from geo_skeleton.errors import InputError
from geo_skeleton.io import read_landmarks, read_motion

from .samples import BVH, FRAMES, LONG, POINTS, WIDE, fcsv, markups, morphologika, nts, pts, rows, tps

BARE = rows(POINTS.reshape(4, -1))
CASES = {
    "a.tps": (read_landmarks, tps(POINTS[..., :2], "CURVES=1\nPOINTS=2\n1 2\n-1 -1\nSCALE=0.5\n")),
    "a.nts": (read_landmarks, nts(POINTS, "B", " DIM=3")),
    "a.txt": (
        read_landmarks,
        morphologika(POINTS, "[groups]\na 1 b 1\n[labels]\nsex\n[labelvalues]\nf\nm\n"),
    ),
    "a.pts": (read_landmarks, pts(POINTS[0])),
    "a.fcsv": (read_landmarks, fcsv(POINTS[0])),
    "a.json": (read_landmarks, markups(POINTS[0], coordinateUnits="mm")),
    "wide.csv": (read_landmarks, WIDE),
    "long.csv": (read_landmarks, LONG),
    "bare.txt": (partial(read_landmarks, columns="x,y,z"), rows(POINTS[0])),
    "frames.csv": (read_motion, FRAMES),
    "joints.csv": (read_motion, LONG.replace("specimen", "frame").replace("\ns", "\n")),
    "frames.txt": (partial(read_motion, columns="x,y,confidence"), BARE),
    "a.bvh": (read_motion, BVH),
}
for reader, names in {
    read_landmarks: ["slicer_export.csv", "carriage_return.fcsv", "undigitised.tps"],
    read_motion: ["two_tracks.csv", "two_animals.csv", "time_gap.csv"],
}.items():
    CASES |= {name: (reader, (Path(__file__).parent / "cases" / name).read_text()) for name in names}
STRAY = [
    "",
    "\n",
    ",",
    ";",
    " ",
    '"',
    "=",
    "#",
    "-",
    "NA",
    "x",
    "0",
    "-1",
    "1e999",
    "1e308",
    "9" * 30,
    "null",
    "[]",
    "é",
]


def check(folder, name, text):
    path = folder / name
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            warnings.filterwarnings("ignore", re.escape(str(path)))
            points = CASES[name][0](path).coordinates
    except InputError as error:
        assert str(error).startswith(str(path))
        assert "\n" not in str(error)
    else:
        assert points.ndim in (3, 4) and points.size and points.shape[-1] in (2, 3)
        assert not np.isinf(points).any()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("damaged")


@pytest.mark.parametrize("name", CASES)
def test_cut_short(folder, name):
    text = CASES[name][1]
    for size in range(0, len(text), 1 + len(text) // 200):
        check(folder, name, text[:size])


@pytest.mark.parametrize("name", CASES)
@settings(max_examples=40)
@given(data=st.data())
def test_shuffled_and_overwritten(folder, name, data):
    pieces = re.split(data.draw(st.sampled_from([r"(?<=\n)", r"([\s,=]+)"])), CASES[name][1])
    position = st.integers(0, len(pieces) - 1)
    if data.draw(st.booleans()):
        for i, j in data.draw(st.lists(st.tuples(position, position), max_size=6)):
            pieces[i], pieces[j] = pieces[j], pieces[i]
    for i, stray in data.draw(st.lists(st.tuples(position, st.sampled_from(STRAY)), max_size=3)):
        pieces[i] = stray
    check(folder, name, "".join(pieces))


@pytest.mark.parametrize("name", CASES)
@given(data=st.data())
def test_lines_in_any_order(folder, name, data):
    check(folder, name, "\n".join(data.draw(st.permutations(CASES[name][1].splitlines()))))


@pytest.mark.parametrize("name", CASES)
def test_damaged_bytes(folder, name):
    random = np.random.default_rng(0)
    for _ in range(60):
        data = bytearray(CASES[name][1].encode())
        for start in random.integers(len(data), size=random.integers(1, 4)):
            data[start : start + random.integers(3)] = random.bytes(random.integers(1, 4))
        check(folder, name, bytes(data))
