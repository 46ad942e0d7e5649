import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import glmpy
from glmpy import AIC, GlmpyError, add1, anova, confint, drop1, glm, lm, predict, summary, update


def test_refits_keep_weights_offset_subset_and_totals(d):
    options = {"weights": d.k, "offset": "z / 4", "subset": "x > 1.5"}
    full, small = (glm(f"cbind(r, m - r) ~ {right}", d, "binomial", **options) for right in ("x + g", "x"))
    change = small.deviance - full.deviance
    found = drop1(full, test="LRT").loc["g", "LRT"], add1(small, "~ . + g", test="LRT").loc["g", "LRT"]
    assert_allclose([*found, anova(full).loc["g", "Deviance"], full.Anova().loc["g", "LR Chisq"]], change, rtol=1e-6)
    assert update(full, ". ~ . - g").coef.equals(small.coef)


def test_rao_with_an_offset_is_the_same_from_either_side(d):
    small, full = (glm(f"n ~ {right} + offset(log(w))", d, "poisson") for right in ("x", "x + l"))
    want = anova(small, full, test="Rao").loc["2", "Rao"]
    found = add1(small, "~ . + l", test="Rao").loc["l", "Rao score"], full.Anova(test="Rao").loc["l", "Rao"]
    assert_allclose(found, want)


def test_fits_of_different_rows_are_not_compared(d):
    fit = lm("y ~ x", d)
    for verb in (anova, AIC):
        with pytest.raises(GlmpyError, match=r"different rows \(48, 45\), since missing"):
            verb(fit, lm("y ~ x + gap", d))
        with pytest.raises(GlmpyError, match="different rows"):
            verb(update(fit, subset=range(40)), update(fit, subset=range(1, 41)))
    for other in (lm("log(y) ~ x", d), lm("y ~ x", d, weights="w")):
        with pytest.raises(GlmpyError, match="weights or response"):
            anova(fit, other)


@pytest.mark.parametrize(
    "family", [glmpy.poisson(), glmpy.poisson("identity"), glmpy.quasi("log", "constant")], ids=repr
)
def test_profile_limits_raise_the_deviance_by_the_quantile(d, family):
    fit = glm("n ~ x + z", d, family)
    for limit in confint(fit, "z", level=0.9).iloc[0]:
        held = glm("n ~ x", d, family, offset=limit * d.z)
        assert_allclose((held.deviance - fit.deviance) / fit.dispersion, glmpy.qchisq(0.9, 1), rtol=1e-4)


def test_intervals_of_a_glm_are_built_on_the_link_scale(d):
    for fit, reach in ((glm("b ~ x", d, "binomial"), 1.959964), (glm("y ~ x", d, "Gamma"), glmpy.qt(0.975, 46))):
        link = predict(fit, d, se_fit=True)
        ends = fit.family.link.inverse(np.array([link.fit - reach * link.se_fit, link.fit + reach * link.se_fit]))
        assert_allclose(
            predict(fit, d, "response", interval="conf")[["lwr", "upr"]].T, np.sort(ends, axis=0), rtol=1e-6
        )


def test_a_summary_with_another_covariance(d):
    fit = lm("y ~ x", d)
    robust = summary(fit, vcov=glmpy.vcovHC)
    assert_allclose(robust.coefficients, glmpy.coeftest(fit, fit.vcovHC()))
    assert_allclose(robust.fstatistic["value"], robust.coefficients["t value"]["x"] ** 2)


def test_a_table_stays_a_data_frame(d):
    table = anova(lm("y ~ x + g", d))
    assert isinstance(table, pd.DataFrame)
    assert type(table[["Df"]]) is pd.DataFrame


def test_augment_keeps_rows_together(d):
    fit = lm("y ~ gap", d, na_action="exclude", subset="k > 1")
    table = fit.augment(d, se_fit=True)
    assert table.index.equals(d.index[d.k > 1])
    assert_allclose(table.y.where(table.gap.notna()), table._fitted + table._resid)
    assert_allclose(fit.augment(newdata=d, interval="pred")._lower, predict(fit, d, interval="pred").lwr)


def test_diagnostics_of_many_rows_stay_small():
    rng = np.random.default_rng(0)
    fit = lm("y ~ x", {"x": rng.normal(size=100_000), "y": rng.normal(size=100_000)})
    tracemalloc.start()
    assert_allclose(fit.hatvalues().sum(), 2)
    assert fit.dfbetas().shape == (100_000, 2)
    assert tracemalloc.get_traced_memory()[1] < 30e6
    tracemalloc.stop()
    assert len(fit.plot().axes[0].images) == 1  # a density, not 100,000 markers
    with pytest.raises(GlmpyError, match="hatvalues"):
        fit.hat_matrix()
