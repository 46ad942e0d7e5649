import pytest
from numpy.testing import assert_allclose

from glmpy import GlmpyError, GlmpyWarning, lm, predict


def test_prediction(d):
    fit = lm("y ~ as.numeric(o) + factor(k) + I(g == 'east')", d)
    assert_allclose(predict(fit, {"o": d.o[1], "k": d.k[1], "g": d.g[1]}), fit.fitted[:1])
    assert_allclose(predict(fit, d.loc[1]), fit.fitted[:1])
    assert predict(fit, {"o": [None, "low"], "k": 1, "g": "unseen"}).isna().tolist() == [True, False]
    assert predict(fit, d[:0]).empty
    for new, message in (
        ({"o": "top", "k": 1}, "'top'"),
        ({"o": "low", "k": 9}, "'9'"),
        ({"O": "low", "k": 1}, "no column 'o'"),
    ):
        with pytest.raises(GlmpyError, match=message):
            predict(fit, new | {"g": "east"})
    with pytest.raises(GlmpyError, match="numeric in the fit"):
        predict(lm("y ~ x", d), {"x": "3"})
    with pytest.raises(GlmpyError, match="offset"):
        predict(lm("y ~ x", d, offset=d.z), d)


def test_rows_that_a_deficient_fit_cannot_estimate(d):
    fit = lm("y ~ x + twice", d.assign(twice=2e9 * d.x))
    with pytest.warns(GlmpyWarning, match="cannot estimate 1 row"):
        assert predict(fit, {"x": [50, 1], "twice": [1e11, 2.001e9]}).isna().tolist() == [False, True]
