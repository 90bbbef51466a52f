"""Pairwise comparisons, allometry, disparity and canonical variates."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from geo_skeleton.errors import InputError
from geo_skeleton.morphometrics import allometry, canonical_variates, disparity, pairwise, procrustes_anova

from .studies import assert_same_p, frame_of, named, posed, specimens, study

POINTS = posed(specimens())
TABLE = {"site": list("aaaaaaabbbbbbbbbcccccccc"), "sex": list("ffm") * 8, "x": np.sin(np.arange(24))}
LONE = ["lone"] + ["rest"] * 23


def of_pairs(matrix, groups, pairs):
    return [matrix[groups.index(a.replace(":", "."))][groups.index(b.replace(":", "."))] for a, b in pairs]


def test_pairwise_means_as_in_r(real_data):
    data = study(real_data, "plethodon")
    fit, r = procrustes_anova(data.points, "log(size) + species * site", data.table), data.r["pairwise"]
    table = pairwise(fit, "species:site", null="log(size) + species + site").table
    assert_allclose(table["distance"], of_pairs(r["distances"], r["groups"], table.index), 1e-5)
    assert_same_p(table["p"], of_pairs(r["random_P"], r["groups"], table.index))
    assert (pairwise(fit, "species:site").table["p_holm"] < 0.01).sum() == 5


def test_two_groups_compare_as_their_term_does():
    fit = procrustes_anova(POINTS, "x * sex + site", TABLE, ss_type=3)
    for slopes, term in (None, "sex"), ("x", "x:sex"):
        result = pairwise(fit, "sex", slopes=slopes)
        assert_allclose(result.table[["f", "z", "p"]].iloc[0], fit.table.loc[term, ["f", "z", "p"]], 1e-4)
    assert_allclose(result.estimates[0], fit.coefficients["x"] + fit.coefficients["x:sex[f]"], atol=1e-12)
    assert "angle" in str(result)


def test_allometry_as_in_r(real_data):
    data = study(real_data, "plethodon")
    result, r = allometry(data.points), data.r["allometry"]
    assert_allclose(result.table["ss"], r["SS"], 1e-5)
    assert_allclose(result.table["f"].iloc[0], r["F"][0], 1e-5)
    assert_same_p(result.table["p"].iloc[0], r["random_P"][0])
    assert_allclose(result.table["z"].iloc[0], r["random_Z"][0], atol=0.15)
    assert_allclose(result.scores, r["regression_score"], atol=1e-5)
    ours = np.array([result.shape_at(1), result.slope]) @ frame_of(
        result.anova.shapes, data.r["gpa"]["coords"]
    )
    assert_allclose(ours.reshape(2, -1), r["coefficients"], atol=1e-5)


def test_allometry_pools_slopes_within_groups():
    result = allometry(named(POINTS), [1, 2, 3] * 8)
    assert result.table["df"].tolist() == [1, 2, 2, 18, 23]
    logs = np.log(result.sizes).reshape(8, 3)
    within = (logs - logs.mean(0)).ravel()
    assert_allclose(
        result.slope, np.tensordot(within, result.anova.shapes, 1) / (within @ within), atol=1e-12
    )
    assert_allclose(np.tensordot(within, result.adjusted, 1), 0, atol=1e-12)


@pytest.mark.parametrize(
    ("entry", "formula", "column"),
    [
        ("about_grand_mean", "1", "variance"),
        ("about_group_means", None, "variance"),
        ("partial", "1", "partial"),
    ],
)
def test_disparity_as_in_r(real_data, entry, formula, column):
    data = study(real_data, "plethodon")
    result, r = (
        disparity(data.points, "species:site", data.table, formula=formula),
        data.r[f"disparity_{entry}"],
    )
    assert_allclose(result.table[column], r["procrustes_variance"], 1e-4)
    # R shuffles among all groups, so only its verdicts carry over.
    theirs = np.array(of_pairs(r["random_P"], r["groups"], result.pairs.index))
    assert (result.pairs["p"] <= 0.05).tolist() == (theirs <= 0.05).tolist()
    assert_allclose(disparity(data.points).table["variance"], data.r["disparity_overall"]["value"], 1e-6)


def test_disparity_finds_the_more_variable_group():
    points = np.concatenate([specimens(12, noise=0.02), specimens(12, noise=0.06)])
    result = disparity(points, ["steady"] * 12 + ["varied"] * 12)
    assert result.pairs["p"].iloc[0] < 0.005
    assert_allclose(result.table["unbiased"], result.table["variance"] * 12 / 11)
    assert "steady | varied" in str(result)


@pytest.mark.parametrize(("name", "groups"), [("gorillas", "sex"), ("plethodon", "species:site")])
def test_canonical_variates_as_in_r(real_data, name, groups):
    data = study(real_data, name)
    result, cva, loo = canonical_variates(data.points, groups, data.table), data.r["cva"], data.r["lda_loo"]
    order = [group.replace(".", ":") for group in cva["groups"]]
    assert result.n_components == cva["n_pcs"]
    assert_allclose(np.sqrt(result.table["f"]), cva["svd"], 1e-4)
    assert_allclose(result.table["share"], cva["shares"], 1e-4)
    assert_allclose(result.mahalanobis.loc[order, order], cva["mahalanobis"], 1e-4)
    assert_allclose(result.posterior[order], loo["posterior"], atol=1e-4)
    assert result.predicted == [group.replace(".", ":") for group in loo["predicted"]]
    assert np.trace(result.confusion) == round(result.accuracy * loo["n"]) == loo["correct"]


def test_leaving_out_equals_refitting():
    x, codes = np.random.default_rng(0).normal(size=(24, 4)), np.unique(TABLE["site"], return_inverse=True)[1]
    result = canonical_variates(x, codes)
    for row in range(24):
        rest, own = np.delete(x, row, 0), np.delete(codes, row)
        means = np.array([rest[own == group].mean(0) for group in range(3)])
        precision = np.linalg.inv(np.cov((rest - means[own]).T, ddof=3))
        odds = np.bincount(codes) * np.exp(-((x[row] - means) @ precision * (x[row] - means)).sum(1) / 2)
        assert_allclose(result.posterior.iloc[row], odds / odds.sum())


def test_more_variables_than_specimens_do_not_classify_noise():
    result = canonical_variates(specimens(k=60, m=3), "site", TABLE)
    assert result.n_components == 14
    assert result.accuracy < 0.6
    assert result.p > 0.05
    assert "left out" in str(result)


def model(formula):
    return procrustes_anova(POINTS, formula, {**TABLE, "pond": np.char.add(TABLE["site"], TABLE["sex"])})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pairwise(model("x + sex"), "x"), "no factor 'x'; it has sex"),
        (lambda: pairwise(model("x + sex"), "sex", slopes="x"), r"one slope; fit x \* sex"),
        (lambda: pairwise(model("site / pond"), "site"), "cannot estimate"),
        (lambda: pairwise(model("sex"), "sex", null="site"), "no term site"),
        (lambda: allometry(POINTS, LONE), "group lone has one specimen"),
        (lambda: disparity(named(POINTS), LONE), "'s00' is alone"),
        (lambda: disparity(POINTS, LONE[1:]), "each of 24"),
        (lambda: disparity(POINTS, [None, *LONE[1:]]), "missing for specimen 0"),
        (lambda: canonical_variates(POINTS, LONE), "group lone has one specimen"),
        (lambda: canonical_variates(POINTS, ["a"] * 24), "two or more groups"),
        (lambda: canonical_variates(POINTS, "sex", TABLE, n_components=11), "from 1 to 10"),
    ],
)
def test_bad_groups(call, message):
    with pytest.raises(InputError, match=message):
        call()
