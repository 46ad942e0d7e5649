"""The scikit-learn estimators."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import glmpy
from glmpy import GlmpyError, glm
from glmpy.sklearn import FormulaClassifier, FormulaRegressor
from tests.oracle.compare import mixed

CANNOT_APPLY = {
    "check_sample_weight_equivalence_on_dense_data": (
        "It fits 30 columns to 15 rows, some of zero weight. With no penalty, the classes of those have no estimate."
    )
}


def cannot_apply(estimator):
    return CANNOT_APPLY if isinstance(estimator, FormulaClassifier) else {}


@pytest.mark.filterwarnings("ignore::glmpy.GlmpyWarning")  # the checks' classes are separated
@parametrize_with_checks([FormulaRegressor(), FormulaClassifier()], expected_failed_checks=cannot_apply)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_the_regressor_is_glm_with_its_weights():
    d = mixed()
    model = FormulaRegressor("~ x + h", "poisson").fit(d[["x", "h"]], d["n"], sample_weight=d["w"])
    fit = glm("n ~ x + h", d, "poisson", weights="w")
    assert_allclose(model.fit_.coef, fit.coef)
    assert_allclose(model.predict(d[["x", "h"]]), fit.fitted)


def test_a_column_of_x_is_never_the_response():
    d = mixed()
    assert list(FormulaRegressor().fit(d[["y", "x"]], d["z"]).fit_.coef.index) == ["(Intercept)", "y", "x"]
    with pytest.raises(GlmpyError, match="one-sided"):
        FormulaRegressor("y ~ x").fit(d[["y", "x"]], d["z"])


@pytest.mark.parametrize("response", ["b", "g"])
def test_the_classifier_has_its_classes_in_order(response):
    d = mixed().astype({response: str})
    model = FormulaClassifier("~ x + z").fit(d[["x", "z"]], d[response])
    fit = glmpy.multinom(f"factor({response}) ~ x + z", d)
    expected = fit.predict(d, "probs").to_numpy().reshape(len(d), -1)
    assert_allclose(model.predict_proba(d[["x", "z"]])[:, -expected.shape[1] :], expected, atol=1e-6)
    assert model.predict(d[["x", "z"]]).tolist() == fit.predict(d).tolist()


@pytest.mark.parametrize("response", ["b", "g"])
def test_a_weight_counts_as_repeated_rows(response):
    d = mixed()
    repeated = d.loc[d.index.repeat(d["k"])]
    weighted = FormulaClassifier().fit(d[["x", "h"]], d[response], sample_weight=d["k"])
    plain = FormulaClassifier().fit(repeated[["x", "h"]], repeated[response])
    assert_allclose(weighted.predict_proba(d[["x", "h"]]), plain.predict_proba(d[["x", "h"]]), rtol=1e-6)


def test_knots_are_learnt_from_the_training_fold():
    d, folds = mixed(), KFold(3)
    found = cross_val_predict(FormulaRegressor("~ ns(x, 3)"), d[["x"]], d["y"], cv=folds)
    by_hand = [glm("y ~ ns(x, 3)", d.iloc[train]).predict(d.iloc[test]) for train, test in folds.split(d)]
    assert_allclose(found, np.concatenate(by_hand))


def test_a_pipeline_is_searched_and_scored():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(200, 2))
    y = X[:, 0] ** 2 + rng.normal(size=200)
    pipeline = make_pipeline(StandardScaler(), FormulaRegressor())
    search = GridSearchCV(pipeline, {"formularegressor__formula": ["~ .", "~ poly(x0, 2)"]}).fit(X, y)
    assert search.best_estimator_[-1].formula == "~ poly(x0, 2)"
    assert cross_val_score(FormulaClassifier("~ abs(x0)"), X, y > 1, scoring="roc_auc").min() > 0.7


def test_polars_tables_are_taken():
    pl, d = pytest.importorskip("polars"), mixed()[["x", "h", "y"]]
    table = pl.from_pandas(d)
    model = FormulaRegressor().fit(table[["x", "h"]], table["y"])
    assert_allclose(model.predict(table[["x", "h"]]), glm("y ~ .", d).fitted)
