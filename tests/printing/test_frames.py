import numpy as np
import pandas as pd
import pytest

from glmpy import GlmpyError, confint, lm, predict, summary


def test_a_dollar_stays_text_in_a_notebook(d):
    limits = confint(lm("d$y ~ d$x + d$z"))
    for table in (limits, limits.assign(remark="<b>")):
        assert "tex2jax_ignore" in table._repr_html_()
        assert "<b>" not in table._repr_html_()


def test_derived_results_work_as_pandas_objects(d):
    fit = lm("y ~ x + z", d)
    assert fit.coef.reset_index(drop=True)[1] == fit.coef["x"]
    assert "dtype" in repr(fit.coef > 0)
    assert pd.concat([fit.coef, confint(fit)], axis=1).shape == (3, 3)
    assert np.exp(summary(fit).coefficients).T.describe().shape == (8, 3)
    assert fit.coefficients.equals(fit.coef)


def test_an_ambiguous_keyword_lists_its_meanings(d):
    with pytest.raises(GlmpyError, match="could mean any of 'terms', 'threshold', 'type'"):
        predict(lm("y ~ x", d), t="terms")
