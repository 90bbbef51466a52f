import csv
import json

import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from geo_skeleton import datasets
from geo_skeleton.cli import main
from geo_skeleton.errors import InputError
from geo_skeleton.recognition import (
    VIEWS,
    Classifier,
    Task,
    compare_classes,
    default_recipe,
    ensemble_logits,
    fit,
    hand_accuracy,
    view_logits,
)
from geo_skeleton.recognition._training import adapter
from tests.datasets.writers import write_fpha, write_ntu

CTR_GCN = adapter("ctr-gcn")
TINY = ["--set", "widths=[8]", "--set", "epochs=1", "--set", "num_frames=4"]


@pytest.fixture(scope="module")
def gestures():
    return datasets.synthetic_gestures(4, 2)


def clock(frames):
    """A sequence whose every number is its frame's index."""
    return np.arange(frames, dtype=np.float32)[:, None, None, None] * np.ones((1, 2, 3), np.float32)


def table(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_the_schedule(gestures):
    recipe = default_recipe(gestures, "ctr-gcn")
    expected = [0.02, 0.04, 0.06, 0.08] + [0.1] * 31 + [0.01] * 20 + [0.001] * 10
    assert [recipe.rate(epoch) for epoch in range(recipe.epochs)] == pytest.approx(expected)
    assert (recipe.optimizer, recipe.weight_decay, recipe.batch_size) == ("sgd", 4e-4, 64)


def test_fpha_is_never_cropped(tmp_path):
    recipe = default_recipe(datasets.load(write_fpha(tmp_path, 1)), "gcn", rotation=0, num_frames=50)
    assert recipe.batch_size == 25
    assert CTR_GCN.batch([clock(100)], recipe, torch.Generator())[0, :, 0, 0, 0].tolist() == [
        0.5 + 2 * t for t in range(50)
    ]


def test_the_test_crop_and_half_sample_centres(gestures):
    batch = CTR_GCN.batch([clock(80)], default_recipe(gestures, "gcn", num_frames=38), None)
    assert batch[0, :, 0, 0, 0].tolist() == [2.5 + 2 * t for t in range(38)]


@pytest.mark.parametrize(("frames", "shortest"), [(200, 100), (80, 64), (64, 64)])
def test_the_training_crop(gestures, frames, shortest):
    recipe = default_recipe(gestures, "gcn", rotation=0)
    times = CTR_GCN.batch([clock(frames)] * 500, recipe, torch.Generator().manual_seed(0))[:, :, 0, 0, 0]
    lengths = ((times[:, -1] - times[:, 0]) * 64 / 63).round()
    assert lengths.min() == shortest
    assert frames - 2 <= lengths.max() <= frames
    assert times.min() < 2
    assert times.max() > frames - 3


def test_one_small_rotation_serves_all_frames_and_bodies(gestures):
    axes = np.tile(np.eye(3, dtype=np.float32), (5, 2, 1, 1))
    batch = CTR_GCN.batch([axes] * 200, default_recipe(gestures, "gcn"), torch.Generator().manual_seed(0))
    torch.testing.assert_close(batch, batch[:, :1, :1].expand_as(batch))
    angles = np.abs(Rotation.from_matrix(batch[:, 0, 0].mT.numpy()).as_euler("xyz")).max(0)
    assert ((angles > 0.28) & (angles < 0.3001)).all()


def test_centring_repairs_dropped_frames_and_leaves_an_absent_body(gestures):
    sequence = np.zeros((6, 2, 4, 3), np.float32)
    sequence[:, 0] = np.random.default_rng(0).normal(size=(4, 3)) + 100
    expected = sequence[0, 0] - sequence[0, 0, 1]
    sequence[3] = 0
    item = CTR_GCN.item(sequence, default_recipe(gestures, "gcn"))
    np.testing.assert_allclose(item[:, 0], [expected] * 6, atol=1e-5)
    assert not item[:, 1].any()


def test_the_skeleton_supplies_the_joints_and_the_polar_axis(gestures):
    task, recipe = Task(2, 25, 3, ("a", "b"), datasets.NTU), default_recipe(gestures, "gcn", widths=[8])
    layer = CTR_GCN.build(recipe.with_settings(features="lshr"), task).harmonics
    assert (layer.joints.tolist(), layer.polar_axis) == ([6, 7, 10, 11, 21, 22, 23, 24], 1)
    assert (
        len(CTR_GCN.build(recipe.with_settings(features="lshr", joints="all"), task).harmonics.joints) == 25
    )


def test_a_network_learns_and_its_checkpoint_predicts_the_same(gestures, tmp_path):
    (split,) = datasets.splits(gestures)
    settings = {"widths": [32], "num_frames": 6, "epochs": 10, "batch_size": 8, "warmup_epochs": 0}
    recipe = default_recipe(gestures, "ctr-gcn", features="lshr", **settings)
    classifier = fit(gestures, recipe, split, checkpoint=tmp_path / "model")
    logits = view_logits(classifier, gestures, split.test)
    assert (logits.argmax(1) == gestures.labels[split.test]).mean() > 0.5  # chance is 1/6
    np.testing.assert_array_equal(
        view_logits(Classifier.load(tmp_path / "model"), gestures, split.test), logits
    )


@pytest.mark.parametrize(("features", "unchanged"), [("lshr", [True, False]), ("power", [True, True])])
def test_views_turn_about_the_up_axis_or_anywhere(gestures, features, unchanged):
    settings = {"widths": [8], "num_frames": 4, "epochs": 1, "coordinates": False, "features": features}
    classifier = fit(gestures, default_recipe(gestures, "gcn", **settings))
    upright, *others = (view_logits(classifier, gestures, np.arange(5), view) for view in VIEWS)
    assert [np.allclose(other, upright, atol=1e-4) for other in others] == unchanged


def test_ensemble_weights():
    streams = dict(zip(["joint", "bone", "joint-motion", "bone-motion"], np.eye(4), strict=True))
    assert ensemble_logits(streams).tolist() == [0.6, 0.6, 0.4, 0.4]
    assert ensemble_logits({name: streams[name] for name in ("joint", "bone")}).tolist() == [1, 1, 0, 0]
    with pytest.raises(InputError, match="one shape"):
        ensemble_logits({"joint": np.zeros((2, 3)), "bone": np.zeros((1, 3))})


def test_hand_accuracy_pools_samples_and_lets_every_class_compete():
    # Labels 0 and 1 are hand actions, and 4 is not.
    assert hand_accuracy(np.eye(120)[[0, 0, 0, 4, 4]], [0, 0, 0, 1, 4]) == 0.75
    assert np.isnan(hand_accuracy(np.eye(120)[[4]], [4]))


def test_classes_are_ranked_by_their_change():
    labels = np.repeat([0, 1, 2], 25)
    first, second = labels.copy(), labels.copy()
    second[:5], first[25:28], second[25:27] = 1, 0, 0
    rows = compare_classes(np.eye(3)[first], np.eye(3)[second], labels)
    assert rows == [(1, 0.88, 0.92), (0, 1.0, 0.8)]


def test_table_1_on_a_generated_fpha_folder(tmp_path, capsys):
    command = ["harmonics", str(write_fpha(tmp_path / "fpha", 1)), "--out", str(tmp_path), *TINY]
    assert main([*command, "--study", "features"]) == 0
    rows = table(tmp_path / "features-fpha-official.csv")
    assert len({(row["Network"], row["Input"]) for row in rows}) == 10
    assert "LSHR alone" in capsys.readouterr().out

    # This study needs no new run, and leaves the finished ones alone.
    stamps = {path: path.stat().st_mtime_ns for path in tmp_path.glob("*.safetensors")}
    assert len(stamps) == 10
    assert main([*command, "--study", "classes"]) == 0
    assert {path: path.stat().st_mtime_ns for path in tmp_path.glob("*.safetensors")} == stamps

    assert main([*command, "--study", "ensemble", "--study", "rotation", "--model", "gcn"]) == 0
    assert len(table(tmp_path / "ensemble-fpha-official.csv")) == 4
    rows = table(tmp_path / "rotation-fpha-official.csv")
    assert [row["Input"] for row in rows] == ["plain", "LSHR", "power spectrum"]


@pytest.mark.parametrize("name", ["fpha", "ntu"])
def test_tables_3_and_6_to_11_on_generated_folders(name, tmp_path):
    if name == "fpha":
        folder, suffix = write_fpha(tmp_path / name, 1), "fpha-official"
    else:
        folder = write_ntu(tmp_path / name, setups=(1, 18), cameras=(1,), actions=(1, 50), frames=12)
        suffix = "ntu120-xset"
    counts = {"random": 7, "formats": 16, "seeds": 3, "angles": 8, "hands": 4, "paired": 6}
    options = [f"--out={tmp_path}", f"--protocol={suffix.partition('-')[2]}", "--seeds=1", "--jobs=1", *TINY]
    assert main(["harmonics", str(folder), *options, *(f"--study={study}" for study in counts)]) == 0
    tables = {study: table(tmp_path / f"{study}-{suffix}.csv") for study in counts}
    assert {study: len(rows) for study, rows in tables.items()} == counts
    assert all(("hands" in row["LSHR"]) == (name == "ntu") for row in tables["hands"])
    sizes = {row["Input"]: row["Parameters"] for row in tables["random"]}
    for pair in json.loads((tmp_path / "accuracy.json").read_text())["studies"].popitem()[1]["differences"]:
        assert pair.endswith("CTR-GCN, plain")
    assert (
        sizes["random"]
        == sizes["LSHR"]
        != sizes["LSHR, real and imaginary"]
        == sizes["random, twice as wide"]
    )


def test_table_4_on_a_generated_ntu_120_folder(tmp_path):
    folder = write_ntu(tmp_path / "ntu", setups=(1, 18), cameras=(1,), actions=(1, 50), frames=12)
    options = ["--study", "streams", "--second-body", "copy", "--out", str(tmp_path)]
    assert main(["harmonics", str(folder), *options, *TINY]) == 0
    for protocol in ("xsub", "xset"):
        rows = table(tmp_path / f"streams-ntu120-{protocol}.csv")
        assert [row["Stream"] for row in rows] == ["joint", "joint-motion"] * 2
        assert all("hands" in row[name] for row in rows for name in ("plain", "LSHR", "LSHT"))
    assert len(list(tmp_path.glob("*.safetensors"))) == 24


@pytest.mark.parametrize(
    "setting",
    ["features=lshr", "widths=0", "widths=wide", "dropout=2", "crop=often", "min_reduced=-1", "degree=3"],
)
def test_a_bad_setting_is_named_in_one_line(setting, tmp_path, capsys):
    assert main(["harmonics", "--study", "features", "--out", str(tmp_path), *TINY, "--set", setting]) == 1
    assert setting.partition("=")[0] in capsys.readouterr().err.splitlines()[-1]


def test_streams_trained_apart_are_evaluated_as_an_ensemble(tmp_path, capsys):
    checkpoints = []
    for stream in ("joint", "bone"):
        checkpoints += ["--checkpoint", str(tmp_path / stream)]
        options = ["--model", "ctr-gcn", "--set", "features=lshr", "--set", f"stream={stream}", *TINY]
        assert main(["train", *options, *checkpoints[-2:]]) == 0
    assert main(["evaluate", *checkpoints]) == 0
    report = capsys.readouterr().out
    assert "| ensemble |" in report
    assert "MFLOP" in report
