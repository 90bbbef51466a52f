"""The fair study of DML against the pole ladder, and its controls, on synthetic exercises."""

import numpy as np
import pytest

from geo_skeleton import datasets
from geo_skeleton.recognition import E2EGNet, run_studies, study
from geo_skeleton.recognition._studies import _fair, _workers

QUICK = {"num_frames": 8, "epochs": 4, "head": "pooled", "batch_size": 32, "dropout": 0.0}


@pytest.fixture(scope="module")
def data():
    """One split: two subjects train and two test."""
    motions = datasets.synthetic_exercises(subjects=4, repetitions=2)
    motions.folds.clear()
    motions.folds["halves"] = motions.subjects % 2
    return motions


@pytest.fixture
def run(data, tmp_path, monkeypatch):
    monkeypatch.setattr(_fair, "_GRID", dict(list(_fair._GRID.items())[:2]))
    return lambda *names: run_studies(data, names, settings=QUICK, seeds=[0, 1], runs=tmp_path, n_jobs=1)


def test_every_arm_is_another_network_on_the_same_grid(data):
    grids, networks = {}, set()
    for name, recipe in study("fair", data).items():
        options = recipe.options
        point = options["gtl_spread"], options["input_norm"], recipe.learning_rate, options["standardize"]
        grids.setdefault(name.partition(":")[0], set()).add(point)
        network = E2EGNet(32, 21, 6, **options)
        networks.add((repr(network.tangent), network.summed, network.dml is None))
    assert len(grids) == len(networks) == 10
    assert {frozenset(grid) for grid in grids.values()} == {frozenset(grids["DML (sphere)"])}
    assert len(grids["DML (sphere)"]) == 8


def test_the_default_study_tests_each_arm_once_after_it_has_chosen(data, run, monkeypatch):
    jobs, real = [], _workers.train_and_test
    monkeypatch.setattr(_workers, "train_and_test", lambda job: jobs.append(job) or real(job))
    report, (split,) = run()["fair"], datasets.splits(data)
    tests = [job for job in jobs if np.intersect1d([*job.test, *job.examples.rows], split.test).size]
    assert (len(tests), len(jobs)) == (10 * 2, 10 * (2 + 2 * 2))
    assert all(np.array_equal(job.examples.rows, split.train) for job in tests)
    for row in report.record["rows"].values():
        scores = {point: folds["halves"] for point, folds in row["validation"].items()}
        assert scores[row["choices"]["halves"]] == max(scores.values())
        assert row["accuracy"] > 0.4  # chance is 1/6
    rows, gap = report.record["rows"], report.record["differences"]["DML (sphere) − ladder steps (sphere)"]
    expected = rows["DML (sphere)"]["accuracy"] - rows["ladder steps (sphere)"]["accuracy"]
    assert (gap["seeds"]["mean"], gap["subjects"]["mean"]) == pytest.approx((expected, expected))


def test_small_features_tie_with_their_twin(run):
    first, second = run("twin")["twin"].outcomes.values()
    np.testing.assert_allclose(first.logits, second.logits, atol=0.02)
    assert first.accuracy.mean == second.accuracy.mean > 0.4


def test_on_shuffled_labels_every_arm_is_at_chance(run):
    record = run("shuffled")["shuffled"].record
    assert record["chance"]["at random"] == pytest.approx(1 / 6)
    error = (1 / 6 * 5 / 6 / 24) ** 0.5
    assert all(abs(row["accuracy"] - 1 / 6) < 3 * error for row in record["rows"].values())
