"""The scores, held against what geometry and statistics predict."""

import numpy as np
import pytest
import torch

from geo_skeleton import KendallShapeSpace, PreShapeSpace, SpecialOrthogonal, frechet_mean
from geo_skeleton.comparison import compare
from geo_skeleton.comparison._methods import ORDERS
from geo_skeleton.comparison._scores import median_interval, pooled_interval
from geo_skeleton.datasets import synthetic_exercises
from geo_skeleton.statistics import unroll

SPACES = ("pre-shape sphere", "shape space")
EXACT = ("log map", "log map at the mean", "pole ladder", "exact transport", "pole ladder along the curve")


def posed(curve, generator):
    """Each frame turned, scaled and moved at random."""
    count, m = len(curve), curve.shape[-1]
    random = {"dtype": torch.float64, "generator": generator}
    turns = SpecialOrthogonal(m).random(count, m, m, **random)
    return torch.as_tensor(curve).double() @ turns * (1 + torch.rand(count, 1, 1, **random)) + torch.randn(
        count, 1, m, **random
    )


def geodesics(space, generator, times):
    ends = space.random(len(times), 2, *space.point_shape, dtype=torch.float64, generator=generator)
    return [space.geodesic(t.double(), x, y) for t, (x, y) in zip(times, ends, strict=True)]


#: At a steady speed, accelerating, and there and back again, which repeats frames.
TIMES = (
    torch.linspace(0, 0.5, 7),
    torch.linspace(0, 0.7, 23) ** 2,
    0.4 - torch.linspace(-0.4, 0.4, 19).abs(),
)


@pytest.mark.parametrize("reference", [0, 4, "mean"])
@pytest.mark.parametrize("m", [2, 3])
def test_geodesics_with_frames_turned_at_random_score_zero_in_shape_space(m, reference):
    generator = torch.Generator().manual_seed(0)
    curves = [posed(curve, generator) for curve in geodesics(KendallShapeSpace(9, m), generator, TIMES)]
    result = compare(curves, num_frames=10, reference=reference)
    for method in EXACT:
        assert max(result.scores["shape space"][method][:6]) < 1e-12, method
        assert result.spread["shape space"][method].worst == []
        assert result.scores["pre-shape sphere"][method].all_pairs > 0.01


def test_every_method_flattens_a_great_circle_without_error(tmp_path):
    curves = geodesics(PreShapeSpace(5, 2), torch.Generator().manual_seed(0), TIMES)
    result = compare(curves, tmp_path, num_frames=8)
    assert max(max(scores[:6]) for scores in result.scores["pre-shape sphere"].values()) < 1e-12


@pytest.mark.parametrize("reference", [0, "mean"])
def test_no_score_in_shape_space_depends_on_the_pose_of_a_frame(reference):
    curves = [sequence[:, 0].astype(float) for sequence in synthetic_exercises(2, 1).sequences]
    curves[0][5:8] = curves[1][3:9, 4] = curves[2][:2] = np.nan
    generator = torch.Generator().manual_seed(0)
    plain, turned = (
        compare(given, num_frames=8, reference=reference).scores["shape space"]
        for given in (curves, [posed(curve, generator) for curve in curves])
    )
    for method, scores in plain.items():
        assert turned[method][:6] == pytest.approx(scores[:6], rel=1e-8, abs=1e-12), method


def test_the_errors_fall_with_the_predicted_order(monkeypatch):
    monkeypatch.setattr("geo_skeleton.comparison._trial.SIZES", (1 / 256, 1 / 128))

    def chord(space, curves, base):
        return space.projx(curves)

    result = compare(synthetic_exercises(4, 1), methods={"chord": chord}, num_frames=20)
    for space in SPACES:
        for method, order in ORDERS.items():
            (small, low), (large, high), *_ = result.by_size[space][method].items()
            assert np.log(high / low) / np.log(large / small) == pytest.approx(order, abs=0.05), method
    errors = result.by_size["pre-shape sphere"]["chord"]
    assert errors[1 / 128] / errors[1 / 256] == pytest.approx(4, rel=1e-3)


@pytest.mark.parametrize(("name", "kind"), [(SPACES[0], PreShapeSpace), (SPACES[1], KendallShapeSpace)])
def test_curvature_predicts_the_log_maps_error(name, kind):
    """|u - v|² - d² = <R(u, v) v, u> / 3, to leading order."""
    space, generator = kind(9, 3), torch.Generator().manual_seed(0)
    x = space.random(2, 1, 9, 3, dtype=torch.float64, generator=generator)
    logs = space.proju(x, 5e-4 * torch.randn(2, 6, 9, 3, dtype=torch.float64, generator=generator))
    logs[:, 0] = 0
    u, v = torch.broadcast_tensors(logs[:, :, None], logs[:, None])
    flat = (u - v).flatten(-2).norm(dim=-1)
    excess = ((space.curvature(x[:, None], u, v, v) * u).sum((-2, -1)) / (6 * flat)).nan_to_num(0, 0, 0)
    found = compare(space.expmap(x, logs), num_frames=6).scores[name]["log map"].all_pairs
    assert found == pytest.approx(float(excess.norm() / flat.norm()), rel=0.01)


@pytest.mark.parametrize("reference", [0, 5, "mean"])
def test_the_ladder_along_the_curve_is_cartans_development(reference):
    def cartan(space, curves, base):
        return unroll(space, curves, base[:, 0] if reference == "mean" else reference, along_curve=True)

    result = compare(
        synthetic_exercises(2, 1), methods={"cartan": cartan}, num_frames=21, reference=reference
    )
    for space, tolerance in zip(SPACES, (1e-8, 0.01), strict=True):
        ladder, exact = (result.scores[space][method] for method in ("pole ladder along the curve", "cartan"))
        assert ladder[:5] == pytest.approx(exact[:5], rel=tolerance, abs=1e-12)
        assert ladder.pose_inverse < tolerance * ladder.pose_exp


def test_the_mean_is_every_methods_base():
    def check(space, curves, base):
        assert space.dist(base[:, 0], frechet_mean(space, curves)).max() < 1e-12
        return space.logmap(base, curves)

    data = synthetic_exercises(2, 1)
    first, mean = (
        compare(data, num_frames=8),
        compare(data, methods={"check": check}, num_frames=8, reference="mean"),
    )
    assert mean.as_dict()["reference"] == "mean" and "at its mean" in str(mean)
    for space in SPACES:
        expected = first.scores[space]["log map at the mean"]
        for method in ("log map", "log map at the mean", "check"):
            assert mean.scores[space][method][:5] == pytest.approx(expected[:5], abs=1e-12)
        for method in ("DML global-homogeneous", "pole ladder", "exact transport"):
            assert mean.scores[space][method].all_pairs < first.scores[space][method].all_pairs


def test_the_intervals_cover_the_truth_when_subjects_differ():
    rng, units, trials = np.random.default_rng(0), np.repeat(np.arange(10), 20), 1000
    covered = np.zeros(2)
    for _ in range(trials):
        errors = np.exp(0.3 * rng.normal(size=10)[units] + 0.3 * rng.normal(size=200))
        intervals = pooled_interval(errors**2, np.ones(200), units), median_interval(errors, units)
        # The root mean square and the median of that log-normal distribution.
        covered += [
            low < truth < high for (low, high), truth in zip(intervals, (np.exp(0.18), 1), strict=True)
        ]
    # The figures that docs/compare.md gives. A sum of skewed errors is the harder to bracket.
    assert covered / trials == pytest.approx([0.91, 0.94], abs=0.01)
