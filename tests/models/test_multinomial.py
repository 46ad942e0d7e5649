import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import linprog

import glmpy
from glmpy import ConvergenceWarning, GlmpyError, SeparationWarning, glm, model_matrix, multinom, predict
from glmpy.cli import main


def simulate(seed, rows=150):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"x": rng.normal(size=rows), "g": rng.choice(list("uv"), rows), "w": rng.integers(0, 4, rows)})
    utilities = np.outer(table.x, [0, 1, -1, 0.5]) + rng.gumbel(size=(rows, 4))
    return table.assign(y=np.array(list("abcd"))[utilities.argmax(axis=1)])


@given(st.integers(0, 1000), st.integers(-8, 8), st.integers(-8, 8), st.sampled_from([0, 2000]))
def test_the_optimum_in_any_units(seed, power, weight_power, shift):
    table = simulate(seed, 400)
    plain = multinom("y ~ x + I(x^2) + g", table, weights="w")
    score = model_matrix(plain).T @ glmpy.residuals(plain).mul(table.w, axis=0)
    assert_allclose(score, 0, atol=1e-8)
    other = table.assign(x=(table.x + shift) * 10.0**power, w=table.w * 10.0**weight_power)
    fit = multinom("y ~ x + I(x^2) + g", other, weights="w")
    assert fit.converged
    assert_allclose(fit.fitted, plain.fitted, atol=1e-6)
    assert_allclose(fit.se["gv"] * 10 ** (weight_power / 2), plain.se["gv"], rtol=1e-5)


def test_counts_weights_and_repeated_rows_are_one_model():
    table = simulate(1).assign(x=lambda own: own.x.round())
    weighted = multinom("y ~ x + g", table, weights="w")
    repeated = table.loc[table.index.repeat(table.w)]
    counts = pd.crosstab([repeated.x, repeated.g], repeated.y).reset_index()
    for fit in (multinom("y ~ x + g", repeated), multinom("cbind(a, b, c, d) ~ x + g", counts)):
        assert_allclose(fit.coef, weighted.coef)
        assert_allclose(fit.vcov, weighted.vcov, rtol=1e-5)
        assert_allclose([fit.deviance, glmpy.BIC(fit)], [weighted.deviance, glmpy.BIC(weighted)])
        assert glmpy.confusion_matrix(fit).equals(glmpy.confusion_matrix(weighted))


@pytest.mark.parametrize("verb", ["vcovHC", "vcovCL", "confint_default", "fitted", "confusion_matrix"])
def test_two_classes_are_a_logistic_regression(d, verb):
    fits = multinom("h ~ x + g", d, offset="z"), glm("h ~ x + g", d, "binomial", offset="z", epsilon=1e-14)
    assert_allclose(*map(getattr(glmpy, verb), fits), rtol=1e-5)


def test_the_baseline_changes_no_prediction_or_its_error():
    table = simulate(2)
    first, second = (multinom(f"{y} ~ x * g", table) for y in ("y", "relevel(factor(y), 'c')"))
    bands = [predict(fit, table[:5], "probs", se_fit=True, interval="confidence") for fit in (first, second)]
    assert_allclose(bands[0], bands[1][bands[0].columns], rtol=1e-5)
    slopes = [glmpy.vcovHC(fit).loc[name, name] for fit, name in ((first, "c:x"), (second, "a:x"))]
    assert_allclose(*slopes, rtol=1e-5)


def test_aliased_columns():
    table = simulate(3).assign(twice=lambda own: 2 * own.x)
    fit = multinom("y ~ x + twice + g", table)
    assert fit.coef["twice"].isna().all()
    assert_allclose(fit.coef.drop(columns="twice"), multinom("y ~ x + g", table).coef)
    assert fit.rank == 9
    with pytest.warns(glmpy.GlmpyWarning, match="rank-deficient"):
        assert predict(fit, {"x": [1, 1], "twice": [2, 3], "g": "u"}).isna().tolist() == [False, True]


def can_run_off(X, codes, classes):
    """By linear programming: the parameters that some direction moves while it lowers no row's likelihood."""
    margins = [
        np.outer(np.eye(classes)[own] - np.eye(classes)[k], x)[1:].ravel()
        for x, own in zip(X, codes)
        for k in range(classes)
    ]
    objectives = np.eye(len(margins[0]))
    reach = [
        [linprog(sign * c, -np.array(margins), np.zeros(len(margins)), bounds=(-1, 1)).fun for sign in (1, -1)]
        for c in objectives
    ]
    return np.min(reach, axis=1) < -1e-7


@pytest.mark.filterwarnings("ignore::glmpy.SeparationWarning")
@pytest.mark.parametrize("seed", range(25))
def test_separation_agrees_with_linear_programming(seed):
    table = simulate(seed, 10 + seed)
    fit = multinom("y ~ x + g", table)
    codes, classes = pd.factorize(table.y, sort=True)
    expected = can_run_off(model_matrix(fit).to_numpy(), codes, len(classes))
    assert fit.vcov.index.isin(fit.separation.index).tolist() == expected.tolist()
    assert fit.converged == (not expected.any())


def test_separation_is_reported_as_for_logistic_regression():
    with pytest.warns(SeparationWarning, match="versicolor:Petal.Length to \\+Inf"):
        fit = multinom("Species ~ Petal.Length", glmpy.dataset("iris"))
    assert fit.se.isna().all(axis=None)
    assert "Note: The data are separated" in str(fit.summary())
    assert glmpy.prediction_error(fit, loss="zero_one") < 0.05


def test_one_empty_cell_among_many_rows():
    table = simulate(4, 100_000)
    table.loc[table.index[table.y != "d"][:6], "g"] = "rare"
    with pytest.warns(SeparationWarning):
        fit = multinom(
            "y ~ x + relevel(factor(g), 'u')",
            table.assign(y=table.y.mask(table.g == "rare", pd.Series(list("abc") * 9))),
        )
    assert fit.separation.to_dict() == {'d:relevel(factor(g), "u")rare': -1}


@pytest.mark.parametrize("outlier", [1e3, 1e6])
def test_an_outlier_is_not_separation(outlier):
    table = simulate(5)
    fit = multinom("y ~ x", pd.concat([table, pd.DataFrame({"x": [outlier], "y": "b"})]))
    assert_allclose(fit.coef, multinom("y ~ x", table).coef, rtol=1e-5)


def test_on_dask():
    table = simulate(6, 600).assign(y=lambda own: own.y.map({"a": 1, "b": 2, "c": 10, "d": 20})).sort_values("y")
    fit, lazy = (
        multinom("y ~ poly(x, 2) + g", own, weights="w") for own in (table, dd.from_pandas(table, 4, sort=False))
    )
    assert lazy.coef.index.tolist() == ["2", "10", "20"]
    for verb in (glmpy.coef, glmpy.vcovHC, glmpy.Anova, glmpy.glance):
        assert_allclose(verb(lazy), verb(fit), rtol=1e-6)
    assert predict(lazy).compute().equals(predict(fit))


def test_stopping_short_is_said():
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        assert multinom("y ~ x", simulate(7), maxit=1).se.isna().all(axis=None)


@pytest.mark.parametrize(
    ("fit", "message"),
    [
        (lambda d: glm("g ~ x", d, "multinomial"), "use multinom"),
        (lambda d: glm("g ~ x", d, "binomial"), "Use multinom"),
        (lambda d: glm("k ~ x", d, "binomial"), "use multinom"),
        (lambda d: multinom("y ~ x", d), "must be classes"),
        (lambda d: multinom("g ~ x", d, subset="g == 'west'"), "only the class 'west'"),
        (lambda d: multinom("g ~ x + offset(z)", d), "offset has no meaning"),
        (lambda d: multinom("cbind(r, m, -n) ~ x", d), "negative count"),
        (lambda d: multinom("g ~ x", d, decay=0.1), "does not take the argument 'decay'"),
    ],
)
def test_refusals(d, fit, message):
    with pytest.raises(GlmpyError, match=message):
        fit(d)


@pytest.mark.parametrize("format", ["text", "markdown", "csv", "json"])
def test_the_command(capsys, format):
    assert main(["gear ~ wt", "mtcars", "--family", "multinomial", "--format", format]) == 0
    assert "-3.46" in capsys.readouterr().out
