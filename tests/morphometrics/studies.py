"""R's results for published data sets, and synthetic specimens."""

import json
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.linalg import orthogonal_procrustes
from scipy.stats import special_ortho_group

from geo_skeleton.io import Landmarks

pd = pytest.importorskip("pandas")
pytest.importorskip("formulaic")


def read(path):
    frame = pd.read_csv(path)
    numbers = frame.filter(regex=r"^[xyz]\d+$")
    points = numbers.to_numpy(float).reshape(len(frame), -1, 3 if "z1" in frame else 2)
    return points, frame.drop(columns=numbers.columns)


@cache
def study(data, name):
    folder = data / "morphometrics" / name
    if not folder.is_dir():
        pytest.skip(f"R's results for {name} are absent")
    points, table = read(folder / "landmarks.csv")
    r = json.loads((folder / "results.json").read_text())
    return SimpleNamespace(points=points, table=table, r=r, folder=folder)


def frame_of(ours, theirs):
    """The orthogonal matrix that turns our shapes into R's frame."""
    m = ours.shape[-1]
    return orthogonal_procrustes(ours.reshape(-1, m), np.reshape(theirs, (-1, m)))[0]


def assert_same_p(ours, theirs):
    """Within 3.5 standard errors of the difference of two runs of 999 shuffles."""
    ours, theirs = np.asarray(ours, float), np.asarray(theirs, float)
    p = (ours + theirs) / 2
    assert (np.abs(ours - theirs) <= 3.5 * np.sqrt(2 * p * (1 - p) / 1000) + 1e-3).all(), (ours, theirs)


def posed(shapes, seed=0):
    """Each specimen in a position, size and orientation of its own."""
    rng, (n, _, m) = np.random.default_rng(seed), shapes.shape
    turns = special_ortho_group.rvs(m, n, random_state=rng)
    return shapes @ turns * rng.lognormal(2, 0.2, (n, 1, 1)) + rng.normal(0, 20, (n, 1, m))


def specimens(n=24, k=7, m=2, seed=0, noise=0.04):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(k, m)) + noise * rng.normal(size=(n, k, m))


def named(points, names=None, **attributes):
    names = names or [f"s{index:02}" for index in range(len(points))]
    return Landmarks(points, names, None, [[]] * len(points), np.full(len(points), np.nan), attributes)
