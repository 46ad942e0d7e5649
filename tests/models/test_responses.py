"""Ordered, zero-heavy and Tweedie responses: optimality, invariance, limits and refusals."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import integrate, stats

import glmpy
from glmpy import GlmpyError, SeparationWarning, glm, hurdle, polr, predict, tweedie, zeroinfl
from glmpy.cli import main
from glmpy.families.family import Observations


def simulated(seed=0, rows=400):
    rng = np.random.default_rng(seed)
    x, z = rng.normal(size=(2, rows))
    counts = rng.poisson(np.exp(1 + x / 2) * rng.gamma(2, 1 / 2, rows)) * (rng.logistic(size=rows) + z > -1)
    grade = np.digitize(x + rng.logistic(size=rows), [-1, 0, 1])
    return pd.DataFrame({"x": x, "z": z, "n": counts, "grade": grade, "g": rng.choice(list("abc"), rows)})


MODELS = {
    "polr": lambda d: polr("grade ~ x + g", d),
    "zeroinfl": lambda d: zeroinfl("n ~ x + g + offset(z / 9) | z", d, dist="negbin"),
    "hurdle": lambda d: hurdle("n ~ x + g | z + offset(z / 9)", d, dist="negbin"),
}


@pytest.mark.parametrize("model", MODELS)
@settings(max_examples=5, derandomize=True, deadline=None)
@given(st.integers(0, 99), st.integers(-6, 6))
def test_units_do_not_matter(model, seed, power):
    d = simulated(seed)
    plain, moved = MODELS[model](d), MODELS[model](d.assign(x=(d.x + 2000) * 10.0**power))
    assert moved.converged
    assert_allclose(moved.fitted, plain.fitted, rtol=1e-6)
    assert_allclose(moved.se.filter(like="x") * 10.0**power, plain.se.filter(like="x"), rtol=1e-5)


@pytest.mark.parametrize("model", MODELS)
def test_dask_gives_the_same_fit(model):
    d = simulated()
    local, lazy = MODELS[model](d), MODELS[model](dd.from_pandas(d, 3))
    assert_allclose(lazy.vcov, local.vcov, rtol=1e-6, atol=1e-12)
    assert str(lazy.summary()).split("\n\n")[1:] == str(local.summary()).split("\n\n")[1:]


@pytest.mark.parametrize("model", MODELS)
def test_a_predictions_error_is_that_of_its_numerical_gradient(model):
    fit = MODELS[model](simulated())
    inner = glmpy.fit.fitted.unwrap(fit)
    block, values = inner.sample.rows.blocks[0], inner.estimates.values

    def at(own):
        return inner.scale("response").predict(inner.parameters.linear_predictors(block, own))[:, 0]

    gradient = np.array([(at(values + step) - at(values - step)) / 2e-6 for step in 1e-6 * np.eye(len(values))])
    found = np.ravel(predict(fit, simulated()[:1], "response", se_fit=True)["se_fit"])
    assert_allclose(found, np.sqrt(np.diag(gradient.T @ fit.vcov.to_numpy() @ gradient)), rtol=1e-5)


def test_a_profile_limit_raises_the_deviance_by_its_quantile():
    d = simulated()
    fit = polr("grade ~ x + g", d, method="probit")
    for limit in glmpy.confint(fit).loc["x"]:
        held = polr("grade ~ g", d, offset=limit * d.x, method="probit")
        assert_allclose(held.deviance - fit.deviance, glmpy.qchisq(0.95, 1), rtol=1e-5)


def test_a_column_that_is_aliased_with_the_thresholds_has_no_estimate():
    d = simulated()
    fit, direct = polr("grade ~ x + I(1 - x)", d), polr("grade ~ x", d)
    assert np.isnan(fit.coef["I(1 - x)"])
    assert_allclose(fit.zeta, direct.zeta)


def test_what_runs_off_is_named():
    d = simulated()
    with pytest.warns(SeparationWarning, match=r"run off: gc to \+Inf\. "):
        polr("grade ~ x + g", d.assign(grade=d.grade.mask(d.g == "c", 3)))
    even = d.assign(n=np.arange(400) % 3 + 1).assign(n=lambda t: t.n * (t.z > -1))
    with pytest.warns(SeparationWarning, match="not overdispersed"):
        assert hurdle("n ~ x", even, dist="negbin").theta == np.inf
    with pytest.warns(SeparationWarning, match=r"not in excess.*zero_\(Intercept\) to -Inf"):
        fit = zeroinfl(
            "n ~ x | 1", even.assign(n=even.n.mask(even.index > 5, 2)).assign(n=lambda t: t.n * (t.index > 0))
        )
    assert fit.se.isna().tolist() == [False, False, True]


@pytest.mark.parametrize(
    ("work", "message"),
    [
        (lambda d: polr("g ~ x", d), "order is unknown"),
        (lambda d: polr("grade ~ x", d, weights="1 * (grade != 1)"), "no weight in the class '1'"),
        (lambda d: polr("I(n > 0) ~ x", d), "For two, use glm"),
        (lambda d: zeroinfl("I(n + 1) ~ x", d), "no zeros"),
        (lambda d: hurdle("I(n - 1) ~ x", d), "negative count"),
        (lambda d: hurdle("I(n / 2) ~ x", d), "not whole"),
        (lambda d: hurdle("n ~ x | z | g", d), "3 parts"),
        (lambda d: glm("n ~ x", d, tweedie(2.5)), "var_power under 2"),
    ],
)
def test_bad_input_is_refused(work, message):
    with pytest.raises(GlmpyError, match=message):
        work(simulated())


def test_an_empty_class_is_named():
    d = simulated()
    with pytest.warns(glmpy.GlmpyWarning, match="no fitted row in '4'"):
        polr("grade ~ x", d.assign(grade=pd.Categorical(d.grade, range(5), ordered=True)))


def test_update_changes_each_part():
    fit = hurdle("n ~ x + g | z + g", simulated())
    assert fit.update(". ~ . | . - g").formula == "n ~ x + g | z"
    assert fit.update(". ~ . - g").formula == "n ~ x | z"


def test_brants_test_holds_its_level_and_has_power():
    p_values = [glmpy.brant(polr("grade ~ x + z", simulated(seed))).iloc[0, 2] for seed in range(100)]
    assert stats.kstest(p_values, "uniform").pvalue > 0.01
    d = simulated()
    assert (
        glmpy.brant(polr("grade ~ x + z", d.assign(grade=d.grade.mask(d.z > 1, d.grade // 2 * 3)))).loc["z"].iloc[2]
        < 0.01
    )


def test_the_dispersion_test_is_an_auxiliary_regression():
    d = simulated()
    fit = glm("n ~ x", d, "poisson")
    d = d.assign(mu=fit.fitted, excess=((d.n - fit.fitted) ** 2 - d.n) / fit.fitted)
    for trafo, right in ((None, "1"), (2, "mu - 1")):
        auxiliary = glmpy.tidy(glmpy.lm(f"excess ~ {right}", d))
        assert_allclose(glmpy.dispersiontest(fit, trafo).statistic, auxiliary["statistic"])


def test_a_rootogram_hangs_the_counts_from_their_expectation():
    d = simulated()
    fit = glm("n ~ x", d, "poisson")
    bars = glmpy.rootogram(fit, max=3).axes[0].patches
    assert_allclose([bar.get_height() ** 2 for bar in bars], np.bincount(d.n)[:4])
    expected = [stats.poisson.pmf(k, fit.fitted).sum() for k in range(4)]
    assert_allclose([(bar.get_y() + bar.get_height()) ** 2 for bar in bars], expected)


def tweedie_density(y, power, dispersion):
    ones = np.ones(len(y))
    return np.exp(tweedie(power, 0).log_density(Observations(y, np.log(2) * ones, ones, ones), dispersion))


@pytest.mark.parametrize("power", [1.1, 1.5, 1.9, 2, 2.1, 3, 5])
@pytest.mark.parametrize("dispersion", [0.001, 0.3])
def test_tweedies_density_has_its_mass_mean_and_variance(power, dispersion):
    y = np.geomspace(1e-6, 3000, 6000)
    density, at_zero = tweedie_density(y, power, dispersion), 0
    if power < 2:
        at_zero = tweedie_density(np.zeros(1), power, dispersion)[0]
    mass, mean, square = (integrate.trapezoid(density * y ** (k + 1), np.log(y)) for k in range(3))
    assert_allclose([mass + at_zero, mean, square - 4], [1, 2, dispersion * 2**power], rtol=1e-5)


def test_the_likelihood_finds_tweedies_power():
    rng = np.random.default_rng(1)
    table = {"y": rng.gamma(rng.poisson(1.5, 2000), 2)}  # sums of exponentials have the power 1.5
    assert max([1.3, 1.4, 1.5, 1.6, 1.7], key=lambda p: float(glm("y ~ 1", table, tweedie(p, 0)).logLik())) == 1.5


def test_cross_validated_deviance_equals_direct_refits():
    d = simulated().assign(w=lambda t: 1 + t.grade)
    for model in (lambda t: hurdle("n ~ x | z", t, weights="w"), lambda t: glm("n ~ x", t, "poisson", weights="w")):
        found = glmpy.cv_glm(d, model(d), "deviance", K=4)
        folds = [found.folds == k for k in range(4)]
        total = sum(model(d[~out]).prediction_error(d[out], "deviance") * d.w[out].sum() for out in folds)
        assert_allclose(found.delta[0], total / d.w.sum(), rtol=1e-6)


@pytest.mark.parametrize(
    ("args", "call"),
    [
        (["gear ~ wt", "mtcars", "--family=ordinal", "--link=probit"], 'method = "probit"'),
        (["count ~ spray | 1", "InsectSprays", "--family=hurdle", "--dist=geometric"], "truncated geometric"),
        (["count ~ 1", "InsectSprays", "--family=zeroinfl"], "Zero-inflation"),
        (["count ~ spray", "InsectSprays", "--family=tweedie", "--var-power=1.2"], "Tweedie family"),
    ],
)
def test_the_command_reaches_each_model(args, call, capsys):
    assert main(args) == 0
    assert call in capsys.readouterr().out


def test_runs_of_rows_add_up_to_the_block(monkeypatch):
    whole = MODELS["zeroinfl"](simulated())
    monkeypatch.setattr("glmpy.solvers.newton.MOST_INFORMATION", 1)
    monkeypatch.setattr("glmpy.solvers.newton.LEAST_ROWS", 70)
    assert_allclose(MODELS["zeroinfl"](simulated()).vcov, whole.vcov, rtol=1e-6)


@pytest.mark.filterwarnings("ignore::glmpy.GlmpyWarning")  # so few rows may have no finite optimum
@pytest.mark.parametrize("model", [zeroinfl, hurdle])
@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.integers(0, 999))
def test_estimating_theta_is_no_worse_than_fixing_it(model, seed):
    d = simulated(seed, rows=60)
    free, *fixed = (model("n ~ x | 1", d, dist=dist).deviance for dist in ("negbin", "poisson", "geometric"))
    assert free <= min(fixed) + 1e-6
