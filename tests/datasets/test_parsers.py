"""Random data in a random spelling reads back equal, and damaged bytes raise InputError and nothing else."""

import gzip
import pickle
import shutil
import warnings
from pathlib import Path

import numpy as np
import pytest

from geo_skeleton.datasets import load, prepare, read_recording
from geo_skeleton.errors import InputError

from .writers import person, write_c3d, write_fpha, write_skeleton, write_ui_prmd

seeds = pytest.mark.parametrize("rng", [np.random.SeedSequence(seed) for seed in range(12)], indirect=True)


@pytest.fixture
def rng(request):
    return np.random.default_rng(request.param)


def spell(rng, path, rows, separators=(" ", "\t", "   ")):
    """Save rows of cells with a random separator, number format, line end and encoding."""
    separator, number = rng.choice(separators), rng.choice(["{:.9g}", "{:+.8e}", "{:.14f}"])
    point = rng.choice([".", "." if "," in separator else ","])
    cells = [
        [number.format(c).replace(".", point) if isinstance(c, float) else str(c) for c in r] for r in rows
    ]
    end = str(rng.choice(["\n", "\r\n", "\r", "\n\n", "\r\n\r\n"]))
    content = (end.join(map(separator.join, cells)) + end * rng.integers(2)).encode(
        rng.choice(["utf-8", "utf-8-sig"])
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    if rng.random() < 0.3 and path.suffix != ".txt":
        path, content = path.with_name(path.name + ".gz"), gzip.compress(content)
    path.write_bytes(content)
    return path


@seeds
def test_skeleton_files_read_back(tmp_path, rng):
    frames = rng.integers(12, 20)
    people = np.stack([person(frames, rng.integers(9), size=size) for size in (1, 0.7)], 1).astype(np.float32)
    people[: rng.choice([0, frames - 12, frames]), 1] = 0
    rows, ids, more = [[frames]], rng.integers(2**56, 2**56 + 2**20) + np.arange(2), [2] * rng.integers(10)
    for frame in people:
        rows.append([frame.any((1, 2)).sum()])
        for body in rng.permutation(np.flatnonzero(frame.any((1, 2)))):
            rows += [[ids[body], 0, 1, 0.25], [25], *(joint + more for joint in frame[body].tolist())]
    path = spell(rng, tmp_path / "S001C001P001R001A001.skeleton", rows)
    np.testing.assert_array_equal(read_recording(path), np.where(people, people - people[0, 0, 1], 0))


@seeds
@pytest.mark.parametrize(
    ("name", "joints", "rows"),
    [
        (
            "a01_s01_e01_skeleton3D.txt",
            20,
            lambda x: [[*joint, 1] for frame in x.tolist() for joint in frame],
        ),
        ("JointPosition1.csv", 25, lambda x: [[c for j in frame for c in (*j, 2)] for frame in x.tolist()]),
        ("skeleton.txt", 21, lambda x: [[f"{t:04}", *frame.ravel().tolist()] for t, frame in enumerate(x)]),
    ],
)
def test_rows_of_numbers_read_back(tmp_path, rng, name, joints, rows):
    sequence = rng.normal(0, 100, (rng.integers(1, 6), joints, 3)).astype(np.float32)
    path = spell(rng, tmp_path / name, rows(sequence), (" ", "\t", ",", ";", ", "))
    np.testing.assert_array_equal(read_recording(path)[:, 0], sequence)


@seeds
def test_fpha_splits_read_back(tmp_path, rng):
    names = [f"Subject_{s}/{action}/1" for s in (1, 2, 10) for action in ("pour_milk", "wave")]
    for name in names:
        spell(rng, tmp_path / name / "skeleton.txt", [[0, *rng.normal(size=63).tolist()]])
    names, cut, rows = rng.permutation(names).tolist(), rng.integers(1, 6), []
    case, slash = rng.choice([str, str.lower, str.upper]), rng.choice(["/", "\\"])
    for title, part in {"Training": names[:cut], "Test": names[cut:]}.items():
        rows += [[case(title), len(part)], *([case(name).replace("/", slash), 7] for name in part)]
    spell(rng, tmp_path / "data_split_action_recognition.txt", rows)
    data = load(tmp_path)
    assert data.names == names and data.folds["official"].tolist() == [0] * cut + [1] * (6 - cut)


@seeds
def test_label_tables_read_back(tmp_path, rng):
    sequence, count = person(30)[:, :4], rng.integers(2, 6)
    labels, subjects = rng.choice(["run", "sit down"], count), rng.integers(1, 12, count)
    starts, scores = rng.integers(0, 10, count), rng.integers(0, 400, count) / 8
    columns = {"File name": [], "class": labels, "Subject ID": [], "start": starts, "score": scores.tolist()}
    for row, subject in enumerate(subjects):
        np.save(tmp_path / f"take{row}.npy", sequence + row)
        columns["File name"].append(rng.choice([f"take{row}.npy", f"TAKE{row}", f".\\take{row}.npy"]))
        columns["Subject ID"].append(rng.choice([f"P{subject}", f"p{subject:03}", f"P {subject}"]))
    rows = zip(*([title, *columns[title]] for title in rng.permutation(list(columns))), strict=True)
    spell(rng, tmp_path / "labels.csv", [["My study"]] * rng.integers(2) + list(rows), (",", ";", "\t"))
    data = load(tmp_path)
    assert [data.class_names[label] for label in data.labels] == labels.tolist()
    np.testing.assert_array_equal(data.subjects == data.subjects[:, None], subjects == subjects[:, None])
    np.testing.assert_array_equal(data.scores, scores)
    for row, start in enumerate(starts):
        np.testing.assert_array_equal(data.sequences[row][:, 0], sequence[start:] + row)


@seeds
def test_label_pickles_read_back(tmp_path, rng):
    count = int(rng.choice([1, 2, 7, 1500]))
    names = [f"{rng.choice(['take', 'Zoë', 'a b'])}{row}" for row in range(count)]
    labels = rng.integers(0, rng.choice([2, 300, 70_000]), count).tolist()
    np.save(tmp_path / "train_data.npy", np.ones((count, 3, 1, 3, 1), np.float32))
    content = pickle.dumps(rng.choice([list, tuple])([names, labels]), int(rng.integers(6)))
    (tmp_path / "train_label.pkl").write_bytes(content)
    data = load(tmp_path)
    assert data.names == names and [int(data.class_names[label]) for label in data.labels] == labels


@seeds
def test_selections_and_scores_read_back(tmp_path, rng):
    folder = write_ui_prmd(tmp_path / "data", (1, 2, 3), frames=2)
    chosen = sorted(
        rng.permutation([(s, c) for s in (1, 2, 3) for c in (1, 2)]).tolist()[: rng.integers(1, 7)]
    )
    case, tail = rng.choice([str, str.lower, str.upper]), rng.choice(["", ".skeleton"])
    rows = [[case("cv_cs"), case(f"A01S{s:02}E01C{c:02}{tail}")] for s, c in rng.permutation(chosen)]
    rows = [[case("protocol"), case("egcn_name")], ["cv_rd", "A01S01E01C01"], *rows]
    selection = spell(rng, tmp_path / "folds.csv", rows, (",", ";", "\t"))
    marks = (rng.integers(0, 400, 3) / 8).tolist()
    rows = [[case("Subject"), "Score"], *([f"{s + 1:0{rng.integers(1, 4)}}", marks[s]] for s in range(3))]
    data = load(
        folder, selection=selection, scores=spell(rng, tmp_path / "scores.csv", rows, (",", ";", "\t"))
    )
    assert data.names == [f"m01_s{s:02}_e01" + "_inc" * (c - 1) for s, c in chosen]
    assert data.scores.tolist() == [marks[s - 1] for s, _ in chosen]


@seeds
def test_ui_prmd_reads_back(tmp_path, rng):
    positions, angles = rng.normal(0, 50, (2, rng.integers(1, 4), 66)).astype(np.float32).tolist()
    np.savetxt(tmp_path / "m01_s01_e01_positions.txt", positions, delimiter=",")
    np.savetxt(clean := tmp_path / "m01_s01_e01_angles.txt", angles, delimiter=",")
    for kind, rows in {"positions": positions, "angles": angles}.items():
        name = rng.choice([str, str.upper])(f"m01_s01_e01_{kind}") + ".txt"
        path = spell(rng, tmp_path / kind.title() / name, rows, (" ", "\t", ",", ";"))
    np.testing.assert_array_equal(read_recording(path), read_recording(clean))
    next((tmp_path / "Positions").iterdir()).unlink()
    with pytest.raises(InputError, match=r"positions\S* is missing"):
        read_recording(path)


@seeds
def test_c3d_reads_back(tmp_path, rng):
    markers = rng.normal(0, 500, (rng.integers(2, 40), rng.choice([3, 20, 300]), 3)).astype(np.float32)
    markers[1:, 2:][rng.random(markers.shape[:2])[1:, 2:] < 0.1] = np.nan
    names = [f"m{index}" for index in range(markers.shape[1])]
    spelt = [rng.choice(["", "S01:"]) + rng.choice([name, name.upper()]) for name in names]
    order = rng.permutation(len(names))
    path = write_c3d(tmp_path / "a.c3d", markers[:, order], [str(spelt[index]) for index in order])
    np.testing.assert_array_equal(read_recording(path, joint_names=names)[:, 0], markers)


def _arrays(folder, protocol):
    np.save(folder / "train_data.npy", np.stack([person(3).transpose(2, 0, 1)[..., None]] * 2)[:, :, :, :4])
    names = ["S01A02L01.skeleton", "S02A02L01.skeleton"]
    (folder / "train_label.pkl").write_bytes(pickle.dumps((names, [1, 0]), protocol))


def _table(folder):
    np.save(folder / "a.npy", person(9))
    (folder / "labels.csv").write_text(
        "file,label,subject,start,end,score\na,run,S1,0,4,1.5\na,sit,S2,4,9,2\n"
    )


BVH = Path(__file__).parents[1] / "io" / "cases" / "fixed_root.bvh"
NTU = "S001C001P001R001A001.skeleton"
#: The file to damage, and what writes its folder.
TARGETS = [
    (NTU, lambda folder: write_skeleton(folder / NTU, [{1: x, 2: x / 2} for x in person(2)], 3)),
    (
        "S01A01L01.skeleton",
        lambda folder: write_skeleton(folder / "S01A01L01.skeleton", [{1: person()[0]}], 3),
    ),
    ("a01*", lambda folder: np.savetxt(folder / "a01_s01_e01_skeleton3D.txt", np.eye(40, 4), "%.1f")),
    ("m01_s01_e01_angles.txt", lambda folder: write_ui_prmd(folder, (1,), frames=2)),
    ("data_split*", lambda folder: write_fpha(folder, 1)),
    ("train_label.pkl", lambda folder: _arrays(folder, 0)),
    ("train_label.pkl", lambda folder: _arrays(folder, 4)),
    ("train_data.npy", lambda folder: _arrays(folder, 2)),
    ("labels.csv", _table),
    ("a.npz", lambda folder: np.savez_compressed(folder / "a.npz", person(2)[:, :3])),
    ("a.bvh", lambda folder: shutil.copyfile(BVH, folder / "a.bvh")),
    ("a.c3d", lambda folder: write_c3d(folder / "a.c3d", person(3)[:, :3], "abc")),
]
STRAY = [
    b"",
    b"\n",
    b" ",
    b",",
    b"-",
    b"\0",
    b"\xff",
    b"{",
    b"}",
    b"9" * 30,
    b"e999",
    b"e38",
    b"nan",
    "²".encode(),
]


def damaged(rng, content):
    content = bytearray(content)
    for _ in range(rng.integers(1, 4)):
        at, kind = rng.integers(len(content) + 1), rng.integers(8)
        if kind == 0:
            content[at:] = bytes(len(content[at:]) * rng.integers(2))
        elif kind < 4:
            content[at : at + 1] = rng.bytes(1)
        else:
            content[at : at + rng.integers(3)] = STRAY[rng.integers(len(STRAY))]
    return content


@pytest.mark.parametrize("option", ["selection", "scores"])
def test_damaged_side_tables_raise_input_error(tmp_path, option):
    folder, path = write_ui_prmd(tmp_path / "data", (1,), frames=2), tmp_path / "table.csv"
    content = b"protocol,egcn_name,subject,score\ncv_cs,A01S01E01C01,1,2.5\ncv_rd,A01S01E01C02,2,3\n"
    rng, refused = np.random.default_rng(0), 0
    for trial in range(60):
        path.write_bytes(damaged(rng, content) if trial else content)
        try:
            assert len(load(folder, **{option: path}))
        except InputError:
            assert trial
            refused += 1
    assert refused


@pytest.mark.parametrize(("name", "write"), TARGETS, ids=[name for name, _ in TARGETS])
def test_damaged_bytes_raise_input_error(tmp_path, name, write):
    write(tmp_path)
    path, rng, refused = next(tmp_path.rglob(name)), np.random.default_rng(0), 0
    content = path.read_bytes()
    for trial in range(60):
        path.write_bytes(damaged(rng, content) if trial else content)
        try:
            with warnings.catch_warnings(action="error"):
                assert np.isfinite(prepare(load(tmp_path), 2)).all()
        except InputError as error:
            assert trial and "\n" not in str(error)
            refused += 1
    assert refused
