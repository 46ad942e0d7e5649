"""Each row of a table of single terms is a direct fit, even where a term changes the coding of another."""

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from glmpy import Anova, GlmpyError, add1, drop1, glm, step, update
from tests.oracle.compare import mixed

TERMS = ["x", "g", "h", "l", "x:g", "x:h", "g:h", "h:l", "x:g:h"]
models = st.builds(
    lambda start, terms, family: glm(f"y ~ {start} + {' + '.join(terms)}", mixed(), family, weights="w"),
    st.sampled_from(["0", "1"]),
    st.lists(st.sampled_from(TERMS), min_size=1, max_size=4, unique=True),
    st.sampled_from(["gaussian", "quasipoisson"]),
)


def assert_direct(fit, table, sign):
    for term, row in table.iloc[1:].iterrows():
        direct = update(fit, f"~ . {sign} {term}")
        assert_allclose([row["Deviance"], row["Df"]], [direct.deviance, abs(direct.rank - fit.rank)], rtol=1e-7)


@given(models)
def test_deletions(fit):
    assert_direct(fit, drop1(fit), "-")


@given(models, st.lists(st.sampled_from(TERMS), min_size=2, unique=True))
def test_additions(fit, candidates):
    try:
        table = add1(fit, "~ . + " + " + ".join(candidates))
    except GlmpyError as error:
        assume("no term to add" not in str(error))
        raise
    assert_direct(fit, table, "+")


def test_type_two_tests_without_an_intercept(d):
    table = Anova(glm("y ~ 0 + g + h", d, "quasipoisson"))
    assert table["Df"].tolist() == [2, 1]


@pytest.mark.parametrize("start", ["y ~ 0 + x", "y ~ x:g"])
def test_a_search_ends_where_no_direct_fit_is_better(d, start):
    best = step(glm(start, d), "~ . + g + h + x:h + z", direction="forward", trace=0)
    for term in ("g", "h", "z"):
        assert update(best, f"~ . + {term}").aic >= best.aic - 1e-9
