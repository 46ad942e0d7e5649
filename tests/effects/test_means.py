import numpy as np
import pytest
from numpy.testing import assert_allclose

import glmpy
from glmpy import GlmpyError, TukeyHSD, contrast, deltaMethod, emmeans, linearHypothesis, lm, pairs, tidy


def test_means_do_not_depend_on_the_coding(d):
    usual, summed = lm("y ~ g * h + x", d), lm("y ~ g * h + x", d, contrasts={"g": "contr.sum"})
    assert_allclose(emmeans(usual, "~ g").iloc[:, 1:], emmeans(summed, "~ g").iloc[:, 1:])


def test_a_mean_over_an_empty_cell_is_missing(d):
    fit = lm("y ~ g * o", d[(d.g != "east") | (d.o != "mid")])
    assert emmeans(fit, "~ g")["emmean"].isna().tolist() == [False, True, False]
    assert emmeans(fit, "~ g * o")["emmean"].isna().sum() == 1


def test_pairs_of_one_factor_are_tukeys(d):
    fit = glmpy.aov("y ~ g", d)
    assert_allclose(pairs(emmeans(fit, "~ g"))["p.value"], TukeyHSD(fit)["g"]["p adj"])


def test_dunnetts_limit_is_that_of_his_table():
    table = {"g": np.repeat(list("abcd"), 6), "y": np.random.default_rng(0).normal(size=24)}
    found = glmpy.confint(contrast(emmeans(lm("y ~ g", table), "~ g"), "trt.vs.ctrl"))
    assert_allclose((found["upper.CL"] - found["estimate"]) / found["SE"], 2.54, atol=0.005)  # 3 treatments, 20 df


@pytest.mark.parametrize("name", ["(Intercept)", "poly(x, 2)1", "I(z^2)", "geast:hv", "ns(w, df = 2)2"])
def test_a_hypothesis_takes_names_as_they_print(d, name):
    fit = lm("y ~ poly(x, 2) + I(z^2) + g * h + ns(w, df = 2)", d)
    assert_allclose(linearHypothesis(fit, f"{name} = 0")["F"].iloc[1], (fit.coef[name] / fit.se[name]) ** 2)
    assert_allclose(deltaMethod(fit, f"2 * {name}")["SE"], 2 * fit.se[name])


@pytest.mark.parametrize(
    ("text", "message"),
    [("x * z = 0", "not linear"), ("xx = 0", "no coefficient 'xx'"), (["x", "2 x"], "follows from the others")],
)
def test_bad_hypotheses_are_refused(d, text, message):
    with pytest.raises(GlmpyError, match=message):
        linearHypothesis(lm("y ~ x + z", d), text)


def test_every_spelling_of_a_covariance_agrees_in_every_verb(d):
    fit = lm("y ~ x + g", d)
    for matrix, spellings in ((glmpy.vcovHC(fit), ["HC3", glmpy.vcovHC]), (glmpy.vcovCL(fit, "~ firm"), ["~ firm"])):
        error = np.sqrt(matrix.loc["x", "x"])
        for vcov in (matrix, *spellings):
            assert_allclose(tidy(fit, vcov=vcov)["std_error"].iloc[1], error)
            assert_allclose(np.ptp(glmpy.confint(fit, "x", vcov=vcov).to_numpy()) / 2, glmpy.qt(0.975, 44) * error)
            assert_allclose(glmpy.Anova(fit, vcov=vcov).loc["x", "F"], (fit.coef["x"] / error) ** 2)
            assert_allclose(glmpy.avg_slopes(fit, variables="x", vcov=vcov)["std_error"], error, rtol=1e-6)
            at_zero = glmpy.predict(fit, {"x": [0], "g": ["west"]}, se_fit=True, vcov=vcov)
            assert_allclose(at_zero["se_fit"], np.sqrt(matrix.iloc[0, 0]))


def test_tidy_takes_tables_and_tests(d):
    fit = lm("y ~ x + g", d)
    assert_allclose(tidy(glmpy.anova(fit))["p_value"], glmpy.anova(fit)["Pr(>F)"])
    assert_allclose(tidy(glmpy.coeftest(fit, "HC1"))["std_error"], tidy(fit, vcov="HC1")["std_error"])
    assert_allclose(tidy(glmpy.t_test(d.x))["p_value"], glmpy.t_test(d.x).p_value)
