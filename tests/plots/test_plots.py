import io

from matplotlib import pyplot
from numpy.testing import assert_allclose

from glmpy import glm, lm, predict
from tests.conftest import NASTY


def test_text_stays_text_in_plots(nasty):
    for figure in (nasty.plot(range(1, 7)), nasty.plot_coef(), nasty.plot_fit("h")):
        figure.savefig(io.BytesIO())  # read as mathematics, this text would raise
        assert any(NASTY in text.get_text() for text in figure.findobj(pyplot.Text))


def test_diagnostic_panels_label_the_extreme_rows(cars):
    figure, axes = pyplot.subplots(2, 2)
    assert lm("mpg ~ wt", cars).plot(ax=axes) is figure
    assert {text.get_text() for text in axes[0, 0].texts} == {"Fiat 128", "Toyota Corolla", "Chrysler Imperial"}
    assert axes[1, 1].texts[0].get_text() == "Chrysler Imperial"


def test_the_fitted_curve_is_the_prediction(d):
    fit = glm("b ~ poly(x, 2) + z + factor(k)", d, "binomial")
    grid, curve = fit.plot_fit("x").axes[0].lines[-1].get_data()
    assert_allclose(curve, predict(fit, {"x": grid, "z": d.z.mean(), "k": d.k.mode()[0]}, "response"))


def test_a_figure_that_a_notebook_has_shown_is_not_shown_again(cars, monkeypatch):
    figure = lm("mpg ~ wt", cars).plot_coef()
    figure._repr_mimebundle_()
    assert pyplot.fignum_exists(figure.number)
    monkeypatch.setattr(pyplot, "get_backend", lambda: "module://matplotlib_inline.backend_inline")
    figure._repr_mimebundle_()
    assert not pyplot.fignum_exists(figure.number)
