"""The compact blocks that a fit computes with hold the matrix that formulaic builds on the rows."""

from unittest import mock

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from glmpy import lm, model_matrix
from glmpy.design import schema
from glmpy.engine import rows
from glmpy.fit.fitted import unwrap
from tests.oracle.cases.regression import random_formula
from tests.oracle.compare import mixed


@given(st.randoms(), st.sampled_from(["", "0 + "]), st.sampled_from(["sum", "helmert", "diff"]), st.booleans())
def test_compact_blocks_equal_the_model_matrix(rng, intercept, contrast, sparse):
    formula = f"y ~ {intercept}{random_formula(rng)} + C(s, {contrast}):gap"
    limits = {"SPARSE_WIDTH": 1, "SPARSE_VALUES": 0} if sparse else {"SPARSE_WIDTH": 10**6}
    with mock.patch.multiple(schema, **limits), mock.patch.object(rows, "BLOCK_ROWS", 17):
        fit = lm(formula, mixed(), subset="k > 1")
    blocks = unwrap(fit).sample.rows.blocks
    assert len(blocks) > 1
    assert_allclose(np.hstack([block.design.dense() for block in blocks]).T, model_matrix(fit), atol=1e-13)
