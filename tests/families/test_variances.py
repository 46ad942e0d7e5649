import numpy as np
import pytest
from numpy.testing import assert_allclose

import glmpy
from glmpy.families.links import LINKS
from tests.simulated import FAMILIES


@pytest.mark.parametrize(
    "variance", [family.variance for family in [*FAMILIES, glmpy.negative_binomial(2)]], ids=lambda v: v.name
)
@pytest.mark.parametrize("link", LINKS.values(), ids=str)
def test_derivatives_match_the_loss(variance, link):
    y, mu, h = np.array([0.2, 0.9, 0.5]), np.array([0.6, 0.3, 0.45]), 1e-5
    eta = link.link(mu)
    below, here, above = (variance.row_loss(link, y, eta + step) for step in (-h, 0, h))
    assert_allclose(link.inverse(eta), mu)
    assert_allclose(here.score, (below.loss - above.loss) / (2 * h), rtol=1e-6)
    assert_allclose(here.weight, link.slope(eta, mu) ** 2 / variance(mu))
    observed = here.weight - here.score * variance.curvature_correction(link, eta)
    assert_allclose(observed, (below.score - above.score) / (2 * h), rtol=1e-5, atol=1e-7)
