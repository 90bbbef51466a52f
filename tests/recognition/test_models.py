"""Each kind of model, a user's own among them, in the same calls and commands."""

import joblib
import numpy as np
import pytest
import torch
from torch import nn

from geo_skeleton import datasets
from geo_skeleton.cli import main
from geo_skeleton.errors import InputError
from geo_skeleton.recognition import Architecture, Classifier, Sweep, default_recipe, fit, study, train
from geo_skeleton.recognition._studies import _workers


class Bones(nn.Module):
    def __init__(self, num_frames, num_joints, num_classes, *, ambient_dim, hidden=32):
        super().__init__()
        width = num_frames * num_joints * ambient_dim
        self.layers = nn.Sequential(nn.Linear(width, hidden), nn.ReLU(), nn.Linear(hidden, num_classes))

    def forward(self, x):
        assert x.ndim == 4
        return self.layers((x - x[:, :1]).flatten(1))


class Lengths(Architecture):
    """Prepares its own input."""

    def build(self, recipe, task):
        return nn.Linear(recipe.num_frames, len(task.class_names))

    def batch(self, items, recipe, generator):
        return super().batch(items, recipe, generator).flatten(2).norm(dim=2)


@pytest.mark.parametrize("model", [Bones, Lengths()])
def test_a_users_network_joins_fit_and_sweep(motions, model, tmp_path):
    splits, path = datasets.splits(motions)[:2], tmp_path / "model.safetensors"
    recipe = default_recipe(motions, model, num_frames=8, epochs=2)
    fit(motions, recipe, splits[1], seed=1, checkpoint=path)
    longer = fit(motions, recipe.with_settings(epochs=4), splits[1], checkpoint=path)
    logits = Classifier.load(path, model=model).logits(motions.subset(splits[1].test).sequences)
    outcome = Sweep(motions, splits, n_jobs=2).run({"": longer.recipe}, [0])[""]
    np.testing.assert_allclose(outcome.logits[0][1], logits, atol=1e-5)
    with pytest.raises(InputError, match="holds your own"):
        Classifier.load(path)


def test_a_users_network_joins_the_commands(tmp_path, capsys):
    options = ["--model", f"{__name__}:Bones", "--checkpoint", str(tmp_path / "model")]
    assert main(["train", *options, "--set", "num_frames=8", "--set", "epochs=10", "--set", "hidden=64"]) == 0
    assert float(capsys.readouterr().out.split("accuracy: ")[1].split("%")[0]) > 50  # chance is 17
    assert main(["evaluate", *options]) == 0
    assert f"{8 * 63 * 64 + 64 + 65 * 6:,}" in capsys.readouterr().out


def test_runs_of_a_network_that_was_edited_are_not_reused(motions, tmp_path, monkeypatch):
    def files():
        recipe = default_recipe(motions, Bones, num_frames=8, epochs=1)
        Sweep(motions, datasets.splits(motions)[:1], folder=tmp_path, n_jobs=1).run({"": recipe}, [0])
        return len(list(tmp_path.iterdir()))

    assert [files(), files()] == [1, 1]
    monkeypatch.setattr(Bones, "forward", lambda self, x: self.layers(x.flatten(1)))
    assert files() == 2


def test_an_instance_is_refused(motions):
    with pytest.raises(InputError, match="the class Bones itself"):
        default_recipe(motions, Bones(8, 21, 6, ambient_dim=3))


def test_the_trajectory_classifier_takes_its_number_of_frames(motions, tmp_path):
    train(motions, tmp_path / "model", model="trajectory", settings={"num_frames": 8, "alpha": 0.5})
    loaded = Classifier.load(tmp_path / "model")
    assert (loaded.recipe.num_frames, loaded.model.num_frames, loaded.model.alpha) == (8, 8, 0.5)
    assert study("trajectory", motions, num_frames=8)["trajectory classifier"].num_frames == 8


@pytest.mark.parametrize(
    ("model", "settings"),
    [
        ("trajectory", {"epochs": 3}),
        ("trajectory", {"dml": None}),
        ("e2e-gnet", {"momentum": 0.5}),
        ("e2e-gnet", {"gtl_spread": 0.1, "gtl": None}),
        ("gcn", {"max_degree": 3}),
    ],
)
def test_a_setting_with_no_effect_is_refused(motions, model, settings, tmp_path):
    with pytest.raises(InputError, match=next(iter(settings))):
        train(motions, tmp_path / "model", model=model, settings=settings)


@pytest.mark.parametrize(
    ("name", "setting"), [("gtl", "gtl"), ("fair", "learning_rate"), ("features", "stream")]
)
def test_a_setting_that_a_study_overrides_is_refused(motions, name, setting):
    with pytest.raises(InputError, match=f"sets {setting} itself"):
        study(name, motions, **{setting: 1})


def test_actions_and_exercises_get_the_papers_variants(motions):
    def variants(data):
        return [default_recipe(data).options[name] for name in ("gtl", "dml", "head")]

    assert variants(motions) == ["nonrigid-unconstrained", "global-inhomogeneous", "action"]
    two = datasets.from_sequences(motions.sequences, motions.labels % 2)
    assert variants(two) == ["rigid-constrained", "global-homogeneous", "clinical"]


def test_a_sweep_runs_one_worker_on_each_gpu(monkeypatch, tmp_path):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 3)
    monkeypatch.setenv("GEO_SKELETON_CACHE", str(tmp_path))
    asked = [(-1, "cuda"), (-1, "cuda:1"), (6, "cuda"), (-1, "cpu")]
    assert [_workers.count_jobs(*pair) for pair in asked] == [3, 1, 6, -1]
    with joblib.parallel_config(backend="threading"):
        assert _workers.count_jobs(-1, "cuda") == -1
    workers = [_workers._slot.__wrapped__() for _ in range(3)]
    assert [slot for slot, _ in workers] == [0, 1, 2]
    workers[1][1].release()
    assert _workers._slot.__wrapped__()[0] == 1


@pytest.mark.parametrize("model", ["e2e-gnet", "trajectory"])
def test_one_recording_is_not_taken_for_many(motions, model):
    recipe = default_recipe(motions, model, num_frames=12, **({} if model == "trajectory" else {"epochs": 1}))
    classifier, one = fit(motions, recipe), motions.sequences[0]
    for predictor in [classifier, classifier.model][: 1 + (model == "trajectory")]:
        for sequence in one, one[:, 0]:
            with pytest.raises(InputError, match=r"put it in a list|expected a list"):
                predictor.predict(sequence)


def test_a_wrong_class_is_refused_before_it_trains_or_answers(motions, tmp_path):
    def right(num_frames, num_joints, num_classes):
        return nn.Sequential(nn.Flatten(), nn.Linear(num_frames * num_joints * 3, num_classes))

    def wide(num_frames, num_joints, num_classes):
        return right(num_frames, num_joints, num_classes + 4)

    path = tmp_path / "own.safetensors"
    with pytest.raises(InputError, match="must give logits"):
        fit(motions, default_recipe(motions, wide, num_frames=4, epochs=1), checkpoint=path)
    fit(motions, default_recipe(motions, right, num_frames=4, epochs=1), checkpoint=path)
    with pytest.raises(InputError, match="holds your own right: give model=right"):
        Classifier.load(path, model=wide)
