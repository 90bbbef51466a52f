import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from geo_skeleton import datasets, recognition
from geo_skeleton.recognition import Estimate, Outcome, Sweep, paired_test, study
from geo_skeleton.recognition._studies import _workers


@pytest.fixture
def trained(monkeypatch):
    """The runs that were really made."""
    runs, real = [], _workers.train_and_test
    monkeypatch.setattr(_workers, "train_and_test", lambda job: runs.append(job) or real(job))
    return runs


def test_finished_runs_are_kept_and_shared(motions, quick, tmp_path, trained):
    def run(data, recipes):
        return Sweep(data, datasets.splits(data)[:2], folder=tmp_path, n_jobs=1).run(recipes, [0, 1])

    first = run(motions, {"a": quick, "same": quick.with_settings(dml="global-inhomogeneous")})["a"]
    assert len(trained) == 4
    lost, damaged, *_ = tmp_path.glob("*.json")
    lost.unlink()
    damaged.write_text("{")
    np.testing.assert_array_equal(run(motions, {"b": quick})["b"].logits, first.logits)
    assert len(trained) == 6
    run(replace(motions, labels=motions.labels[::-1]), {"a": quick})
    assert len(trained) == 10
    record = json.loads(damaged.read_text())
    record["logits"][0][0] += 1
    damaged.write_text(json.dumps(record))
    np.testing.assert_array_equal(run(motions, {"b": quick})["b"].logits, first.logits)


def test_splits_start_apart_and_recipes_start_alike(motions, quick, trained):
    splits = datasets.splits(motions)[:2]
    found = Sweep(motions, splits, n_jobs=1).run({"a": quick, "b": quick.with_settings(dml=None)}, [0, 1])
    assert [job.run.origin["seed"] for job in trained] == [0, 1, 0, 1, 2, 3, 2, 3]
    alone = recognition.fit(motions, quick, splits[1], seed=3)
    logits = alone.logits([motions.sequences[row] for row in splits[1].test])
    np.testing.assert_allclose(found["a"].logits[1][1], logits, atol=1e-5)


def test_selection_reads_only_training_subjects(motions, quick, trained):
    split = datasets.splits(motions)[0]
    candidates = {
        "idle": quick.with_settings(learning_rate=0),
        "learns": quick.with_settings(epochs=30, input_norm=True, gtl_spread=0.0),
    }
    selection = Sweep(motions, [split], n_jobs=1).select(candidates, [0])
    assert selection.choices == {split.name: "learns"}
    *validation, final = trained
    assert final.run.recipe == candidates["learns"]
    for job in validation:
        assert sorted([*job.examples.rows, *job.test]) == sorted(split.train)
        assert not set(motions.subjects[job.examples.rows]) & set(motions.subjects[job.test])


def test_each_fold_validates_on_its_share_of_the_exercises(motions, quick, trained):
    data = replace(motions, groups=motions.labels // 2, labels=motions.labels % 2, class_names=["a", "b"])
    (found,) = Sweep(data, datasets.splits(data), n_jobs=1).validate({"a": quick}, exercises=1).values()
    assert sorted(found.folds) == [f"fold-{number}" for number in range(1, 6)]
    assert {split.group for split in found.splits} == {0, 1, 2}


@pytest.mark.parametrize(("gap", "runs"), [(np.s_[3], 1), (np.s_[3, 0, 5], 2)])
def test_a_run_of_format_1_is_made_again_only_if_a_joint_is_missing(
    motions, quick, tmp_path, trained, gap, runs
):
    data = replace(motions, sequences=[sequence.copy() for sequence in motions.sequences])
    data.sequences[-1][gap] = np.nan
    for _ in range(2):
        Sweep(data, datasets.splits(data)[:1], folder=tmp_path, n_jobs=1).run({"a": quick}, [0])
        (file,) = tmp_path.glob("*.json")
        file.write_text(json.dumps({"version": 1, "logits": json.loads(file.read_text())["logits"]}))
    assert len(trained) == runs


@pytest.mark.parametrize(
    ("name", "count"),
    [("components", 4), ("gtl", 4), ("dml", 4), ("gtl-dml", 16), ("order", 3), ("reference", 20)],
)
def test_the_rows_of_a_study_are_different_networks(motions, name, count):
    rows = study(name, motions)
    networks = [recognition.E2EGNet(100, 21, 6, **recipe.options) for recipe in rows.values()]
    assert len({(repr(network), network.gtl_first) for network in networks}) == count


def outcome(data, right):
    """An outcome that is right on ``right[seed][recording]``."""
    splits = datasets.splits(data)
    guesses = np.where(right, data.labels, 1 - data.labels)
    return Outcome(data, splits, [[np.eye(2)[seed[split.test]] for split in splits] for seed in guesses])


def test_accuracy_is_a_mean_over_folds_then_exercises(motions):
    rows = np.arange(len(motions))
    data = replace(motions, labels=rows % 2, class_names=["a", "b"], groups=(motions.labels > 0) + 1)
    found = outcome(data, [data.groups == 1, rows >= 0])
    assert found.by_seed().tolist() == [0.5, 1]
    assert found.by_exercise() == {1: 1, 2: 0.5}
    assert list(found.by_subject().values()) == pytest.approx([7 / 12] * 5)

    noisy = outcome(data, np.random.default_rng(0).random((2, len(data))) < 0.6)
    expected = stats.ttest_rel(found.by_seed(), noisy.by_seed())
    test = paired_test(found, noisy)["seeds"]
    assert test.p_value == pytest.approx(expected.pvalue)
    assert test.mean + test.margin == pytest.approx(expected.confidence_interval().high)
    assert paired_test(found, found)["subjects"] == Estimate(0, 0, 1)


def test_measures_of_appendix_d(motions):
    assert recognition.separation_degree([3, 1], [1]) == pytest.approx(0.25)
    assert recognition.distance_metric([3, 4], [0, 0]) == pytest.approx(3.5 / 12.5**0.5)
    assert recognition.correlation([1, 2, 3], [1, 3, 2]) == pytest.approx(0.5)
    assert recognition.euclidean_distance([3, 4], [0, 0]) == 5
    labels = np.arange(len(motions)) % 2
    data = replace(motions, labels=labels, class_names=["a", "b"], scores=10.0 * labels)
    found = recognition.score_measures(outcome(data, [labels >= 0]))
    assert found["SD (softmax)"] == pytest.approx(np.tanh(0.5))
    assert (found["DM (sigmoid)"], found["CR (sigmoid)"]) == pytest.approx((1, 1))
    assert found["ED (softmax)"] == pytest.approx(len(data) ** 0.5 / (1 + np.e))
