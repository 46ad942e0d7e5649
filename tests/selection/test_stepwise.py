import pytest

from glmpy import GlmpyWarning, lm, step


def test_step_keeps_to_one_set_of_rows(d):
    with pytest.warns(GlmpyWarning, match="45 of 48"):
        forward = step(lm("y ~ 1", d), "~ x + z + gap", trace=0)
    backward = step(lm("y ~ x + z + gap", d), trace=0, k=9)
    for best in (forward, backward):
        assert best.coef.equals(lm(best.formula, d.dropna()).coef)
    assert backward.path["Step"].tolist() == ["", "- gap"]
