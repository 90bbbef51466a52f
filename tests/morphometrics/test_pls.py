import numpy as np
import pytest
from numpy.testing import assert_allclose

from geo_skeleton.errors import InputError
from geo_skeleton.morphometrics import two_block_pls

from .studies import assert_same_p, frame_of, named, pd, posed, specimens, study


def assert_as_in_r(result, r, turn):
    assert_allclose(result.correlation, r["r_pls"], 1e-5)
    assert_allclose(result.table["singular_value"][:8], r["singular_values"], 1e-3)
    sign = np.sign(result.first.scores[:, 0] @ r["x_scores_1"])
    for block, scores, vector in (result.first, "x", "left"), (result.second, "y", "right"):
        assert_allclose(sign * block.scores[:, 0], r[f"{scores}_scores_1"], atol=1e-4)
        ours = block.vectors[0] @ turn if block.mean.ndim == 2 else block.vectors[0]
        assert_allclose(sign * ours.ravel(), r[f"{vector}_vector_1"], atol=1e-4)
    assert_same_p(result.p, r["random_P"])
    assert_allclose(result.z, r["random_Z"], 0.2)


def test_shape_and_food_as_in_r(real_data):
    data = study(real_data, "plethShapeFood")
    result = two_block_pls(data.points, pd.read_csv(data.folder / "food.csv"))
    assert_as_in_r(result, data.r["pls"], frame_of(result.first.mean, data.r["gpa"]["consensus"]))
    assert "r = 0.759" in str(result)


def test_a_joint_fit_as_in_r(real_data):
    data = study(real_data, "plethodon")
    result = two_block_pls(data.points[:, :5], data.points[:, 5:], joint=True)
    mean = np.vstack([result.first.mean, result.second.mean])
    assert_as_in_r(result, data.r["pls_within"], frame_of(mean, data.r["gpa"]["consensus"]))


@pytest.mark.parametrize(
    ("n", "p", "q", "decay"),
    [(30, 1, 1, 0), (30, 3, 8, 0), (8, 40, 30, 0), (90, 40, 50, 0), (60, 20, 20, 3), (600, 60, 70, 0)],
)
def test_every_shuffle_is_near_an_exact_decomposition(n, p, q, decay):
    rng = np.random.default_rng(0)
    x, y = (rng.normal(size=(n, width)) / np.arange(1, width + 1) ** decay for width in (p, q))
    result = two_block_pls(x, y, n_resamples=99)
    x, y = x - x.mean(0), y - y.mean(0)
    orders = np.random.default_rng(0).permuted(np.tile(np.arange(n), (99, 1)), axis=1)
    exact = []
    for order in [np.arange(n), *(np.argsort(orders) if min(q, n) > min(p, n) else orders)]:
        left, _, right = np.linalg.svd(x.T @ y[order])
        exact.append(np.corrcoef(x @ left[:, 0], y[order] @ right[0])[0, 1])
    assert_allclose(result.correlation, exact[0])
    assert np.abs(result.null_distribution - exact[1:]).mean() < 0.05 * np.std(exact)
    assert abs(result.p - np.mean(np.array(exact) >= exact[0])) <= 0.02
    assert_allclose(x @ result.first.vectors.T, result.first.scores, atol=1e-7)


def test_shuffles_that_change_nothing_are_ties():
    result = two_block_pls([1.0, 1.1, 5.0, 5.3], [0, 0, 1, 1])
    assert_same_p(result.p, 1 / 3)


def test_blocks_are_matched_by_name():
    first, second = named(posed(specimens())), named(posed(specimens(m=3, seed=1)))
    expected = two_block_pls(first.coordinates, second.coordinates).correlation
    assert_allclose(
        two_block_pls(first, named(second.coordinates[::-1], second.names[::-1])).correlation, expected
    )
    diet = pd.DataFrame(second.coordinates[:, 0], first.names)
    expected = two_block_pls(diet.to_numpy(), first.coordinates).correlation
    assert_allclose(two_block_pls(diet[::-1], first).correlation, expected)
    assert_allclose(two_block_pls(diet, diet[::-1]).correlation, 1)


@pytest.mark.parametrize(
    ("second", "options", "message"),
    [
        (np.ones(23), {}, "24 and 23"),
        (np.ones(24), {}, "do not differ"),
        (np.r_[np.nan, 1:24], {}, "missing or infinite for specimen 0"),
        (pd.DataFrame({"sex": list("fm") * 12}), {}, "'sex' of a block is not numbers"),
        (np.arange(24), {"joint": True}, "two blocks of landmarks"),
    ],
)
def test_bad_blocks(second, options, message):
    with pytest.raises(InputError, match=message):
        two_block_pls(specimens(), second, **options)
