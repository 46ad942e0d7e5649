"""Penalised paths, by the conditions for an optimum."""

import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse, special

import glmpy
from glmpy import ConvergenceWarning, GlmpyError, coef, cv_glmnet, glm, glmnet, lm, model_matrix, predict, set_seed
from tests.conftest import NASTY

MEANS = {"gaussian": lambda eta: eta, "binomial": special.expit, "poisson": np.exp}
MEANS["multinomial"] = lambda eta: special.softmax(eta, axis=1)


def simulated(family, rows, columns, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns)) + rng.normal(size=(rows, 1))
    eta = X[:, :2] @ [1, -0.5]
    noisy = eta + rng.logistic(size=rows)
    if family == "poisson":
        return X, rng.poisson(np.exp(eta / 2)) + (np.arange(rows) == 0)
    cuts = {"binomial": [0.5], "multinomial": [0.3, 0.7]}.get(family)
    return X, noisy if cuts is None else np.digitize(noisy, np.quantile(noisy, cuts))


def assert_optimal(fit, X, y, family, alpha=1, w=None, offset=0, factors=None, intercept=True, scaled=True, s=None):
    """A coefficient's score equals its penalty's slope; that of an exact zero is no larger."""
    w = np.ones(len(y)) / len(y) if w is None else w / w.sum()
    Y = np.eye(3)[y] if family == "multinomial" else y[:, None]
    varies = np.ptp(X, axis=0) > 0
    sd = np.where(varies, np.sqrt(w @ (X - w @ X) ** 2), 1)
    scale = sd if scaled else np.ones(len(sd))
    factors = np.ones(X.shape[1]) if factors is None else factors / factors.mean()
    target = Y - offset
    y_scale = np.sqrt(w @ (target - intercept * w @ target) ** 2).item() if family == "gaussian" else 1
    for lambda_ in fit.lambda_[:: max(len(fit.lambda_) // 12, 1)] if s is None else s:
        b = coef(fit, lambda_).to_numpy().reshape(X.shape[1] + 1, -1)
        residuals = Y - MEANS[family](b[0] + X @ b[1:] + offset)
        assert np.abs(w @ residuals).max() < 1e-7 if intercept else not b[0].any()
        score = (X - intercept * w @ X).T @ (w[:, None] * residuals)
        bound = (lambda_ * alpha * factors * scale)[:, None]
        ridge = (lambda_ * (1 - alpha) * factors * scale**2 / y_scale)[:, None]
        excess = np.where(b[1:] == 0, np.abs(score) - bound, np.abs(score - ridge * b[1:] - bound * np.sign(b[1:])))
        assert (excess / sd[:, None])[varies].max() < 1e-6
        assert not b[1:][~varies].any()


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    family=st.sampled_from(list(MEANS)),
    shape=st.sampled_from([(40, 3), (60, 12), (20, 35), (15, 300)]),
    alpha=st.sampled_from([0, 0.05, 0.5, 1]),
    flags=st.tuples(*[st.booleans()] * 5),
    seed=st.integers(0, 1000),
)
def test_every_solution_is_the_optimum(family, shape, alpha, flags, seed):
    (X, y), rng = simulated(family, *shape, seed), np.random.default_rng(seed)
    has_weights, has_offset, has_factors, intercept, scaled = flags
    X = X * rng.uniform(0.2, 5, shape[1])
    w = rng.uniform(0.5, 2, len(y)) if has_weights else None
    offset = rng.normal(0, 0.3, (len(y), 3 if family == "multinomial" else 1)) if has_offset else None
    factors = np.append(rng.uniform(0.5, 2, shape[1] - 1), family != "gaussian") if has_factors else None
    options = {"penalty_factor": factors, "intercept": intercept, "standardize": scaled, "nlambda": 25}
    fit = glmnet(X, y, family, w, offset, alpha, **options)
    known = (X, y, family, alpha, w, 0 if offset is None else offset, factors, intercept, scaled)
    assert_optimal(fit, *known)
    assert_optimal(fit, *known, s=[fit.lambda_[0] * 3, fit.lambda_[2] * 0.97, fit.lambda_[-1] / 3])


@pytest.mark.parametrize("family", list(MEANS))
@pytest.mark.parametrize("alpha", [1, 0.5])
def test_constant_and_duplicated_columns(family, alpha):
    X, y = simulated(family, 50, 5)
    X = np.column_stack([X, np.full(50, 0.1), X[:, 0], -2 * X[:, 1], X[:, 0] + X[:, 1], 1e8 + X[:, 2]])
    assert_optimal(glmnet(X, y, family, alpha=alpha), X, y, family, alpha)


@pytest.mark.parametrize(("alpha", "nlambda"), [(1, 100), (0, 3)])
def test_fifty_thousand_columns(alpha, nlambda):
    X, y = simulated("gaussian", 100, 50_000)
    fit = glmnet(X, y, alpha=alpha, nlambda=nlambda)
    assert_optimal(fit, X, y, "gaussian", alpha, s=fit.lambda_[-1:])
    assert fit.df[-1] < 100 if alpha else fit.df[-1] == 50_000
    with pytest.raises(GlmpyError, match="no single solution"):
        coef(fit, 0)


def test_separated_classes_have_a_path_until_the_penalty_goes():
    X, _ = simulated("binomial", 60, 4)
    y = (X[:, 0] > 0) * 1
    fit = glmnet(X, y, "binomial")
    assert_optimal(fit, X, y, "binomial")
    with pytest.warns(ConvergenceWarning, match="separate"):
        coef(fit, s=0)
    with pytest.warns(ConvergenceWarning, match="no penalty"):
        glmnet(X, y, "binomial", penalty_factor=[0, 1, 1, 1], lambda_=0.1)


@pytest.mark.parametrize(
    ("formula", "family"), [("y ~ x + g + z", "gaussian"), ("cbind(r, m - r) ~ x + g", "binomial")]
)
def test_no_penalty_is_the_plain_fit(d, formula, family):
    options = {"weights": "k", "subset": "w > 1", "offset": "z / 4"}
    fit, plain = glmnet(formula, d, family, **options), glm(formula, d, family, epsilon=1e-13, **options)
    assert_allclose(coef(fit, 0), plain.coef, rtol=1e-6)
    assert_allclose(predict(fit, d, 0, type="response"), predict(plain, d, type="response"), rtol=1e-6)


def test_a_formula_gives_what_its_matrix_gives():
    rng = np.random.default_rng(1)
    d = pd.DataFrame({"x": rng.normal(size=70_000), "g": rng.integers(30, size=70_000)})
    d["y"] = d.x * (d.g > 20) + d.g / 30 + rng.normal(size=len(d))
    formula = "y ~ x * factor(g)"
    X = model_matrix(formula, d).iloc[:, 1:]
    by_matrix = glmnet(X, d.y, nlambda=8)
    for data in (d, dd.from_pandas(d, 3)):
        assert_allclose(coef(glmnet(formula, data, nlambda=8)), coef(by_matrix), atol=1e-9)
    assert_allclose(coef(glmnet(sparse.csr_array(X.to_numpy()), d.y, nlambda=8)), coef(by_matrix), atol=1e-9)
    lazy = predict(glmnet(formula, d), dd.from_pandas(d.head(9), 2), 0.01)
    assert_allclose(lazy.compute(), predict(by_matrix, X.head(9).iloc[:, ::-1], 0.01))


def test_what_needs_rows_is_refused_on_dask(cars):
    lazy = dd.from_pandas(cars.reset_index(drop=True), 2)
    with pytest.raises(GlmpyError, match="binomial.*Dask"):
        glmnet("am ~ wt + hp", lazy, "binomial")
    with pytest.raises(GlmpyError, match="cv_glmnet.*Dask"):
        cv_glmnet("am ~ wt + hp", lazy)


def test_predictions_keep_labels_and_gaps(d):
    fit = glmnet("o ~ x + gap", d, "multinomial")
    classes, probabilities = (predict(fit, d, 0.01, type=type) for type in ("class", "response"))
    assert list(probabilities.columns) == ["low", "mid", "high"]
    assert classes.isna().equals(d.gap.isna())
    assert list(classes.dropna()) == list(probabilities.dropna().idxmax(axis=1))
    assert predict(fit, d, [0.1, 0.01])["s=0.01"].equals(predict(fit, d, 0.01))
    signs = glmnet(d[["x", "z"]], 2 * d.b - 1, "binomial")
    assert set(predict(signs, d, 0.001, type="class")) == {-1, 1}
    assert predict(signs, s=[9, 0], type="nonzero") == {"s=9": [], "s=0": ["x", "z"]}


def test_an_offset_of_numbers_is_needed_again(d):
    for x, y in (("c ~ x + z", d), (d[["x", "z"]], d.c)):
        fit = glmnet(x, y, "poisson", offset=np.log(d.m))
        wanted = predict(glmnet("c ~ x + z + offset(log(m))", d, "poisson"), d, 0.01)
        assert_allclose(predict(fit, d, 0.01, newoffset=np.log(d.m)), wanted)
        with pytest.raises(GlmpyError, match="newoffset"):
            predict(fit, d, 0.01)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
@pytest.mark.parametrize("columns", [6, 260])
def test_cross_validation_is_that_of_direct_fits(family, columns):
    X, y = simulated(family, 45, columns)
    X[:, 3] = np.arange(45) == 0  # constant in one training fold
    foldid = np.array(list("abc") * 15)
    found = cv_glmnet(X, y, family=family, foldid=foldid, type_measure="mse", nlambda=12)
    errors = []
    for out in (foldid == label for label in "abc"):
        fit = glmnet(X[~out], y[~out], family, lambda_=found.lambda_)
        errors.append(((predict(fit, X[out], type="response").T - y[out]) ** 2).mean(axis=1))
    assert_allclose(found.cvm, np.mean(errors, axis=0), rtol=1e-4)
    assert found.lambda_1se >= found.lambda_min == found.lambda_[found.cvm.argmin()]
    assert coef(found).equals(coef(found.glmnet_fit, found.lambda_1se))
    assert predict(found, X, s="lambda.min").equals(predict(found.glmnet_fit, X, found.lambda_min))


def test_cv_ridge_has_the_same_folds(cars):
    set_seed(4)
    found = glmpy.cv_ridge(cars, lm("mpg ~ wt + hp", cars), lambdas=[0], K=5)
    set_seed(4)
    assert_allclose(cv_glmnet("mpg ~ wt + hp", cars, lambda_=0, nfolds=5).cvm, found.errors["error"])


@pytest.mark.parametrize("verb", ["confint", "vcov", "anova", "coeftest", "drop1"])
def test_a_path_says_why_it_has_no_tests(cars, verb):
    fit = glmnet("mpg ~ .", cars)
    assert "p-values" in str(glmpy.summary(fit))
    with pytest.raises(GlmpyError, match="p-values.*shrunk"):
        getattr(glmpy, verb)(fit)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: glmnet(d[["x", "gap"]], d.y), "'gap' of x has missing"),
        (lambda d: glmnet(d[["x", "g"]], d.y), "'g' of x is not numeric"),
        (lambda d: glmnet(d[["x", "z"]], d.gap), "missing values"),
        (lambda d: glmnet(d[["x", "z"]], d.y[:5]), "each of the 48 rows"),
        (lambda d: glmnet("I(0 * y + 0.1) ~ x + z", d), "is constant"),
        (lambda d: glmnet("I(0 * b) ~ x + z", d, "binomial"), "is constant"),
        (lambda d: glmnet("y ~ x + z", d, penalty_factor={"w": 0}), "names 'w'"),
        (lambda d: glmnet("y ~ x + z", d, penalty_factor=[0, 0]), "no path"),
        (lambda d: glmnet("y ~ x + z", d, lower_limits=0), "lower_limits"),
        (lambda d: cv_glmnet("y ~ x + z", d, alpha=2), "alpha"),
        (lambda d: cv_glmnet("y ~ x + z", d, type_measure="auc"), "does not suit"),
        (lambda d: predict(glmnet(d[["x", "z"]], d.y), d[["x"]]), "no column 'z'"),
        (lambda d: coef(glmnet("y ~ x + z", d), s=-1), "negative"),
    ],
)
def test_refusals(d, call, message):
    with pytest.raises(GlmpyError, match=message):
        call(d)


def test_a_path_keeps_its_own_copy_and_pickles():
    X, y = simulated("binomial", 40, 3)
    before = X.copy()
    fit = glmnet(X, y, "binomial")
    assert (before == X).all()
    wanted = coef(fit, 0.0123)
    X[:], y[:] = 0, 0
    assert coef(pickle.loads(pickle.dumps(fit)), 0.0123).equals(wanted)


def test_plots(d):
    found = cv_glmnet(d[["x", "z"]].rename(columns={"x": NASTY}), d.y)
    figure = glmpy.plot(found.glmnet_fit, label=True)
    figure.canvas.draw()
    assert {text.get_text() for text in figure.axes[0].texts} == {NASTY, "z"}
    lines = [line.get_xdata()[0] for line in glmpy.plot(found).axes[0].lines[-2:]]
    assert_allclose(lines, -np.log([found.lambda_min, found.lambda_1se]))
    assert len(glmpy.plot(glmnet("o ~ x + z", d, "multinomial"), "norm").axes) == 3
