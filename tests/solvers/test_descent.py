import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import glmpy
from glmpy import (
    ConvergenceWarning,
    GlmpyError,
    SeparationWarning,
    dataset,
    gd,
    glm,
    lm,
    model_matrix,
    ridge,
    sgd,
    summary,
)

MODELS = [
    ("price ~ area + bedrooms", "housing", glmpy.gaussian()),
    ("Employed ~ .", "longley", glmpy.gaussian()),
    ("mpg ~ wt + hp + I(wt + hp)", "mtcars", glmpy.gaussian("log")),
    ("am ~ wt + hp", "mtcars", glmpy.binomial()),
    ("cbind(ncases, ncontrols) ~ agegp + alcgp", "esoph", glmpy.binomial("probit")),
    ("breaks ~ wool * tension + offset(log(as.numeric(tension)))", "warpbreaks", glmpy.poisson()),
    ("breaks ~ 0 + tension", "warpbreaks", glmpy.poisson("identity")),
    ("Volume ~ Girth + Height", "trees", glmpy.Gamma()),
    ("Volume ~ Girth + Height", "trees", glmpy.inverse_gaussian("log")),
]


@pytest.mark.parametrize("penalty", [None, ridge(2)], ids=str)
@pytest.mark.parametrize(("formula", "name", "family"), MODELS)
def test_descent_needs_no_tuning(formula, name, family, penalty):
    best, batch, noisy = (
        glm(formula, dataset(name), family, method=method, penalty=penalty, seed=1, epsilon=epsilon)
        for method, epsilon in (("irls", 1e-14), ("gd", None), ("sgd", None))
    )
    assert_allclose(batch.coef, best.coef, rtol=1e-4)
    assert_allclose(batch.se, best.se, rtol=1e-4)
    assert_allclose(noisy.history["cost"].iloc[-1], best.history["cost"].iloc[-1], rtol=1e-6)
    assert batch.history["cost"].is_monotonic_decreasing
    assert "(gd)" in str(summary(batch))


@pytest.mark.parametrize(("family", "h"), [("gaussian", lambda eta: eta), ("binomial", expit)])
@pytest.mark.parametrize("rows", [32, 1, 5])
def test_the_textbook_updates(cars, family, h, rows, monkeypatch):
    monkeypatch.setattr("glmpy.engine.rows.BLOCK_ROWS", 9)  # batches cross the blocks' edges
    method = gd(1e-3, standardize=False) if rows == 32 else sgd(1e-3, rows, shuffle=False, standardize=False)
    with pytest.warns(ConvergenceWarning):
        fit = glm("am ~ wt", cars, family, method=method, maxit=3)
    X, y, theta = model_matrix(fit).to_numpy(), cars.am.to_numpy(), np.zeros(2)
    for iteration in range(4):
        assert_allclose(fit.history.loc[iteration, ["(Intercept)", "wt"]], theta, rtol=1e-12)
        for at in range(0, 32, rows):
            theta = theta + 1e-3 * (y - h(X @ theta))[at : at + rows] @ X[at : at + rows]
    assert fit.se.isna().all()
    assert "no valid standard errors" in " ".join(str(summary(fit)).split())


def test_descent_starts_where_it_can(cars):
    with pytest.warns(ConvergenceWarning):
        fit = glm("mpg ~ wt", cars, "Gamma", method=gd(1e-7, standardize=False), maxit=1)
        given = glm("mpg ~ wt", cars, method=gd(1e-3, standardize=False), start=[30, -4], maxit=1)
    assert_allclose(fit.history.iloc[0, 1:], [1 / cars.mpg.mean(), 0])
    assert given.history.iloc[0, 1:].tolist() == [30, -4]


def test_a_fixed_rate_on_standardised_columns():
    houses = dataset("housing")
    assert_allclose(glm("price ~ .", houses, method=gd(0.1)).coef, lm("price ~ .", houses).coef, rtol=1e-4)
    for method in (gd(0.01, standardize=False), sgd(0.01, standardize=False), gd(1)):
        with pytest.raises(GlmpyError, match="diverges"):
            glm("price ~ .", houses, method=method)


def test_the_seed_decides_the_shuffle(cars):
    first, again, other = (glm("am ~ wt", cars, "binomial", method="sgd", seed=s).history for s in (1, 1, 2))
    assert first.equals(again)
    assert not np.allclose(first.iloc[1], other.iloc[1])


def test_descent_reports_separation():
    with pytest.warns(SeparationWarning):
        assert glm("y ~ x", {"x": [0, 0, 1, 1], "y": [0, 1, 1, 1]}, "binomial", method="gd").separation["x"] == 1


def test_the_history_of_irls(cars):
    fit = glm("am ~ wt", cars, "binomial")
    assert fit.history.index.tolist() == list(range(1, fit.iter + 1))
    assert_allclose(fit.history.iloc[-1], [fit.deviance / 2, *fit.coef])
