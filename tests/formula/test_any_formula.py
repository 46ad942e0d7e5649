import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from glmpy import GlmpyError, lm, model_matrix
from glmpy.fit.fitted import unwrap
from glmpy.formula.syntax import parse
from tests.oracle.compare import mixed


@given(st.text(max_size=25))
@settings(max_examples=300)
def test_any_text_parses_or_is_refused(text):
    try:
        spelt = parse(text).text
    except GlmpyError:
        return
    assert parse(spelt).text == spelt


_ATOMS = [
    "x",
    "z",
    "g",
    "s",
    "o",
    "l",
    "gap",
    "day",
    "k",
    "0",
    "2",
    "-1",
    "1e9",
    "0.5",
    "'a'",
    "NA",
    "NULL",
    "TRUE",
    ".",
    "c()",
]
_CALLS = "I log c cbind seq rep factor ordered relevel interaction C cut poly bs ns scale ifelse is.na pmin mean sd"
_CALLS += " quantile range round as.numeric as.character as.Date offset np.exp contr.sum"
expressions = st.recursive(
    st.sampled_from(_ATOMS),
    lambda inner: st.one_of(
        st.builds(
            "({} {} {})".format,
            inner,
            st.sampled_from(["+", "-", "*", "/", "^", ":", "%in%", "%%", "<", "==", "&", "|", "%*%"]),
            inner,
        ),
        st.builds("{}[{}]".format, inner, inner),
        st.builds(
            lambda f, args: f"{f}({', '.join(args)})", st.sampled_from(_CALLS.split()), st.lists(inner, max_size=3)
        ),
    ),
    max_leaves=6,
)


@given(expressions)
@settings(max_examples=400)
@pytest.mark.filterwarnings("ignore::glmpy.GlmpyWarning")
def test_any_expression_fits_or_is_refused(expression):
    try:
        fit = lm(f"y ~ {expression}", mixed(), env={})
    except GlmpyError:
        return
    assert_allclose(
        model_matrix(fit) @ fit.coef.fillna(0).to_numpy(),
        fit.fitted - _offset(fit),
        rtol=1e-6,
        atol=1e-4 * fit.fitted.abs().max(),
    )


def _offset(fit):
    return unwrap(fit).sample.rows.collect(
        lambda block: np.zeros(len(block.y)) if block.offset is None else block.offset
    )
