import json

import numpy as np
import pytest
import torch

from geo_skeleton import PreShapeSpace
from geo_skeleton.cli import main
from geo_skeleton.comparison import compare
from geo_skeleton.comparison._fit import DMLFit
from geo_skeleton.datasets import from_sequences, synthetic_exercises
from geo_skeleton.errors import InputError
from geo_skeleton.nn import DML_VARIANTS
from geo_skeleton.statistics import resample
from tests.datasets.writers import person, write_ntu, write_ui_prmd

SPACES = ("pre-shape sphere", "shape space")


@pytest.fixture(scope="module")
def data():
    return synthetic_exercises(4, 1)


@pytest.fixture(scope="module")
def result(data):
    return compare(data, num_frames=12, reference=3, n_rungs=8)


@pytest.mark.parametrize("space", SPACES)
def test_each_method_keeps_what_theory_says(result, space):
    scores = result.scores[space]
    log, ladder, dml = scores["log map"], scores["pole ladder"], scores["DML global-homogeneous"]
    assert log.to_reference < 1e-12 and log.pose_exp < 1e-12 and log.consecutive > 1e-4
    # Transport keeps step lengths, so they are off by no more than the ladder itself is.
    assert ladder.consecutive < result.ladder_errors[space][8] + 1e-12
    assert ladder.pose_inverse < 1e-4 and ladder.to_reference > 1e-5
    assert dml.all_pairs < log.all_pairs and dml.to_reference > 1e-5
    assert all(0.9 < alpha < 1 for alpha in result.alphas[space]["DML global-homogeneous"])
    assert all(scores[f"DML {variant}"].pose_inverse < 1e-12 for variant in DML_VARIANTS)


def test_the_ladder_is_exact_on_the_sphere_and_of_second_order_in_shape_space(result):
    assert max(result.ladder_errors["pre-shape sphere"].values()) < 1e-10
    errors = result.ladder_errors["shape space"]
    assert errors[4] / errors[8] == pytest.approx(4, rel=0.15)


def test_errors_match_a_direct_computation_with_held_out_subjects(data, result):
    sphere = PreShapeSpace(data.skeleton.num_joints, 3)
    x = np.array([resample(sphere, sequence[:, 0].astype(float), 12).numpy() for sequence in data.sequences])
    x = (x - x.mean(2, keepdims=True)).reshape(len(data), 12, -1)
    x /= np.linalg.norm(x, axis=-1, keepdims=True)
    true = 2 * np.arcsin(np.linalg.norm(x[:, :, None] - x[:, None], axis=-1) / 2)
    angle = true[:, 3, :, None]
    logs = (x - np.cos(angle) * x[:, 3:4]) / np.sinc(angle / np.pi)
    flat = np.linalg.norm(logs[:, :, None] - logs[:, None], axis=-1)
    odd = data.subjects % 2 == 1
    alphas = [(flat[half] * true[half]).sum() / (flat[half] ** 2).sum() for half in (odd, ~odd)]
    scaled = flat * np.where(odd, alphas[1], alphas[0])[:, None, None]
    for method, distances in {"log map": flat, "DML global-homogeneous": scaled}.items():
        expected = np.linalg.norm(distances - true) / np.linalg.norm(true)
        assert result.scores["pre-shape sphere"][method].all_pairs == pytest.approx(expected, rel=1e-6)
        each = np.linalg.norm(distances - true, axis=(1, 2)) / np.linalg.norm(true, axis=(1, 2))
        assert result.scores["pre-shape sphere"][method].all_pairs_median == pytest.approx(
            np.median(each), rel=1e-6
        )
        np.testing.assert_allclose(result.by_sequence["pre-shape sphere"][method], each, rtol=1e-6)
        shares = np.square(distances - true).sum((1, 2)) / np.square(distances - true).sum()
        spread, order = result.spread["pre-shape sphere"][method], np.argsort(-shares)
        assert shares[order[: spread.num_worst - 1]].sum() <= 0.5 < shares[order[: spread.num_worst]].sum()
        assert spread.worst == [(data.names[i], pytest.approx(shares[i])) for i in order[: spread.num_worst]]
        assert spread.all_pairs[0] < expected < spread.all_pairs[1]
        assert spread.all_pairs_median[0] < np.median(each) < spread.all_pairs_median[1]
    assert result.halves == [[1, 3], [2, 4]]


@pytest.mark.parametrize("variant", DML_VARIANTS)
def test_fitting_recovers_known_scales(variant):
    generator = torch.Generator().manual_seed(0)
    logs = torch.randn(40, 6, 4, 3, dtype=torch.float64, generator=generator)
    shape = (6 if variant.startswith("local") else 1, 4 if variant.endswith("inhomogeneous") else 1, 1)
    alpha = 0.9 + 0.1 * torch.rand(shape, dtype=torch.float64, generator=generator)
    distances = torch.stack([torch.pdist(rows) for rows in (alpha * logs).flatten(2)])
    torch.testing.assert_close(DMLFit(logs, distances).layer(variant).alpha, alpha, atol=1e-3, rtol=0)


def test_arrays_tensors_and_lists_score_as_a_motion_set_does(data):
    array = np.stack([sequence[:20, 0] for sequence in data.sequences[:6]]).astype(float)
    expected = compare(from_sequences(list(array)), num_frames=6)
    assert "only one subject" in str(expected) and expected.spread["shape space"]["log map"].all_pairs
    for given in (array, list(array), torch.tensor(array, requires_grad=True), array.tolist()):
        found = compare(given, num_frames=6)
        for method, scores in expected.scores["shape space"].items():
            assert found.scores["shape space"][method][:6] == pytest.approx(scores[:6], abs=1e-12)
    for bad in (array[0], 3, [], array[:1], {"a": array}):
        with pytest.raises(InputError):
            compare(bad)


def test_still_subjects_dropped_frames_and_late_bodies(data):
    gappy = data.sequences[1].copy()
    gappy[[0, 7, 8]] = 0
    late = np.concatenate([data.sequences[2]] * 2, 1)
    late[:20, 0] = late[-30:, 1] = 0
    still = data.sequences[0][:1]
    state = torch.get_rng_state()
    result = compare(from_sequences([still, gappy, late], subjects=[1, 2, 2]), num_frames=8)
    assert all(np.isfinite(s).all() for methods in result.scores.values() for s in methods.values())
    assert torch.equal(state, torch.get_rng_state())
    with pytest.raises(InputError, match="no sequence changes its shape"):
        compare(from_sequences([still, still]), num_frames=8)


def test_the_command_says_synthetic_and_writes_its_files(tmp_path, capsys):
    assert main(["compare", "--out", str(tmp_path / "out"), "--geometry-frames", "6"]) == 0
    assert "180 synthetic sequences" in capsys.readouterr().out
    results = json.loads((tmp_path / "out" / "results.json").read_text())
    assert results["synthetic"] and results["version"] == 2 and len(results["scores"]["shape space"]) == 9
    for name in ("sizes", "errors", "distances", "ladder"):
        assert (tmp_path / "out" / f"{name}.png").read_bytes().startswith(b"\x89PNG")


def test_the_command_takes_each_kind_of_data(tmp_path, capsys):
    np.savez(tmp_path / "own.npz", person(9), person(7, 2), subjects=["a", "b"])
    for path in (
        tmp_path / "own.npz",
        write_ui_prmd(tmp_path / "ui"),
        write_ntu(tmp_path / "ntu", (1,), (1,)),
    ):
        assert main(["compare", str(path), "--geometry-frames", "6"]) == 0
        output = capsys.readouterr().out
        assert "pole ladder" in output and "synthetic" not in output and "nan" not in output


def test_the_command_names_a_bad_file_in_one_line(tmp_path, capsys):
    next(write_ui_prmd(tmp_path).rglob("m01_s02_e01_angles.txt")).write_text("")
    assert main(["compare", str(tmp_path)]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "m01_s02_e01_angles.txt" in line and "empty" in line


@pytest.mark.parametrize(
    "options",
    [
        {"num_frames": 1},
        {"num_frames": 10**6},
        {"reference": 64},
        {"n_rungs": 0},
        {"reference": "median"},
        {"reference": 0.5},
        {"num_frames": "8"},
    ],
)
def test_bad_settings_are_refused(data, options):
    with pytest.raises(InputError):
        compare(data, **options)
