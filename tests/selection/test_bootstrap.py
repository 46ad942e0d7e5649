import numpy as np
import pytest
from numpy.testing import assert_allclose

import glmpy
from glmpy import boot, boot_ci, glm, lm, set_seed


@pytest.mark.parametrize("copies", [1, 30])  # with enough rows, resamples advance as a batch
def test_a_fit_resamples_as_its_call_would(d, copies, monkeypatch):
    monkeypatch.setattr("glmpy.engine.rows.BLOCK_ROWS", 500)
    d = d.loc[d.index.repeat(copies)]
    formula = "cbind(r, m - r) ~ x + h + offset(z / 5)"
    set_seed(1)
    quick = boot(glm(formula, d, "binomial"), R=20)
    set_seed(1)
    slow = boot(d, lambda d, i: glm(formula, d, "binomial", subset=i, epsilon=1e-12).coef, 20)
    assert_allclose(quick.t, slow.t, rtol=1e-5, atol=1e-6)


def test_a_resample_without_the_reference_level_has_no_estimate(d):
    d.loc[1, "h"] = "a"
    set_seed(1)
    result = boot(lm("y ~ h + x", d), R=30)
    assert (result.t["hu"].isna() == ~(result.positions == 0).any(axis=1)).all()
    assert result.t["x"].notna().all()


def test_bca_with_few_resamples_uses_the_jackknife():
    set_seed(1)
    x = np.exp(glmpy.rnorm(500))
    result, centred = boot(x, lambda x, i: x[i].mean(), 399), x - x.mean()
    t, a = result.t[0], (centred**3).sum() / (6 * (centred**2).sum() ** 1.5)
    z = (bias := glmpy.qnorm((t < x.mean()).mean())) + glmpy.qnorm([0.05, 0.95])
    want = np.quantile(t, glmpy.pnorm(bias + z / (1 - a * z)), method="weibull")
    assert_allclose(boot_ci(result, 0.9, "bca").iloc[0], want, rtol=1e-3)
