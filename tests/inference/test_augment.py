import pytest
from numpy.testing import assert_allclose

from glmpy import GlmpyError, augment, glm, lm


@pytest.mark.parametrize("na_action", ["omit", "exclude"])
def test_reordered_rows_are_matched_by_label(d, na_action):
    fit, shuffled = lm("y ~ gap", d, na_action=na_action), d.sort_values("z")
    table = augment(fit, shuffled)
    assert table.index.equals(shuffled.index if na_action == "exclude" else shuffled.dropna(subset="gap").index)
    assert_allclose(table._fitted, fit.fitted[table.index])


def test_reordered_rows_that_lost_their_labels_are_refused(d):
    table = d.reset_index(drop=True)
    with pytest.raises(GlmpyError, match="does not hold the fitted rows"):
        augment(lm("y ~ x", table), table.sort_values("z", ignore_index=True))


def test_no_measure_that_its_own_verb_refuses(d):
    assert "_cooksd" not in augment(glm("b ~ x", d, "binomial", method="firth"))
