"""Mixed models, against dense algebra and by what must not matter."""

import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import integrate, linalg, optimize, stats

import glmpy
from glmpy import GlmpyError, VarCorr, anova, confint, fixef, glmer, isSingular, lm, lmer, predict, ranef
from glmpy.fit.fitted import unwrap
from tests.conftest import NASTY

RANDOM_PARTS = ["(x | g)", "(x || g) + (1 | k)", "(x | a/g/h)", "(1 | a/g) + (z | k) + (0 + f | m)", "(0 + f | g:h)"]


def grouped(seed=0, rows=240):
    rng = np.random.default_rng(seed)
    d = pd.DataFrame(
        {name: rng.integers(count, size=rows) for name, count in {"g": 12, "h": 2, "k": 7, "m": 5}.items()}
    )
    d = d.assign(a=d.g // 3, f=rng.choice(["u", "v"], rows), x=rng.normal(size=rows), z=rng.normal(size=rows))
    eta = d.x / 2 + rng.normal(size=12)[d.g] + d.x * rng.normal(0, 0.5, 12)[d.g] + rng.normal(0, 0.7, 7)[d.k]
    d = d.assign(w=rng.uniform(0.5, 2, rows), y=eta + rng.normal(size=rows), n=rng.poisson(np.exp(1 + eta / 2)))
    return d.assign(b=(eta + rng.logistic(size=rows) > 0) * 1)


def dense_random_part(fit, d):
    """Z, and the covariance of its effects."""
    inner, columns, blocks = unwrap(fit), [], []
    for term, own in zip(inner.design.terms, inner.components):
        groups = pd.get_dummies(d[list(term.grouping)].apply(tuple, axis=1)).to_numpy(float)
        effects = glmpy.model_matrix(term.effects.text(), d).to_numpy()
        columns.append((groups[:, :, None] * effects[:, None]).reshape(len(d), -1))
        blocks.append(np.kron(np.eye(groups.shape[1]), own.root @ own.root.T))
    return np.hstack(columns), linalg.block_diag(*blocks)


@pytest.fixture(params=["dense", "sparse"])
def storage(request, monkeypatch):
    if request.param == "sparse":
        monkeypatch.setattr("glmpy.solvers.mixed.structure.DENSE_VALUES", 0)
        monkeypatch.setattr("glmpy.solvers.mixed.structure.SPARSE_SHARE", 1e9)
        monkeypatch.setattr("glmpy.engine.rows.BLOCK_ROWS", 100)


@pytest.mark.parametrize("random", RANDOM_PARTS)
def test_a_linear_fit_is_that_of_dense_algebra(random, storage):
    d = grouped()
    fit = lmer(f"y ~ x + f + {random}", d, REML=False, weights="w")
    (Z, G), X = dense_random_part(fit, d), fit.model_matrix().to_numpy()
    V = Z @ G @ Z.T + np.diag(fit.sigma() ** 2 / d.w)
    information, residuals = X.T @ np.linalg.solve(V, X), d.y - X @ fixef(fit)
    assert_allclose(fit.logLik(), stats.multivariate_normal.logpdf(residuals, cov=V))
    assert_allclose(fixef(fit), np.linalg.solve(information, X.T @ np.linalg.solve(V, d.y)))
    assert_allclose(fit.vcov, np.linalg.inv(information), rtol=1e-6)
    assert_allclose(fit.fitted, X @ fixef(fit) + Z @ G @ Z.T @ np.linalg.solve(V, residuals), atol=1e-8)
    variances = np.concatenate([own.diagonal(axis1=1, axis2=2).ravel() for own in ranef(fit).cond_var.values()])
    assert_allclose(np.sort(variances), np.sort(np.diag(G - G @ Z.T @ np.linalg.solve(V, Z @ G))), atol=1e-10)


FITS = {
    "REML": lambda right, d: lmer(f"y ~ {right}", d, weights="w"),
    "logit": lambda right, d: glmer(f"b ~ {right}", d, "binomial"),
    "cauchit": lambda right, d: glmer(f"b ~ {right}", d, glmpy.binomial("cauchit")),
    "cloglog": lambda right, d: glmer(f"b ~ {right}", d, glmpy.binomial("cloglog")),
    "poisson": lambda right, d: glmer(f"n ~ {right} + offset(z / 9)", d, "poisson", weights="w"),
}


def assert_exact_gradient(fit):
    solution, rng = unwrap(fit).solution, np.random.default_rng(0)
    roots = [0.4 * np.eye(len(own)) + rng.normal(0, 0.1, own.shape) for own in solution.optimum.roots]
    moves, shift = [rng.normal(size=own.shape) for own in roots], rng.normal(size=len(solution.coef))

    def along(step):
        return solution.criterion.evaluate([a + step * b for a, b in zip(roots, moves)], solution.coef + step * shift)

    found = along(0)
    slope = found.in_coef @ shift + sum(map(np.vdot, found.in_roots, moves))
    assert_allclose(slope, (along(1e-5).value - along(-1e-5).value) / 2e-5, rtol=1e-6)


@pytest.mark.parametrize("random", [RANDOM_PARTS[0], *RANDOM_PARTS[2:4]])
@pytest.mark.parametrize("model", FITS)
def test_the_gradient_is_exact(model, random, storage):
    fit = FITS[model](f"x + {random}", grouped())
    assert fit.converged
    assert_exact_gradient(fit)


@pytest.mark.parametrize("link", ["logit", "probit"])
def test_quadrature_gives_the_likelihood_itself(link):
    d, family = grouped(rows=90), glmpy.binomial(link)
    assert_exact_gradient(glmer("b ~ x + (0 + w | g)", d, family, nAGQ=3))
    fit = glmer("b ~ x + (1 | g)", d, family, nAGQ=25)
    eta, deviation = predict(fit, re_form="~0"), VarCorr(fit)["sdcor"][0]

    def density(u, rows):
        return stats.bernoulli.pmf(
            rows.b, family.link.inverse(eta[rows.index].to_numpy() + deviation * u)
        ).prod() * stats.norm.pdf(u)

    wanted = sum(np.log(integrate.quad(density, -7, 7, (rows,), epsabs=0)[0]) for _, rows in d.groupby("g"))
    assert_allclose(fit.logLik(), wanted, rtol=1e-7)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    model=st.sampled_from(["REML", "logit"]),
    unit=st.sampled_from([1e-6, 1e6]),
    origin=st.sampled_from([0, 2000]),
    seed=st.integers(0, 99),
)
def test_units_do_not_matter(model, unit, origin, seed):
    d = grouped(seed, 150)
    plain = FITS[model]("x + (x | g)", d)
    moved = FITS[model]("x + (x | g)", d.assign(x=unit * (d.x + origin), y=(d.y + origin) / unit, w=d.w * unit))
    assert moved.converged
    assert isSingular(moved) == isSingular(plain)
    back = moved.fitted * unit - origin if model == "REML" else moved.fitted
    assert_allclose(back, plain.fitted, atol=2e-4)


def test_a_variance_of_zero_is_exact_and_named():
    d = pd.DataFrame({"g": np.repeat(np.arange(6), 4), "y": np.tile([1.0, 2, 4, 7], 6)})
    fit = lmer("y ~ 1 + (1 | g)", d)
    assert fit.converged and isSingular(fit) and VarCorr(fit)["vcov"][0] == 0
    assert "(1 | g) has no variance" in str(fit)
    assert confint(fit).iloc[0, 0] == 0
    assert_allclose(fit.se, lm("y ~ 1", d).se)


def test_a_correlation_of_one_is_exact_and_named():
    d = pd.DataFrame({"g": np.repeat(np.arange(6), 4), "x": np.tile([0, 1, 2, 3], 6)})
    fit = lmer("y ~ x + (x | g)", d.assign(y=d.g * (1 + d.x) + np.tile([1, -1, -1, 1], 6)))
    assert VarCorr(fit)["sdcor"][2] == 1
    assert "(x | g) has a correlation of 1" in str(fit.summary())


def test_the_search_leaves_a_boundary_when_the_optimum_is_inside(monkeypatch):
    wanted = lmer("y ~ x + (x | g) + (1 | k)", grouped())
    monkeypatch.setattr("glmpy.solvers.mixed.covariances.OTHER_DEVIATIONS", ())
    monkeypatch.setattr(
        "glmpy.solvers.mixed.linear.LinearCriterion.start", lambda own: [np.zeros((2, 2)), np.zeros((1, 1))]
    )
    assert_allclose(lmer("y ~ x + (x | g) + (1 | k)", grouped()).deviance, wanted.deviance)


def test_a_profile_limit_is_where_the_deviance_has_risen():
    d = grouped(3, 80)
    fit = lmer("y ~ x + (x | g)", d, REML=False)
    limits, (Z, _), X = confint(fit, level=0.6).to_numpy(), dense_random_part(fit, d), fit.model_matrix().to_numpy()
    best = np.array([*VarCorr(fit)["sdcor"], *fixef(fit)])

    def deviance(others, place, value):
        first, second, correlation, sigma, *coef = np.insert(others, place, value)
        both = first * second * correlation
        V = Z @ np.kron(np.eye(12), [[first**2, both], [both, second**2]]) @ Z.T + sigma**2 * np.eye(len(d))
        return np.linalg.slogdet(2 * np.pi * V)[1] + (d.y - X @ coef) @ np.linalg.solve(V, d.y - X @ coef)

    bounds = [(0, 9), (0, 9), (-1, 1), (0.1, 9), (-9, 9), (-9, 9)]
    for place, side in [(0, 0), (1, 1), (2, 0), (3, 1), (5, 0)]:
        held = (place, limits[place, side])
        found = optimize.minimize(deviance, np.delete(best, place), held, bounds=bounds[:place] + bounds[place + 1 :])
        assert_allclose(found.fun - fit.deviance, stats.chi2.ppf(0.6, 1), atol=1e-3)


@pytest.mark.parametrize("model", ["REML", "logit"])
def test_the_bootstrap_agrees_with_the_profile(model):
    fit = FITS[model]("x + (1 | g)", grouped(rows=600))
    glmpy.set_seed(1)
    drawn, profiled = confint(fit, level=0.8, method="boot", nsim=80), confint(fit, level=0.8)
    assert (drawn - profiled).abs().div(profiled.diff(axis=1).iloc[:, 1], axis=0).max(axis=None) < 0.3
    assert confint(fit, "theta_", method="Wald").isna().all(axis=None)


def test_new_groups_are_refused_unless_allowed():
    d = grouped()
    fit, new = lmer("y ~ x + (1 | a/g)", d), pd.DataFrame({"x": 0, "a": [0, 1, 99, 0], "g": [0, 0, 0, np.nan]})
    with pytest.raises(GlmpyError, match="g:a has the group '0:1', '0:99'.*allow_new_levels"):
        predict(fit, new)
    effects, mean = ranef(fit), fixef(fit).iloc[0]
    wanted = [effects["g:a"].iloc[0, 0] + effects["a"].iloc[0, 0], effects["a"].iloc[1, 0], 0, np.nan]
    assert_allclose(predict(fit, new, allow_new_levels=True) - mean, wanted, atol=1e-12)
    assert_allclose(predict(fit, {"x": 0}, re_form=np.nan, interval="confidence")["fit"], mean)
    with pytest.raises(GlmpyError, match='re_form="~0"'):
        predict(fit, new, se_fit=True)


def test_reml_criteria_of_other_fixed_effects_are_not_compared():
    d = grouped()
    small, large = lmer("y ~ 1 + (1 | g)", d), lmer("y ~ x + (1 | g)", d)
    for compare in (glmpy.AIC, glmpy.BIC, glmpy.lrtest, lambda *fits: anova(*fits, refit=False)):
        with pytest.raises(GlmpyError, match="REML=False"):
            compare(small, large)
    assert len(glmpy.AIC(large, large.update("~ . + (1 | k)"))) == 2
    plain = lm("y ~ x", d)
    assert_allclose(anova(large, plain)["logLik"], [plain.logLik(), large.update(REML=False).logLik()])


@pytest.mark.parametrize("kind", [2, 3])
def test_a_main_effect_has_one_test_however_it_is_coded(kind):
    d = grouped().astype({"m": "category"})
    crossed = anova(lmer("y ~ f * m + (1 | g)", d, contrasts={"m": "contr.sum"}), type=kind)
    assert_allclose(anova(lmer("y ~ f * m + (1 | g)", d), type=kind)["F value"], crossed["F value"], rtol=1e-5)
    if kind == 3:
        assert_allclose(anova(lmer("y ~ f / m + (1 | g)", d), type=kind).loc["f"], crossed.loc["f"], rtol=1e-5)


def test_update_and_step_keep_the_random_terms():
    fit = lmer("y ~ x + z + f + (x || g) + (1 | k)", grouped())
    assert fit.update("~ . - z - f - (x || g)").formula == "y ~ x + (1 | k)"
    assert fit.step(trace=0, k=4).formula == "y ~ x + (1 | g) + (0 + x | g) + (1 | k)"


def test_on_dask():
    d = grouped().astype({"k": str}).assign(k=lambda own: "k" + own.k).sort_values("g", ignore_index=True)
    formula, lazy = "y ~ x + f + (x | a/g) + (1 | k)", dd.from_pandas(d, 3)
    fit, wanted = lmer(formula, lazy, weights="w"), lmer(formula, d, weights="w")
    assert str(fit.summary()).replace("lazy", "d") == str(wanted.summary())
    assert_allclose(fit.fitted.compute(), wanted.fitted, atol=1e-6)
    assert_allclose(predict(pickle.loads(pickle.dumps(fit)), lazy).compute(), wanted.fitted, atol=1e-6)
    assert_allclose(anova(fit, type=2), anova(wanted, type=2), rtol=1e-4)
    with pytest.raises(GlmpyError, match="glmer.*Dask"):
        glmer("b ~ x + (1 | g)", lazy, "binomial")


def test_aliased_columns_zero_weights_and_gaps():
    d = grouped()
    d.loc[3, "g"], d.loc[d.g == 5, "w"] = np.nan, 0
    fit = lmer("y ~ x + I(2 * x) + (1 | g)", d, weights="w", na_action="exclude")
    wanted = lmer("y ~ x + (1 | g)", d.dropna().query("w > 0"), weights="w")
    assert_allclose([*fixef(fit), *fit.se, fit.deviance], [*fixef(wanted), *wanted.se, wanted.deviance], rtol=1e-6)
    assert np.isnan(fit.fitted[3]) and ranef(fit)["g"].loc["5"].item() == 0


@pytest.mark.parametrize("nodes", [1, 5])
@pytest.mark.parametrize(
    "fixed",
    [
        "0 + factor(site)",
        "x + offset(z / 9) + factor(site)",
        "I(site^2) + x + I(2 * x) + factor(site)",
        "poly(year, 3, raw = TRUE) + factor(site)",
        "factor(site):poly(year, 3, raw = TRUE) + factor(site)",
    ],
)
def test_a_large_fixed_factor_gives_the_fit_of_its_dense_columns(fixed, nodes, monkeypatch):
    d, rng = grouped(rows=900), np.random.default_rng(1)
    d = d.assign(site=rng.integers(12, size=len(d)), year=rng.integers(1990, 2025, len(d)))

    def fit():
        return glmer(f"n ~ {fixed} + (1 | g)", d, "poisson", nAGQ=nodes)

    dense = fit()
    monkeypatch.setattr("glmpy.design.schema.SPARSE_VALUES", 0)
    monkeypatch.setattr("glmpy.solvers.mixed.columns.SPARSE_SHARE", 1)
    monkeypatch.setattr("glmpy.engine.rows.BLOCK_ROWS", 400)
    found = pickle.loads(pickle.dumps(fit()))
    assert_allclose(found.se, dense.se, rtol=1e-5)
    assert_allclose(fixef(found) / found.se, fixef(dense) / dense.se, rtol=1e-5, atol=1e-5)


def test_separation_is_named():
    d = grouped()
    with pytest.warns(glmpy.SeparationWarning, match="fv to \\+Inf"):
        fit = glmer("b ~ x + f + (1 | g)", d.assign(b=d.b.where(d.f == "u", 1)), "binomial")
    assert_allclose(fit.se.iloc[:2], glmer("b ~ x + (1 | g)", d[d.f == "u"], "binomial").se, rtol=1e-3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: lm("y ~ x + (1 | g)", d), "lmer"),
        (lambda d: glmpy.glm("b ~ x + (x || g)", d, "binomial"), "glmer"),
        (lambda d: lmer("y ~ x", d), "no random term"),
        (lambda d: lmer("y ~ x + (1 | g)", d, subset="g == 1"), "g has only one group"),
        (lambda d: lmer("y ~ x + (1 | z)", d), "z has one group for each row"),
        (lambda d: lmer("y ~ (1 | g):x", d), "interaction"),
        (lambda d: lmer("y ~ (1 | g + k)", d), "a/b"),
        (lambda d: lmer("y ~ (0 | g)", d), "0 effects"),
        (lambda d: lmer("I(2 * x) ~ x + (1 | g)", d), "exactly"),
        (lambda d: glmer("y ~ x + (1 | g)", d), "use lmer"),
        (lambda d: glmer("b ~ x + (x | g)", d, "binomial", nAGQ=5), "nAGQ=1"),
        (lambda d: glmer("b ~ x + (1 | g)", d, "binomial").summary(ddf="Satterthwaite"), "is for lmer"),
        (lambda d: fixef(lm("y ~ x", d)), "lmer or glmer"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(GlmpyError, match=message):
        call(grouped())


def test_too_many_crossed_effects_are_refused():
    rng = np.random.default_rng(0)
    d = pd.DataFrame(
        {"y": rng.normal(size=60_000), "g": np.arange(60_000) % 12_000, "k": rng.permutation(60_000) % 11_000}
    )
    with pytest.raises(GlmpyError, match="11,000 random effects are crossed"):
        lmer("y ~ (1 | g) + (1 | k)", d)


def test_tables_and_plots():
    d = grouped().assign(g=lambda own: own.g.map(lambda code: f"{NASTY}{code}"))
    fit = lmer("y ~ x + (x | g)", d)
    assert list(glmpy.tidy(fit)["term"][2:]) == ["sd__(Intercept)", "sd__x", "cor__(Intercept).x", "sd__Observation"]
    assert_allclose(glmpy.tidy(fit, effects="fixed")["p_value"], fit.summary(ddf="Sat").coefficients["Pr(>|t|)"])
    assert "Groups: g" in glmpy.regression_table(fit, lm("y ~ x", d))
    figure = glmpy.plot(ranef(fit))
    figure.canvas.draw()
    assert [text.get_text() for text in figure.axes[1].get_yticklabels()] == list(
        ranef(fit)["g"]["x"].sort_values().index
    )
    assert len(glmpy.plot(fit, [1, 2, 3]).axes) == 3
