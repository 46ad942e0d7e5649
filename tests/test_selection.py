"""Stepwise search, resampling and random numbers, beyond what is recorded from R."""

import io
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import glmpy
from glmpy import GlmpyError, GlmpyWarning, boot, boot_ci, cv_glm, cv_ridge, glm, lm, ridge, sample, set_seed, step
from glmpy.classical.stream import Stream


@given(st.integers(1, 300), st.floats(0, 1), st.integers(0, 99))
def test_sampling_without_replacement_is_the_urn(n, share, seed):
    slow, urn, want = Stream(seed), list(range(n)), []
    for _ in range(int(n * share)):
        place = slow.with_replacement(len(urn), 1)[0]
        want.append(urn[place])
        urn[place] = urn[-1]
        urn.pop()
    quick = Stream(seed)
    assert quick.without_replacement(n, len(want)).tolist() == want
    assert quick.uniform(1) == slow.uniform(1)


def test_numpy_is_left_alone():
    before = np.random.get_state()[1].copy()
    set_seed(1), glmpy.rnorm(5), sample(9)
    assert (np.random.get_state()[1] == before).all()


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: glmpy.rbinom(1, 100, 0.5), "below 30"),
        (lambda: sample(300, 1, True, np.ones(300)), "up to 200"),
        (lambda: sample(3, 4), "replace=True"),
        (lambda: glmpy.rnorm(1, sd=-1), "negative"),
        (lambda: set_seed(2**31), "whole number"),
    ],
)
def test_other_streams_are_refused(draw, message):
    with pytest.raises(GlmpyError, match=message):
        draw()


def test_step_keeps_to_one_set_of_rows(d):
    with pytest.warns(GlmpyWarning, match="45 of 48"):
        forward = step(lm("y ~ 1", d), "~ x + z + gap", trace=0)
    backward = step(lm("y ~ x + z + gap", d), trace=0, k=9)
    for best in (forward, backward):
        assert best.coef.equals(lm(best.formula, d.dropna()).coef)
    assert backward.path["Step"].tolist() == ["", "- gap"]


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x + g", {"weights": "k - 1"}),
        ("y ~ bs(x, df = 4) + gap", {"subset": "k > 1"}),
        ("n ~ poly(x, 2) + offset(log(w))", {"family": "poisson"}),
        ("n ~ I(x > median(x)) + scale(z)", {"family": "poisson", "penalty": ridge(9)}),
        ("b ~ x", {"family": "binomial", "method": "firth"}),
    ],
)
@pytest.mark.parametrize("K", [None, 3])
@pytest.mark.filterwarnings("ignore:In bs.*beyond the boundary knots")
def test_cross_validation_equals_refitting(d, formula, options, K):
    set_seed(1)
    fit = glm(formula, d, **options)
    found, raw, whole = cv_glm(d, fit, K=K), 0, 0
    rows = d.loc[found.folds.index]
    for _, out in found.folds.groupby(found.folds):
        errors = (fit.y - glm(formula, rows.drop(out.index), **options).predict(rows, "response")) ** 2
        raw, whole = raw + errors[out.index].sum() / len(rows), whole + errors.mean() * len(out) / len(rows)
    assert_allclose(found.delta, [raw, raw + (fit.residuals("response") ** 2).mean() - whole], rtol=1e-6)


@pytest.mark.parametrize("formula", ["y ~ h", "y ~ h + ns(x, 2)"])
def test_a_level_missing_from_a_fold_is_named(d, formula):
    d.loc[7, "h"] = "rare"
    with pytest.raises(GlmpyError, match="level 'rare'"):
        cv_glm(d, glm(formula, d))


def test_cv_ridge_is_cv_glm_on_a_grid(cars):
    set_seed(2)
    found = cv_ridge(cars, lm("mpg ~ .", cars), K=8)
    set_seed(2)
    assert_allclose(cv_glm(cars, found.fit, K=8).delta[0], found.errors["error"].min())
    assert found.errors.index[0] > found.lam > found.errors.index[-1]
    assert_allclose(found.path.loc[found.lam], found.fit.coef)
    assert len(glmpy.plot(found).axes[1].get_legend().get_texts()) == 8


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


@pytest.mark.parametrize("terminal", [True, False])
def test_a_bar_shows_only_on_a_terminal(d, monkeypatch, terminal):
    monkeypatch.setattr("glmpy.progress.DELAY", 0)
    monkeypatch.setattr(sys, "stderr", screen := io.StringIO())
    monkeypatch.setattr(screen, "isatty", lambda: terminal)
    boot(d, lambda d, i: len(i), 5)
    assert ("Bootstrap" in screen.getvalue()) == terminal
