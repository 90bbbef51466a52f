import numpy as np
import pytest
import torch
from sklearn.decomposition import PCA

from geo_skeleton import KendallShapeSpace
from geo_skeleton.errors import InputError
from geo_skeleton.statistics import generalized_procrustes

from .samples import cloud

pytestmark = pytest.mark.filterwarnings("error::geo_skeleton.statistics.ConvergenceWarning")


def landmarks(folder, file, key=None):
    return np.load(folder / "landmarks" / f"{file}.npz")[key or file].transpose(2, 0, 1)


def test_salamanders_give_geomorphs_shares_of_variance(real_data):
    analysis = generalized_procrustes(landmarks(real_data, "plethspecies", "plethspecies.land"))
    shares = PCA().fit(analysis.tangent.flatten(1)).explained_variance_ratio_
    # To one unit of the last published digit. Run to rounding, the first share is 0.45640296.
    np.testing.assert_allclose(shares[:4], [0.4564029, 0.1879858, 0.1819856, 0.0954461], rtol=0, atol=1e-7)


@pytest.mark.parametrize(("species", "expected"), [("gor", 0.05866407), ("mac", 0.05353764)])
def test_distance_between_the_sexes(real_data, species, expected):
    female, male = (generalized_procrustes(landmarks(real_data, f"{species}{sex}.dat")).mean for sex in "fm")
    assert float(KendallShapeSpace(*male.shape).dist(female, male)) == pytest.approx(expected, abs=5e-9)


@pytest.mark.parametrize("spread", [0.3, 100])
def test_planar_mean_is_the_leading_complex_eigenvector(spread):
    space, points = KendallShapeSpace(6, 2), cloud(40, 6, 2, spread=spread)
    weights = torch.linspace(1, 2, 40, dtype=torch.float64)
    z = torch.view_as_complex(space.projx(points))
    leading = torch.linalg.eigh((z.T * weights) @ z.conj()).eigenvectors[:, -1]
    assert space.dist(generalized_procrustes(points, weights).mean, torch.view_as_real(leading)) < 1e-13


def test_aligned_shapes_and_sizes():
    space, points = KendallShapeSpace(5, 3), cloud(12, 5, 3)
    points[3, :, 0] *= -1
    analysis = generalized_procrustes(points.numpy())
    torch.testing.assert_close(analysis.sizes, (points - points.mean(1, keepdim=True)).norm(dim=(1, 2)))
    assert space.dist(analysis.aligned, points).max() < 1e-14  # The mirror image stays one.
    chords = (analysis.aligned - analysis.mean).norm(dim=(1, 2))
    torch.testing.assert_close(chords, 2 * (analysis.distances / 2).sin())
    torch.testing.assert_close(analysis.tangent.norm(dim=(1, 2)), analysis.distances.sin())


def test_derivatives():
    points = cloud(3, 4, 2).requires_grad_()
    assert torch.autograd.gradcheck(lambda p: generalized_procrustes(p).aligned, points, fast_mode=True)


def test_refuses_bad_input():
    points = cloud(4, 5, 3)
    with pytest.raises(InputError, match="specimens, landmarks, coordinates"):
        generalized_procrustes(points[0])
    points[2, 1, 0] = torch.nan
    with pytest.raises(InputError, match="specimen 2"):
        generalized_procrustes(points)
