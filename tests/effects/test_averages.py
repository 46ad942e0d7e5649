import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from glmpy import GlmpyError, avg_comparisons, avg_predictions, avg_slopes, glm, lm, multinom, predict
from glmpy.effects import population
from tests.oracle.compare import mixed

NUMBERS = ["estimate", "std_error"]
CURVED = "b ~ ns(z, 3) + poly(x, 2) * h + g"


def mean_prediction(fit, table):
    return predict(fit, table, type="response").mean()


@settings(max_examples=10, derandomize=True, deadline=None)
@given(st.sampled_from(["x", "z"]), st.floats(-1, 1))
def test_a_comparison_is_that_of_two_direct_predictions(name, amount):
    d = mixed()
    fit = glm(CURVED, d, "binomial")
    direct = mean_prediction(fit, d.assign(**{name: d[name] + amount})) - mean_prediction(fit, d)
    assert_allclose(avg_comparisons(fit, variables={name: amount})["estimate"], direct, atol=1e-12)


def test_a_slope_goes_through_every_term(d):
    fit = lm("y ~ x * z + I(x^2)", d)
    weights = pd.Series({"x": 1, "I(x^2)": 2 * d.x.mean(), "x:z": d.z.mean()}).reindex(fit.coef.index, fill_value=0)
    expected = weights @ fit.coef, np.sqrt(weights @ fit.vcov @ weights)
    assert_allclose(avg_slopes(fit, variables="x")[NUMBERS].iloc[0], expected, rtol=1e-5)


def test_grouped_counts_give_the_answer_of_their_single_trials(d):
    trials = d.loc[d.index.repeat(d.m)]
    trials = trials.assign(won=trials.groupby(level=0).cumcount() < trials.r).reset_index(drop=True)
    grouped, single = glm("cbind(r, m - r) ~ x + g", d, "binomial"), glm("won ~ x + g", trials, "binomial")
    assert_allclose(avg_slopes(grouped, by="h")[NUMBERS], avg_slopes(single, by="h")[NUMBERS], rtol=1e-4)
    assert_allclose(avg_predictions(grouped, wts=False)["estimate"], grouped.fitted.mean())


@pytest.mark.parametrize("verb", [avg_predictions, avg_comparisons, avg_slopes])
def test_chunks_and_dask_give_the_same_answer(d, verb, monkeypatch):
    d.loc[3, "x"] = np.nan
    whole = verb(glm("b ~ poly(z, 2) + x * h + g", d, "binomial", weights="m"), by="s", vcov="HC0")
    monkeypatch.setattr(population, "CHUNK_ROWS", 7)
    for table in (d, dd.from_pandas(d, 4)):
        found = verb(glm("b ~ poly(z, 2) + x * h + g", table, "binomial", weights="m"), by="s", vcov="HC0")
        pd.testing.assert_frame_equal(found, whole, rtol=1e-5, check_dtype=False)


def test_what_needs_an_empty_cell_is_missing(d):
    fit = lm("y ~ g * o", d[(d.g != "east") | (d.o != "mid")])
    assert avg_comparisons(fit, variables="g")["estimate"].isna().tolist() == [True, False]


def test_the_effects_on_all_classes_cancel(d):
    slopes = avg_slopes(multinom("g ~ x + h", d))
    assert slopes["group"].tolist() == ["west", "east", "north"] * 2
    assert_allclose(slopes.groupby("term")["estimate"].sum(), 0, atol=1e-9)


def test_a_ratio_is_tested_against_one(d):
    row = avg_comparisons(glm("n ~ h", d, "poisson"), comparison="ratio").iloc[0]
    assert_allclose(row["statistic"], (row["estimate"] - 1) / row["std_error"])


def test_a_term_is_not_a_variable(d):
    with pytest.raises(GlmpyError, match="the model's variables are 'w'"):
        avg_slopes(lm("y ~ log(w)", d), variables="log(w)")
