import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from glmpy import (
    confusion_matrix,
    glm,
    predict,
    prediction_error,
    roc,
    sample,
    set_seed,
    train_test_split,
)


@pytest.mark.parametrize("labels", [[0, 1], [False, True], ["auto", "manual"], pd.Categorical([5, 2], [5, 2])], ids=str)
def test_classes_are_in_the_labels_of_the_response(cars, labels):
    cars["kind"] = pd.Series(labels).iloc[cars.am].array
    fit = glm("kind ~ wt", cars, "binomial")
    assert predict(fit, {"wt": [5, 1]}, "class").tolist() == list(labels)
    assert predict(fit, {"wt": [np.nan, 5]}, "class", threshold=0).isna().tolist() == [True, False]
    assert (predict(fit, type="class") != cars.kind.astype(object)).mean() == prediction_error(fit, loss="zero_one")
    assert confusion_matrix(fit).equals(confusion_matrix(cars.kind, fit.fitted))
    assert confusion_matrix(fit).equals(confusion_matrix(cars.kind, predict(fit, type="class")))


def test_losses_on_other_data(d):
    train, test = d[:30], d[30:].assign(x=lambda t: t.x.mask(t.index == 40))
    fit = glm("b ~ x", train, "binomial", subset="k > 1")
    y, p = test.b.drop(40), predict(fit, test, "response").dropna()
    assert_allclose(prediction_error(fit, test), ((y - p) ** 2).mean())
    assert_allclose(prediction_error(fit, test, "log"), -np.log(p.where(y == 1, 1 - p)).mean())
    assert_allclose(prediction_error(fit, test, lambda y, p: abs(y - p)), (y - p).abs().mean())
    pairs = p[y == 1].to_numpy()[:, None] - p[y == 0].to_numpy()
    assert_allclose(roc(fit, test).auc, (np.sign(pairs).mean() + 1) / 2)


def test_grouped_trials_count_one_by_one(d):
    rows = d.loc[d.index.repeat(d.m)]
    rows["hit"] = rows.groupby(level=0).cumcount() < rows.r
    grouped, single = glm("cbind(r, m - r) ~ x", d, "binomial"), glm("hit ~ x", rows, "binomial")
    for loss in ("zero_one", "log"):
        assert_allclose(prediction_error(grouped, d, loss), prediction_error(single, loss=loss))
    assert_allclose(confusion_matrix(grouped), confusion_matrix(single))
    assert_allclose(roc(grouped).auc, roc(single).auc)


def test_splits(d):
    train, test = train_test_split(d, 0.25, seed=3)
    set_seed(3)
    assert train.index.tolist() == sorted(d.index[sample(48, 36)])
    assert sorted([*train.index, *test.index]) == d.index.tolist()
    _, test = train_test_split(d, 24, seed=3, stratify="g")
    assert ((test.g.value_counts() - d.g.value_counts() / 2).abs() <= 0.5).all()
