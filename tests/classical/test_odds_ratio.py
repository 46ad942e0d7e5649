"""The conditional odds ratio, beside SciPy's."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats.contingency import odds_ratio

from glmpy import fisher_test


@settings(max_examples=40)
@given(
    st.lists(st.integers(0, 30), min_size=4, max_size=4).filter(any), st.sampled_from(["two.sided", "less", "greater"])
)
def test_the_estimate_and_its_limits(cells, side):
    table = np.reshape(cells, (2, 2))
    found, other = fisher_test(table, alternative=side), odds_ratio(table)
    limits = other.confidence_interval(0.95, side.replace(".", "-"))
    assert_allclose([found.estimates["odds ratio"], *found.conf_int], [other.statistic, *limits], rtol=1e-8)


def test_large_counts_give_woolfs_interval():
    table = np.array([[130_000, 120_000], [121_000, 129_000]])
    centre, error = np.log(130 * 129 / (120 * 121)), np.sqrt((1 / table).sum())
    assert_allclose(fisher_test(table).conf_int, np.exp(centre + 1.959964 * error * np.array([-1, 1])), rtol=1e-4)
