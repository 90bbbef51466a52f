import pickle

import numpy as np
import pytest
import torch
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from geo_skeleton import KendallShapeSpace
from geo_skeleton.errors import InputError
from geo_skeleton.learning import TangentSpace

from ..statistics.samples import cloud, noise, posed


@pytest.mark.parametrize(("k", "m"), [(3, 2), (5, 3), (3, 3), (4, 4), (3000, 2)])
def test_coordinates_are_an_isometry_of_the_tangent_space(k, m):
    space, points = KendallShapeSpace(k, m), cloud(12, k, m)
    model = TangentSpace()
    coordinates = model.fit_transform(points.numpy())
    assert coordinates.shape == (12, space.dim)
    logs = space.logmap(torch.from_numpy(model.mean_), points).flatten(1)
    np.testing.assert_allclose(coordinates @ coordinates.T, logs @ logs.T, atol=1e-14)
    np.testing.assert_allclose(coordinates.mean(0), 0, atol=1e-14)
    assert len(pickle.dumps(model)) < 200 * k * m + 2000


def test_tangent_pca_turns_back_into_the_shapes():
    points = cloud(20, 5, 3)
    model = make_pipeline(TangentSpace(), PCA())
    rebuilt = model.inverse_transform(model.fit_transform(points))
    assert KendallShapeSpace(5, 3).dist(torch.from_numpy(rebuilt), points).max() < 1e-14


def test_coordinates_ignore_pose_and_row_order():
    points = cloud(20, 5, 3)
    expected = TangentSpace().fit_transform(points)
    model = TangentSpace().fit(points.flip(0))
    np.testing.assert_allclose(model.transform(posed(points, seed=3)), expected, atol=1e-13)


def test_is_a_scikit_learn_estimator():
    points = torch.cat([cloud(10, 5, 3), cloud(10, 5, 3, seed=8)]).float().numpy()
    model = clone(make_pipeline(TangentSpace(), LogisticRegression()))
    assert cross_val_score(model, points, np.repeat([0, 1], 10), cv=2, error_score="raise").min() == 1
    with pytest.raises(NotFittedError):
        TangentSpace().transform(points)
    fitted = pickle.loads(pickle.dumps(TangentSpace().fit(points)))
    assert fitted.transform(points).dtype == np.float32
    assert fitted.transform(points[:0]).shape == (0, 8)
    assert len(fitted.get_feature_names_out()) == 8


def test_refuses_bad_input():
    points = cloud(6, 5, 3)
    model = TangentSpace().fit(points)
    with pytest.raises(InputError, match=r"\(n, 5, 3\).*\(6, 4, 3\)"):
        model.transform(points[:, :4])
    with pytest.raises(InputError, match=r"\(n, 8\)"):
        model.inverse_transform(np.zeros((2, 7)))
    with pytest.raises(InputError, match="fewer than 2 dimensions"):
        TangentSpace().fit((noise(5, 1) + 0.1 * noise(6, 5, 1, seed=1)) * torch.tensor([1, 2, 3]))
    points[3] = 2.0
    for method in (model.fit, model.transform):
        with pytest.raises(InputError, match="specimen 3 has collapsed"):
            method(points)


def test_the_number_of_threads_is_left_as_it_was():
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        TangentSpace().fit_transform(np.random.default_rng(0).normal(size=(10, 5, 2)))
        assert torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(before)
