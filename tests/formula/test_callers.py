"""A name in a formula means what it would mean in the Python code around it."""

import pytest
from numpy.testing import assert_allclose

from glmpy import GlmpyError, boot, lm, set_seed

power = 5  # must lose to an enclosing function's


def test_an_enclosing_functions_variable_beats_a_global(d):
    def study(power):
        slopes = d.groupby("h")[["x", "y"]].apply(lambda part: lm("y ~ I(x^power)", part).coef.iloc[1])
        return slopes["u"], boot(d, lambda d, rows: lm("y ~ I(x^power)", d.iloc[rows]).coef, 2).t0.iloc[1]

    set_seed(1)
    assert_allclose(study(2), [lm("y ~ I(x^2)", rows).coef.iloc[1] for rows in (d[d.h == "u"], d)])


def test_one_that_is_gone_is_refused(d):
    def make(power):
        return lambda: lm("y ~ I(x^power)", d)

    with pytest.raises(GlmpyError, match="env="):
        make(2)()
