"""Fits that R gets wrong or refuses, judged by independent optimisers and exact arithmetic."""

import re
import warnings
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import linalg, optimize, special

from glmpy import (
    ConvergenceWarning,
    Gamma,
    GlmpyError,
    GlmpyWarning,
    SeparationWarning,
    binomial,
    confint,
    gaussian,
    glm,
    glm_nb,
    inverse_gaussian,
    lm,
    poisson,
    predict,
    ridge,
    summary,
)

quiet = pytest.mark.filterwarnings("ignore::glmpy.SeparationWarning")


def deviance(family, y, eta):
    """Written from the textbook, apart from the package's own."""
    with np.errstate(all="ignore"):
        mu = np.where((eta > 0) | (family.link.name != "sqrt"), family.link.inverse(eta), np.nan)
        unit = {
            "binomial": lambda: -2 * (y * np.log(mu) + (1 - y) * np.log1p(-mu)),
            "poisson": lambda: 2 * (special.xlogy(y, y) - y * np.log(mu) - y + mu),
            "Gamma": lambda: 2 * (y / mu - 1 - np.log(y / mu)),
            "inverse.gaussian": lambda: (y - mu) ** 2 / (y * mu**2),
            "gaussian": lambda: (y - mu) ** 2,
        }[family.name]()
    return np.nan_to_num(unit.sum(), nan=1e300, posinf=1e300)


HARD = [binomial(), binomial("log"), binomial("identity"), binomial("cloglog"), poisson("identity"), poisson("sqrt")]
HARD += [Gamma("log"), Gamma(), inverse_gaussian("log"), gaussian("log")]


@given(st.sampled_from(HARD), st.integers(0, 10**6), st.sampled_from([1e-6, 1, 200, 1e6]))
@settings(max_examples=120)
@quiet
def test_small_awkward_fits_reach_the_optimum(family, seed, weight):
    rng = np.random.default_rng(seed)
    x, noise = rng.integers(0, 10, 12), rng.normal(size=12)
    y = np.exp(x / 5 + 1.5 * noise)
    y = {"binomial": 1.0 * (y > 3), "poisson": np.floor(y / 2)}.get(family.name, y * 1e-6)
    assume(np.ptp(y) > 0)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "non-integer|This link gives", GlmpyWarning)
        fit = glm("y ~ x", {"x": x, "y": y}, family, weights=np.full(12, weight))
    assume(fit.separation.empty)
    scale = np.abs(fit.coef.to_numpy()).max() or 1
    best = optimize.minimize(
        lambda b: deviance(family, y, scale * (b[0] + b[1] * x)), fit.coef / scale, method="Nelder-Mead"
    )
    assert fit.converged
    assert fit.deviance / weight <= best.fun * (1 + 1e-6) + 1e-7 * (family.name in ("binomial", "poisson"))
    assert fit.deviance <= fit.null_deviance * (1 + 1e-7)


def test_an_optimum_on_the_boundary():
    fit = glm("y ~ x", {"x": [0, 1, 2, 3], "y": [0, 1, 4, 7]}, poisson("identity"))
    assert_allclose(fit.coef, [0, 12 / 6], atol=1e-7)  # through the origin, the slope is sum(y) / sum(x)
    assert fit.converged
    assert "boundary" in str(summary(fit))


@pytest.mark.parametrize("epsilon", [None, 1e-12])
def test_the_lowest_optimum_is_the_estimate_and_a_note_gives_the_other(epsilon):
    table, family = {"x": [1, 5, 6, 2, 9, 8, 5, 3], "y": [0.7, 30, 0.2, 0.4, 6, 5, 2, 40]}, inverse_gaussian("log")
    fit = glm("y ~ x", table, family, epsilon=epsilon)
    intercepts, slopes = np.meshgrid(np.linspace(-6, 12, 300), np.linspace(-2, 4, 300))
    means, y = np.exp(intercepts[..., None] + slopes[..., None] * table["x"]), np.array(table["y"])
    assert fit.deviance <= ((y - means) ** 2 / (y * means**2)).sum(axis=-1).min()
    other = float(re.search(r"Another, of ([\d.]+),", " ".join(str(fit).split()))[1])
    assert fit.deviance < 0.95 * other < fit.null_deviance


def test_an_offset_that_makes_a_flat_start_invalid():
    table = {"y": [0, 1, 0, 1, 1, 0, 0, 1], "x": [1, 2, 3, 4, 5, 6, 7, 8], "e": [0, 3, -2, 4, 1, 0, -3, 2]}
    fit = glm("y ~ x + offset(e)", table, binomial("log"))
    y, e = np.array(table["y"]), np.array(table["e"])
    null = optimize.minimize_scalar(lambda a: deviance(fit.family, y, a + e), bounds=(-9, -4), options={"xatol": 1e-10})
    assert fit.converged
    assert_allclose(fit.null_deviance, null.fun, rtol=1e-6)


def test_an_absurd_start_is_recovered_from(cars):
    assert_allclose(glm("am ~ wt", cars, "binomial", start=[1e30, -1e25]).coef, [12.04037, -4.02397], rtol=1e-5)


def test_an_outlier_does_not_hide_the_slope(cars):
    far = pd.concat([cars, pd.DataFrame({"am": [0], "wt": [1e9]})])
    fit = glm("am ~ wt", far, "binomial")
    assert fit.converged
    assert_allclose(fit.coef, [12.04037, -4.02397], rtol=1e-5)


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


def test_stopping_short_is_said(cars):
    with pytest.warns(ConvergenceWarning):
        fit = glm("am ~ wt", cars, "binomial", control={"maxit": 2})
    assert (fit.iter, fit.converged, fit.se.isna().all()) == (2, False, True)
    with pytest.raises(GlmpyError, match="stopped short"):
        fit.drop1()


def test_counts_with_no_overdispersion():
    table = {"y": [2, 3, 2, 3, 4, 5, 4, 5], "x": [0, 0, 0, 0, 1, 1, 1, 1]}
    with pytest.warns(ConvergenceWarning, match="poisson"):
        fit = glm_nb("y ~ x", table)
    assert_allclose(fit.se, glm("y ~ x", table, "poisson").se, rtol=1e-4)


def exact_least_squares(X, y):
    rows = [[Fraction(v) for v in row] for row in np.c_[X, y].tolist()]
    width = X.shape[1]
    system = [[sum(r[i] * r[j] for r in rows) for j in range(width + 1)] for i in range(width)]
    for i in range(width):
        system[i] = [v / system[i][i] for v in system[i]]
        system = [row if k == i else [a - row[i] * b for a, b in zip(row, system[i])] for k, row in enumerate(system)]
    return [float(row[-1]) for row in system]


@pytest.mark.parametrize(
    ("start", "degree", "noise"), [(0, 5, 0), (0, 5, 1e7), (0, 9, 10), (2000, 3, 1), (1.7e9, 1, 1)]
)
def test_ill_conditioned_least_squares_keeps_its_digits(start, degree, noise):
    x = start + np.arange(25.0)
    X = np.vander(x, degree + 1, increasing=True)
    y = X.sum(axis=1) + noise * np.random.default_rng(1).normal(size=25)
    assert_allclose(lm("y ~ 0 + X").coef, exact_least_squares(X, y), rtol=1e-12)


@pytest.mark.parametrize("rows", [50, 70_000])
def test_aliasing_is_told_from_mere_collinearity(rows):
    rng = np.random.default_rng(2)
    x, z, y, g = *rng.normal(size=(3, rows)), rng.integers(0, 20, rows)
    begin = 1.7e9 + 1e5 * x
    end = begin + 50 * rng.random(rows)
    assert lm("y ~ x + I(x + 1e-8 * z)").rank == 3
    assert lm("y ~ x + z + I(x / 3 - z)").coef.isna().tolist() == [False, False, False, True]
    assert lm("y ~ begin + end + I(end - begin)").rank == 3
    assert lm("y ~ factor(g) + factor(g %/% 5) + x").rank == len(set(g)) + 1
