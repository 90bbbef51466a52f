import io
import json
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.numpy import load as from_bytes
from safetensors.numpy import save as to_bytes
from scipy.stats import special_ortho_group
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, GroupKFold
from tqdm import tqdm

from geo_skeleton import datasets
from geo_skeleton.errors import InputError
from geo_skeleton.learning import TrajectoryClassifier, _trajectory_classifier
from geo_skeleton.learning._motion_kernel import _smoothing

from .curves import disguise, waves

DATA = datasets.synthetic_exercises(subjects=6, repetitions=1)
SEQUENCES = [np.asarray(sequence[:, 0], float) for sequence in DATA.sequences]
LABELS = np.array(DATA.class_names)[DATA.labels]
TRAIN, TEST = slice(0, 24), slice(24, None)


def accuracy(sequences, labels=LABELS, **parameters):
    model = TrajectoryClassifier(**parameters).fit(sequences[TRAIN], labels[TRAIN])
    return model.score(sequences[TEST], labels[TEST])


@pytest.fixture(scope="module")
def model():
    return TrajectoryClassifier().fit(SEQUENCES[TRAIN], LABELS[TRAIN], DATA.subjects[TRAIN])


def test_it_labels_new_subjects_with_useful_probabilities(model):
    probabilities = model.predict_proba(SEQUENCES[TEST])
    np.testing.assert_allclose(probabilities.sum(1), 1)
    assert model.classes_[probabilities.argmax(1)].tolist() == LABELS[TEST].tolist()
    assert model.predict(SEQUENCES[TEST]).tolist() == LABELS[TEST].tolist()
    assert log_loss(LABELS[TEST], probabilities) < 0.3


def test_a_prediction_does_not_depend_on_the_batch(model):
    alone = np.concatenate([model.predict_proba([sequence]) for sequence in SEQUENCES[TEST]])
    np.testing.assert_allclose(alone, model.predict_proba(SEQUENCES[TEST]), atol=1e-4)
    assert model.predict([]).shape == (0,)
    assert model.predict_proba([]).shape == (0, 6)


def test_position_size_and_heading_do_not_matter_in_training_or_prediction(model):
    turns = special_ortho_group.rvs(3, len(SEQUENCES), random_state=0)
    moved = [
        x @ turn * 10.0 ** (i % 5) + 400 for i, (x, turn) in enumerate(zip(SEQUENCES, turns, strict=True))
    ]
    other = TrajectoryClassifier().fit(moved[TRAIN], LABELS[TRAIN], DATA.subjects[TRAIN])
    expected = model.predict_proba(SEQUENCES[TEST])
    np.testing.assert_allclose(model.predict_proba(moved[TEST]), expected, atol=1e-4)
    np.testing.assert_allclose(other.predict_proba(SEQUENCES[TEST]), expected, atol=1e-4)


def test_without_body_motion_only_shapes_matter():
    shapes = TrajectoryClassifier(body_motion=False).fit(SEQUENCES[TRAIN], LABELS[TRAIN])
    shaken = [disguise(torch.from_numpy(x), 0) for x in SEQUENCES[TEST]]
    np.testing.assert_allclose(shapes.predict_proba(shaken), shapes.predict_proba(SEQUENCES[TEST]), atol=1e-4)


def test_frame_rate_and_dropped_frames_do_not_change_the_label(model):
    damaged = [x.copy() for x in SEQUENCES[TEST]]
    for x in damaged:
        x[:2], x[20:24], x[30, 3] = 0, 0, np.nan
    for sequences in (damaged, [x[::3] for x in damaged], [x.repeat(4, 0) for x in damaged]):
        assert model.score(sequences, LABELS[TEST]) == 1


def test_planar_skeletons():
    assert accuracy([x[..., :2] for x in SEQUENCES]) == 1


@pytest.mark.parametrize("frames", [1, 20])
def test_held_postures(frames):
    rng = np.random.default_rng(0)
    held = [x[len(x) // 2] + rng.normal(0, 0.003, (frames, 21, 3)) for x in SEQUENCES]
    assert accuracy(held) == 1


def test_the_order_of_movements_matters():
    halves = [x[: len(x) // 2] for x in SEQUENCES]
    backwards = np.arange(len(halves)) // 3 % 2 ^ DATA.subjects % 2
    assert accuracy([x[::-1] if b else x for x, b in zip(halves, backwards, strict=True)], backwards) == 1


def test_a_second_body_counts_and_may_be_absent():
    pairs = [np.stack([SEQUENCES[0][: len(x)], x[: len(SEQUENCES[0])] + 1], 1) for x in SEQUENCES]
    pairs = [pair[:, 0] if label == "squat" else pair for pair, label in zip(pairs, LABELS, strict=True)]
    assert accuracy(pairs) == 1


def test_few_prototypes_still_learn_from_every_sequence():
    assert accuracy(SEQUENCES, max_prototypes=12) == 1


def test_one_example_a_class_is_enough():
    model = TrajectoryClassifier().fit(SEQUENCES[:2], [True, False])
    assert model.predict(SEQUENCES[6:8]).tolist() == [True, False]


def test_scikit_learn_can_tune_it():
    search = GridSearchCV(TrajectoryClassifier(num_frames=8), {"alpha": [0.1, 1]}, cv=GroupKFold(2))
    assert search.fit(SEQUENCES[TRAIN], LABELS[TRAIN], groups=DATA.subjects[TRAIN]).best_score_ > 0.9


def test_the_state_survives_safetensors_and_json(model):
    arrays, metadata = model.export_state()
    copy = TrajectoryClassifier.from_state(from_bytes(to_bytes(arrays)), json.loads(json.dumps(metadata)))
    assert copy.get_params() == model.get_params()
    assert copy.classes_.tolist() == model.classes_.tolist()
    np.testing.assert_array_equal(copy.predict_proba(SEQUENCES[TEST]), model.predict_proba(SEQUENCES[TEST]))


def test_a_damaged_state_is_refused(model):
    arrays, metadata = model.export_state()
    for name, array in arrays.items():
        others = {key: value for key, value in arrays.items() if key != name}
        for damaged in (others, others | {name: array[1:]}, others | {name: array * np.nan}):
            with pytest.raises(InputError, match="damaged"):
                TrajectoryClassifier.from_state(damaged, metadata)
    for change in ({"version": 0}, {"classes": [1]}, {"classes": None}, {"parameters": {"depth": 1}}):
        with pytest.raises(InputError, match="stored classifier"):
            TrajectoryClassifier.from_state(arrays, metadata | change)


def test_bad_input_is_named(model):
    x = SEQUENCES[0]
    with pytest.raises(NotFittedError):
        TrajectoryClassifier().predict([x])
    with pytest.raises(InputError, match=r"sequence 1 .*\(17, 2\).*\(21, 3\)"):
        model.predict([x, x[:, :17, :2]])
    with pytest.raises(InputError, match=r"sequence 0 has shape \(21, 3\)"):
        model.predict(x)
    for empty in (0 * x, x[:0], x * np.nan):
        with pytest.raises(InputError, match="sequence 1 has no usable frame"):
            TrajectoryClassifier().fit([x, empty], [0, 1])
    with pytest.raises(InputError, match="expected 2 labels"):
        TrajectoryClassifier().fit([x, x], [0, 1, 0])
    with pytest.raises(InputError, match="two classes"):
        TrajectoryClassifier().fit([x, x], [0, 0])
    for name in ("num_frames", "alpha", "max_prototypes"):
        with pytest.raises(InputError, match=name):
            TrajectoryClassifier(**{name: 0}).fit([x, x], [0, 1])
    for name in ("body_motion", "progress"):
        with pytest.raises(InputError, match=name):
            TrajectoryClassifier(**{name: "no"}).fit([x, x], [0, 1])


@pytest.mark.parametrize(
    "setting", [{"num_frames": 8}, {"alpha": 3}, {"body_motion": False}, {"max_prototypes": 9}]
)
def test_every_setting_takes_effect(model, setting):
    other = TrajectoryClassifier(**setting).fit(SEQUENCES[TRAIN], LABELS[TRAIN], DATA.subjects[TRAIN])
    assert np.abs(other.predict_proba(SEQUENCES[TEST]) - model.predict_proba(SEQUENCES[TEST])).max() > 1e-3


@pytest.mark.parametrize("progress", [False, True])
def test_the_bar_fills_when_asked_for(progress, monkeypatch):
    screen = io.StringIO()
    screen.isatty = lambda: True
    monkeypatch.setattr(
        _trajectory_classifier,
        "tqdm",
        lambda **options: tqdm(**options | {"delay": 0, "mininterval": 0, "miniters": 1, "file": screen}),
    )
    TrajectoryClassifier(max_prototypes=8, progress=progress).fit(SEQUENCES[:12], LABELS[:12])
    assert ("Fitting: 100%" in screen.getvalue()) if progress else not screen.getvalue()


def test_smoothing_takes_a_few_operations_a_frame_at_any_length():
    for length in (3_000, 10_000, 100_000):
        assert _smoothing(length, 32).nnz < 17 * length


def test_a_state_of_version_1_gives_its_old_answers():
    """Release 0.1.0 fitted this state to `waves` of seeds 0 to 11, and gave these probabilities."""
    with safe_open(Path(__file__).with_name("state-1.safetensors"), "np") as file:
        arrays, metadata = {name: file.get_tensor(name) for name in file.keys()}, file.metadata()  # noqa: SIM118
    stored = TrajectoryClassifier.from_state(arrays, json.loads(metadata["state"]))
    sequences = [waves(20 + i, length) for i, length in enumerate([1, 2, 7, 60, 3_000, 10_000])]
    np.testing.assert_allclose(stored.predict_proba(sequences), arrays["expected"], atol=1e-5)


@pytest.mark.parametrize("value", [np.nan, 0.0])
def test_hidden_joints_cost_at_most_three_points_on_msr_action3d(real_data, value):
    data = datasets.load(real_data / "msr-action3d")
    (split,), rng = datasets.splits(data), np.random.default_rng(0)
    complete, scattered, lost = ([np.array(x) for x in data.sequences] for _ in range(3))
    for x, y in zip(scattered, lost, strict=True):
        x[rng.random(x.shape[:3]) < 0.1] = value
        x[len(x) // 5 :, :, rng.integers(20)] = y[len(y) // 5 :, :, 17] = value

    def scores(train, *tests):
        model = TrajectoryClassifier().fit([train[i] for i in split.train], data.labels[split.train])
        return [model.score([test[i] for i in split.test], data.labels[split.test]) for test in tests]

    clean, *others = scores(complete, complete, scattered, lost) + scores(scattered, scattered)
    print(
        f"\n{value}: complete, scattered, joint 17, scattered in training too:", np.round([clean, *others], 3)
    )
    assert clean > 0.9 and min(others) >= clean - 0.03


def test_each_recording_may_lack_a_joint_throughout():
    sequences = [x.copy() for x in SEQUENCES]
    for index, x in enumerate(sequences):
        x[:, 5 * index % 21] = np.nan
    assert accuracy(sequences) == 1
