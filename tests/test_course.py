"""Gradient methods, ridge and priors, classification and test error."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import glmpy
from glmpy import (
    ConvergenceWarning,
    GlmpyError,
    SeparationWarning,
    confint,
    confusion_matrix,
    dataset,
    gd,
    glm,
    lm,
    model_matrix,
    normal_prior,
    predict,
    prediction_error,
    ridge,
    roc,
    sample,
    set_seed,
    sgd,
    summary,
    train_test_split,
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


@pytest.mark.parametrize("labels", [[0, 1], [False, True], ["auto", "manual"], pd.Categorical([5, 2], [5, 2])], ids=str)
def test_classes_are_in_the_labels_of_the_response(cars, labels):
    cars["kind"] = pd.Series(labels).iloc[cars.am].array
    fit = glm("kind ~ wt", cars, "binomial")
    assert predict(fit, {"wt": [5, 1]}, "class").tolist() == list(labels)
    assert predict(fit, {"wt": [np.nan, 5]}, "class", threshold=0).isna().tolist() == [True, False]
    assert (predict(fit, type="class") != cars.kind.astype(object)).mean() == prediction_error(fit, loss="zero_one")
    assert confusion_matrix(fit).equals(confusion_matrix(cars.kind, fit.fitted))
    assert confusion_matrix(fit).equals(confusion_matrix(cars.kind, predict(fit, type="class")))


def test_losses_on_other_data(d):
    train, test = d[:30], d[30:].assign(x=lambda t: t.x.mask(t.index == 40))
    fit = glm("b ~ x", train, "binomial", subset="k > 1")
    y, p = test.b.drop(40), predict(fit, test, "response").dropna()
    assert_allclose(prediction_error(fit, test), ((y - p) ** 2).mean())
    assert_allclose(prediction_error(fit, test, "log"), -np.log(p.where(y == 1, 1 - p)).mean())
    assert_allclose(prediction_error(fit, test, lambda y, p: abs(y - p)), (y - p).abs().mean())
    pairs = p[y == 1].to_numpy()[:, None] - p[y == 0].to_numpy()
    assert_allclose(roc(fit, test).auc, (np.sign(pairs).mean() + 1) / 2)


def test_grouped_trials_count_one_by_one(d):
    rows = d.loc[d.index.repeat(d.m)]
    rows["hit"] = rows.groupby(level=0).cumcount() < rows.r
    grouped, single = glm("cbind(r, m - r) ~ x", d, "binomial"), glm("hit ~ x", rows, "binomial")
    for loss in ("zero_one", "log"):
        assert_allclose(prediction_error(grouped, d, loss), prediction_error(single, loss=loss))
    assert_allclose(confusion_matrix(grouped), confusion_matrix(single))
    assert_allclose(roc(grouped).auc, roc(single).auc)


def test_splits(d):
    train, test = train_test_split(d, 0.25, seed=3)
    set_seed(3)
    assert train.index.tolist() == sorted(d.index[sample(48, 36)])
    assert sorted([*train.index, *test.index]) == d.index.tolist()
    _, test = train_test_split(d, 24, seed=3, stratify="g")
    assert ((test.g.value_counts() - d.g.value_counts() / 2).abs() <= 0.5).all()
