"""Designs with a large factor give what the same columns give as a dense matrix."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import glmpy
from glmpy import GlmpyError, anova, coeftest, glm, lm, model_matrix, predict, summary, vcovCL, vcovHC
from glmpy.engine.stages import StagedTriangle
from glmpy.fit.fitted import unwrap

CODINGS = ["factor(g)", "C(factor(g), contr.sum)"]
TERMS = ["x", "level", "factor(h)", "trait", "I(2 * x + level)", "factor(g %/% 3)", "year + I(year^2)", "factor(h):x"]


def panel(seed=0, people=210, each=8, periods=5):
    rng, rows = np.random.default_rng(seed), people * each
    g, h, x = np.repeat(np.arange(people), each), rng.integers(periods, size=rows), rng.normal(size=rows)
    eta = x / 3 + rng.normal(size=people)[g] / 3 + h / 9
    table = pd.DataFrame({"g": g, "h": h, "x": x, "level": rng.normal(size=people)[g], "trait": np.cos(h)})
    table["year"], table["w"] = rng.integers(1990, 2025, rows), rng.uniform(1, 2, rows)
    return table.assign(y=eta + rng.normal(size=rows), n=rng.poisson(np.exp(2 + eta)), b=rng.random(rows) < 0.8)


def dense_twin(fit, d, response, *family, **options):
    X = model_matrix(fit).to_numpy()
    return (glm if family else lm)(f"{response} ~ X - 1", d, *family, **options)


@pytest.mark.parametrize("coding", CODINGS)
@settings(max_examples=25)
@given(st.permutations(TERMS), st.integers(0, 4), st.integers(0, 4), st.booleans(), st.booleans())
def test_coefficients_errors_and_aliasing_are_those_of_the_dense_fit(coding, terms, count, place, intercept, counts):
    terms = terms[:count]
    terms.insert(place, coding)
    d, (response, *family) = panel(), ("n", "poisson") if counts else ("y",)
    formula = f"{response} ~ {' + '.join(terms)}{'' if intercept else ' - 1'}"
    fit = glm(formula, d, *family, weights="w") if counts else lm(formula, d, weights="w")
    twin = dense_twin(fit, d, response, *family, weights="w")
    assert isinstance(unwrap(fit).solution.triangle, StagedTriangle)
    assert_array_equal(fit.coef.isna(), twin.coef.isna())
    assert_allclose(fit.se, twin.se, rtol=1e-6)
    assert_allclose(fit.coef / fit.se, twin.coef / twin.se, atol=1e-6)
    assert_allclose(fit.hatvalues(), twin.hatvalues(), atol=1e-8)
    assert_allclose(predict(fit, d[:9], se_fit=True), predict(twin, se_fit=True)[:9], rtol=1e-6)


SECOND_FACTORS = [
    "factor(firm)",
    "factor(g %/% 4)",
    "C(factor(g %/% 5), contr.sum)",
    "factor(firm):x",
    "factor(sector)",
]


@settings(max_examples=15)
@given(st.permutations([*SECOND_FACTORS, "level", "year + I(year^2)"]), st.integers(0, 2), st.booleans())
def test_a_second_large_factor_in_sparse_tables_gives_the_dense_fit(terms, place, counts):
    d, (response, *family) = panel(people=240, each=7), ("n", "poisson") if counts else ("y",)
    moves = np.random.default_rng(1).integers(3, size=len(d))
    d["firm"] = d.g // 60 * 10 + (d.g + moves) % 10  # four sets of firms that no one moves between
    d["sector"] = d.firm // 5
    terms = terms[:2]
    terms.insert(place, "factor(g)")
    formula = f"{response} ~ {' + '.join(terms)}"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("glmpy.design.schema.SPARSE_VALUES", 0)
        patch.setattr("glmpy.engine.matrix.LARGE_TABLE", 0)
        patch.setattr("glmpy.engine.matrix.SPARSE_SHARE", 1e9)
        patch.setattr("glmpy.engine.gram.SPARSE_SHARE", 1e9)
        fit = glm(formula, d, *family) if counts else lm(formula, d)
    twin = dense_twin(fit, d, response, *family)
    assert_array_equal(fit.coef.isna(), twin.coef.isna())
    assert_allclose(fit.se, twin.se, rtol=1e-6)
    assert_allclose(fit.coef / fit.se, twin.coef / twin.se, atol=1e-6)
    assert_allclose(fit.hatvalues(), twin.hatvalues(), atol=1e-8)


@pytest.mark.parametrize("numbers", ["x", "level + x", "poly(year, 3, raw = TRUE)"])
def test_robust_errors_beside_two_large_factors_are_those_of_the_dense_fit(numbers, monkeypatch):
    monkeypatch.setattr("glmpy.design.schema.SPARSE_VALUES", 0)
    d = panel(periods=60)
    fit = lm(f"y ~ {numbers} + factor(g) + factor(h)", d)
    found, expected = (vcovHC(own).to_numpy() for own in (fit, dense_twin(fit, d, "y")))
    errors = np.sqrt(expected.diagonal())
    assert_allclose(found / np.outer(errors, errors), expected / np.outer(errors, errors), atol=1e-6)


@pytest.mark.parametrize("gaps", [[(7, 9)], [(0, 9)], [(7, 0), (3, 3)], [(0, 0)]])
def test_empty_cells_are_aliased_in_rs_order(gaps):
    d = panel(people=18, each=400, periods=16)
    d = d[[cell not in gaps for cell in zip(d.g, d.h)]]
    fit = lm("y ~ x + factor(g) * factor(h)", d)
    twin = dense_twin(fit, d, "y")
    assert_allclose(fit.coef, twin.coef, atol=1e-9)
    assert_allclose(fit.vcov, twin.vcov, atol=1e-9)
    with pytest.warns(glmpy.GlmpyWarning, match="cannot estimate 1 row"):
        found = predict(fit, {"x": 0, "g": [gaps[0][0], 1], "h": [gaps[0][1], 1]})
    assert found.isna().tolist() == [True, False]


@pytest.mark.parametrize("coding", CODINGS)
def test_a_raw_cubic_has_the_fit_of_an_orthogonal_one(coding):
    raw, orthogonal = (lm(f"y ~ poly(year, 3, raw = {raw}) + {coding}", panel()) for raw in ("TRUE", "FALSE"))
    assert_allclose(raw.fitted, orthogonal.fitted, atol=1e-6)
    assert_allclose((raw.coef / raw.se).iloc[3:], (orthogonal.coef / orthogonal.se).iloc[3:], atol=1e-5)


@pytest.mark.parametrize("coding", CODINGS)
@pytest.mark.parametrize("last_is_separated", [False, True])
@pytest.mark.parametrize("base_is_separated", [False, True])
def test_separated_levels_are_named(base_is_separated, last_is_separated, coding):
    d = panel()
    d.loc[d.g == 0, "b"] = base_is_separated | (np.arange(8) > 3)
    d.loc[d.g == 209, "b"] = last_is_separated | (np.arange(8) > 3)
    with pytest.warns(glmpy.SeparationWarning):
        fit = glm(f"b ~ x + {coding}", d, "binomial")
        twin = dense_twin(fit, d, "b", "binomial")
    assert_array_equal(unwrap(fit).estimates.runs_off, unwrap(twin).estimates.runs_off)
    assert_allclose([fit.coef["x"], fit.se["x"]], [twin.coef.iloc[1], twin.se.iloc[1]], rtol=1e-6)
    is_mixed = d.b.groupby(d.g).transform("nunique") == 2
    assert_allclose(fit.hatvalues()[is_mixed], twin.hatvalues()[is_mixed], atol=1e-9)


@pytest.mark.parametrize("coding", CODINGS)
def test_the_verbs_agree_with_the_dense_fit(coding):
    d = panel()
    fit = lm(f"y ~ x + level + {coding} + factor(h)", d)
    twin = dense_twin(fit, d, "y")
    for verb in (vcovHC, lambda m: vcovCL(m, "~ h + g"), lambda m: vcovCL(m, "~ year", "HC2"), glmpy.dfbetas):
        assert_allclose(verb(fit), verb(twin), atol=1e-9)
    steps = [lm(f"y ~ {right}", d).deviance for right in ("1", "x", "x + level", "x + level + factor(g)")]
    assert_allclose(anova(fit)["Sum Sq"][:4], -np.diff([*steps, fit.deviance]))
    assert fit.drop1()["Df"][1:].tolist() == [1, 0, 208, 4]


@pytest.mark.parametrize("coding", CODINGS)
@pytest.mark.parametrize("weightless", [[0], [5, 9, 100], [209], [3, 208, 209]])
def test_levels_without_weight_are_aliased_in_rs_order(weightless, coding):
    d = panel()
    d.loc[d.g.isin(weightless), "w"] = 0
    fit = glm(f"n ~ x + {coding} + year", d, "poisson", weights="w")
    twin = dense_twin(fit, d, "n", "poisson", weights="w")
    assert_allclose([*fit.coef, *fit.se], [*twin.coef, *twin.se], rtol=1e-8, atol=1e-8)


@pytest.mark.parametrize("coding", CODINGS)
def test_a_level_of_one_row_has_leverage_one(coding):
    d = panel(people=3000, each=2)[1:-1]
    hat = lm(f"y ~ x + {coding}", d, weights="w").hatvalues()
    assert np.flatnonzero(hat == 1).tolist() == [0, len(d) - 1]


def test_a_resample_leaves_out_the_levels_that_it_did_not_draw():
    d = panel(people=400, each=3)
    glmpy.set_seed(1)
    found = glmpy.boot(lm("y ~ x + factor(g)", d), R=2).t
    assert np.isfinite(np.asarray(found)[:, 1]).all() and np.isnan(np.asarray(found)).any()


def test_profile_intervals_are_those_of_the_dense_fit():
    d = panel()
    fit = glm("n ~ x + year | g", d, "poisson")
    twin = dense_twin(fit, d, "n", "poisson")
    assert list(fit.confint().index) == ["(Intercept)", "x", "year"]
    assert_allclose(fit.confint(), twin.confint([0, 210, 211]), atol=1e-6)


@pytest.mark.parametrize("coding", CODINGS)
def test_a_ridge_is_that_of_the_dense_fit(coding):
    d = panel()
    fit = glm(f"n ~ x + level + {coding}", d, "poisson", penalty=glmpy.ridge(2))
    X = model_matrix(fit).to_numpy()[:, 1:]
    twin = glm("n ~ X", d, "poisson", penalty=glmpy.ridge(2))
    assert_allclose([*fit.coef, *fit.se, fit.edf], [*twin.coef, *twin.se, twin.edf], atol=1e-7)


@pytest.fixture(scope="module")
def wide():
    d = panel(people=12_000, each=4)
    return d, lm("y ~ x + year | g + h", d)


def test_twelve_thousand_people_give_the_within_estimator(wide):
    d, fit = wide
    columns = d[["y", "x", "year"]].join(pd.get_dummies(d.h, prefix="h", drop_first=True, dtype=float))
    within = lm("y ~ . - 1", columns - columns.groupby(d.g).transform("mean"))
    names, spare = ["x", "year"], within.df_residual / fit.df_residual
    assert_allclose(fit.coef[names], within.coef[names])
    assert_allclose(fit.se[names], within.se[names] * np.sqrt(spare))
    assert_allclose(fit.hatvalues(), within.hatvalues() + 1 / 4)
    clustered = vcovCL(within, d.g, "HC0").loc[names, names]
    assert_allclose(vcovCL(fit, "~ g", "HC0").loc[names, names], clustered)
    assert_allclose(vcovHC(fit, "HC0").loc[names, names], vcovHC(within, "HC0").loc[names, names])
    assert_allclose(coeftest(fit, "~ g").loc[names, "Std. Error"], np.sqrt(np.diag(clustered) * spare), rtol=1e-3)
    assert_allclose(predict(fit, d, se_fit=True)["se_fit"] ** 2, fit.hatvalues() * fit.dispersion)
    assert anova(fit)["Df"].tolist() == [11_999, 4, 1, 1, fit.df_residual]
    t = summary(fit, vcov="~ g").coefficients.loc["x", "t value"]
    assert_allclose(glmpy.linearHypothesis(fit, "x = 0", vcov="~ g")["F"].iloc[1], t**2)
    assert_allclose(glmpy.waldtest(fit, "x", vcov="~ g")["F"].iloc[1], t**2)


def test_a_negative_binomial_beside_twelve_thousand_people_is_at_its_optimum(wide):
    d = wide[0].assign(n=lambda d: d.n * (d.index % 3) + 1)
    fit = glmpy.glm_nb("n ~ x | g", d)
    scores = (d.n - fit.fitted) / (1 + fit.fitted / fit.theta)
    assert_allclose([scores @ d.x / len(d), *scores.groupby(d.g).sum()], 0, atol=1e-6)
    shapes = fit.theta * np.array([[0.999], [1], [1.001]])
    assert stats.nbinom.logpmf(d.n, shapes, shapes / (shapes + fit.fitted.to_numpy())).sum(axis=1).argmax() == 1


def test_the_bar_hides_rows_and_a_long_summary_is_cut(wide):
    d, fit = wide
    for text in (repr(fit), str(summary(fit)), str(glmpy.regression_table(fit, vcov="~ g"))):
        assert "factor(g)1" not in text and "Fixed effects: factor(g)" in text and "year" in text
    written_out = lm("y ~ x + year + factor(g) + factor(h)", d)
    assert_allclose(written_out.coef[fit.coef.index], fit.coef, atol=1e-9)
    assert 'getOption("max.print") -- omitted 10006 rows' in str(summary(written_out))


def test_tables_and_plots_leave_out_the_rows_after_the_bar():
    d = panel()
    fit, written_out = (glm(f"n ~ x + year {right}", d, "poisson") for right in ("| g", "+ factor(g)"))
    table = fit.tidy(conf_int=True).set_index("term")
    assert list(table.index) == list(fit.confint_default().index) == ["(Intercept)", "x", "year"]
    assert_allclose(table[["conf_low", "conf_high"]], written_out.confint(list(table.index)), atol=1e-6)
    assert_allclose(table["std_error"], written_out.se[table.index])
    assert [tick.get_text() for tick in fit.plot_coef().axes[0].get_yticklabels()] == ["x", "year"]
    assert_allclose(fit.avg_slopes()["estimate"], written_out.avg_slopes(variables=["x", "year"])["estimate"])


def test_the_bar_survives_update_and_saving(wide, tmp_path):
    d, fit = wide
    assert fit.update(". ~ . - year").formula == "y ~ x | g + h"
    assert fit.update(". ~ . | g").formula == "y ~ x + year | g"
    assert lm("y ~ . | g", d[["y", "x", "g"]]).formula == "y ~ x | g"
    assert np.isnan(lm("y ~ level + x | g", d).coef["level"])
    glmpy.save_model(fit, tmp_path / "m")
    loaded = glmpy.load_model(tmp_path / "m")
    assert_array_equal(*(predict(own, d[:9], interval="prediction") for own in (loaded, fit)))
    assert str(summary(loaded)) == str(summary(fit))


@pytest.mark.parametrize(
    "work, message",
    [
        (lambda d, fit: glmpy.multinom("h ~ factor(g)", d), "multinom takes up to 10,000 columns"),
        (lambda d, fit: glm("b ~ x | g", d, "binomial", method="firth"), "other than irls takes up to"),
        (lambda d, fit: glmpy.avg_slopes(fit), "takes up to 10,000 columns"),
        (lambda d, fit: glmpy.dfbetas(fit), "over the limit"),
        (lambda d, fit: model_matrix(fit), "over the limit"),
        (lambda d, fit: lm("y ~ x | g^h", d), "a sum of factors"),
        (lambda d, fit: lm("y ~ factor(g) + factor(g):x", d), "Only one factor may be larger"),
        (lambda d, fit: lm("y ~ C(factor(g %% 9000), contr.helmert)", d), "too many levels for these contrasts"),
        (lambda d, fit: lm("y ~ bs(x, df = 1000)", pd.concat([d[["x", "y"]]] * 7)), "over the limit"),
    ],
)
def test_what_needs_too_much_memory_is_refused(wide, work, message):
    with pytest.raises(GlmpyError, match=message):
        work(*wide)
