import numpy as np
import pytest
from numpy.testing import assert_allclose

import glmpy
from glmpy import glm, lm, model_matrix, vcovCL, vcovHC


def test_hc3_of_a_weighted_linear_model_is_the_jackknife(d):
    fit = lm("y ~ x + g", d, weights="w")
    moves = np.array([lm("y ~ x + g", d[d.firm != firm], weights="w").coef - fit.coef for firm in d.firm.unique()])
    assert_allclose(vcovCL(fit, "~ firm", "HC3"), moves.T @ moves, rtol=1e-8)


def test_hc3_of_a_glm_is_the_one_step_jackknife(d):
    fit = glm("n ~ x + h", d, "poisson", epsilon=1e-14)
    X, moves = model_matrix(fit), []
    for firm in d.firm.unique():
        rest = d.firm != firm
        information = X[rest].T @ X[rest].mul(fit.fitted[rest], axis=0)
        moves.append(np.linalg.solve(information, X[rest].T @ (d.n - fit.fitted)[rest]))
    assert_allclose(vcovCL(fit, "~ firm", "HC3"), np.transpose(moves) @ moves, rtol=1e-6)


@pytest.mark.parametrize("verb", [vcovHC, lambda fit: vcovCL(fit, "~ firm")])
def test_rows_of_zero_weight_are_left_out(d, verb):
    assert_allclose(verb(lm("y ~ x", d, weights="k - 1")), verb(lm("y ~ x", d[d.k > 1], weights="k - 1")))


def test_one_fits_covariance_is_not_printed_under_another(d):
    first, second = lm("y ~ x", d), lm("z ~ x", d)
    with pytest.raises(glmpy.GlmpyError, match="for each of 2 fits"):
        glmpy.regression_table(first, second, vcov=vcovHC(first))
    given = glmpy.regression_table(first, second, vcov=[vcovHC(first), vcovHC(second)])
    assert given.splitlines()[:-1] == glmpy.regression_table(first, second, vcov=vcovHC).splitlines()[:-1]


def test_a_table_keeps_two_coefficients_of_one_name(d):
    table = glmpy.regression_table(lm("y ~ h + hv", d.assign(hv=d.x)))
    assert [line.split()[0] for line in table.splitlines()].count("hv") == 2
