"""The coefficients with their intervals."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from glmpy.arguments import Level
from glmpy.errors import GlmpyError
from glmpy.fit.fitted import AnyFitted, unwrap
from glmpy.inference.intervals import confint
from glmpy.plots.canvas import GUIDE, LINE, PLAIN, AxesLike, axes_for, label, make_room
from glmpy.public import public

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_NAMES = 80  # more could not be read


def plot_intervals(tables: Mapping[str, pd.DataFrame], ax: AxesLike | None) -> "Figure":
    """A panel for each table of estimates with their lower and upper limits."""
    figure, axes = axes_for(ax, len(tables))
    for own, (title, table) in zip(axes, tables.items()):
        rows, (centre, low, high) = np.arange(len(table)), table.to_numpy().T
        own.hlines(rows, low, high, color=LINE)
        own.plot(centre, rows, "o", color=LINE, markersize=5)
        own.axvline(0, **GUIDE)
        every = -(-len(rows) // MOST_NAMES)
        own.set_yticks(rows[::every], table.index[::every], **PLAIN)
        own.set_ylim(len(rows) - 0.5, -0.5)
        label(own, title, "")
        make_room(own)
    return figure


@public()
def plot_coef(
    fit: AnyFitted, level: Level = 0.95, exponentiate: bool = False, intercept: bool = False, ax: AxesLike | None = None
) -> "Figure":
    """Each coefficient with its interval from `confint`. An infinite limit runs off the plot.

    Parameters
    ----------
    fit : Model
    level : float
    exponentiate : bool
        Show odds or rate ratios, on a log scale.
    intercept : bool
        Show the intercept too.
    ax : matplotlib axes, optional

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> figure = plot_coef(lm("mpg ~ wt + hp", dataset("mtcars")))
    >>> [tick.get_text() for tick in figure.axes[0].get_yticklabels()]
    ['wt', 'hp']
    """
    inner = unwrap(fit)
    estimates = inner.estimates
    is_wanted = estimates.parameters.column >= (inner.schema.intercept and not intercept)
    shown = np.flatnonzero(~estimates.aliased & is_wanted)
    if not len(shown):
        raise GlmpyError("The model has no slope to plot. Pass intercept=True.")
    values = np.column_stack([estimates.values[shown], confint(fit, shown, level)])
    reach = 1.2 * np.abs(values[np.isfinite(values)]).max()
    values = np.clip(values, -reach, reach)
    centre, low, high = np.exp(values.T) if exponentiate else values.T
    figure, (own,) = axes_for(ax, 1)
    rows = np.arange(len(shown))
    own.hlines(rows, low, high, color=LINE)
    own.plot(centre, rows, "o", color=LINE, markersize=5)
    own.axvline(float(exponentiate), **GUIDE)
    every = -(-len(rows) // MOST_NAMES)
    own.set_yticks(rows[::every], estimates.names[shown][::every], **PLAIN)
    own.set(ylim=(len(rows) - 0.5, -0.5), xscale="log" if exponentiate else "linear")
    label(own, f"{'Ratio' if exponentiate else 'Estimate'} and {100 * level:g}% interval", "")
    if ax is None:
        figure.set(figheight=np.clip(1.5 + 0.25 * len(rows), 2.5, 16), layout_engine="constrained")
    return figure
