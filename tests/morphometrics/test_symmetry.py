import numpy as np
import pytest
from numpy.testing import assert_allclose

from geo_skeleton.errors import InputError
from geo_skeleton.morphometrics import bilateral_symmetry, procrustes_anova

from .studies import assert_same_p, frame_of, pd, posed, specimens, study

WHO, SIDE = np.repeat(np.arange(6), 4), np.tile([0, 1], 12)


def assert_as_in_r(result, r):
    table = r["shape_anova"]
    assert result.table["df"].tolist() == table["Df"]
    for ours, theirs in ("ss", "SS"), ("r2", "Rsq"), ("f", "F"):
        assert_allclose(result.table[ours][:-1], np.array(table[theirs][:-1], float), 1e-3)
    order = [result.individuals.index(str(name)) for name in r["individuals"]]
    turn = frame_of(result.symmetric[order], r["symm_shape"])
    assert_allclose(result.symmetric[order] @ turn, r["symm_shape"], atol=1e-4)
    assert_allclose(result.asymmetric[order] @ turn, r["asymm_shape"], atol=1e-4)
    assert_allclose(result.fluctuating[order] @ turn, r["FA_component"], atol=1e-4)
    assert_allclose(result.directional @ turn, r["DA_component"], atol=1e-4)


def test_matching_symmetry_as_in_r(real_data):
    data = study(real_data, "mosquito")
    result, r = (
        bilateral_symmetry(data.points, "ind", sides="side", table=data.table),
        data.r["matching_symmetry"],
    )
    assert_as_in_r(result, r)
    assert_allclose(result.size_table["ss"], r["size_anova"]["SS"], 1e-4)  # sizes differ by only 2e-5
    assert_same_p(result.table["p"][1:3], r["shape_anova"]["random_P"][1:3])


def test_object_symmetry_as_in_r(real_data):
    data = study(real_data, "scallops")
    # R projects onto the tangent plane before it mirrors, and again after, so start from its projection.
    pairs = pd.read_csv(data.folder / "pairs.csv") - 1
    assert_as_in_r(
        bilateral_symmetry(data.r["gpa"]["coords"], data.table["ind"], pairs=pairs), data.r["object_symmetry"]
    )


def test_unequal_replicates_and_mirrored_sides():
    points, who, side = posed(specimens())[1:-1], WHO[1:-1], SIDE[1:-1]
    result = bilateral_symmetry(points, who, sides=side)
    expected = procrustes_anova(points, "C(who) * C(side)", {"who": who, "side": side}, ss_type=2)
    assert_allclose(result.table[["df", "ss", "r2"]], expected.table[["df", "ss", "r2"]])
    mirrored = bilateral_symmetry(points * np.where(side[:, None, None], [1, -1], 1), who, sides=side)
    assert (result.reflected, mirrored.reflected) == (False, True)
    assert_allclose(mirrored.table, result.table, 1e-4)
    assert "which was mirrored" in str(mirrored)
    assert "Centroid size" in str(mirrored)


@pytest.mark.parametrize("m", [2, 3])
def test_each_effect_is_found_in_an_object(m):
    rng, mirror = np.random.default_rng(0), np.r_[-1, np.ones(m - 1)]
    halves = specimens(15, 4, m, noise=0.15)
    objects = np.concatenate([halves, halves * mirror], axis=1) + rng.normal(0, 0.03, (15, 8, m))
    objects[:, 0] += 0.1
    points = posed(objects.repeat(2, 0) + rng.normal(0, 0.01, (30, 8, m)))
    result = bilateral_symmetry(points, np.arange(30) // 2, pairs=np.arange(8).reshape(2, 4).T)
    assert result.table["df"].tolist() == [14, 1, 14, 30, 59]
    assert (result.table["p"][:3] < 0.005).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either pairs"),
        ({"pairs": [(1, 7)]}, "from 0 to 6"),
        ({"pairs": [(1, 2), (2, 3)]}, "landmark 2 twice"),
        ({"pairs": [1, 2]}, "rows of two"),
        ({"sides": WHO}, "two labels"),
        ({"sides": np.r_[0, 0, 0, 0, SIDE[4:]]}, "individual 0 has only one side"),
    ],
)
def test_bad_symmetry(options, message):
    with pytest.raises(InputError, match=message):
        bilateral_symmetry(specimens(), WHO, **options)
