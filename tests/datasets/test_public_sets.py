import gzip
import pickle
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from geo_skeleton import datasets
from geo_skeleton.datasets import load, protocols, read_recording, splits
from geo_skeleton.errors import InputError

from .writers import person, write_fpha, write_ntu, write_skeleton, write_ui_prmd

NTU_FILE = "S001C001P001R001A001.skeleton"


def test_ui_prmd_forward_kinematics(tmp_path):
    data = load(write_ui_prmd(tmp_path))
    assert data.labels.tolist() == [0, 1, 0, 1] and data.subjects.tolist() == [1, 1, 2, 2]
    paths = [next(tmp_path.rglob(f"m01_s02_e01_{kind}_inc.txt")) for kind in ("positions", "angles")]
    offsets, angles = (np.loadtxt(path, delimiter=",")[-1].reshape(22, 3) for path in paths)
    joints, frames = {-1: np.zeros(3)}, {-1: Rotation.identity()}
    for j, parent in enumerate(data.skeleton.parents):
        joints[j] = joints[parent] + frames[parent].apply(offsets[j])
        frames[j] = frames[parent] * Rotation.from_euler("ZXY", angles[j, [2, 0, 1]], degrees=True)
    np.testing.assert_allclose(data.sequences[3][-1, 0], [joints[j] for j in range(22)], atol=1e-4)
    for path in paths:
        np.testing.assert_array_equal(read_recording(path), data.sequences[3])


def _cut_gzip(path):
    path.with_name(path.name + ".gz").write_bytes(gzip.compress(path.read_bytes())[:-40])
    path.unlink()


@pytest.mark.parametrize("kind", ["positions", "angles"])
@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.unlink(),
        lambda path: path.write_text(""),
        lambda path: path.write_text(path.read_text()[:-300]),
        lambda path: path.write_text(path.read_text()[:300]),
        lambda path: path.write_text("".join(path.read_text().splitlines(True)[:5])),
        lambda path: path.write_bytes(bytes(range(256))),
        _cut_gzip,
    ],
)
def test_ui_prmd_names_a_bad_file(tmp_path, damage, kind):
    name = f"m01_s02_e01_{kind}.txt"
    damage(next(write_ui_prmd(tmp_path).rglob(name)))
    with pytest.raises(InputError, match=name) as error:
        load(tmp_path)
    assert "\n" not in str(error.value)


def test_ui_prmd_selection(tmp_path):
    folder, table = write_ui_prmd(tmp_path / "data"), tmp_path / "folds.csv"
    table.write_text("protocol;EGCN_name\ncv_cs;a01s02e01c02.skeleton\ncv_rd;A01S01E01C01.skeleton\n")
    assert load(folder, selection=table).names == ["m01_s02_e01_inc"]
    table.write_text("protocol,egcn_name\ncv_cs,A09S01E01C01.skeleton\n")
    with pytest.raises(InputError, match="A09S01E01C01"):
        load(folder, selection=table)


def test_real_ui_prmd_has_egcns_folds_and_planted_ankles(real_data):
    table = real_data / "protocols" / "ui_prmd_folds.csv"
    data = load(real_data / "ui-prmd", selection=table)
    rows = [line.split(",") for line in table.read_text().splitlines() if line.startswith("cv_cs")]
    ours = zip(data.groups, data.folds["egcn"], data.labels, strict=True)
    assert sorted(ours) == sorted((int(r[1]), int(r[2]), int(r[4])) for r in rows)
    assert (len(data), len(splits(data))) == (1326, 47)
    squats = data.subset((data.groups == 1) & (data.labels == 0)).sequences
    assert np.median([np.sqrt(s[:, 0, [16, 20]].var(0).sum(-1).mean()) for s in squats]) < 5


def test_real_msr(real_data, caplog):
    data = load(real_data / "msr-action3d")
    (split,) = splits(data)
    assert (len(data), len(data.class_names)) == (557, 20)
    assert set(data.subjects[split.train]) == {1, 3, 5, 7, 9} and len(split.train) + len(split.test) == 557
    assert "a13_s09_e02" in caplog.text
    with pytest.raises(InputError, match=r"a13_s09_e02.*no frame"):
        read_recording(next((real_data / "msr-action3d").glob("a13_s09_e02*")))


def test_real_kimore_recordings(real_data):
    data = load(real_data / "kimore-samples")
    np.testing.assert_allclose(data.sequences[0][0, 0, 1], [-0.211206, -0.487524, 2.68741], rtol=1e-6)
    assert data.skeleton == datasets.NTU and list(data.class_names) == ["unlabelled"]


def test_msr_truncated_within_a_frame(tmp_path):
    np.savetxt(tmp_path / "a01_s01_e01_skeleton3D.txt", np.random.default_rng(0).random((50, 4)))
    with pytest.raises(InputError, match=r"a01_s01_e01.*truncated"):
        load(tmp_path)


def test_ntu_has_all_four_splits(tmp_path):
    write_ntu(tmp_path, setups=(1, 2, 18, 19), cameras=(1, 2, 3), actions=(1,), frames=2)
    tested = {}
    for size in (60, 120):
        data = load(tmp_path, ntu=60 if size == 60 else None)
        assert (data.name, len(data.class_names), len(data)) == (f"ntu{size}", size, size // 5)
        for protocol in protocols(data)[:2]:
            (split,) = splits(data, protocol)
            field = {"xset": 0, "xview": 4, "xsub": 8}[protocol]
            tested[size, protocol] = {data.names[i][field : field + 4] for i in split.test}
    assert tested == {
        (60, "xsub"): {"P003"},
        (60, "xview"): {"C001"},
        (120, "xsub"): {"P003"},
        (120, "xset"): {"S001", "S019"},
    }
    assert len(set(datasets.NTU_HAND_ACTIONS)) == 48 and max(datasets.NTU_HAND_ACTIONS) == 119


def test_ntu_groups_bodies_by_id_and_centres_them(tmp_path):
    big, small = person(14), person(14, size=0.8) + np.array([1, 0, 0])
    # These ids are one float64, and the bodies swap places in every frame.
    frames = [
        [(2**56 + 1, s), (2**56 + 2, b)][:: (-1) ** t]
        for t, (s, b) in enumerate(zip(small, big, strict=True))
    ]
    path = write_skeleton(tmp_path / NTU_FILE, [{}, *map(dict, frames), {}])
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    np.testing.assert_allclose(read_recording(path), np.stack([big, small], 1) - big[0, 1], atol=1e-6)


def test_ntu_denoising(tmp_path):
    early, late, partner = person(15), person(15, size=0.9), person(13, size=0.7)
    tracks = {
        "table": (0, person(30, size=2)[..., [1, 0, 2]]),
        "blip": (3, person(11, size=3)),
        "early": (0, early),
        "third": (4, person(12, size=0.5)),
        "partner": (5, partner),
        "late": (15, late),
    }
    frames = [{k: x[t - at] for k, (at, x) in tracks.items() if 0 <= t - at < len(x)} for t in range(30)]
    expected = np.zeros((30, 2, 25, 3))
    expected[:, 0], expected[5:18, 1] = np.concatenate([early, late]) - early[0, 1], partner - early[0, 1]
    np.testing.assert_allclose(
        read_recording(write_skeleton(tmp_path / NTU_FILE, frames)), expected, atol=1e-6
    )


@pytest.mark.parametrize("frames", [5, 20])
def test_ntu_never_drops_its_last_track(tmp_path, frames):
    lying = person(frames)[..., [1, 0, 2]]
    sequence = read_recording(write_skeleton(tmp_path / NTU_FILE, [{1: x, 2: x + 1} for x in lying]))
    np.testing.assert_allclose(sequence[:, 0], lying - lying[0, 1], atol=1e-6)
    assert not sequence[:, 1].any()


def test_ntu_second_body(tmp_path):
    write_ntu(tmp_path, (1,), (1,), (1,), (1, 50))
    zeros, copied = load(tmp_path), load(tmp_path, second_body="copy")
    assert not zeros.sequences[0][:, 1].any()
    np.testing.assert_array_equal(copied.sequences[0][:, 1], zeros.sequences[0][:, 0])
    np.testing.assert_array_equal(copied.sequences[1], zeros.sequences[1])
    np.testing.assert_array_equal(read_recording(tmp_path / NTU_FILE, **copied.reading), copied.sequences[0])


def test_ntu_file_without_skeletons_is_named_until_it_is_listed(tmp_path, caplog):
    write_skeleton(write_ntu(tmp_path, (1,), (1,), (1,)) / NTU_FILE, [{}, {}])
    with pytest.raises(InputError, match=NTU_FILE):
        datasets.prepare(load(tmp_path), 4)
    (tmp_path / "NTU_RGBD_samples_with_missing_skeletons.txt").write_text(f"A title\n\n{NTU_FILE[:20]}\n")
    assert datasets.prepare(load(tmp_path), 4).shape == (2, 4, 2, 25, 3)
    assert NTU_FILE[:20] in caplog.text


@given(st.floats(0, 0.999), st.randoms(use_true_random=False))
def test_damaged_skeleton_files_are_named(tmp_path_factory, fraction, random):
    path = write_skeleton(tmp_path_factory.getbasetemp() / NTU_FILE, [{1: x} for x in person(2)])
    text = path.read_text()
    lines = text.splitlines()
    joints = lines[1:]
    random.shuffle(joints)
    for damaged in (text[: int(fraction * len(text))], "\n".join(["999999999", *joints]), text + text):
        path.write_text(damaged)
        with pytest.raises(InputError, match=NTU_FILE):
            read_recording(path)


def test_ehe(tmp_path):
    for subject in range(1, 26):
        write_skeleton(tmp_path / f"S{subject:02}A02L01.skeleton", [{0: x} for x in person(3)], fields=9)
    (tmp_path / "scores.csv").write_text("Subject;Score\n" + "".join(f"{s:02};{s},5\n" for s in range(1, 26)))
    data = load(tmp_path, scores=tmp_path / "scores.csv")
    assert data.subjects[data.labels == 0].tolist() == [2, 3, 5, 6, 10, 11, 12, 13, 14, 15]
    assert data.class_names[0] == "group of 10"
    assert data.subjects[splits(data)[2].test].tolist() == [10, 11, 17, 18, 23]
    np.testing.assert_array_equal(data.scores, data.subjects + 0.5)
    np.testing.assert_allclose(data.sequences[0][:, 0], person(3), atol=1e-6)


def test_kimore_repetitions_and_recordings(tmp_path):
    for name in ("G001S005E002R001", "G003S005E002R001", "G004S001E002R001"):
        write_skeleton(tmp_path / "cut" / f"{name}.skeleton", [{0: x} for x in person(3)], fields=8)
    rows = np.concatenate([person(3), np.full((3, 25, 1), 2)], -1).reshape(3, 100)
    for place in ("CG/Expert/E_ID5", "GPP/BackPain/B_ID5", "GPP/Parkinson/P_ID1"):
        (folder := tmp_path / "raw" / place / "Es2" / "Raw").mkdir(parents=True)
        np.savetxt(folder / "JointPosition1.csv", rows, delimiter=",", newline=",\n\n")
    for data in (load(tmp_path / "cut"), load(tmp_path / "raw")):
        assert data.labels.tolist() == [1, 0, 0] and data.folds["egcn"].tolist() == [1, 1, 2]
        assert len(set(data.subjects)) == 3 and set(data.groups) == {2}
        np.testing.assert_allclose(data.sequences[0][:, 0], person(3), atol=1e-6)
    with pytest.raises(InputError, match="give the folder of one"):
        load(tmp_path)


def test_fpha(tmp_path):
    data, source = load(write_fpha(tmp_path)), datasets.synthetic_gestures(2, 2)
    (split,) = splits(data)
    assert list(data.class_names) == sorted(data.class_names) and (len(split.train), len(split.test)) == (
        12,
        12,
    )
    assert all(data.class_names[label] in name for label, name in zip(data.labels, data.names, strict=True))
    np.testing.assert_allclose(data.sequences[split.test[0]], 1000 * source.sequences[1], atol=1e-3)
    assert load(tmp_path / "Hand_pose_annotation_v1").names == data.names
    listing = tmp_path / "data_split_action_recognition.txt"
    listing.write_text("".join(listing.read_text().splitlines(True)[:-1]))
    with pytest.raises(InputError, match="Test announces 12 recordings and lists 11"):
        load(tmp_path)


def _write_egcn(folder, part, names, labels):
    array = np.zeros((len(names), 3, 10, 25, 1), np.float32)
    array[:, :, :6, :, 0] = person(6).transpose(2, 0, 1)
    folder.mkdir(parents=True, exist_ok=True)
    np.save(folder / f"{part}_data.npy", array)
    (folder / f"{part}_label.pkl").write_bytes(pickle.dumps((names, labels), 2))


def test_egcn_arrays(tmp_path):
    first, second = ([f"G00{g}S00{s}E002R001.skeleton" for g in (1, 3)] for s in (5, 1))
    for fold, (train, test) in {"1": (second, first), "2": (first, second)}.items():
        _write_egcn(tmp_path / fold, "train", train, [1, 0])
        _write_egcn(tmp_path / fold, "eval", test, [1, 0])
    data = load(tmp_path / "1")
    assert data.name == "kimore" and data.subjects[splits(data)[0].test].tolist() == ["G001S005", "G003S005"]
    np.testing.assert_allclose(data.sequences[0], person(6)[:, None], atol=1e-6)
    assert len(load(tmp_path)) == 4 and len(splits(load(tmp_path))) == 2


def test_egcn_labels_come_from_the_file_which_is_never_unpickled(tmp_path):
    _write_egcn(tmp_path, "train", ["a", "b", "c"], [7, 300, 7])
    data = load(tmp_path)
    assert [data.class_names[label] for label in data.labels] == ["7", "300", "7"]
    (tmp_path / "train_label.pkl").write_bytes(f"cos\nmkdir\n(V{tmp_path / 'ran'}\ntR.".encode())
    with pytest.raises(InputError, match=r"train_label\.pkl"):
        load(tmp_path)
    assert not (tmp_path / "ran").exists()


def test_egcn_protocol_leaves_out_kimores_non_experts(tmp_path, caplog):
    rows = np.concatenate([person(3), np.full((3, 25, 1), 2)], -1).reshape(3, 100)
    for (group, letters), number in product(enumerate(("E", "NE", "B"), 1), (1, 2)):
        write_skeleton(tmp_path / f"cut/G00{group}S00{number}E002R001.skeleton", [{0: x} for x in person(3)])
        (folder := tmp_path / f"raw/{letters}_ID{number}/Es2").mkdir(parents=True)
        np.savetxt(folder / "JointPosition1.csv", rows, delimiter=",")
    for kind, others in {"cut": {"G002S001", "G002S002"}, "raw": {"NE_ID1", "NE_ID2"}}.items():
        data = load(tmp_path / kind)
        assert len(splits(data)) == 2 and min(others) in caplog.text
        for split in splits(data):
            assert set(data.subjects[[*split.train, *split.test]]) == set(data.subjects) - others
        assert sum(len(split.test) for split in splits(data, "subject-folds")) == 6


@pytest.mark.parametrize("labels", [[1, 0], [0, 1]])
def test_a_label_file_numbers_the_classes(tmp_path, labels):
    _write_egcn(tmp_path, "train", ["S01A02L01.skeleton", "S02A02L01.skeleton"], labels)
    data = load(tmp_path)
    assert data.name == "ehe" and data.labels.tolist() == labels and data.groups.tolist() == [2, 2]
    assert [data.class_names[label] for label in labels] == ["group of 15", "group of 10"]


@pytest.mark.parametrize(
    "names", [["G001S001E002R001", "G003S001E002R001"], ["A01S01E01C02", "A01S01E01C01"]]
)
def test_egcns_angles_are_never_positions(tmp_path, names, caplog):
    for kind in ("ang", "xyz", "xyzang"):
        _write_egcn(tmp_path / kind / "2" / "1", "train", names, [1, 0])
    np.save(tmp_path / "xyz/2/1/train_data.npy", np.random.default_rng(0).random((2, 3, 10, 25, 1)))
    np.save(tmp_path / "xyzang/2/1/train_data.npy", np.ones((2, 6, 10, 25, 1)))
    for place in ("xyz", "xyz/2/1", "xyz/2/1/train_data.npy", "xyzang"):
        with pytest.raises(InputError, match="positions into ang"):
            load(tmp_path / place)
    for place in ("ang", "."):
        np.testing.assert_allclose(load(tmp_path / place).sequences[1][:, 0], person(6), atol=1e-6)
    assert "joint angles" in caplog.text
    _write_egcn(tmp_path / "mine" / "xyz", "train", ["a", "b"], [1, 0])
    assert len(load(tmp_path / "mine")) == 2


@pytest.mark.parametrize("name", [NTU_FILE, "S01A01L01.skeleton"])
@pytest.mark.parametrize("joint", [1, 7])
def test_a_kinect_joint_that_is_nan_costs_only_itself(tmp_path, name, joint):
    whole = person(14)
    holed = whole.copy()
    holed[:9, joint] = np.nan
    frames = [{1: x, 2: y / 2} for x, y in zip(holed, whole, strict=True)]
    origin = whole[9 if joint == 1 else 0, 1] if name == NTU_FILE else 0
    sequence = read_recording(write_skeleton(tmp_path / name, frames))
    np.testing.assert_allclose(sequence[:, 0], holed - origin, atol=1e-6)


def test_a_missing_value_in_a_public_set_costs_what_hangs_from_it(tmp_path):
    whole = load(write_ui_prmd(tmp_path)).sequences[0]
    path = next(tmp_path.rglob("m01_s01_e01_angles.txt"))
    angles = np.loadtxt(path, delimiter=",")
    angles[4, 3 * 7 : 3 * 8] = np.nan
    np.savetxt(path, angles, "%.6f", ",")
    whole[4, 0, [8, 9]] = np.nan
    np.testing.assert_array_equal(load(tmp_path).sequences[0], whole)


def test_centring_does_not_hide_a_lost_ntu_joint(tmp_path):
    lost = person(14)
    lost[3:6, 7] = 0
    sequence = read_recording(write_skeleton(tmp_path / NTU_FILE, [{1: x} for x in lost]))
    np.testing.assert_allclose(sequence[:, 0], np.where(lost, lost - lost[0, 1], np.nan), atol=1e-6)
