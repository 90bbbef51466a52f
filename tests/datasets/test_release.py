"""What release 71d4e97 stored stays valid. The digests here were computed by that release."""

import os
from types import SimpleNamespace

import numpy as np
import pytest

from geo_skeleton.datasets import fingerprint, load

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
