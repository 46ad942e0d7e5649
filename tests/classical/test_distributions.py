import pickle
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import glmpy
from glmpy import GlmpyError, GlmpyWarning, lm, sample, set_seed, simulate
from glmpy.classical.multiplicity import RANGE, studentised_p

OTHER_STREAMS = {
    "t": {"df": 4, "ncp": 1},
    "chisq": {"df": 3},
    "f": {"df1": 3, "df2": 9},
    "binom": {"size": 400, "prob": 0.3},
    "pois": {"lambda_": 50},
    "nbinom": {"size": 2.5, "mu": 30},
    "gamma": {"shape": 0.7, "rate": 3},
    "beta": {"shape1": 2, "shape2": 5},
}


@pytest.mark.parametrize("name", OTHER_STREAMS)
def test_draws_that_are_not_rs_are_right_seeded_and_say_so_once(name):
    draw, distribution = getattr(glmpy, f"r{name}"), getattr(glmpy, f"p{name}")
    runs = []
    for _ in range(2):
        set_seed(1)
        with pytest.warns(GlmpyWarning, match="not R's") as caught:
            runs.append([draw(20_000, **OTHER_STREAMS[name]), draw(20_000, **OTHER_STREAMS[name])])
        assert len(caught) == 1
    assert np.array_equal(*runs)
    assert not np.array_equal(*runs[0])
    places = np.quantile(runs[0][0], [0.1, 0.5, 0.9], method="lower")
    assert_allclose(
        (runs[0][0] <= places[:, None]).mean(axis=1), distribution(places, **OTHER_STREAMS[name]), atol=0.012
    )


@pytest.mark.parametrize("family", ["Gamma", "inverse_gaussian", glmpy.negative_binomial(2)])
def test_simulated_responses_have_the_models_moments(d, family):
    fit = glmpy.glm("k ~ x", d, family)
    with warnings.catch_warnings(action="ignore"):
        draws = simulate(fit, 4000, seed=1)
    dispersion = 1 if hasattr(fit, "theta") else fit.dispersion
    assert_allclose(draws.mean(axis=1), fit.fitted, rtol=0.08)
    assert_allclose(draws.var(axis=1).mean(), dispersion * fit.family.variance(fit.fitted).mean(), rtol=0.03)


def test_a_seed_of_its_own_leaves_the_stream(d):
    set_seed(5)
    simulate(lm("y ~ x", d), seed=1)
    after = glmpy.runif(1)
    set_seed(5)
    assert after == glmpy.runif(1)


@pytest.mark.parametrize("means", [2, 5, 60])
@pytest.mark.parametrize("df", [1, 2, 12, 1000, np.inf])
def test_the_studentised_range(means, df):
    q = np.array([0.5, 3, 7])
    assert_allclose(studentised_p(RANGE, q, means, df), stats.studentized_range.sf(q, means, df), rtol=1e-6, atol=1e-10)


def test_the_far_tail_of_the_studentised_range_of_two_is_students():
    q = np.array([10, 20, 30])
    assert_allclose(studentised_p(RANGE, q, 2, 50), 2 * stats.t.sf(q / np.sqrt(2), 50), rtol=1e-5)


@pytest.mark.parametrize("population", [48, range(48), np.arange(48)], ids=type)
@pytest.mark.parametrize("replace", [False, True])
def test_minus_train_is_the_other_rows(d, population, replace):
    train = sample(population, 30, replace)
    others = d.drop(d.index[train])
    for drawn in (train, np.sort(train), pickle.loads(pickle.dumps(train))):
        assert d.iloc[-drawn].equals(others)
    for subset in (-train, "-train"):
        assert lm("y ~ x", d, subset=subset).fitted.index.equals(others.index)
    assert type(train + 1) is np.ndarray
    assert isinstance(train.sum(), np.integer)
    with pytest.raises(GlmpyError, match="negative positions"):
        lm("y ~ x", d, subset=-(train + 1))
