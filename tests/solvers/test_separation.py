import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import linalg, optimize

from glmpy import (
    SeparationWarning,
    binomial,
    confint,
    glm,
    poisson,
    predict,
    ridge,
    summary,
)

quiet = pytest.mark.filterwarnings("ignore::glmpy.SeparationWarning")


def undetermined(X, side):
    """By linear programming: the coefficients that the rows which cannot be separated leave free."""
    edge, width = side != 0, X.shape[1]
    count = edge.sum()
    result = optimize.linprog(
        np.r_[np.zeros(width), -np.ones(count)],
        np.c_[-(X * side[:, None])[edge], np.eye(count)],
        np.zeros(count),
        np.c_[X[~edge], np.zeros((len(X) - count, count))],
        np.zeros(len(X) - count),
        [(None, None)] * width + [(0, 1)] * count,
    )
    rest = np.delete(X, np.flatnonzero(edge)[result.x[width:] > 0.5], axis=0)
    return np.linalg.norm(linalg.null_space(np.vstack([rest, np.zeros(width)])), axis=1) > 1e-8


@given(st.sampled_from([binomial(), binomial("probit"), binomial("cloglog"), poisson()]), st.integers(0, 10**6))
@settings(max_examples=120)
@quiet
def test_separation_agrees_with_linear_programming(family, seed):
    rng = np.random.default_rng(seed)
    X = np.c_[np.ones(12), rng.integers(0, 2, (12, 2)), rng.integers(-3, 4, 12)]
    assume(np.linalg.matrix_rank(X) == 4)
    eta = X @ rng.normal(size=4) - 0.5
    y = rng.poisson(np.exp(eta.clip(max=3))) if family.name == "poisson" else 1 * (rng.logistic(size=12) < eta)
    fit = glm("y ~ 0 + X", None, family)
    loose = undetermined(X, np.where(y == 0, -1, int(family.name == "binomial")))
    assert list(fit.separation.index) == list(fit.coef.index[loose])
    assert list(fit.se.isna()) == list(loose)
    assert np.isfinite(fit.coef).all()
    assert fit.converged == (not loose.any())


def test_separation_is_reported_and_has_ways_out():
    table = {"g": list("aaaabbb"), "y": [0, 1, 0, 1, 1, 1, 1]}
    with pytest.warns(SeparationWarning, match=r"gb to \+Inf.*firth"):
        fit = glm("y ~ g", table, "binomial")
    assert summary(fit).coefficients.loc["gb"].isna().tolist() == [False, True, True, True]
    assert "Note: The data are separated" in str(summary(fit))
    assert_allclose(predict(fit, {"g": ["a", "b"]}, "response"), [0.5, 1], atol=1e-7)
    low, high = confint(fit).loc["gb"]
    held = glm("y ~ offset(low * (g == 'b'))", table, "binomial")
    assert high == np.inf
    assert_allclose(held.deviance - fit.deviance, 3.841459, rtol=1e-5)
    assert_allclose(
        glm("y ~ g", table, "binomial", method="firth").coef, [0, np.log(7)], atol=1e-7
    )  # adds 1/2 to each cell
    assert glm("y ~ g", table, "binomial", penalty=ridge(1)).converged


@pytest.mark.parametrize(("empty", "flagged"), [(7, 1), (0, 40)])
def test_one_empty_cell_among_many_rows(empty, flagged):
    rng = np.random.default_rng(0)
    g = np.r_[np.full(3, empty), rng.choice(np.setdiff1d(range(40), [empty]), 80_000)]
    table = {"g": g, "x": rng.normal(size=len(g)), "y": rng.poisson(2, len(g)) * (g != empty)}
    with pytest.warns(SeparationWarning, match="only zeros"):
        fit = glm("y ~ factor(g) + x", table, "poisson")
    assert len(fit.separation) == flagged
    assert fit.separation.iloc[0] == -1
    assert fit.se["x"] > 0


def test_no_false_alarm_on_saturated_or_extreme_fits():
    assert glm("y ~ g", {"g": list("abc"), "y": [1, 10**9, 40]}, "poisson").converged
    assert glm("cbind(s, f) ~ g", {"g": list("ab"), "s": [1, 10**7], "f": [10**7, 1]}, "binomial").converged
    assert glm("y ~ x", {"x": [-900, -1, -0.1, 0.1, 1, 900], "y": [0, 0, 1, 0, 1, 1]}, "binomial").converged
