"""Where R is wrong or silent, and what is refused."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from glmpy import (
    GlmpyError,
    TukeyHSD,
    aov,
    boxcox,
    bptest,
    chisq_test,
    cor_test,
    dwtest,
    fisher_test,
    glm,
    lm,
    logLik,
    prop_table,
    t_test,
    xtabs,
)


def test_pairs_are_matched_by_label(d):
    assert t_test(d.x, d.z[::-1], paired=True).p_value == t_test(d.x, d.z, paired=True).p_value
    assert cor_test(d.x, d.z[::-1]).estimate == cor_test(d.x, d.z).estimate


def test_a_weighted_fit_is_tested_on_its_weighted_residuals(d):
    fit = lm("y ~ x + z", d, weights="w")
    auxiliary = lm("I(w * resid(fit)^2) ~ x + z", d)
    assert_allclose(bptest(fit).statistic, len(d) * auxiliary.summary().r_squared)


@pytest.mark.parametrize("terms", ["x + g", "0 + x"])
def test_the_box_cox_profile_is_the_likelihood_of_direct_fits(d, terms):
    powers = np.array([-1, 0.3, 2])
    direct = [
        logLik(lm(f"I((y^{p} - 1) / {p}) ~ {terms}", d, weights="w")) + (p - 1) * np.log(d.y).sum() for p in powers
    ]
    assert_allclose(np.diff(boxcox(lm(f"y ~ {terms}", d, weights="w"), powers, plotit=False).y), np.diff(direct))


def test_a_tiny_durbin_watson_p_value_is_not_noise():
    walks = [{"y": np.cumsum(np.random.default_rng(0).normal(size=n))} for n in (40, 60, 99)]
    p = [dwtest("y ~ 1", walk).p_value for walk in walks]
    assert 0 < p[2] < p[1] < p[0] < 1e-8


def test_tables_stay_pandas_objects(d):
    table = xtabs("~ k + g", d)
    assert table.loc[2, "east"] == ((d.k == 2) & (d.g == "east")).sum()
    assert prop_table(table, "k").equals(prop_table(table, 1))
    assert xtabs("Freq ~ k + g", table.as_data_frame()).equals(table)
    assert xtabs("~ k + g + h", d).reset_index().columns.tolist() == ["k", "g", "h", "Freq"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: t_test("y ~ g", d), "needs two groups"),
        (lambda d: t_test("y ~ h", d, paired=True), "needs two columns"),
        (lambda d: t_test([1, 1, 1]), "constant"),
        (lambda d: chisq_test([3, 4], p=[0.5, 0.6]), "rescale_p"),
        (lambda d: chisq_test([[3, 0], [4, 0]]), "only zeros"),
        (lambda d: chisq_test(d.g, d.h, simulate_p_value=True), "simulate_p_value"),
        (lambda d: fisher_test(np.full((6, 6), 300)), "too large"),
        (lambda d: prop_table(xtabs("~ g + h", d), 0), "counts from 1"),
        (lambda d: bptest(glm("b ~ x", d, "binomial")), "needs a linear model"),
        (lambda d: boxcox(lm("z ~ x", d)), "z is positive"),
        (lambda d: TukeyHSD(aov("y ~ k", d)), "terms of factors"),
    ],
)
def test_refusals(d, call, message):
    with pytest.raises(GlmpyError, match=message):
        call(d)
