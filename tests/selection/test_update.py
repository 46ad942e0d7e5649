import pytest
from numpy.testing import assert_allclose

from glmpy import GlmpyError, GlmpyWarning, add1, drop1, glm, lm, update


def test_only_update_regains_rows(d):
    fit = lm("y ~ x + gap", d)
    assert update(fit, "~ . - gap").nobs() == 48
    assert_allclose(drop1(fit).loc["gap", "RSS"], lm("y ~ x", d.dropna()).deviance)
    with pytest.warns(GlmpyWarning, match="45 of 48"):
        assert_allclose(add1(lm("y ~ x", d), "~ . + gap")["RSS"], drop1(fit)["RSS"][["gap", "<none>"]])


def test_update_changes_any_argument(d):
    fit = glm("n ~ .", d[["n", "x", "w"]], "poisson", weights="w")
    assert update(fit, weights=None, family="quasipoisson").se.equals(glm("n ~ x + w", d, "quasipoisson").se)
    assert update(fit, "sqrt(.) ~ x", data=d[:20], family="gaussian").coef.equals(
        lm("sqrt(n) ~ x", d[:20], weights="w").coef
    )
    with pytest.raises(GlmpyError, match="Did you mean 'weights'"):
        update(fit, wieghts="w")
