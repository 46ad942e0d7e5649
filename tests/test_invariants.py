"""What must not matter: the order of rows, units, how weights are spelt, and how rows are stored."""

from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from threadpoolctl import threadpool_info, threadpool_limits

import glmpy
from glmpy import glm
from glmpy.families.links import LINKS

FAMILIES = [
    glmpy.gaussian(),
    glmpy.quasibinomial(),
    glmpy.quasibinomial("cloglog"),
    glmpy.quasipoisson(),
    glmpy.Gamma("log"),
    glmpy.inverse_gaussian(),
]
problems = st.tuples(st.sampled_from(FAMILIES), st.integers(0, 1000))
powers = st.integers(-8, 8).map(lambda k: 10.0**k)


def simulate(family, seed, rows=120):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"x": rng.normal(size=rows), "z": rng.random(rows), "g": rng.choice(list("abc"), rows)})
    table["h"], table["w"] = rng.choice(list("uv"), rows), rng.integers(0, 4, rows)
    y = np.exp(0.2 * table.x + 0.3 * rng.normal(size=rows))
    return table.assign(y=y / (1 + y) if family.takes_classes else y)


def fitted(table, family, **options):
    return glm("y ~ x + z * g + h", table, family, **options)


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


@pytest.mark.parametrize(
    "variance", [family.variance for family in [*FAMILIES, glmpy.negative_binomial(2)]], ids=lambda v: v.name
)
@pytest.mark.parametrize("link", LINKS.values(), ids=str)
def test_derivatives_match_the_loss(variance, link):
    y, mu, h = np.array([0.2, 0.9, 0.5]), np.array([0.6, 0.3, 0.45]), 1e-5
    eta = link.link(mu)
    below, here, above = (variance.row_loss(link, y, eta + step) for step in (-h, 0, h))
    assert_allclose(link.inverse(eta), mu)
    assert_allclose(here.score, (below.loss - above.loss) / (2 * h), rtol=1e-6)
    assert_allclose(here.weight, link.slope(eta, mu) ** 2 / variance(mu))
    observed = here.weight - here.score * variance.curvature_correction(link, eta)
    assert_allclose(observed, (below.score - above.score) / (2 * h), rtol=1e-5, atol=1e-7)


def test_fits_in_threads_agree_and_leave_blas_as_it_was():
    table = simulate(FAMILIES[1], 0, 70_000)
    with threadpool_limits(2, "blas"):
        before, alone = threadpool_info(), fitted(table, FAMILIES[1]).coef
        with ThreadPoolExecutor(4) as pool:
            together = list(pool.map(lambda _: fitted(table, FAMILIES[1]).coef, range(8)))
        assert threadpool_info() == before
    assert all(alone.equals(coef) for coef in together)
