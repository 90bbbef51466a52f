import csv
import json

import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

import geo_skeleton as gk
from geo_skeleton import datasets
from geo_skeleton.cli import main
from geo_skeleton.errors import InputError
from geo_skeleton.recognition import E2EGNet, consecutive_rotations, dml_effect, plot_steps
from tests.datasets.writers import write_ui_prmd

QUICK = "--set num_frames=12 --set epochs=2"


@pytest.fixture
def command(tmp_path, monkeypatch, capsys, motions):
    """Runs a command beside ``data.npz``, and returns its output; with ``fails``, its error."""
    monkeypatch.chdir(tmp_path)
    joints = datasets.prepare(motions, 20)[:, :, 0]
    names = np.array(motions.class_names)[motions.labels]
    np.savez("data.npz", sequences=joints, labels=names, subjects=motions.subjects)
    for name, rows in ("seen", slice(4, 6)), ("few", slice(10, 12)):
        np.savez(f"{name}.npz", sequences=joints[rows], labels=names[rows], subjects=motions.subjects[rows])
    np.save("one.npy", joints[0])

    def run(line, fails=False):
        assert main(line.split()) == fails
        out, error = capsys.readouterr()
        return error.splitlines()[-1] if fails else out

    return run


def test_train_evaluate_predict(command, tmp_path, motions):
    trained = command(f"train data.npz {QUICK} --set epochs=30 --recommended --split fold-2")
    accuracy = trained.split("Test accuracy: ")[1].split("%")[0]
    report = command("evaluate data.npz --figures figures")
    assert "on fold-2" in report
    assert next(line for line in report.splitlines() if line.startswith("| all")).split()[5] == accuracy
    assert sorted(path.name for path in (tmp_path / "figures").glob("*.png")) == [
        "dml.png",
        "rotations.png",
        "steps.png",
    ]
    assert "trained on 6 of the 6" in command("evaluate data.npz --split fold-1", fails=True)
    assert "trained on 2 of the 2" in command("evaluate seen.npz", fails=True)
    assert "100.0" in command("evaluate few.npz").split("| all")[1].splitlines()[0]

    name = motions.class_names[motions.labels[0]]
    assert command("predict one.npy --out scores.csv").split("\t")[:2] == ["one.npy", name]
    (row,) = csv.DictReader((tmp_path / "scores.csv").read_text().splitlines())
    assert sum(float(row[name]) for name in motions.class_names) == pytest.approx(1, abs=1e-4)
    assert "did not write" in command("predict one.npy --out one.npy", fails=True)
    np.save("flat.npy", np.random.default_rng(0).random((30, 17, 2)))
    error = command("predict flat.npy", fails=True)
    assert all(part in error for part in ("flat.npy", "(21, 3)", "17, 2)"))


def test_exercises_have_their_own_classifiers(command, tmp_path):
    write_ui_prmd(tmp_path / "ui", exercises=(1, 2))
    assert "--split exercise-1-" in command("train ui", fails=True)
    assert "(2 recordings)" in command(f"train ui --split exercise-2-fold-2 {QUICK}")
    report = command("evaluate ui")
    assert "exercise 2" in report
    assert "exercise 1" not in report
    assert "SD (softmax)" in report


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("train data.npz --split fold-9", "fold-5"),
        ("train data.npz --model lstm", "e2e-gnet"),
        ("train data.npz --set dml=big", "global-homogeneous"),
        ("train data.npz --set learning_rate=0,01", "learning_rate"),
        ("train data.npz --device abacus", "abacus"),
        ("train data.npz --checkpoint one.npy", "not a usable"),
        ("train one.npy --split all", "labels"),
        ("predict one.npy", "no such checkpoint"),
    ],
)
def test_mistakes_get_one_line(command, line, cause):
    assert cause in command(line, fails=True)


def test_compare_adds_accuracy(command, tmp_path):
    report = command(
        f"compare data.npz --train --no-geometry --study components --seeds 2 --jobs 1 --out out {QUICK}"
    )
    saved = json.loads((tmp_path / "out" / "accuracy.json").read_text())["studies"]["components"]
    rows = saved["rows"]
    assert list(rows) == ["baseline", "GTL", "GTL + PT", "GTL + DML"]
    assert all(f"{100 * row['accuracy']:.1f} ± {100 * row['margin']:.1f}" in report for row in rows.values())
    gap = rows["GTL + DML"]["accuracy"] - rows["GTL + PT"]["accuracy"]
    assert saved["dml minus pt"]["seeds"]["mean"] == pytest.approx(gap)
    assert len(list((tmp_path / "out" / "runs").iterdir())) == 4 * 2 * 5


def test_what_the_figures_show(motions):
    network = E2EGNet(12, 21, 6)
    turns = network.gtl.weight.detach().double()
    traces = (turns[1:] * turns[:-1]).sum((1, 2))
    raw = consecutive_rotations(network, since_start=False)
    np.testing.assert_allclose(raw, ((traces - 1) / 2).acos(), atol=1e-5)
    effect = dml_effect(network, motions.sequences[0], since_start=False)
    torch.testing.assert_close(effect.distance_after, network.dml.alpha.item() * effect.distance_before)


def test_the_figures_show_only_what_training_changed(motions, tmp_path):
    network = E2EGNet(12, 21, 6)
    np.testing.assert_allclose(consecutive_rotations(network), 0, atol=1e-6)
    with torch.no_grad():
        network.gtl.weight[5] @= torch.tensor(Rotation.from_rotvec([0, 0.02, 0]).as_matrix()).float()
        network.dml.weight += np.log(1.25)
    saved, other = network.state_dict(), E2EGNet(12, 21, 6)
    other.load_state_dict(saved)
    np.testing.assert_allclose(consecutive_rotations(other), 0.02 * np.isin(range(11), (4, 5)), atol=1e-6)
    effect = dml_effect(other, motions.sequences[0])
    torch.testing.assert_close(effect.distance_after, 1.25 * effect.distance_before)
    other.load_state_dict({name: value for name, value in saved.items() if "start" not in name})
    with pytest.raises(InputError, match="unknown"):
        consecutive_rotations(other)


def test_figure_2_gives_each_pose_its_distance_from_the_one_before(motions):
    ends = torch.from_numpy(motions.sequences[0][[0, 10], 0]).double()
    sphere = gk.PreShapeSpace(21, 3)
    line = sphere.geodesic(torch.linspace(0, 1, 11).double(), *ends)
    figure = plot_steps({"slow": line, "fast": line[::2]})
    steps = [float(ax.get_title().split()[-1]) for ax in figure.axes]
    assert steps == pytest.approx(np.repeat([0.1, 0.2], 5) * float(sphere.dist(*ends)), abs=5e-4)
