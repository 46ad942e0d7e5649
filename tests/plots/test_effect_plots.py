from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose

from glmpy import emmeans, glm, lm, plot, plot_coef, plot_fit


def texts(labels):
    return [label.get_text() for label in labels if label.get_text()]


@pytest.mark.parametrize("unit", [0.1, 1, 100])
def test_a_forest_plots_ticks_are_plain_and_apart(d, unit):
    figure = plot_coef(glm("b ~ x", d.assign(x=d.x * unit), "binomial"), exponentiate=True)
    figure.draw_without_rendering()
    ax = figure.axes[0]
    labels = [label for label in ax.get_xticklabels(which="both") if label.get_text()]
    assert ax.get_xscale() == "log"
    assert len(labels) > 1
    assert_allclose([float(text.replace(",", "")) for text in texts(labels)], [own.get_position()[0] for own in labels])
    assert not any(a.get_window_extent().overlaps(b.get_window_extent()) for a, b in pairwise(labels))


def test_a_forest_plot_has_reference_levels_and_several_fits(d):
    figure = plot_coef({"crude": lm("y ~ h", d), "adjusted": lm("y ~ h + x", d)}, terms="h", rename={"h": "Arm"})
    assert texts(figure.axes[0].get_yticklabels()) == ["Arm: u (reference)", "Arm: v"]
    assert texts(figure.axes[0].get_legend().get_texts()) == ["crude", "adjusted"]


def test_each_group_has_a_labelled_curve_over_binned_means(d):
    ax = plot_fit(glm("b ~ x + g", d, "binomial"), "x", by="g").axes[0]
    assert texts(ax.get_legend().get_texts()) == ["west", "east", "north"]
    marks = np.concatenate([line.get_ydata() for line in ax.lines if line.get_linestyle() == "None"])
    assert len(marks) < len(d)
    assert ((marks > 0) & (marks < 1)).any()


def test_marginal_means_have_a_panel_for_each_group(d):
    figure = plot(emmeans(lm("y ~ g * h", d), "~ g | h"))
    assert [ax.get_title() for ax in figure.axes] == ["h = u", "h = v"]
