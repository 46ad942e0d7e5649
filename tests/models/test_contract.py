"""Every verb on every kind of model: it works, or refuses for a reason that the model gives."""

import inspect
import pickle
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

import glmpy
from glmpy import GlmpyError, Model, glm, glm_nb, lm, multinom
from glmpy.fit.fitted import unwrap
from glmpy.fit.needs import Need
from tests.oracle.compare import mixed

TIGHT = {"epsilon": 1e-14}
MODELS = {
    "lm": lambda d: lm("y ~ x + h", d, weights="w"),
    "logistic": lambda d: glm("b ~ x + h", d, "binomial", **TIGHT),
    "probit": lambda d: glm("cbind(r, m - r) ~ x + h", d, glmpy.binomial("probit"), **TIGHT),
    "poisson": lambda d: glm("n ~ x + h + offset(z / 9)", d, "poisson", **TIGHT),
    "gamma": lambda d: glm("y ~ x + h", d, "Gamma", weights="k", **TIGHT),
    "descent": lambda d: glm("b ~ x + h", d, "binomial", method="gd"),
    "firth": lambda d: glm("b ~ x + h", d, "binomial", method="firth"),
    "ridge": lambda d: glm("y ~ x + h", d, penalty=glmpy.ridge(2)),
    "prior": lambda d: glm("n ~ x + h", d, "poisson", prior=glmpy.normal_prior(1)),
    "glm_nb": lambda d: glm_nb("c ~ x + h", d, **TIGHT),
    "multinom": lambda d: multinom("g ~ x + h", d, weights="k"),
    "multinom of counts": lambda d: multinom("cbind(r, m, n) ~ x + h", d),
    "polr": lambda d: glmpy.polr("o ~ x + h", d, weights="k"),
    "polr with an offset": lambda d: glmpy.polr("o ~ x + h + offset(z / 9)", d, method="loglog"),
    "tweedie": lambda d: glm("c ~ x + h", d, glmpy.tweedie(1.4, 0), **TIGHT),
    "zeroinfl": lambda d: glmpy.zeroinfl("I(c * (k > 1)) ~ x + h | 1", d, dist="geometric", weights="m"),
    "hurdle": lambda d: glmpy.hurdle("c ~ x + h | x + offset(z / 9)", d, dist="negbin", link="probit"),
    "lmer": lambda d: glmpy.lmer("I(y + firm / 3) ~ x + h + (1 | firm)", d, REML=False, weights="w"),
    "glmer": lambda d: glmpy.glmer("c ~ x + h + (1 | firm)", d, "poisson"),
}
ARGUMENTS = {
    "emmeans": ["~ h"],
    "linearHypothesis": [None],
    "deltaMethod": [None],
    "add1": ["~ . + z"],
    "update": ["~ . - h"],
}


def call(name, fit):
    """None stands for the last coefficient."""
    return getattr(fit, name)(*(own or fit.vcov.index[-1] for own in ARGUMENTS.get(name, [])))


METHODS = [name for name, member in vars(Model).items() if inspect.isfunction(member) and not name.startswith("_")]
VERBS = {name: partial(call, name) for name in METHODS}
VERBS |= {
    "pairs": lambda fit: glmpy.pairs(fit.emmeans("~ h", type="response"), infer=True),
    "robust table": lambda fit: fit.tidy(conf_int=True, vcov="~ firm"),
    "boot": lambda fit: glmpy.boot(fit, R=4),
    "cv_glm": lambda fit: glmpy.cv_glm(None, fit, K=6),
    "regression_table": lambda fit: glmpy.regression_table(fit, fit),
    "anova of two": lambda fit: glmpy.anova(fit.update("~ . - h"), fit),
    "clusters": lambda fit: glmpy.vcovCL(fit, "~ firm", "HC3"),
    "intervals": lambda fit: fit.predict(mixed()[:3], "response", se_fit=True, interval="confidence", **fixed(fit)),
}


def fixed(fit):
    """What asks a mixed model for its fixed effects alone."""
    return {"re_form": "~0"} if hasattr(fit, "fixef") else {}


@pytest.fixture(scope="module", params=MODELS)
def fit(request):
    return MODELS[request.param](mixed())


@pytest.mark.filterwarnings("ignore::glmpy.ConvergenceWarning")  # a resample of so few rows may be separated
@pytest.mark.filterwarnings("ignore:The numbers of")
@pytest.mark.parametrize("verb", VERBS)
def test_a_verb_works_or_is_refused_by_the_model(fit, verb):
    glmpy.set_seed(1)
    try:
        result = VERBS[verb](fit)
    except GlmpyError as error:
        reasons = filter(None, map(unwrap(fit).refusal, Need))
        assert any(str(error).endswith(reason) for reason in reasons)
    else:
        assert result is not None
        assert verb == "tidy" or "nan" not in repr(result).lower().split()  # a penalised fit has no p-values


def deviance_at(fit, values):
    """Each row's deviance at other parameters, up to a constant."""
    inner = unwrap(fit)

    def loss(block):
        eta = inner.estimates.parameters.linear_predictors(block, values)
        if hasattr(inner, "likelihood"):
            return block.weighted(inner.likelihood.derivatives(block.y, eta).loss)
        return block.weighted(inner.family.row_loss(block.y, eta[0]).loss)

    return 2 * inner.sample.rows.collect(loss)


def test_scores_are_the_derivatives_of_each_rows_deviance(fit):
    inner = unwrap(fit)
    estimates, scores = inner.estimates, inner.scores()
    by_row = inner.sample.rows.collect(lambda block: estimates.parameters.by_row(block.design, scores(block)))
    for own, step in zip(by_row, 1e-6 * np.eye(len(estimates.values))):
        change = deviance_at(fit, estimates.values - step) - deviance_at(fit, estimates.values + step)
        assert_allclose(own, change / 4e-6, rtol=1e-5, atol=1e-6)


def test_the_covariance_inverts_the_information(fit):
    inner = unwrap(fit)
    if inner.refusal(Need.MAXIMUM_LIKELIHOOD):
        pytest.skip("a penalty adds information of its own")
    if inner.refusal(Need.INDEPENDENT_ROWS):
        pytest.skip("random effects take some away")
    information, parameters = inner.information(), inner.estimates.parameters
    total = inner.sample.rows.reduce(lambda block: parameters.gram(block.design, information(block)))
    assert_allclose(total @ fit.vcov / fit.dispersion, np.eye(len(total)), atol=1e-7)


def test_single_terms_equal_direct_fits(fit):
    if unwrap(fit).refusal(Need.MAXIMUM_LIKELIHOOD) or hasattr(fit, "theta_se"):
        pytest.skip("there is no table, or it holds theta fixed")
    tables = fit.drop1(), fit.add1("~ . + z + x:h")
    changes = ["", "- x", "- h", "", "+ z", "+ x:h"]
    column = next(name for name in ("RSS", "Deviance", "AIC") if name in tables[0])
    direct = [getattr(fit.update(f"~ . {change}"), "aic" if column == "AIC" else "deviance") for change in changes]
    assert_allclose(np.concatenate([table[column] for table in tables]), direct, rtol=1e-7)


def test_the_deviance_is_a_loss(fit):
    deviance = (fit.residuals("deviance") ** 2).sum() if fixed(fit) else fit.deviance
    assert_allclose(fit.prediction_error(mixed(), "deviance") * fit.prior_weights.sum(), deviance)


def test_a_pickle_predicts_and_prints_the_same(fit):
    loaded = pickle.loads(pickle.dumps(fit))
    assert loaded.predict(mixed()).equals(fit.predict(mixed()))
    assert str(loaded.summary()) == str(fit.summary())


def test_a_fit_shows_no_internals_and_cannot_be_changed(fit):
    assert not {"sample", "solution", "problem", "encoding", "schema", "estimates", "table"} & set(dir(fit))
    with pytest.raises(GlmpyError, match="cannot be changed"):
        fit.dispersion = 99
    before = str(fit.summary())
    for result in (
        fit.coef["firm"] if fixed(fit) else fit.coef,
        fit.se,
        fit.vcov,
        fit.y,
        fit.fitted,
        fit.prior_weights,
        fit.summary().coefficients,
    ):
        result.iloc[0] = 99
    assert str(fit.summary()) == before
    assert fit.y.to_numpy().max() < 99
    assert fit.prior_weights.max() < 99
