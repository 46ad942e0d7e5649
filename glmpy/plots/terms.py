"""Each term's share of the linear predictor, against its variable."""

import math
from typing import TYPE_CHECKING

import numpy as np

from glmpy.arrays import Floats
from glmpy.errors import GlmpyError
from glmpy.fit.contract import Fit
from glmpy.fit.fitted import AnyFitted, unwrap
from glmpy.fit.needs import Need
from glmpy.formula.values import Matrix, numbers
from glmpy.inference.covariance import Covariance, covariance_of
from glmpy.inference.covariates import covariates
from glmpy.inference.prediction import TermChoice, Uncertainty, chosen_terms, term_predictor
from glmpy.plots.canvas import (
    ACCENT,
    LINE,
    MANY,
    MOST_PANELS,
    AxesLike,
    axes_for,
    cloud,
    evenly_spaced,
    label,
    level_ticks,
)
from glmpy.plots.smoothing import lowess
from glmpy.public import public

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

BAND = 2  # standard errors to each side, as in R
LEVEL_WIDTH = 0.35  # to each side of a level's place
MOST_CURVE_POINTS = 1000


def _carrier(fit: Fit, term: str) -> tuple[str, Floats, list[str]] | None:
    """What a term is drawn against: its name, each row's place, and any levels. None if it has no one variable."""
    variable = fit.schema.variables.get(term)
    frame = fit.local("termplot").frame
    if variable is None:
        return None
    if variable.levels:
        return term, variable.codes(frame.used(term), None).astype(float), list(variable.levels)
    known = covariates(fit, "termplot")
    names = [name for name in dict.fromkeys(fit.schema.terms.variables[term].names()) if name in known]
    if len(names) == 1 and not (isinstance(known[names[0]].value, Matrix) or known[names[0]].is_discrete):
        return names[0], numbers(known[names[0]].value), []
    return (term, numbers(frame.used(term)), []) if len(variable.names) == 1 else None


def _draw_term(ax: "Axes", x: Floats, levels: list[str], shares: Floats, errors: Floats | None) -> None:
    places, rows = np.unique(x, return_index=True)
    if levels:
        sides = np.array([-LEVEL_WIDTH, LEVEL_WIDTH])
        runs = [(place + sides, np.array([row, row])) for place, row in zip(places, rows)]
        level_ticks(ax, levels)
    else:
        shown = evenly_spaced(len(rows), MOST_CURVE_POINTS)
        runs = [(places[shown], rows[shown])]
    for across, own in runs:
        ax.plot(across, shares[own], color=LINE)
        if errors is not None:
            reach = BAND * errors[own]
            ax.fill_between(across, shares[own] - reach, shares[own] + reach, color=LINE, alpha=0.2, linewidth=0)


@public(aliases={"model": "fit"})
def termplot(
    fit: AnyFitted,
    *,
    partial_resid: bool = False,
    rug: bool = False,
    terms: TermChoice | None = None,
    se: bool = False,
    smooth: bool = False,
    vcov: Covariance | None = None,
    ax: AxesLike | None = None,
) -> "Figure":
    """Each term's share of the linear predictor against its variable, on one common scale.

    Parameters
    ----------
    fit : Model
    partial_resid : bool
        Add the partial residuals.
    rug : bool
        Mark the data's values along the axis.
    terms : str, int or list, optional
        By label, or by position from 0. By default, all that have one variable.
    se : bool
        Add a band of two standard errors.
    smooth : bool
        Add a smooth curve through the partial residuals.
    vcov : optional
        Another covariance for the band, as for `coeftest`.
    ax : matplotlib axes, one for each term, optional

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> figure = termplot(lm("mpg ~ log(wt) + factor(cyl)", dataset("mtcars")), partial_resid=True)
    >>> [(panel.get_xlabel(), panel.get_ylabel()) for panel in figure.axes]
    [('wt', 'Partial for log(wt)'), ('factor(cyl)', 'Partial for factor(cyl)')]
    """
    inner = unwrap(fit, "termplot", Need.ONE_PREDICTOR, Need.ROWS_IN_MEMORY)
    carriers = {term: _carrier(inner, term) for term in chosen_terms(inner, terms)}
    drawn = {term: carrier for term, carrier in carriers.items() if carrier is not None}
    if not 0 < len(drawn) <= MOST_PANELS or (terms is not None and len(drawn) < len(carriers)):
        raise GlmpyError(
            f"termplot draws 1 to {MOST_PANELS} terms of one variable each. For interactions, use plot_fit."
        )
    rows = inner.local("termplot").rows
    residuals = rows.collect(inner.residuals("working"))
    uncertainty = Uncertainty(se, covariance=None if vcov is None else covariance_of(fit, vcov))
    figure, axes = axes_for(ax, len(drawn))
    for panel, (term, (name, x, levels)) in zip(axes, drawn.items()):
        shares, *errors = rows.collect(term_predictor(inner, [term], uncertainty))
        jitter = np.random.default_rng(0).uniform(-LEVEL_WIDTH, LEVEL_WIDTH, len(x)) if levels else 0
        if partial_resid:
            cloud(panel, x + jitter, shares + residuals)
        if smooth and not levels:
            panel.plot(*lowess(x, shares + residuals, robust=True), color=ACCENT, linestyle="--")
        if rug:
            marks = (x + jitter)[:: math.ceil(len(x) / MANY)]
            panel.vlines(marks, 0, 0.03, color="0.25", linewidth=0.5, transform=panel.get_xaxis_transform())
        _draw_term(panel, x, levels, shares, errors[0] if se else None)
        label(panel, name, f"Partial for {term}")
    limits = np.array([panel.get_ylim() for panel in axes])
    for panel in axes:
        panel.set_ylim(limits.min(), limits.max())
    return figure
