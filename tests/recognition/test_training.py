import json
import pickle

import numpy as np
import pytest
import safetensors.torch
import torch

from geo_skeleton import datasets
from geo_skeleton.errors import InputError
from geo_skeleton.recognition import Classifier, Recipe, default_recipe, fit


def assert_same_weights(first, second):
    torch.testing.assert_close(first.model.state_dict(), second.model.state_dict(), rtol=0, atol=0)


def test_it_learns_and_leaves_the_global_generator_alone(motions, quick):
    split, state = datasets.splits(motions)[0], torch.get_rng_state()
    classifier = fit(motions, quick.with_settings(epochs=40, input_norm=True, gtl_spread=0.0), split)
    assert torch.equal(state, torch.get_rng_state())
    logits = classifier.logits(motions.sequences[row] for row in split.test)
    assert (logits.argmax(1) == motions.labels[split.test]).mean() > 0.6
    inputs = datasets.prepare(motions, quick.num_frames)
    np.testing.assert_allclose(logits, classifier.logits_of(inputs, split.test), atol=1e-5)


def test_the_seed_decides_the_result(motions, quick):
    assert_same_weights(fit(motions, quick, seed=1), fit(motions, quick, seed=1))
    assert fit(motions, quick, seed=1).losses != fit(motions, quick, seed=2).losses


def test_the_test_set_has_no_effect_on_training(motions, quick):
    split, recipe = datasets.splits(motions)[0], quick.with_settings(reference="template", input_norm=True)
    assert_same_weights(fit(motions, recipe, split), fit(motions.subset(split.train), recipe))


@pytest.mark.parametrize("optimizer", ["adam", "sgd"])
def test_a_resumed_run_ends_as_an_unbroken_one(motions, quick, optimizer, tmp_path, monkeypatch):
    recipe = quick.with_settings(epochs=4, optimizer=optimizer, input_norm=True, rotation=0.2, cosine=True)
    path, save = tmp_path / "model.safetensors", Classifier.save

    def save_then_stop(classifier, path):
        save(classifier, path)
        if len(classifier.losses) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(Classifier, "save", save_then_stop)
    with pytest.raises(KeyboardInterrupt):
        fit(motions, recipe, checkpoint=path)
    assert len(Classifier.load(path).losses) == 2
    fit(motions, recipe, checkpoint=path)
    assert_same_weights(Classifier.load(path), fit(motions, recipe))


def test_a_checkpoint_of_another_run_is_kept(motions, quick, tmp_path):
    path = tmp_path / "model.safetensors"
    fit(motions, quick, checkpoint=path)
    content = path.read_bytes()
    for data, recipe, seed, cause in [
        (motions, quick, 1, "seed"),
        (motions, quick.with_settings(dml=None), 0, "options"),
        (motions, quick.with_settings(epochs=1), 0, "epochs"),
        (motions.subset(np.arange(20)), quick, 0, "recordings"),
    ]:
        with pytest.raises(InputError, match=cause):
            fit(data, recipe, seed=seed, checkpoint=path)
    assert path.read_bytes() == content
    assert len(fit(motions, quick.with_settings(epochs=3), checkpoint=path).losses) == 3


def test_files_that_are_not_checkpoints_are_refused(motions, quick, tmp_path):
    path = tmp_path / "model.safetensors"
    fit(motions, quick).save(path)
    future = safetensors.torch.save({}, {"geo-skeleton-checkpoint": json.dumps({"version": 3})})
    for content, cause in [
        (path.read_bytes()[:-9], ""),
        (b"", ""),
        (pickle.dumps({}), ""),
        (future, "format 3"),
    ]:
        path.write_bytes(content)
        with pytest.raises(InputError, match=f"not a usable.*{cause}"):
            Classifier.load(path)


def test_the_trajectory_classifier_has_the_same_checkpoints(motions, tmp_path):
    split, path = datasets.splits(motions)[0], tmp_path / "model.safetensors"
    tested = [motions.sequences[row] for row in split.test]
    logits = fit(motions, default_recipe(motions, "trajectory"), split, checkpoint=path).logits(tested)
    np.testing.assert_array_equal(Classifier.load(path).logits(tested), logits)
    assert (logits.argmax(1) == motions.labels[split.test]).mean() > 0.6


def test_warm_up_and_steps():
    recipe = Recipe(learning_rate=0.1, warmup_epochs=5, decay_epochs=(35, 55), epochs=65)
    rates = [recipe.rate(epoch) for epoch in (0, 4, 34, 35, 54, 55)]
    assert rates == pytest.approx([0.02, 0.1, 0.1, 0.01, 0.01, 0.001])


@pytest.mark.parametrize(
    "setting",
    [
        {"epochs": 0},
        {"epochs": 1.5},
        {"learning_rate": "fast"},
        {"colour": 1},
        {"head": "x"},
        {"input_norm": "no"},
    ],
)
def test_bad_settings_are_named(motions, quick, setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        fit(motions, quick.with_settings(**setting))
