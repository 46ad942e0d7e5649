"""formulaic's transforms and syntax give formulaic's own columns, in the fit and on new rows."""

import pickle

import dask.dataframe as dd
import formulaic
import numpy as np
import pandas as pd
import pytest
from formulaic.utils.stateful_transforms import stateful_transform
from numpy.testing import assert_allclose

from glmpy import GlmpyError, lm, model_matrix, predict, update

TERMS = [
    "center(x)",
    "standardize(x)",
    "standardize(x, center=False, ddof=1)",
    "cr(x, df=4, constraints='center')",
    "cs(x, knots=[2, 3], constraints='center')",
    "cc(x, df=3, lower_bound=0, upper_bound=7, constraints='center')",
    "cr(x, df=4) - 1",
    "hashed(s, levels=3) - 1",
    "Q('my var')",
    "{x**2 - z}",
    "C(g, contr.diff)",
    "C(g, contr.treatment('east'))",
    "C(h, levels=['v', 'u'])",
    "C(s, Sum)",
]


@pytest.mark.parametrize("term", TERMS)
def test_the_columns_are_formulaics_and_replay_on_new_rows(d, term):
    d["s"] = d.s.str.lower()  # so that R's order of levels is Python's too
    d["h"], d["s"] = d.h.astype(object), d.s.astype(object)
    fit, theirs = lm(f"y ~ {term}", d), formulaic.model_matrix(term, d)
    assert_allclose(model_matrix(fit), np.asarray(theirs, dtype=float), atol=1e-12)
    new = d.iloc[[3, 9]].assign(x=[0.5, 6.5])
    expected = np.asarray(theirs.model_spec.get_model_matrix(new), dtype=float) @ fit.coef.fillna(0).to_numpy()
    assert_allclose(predict(pickle.loads(pickle.dumps(fit)), new), expected)


@pytest.mark.parametrize("term", ["center(gap)", "standardize(gap)", "cr(gap, df=3)", "cc(gap, df=3)"])
def test_missing_values_drop_only_their_own_rows(d, term):
    fit = lm(f"y ~ {term}", d)
    assert_allclose(fit.fitted, lm(f"y ~ {term}", d.dropna(subset="gap")).fitted)
    assert predict(fit, {"gap": [np.nan]}).isna().all()


@pytest.mark.parametrize("term", ["center(x)", "standardize(x)", "cr(x, knots=[2, 3])", "hashed(h, 4)", "Q('my var')"])
def test_on_dask(d, term):
    assert_allclose(lm(f"y ~ {term}", dd.from_pandas(d, 3)).coef, lm(f"y ~ {term}", d).coef)


def test_lag_shifts_the_rows(d):
    shifted = d.assign(a=d.x.shift(1), b=d.z.shift(-2), c=d.g.shift(3))
    fit = lm("y ~ lag(x) + lag(z, -2) + lag(g, offset=3)", d)
    assert_allclose(fit.coef, lm("y ~ a + b + c", shifted).coef)
    assert_allclose(predict(fit, d).dropna(), fit.fitted)


@stateful_transform
def from_least(values, _state=None):
    return {"up": values - _state.setdefault("least", values.min()), "log": np.log(values)}


def test_a_stateful_transform_keeps_its_state(d):
    fit = pickle.loads(pickle.dumps(lm("y ~ from_least(x)", d)))
    assert fit.coef.index.tolist() == ["(Intercept)", "from_least(x)up", "from_least(x)log"]
    assert_allclose(predict(fit, d.nlargest(2, "x")), fit.fitted[d.x.nlargest(2).index])


def test_a_formula_object(d):
    fit = lm(formulaic.Formula("np.log(y) ~ `my var` + g * center(x) + {abs(z) + abs(w)} - 1"), d)
    assert_allclose(fit.fitted, lm("log(y) ~ `my var` + g * x + I(abs(z) + abs(w))", d).fitted)
    assert "(Intercept)" not in fit.coef
    assert update(fit, formulaic.Formula("y ~ x")).formula == "y ~ x"


@pytest.mark.parametrize("formula", ["y ~ {__import__('os').getpid()}", "y ~ {x.__class__}", "y ~ x | z"])
def test_nothing_in_a_formula_object_reaches_eval(d, formula):
    with pytest.raises(GlmpyError):
        lm(formulaic.Formula(formula), d)


@pytest.mark.parametrize("name", ["center", "lag", "Q", "cr", "rank", "diff", "head"])
def test_the_callers_function_wins(d, name):
    assert_allclose(lm(f"y ~ {name}(x)", d, env={name: lambda x: x**3}).coef, lm("y ~ I(x^3)", d).coef)


def test_a_quoted_response_is_left_out_of_the_dot():
    table = pd.DataFrame({"a b": [1.0, 3, 2, 5], "x": [1, 2, 3, 4]})
    assert lm("Q('a b') ~ .", table).coef.index.tolist() == ["(Intercept)", "x"]
