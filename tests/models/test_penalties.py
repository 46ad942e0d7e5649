import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import glmpy
from glmpy import (
    GlmpyError,
    confint,
    glm,
    model_matrix,
    normal_prior,
    ridge,
    summary,
)


def test_ridge_with_more_columns_than_rows():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(12, 40)), rng.normal(size=12)
    fit, centred = glm("y ~ X", penalty=ridge(3)), X - X.mean(axis=0)
    smoother = np.linalg.solve(centred.T @ centred + 3 * np.eye(40), centred.T)
    assert_allclose(fit.coef.iloc[1:], smoother @ y)
    assert_allclose([fit.edf, fit.hatvalues().sum()], 1 + np.trace(centred @ smoother))
    assert "Penalty: ridge(3)\nEffective degrees of freedom" in str(summary(fit))
    assert "Pr(" not in str(summary(fit))


def test_a_prior_is_a_ridge(cars):
    fit = glm("am ~ wt + qsec", cars, "binomial", prior=normal_prior([0.25, 4], mean=[-1, 0]))
    X, precision = model_matrix(fit).to_numpy(), np.diag([0, 4, 0.25])
    assert_allclose(X.T @ (cars.am - fit.fitted), precision @ (fit.coef - [0, -1, 0]), atol=1e-8)
    assert_allclose(fit.vcov, np.linalg.inv(X.T * (fit.fitted * (1 - fit.fitted)).to_numpy() @ X + precision))
    assert_allclose(confint(fit)["97.5 %"], fit.coef + 1.959964 * fit.se, rtol=1e-6)
    for dispersion in (None, 9):
        linear = glm("mpg ~ wt + hp", cars, prior=normal_prior(2, dispersion=dispersion))
        assert_allclose(linear.coef, glm("mpg ~ wt + hp", cars, penalty=ridge(linear.dispersion / 2)).coef, rtol=1e-7)


def test_firth_takes_a_ridge(cars):
    plain, shrunk = (glm("am ~ wt", cars, "binomial", method="firth", penalty=p) for p in (None, ridge(5)))
    assert plain.coef["wt"] < shrunk.coef["wt"] < 0


@pytest.mark.parametrize(
    "verb", ["anova", "Anova", "drop1", "step", "confint", "vcovHC", "coeftest", "cooks_distance", "vif"]
)
def test_a_ridge_fit_refuses_classical_verbs(cars, verb):
    with pytest.raises(GlmpyError, match="no meaning"):
        getattr(glmpy, verb)(glm("mpg ~ wt + hp", cars, penalty=ridge(1)))


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
@pytest.mark.parametrize("formula", ["y ~ .", "y ~ . - 1"])
def test_a_wide_ridge_equals_the_ordinary_solution(family, formula, monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, 220)) + rng.normal(size=(30, 1)) + 5
    X[:, 3] = 1e9 + 1e5 * X[:, 3]  # in such units, a column is hardly shrunk
    wide = pd.DataFrame(X).add_prefix("x").assign(y=rng.integers(2, size=30), w=rng.integers(1, 4, size=30))
    fit = glm(formula + " - w", wide, family, weights="w", penalty=ridge(0.5))
    assert fit._fit.estimates.inverse.added.shape[1] <= 2
    monkeypatch.setattr("glmpy.solvers.problem.WIDE_FROM", 1000)
    ordinary = glm(formula + " - w", wide, family, weights="w", penalty=ridge(0.5))
    assert_allclose(fit.coef, ordinary.coef, rtol=1e-6)
    assert_allclose(fit.se, ordinary.se, rtol=1e-6)
    assert_allclose(fit.edf, ordinary.edf)
    assert_allclose(fit.predict(wide, se_fit=True), ordinary.predict(wide, se_fit=True), rtol=1e-5)
