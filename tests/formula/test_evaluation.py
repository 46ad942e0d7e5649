import functools
import os

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from glmpy import GlmpyError, GlmpyWarning, glm, lm, predict, update
from glmpy.formula.labels import in_order
from tests.oracle.compare import mixed


def test_python_spellings_mean_the_same(d):
    python = lm("y ~ np.log(x) + I(z**2) + C(k) + C(g, Treatment(reference='east'))", d)
    assert_allclose(python.coef, lm("y ~ log(x) + I(z^2) + factor(k) + relevel(g, 'east')", d).coef)


def test_a_count_is_learnt_like_a_mean(d):
    fit = lm("y ~ I(x - sum(x) / length(x))", d)
    assert_allclose(fit.coef, lm("y ~ I(x - mean(x))", d).coef)
    assert_allclose(predict(fit, d[:2]), fit.fitted[:2])


def test_names_come_from_the_data_then_the_scope(d):
    x, degree, X, y = "ignored", 2, d[["x", "z"]].to_numpy(), d.b.to_numpy()
    assert list(lm("y ~ poly(x, degree)", d).coef.index[1:]) == ["poly(x, degree)1", "poly(x, degree)2"]
    fit = glm("y ~ X", family="binomial")
    assert_allclose(fit.coef, glm("b ~ x + z", d, "binomial").coef)
    assert_allclose(predict(fit, X[:3]), fit.linear_predictors[:3])
    assert [lm("y ~ poly(x, i)", env={"x": X[:, 0], "y": y, "i": i}).rank for i in (1, 3)] == [2, 4]


def test_a_shuffled_series_is_matched_by_label(d):
    other = d.x.sort_values()
    assert_allclose(lm("y ~ other", d).coef, lm("y ~ x", d).coef)


def test_a_dollar_predicts_from_the_new_table(d):
    assert_allclose(predict(lm("d$y ~ d$x"), {"x": [1, 2]}), predict(lm("y ~ x", d), {"x": [1, 2]}))


def test_a_dot_leaves_out_only_the_columns_of_the_response(d):
    few = d[["h", "y", "x"]].rename(columns={"x": "u"})
    assert glm("I(h == 'u') ~ .", few, "binomial").formula == 'I(h == "u") ~ y + u'
    assert lm("few$y ~ .", few).formula == "few$y ~ h + u"


def test_own_functions(d):
    env = {"hinge": lambda v, at: np.maximum(v - at, 0), "spread": np.ptp, "centre": lambda v: v - v.mean()}
    fit = lm("y ~ hinge(x, at = 3) + I(z / spread(z))", d, env=env)
    assert_allclose(predict(fit, d[:1]), lm("y ~ pmax(x - 3, 0) + z", d).fitted[:1])
    centred = lm("y ~ centre(x)", d, env=env)
    assert_allclose(predict(centred, d), centred.fitted)
    with pytest.raises(GlmpyError, match="looks across rows"):
        predict(centred, d[:5])


def test_an_own_function_cannot_edit_the_data(d):
    def wipe(v):
        kept = v.copy()
        v[:] = 0
        return kept

    assert_allclose(lm("y ~ wipe(x) + I(x^2)", d).coef, lm("y ~ x + I(x^2)", mixed()).coef)
    assert d.equals(mixed())


@pytest.mark.parametrize(
    "term",
    [
        "eval('1')",
        "open('f')",
        "__import__('os')",
        "os.getcwd()",
        "os$sep",
        "np.load('f')",
        "np.log.__class__(x)",
        "alias('1')",
        "wrapped('1')",
        "expand('~')",
        "table_eval('1')",
        "base::eval(x)",
        "log$at",
    ],
)
def test_python_is_out_of_reach(d, term):
    env = {
        "os": os,
        "alias": eval,
        "wrapped": functools.partial(eval),
        "expand": os.path.expanduser,
        "table_eval": pd.eval,
    }
    with pytest.raises(GlmpyError, match="not a function|not one of NumPy's|not a column"):
        lm(f"y ~ {term}", d, env=env)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ x +* z", r"character 8\.\n  y ~ x \+\* z\n {9}\^"),
        ("y ~ my var", "backticks"),
        ("y ~ 'x", "never closed"),
        ("y ~ fimr", "Did you mean 'firm'"),
        ("y ~ lgo(x)", "Did you mean 'log'"),
        ("y + x", "exactly one ~"),
        ("~ x", "needs a response"),
        ("y ~ x + 2", "inside I"),
        ("y ~ x^0.5", r"use I\(x\^0.5\)"),
        ("y ~ x + (1 | g)", "random effect"),
        ("y ~ log(s)", "text with values such as 'fig'|'apple'|'Banana'|'Eclair'"),
        ("y ~ I(s > 3)", "as.numeric"),
        ("y ~ I(gap - mean(gap))", "na.rm"),
        ("y ~ poly(k, 4)", "too few distinct"),
        ("y ~ poly(x, degre = 2, bad = 1)", "'bad'"),
        ("y ~ relevel(g, 'south')", "'south' is not a level"),
        ("y ~ I(x + 1:5)", "different lengths"),
        ("y ~ I(1 / (k - 1))", "infinite"),
        ("y ~ I(x * 1e-200)", "Rescale"),
        ("I(y * 1e200) ~ x", "Rescale"),
        ("(cbind(l, b) | z > 0) ~ x", "one response at a time"),
        ("y ~ cbind(x, NULL)", "NULL"),
        ("cbind(y, z) ~ x", "one response at a time"),
        ("y ~ " + "(" * 60 + "x" + ")" * 60, "nested more than 50"),
        ("y ~ " + "x + " * 60_000 + "x", "characters; the limit"),
        ("y ~ I(x %in% 1:1e12)", "sequence"),
    ],
    ids=lambda text: text[:30],
)
def test_errors_name_the_cause(d, formula, message):
    with pytest.raises(GlmpyError, match=message):
        lm(formula, d)


def test_huge_designs_are_refused():
    rng = np.random.default_rng(0)
    wide = pd.DataFrame(rng.normal(size=(50, 41))).add_prefix("v")
    with pytest.raises(GlmpyError, match="more than 10,000 terms"):
        lm("v0 ~ .^20", wide)
    for rows in (1000, 100_000):
        ids = {"y": rng.normal(size=rows), "id": np.arange(rows), "key": [f"k{i}" for i in range(rows)]}
        for term in ("factor(id)", "key"):
            with pytest.raises(GlmpyError, match="ID column"):
                lm(f"y ~ {term}", ids)
        assert lm("y ~ . - key", ids).rank == 2
    with pytest.raises(GlmpyError, match="more than 10,000 columns"):
        lm("y ~ factor(id %% 900) * factor(id %% 901)", ids)


def test_nan_from_a_function_warns_and_drops_the_row(d):
    with pytest.warns(GlmpyWarning, match=r"NaNs produced in log\(z\)"):
        assert lm("y ~ log(z)", d).nobs() == (d.z > 0).sum()


def test_levels_sort_as_in_english():
    levels = ["_a", "10", "9", "a b", "ab", "apple", "Apple", "Banana", "Éclair", "fig"]
    assert in_order(sorted(levels)) == levels


def test_a_contrast_matrix(d):
    steps = pd.DataFrame([[0, 0], [1, 0], [1, 1]], columns=["up1", "up2"])
    fit = lm("y ~ o", d, contrasts={"o": steps})
    assert_allclose(fit.coef[["oup1", "oup2"]], np.diff(d.groupby("o").y.mean()))
    assert update(fit, "~ x").rank == 2
