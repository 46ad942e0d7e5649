from unittest import mock

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import glmpy
from glmpy import glm
from tests.simulated import FAMILIES, fitted, simulate

problems = st.tuples(st.sampled_from(FAMILIES), st.integers(0, 1000))
powers = st.integers(-8, 8).map(lambda k: 10.0**k)


def assert_close(first, second, errors=1e-3):
    """Equal to a small share of a standard error, which is all that R's stopping rule promises."""
    assert first.converged and second.converged
    assert (np.abs(first.coef - second.coef) <= errors * first.se).all()


@given(problems)
def test_row_order(problem):
    table = simulate(*problem)
    assert_close(fitted(table, problem[0]), fitted(table.sample(frac=1, random_state=1), problem[0]), 1e-8)


@given(problems, powers)
def test_column_scale(problem, scale):
    table = simulate(*problem)
    plain, scaled = fitted(table, problem[0]), fitted(table.assign(x=table.x * scale), problem[0])
    assert_allclose([scaled.coef["x"] * scale, scaled.se["x"] * scale], [plain.coef["x"], plain.se["x"]], rtol=1e-7)


@given(problems, powers)
def test_weight_scale(problem, scale):
    table = simulate(*problem)
    assert_close(fitted(table, problem[0], weights="w"), fitted(table, problem[0], weights=table.w * scale), 5e-3)


@given(st.sampled_from([glmpy.gaussian("log"), *FAMILIES[3:]]), st.integers(0, 1000), powers)
def test_response_scale(family, seed, scale):
    table = simulate(family, seed)
    assert_allclose(
        fitted(table.assign(y=table.y * scale), family).fitted, fitted(table, family).fitted * scale, rtol=1e-3
    )


@given(problems)
def test_integer_weights_are_repeated_rows(problem):
    table = simulate(*problem)
    weighted, repeated = (
        fitted(table, problem[0], weights="w"),
        fitted(table.loc[table.index.repeat(table.w)], problem[0]),
    )
    assert_close(weighted, repeated)
    assert_allclose(weighted.deviance, repeated.deviance, rtol=1e-7)


@given(problems, st.integers(7, 100), st.booleans())
def test_block_size_and_storage(problem, rows, sparse):
    table, formula = simulate(*problem), "y ~ poly(x, 2):h + z * g + g:h + I(2 * z)"

    def results():
        fit = glm(formula, table, problem[0], weights="w", subset="x > -1.5")
        verbs = (
            fit.hatvalues(),
            fit.predict(table),
            fit.drop1()["Deviance"],
            fit.vcovHC("HC1"),
            fit.vcovCL("~ g", cadjust=False),
        )
        return [fit.coef, fit.se, fit.model_matrix(), fit.iter, *verbs]

    whole = results()
    storage = mock.patch.multiple("glmpy.design.schema", SPARSE_WIDTH=0 if sparse else 12, SPARSE_VALUES=0)
    with mock.patch("glmpy.engine.rows.BLOCK_ROWS", rows), storage:
        for got, want in zip(results(), whole, strict=True):
            assert_allclose(got, want, rtol=1e-6, atol=1e-9)
