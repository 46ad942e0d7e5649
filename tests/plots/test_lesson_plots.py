import io

import numpy as np
from numpy.testing import assert_allclose

import glmpy
from glmpy import boxcox, halfnorm, interaction_plot, lm, predict, qqnorm, residuals, termplot
from tests.conftest import NASTY


def test_the_quantile_plot_has_rs_places_and_its_line(d):
    points, line = qqnorm(d.x).axes[0].lines
    assert_allclose(points.get_data(), [glmpy.qnorm((np.arange(48) + 0.5) / 48), np.sort(d.x)])
    assert_allclose(line.get_xy1(), [glmpy.qnorm(0.25), d.x.quantile(0.25)])


def test_termplot_draws_the_terms_and_their_partial_residuals(d):
    fit = lm("y ~ poly(x, 2) + g", d)
    points, curve = termplot(fit, partial_resid=True, se=True).axes[0].lines
    assert_allclose(points.get_data(), [d.x, residuals(fit, "partial").iloc[:, 0]])
    assert_allclose(np.interp(d.x, *curve.get_data()), predict(fit, type="terms").iloc[:, 0])


def test_boxcox_marks_its_interval(d):
    found = boxcox(lm("y ~ x", d))
    low, high, best = (line.get_xdata()[0] for line in found.figure.axes[0].lines[2:])
    assert best == found.x[found.y.argmax()]
    assert_allclose(boxcox(lm("y ~ x", d), [low, high], plotit=False).y, found.y.max() - 1.9207, atol=0.01)


def test_text_stays_text(d, nasty):
    text = d.h.rename(NASTY)
    tukey = glmpy.TukeyHSD(glmpy.aov("y ~ h", d))
    for figure in (termplot(nasty), halfnorm(nasty.hatvalues()), interaction_plot(text, text, d.y), glmpy.plot(tukey)):
        figure.savefig(io.BytesIO())  # read as mathematics, this text would raise
        assert any(NASTY in own.get_text() for own in figure.findobj(lambda artist: hasattr(artist, "get_text")))
