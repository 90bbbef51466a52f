import pickle
import subprocess
import sys

import numpy as np
import pytest

from geo_skeleton import datasets
from geo_skeleton.datasets import Store, _parallel, from_sequences, load, prepare, resample, splits
from geo_skeleton.errors import InputError

from .writers import person, write_ntu, write_skeleton

POSE, STEP = np.random.default_rng(0).normal(size=(2, 4, 3))


def path_at(times, power=1):
    return POSE + np.asarray(times, float)[:, None, None] ** power * STEP


@pytest.mark.parametrize("frames", [17, 1000])
def test_resampling_reproduces_a_cubic(frames):
    expected = path_at(np.linspace(0, 5, frames), 3)
    np.testing.assert_allclose(resample(path_at(range(6), 3), frames), expected, atol=1e-12)


@pytest.mark.parametrize("dropped", [0, np.nan, 7])
def test_dropped_frames_are_cut_at_the_ends_and_bridged_inside(dropped):
    sequence = path_at(range(10))
    sequence[[0, 3, 4, 9]] = dropped
    sequence[6, 2] = np.nan
    np.testing.assert_allclose(resample(sequence, 15), path_at(np.linspace(1, 8, 15)), atol=1e-12)
    np.testing.assert_allclose(resample(sequence), path_at(range(1, 9)), atol=1e-12)


def test_a_second_body_is_zeros_while_it_is_absent():
    sequence = np.stack([path_at(range(9))] * 3, 1).astype(np.float32)
    sequence[:4, 1] = sequence[:, 2] = 0
    result = resample(sequence, 5)
    assert result.dtype == np.float32 and not result[:2, 1].any() and not result[:, 2].any()
    np.testing.assert_allclose(result[2:, 1], path_at([4, 6, 8]), atol=1e-5)


def test_one_frame_is_held():
    np.testing.assert_array_equal(resample(POSE[None], 3), [POSE] * 3)


def test_coordinates_that_float32_would_blur_are_refused():
    with pytest.raises(InputError, match="sequence 0: float32"):
        prepare(from_sequences([person() + 5e6]), 4)


def test_store_is_written_in_parallel_once_and_follows_its_sources(tmp_path, monkeypatch):
    monkeypatch.setattr(_parallel, "_WORTH_WORKERS", 1)
    monkeypatch.setattr(_parallel, "_CHUNK", 5)
    folder, options = (
        write_ntu(tmp_path / "ntu", frames=12),
        {"on_disk": True, "cache_dir": tmp_path / "cache"},
    )
    store, expected = prepare(load(folder), 8, n_jobs=2, **options), prepare(load(folder), 8, n_jobs=1)
    options["n_jobs"] = 1
    assert isinstance(store, Store) and store.shape == expected.shape == (24, 8, 2, 25, 3)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(store))[[7, 2, 23]], expected[[7, 2, 23]])
    written = store.path.stat().st_mtime_ns
    assert prepare(load(folder), 8, **options).path.stat().st_mtime_ns == written

    store.path.write_bytes(store.path.read_bytes()[:-9])
    np.testing.assert_array_equal(prepare(load(folder), 8, **options)[:], expected)
    assert prepare(load(folder, second_body="copy"), 8, **options)[0][:, 1].any()
    write_skeleton(min(folder.iterdir()), [{1: x} for x in person(5, action=9)])
    assert not np.allclose(prepare(load(folder), 8, **options)[0], expected[0])


def test_a_failed_preparation_leaves_nothing(tmp_path):
    max(write_ntu(tmp_path / "ntu", (1,), (1,)).iterdir()).write_text("3\n1\n")
    with pytest.raises(InputError, match=r"S001C001P003R001A050.*truncated"):
        prepare(load(tmp_path / "ntu"), 8, on_disk=True, cache_dir=tmp_path / "cache")
    assert not list((tmp_path / "cache").iterdir())


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_reading_a_store_keeps_little_in_memory_and_loads_no_torch(tmp_path):
    script = """
import pathlib, re, sys, numpy as np
from geo_skeleton.datasets import Store
shape = (6400, 100, 2, 25, 3)
np.lib.format.open_memmap(sys.argv[1], "w+", np.float32, shape)
store = Store(pathlib.Path(sys.argv[1]), shape)
assert not any(store[start : start + 64].any() for start in range(0, 6400, 64))
assert "torch" not in sys.modules
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""
    peak = subprocess.check_output([sys.executable, "-c", script, tmp_path / "store.npy"])
    assert int(peak) * 1024 < (tmp_path / "store.npy").stat().st_size / 2


@pytest.mark.parametrize("make", [datasets.synthetic_exercises, datasets.synthetic_gestures])
def test_synthetic_classes_carry_over_to_new_subjects(make):
    data = make(6, 2)
    (split,) = splits(data)
    assert data.synthetic and not set(data.subjects[split.train]) & set(data.subjects[split.test])
    np.testing.assert_array_equal(make(6, 2).sequences[5], data.sequences[5])
    poses = prepare(data, 3)[:, :, 0]
    change = (poses[:, 1] - poses[:, 0]).reshape(len(data), -1)
    nearest = np.linalg.norm(change[split.test, None] - change[split.train], axis=-1).argmin(1)
    assert (data.labels[split.train][nearest] == data.labels[split.test]).mean() > 0.8
