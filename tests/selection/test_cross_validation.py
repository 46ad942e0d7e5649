import pytest
from numpy.testing import assert_allclose

import glmpy
from glmpy import GlmpyError, cv_glm, cv_ridge, glm, lm, ridge, set_seed


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x + g", {"weights": "k - 1"}),
        ("y ~ bs(x, df = 4) + gap", {"subset": "k > 1"}),
        ("n ~ poly(x, 2) + offset(log(w))", {"family": "poisson"}),
        ("n ~ I(x > median(x)) + scale(z)", {"family": "poisson", "penalty": ridge(9)}),
        ("b ~ x", {"family": "binomial", "method": "firth"}),
    ],
)
@pytest.mark.parametrize("K", [None, 3])
@pytest.mark.filterwarnings("ignore:In bs.*beyond the boundary knots")
def test_cross_validation_equals_refitting(d, formula, options, K):
    set_seed(1)
    fit = glm(formula, d, **options)
    found, raw, whole = cv_glm(d, fit, K=K), 0, 0
    rows = d.loc[found.folds.index]
    for _, out in found.folds.groupby(found.folds):
        errors = (fit.y - glm(formula, rows.drop(out.index), **options).predict(rows, "response")) ** 2
        raw, whole = raw + errors[out.index].sum() / len(rows), whole + errors.mean() * len(out) / len(rows)
    assert_allclose(found.delta, [raw, raw + (fit.residuals("response") ** 2).mean() - whole], rtol=1e-6)


@pytest.mark.parametrize("formula", ["y ~ h", "y ~ h + ns(x, 2)"])
def test_a_level_missing_from_a_fold_is_named(d, formula):
    d.loc[7, "h"] = "rare"
    with pytest.raises(GlmpyError, match="level 'rare'"):
        cv_glm(d, glm(formula, d))


def test_cv_ridge_is_cv_glm_on_a_grid(cars):
    set_seed(2)
    found = cv_ridge(cars, lm("mpg ~ .", cars), K=8)
    set_seed(2)
    assert_allclose(cv_glm(cars, found.fit, K=8).delta[0], found.errors["error"].min())
    assert found.errors.index[0] > found.lam > found.errors.index[-1]
    assert_allclose(found.path.loc[found.lam], found.fit.coef)
    assert len(glmpy.plot(found).axes[1].get_legend().get_texts()) == 8
