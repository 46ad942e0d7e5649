"""Plots of plain columns: quantiles against the normal distribution's, and means by two factors."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import numpy as np
import pandas as pd

from glmpy.arguments import ColumnLike, Whole, as_floats, check_call
from glmpy.arrays import Floats
from glmpy.classical.result import name_of_argument
from glmpy.classical.samples import Column
from glmpy.errors import GlmpyError
from glmpy.formula.columns import as_value
from glmpy.formula.functions.factors import plain_factor
from glmpy.formula.tables import in_order_of
from glmpy.plots.canvas import AxesLike, axes_for, label, legend, level_ticks, series_style
from glmpy.plots.quantiles import draw_quantiles
from glmpy.public import public

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_CELLS = 2000  # of an interaction plot


def _sample(given: ColumnLike, name: str) -> tuple[Floats, pd.Index]:
    column = Column.of(given, name)
    if len(column.known()) < 2:
        raise GlmpyError(f"{column.name} needs at least two values that are not missing.")
    return column.values, given.index if isinstance(given, pd.Series) else pd.RangeIndex(len(column.values))


@public()
def qqnorm(
    y: ColumnLike,
    *,
    main: str = "Normal Q-Q Plot",
    xlab: str = "Theoretical Quantiles",
    ylab: str = "Sample Quantiles",
    line: bool = True,
    ax: AxesLike | None = None,
) -> "Figure":
    """A sample's quantiles against the normal distribution's.

    Parameters
    ----------
    y : array or Series
    main, xlab, ylab : str
    line : bool
        Draw R's ``qqline``, through the quartiles.
    ax : matplotlib axes, optional

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> qqnorm(residuals(lm("mpg ~ wt", dataset("mtcars")))).axes[0].get_title()
    'Normal Q-Q Plot'
    """
    values, names = _sample(y, "y")
    figure, (panel,) = axes_for(ax, 1)
    draw_quantiles(panel, values, names, 0, half=False, line=line)
    label(panel, xlab, ylab, main)
    return figure


@public()
def halfnorm(
    x: ColumnLike,
    nlab: Annotated[int, Whole(0, 1000)] = 2,
    labs: ColumnLike | None = None,
    ylab: str = "Sorted Data",
    *,
    main: str = "",
    ax: AxesLike | None = None,
) -> "Figure":
    """Sizes, such as leverages, against half-normal quantiles, as in faraway. Outliers stand apart on the right.

    Parameters
    ----------
    x : array or Series
    nlab : int
        How many of the largest to name.
    labs : array, optional
        The names; by default the index.
    ylab, main : str
    ax : matplotlib axes, optional

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> halfnorm(hatvalues(lm("mpg ~ hp", dataset("mtcars"))), 1).axes[0].texts[0].get_text()
    'Maserati Bora'
    """
    values, names = _sample(x, "x")
    if labs is not None:
        if not pd.api.types.is_list_like(labs) or np.shape(np.array(labs, dtype=object)) != values.shape:
            raise GlmpyError(f"labs needs a name for each of the {len(values)} values.")
        names = pd.Index(labs)
    figure, (panel,) = axes_for(ax, 1)
    draw_quantiles(panel, np.abs(values), names, nlab, half=True, line=False)
    label(panel, "Half-normal quantiles", ylab, main)
    return figure


@public()
def interaction_plot(
    x_factor: ColumnLike,
    trace_factor: ColumnLike,
    response: ColumnLike,
    fun: Callable[[Floats], float] = np.mean,
    *,
    trace_label: str | None = None,
    xlab: str | None = None,
    ylab: str | None = None,
    main: str = "",
    ax: AxesLike | None = None,
) -> "Figure":
    """The mean response by one factor, with a line for each level of another. Parallel lines mean no interaction.

    Parameters
    ----------
    x_factor, trace_factor, response : Series or array
    fun : callable
        Another summary than the mean.
    trace_label, xlab, ylab, main : str, optional
    ax : matplotlib axes, optional

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> d = dataset("warpbreaks")
    >>> interaction_plot(d.tension, d.wool, d.breaks).axes[0].lines[0].get_ydata().round(1).tolist()
    [44.6, 24.0, 24.6]
    """
    check_call(fun, "fun(values)", 1)
    y = Column.of(response, "response")
    index = response.index if isinstance(response, pd.Series) else None
    across, traces = (plain_factor(as_value(in_order_of(own, index))) for own in (x_factor, trace_factor))
    shape = len(traces.levels), len(across.levels)
    if not len(across.codes) == len(traces.codes) == len(y.values) or not 0 < shape[0] * shape[1] <= MOST_CELLS:
        raise GlmpyError(f"interaction_plot needs three columns of one length, with up to {MOST_CELLS:,} cells.")
    cells = np.full(shape, np.nan)
    is_known = (across.codes >= 0) & (traces.codes >= 0) & ~np.isnan(y.values)
    for cell, values in pd.Series(y.values[is_known]).groupby([traces.codes[is_known], across.codes[is_known]]):
        summary = as_floats(fun(values.to_numpy()), "fun's result")
        if summary.size != 1:
            raise GlmpyError("fun must give one number.")
        cells[cell] = summary.item()
    figure, (panel,) = axes_for(ax, 1)
    lines = [panel.plot(own, **series_style(i))[0] for i, own in enumerate(cells)]
    level_ticks(panel, across.levels)
    legend(panel, lines, traces.levels, trace_label or name_of_argument(trace_factor, "trace"))
    summary_name = getattr(fun, "__name__", "summary")
    label(panel, xlab or name_of_argument(x_factor, "x"), ylab or f"{summary_name} of {y.name}", main)
    return figure
