"""How often each morphometric test rejects at 5% on synthetic data for which its null hypothesis holds.

Run ``python -m benchmarks.calibration [DATA_SETS]``. Each data set has 30 specimens of 8 landmarks in 2D,
with unequal and correlated noise, in unequal groups. Effects that a test must see past are real and large.
The exit status is 1 if a rate is outside the binomial interval that all rates together keep 95% of the time.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from scipy.stats import binom

from geo_skeleton import morphometrics as gm

_FACE = np.array([[-1, 1], [1, 1], [-1.5, 0], [1.5, 0], [-0.7, -1], [0.7, -1], [0, 1.6], [0, -1.5]])
_PAIRS = [(0, 1), (2, 3), (4, 5)]


def _true_nulls(seed: int, **options: int) -> Iterator[tuple[str, float]]:
    rng, n = np.random.default_rng(seed), 30
    mixing = rng.normal(0, 0.02, (16, 16)) / np.sqrt(np.arange(1, 17))[:, None]
    size = rng.lognormal(0, 0.3, n)
    table = {"sex": list("ffm") * 10, "site": list("a" * 6 + "b" * 9 + "c" * 15)}
    third = np.array(table["site"]) == "c"

    def noise(count: int = n) -> np.ndarray:
        return (rng.normal(size=(count, 16)) @ mixing).reshape(count, 8, 2)

    def effect(values: np.ndarray) -> np.ndarray:
        return np.multiply.outer(values, rng.normal(0, 0.08, (8, 2)))

    def specimens(deviations: np.ndarray) -> np.ndarray:
        shapes = _FACE + deviations
        shapes -= shapes.mean(1, keepdims=True)
        return shapes * (size / np.linalg.norm(shapes, axis=(1, 2)))[:, None, None]

    grown = specimens(noise() + effect(np.log(size)) + effect(third))
    fit = gm.procrustes_anova(grown, "log(size) + site * sex", table, **options)
    yield "ANOVA, type I", fit.table.loc["sex", "p"]
    yield "ANOVA, interaction", fit.table.loc["site:sex", "p"]
    for ss_type in 2, 3:
        result = gm.procrustes_anova(grown, "log(size) + sex * site", table, ss_type=ss_type, **options)
        yield f"ANOVA, type {'I' * ss_type}", result.table.loc["sex", "p"]
    yield "Pairwise means", gm.pairwise(fit, "site", **options).table.loc[("a", "b"), "p"]
    lines = gm.allometry(grown, "site", table, **options)
    yield "Allometry, equal slopes", lines.table.loc["log(size):group", "p"]
    yield (
        "Pairwise slopes",
        gm.pairwise(lines.anova, "group", slopes="log(size)", **options).table["p"].iloc[0],
    )

    clades = sum(np.equal.outer(*[np.arange(n) // width] * 2) for width in (1, 2, 5, 15))
    root = np.linalg.cholesky(clades)
    related, trait = specimens(np.tensordot(root, noise(), 1) / 2), {"x": root @ rng.normal(size=n)}
    yield (
        "ANOVA with a covariance",
        gm.procrustes_anova(related, "x", trait, covariance=clades, **options).table["p"].iloc[0],
    )

    plain = specimens(noise())
    yield "Allometry", gm.allometry(plain, **options).table["p"].iloc[0]
    yield "Canonical variates", gm.canonical_variates(plain, "site", table, **options).p
    yield "PLS", gm.two_block_pls(plain, specimens(noise()), **options).p
    steadier = specimens(noise() * np.where(third, 0.5, 1)[:, None, None] + effect(np.arange(n) < 6))
    yield "Disparity", gm.disparity(steadier, "site", table, **options).pairs.loc[("a", "b"), "p"]

    # Ten individuals, whose two sides are digitised twice. Each row has its own null hypothesis.
    who, side = np.repeat(np.arange(10), 4), np.tile([0, 0, 1, 1], 10)
    own, uneven, biased = 3 * noise(10)[who], 2 * noise(20)[2 * who + side], effect(side)
    for term, rest in (
        ("individual", uneven + biased),
        ("side", own + uneven),
        ("individual:side", own + biased),
    ):
        result = gm.bilateral_symmetry(_FACE + rest + noise(40), who, sides=side, **options)
        yield f"Matching symmetry, {term}", result.table.loc[term, "p"]
    who = np.repeat(np.arange(20), 2)
    own, biased = 2 * noise(20), effect(np.ones(40))
    symmetric = own + own[:, [1, 0, 3, 2, 5, 4, 6, 7]] * [-1, 1]
    even = rng.normal(0, 0.03, (40, 8, 2))
    for term, rest in (
        ("individual", rng.normal(0, 0.05, (20, 8, 2))[who] + biased + even),
        ("side", own[who] + noise(40)),
        ("individual:side", symmetric[who] + biased + noise(40)),
    ):
        result = gm.bilateral_symmetry(_FACE + rest, who, pairs=_PAIRS, **options)
        yield f"Object symmetry, {term}", result.table.loc[term, "p"]


def p_values(count: int, **options: int) -> dict[str, np.ndarray]:
    """Each test's p-values on ``count`` data sets."""
    found = defaultdict(list)
    for seed in range(1, count + 1):
        for name, p in _true_nulls(seed, **options):
            found[name].append(p)
    return {name: np.array(values) for name, values in found.items()}


def joint_pls(count: int, n: int) -> float:
    """The rate for two halves of one superimposition, which is not meant to be 5%."""
    samples = _FACE + np.random.default_rng(0).normal(0, 0.05, (count, n, 8, 2))
    return float(np.mean([gm.two_block_pls(x[:, :4], x[:, 4:], joint=True).p <= 0.05 for x in samples]))


def main() -> int:
    count = int(sys.argv[1]) if sys.argv[1:] else 1000
    rejections = {name: int((p <= 0.05).sum()) for name, p in p_values(count).items()}
    low, high = binom.interval(1 - 0.05 / len(rejections), count, 0.05)
    for name, rejected in rejections.items():
        print(f"{name:36} {rejected / count:6.1%}{'' if low <= rejected <= high else '  outside'}")
    print(f"The interval is {low / count:.1%} to {high / count:.1%}")
    for n in 40, 100:
        print(f"PLS with joint=True, {n} specimens: {joint_pls(count // 5, n):.0%} of {count // 5}")
    return int(not all(low <= rejected <= high for rejected in rejections.values()))


if __name__ == "__main__":
    raise SystemExit(main())
