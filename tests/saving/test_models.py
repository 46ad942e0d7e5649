"""A saved model does what the fit did, or says that it needs the rows."""

import datetime
import decimal
import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal, assert_series_equal

import glmpy
from glmpy import GlmpyError, glm, lm, load_model, predict, save_model
from tests.models.test_contract import VERBS
from tests.oracle.compare import mixed
from tests.saving.models import FITS, MODELS, predictions, texts

WITHOUT_ROWS = {"nobs", "sigma", "logLik", "AIC", "BIC", "summary", "coeftest", "linearHypothesis", "deltaMethod"}
WITHOUT_ROWS |= {"emmeans", "pairs", "tidy", "glance", "regression_table", "confint_default", "intervals"}


@pytest.fixture(scope="module")
def reloaded(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "model.glmpy"

    def reloaded(model, env=None):
        save_model(model, path)
        return load_model(path, env)

    reloaded.path = path
    return reloaded


@pytest.mark.parametrize("kind", MODELS)
def test_it_predicts_to_the_last_bit_and_prints_the_same(kind, reloaded):
    model, rows = MODELS[kind](mixed()), mixed()[:9]
    once = reloaded(model)
    for loaded in (once, reloaded(once), pickle.loads(pickle.dumps(once))):
        assert type(loaded) is type(model)
        assert_array_equal(predictions(loaded, rows), predictions(model, rows))
        assert texts(loaded) == texts(model)


def outcome(verb, fit):
    glmpy.set_seed(1)
    try:
        return repr(VERBS[verb](fit))
    except GlmpyError as error:
        return f"refused: {error}"


@pytest.mark.parametrize("kind", FITS)
def test_a_verb_gives_the_same_or_asks_for_the_rows(kind, reloaded):
    fit = FITS[kind](mixed())
    loaded = reloaded(fit)
    for verb in VERBS:
        found = outcome(verb, loaded)
        if verb in WITHOUT_ROWS or "update(fit, data=" not in found:
            assert found == outcome(verb, fit), verb
    assert_frame_equal(loaded.update(data=mixed(), env={}).vcov, fit.vcov)


def test_other_choices_work_without_rows(reloaded):
    d = mixed()
    fit, smaller = (glm(f"n ~ x + h{more}", d, "poisson", offset="z / 9") for more in (" + g + b + day", ""))
    pairs = [(fit, smaller), (reloaded(fit), reloaded(smaller))]
    for use in (
        lambda m, _: glmpy.emmeans(m, "~ h", weights="proportional"),
        lambda m, _: glmpy.emmeans(m, "~ x | g", at={"x": [0, 1]}, type="response"),
        lambda m, _: m.summary(digits=6, vcov=2 * m.vcov, correlation=True),
        lambda m, _: m.predict(d[:3], "terms", se_fit=True),
        lambda m, _: m.predict(d[:3], "prob"),
        lambda m, _: m.predict(d.iloc[0]),
        lambda m, _: m.avg_slopes(d, variables="x"),
        lambda m, _: m.prediction_error(d),
        lambda m, small: glmpy.waldtest(small, m),
        lambda m, small: glmpy.anova(small, m, test="Chisq"),
    ):
        assert repr(use(*pairs[1])) == repr(use(*pairs[0]))


def test_a_mixed_model_keeps_its_effects(reloaded):
    fit = MODELS["lmer by REML"](mixed())
    for use in (glmpy.VarCorr, glmpy.isSingular, glmpy.coef, lambda m: m.summary(ddf="Satterthwaite")):
        assert repr(use(reloaded(fit))) == repr(use(fit))
    assert_frame_equal(reloaded(fit).ranef().to_frame(), fit.ranef().to_frame())


def test_a_path_has_only_its_grid(reloaded):
    loaded = reloaded(MODELS["glmnet"](mixed()))
    assert_array_equal(loaded.coef(loaded.lambda_[2]), loaded.coef().iloc[:, 2])
    with pytest.raises(GlmpyError, match="not on the grid"):
        loaded.coef(0.0123)


def policies(rows):
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"age": rng.normal(40, 9, rows), "area": rng.choice(list("abc"), rows)})
    return table.assign(name=[f"Holder {i}" for i in range(rows)], claims=rng.poisson(1, rows)).set_axis(
        [f"Policy {i}" for i in range(rows)]
    )


@pytest.mark.parametrize(
    "formula",
    ["age + area", "outside + area", "rank(age)", "I(name > 'H')", "factor(age > 40)", "score[name]", "diff(longer)"],
)
def test_the_file_holds_no_rows(formula, reloaded):
    sizes = []
    for rows in (300, 6000):
        d, rng = policies(rows), np.random.default_rng(2)
        env = {"outside": rng.normal(size=rows), "longer": rng.normal(size=rows + 1), "kept": list(d["name"][5:])}
        env["score"] = dict(zip(d["name"], env["outside"]))
        arrays = {"weights": rng.uniform(1, 2, rows), "offset": env["outside"] / 9, "subset": "name %in% kept"}
        save_model(glm(f"claims ~ {formula}", d, "poisson", env=env, **arrays), reloaded.path)
        content = reloaded.path.read_bytes()
        assert b"Holder" not in content and b"Policy" not in content
        assert zipfile.ZipFile(reloaded.path).namelist() == ["model.json"]
        sizes.append(len(content))
    assert sizes[1] < sizes[0] + 100


def test_an_array_of_the_callers_comes_with_the_new_rows(reloaded):
    d = policies(50)
    outside = np.arange(50.0)
    fit = lm("claims ~ outside", d, weights=outside + 1)
    loaded = reloaded(fit)
    assert_series_equal(predict(loaded, {"outside": [1, 2]}), predict(fit, {"outside": [1, 2]}))
    with pytest.raises(GlmpyError, match="Pass weights= again"):
        loaded.update(data=d)
    assert_series_equal(loaded.update(data=d, weights=outside + 1).coef, fit.coef)


@pytest.mark.parametrize("term", ["table[round(age)]", "I(round(age) %in% table)", "I(age / mean(table))"])
def test_a_vector_longer_than_the_data_comes_through_env(term, reloaded):
    env = {"table": np.arange(1.0, 99) ** 2 % 53, "age": np.zeros(99)}
    fit = lm(f"claims ~ {term}", policies(50), env=env)
    assert_series_equal(predict(reloaded(reloaded(fit), env), policies(9)), predict(fit, policies(9)))
    with pytest.raises(GlmpyError, match="does not hold your 'table'"):
        predict(reloaded(fit), policies(9))


def test_a_call_across_rows_still_refuses_other_rows(reloaded):
    with pytest.raises(GlmpyError, match="looks across rows"):
        predict(reloaded(lm("claims ~ rank(age)", policies(50))), policies(9))


def test_a_function_is_saved_by_name_and_comes_through_env(reloaded):
    def capped(x, at):
        return np.minimum(x, at)

    limit = 45
    fit = lm("claims ~ capped(age, limit)", policies(50), env={"capped": capped, "limit": limit})
    assert_series_equal(predict(reloaded(fit, {"capped": capped}), policies(9)), predict(fit, policies(9)))
    assert b"minimum" not in reloaded.path.read_bytes()
    for env in (None, {"capped": eval}):
        with pytest.raises(GlmpyError, match="your function 'capped'"):
            load_model(reloaded.path, env)


@pytest.mark.parametrize(
    "labels",
    [
        [1, 2, 3],
        [0.5, 1.5, np.inf],
        ["é", "=1", "NA "],
        [2**60 + 1, 2**60 + 2, 2**60 + 3],
        list(pd.interval_range(0, 3)),
        list(pd.date_range("2020-01-01", periods=3)),
        [datetime.date(2020, 1, day) for day in (1, 2, 3)],
    ],
)
def test_levels_keep_their_spelling(labels, reloaded):
    d = mixed().assign(label=lambda d: pd.Categorical.from_codes(d["g"].cat.codes, labels))
    classes, means = glmpy.multinom("label ~ x", d), lm("y ~ label", d)
    assert_series_equal(predict(reloaded(classes), d), predict(classes, d))
    assert_series_equal(predict(reloaded(means), d), predict(means, d))
    assert repr(reloaded(means).emmeans("label")) == repr(means.emmeans("label"))


def test_a_level_of_another_type_becomes_its_text(reloaded):
    d = mixed().assign(label=lambda d: pd.Categorical.from_codes(d["g"].cat.codes, list(map(decimal.Decimal, "123"))))
    fit = lm("y ~ label", d)
    assert_series_equal(predict(reloaded(fit), d), predict(fit, d))


def test_a_wide_fit_keeps_its_arrays_beside_the_document(reloaded):
    fit = lm("y ~ factor(firm) * x + bs(z, 8)", mixed())
    assert_array_equal(predictions(reloaded(fit), mixed()), predictions(fit, mixed()))
    assert "arrays/0" in zipfile.ZipFile(reloaded.path).namelist()


def test_a_fit_on_dask_is_saved(reloaded):
    lazy = pytest.importorskip("dask.dataframe").from_pandas(mixed(), npartitions=2)
    fit = glm("b ~ scale(x) + h", lazy, "binomial", weights=lazy["k"])
    assert texts(reloaded(fit)) == texts(fit)
    assert_array_equal(predictions(reloaded(fit), mixed()), predictions(fit, mixed()))
