"""A small run of ``benchmarks.calibration``."""

from scipy.stats import binom

from benchmarks.calibration import p_values

from . import studies  # noqa: F401  (skips without the extra)


def test_p_values_are_uniform_under_the_null():
    count = 60
    for name, p in p_values(count, n_resamples=99).items():
        for level in 0.05, 0.5:
            low, high = binom.interval(0.999, count, level)
            assert low <= (p <= level).sum() <= high, (name, level)
