"""What release 71d4e97 stored stays valid. That release made the digests and stores here."""

import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from geo_skeleton.datasets import fingerprint, from_sequences, load, prepare, read_recording

from .writers import write_ntu


def fingerprint_anywhere(sequences):
    """The fingerprint holds each file's place, size and date, so give every file the same."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os.path, "abspath", os.path.basename)
        patch.setattr("pathlib.Path.stat", lambda _: SimpleNamespace(st_size=1, st_mtime_ns=2))
        return fingerprint(sequences)


def test_readers_keep_their_ids(tmp_path):
    folder = write_ntu(tmp_path / "ntu", (1,), (1,), (1,), frames=2)
    np.save(tmp_path / "egcn.npy", np.ones((2, 3, 4, 25, 1)))
    sets = load(folder), load(folder, second_body="copy").subset([2, 0]), load(tmp_path / "egcn.npy")
    assert [fingerprint_anywhere(data.sequences) for data in sets] == [
        "a9454a759c697a50615958b7",
        "1cecf6a5ec6ed6e3f063d4d4",
        "36813b80a99bc120c7adb67a",
    ]


def steps(hole=False):
    """Whole numbers, which resampling onto every other frame keeps exactly on any machine."""
    sequences = 1.0 + np.arange(3 * 5 * 4 * 3).reshape(3, 5, 4, 3) % 7 + 100 * np.arange(1, 4)
    sequences[2, 2, 1] *= not hole
    return from_sequences(sequences)


@pytest.fixture
def cache(tmp_path):
    """The stores that the release prepared from ``steps()`` and ``steps(hole=True)``, at three frames."""
    return Path(shutil.copytree(Path(__file__).with_name("format-1"), tmp_path / "cache"))


def test_a_released_store_is_found_and_kept(cache, monkeypatch):
    files = {path: path.stat().st_ino for path in cache.iterdir()}
    store = prepare(steps(), 3, on_disk=True, cache_dir=cache)
    assert files[store.path] == store.path.stat().st_ino
    np.testing.assert_array_equal(store[:], np.array(steps().sequences)[:, ::2])
    monkeypatch.setattr("geo_skeleton.datasets._store.resample", None)  # it is checked only once
    assert prepare(steps(), 3, on_disk=True, cache_dir=cache) == store


def test_a_released_store_that_kept_a_lost_joint_is_rebuilt(cache):
    data = steps(hole=True)
    path = next(cache.glob(f"*{fingerprint(data.sequences)}.npy"))
    assert not np.load(path)[2, 1, 0, 1].any()
    assert prepare(data, 3, on_disk=True, cache_dir=cache).path == path and np.load(path).all()
    np.testing.assert_array_equal(np.load(path), prepare(data, 3))


@pytest.mark.parametrize("sealed", [False, True])
@pytest.mark.parametrize(
    "damage",
    [
        lambda content: content[:-64] + bytes(64),
        lambda content: content[:-4] + bytes([content[-4] ^ 1]) + content[-3:],
        lambda content: content[:300] + b"\xff" * 4 + content[304:],
        lambda content: content.replace(b"<f4", b">f4"),
        lambda content: content[:-4],
        lambda content: content + bytes(4),
        lambda content: b"",
    ],
)
def test_a_damaged_store_is_rebuilt(cache, damage, sealed, monkeypatch):
    monkeypatch.setattr("geo_skeleton.datasets._parallel._CHUNK", 1)
    path = next(cache.glob(f"*{fingerprint(steps().sequences)}.npy"))
    whole = path.read_bytes()
    if sealed:
        prepare(steps(), 3, on_disk=True, cache_dir=cache)
    path.write_bytes(damage(whole))
    assert prepare(steps(), 3, on_disk=True, cache_dir=cache).path.read_bytes() == whole


def test_stores_go_into_the_one_cache_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("GEO_SKELETON_CACHE", str(tmp_path))
    assert prepare(steps(), 3, on_disk=True).path.parent == tmp_path.resolve() / "prepared"


def test_a_released_checkpoint_still_gets_a_fixed_root():
    path = Path(__file__).parents[1] / "io" / "cases" / "fixed_root.bvh"
    sequence = read_recording(path, joint_names=["root", "hips", "chest", "hand", "foot"])
    np.testing.assert_array_equal(sequence[0, 0, :3], [[0, 0, 0], [300, 90, 0], [300, 120, 0]])
    np.testing.assert_array_equal(sequence[:, :, 1:], read_recording(path))
