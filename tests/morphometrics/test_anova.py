import sys
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from geo_skeleton.errors import InputError
from geo_skeleton.morphometrics import procrustes_anova

from .studies import assert_same_p, frame_of, named, pd, posed, specimens, study

FORMULA = "log(size) + species * site"
POINTS = posed(specimens())
TABLE = pd.DataFrame(
    {
        "sex": list("ffm") * 8,
        "site": list("aaaaaaabbbbbbbbbcccccccc"),
        "age": np.random.default_rng(1).uniform(1, 9, 24),
        "family": [1, 2, 3, 4] * 6,
    }
)


def assert_table(table, r, rows=slice(None)):
    assert table["df"].tolist() == r["Df"]
    for ours, theirs in ("ss", "SS"), ("r2", "Rsq"), ("f", "F"):
        expected = np.array(r[theirs], float)[rows]
        assert_allclose(table[ours][rows][np.isfinite(expected)], expected[np.isfinite(expected)], 1e-4)
    tests = table[:-2][rows]
    assert_same_p(tests["p"], np.array(r["random_P"][:-2])[rows])
    # Far out in the tail, z rests on the Box-Cox power, which 999 shuffles give only roughly.
    assert_allclose(tests["z"], np.array(r["random_Z"][:-2])[rows], rtol=0.2, atol=0.1)


@pytest.mark.parametrize("ss_type", [1, 2, 3])
def test_plethodon_as_in_r(real_data, ss_type):
    data = study(real_data, "plethodon")
    result = procrustes_anova(data.points, FORMULA, data.table, ss_type=ss_type)
    # R's main effects of type III depend on its baseline.
    rows = slice(None) if ss_type < 3 else slice(0, 4, 3)
    assert_table(result.table, data.r[f"anova_type_{'I' * ss_type}"], rows)


def test_type_three_with_rs_treatment_coding(real_data):
    data = study(real_data, "plethodon")
    a, b = 1.0 * (data.table["species"] == "Teyah"), 1.0 * (data.table["site"] == "Symp")
    result = procrustes_anova(data.points, "log(size) + a + b + ab", {"a": a, "b": b, "ab": a * b}, ss_type=3)
    assert_table(result.table, data.r["anova_type_III"])


@pytest.mark.parametrize(
    "name", ["gorillas", "hummingbirds", "macaques", "mosquito", "plethodon", "plethspecies", "scallops"]
)
def test_the_superimposition_as_in_r(real_data, name):
    data = study(real_data, name)
    result = procrustes_anova(data.points, "x", {"x": np.arange(len(data.points))}, n_resamples=9)
    r = data.r["gpa"]
    assert_allclose(result.shapes @ frame_of(result.shapes, r["coords"]), r["coords"], atol=1e-4)
    assert_allclose(result.sizes, r["Csize"], 1e-12)
    assert_allclose(result.table.loc["Total", "ss"], r["total_SS"], 1e-4)


def test_related_species_as_in_r(real_data):
    data = study(real_data, "plethspecies")
    names = data.table["id"].tolist()
    covariance = pd.DataFrame(data.r["phylogenetic_covariance"]["value"], names, names)
    table = {"id": names, "Csize": data.r["gpa"]["Csize"]}
    shuffled = covariance.iloc[::-1, [3, 1, 2, 0, 8, 5, 6, 7, 4]]
    result = procrustes_anova(named(data.points, names), "Csize", table, covariance=shuffled)
    assert_table(result.table, data.r["pgls"])
    ours = np.array(list(result.coefficients.values())) @ frame_of(result.shapes, data.r["gpa"]["coords"])
    assert_allclose(ours.reshape(2, -1), data.r["pgls_coefficients"]["coefficients"], atol=1e-5 * ours.max())


@pytest.mark.parametrize("related", [False, True])
@pytest.mark.parametrize("k", [4, 30])
@pytest.mark.parametrize("ss_type", [1, 2, 3])
def test_every_shuffle_equals_a_refit(ss_type, k, related):
    covariance = 0.6 ** np.abs(np.subtract.outer(*[np.arange(24)] * 2)) if related else None
    result = procrustes_anova(
        specimens(k=k, m=3), "sex * site + age", TABLE, ss_type=ss_type, covariance=covariance, n_resamples=3
    )
    variances, axes = np.linalg.eigh(covariance if related else np.eye(24))
    whiten = axes / np.sqrt(variances) @ axes.T
    sex = np.where(TABLE[["sex"]] == "f", 1.0, -1.0)
    site = np.array([{"a": [1, 0], "b": [0, 1], "c": [-1, -1]}[site] for site in TABLE["site"]])
    blocks = [np.ones((24, 1)), sex, site, TABLE[["age"]].to_numpy(), sex * site]

    def residuals(terms, y):
        x = whiten @ np.hstack([blocks[term] for term in terms])
        return y - x @ np.linalg.lstsq(x, y)[0]

    orders = np.random.default_rng(0).permuted(np.tile(np.arange(24), (3, 1)), axis=1)
    for term in range(1, 5):
        others = [other for other in range(5) if other != term]
        reduced = {1: others[:term], 2: others[:3] if term < 3 else others, 3: others}[ss_type]
        y = residuals(reduced, whiten @ result.shapes.reshape(24, -1))
        values = []
        for order in [np.arange(24), *np.argsort(orders)]:
            small, large, full = (
                np.square(residuals(terms, y[order])).sum() for terms in (reduced, [*reduced, term], range(5))
            )
            values.append((small - large) / blocks[term].shape[1] / (full / 17))
        assert_allclose([result.table["f"].iloc[term - 1], *result.null_distribution[term - 1]], values, 1e-8)


def test_type_three_ignores_baselines_units_and_poses():
    other = TABLE.assign(site=TABLE["site"].replace({"a": "z"}), age=1e6 * TABLE["age"] + 1e9)
    first = procrustes_anova(POINTS, "age * site + sex", TABLE, ss_type=3)
    second = procrustes_anova(posed(POINTS, 5), "shape ~ age * site + sex", other, ss_type=3)
    assert_allclose(first.table, second.table, 1e-4)
    assert_allclose(np.square(second.residuals).sum(), first.table.loc["Residuals", "ss"], 1e-8)


def test_the_table_says_what_each_term_was_taken_for():
    result = procrustes_anova(POINTS, "family + sqrt(size) * sex + poly(age, 2)", TABLE)
    assert list(result.table) == ["df", "ss", "r2", "f", "z", "p"]
    assert result.table["df"].tolist() == [1, 1, 1, 2, 1, 17, 23]
    assert result.kinds["family"] == "covariate"
    assert "covariate × 2 groups" in str(result)
    groups = procrustes_anova(POINTS, "C(family)", TABLE)
    assert groups.kinds == {"C(family)": "4 groups"}
    assert list(groups.coefficients) == ["Intercept", "C(family)[1]", "C(family)[2]", "C(family)[3]"]
    assert_allclose(groups.fitted[0], groups.shapes[::4].mean(0), atol=1e-12)


def test_results_are_seeded():
    first, again, other = (procrustes_anova(POINTS, "sex", TABLE, rng=seed) for seed in (0, 0, 1))
    assert first.table.equals(again.table)
    assert not first.table.equals(other.table)


def test_nested_groups_lone_specimens_and_unused_levels():
    table = TABLE.assign(
        pond=TABLE["site"] + TABLE["sex"],
        lone=pd.Categorical(["x"] + ["y"] * 23, ["w", "x", "y"]),
        wet=TABLE["age"] > 4,
    )
    for formula, ss_type in ("site / pond", 1), ("site / pond", 2), ("site + pond", 1):
        assert procrustes_anova(POINTS, formula, table, ss_type=ss_type).table["df"].tolist() == [
            2,
            3,
            18,
            23,
        ]
    assert procrustes_anova(POINTS, "lone + wet", table, ss_type=3).table["df"].tolist() == [1, 1, 21, 23]


def test_plain_variables_give_the_classical_f():
    from scipy.stats import f_oneway

    result = procrustes_anova(TABLE["age"], "site", TABLE)
    expected = f_oneway(*(group for _, group in TABLE.groupby("site")["age"]))
    assert_allclose(result.table["f"].iloc[0], expected.statistic)
    assert_same_p(result.table["p"].iloc[0], expected.pvalue)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("site + twin", {}, "twin is confounded with site"),
        ("site * gappy", {"ss_type": 3}, "confounded.*ss_type=1"),
        ("Sex", {}, "no column 'Sex'; it has 'sex'"),
        ("weight", {}, "'weight' is missing for specimen 3, 5"),
        ("log(age - 100)", {}, "not a finite number"),
        ("log(sex)", {}, "cannot evaluate"),
        ("same", {}, "same for all"),
        ("id", {}, "nothing is left"),
        ("sloppy", {}, "both 'F' and 'f'"),
        ("length", {}, "correct '7mm'"),
        ("sex +* site", {}, "cannot read"),
        ("age ~ sex", {}, "always the shape"),
        ("sex | site", {}, "several parts"),
        ("sex - 1", {}, "intercept"),
        ("1", {}, "no term"),
        ("sex", {"ss_type": 4}, "ss_type must be"),
        ("sex", {"n_resamples": 0}, "n_resamples"),
        ("sex", {"covariance": np.eye(5)}, "24 × 24"),
        ("sex", {"covariance": np.tri(24)}, "symmetric"),
        ("sex", {"covariance": 1 - np.eye(24)}, "positive definite"),
    ],
)
def test_bad_designs_say_what_to_change(formula, options, message):
    table = TABLE.assign(
        twin=TABLE["site"] + "2",
        gappy=np.where(TABLE["site"] == "a", "f", TABLE["sex"]),
        weight=TABLE["age"].mask(TABLE.index.isin([3, 5])),
        same="x",
        id=[f"s{row}" for row in range(24)],
        sloppy=["F", *TABLE["sex"][1:]],
        length=["7mm", *map(str, range(23))],
    )
    with pytest.raises(InputError, match=message):
        procrustes_anova(POINTS, formula, table, **options)


def test_bad_landmarks_are_named():
    points = POINTS.copy()
    points[4, :, 0] *= -1
    with pytest.warns(UserWarning, match="'s04' fits much better when mirrored"):
        procrustes_anova(named(points, sex=list(TABLE["sex"])), "sex")
    points[2, 1] = np.nan
    with pytest.raises(InputError, match=r"'s02'.*estimate_missing"):
        procrustes_anova(named(points), "size")
    with pytest.raises(InputError, match="do not differ"):
        procrustes_anova(posed(specimens(noise=0)), "size")


def test_sizes_must_mean_something():
    with pytest.raises(InputError, match="'s00' has no SCALE"):
        procrustes_anova(replace(named(POINTS), scales=np.r_[np.nan, np.ones(23)]), "size")
    centred = POINTS - POINTS.mean(1, keepdims=True)
    with pytest.raises(InputError, match="one size"):
        procrustes_anova(centred / np.linalg.norm(centred, axis=(1, 2), keepdims=True), "log(size)")
    with pytest.warns(UserWarning, match="rename"):
        procrustes_anova(POINTS, "size", {"size": TABLE["age"]})


@pytest.mark.parametrize("package", ["pandas", "formulaic"])
def test_the_extra_is_named(monkeypatch, package):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(InputError, match=rf"needs {package}.*\[morphometrics\]"):
        procrustes_anova(POINTS, "size")
