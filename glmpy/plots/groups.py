"""Plots of a mixed model: its random effects, and its residuals."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from glmpy.arrays import Floats
from glmpy.plots.canvas import (
    ACCENT,
    GUIDE,
    LINE,
    MOST_TICKS,
    PLAIN,
    AxesLike,
    axes_for,
    cloud,
    evenly_spaced,
    label,
    make_room,
)
from glmpy.plots.quantiles import draw_quantiles
from glmpy.plots.smoothing import lowess
from glmpy.tails import critical_value

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_GROUPS = 1000  # in a caterpillar; of more, evenly spaced ranks are drawn


def plot_caterpillars(effects: pd.DataFrame, ax: AxesLike | None) -> "Figure":
    """A panel for each grouping factor and term of a table of conditional modes."""
    panels = effects.groupby(["grpvar", "term"], sort=False)
    figure, axes = axes_for(ax, len(panels))
    for own, ((factor, term), table) in zip(axes, panels):
        ranks = evenly_spaced(len(table), MOST_GROUPS)
        shown = table.sort_values("condval").iloc[ranks]
        reach = critical_value(0.95) * shown["condsd"]
        own.hlines(ranks, shown["condval"] - reach, shown["condval"] + reach, color="0.65", linewidth=1)
        own.plot(shown["condval"], ranks, "o", color=LINE, markersize=4 if len(table) <= MOST_TICKS else 1.5)
        own.axvline(0, **GUIDE)
        if len(table) <= MOST_TICKS:
            own.set_yticks(ranks, shown["grp"], fontsize="x-small", **PLAIN)
            make_room(own)
        label(own, term, factor if len(table) <= MOST_TICKS else f"{factor}, by rank")
    return figure


def plot_residuals(
    fitted: Floats, residuals: pd.Series, which: list[int], named: int, ax: AxesLike | None, *, is_normal: bool
) -> "Figure":
    """R's first three diagnostic panels, of scaled Pearson residuals."""
    figure, axes = axes_for(ax, len(which))
    values = residuals.to_numpy()
    title = "Scaled Pearson residuals"
    for number, own in zip(which, axes):
        if number == 2:
            draw_quantiles(own, values, residuals.index, named, half=False)
            label(own, "Theoretical Quantiles", title, "Q-Q Residuals")
            continue
        heights = values if number == 1 else np.sqrt(np.abs(values))
        cloud(own, fitted, heights)
        own.plot(*lowess(fitted, heights, robust=is_normal), color=ACCENT, linewidth=1.2)
        if number == 1:
            own.axhline(0, **GUIDE)
        label(own, "Fitted values", *{1: (title, "Residuals vs Fitted"), 3: (f"√|{title}|", "Scale-Location")}[number])
    return figure
