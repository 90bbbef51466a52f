import numpy as np
import pytest

from geo_skeleton.datasets import from_sequences, load, read_recording, resample, splits
from geo_skeleton.errors import InputError

from .writers import person, write_c3d

SEQUENCES = [person(frames, seed=frames)[:, :4] for frames in (5, 7, 6)]


def assert_sequences(data):
    for ours, expected in zip(data.sequences, SEQUENCES, strict=True):
        np.testing.assert_allclose(ours[:, 0], expected, atol=1e-6)


def test_npz_with_an_array_for_each_sequence(tmp_path):
    np.savez(
        tmp_path / "a.npz",
        *SEQUENCES,
        Labels=["walk", "run", "Walk"],
        subject=[10, 9, 10],
        parents=[-1, 0, 1, 1],
    )
    data = load(tmp_path / "a.npz")
    assert_sequences(data)
    assert data.class_names == ["run", "walk"] and data.labels.tolist() == [1, 0, 1]
    assert data.skeleton.bones == [(1, 0), (2, 1), (3, 1)]
    assert [split.test.tolist() for split in splits(data)] == [[1], [0, 2]]


@pytest.mark.parametrize(
    ("fill", "extra"), [(0, {}), (np.nan, {}), (np.arange(12).reshape(4, 3), {"lengths": [5, 7, 6]})]
)
def test_npz_with_padding(tmp_path, fill, extra):
    stack = np.full((3, 7, 4, 3), fill, float)
    for row, sequence in zip(stack, SEQUENCES, strict=True):
        row[: len(sequence)] = sequence
    np.savez_compressed(tmp_path / "a.npz", sequences=stack, **extra)
    assert_sequences(load(tmp_path / "a.npz"))


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"sequences": np.array(SEQUENCES, dtype=object)}, "Python objects"),
        ({"a": SEQUENCES[0], "b": person(5)}, "b has 25 joints in 3D, but a has 4"),
        ({"a": SEQUENCES[0], "b": np.zeros((5, 4, 3))}, "b: no frame holds"),
        ({"a": person(5).swapaxes(1, 2)}, r"\(5, 3, 25\)"),
        ({"a": SEQUENCES[0], "labels": [1, 2]}, "1 sequences, but labels"),
        ({"a": SEQUENCES[0], "labels": [np.nan]}, "a has no entry in labels"),
        ({"a": SEQUENCES[0], "lables": [1]}, "'lables'"),
        ({"a": SEQUENCES[0], "parents": [-1, 0, 9, 0]}, "joint 2 has parent 9"),
        ({}, "no sequences"),
    ],
)
def test_bad_npz_is_explained(tmp_path, arrays, message):
    np.savez(tmp_path / "bad.npz", **arrays)
    with pytest.raises(InputError, match=rf"bad\.npz.*{message}"):
        load(tmp_path / "bad.npz")


@pytest.mark.parametrize("suffix", ["npz", "npy"])
@pytest.mark.parametrize("size", [0, 5, 60, 200])
def test_truncated_numpy_file_is_named(tmp_path, size, suffix):
    path = tmp_path / f"cut.{suffix}"
    (np.savez if suffix == "npz" else np.save)(path, SEQUENCES[0])
    path.write_bytes(path.read_bytes()[:size])
    with pytest.raises(InputError, match=rf"cut\.{suffix}"):
        load(path)


def test_one_two_body_sequence_is_not_taken_for_a_stack(tmp_path):
    np.savez(tmp_path / "a.npz", np.stack([SEQUENCES[0]] * 2, 1))
    assert [sequence.shape for sequence in load(tmp_path / "a.npz").sequences] == [(5, 2, 4, 3)]


def test_spellings_of_one_id_are_one_id():
    data = from_sequences(SEQUENCES, ["Walk.", "run", "ｗalk"], ["Zo\u00eb", "zoe\u0308 ", "S2"])
    assert data.labels.tolist() == [1, 0, 1] and data.subjects[0] == data.subjects[1] != data.subjects[2]


def test_unknown_subjects_never_give_a_split_by_default():
    data = from_sequences(SEQUENCES * 4, [0, 1] * 6)
    with pytest.raises(InputError, match="two subjects"):
        splits(data)
    assert sorted(np.concatenate([split.test for split in splits(data, "recording-folds")])) == list(
        range(12)
    )


def write_csv(path, sequence, joints="abcd"):
    path.parent.mkdir(exist_ok=True)
    header = ",".join(f"{joint}_{axis}" for joint in joints for axis in "xyz")
    np.savetxt(path, sequence.reshape(len(sequence), -1), "%.8f", ",", header=header, comments="")


@pytest.fixture
def folder(tmp_path):
    write_csv(tmp_path / "one.csv", SEQUENCES[0])
    write_csv(tmp_path / "more" / "two.csv", SEQUENCES[1][:, ::-1], "dcba")
    write_csv(tmp_path / "three.csv", SEQUENCES[2])
    return tmp_path


@pytest.mark.parametrize(
    "table",
    [
        "file,label,subject\none.csv,walk,1\nmore/two.csv,run,2\nthree.csv,walk,1\n",
        "My study\n\nFile name;Class;Participant\r\nONE;walk;01\r\n;;\r\n"
        "more\\Two.CSV;run;2\r\nthree; Walk ;1\r\n",
    ],
)
def test_folder_of_recordings(folder, table):
    (folder / "Labels.csv").write_text(table)
    data = load(folder)
    assert_sequences(data)
    assert data.labels.tolist() == [1, 0, 1] and data.subjects.tolist() == [1, 2, 1]
    np.testing.assert_array_equal(read_recording(folder / "more/two.csv", **data.reading), data.sequences[1])


@pytest.mark.parametrize(
    ("row", "message"),
    [("four.csv,run,2", "missing"), ("one,run,2", "already on line 2"), ("three.csv,,2", "label is blank")],
)
def test_bad_row_is_named(folder, row, message):
    (folder / "labels.csv").write_text(f"file,label,subject\none.csv,walk,1\n{row}\n")
    with pytest.raises(InputError, match=f"line 3.*{message}"):
        load(folder)


def test_what_is_left_out_is_named(folder, caplog):
    write_csv(folder / "three.csv", SEQUENCES[2] + np.array([[0], [np.nan], [0], [0]]))
    (folder / "labels.csv").write_text("file,label\none.csv,walk\nthree.csv,run\n")
    data = load(folder)
    assert data.reading == {"joint_names": ["a", "c", "d"]} and data.skeleton.num_joints == 3
    assert "two.csv" in caplog.text and "three.csv never sees them: b" in caplog.text


def test_other_joints_are_refused(folder):
    write_csv(folder / "three.csv", SEQUENCES[2], "abef")
    with pytest.raises(InputError, match=r"three\.csv: lacks 2 of the 4 joints"):
        load(folder)


def test_missing_path_empty_folder_and_misplaced_option(tmp_path):
    with pytest.raises(InputError, match="nowhere: no such"):
        load(tmp_path / "nowhere")
    with pytest.raises(InputError, match="neither a known data set"):
        load(tmp_path)
    with pytest.raises(InputError, match="only for NTU"):
        load(tmp_path, ntu=60)


def test_real_motion_files(real_data):
    for path in (*real_data.glob("formats/bvh/*"), *real_data.glob("formats/c3d/*")):
        assert np.isfinite(resample(read_recording(path), 10)).all()


RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("shape", "layout"),
    [((12, 2, 40), "R's"), ((7, 3, 9), "R's"), ((1, 40, 17, 2), "pyskl's"), ((2, 6, 17, 3), "pyskl's")],
)
def test_another_layout_is_named(tmp_path, shape, layout):
    array = RNG.normal(size=shape)
    np.save(tmp_path / "a.npy", array)
    np.savez(tmp_path / "two.npz", array, array)
    attempts = [
        lambda: from_sequences([array]),
        lambda: read_recording(tmp_path / "a.npy"),
        lambda: load(tmp_path / "two.npz"),
    ]
    if layout == "R's":
        attempts += [lambda: from_sequences(array), lambda: load(tmp_path / "a.npy")]
    for attempt in attempts:
        with pytest.raises(InputError, match=layout):
            attempt()
    turned = array.transpose(2, 0, 1) if layout == "R's" else array.swapaxes(-4, -3)
    assert len(from_sequences([turned]).sequences[0]) == len(turned)


@pytest.mark.parametrize("shape", [(5, 1, 40, 17, 2), (5, 2, 40, 17, 2), (5, 2, 40, 17, 3)])
def test_a_stack_of_pyskls_is_named(tmp_path, shape):
    np.save(tmp_path / "a.npy", array := RNG.normal(size=shape))
    for attempt in (lambda: load(tmp_path / "a.npy"), lambda: from_sequences(array)):
        with pytest.raises(InputError, match="pyskl's"):
            attempt()


@pytest.mark.parametrize(
    ("ids", "distinct"),
    [
        (["S1", "S01", "S10"], 2),
        (["01", "1", "pilot"], 2),
        (["1.0", "1", "pilot"], 2),
        (["s 2", "S02", "S2."], 1),
        (["G01_S002", "g1_s2", "G1_S20"], 2),
        (["0.5", "0.05", ".005"], 3),
        (["1 2", "12", "102"], 3),
        (["S0", "S00", "S"], 2),
    ],
)
def test_leading_zeros_and_spaces_make_no_second_id(ids, distinct):
    data = from_sequences(SEQUENCES, ids, ids, groups=ids)
    assert len(set(data.subjects)) == len(set(data.groups)) == len(data.class_names) == distinct
    assert (data.subjects[0] == data.subjects[1]) == (distinct < 3)


def test_scores_find_their_subjects_and_files(folder, tmp_path_factory):
    write_csv(folder / "more" / "one.csv", SEQUENCES[1])
    (folder / "labels.csv").write_text("file,label,subject\none.csv,a,S1\nmore/one.csv,b,S02\nthree,a,S01\n")
    scores = tmp_path_factory.mktemp("scores") / "scores.csv"
    scores.write_text("subject,score\nS001,5\ns2,7\nS3,\n")
    assert load(folder, scores=scores).scores.tolist() == [5, 7, 5]
    scores.write_text("file,score\nONE,5\nmore\\one.csv,7\nthree.csv,9\n")
    assert load(folder, scores=scores).scores.tolist() == [5, 7, 9]
    scores.write_text("file,score\none.csv,5\nthree.csv,9\n")
    with pytest.raises(InputError, match=r"no score for more/one\.csv"):
        load(folder, scores=scores)


@pytest.fixture
def take(tmp_path):
    """A folder with one recording of 50 frames at 25 Hz."""
    sequence = person(50)[:, :4]
    header = "time," + ",".join(f"{joint}_{axis}" for joint in "abcd" for axis in "xyz")
    rows = np.column_stack([np.arange(50) / 25, sequence.reshape(50, -1)])
    np.savetxt(tmp_path / "take.csv", rows, delimiter=",", header=header, comments="")
    return tmp_path, sequence


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("start,end", [",10", "10,30", "25,"]),
        ("Start frame,Stop frame", ["0,10", "10.0,30", "25,50"]),
        ("start (s),end_time", ["0,0.4", "0.4,1.2", "1,2"]),
        ("start_ms,end_ms", ["0,400", "400,1200", "1000,NA"]),
    ],
)
def test_start_and_end_cut_the_recording(take, header, rows):
    folder, sequence = take
    (folder / "labels.csv").write_text(f"file,label,{header}\n" + "".join(f"take,a,{row}\n" for row in rows))
    data = load(folder)
    assert data.names == ["take.csv[0:10]", "take.csv[10:30]", "take.csv[25:50]"]
    for clip, expected in zip(data.sequences, (sequence[:10], sequence[10:30], sequence[25:]), strict=True):
        np.testing.assert_allclose(clip[:, 0], expected, rtol=1e-14)


@pytest.mark.parametrize(
    ("cells", "message"),
    [("0.5,9", "no frame number"), ("9,51", "50 frames"), ("9,9", "cannot cut"), ("-1,9", "cannot cut"),
     ("0,10", "already on line 2"), ("0:01,9", "not a number")],
)  # fmt: skip
def test_a_bad_cut_is_named(take, cells, message):
    (take[0] / "labels.csv").write_text(f"file,label,start,end\ntake,a,0,10\ntake,b,{cells}\n")
    with pytest.raises(InputError, match=f"line 3.*{message}"):
        load(take[0])


def test_seconds_need_a_frame_rate(folder):
    (folder / "labels.csv").write_text("file,label,start (s)\none,a,0.1\n")
    with pytest.raises(InputError, match="no frame rate"):
        load(folder)


@pytest.mark.parametrize("odd", range(3))
def test_prefixes_match_and_a_stray_marker_is_left_out(tmp_path, caplog, odd):
    for index, sequence in enumerate(SEQUENCES):
        names = [f"S0{index}:{name}" for name in "abcd"]
        if index == odd:
            names, sequence = ["*1", *names], np.concatenate([sequence[:, :1] + 9, sequence], 1)
        write_c3d(tmp_path / f"{index}.c3d", sequence, names, Y_SCREEN=["+Y"])
    data = load(tmp_path)
    assert_sequences(data)
    assert f"{odd}.c3d, as other recordings lack them: *1" in caplog.text and data.skeleton.up_axis == 1
    for name, sequence in zip(data.names, data.sequences, strict=True):
        np.testing.assert_array_equal(read_recording(tmp_path / name, **data.reading), sequence)
    assert load(tmp_path / "2.c3d", **data.reading).reading == data.reading


def test_a_joint_that_is_never_seen_costs_only_itself(folder, caplog):
    reading, holed = {"joint_names": list("abcd")}, SEQUENCES[0] + np.array([[0], [np.nan], [0], [0]])
    np.testing.assert_array_equal(from_sequences([holed], names=["x"]).sequences[0][:, 0], holed)
    assert "x, which never sees them: joint 1" in caplog.text
    write_csv(folder / "new.csv", SEQUENCES[0][:, [3, 0, 2]], "dac")
    np.testing.assert_allclose(read_recording(folder / "new.csv", **reading)[:, 0], holed, atol=1e-7)


def test_recordings_that_each_lose_another_marker_still_load(tmp_path):
    for joint in range(4):
        write_csv(tmp_path / f"{joint}.csv", np.where(np.arange(4)[:, None] == joint, np.nan, SEQUENCES[0]))
    assert [np.isnan(sequence).sum() for sequence in load(tmp_path).sequences] == [5 * 3] * 4


def test_the_columns_are_remembered(tmp_path):
    flat = SEQUENCES[0][..., :2]
    cells = np.concatenate([flat, np.full((5, 4, 1), 0.9)], -1)
    np.savetxt(tmp_path / "a.csv", cells.reshape(5, -1), delimiter=",")
    for data in (load(path, columns="X, Y, Confidence") for path in (tmp_path, tmp_path / "a.csv")):
        assert data.reading["columns"] == "x,y,confidence"
        np.testing.assert_allclose(data.sequences[0][:, 0], flat, rtol=1e-14)
        np.testing.assert_array_equal(read_recording(tmp_path / "a.csv", **data.reading), data.sequences[0])
