import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.interpolate import CubicSpline
from scipy.spatial import KDTree

from benchmarks.suites.morphometrics import domes
from geo_skeleton.errors import InputError
from geo_skeleton.morphometrics import slide_semilandmarks
from geo_skeleton.morphometrics._energies import Bending, aligned, tangent_step
from geo_skeleton.morphometrics._tracks import along
from geo_skeleton.statistics import ConvergenceWarning, generalized_procrustes

from .studies import pd, posed, specimens, study

pytestmark = pytest.mark.filterwarnings("error:sliding did not converge")
CRITERIA = pytest.mark.parametrize("criterion", ["bending", "procrustes"])
SLIDERS = {
    "hummingbirds": ([[0, *range(10, 15), 6], [0, *range(15, 20), 9], [1, *range(20, 25), 7]], []),
    "scallops": ([[*range(4, 16), 0]], list(range(16, 46))),
}


def variation(points):
    return float(generalized_procrustes(points).tangent.square().sum())


def outline(angles):
    radii = 1 + 0.25 * np.cos(2 * angles) + 0.15 * np.sin(3 * angles)
    return radii[..., None] * np.stack([np.cos(angles), np.sin(angles)], -1)


@pytest.mark.parametrize("criterion", ["be", "procd"])
@pytest.mark.parametrize(
    ("name", "prefix"), [("hummingbirds", ""), ("scallops", ""), ("scallops", "curves_only_")]
)
def test_one_step_as_in_r(real_data, name, prefix, criterion):
    """Our step, given R's directions and reference."""
    data = study(real_data, name)
    shapes = aligned(data.points[0].T, data.points.swapaxes(1, 2))
    reference, tangents = shapes.mean(0), np.zeros((len(shapes), 2, *shapes.shape[1:]))
    for before, slider, after in pd.read_csv(data.folder / "curves.csv").to_numpy() - 1:
        chords = shapes[:, :, after] - shapes[:, :, before]
        tangents[:, 0, :, slider] = chords / np.linalg.norm(chords, axis=1, keepdims=True)
    for slider in [] if prefix else SLIDERS[name][1]:
        for shape, own in zip(shapes.swapaxes(1, 2), tangents, strict=True):
            near = shape[KDTree(shape).query(shape[slider], 5)[1]]
            own[:, :, slider] = np.linalg.svd(near - near.mean(0))[2][:2]
    bending = Bending(reference, np.flatnonzero(tangents.any((0, 1, 2))))
    stiffness, compliance = (
        (bending.stiffness(shapes), bending.compliance) if criterion == "be" else (np.copy, None)
    )
    local = np.zeros((len(shapes), 2, 2, shapes.shape[2]))
    step = tangent_step(tangents, stiffness(shapes - reference), stiffness, compliance, local, 1e-11)
    theirs = np.swapaxes(data.r[f"{prefix}slide_{criterion}_one_step"]["coords"], 1, 2)
    assert_allclose(aligned(theirs, shapes + along(tangents, step)), aligned(theirs, theirs), atol=1e-9)


@CRITERIA
@pytest.mark.parametrize("name", SLIDERS)
def test_real_specimens_converge(real_data, name, criterion):
    points, (curves, surfaces) = study(real_data, name).points, SLIDERS[name]
    slid = slide_semilandmarks(points, curves, surfaces, criterion, max_iter=30)
    further = slide_semilandmarks(points, curves, surfaces, criterion, tol=1e-9)
    assert (np.abs(further - slid).max((1, 2)) < 1e-5 * generalized_procrustes(points).sizes.numpy()).all()
    assert variation(slid) < 0.9 * variation(points)
    fixed = np.setdiff1d(range(points.shape[1]), [*surfaces, *(i for curve in curves for i in curve[1:-1])])
    assert_array_equal(slid[:, fixed], points[:, fixed])


@CRITERIA
@pytest.mark.parametrize("closed", [False, True])
def test_uneven_steps_on_one_outline_are_removed(criterion, closed):
    steps = np.random.default_rng(0).uniform(0.5, 1.5, (20, 30))
    angles = (steps.cumsum(1) - steps) / steps.sum(1, keepdims=True) * 2 * np.pi
    angles = angles if closed else 4 * angles / angles[:, -1:]
    points, curves = outline(angles), [[*range(30), *[0] * closed]]
    slid = slide_semilandmarks(points, curves, criterion=criterion)
    assert variation(slid) < 0.1 * variation(points)
    found = np.unwrap(np.arctan2(slid[..., 1], slid[..., 0]))
    for before, after in zip(points[:, curves[0]], slid, strict=True):
        lengths = np.r_[0, np.linalg.norm(np.diff(before, axis=0), axis=1).cumsum()]
        spline = CubicSpline(lengths, before)(np.linspace(0, lengths[-1], 20_000))
        assert KDTree(spline).query(after)[0].max() < lengths[-1] / 30_000
    assert (np.diff(found) > 0).all()
    assert_allclose(slide_semilandmarks(posed(points), curves, criterion=criterion), posed(slid), atol=1e-3)


@CRITERIA
def test_points_stay_on_one_surface(criterion):
    grid = np.stack(np.meshgrid(*[np.linspace(-1, 1, 9)] * 2), -1).reshape(-1, 2)
    inside = np.abs(grid).max(1) < 1
    plane = grid + inside[:, None] * np.random.default_rng(0).uniform(-0.1, 0.1, (12, 81, 2))
    points = np.dstack([plane, 0.5 * np.cos(plane).prod(-1)])
    slid = slide_semilandmarks(points, surfaces=np.flatnonzero(inside), criterion=criterion)
    assert variation(slid) < 0.01 * variation(points)
    assert np.abs(slid[..., 2] - 0.5 * np.cos(slid[..., :2]).prod(-1)).max() < 2e-3


def test_points_do_not_slide_over_a_border():
    grid = np.stack(np.meshgrid(*[np.linspace(-1, 1, 7)] * 2, [0]), -1).reshape(-1, 3)
    posts = 3 * np.eye(3)[[0, 1, 2, 0]] * [[1], [1], [1], [-1]]
    points = np.array([np.vstack([width * grid, posts]) for width in (0.5, 1, 1, 1, 1)])
    slid = slide_semilandmarks(points, surfaces=range(49), criterion="procrustes")
    assert np.abs(slid[0, :49]).max() < 0.5 + 1 / 6


def test_a_curve_may_end_on_another_or_repeat_a_point():
    points = outline(np.linspace(0, 4, 12) + np.random.default_rng(0).uniform(-0.1, 0.1, (10, 12)))
    points[0, 3] = points[0, 2]
    slid = slide_semilandmarks(points, [range(9), [5, 9, 10, 11]])
    assert_array_equal(slid[:, 5], points[:, 5])
    assert np.linalg.norm(slid[0, 3] - slid[0, 2]) > 0.1


def test_too_few_passes_warn():
    with pytest.warns(ConvergenceWarning, match="did not converge in 2 passes"):
        slide_semilandmarks(*domes(4, 90), max_iter=2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "nothing to slide"),
        ({"curves": [[]]}, "one or more landmarks between"),
        ({"curves": [0, 1, 2]}, "a curve is a list"),
        ({"curves": [[0, 1, 7]]}, "names landmark 7"),
        ({"curves": [[0, 1.5, 2]]}, "whole numbers"),
        ({"curves": [[0, 1, 2], [1, 2, 3]]}, "before, slider, after"),
        ({"curves": [[0, 1, 2], [3, 1, 4]]}, "landmark 1 is named twice"),
        ({"surfaces": [1, 2]}, "surfaces in 3D"),
        ({"curves": [[0, 1, 2]], "criterion": "best"}, "criterion must be"),
    ],
)
def test_bad_sliders(options, message):
    with pytest.raises(InputError, match=message):
        slide_semilandmarks(specimens(), **options)
