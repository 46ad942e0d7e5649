import pickle

import pytest
from numpy.testing import assert_allclose

from glmpy import GlmpyError, cv_glm, lm, predict, update


def test_a_fits_results_line_up_with_the_rows_that_it_kept(d):
    first = lm("y ~ gap", d)
    second = lm("z ~ fitted(first)", d[::-1], weights="1 / abs(residuals(first))")
    direct = lm("z ~ f", d.assign(f=first.fitted, r=first.residuals()), weights="1 / abs(r)")
    assert_allclose(second.coef, direct.coef)
    assert_allclose(cv_glm(None, second).delta, cv_glm(None, direct).delta)
    assert_allclose(update(pickle.loads(pickle.dumps(second)), env={}).coef, direct.coef)
    with pytest.raises(GlmpyError, match="new rows lack it"):
        predict(second, d[:3])
