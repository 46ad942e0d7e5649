import re
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, special

from glmpy import (
    ConvergenceWarning,
    Gamma,
    GlmpyError,
    GlmpyWarning,
    binomial,
    gaussian,
    glm,
    glm_nb,
    inverse_gaussian,
    poisson,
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
