"""k-means and principal geodesics, through their scikit-learn estimators."""

import pickle

import geoopt
import numpy as np
import pytest
import torch
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from torch.testing import assert_close

from geo_skeleton import KendallShapeSpace, frechet_mean
from geo_skeleton.errors import InputError
from geo_skeleton.learning import PrincipalGeodesicAnalysis, RiemannianKMeans, TangentSpace
from geo_skeleton.statistics import ConvergenceWarning

from ..statistics.samples import cloud, noise, posed

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
SPACE, PLANE = KendallShapeSpace(5, 3), geoopt.Euclidean(1)
KINDS = torch.arange(4).repeat_interleave(torch.tensor([60, 30, 20, 10]))
SHAPES = posed(noise(4, 5, 3)[KINDS] + 0.1 * noise(120, 5, 3, seed=1))


def test_k_means_recovers_planted_shapes():
    model = RiemannianKMeans(4).fit(SHAPES.numpy())
    assert adjusted_rand_score(KINDS, model.labels_) == 1
    assert SPACE.cdist(noise(4, 5, 3), torch.from_numpy(model.cluster_centers_)).amin(1).max() < 0.05
    assert model.score(SHAPES) == pytest.approx(-model.inertia_)


@pytest.mark.parametrize("count", [1, 3, 9])
def test_k_means_ends_at_a_fixed_point_where_there_are_no_clusters(count):
    points, weights = cloud(200, 5, 3), noise(200).exp()
    model = RiemannianKMeans(count).fit(points, sample_weight=weights)
    np.testing.assert_array_equal(model.predict(points), model.labels_)
    means = frechet_mean(
        SPACE, points, weights * (torch.from_numpy(model.labels_) == torch.arange(count)[:, None])
    )
    assert SPACE.dist(means, torch.from_numpy(model.cluster_centers_)).max() < 1e-13
    assert model.inertia_ == pytest.approx(float(weights @ SPACE.dist2(means[model.labels_], points)))


def test_k_means_on_a_flat_space_is_scikit_learns():
    points = noise(100, 3).numpy()
    ours, theirs = RiemannianKMeans(5, manifold=PLANE, init=points[:5]), KMeans(5, init=points[:5], tol=0)
    np.testing.assert_allclose(ours.fit_transform(points), theirs.fit_transform(points), atol=1e-12)
    assert ours.inertia_ == pytest.approx(theirs.inertia_)


def test_k_means_fills_empty_clusters_and_survives_repeated_shapes():
    assert len(set(RiemannianKMeans(4, init=SHAPES[[0, 0, 0, 0]]).fit_predict(SHAPES))) == 4
    model = RiemannianKMeans(3).fit(posed(noise(2, 5, 3)[torch.arange(10) % 2]))
    assert model.inertia_ < 1e-25
    assert np.isfinite(model.cluster_centers_).all()


def planted(count, error):
    """A wide sheet of shapes, each moved off it by noise. Also its mean, directions and scores."""
    mean = SPACE.projx(noise(5, 3, seed=4))
    directions, half = SPACE.tangent_basis(mean)[:2], noise(count // 2, 2) * torch.tensor([0.3, 0.12])
    scores = torch.cat([half, half * torch.tensor([1, -1]), -half, half * torch.tensor([-1, 1])]).clamp(
        -0.6, 0.6
    )
    sheet = SPACE.expmap(mean, torch.tensordot(scores, directions, 1))
    return posed(SPACE.expmap(sheet, error * noise(*sheet.shape, seed=1))), mean, directions, scores


@pytest.mark.parametrize("exact", [False, True])
def test_principal_geodesics_recover_a_planted_sheet(exact):
    points, mean, directions, scores = planted(100, 0.01)
    model = PrincipalGeodesicAnalysis(exact=exact).fit(points)
    found = SPACE.transp(torch.from_numpy(model.mean_), mean, torch.from_numpy(model.components_))
    assert SPACE.inner(mean, found, directions).abs().min() > 0.999
    assert np.abs(np.abs(model.transform(points)) - scores.abs().numpy()).mean() < 0.015
    assert 0.98 < model.explained_variance_ratio_.sum() < 1


def test_exact_directions_and_scores_are_stationary_and_beat_the_tangent_ones():
    points, weights = planted(40, 0.1)[0], noise(80).exp()

    def residual(model):
        fitted = torch.from_numpy(model.inverse_transform(model.transform(points)))
        return float(weights @ SPACE.dist2(fitted, points) / weights.sum())

    for count in (1, 2):
        models = [PrincipalGeodesicAnalysis(count, exact=exact) for exact in (True, False)]
        exact, tangent = (model.fit(points, sample_weight=weights) for model in models)
        mean, basis = torch.from_numpy(exact.mean_), torch.from_numpy(exact.components_)
        assert_close(SPACE.inner(mean, basis[:, None], basis), torch.eye(count, dtype=torch.float64))
        scores, turn = torch.from_numpy(exact.transform(points)).requires_grad_(), torch.zeros_like(basis[0])
        moved = torch.cat([basis[:-1], basis[-1:] + turn.requires_grad_()])
        cost = (
            weights
            @ SPACE.dist2(SPACE.expmap(mean, torch.tensordot(scores, moved, 1)), points)
            / weights.sum()
        )
        assert max(part.norm() for part in torch.autograd.grad(cost, (scores, turn))) < 1e-7
        total = exact.explained_variance_[0] / exact.explained_variance_ratio_[0]
        assert residual(exact) == pytest.approx(total - exact.explained_variance_.sum())
        assert residual(exact) < 0.9995 * residual(tangent)


@pytest.mark.parametrize("count", [8, 40])
def test_the_tangent_approximation_is_pca_of_the_tangent_space_and_a_flat_space_needs_no_other(count):
    points = cloud(count, 5, 3)
    pca = make_pipeline(TangentSpace(), PCA(3))
    model = PrincipalGeodesicAnalysis(3, exact=False)
    np.testing.assert_allclose(abs(model.fit_transform(points)), abs(pca.fit_transform(points)), atol=1e-12)
    np.testing.assert_allclose(model.explained_variance_ratio_, pca[-1].explained_variance_ratio_)
    rows = points.flatten(1).numpy()
    flat = PrincipalGeodesicAnalysis(3, manifold=PLANE).fit_transform(rows)
    np.testing.assert_allclose(abs(flat), abs(PCA(3).fit_transform(rows)), atol=1e-9)


@pytest.mark.parametrize(
    "model", [RiemannianKMeans(4), PrincipalGeodesicAnalysis(3, manifold=SPACE)], ids=["k", "pga"]
)
def test_scikit_learns_conventions(model):
    with pytest.raises(NotFittedError):
        model.transform(SHAPES)
    assert (
        cross_val_score(make_pipeline(model, LogisticRegression(C=100)), SHAPES.numpy(), KINDS, cv=2).min()
        == 1
    )
    fitted = clone(model).fit(SHAPES.float())
    features = pickle.loads(pickle.dumps(fitted)).transform(SHAPES.float())
    assert features.dtype == np.float32
    assert features.shape == (120, len(fitted.get_feature_names_out()))
    np.testing.assert_allclose(clone(model).fit(posed(SHAPES, 5)).transform(SHAPES), features, atol=1e-4)
    with pytest.raises(InputError, match=r"shape \(5, 3\)"):
        fitted.transform(noise(2, 6, 3))
    with pytest.raises(InputError, match="specimen 1 has NaN"):
        fitted.transform(SHAPES[:2] * torch.tensor([1, np.nan])[:, None, None])
    with pytest.warns(ConvergenceWarning):
        clone(model).set_params(max_iter=1).fit(cloud(50, 5, 3))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (RiemannianKMeans(7), "7 clusters need as many specimens, got 6"),
        (RiemannianKMeans(0), "n_clusters"),
        (RiemannianKMeans(2, n_init=0), "n_init"),
        (RiemannianKMeans(2, init=SHAPES[:3]), "start of shape"),
        (PrincipalGeodesicAnalysis(6), "vary in only 5"),
        (PrincipalGeodesicAnalysis(0.9), "n_components"),
    ],
)
def test_refuses_bad_settings(model, message):
    with pytest.raises(InputError, match=message):
        model.fit(cloud(6, 5, 3))
