"""Best subsets, against fitting every one."""

from itertools import combinations

import dask.dataframe as dd
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import glmpy
from glmpy import GlmpyError, coef, lm, predict, regsubsets, summary


def every_rss(X, y, size):
    designs = (np.column_stack([np.ones(len(y)), X[:, own]]) for own in combinations(range(X.shape[1]), size))
    independent = (A for A in designs if np.linalg.matrix_rank(A, 1e-8) > size)
    return sorted(np.sum((y - A @ np.linalg.lstsq(A, y, rcond=None)[0]) ** 2) for A in independent)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 10_000),
    rows=st.sampled_from([8, 14, 60]),
    common=st.sampled_from([0, 1, 30]),
    is_aliased=st.booleans(),
    nbest=st.sampled_from([1, 3]),
)
def test_the_search_finds_the_best(seed, rows, common, is_aliased, nbest):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 9)) + common * rng.normal(size=(rows, 1))
    if is_aliased:
        X[:, 4], X[:, 7] = X[:, 0] - X[:, 1], 3
    y = X @ (rng.normal(size=9) * rng.integers(2, size=9)) + rng.normal(size=rows)
    rss = summary(regsubsets(X, y, nvmax=6, nbest=nbest)).rss
    assert_allclose(rss, [value for size in range(1, 7) for value in every_rss(X, y, size)[:nbest]], rtol=1e-6)


def test_a_search_in_many_batches_finds_the_same(monkeypatch):
    X = np.random.default_rng(0).normal(size=(60, 23))
    whole = summary(regsubsets(X[:, 1:], X[:, 0], nvmax=12, nbest=2))
    monkeypatch.setattr("glmpy.solvers.subsets.BATCH_VALUES", 3000)
    assert summary(regsubsets(X[:, 1:], X[:, 0], nvmax=12, nbest=2)).which.equals(whole.which)


@pytest.mark.parametrize("method", ["exhaustive", "forward", "backward"])
def test_a_subset_is_its_linear_model(cars, method):
    cars = cars.reset_index(drop=True).assign(disp=cars.disp.to_numpy() + 1e9)
    options = {"weights": "carb", "offset": "qsec / 3", "subset": "cyl > 4"}
    for data in (cars, dd.from_pandas(cars, 3)):
        fit = regsubsets(
            "mpg ~ wt + hp + disp + drat + am", data, method=method, force_in="disp", force_out="wt", **options
        )
        names = list(coef(fit, 3).index[1:])
        direct = lm("mpg ~ " + " + ".join(names), cars, **options)
        assert names[0] == "disp" and "wt" not in names
        assert_allclose(coef(fit, 3), direct.coef, rtol=1e-6)
        assert_allclose(predict(fit, cars, 3), predict(direct, cars), rtol=1e-6)
        variance = lm("mpg ~ wt + hp + disp + drat + am", cars, **options).dispersion
        assert_allclose(summary(fit).cp[3], direct.deviance / variance - direct.nobs() + 8, rtol=1e-6)


def test_forward_selection_takes_more_columns_than_rows():
    X = np.random.default_rng(0).normal(size=(40, 20_000))
    fit = regsubsets(X, 5 * X[:, 7] + 2 * X[:, 12_345] + X[:, 0] / 9, method="forward", nvmax=3)
    assert list(coef(fit, 3).index) == ["(Intercept)", "V1", "V8", "V12346"]


def test_a_hopeless_search_is_refused():
    X = np.random.default_rng(0).normal(size=(200, 101))
    with pytest.raises(GlmpyError, match="hours.*forward.*glmnet"):
        regsubsets(X[:, 1:], X[:, 0], nvmax=40)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda cars: regsubsets("mpg ~ .", cars, force_in="WT"), "Did you mean 'wt'"),
        (lambda cars: regsubsets("mpg ~ .", cars, force_in=1, force_out="disp"), "share"),
        (lambda cars: regsubsets("mpg ~ .", cars.head(8), method="backward"), "more rows"),
        (lambda cars: coef(regsubsets("mpg ~ .", cars), 9), "from 1 to 8"),
        (lambda cars: coef(regsubsets("mpg ~ .", cars)), "size"),
        (lambda cars: glmpy.confint(regsubsets("mpg ~ .", cars)), "with lm"),
    ],
)
def test_refusals(cars, call, message):
    with pytest.raises(GlmpyError, match=message):
        call(cars)


def test_the_plot_has_the_best_subset_on_top(cars):
    fit = regsubsets("mpg ~ .", cars)
    own = summary(fit)
    top = glmpy.plot(fit, scale="adjr2").axes[0].images[0].get_array()[0]
    assert list(top == 0) == list(own.which.loc[own.adjr2.idxmax()])
