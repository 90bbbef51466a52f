"""What users wrote and stored with release 71d4e97 keeps working. The folder of that name holds it."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from geo_skeleton import datasets
from geo_skeleton.cli import main
from geo_skeleton.errors import InputError
from geo_skeleton.recognition import (
    Classifier,
    consecutive_rotations,
    default_recipe,
    evaluate,
    fit,
    predict,
    run_studies,
    train,
)
from geo_skeleton.recognition._studies import _workers
from geo_skeleton.recognition._training import _architecture
from tests.scripts import run_script
from tests.test_docs import PAGES, code

RELEASE = Path(__file__).with_name("71d4e97")
MODELS = ["e2e-gnet", "ladder", "ctr-gcn", "trajectory"]


@pytest.fixture
def data(tmp_path, monkeypatch):
    """The release's data set, in a current folder that is a copy of all that it stored."""
    monkeypatch.chdir(shutil.copytree(RELEASE, tmp_path / "work"))
    return datasets.load("data.npz")


def released_code(page):
    return page.read_text(encoding="utf-8")


# test_docs runs the blocks that today's pages still have.
CHANGED = [
    p for p in sorted(RELEASE.glob("docs/*")) if p.stem not in PAGES or code(p.stem) != released_code(p)
]


@pytest.mark.parametrize("page", CHANGED, ids=lambda page: page.stem)
def test_the_python_blocks_of_its_docs_run_unchanged(page, tmp_path):
    run_script(Path(shutil.copy(page, tmp_path / "page.py")), tmp_path)


@pytest.mark.parametrize("model", MODELS)
def test_checkpoints_give_their_old_answers(data, model):
    classifier, expected = Classifier.load(f"{model}.safetensors"), np.load("logits.npz")[model]
    np.testing.assert_allclose(classifier.logits(data.sequences), expected, rtol=1e-4, atol=1e-4)
    classifier.save("again.safetensors")
    np.testing.assert_array_equal(
        Classifier.load("again.safetensors").logits(data.sequences), classifier.logits(data.sequences)
    )


@pytest.mark.parametrize("model", ["e2e-gnet", "trajectory"])
def test_checkpoints_without_optimizers_give_their_old_answers(model):
    with np.load(RELEASE / "small" / "expected.npz") as stored:
        logits = Classifier.load(RELEASE / "small" / f"{model}.safetensors").logits(stored["sequences"])
        np.testing.assert_allclose(logits, stored[model], atol=1e-3)


def test_a_trajectory_checkpoint_tells_the_length_that_it_really_has(data):
    assert Classifier.load("trajectory.safetensors").recipe == default_recipe(data, "trajectory")


def test_the_start_of_a_network_is_found_from_its_seed(data):
    network = Classifier.load("e2e-gnet.safetensors").model
    assert (
        consecutive_rotations(network).max() < 0.01 < consecutive_rotations(network, since_start=False).min()
    )


@pytest.mark.parametrize("model", MODELS[:3])
def test_a_resumed_run_takes_what_is_not_stated_from_its_checkpoint(data, model):
    before = Classifier.load(f"{model}.safetensors")
    assert main(f"train data.npz --checkpoint {model}.safetensors --set epochs=3".split()) == 0
    after = Classifier.load(f"{model}.safetensors")
    assert after.recipe == before.recipe.with_settings(epochs=3)
    assert (after.losses[:2], len(after.losses)) == (before.losses, 3)
    assert after.origin.items() >= before.origin.items()


def test_fit_resumes_although_the_defaults_have_changed(data):
    recipe = default_recipe(data, num_frames=8, epochs=3, head="clinical", input_norm=True)
    split, path = datasets.splits(data)[1], "e2e-gnet.safetensors"
    assert fit(data, recipe, split, seed=3, checkpoint=path).model.gtl.rigid
    assert not fit(data, recipe, split).model.gtl.rigid
    with pytest.raises(InputError, match="other options"):
        train(data, path, settings={"gtl": recipe.options["gtl"]})


def test_its_checkpoints_are_evaluated_and_read_plain_tables(data):
    assert "on fold-2" in str(evaluate("data.npz", "e2e-gnet.safetensors"))
    with pytest.raises(InputError, match="trained on 12 of the 18"):
        evaluate("data.npz", "e2e-gnet.safetensors", split="all")
    np.savetxt("one.csv", data.sequences[0].reshape(16, -1), delimiter=",")
    expected = torch.tensor(np.load("logits.npz")["e2e-gnet"][0]).softmax(0)
    (found,) = predict("one.csv", "e2e-gnet.safetensors")
    assert list(found.probabilities.values()) == pytest.approx(expected.tolist(), abs=1e-4)


@pytest.mark.parametrize("model", ["small/e2e-gnet", *MODELS])
def test_damage_that_training_cannot_explain_is_refused(data, model):
    path = Path(f"{model}.safetensors")
    whole = path.read_bytes()
    # SGD's momenta end the file and may well be zero, so there the zeros must reach the weights.
    tail = len(whole) * (2 if Classifier.load(path).recipe.optimizer == "sgd" else 1) // 3
    for content in whole[:-tail] + bytes(tail), whole[:-400] + b"\xff" * 4 + whole[-396:]:
        path.write_bytes(content)
        with pytest.raises(InputError, match="damaged"):
            Classifier.load(path)


def test_finished_runs_and_results_are_kept(data, monkeypatch):
    monkeypatch.setattr(_workers, "train_and_test", None)
    before = json.loads(Path("results/accuracy.json").read_text())["studies"]
    settings = {"epochs": 2, "gtl": "rigid-constrained", "dml": "global-homogeneous"}
    options = {"seeds": [0], "out": "results", "n_jobs": 1}
    reports = run_studies(data, ["trajectory"], **options)
    kept = json.loads(Path("results/accuracy.json").read_text())["studies"]["recommended"]
    assert kept.items() >= before["recommended"].items()
    reports |= run_studies(data, ["recommended"], settings=settings, **options)
    for name, report in reports.items():
        ((row, outcome),) = report.outcomes.items()
        assert outcome.accuracy.mean == before[name]["rows"][row]["accuracy"]
    assert json.loads(Path("results/results.json").read_text())["version"] == 1


def test_the_harmonics_studies_go_on_from_their_checkpoints(data, monkeypatch):
    monkeypatch.setattr(_architecture, "train_epochs", lambda *_, done, **__: [] if done == 2 else None)
    table = Path("harmonics/classes-synthetic-exercises-odd-even.csv")
    before = table.read_text()
    table.unlink()
    options = "--set num_frames=8 --set epochs=2 --set widths=8 --jobs 1"
    assert main(f"harmonics --study classes --first-seed 1 {options}".split()) == 0
    assert table.read_text() == before
