import numpy as np
import pytest

from geo_skeleton.datasets import from_sequences, load, read_recording, resample, splits
from geo_skeleton.errors import InputError

from .writers import person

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
        ({"a": SEQUENCES[0] + np.array([[0], [np.nan], [0], [0]])}, "joint 1 is missing in every frame"),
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
    write_csv(folder / "three.csv", SEQUENCES[2], "abce")
    with pytest.raises(InputError, match=r"three\.csv.*'d'"):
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
