"""Forest plots: estimates with their intervals, one to a row."""

import math
from collections.abc import Mapping, Sequence
from itertools import chain, compress
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from glmpy.arguments import Level
from glmpy.arrays import Floats
from glmpy.errors import GlmpyError
from glmpy.fit.contract import Fit
from glmpy.fit.fitted import AnyFitted, unwrap
from glmpy.inference.covariance import Covariance
from glmpy.inference.intervals import limits_of
from glmpy.inference.several import (
    CoefficientKey,
    Fits,
    Patterns,
    coefficient_keys,
    fits_and_titles,
    matching,
    one_for_each,
    renamed,
)
from glmpy.plots.canvas import GUIDE, PLAIN, AxesLike, axes_for, is_ours, label, legend, make_room, series_style
from glmpy.public import public

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_NAMES = 80  # rows; more could not be read
MOST_RATIO_TICKS = 7
MARGIN = 0.06  # of the range of the finite values, to each side
WIDEST_RATIO = 1e6  # a log axis goes no further, and an interval that does runs off it
ROW_INCHES = 0.28
_ROUND_NUMBERS = [1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 9], [1, 1.5, 2, 3, 5, 7], [1, 2, 5], [1, 3], [1]


def _ratio_ticks(low: float, high: float) -> Floats:
    """Round numbers for a log axis: the densest of some series that leaves each label room."""
    from matplotlib.ticker import MaxNLocator

    if high < 2 * low:
        ticks = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high)
        return ticks[(ticks >= low) & (ticks <= high)]
    powers = np.arange(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    series = [np.outer(10.0**powers, own).ravel() for own in _ROUND_NUMBERS]
    for ticks in [*series, *(10.0 ** powers[powers % every == 0] for every in (2, 3, 6))]:
        ticks = ticks[(ticks >= low) & (ticks <= high)]
        if (
            len(ticks) <= MOST_RATIO_TICKS
            and (np.diff(np.log(ticks)) > math.log(high / low) / (1.5 * MOST_RATIO_TICKS)).all()
        ):
            break
    return ticks


def _set_axis(ax: "Axes", values: Floats, null: float | None, is_ratio: bool) -> tuple[float, float]:
    """Scale the x axis to the finite values, and give its ends."""
    places = np.append(values, [] if null is None else null)
    if is_ratio:
        ratios = places[(places > 0) & np.isfinite(places)]
        places = np.log(ratios.clip(1 / WIDEST_RATIO, WIDEST_RATIO))
    places = places[np.isfinite(places)] if np.isfinite(places).any() else np.zeros(1)
    margin = MARGIN * (np.ptp(places) or 1)
    low = places.min() - margin
    high = places.max() + margin
    if is_ratio:
        low, high = math.exp(low), math.exp(high)
        ticks = _ratio_ticks(low, high)
        ax.set_xscale("log")
        ax.set_xticks(ticks, [np.format_float_positional(tick, 10, trim="-") for tick in ticks])
        ax.minorticks_off()
    ax.set_xlim(low, high)
    if null is not None:
        ax.axvline(null, **GUIDE)
    return low, high


def _draw(ax: "Axes", series: Sequence[Floats], names: Sequence[str], ends: tuple[float, float]) -> list[object]:
    """Each series has an estimate and two limits for each name. A limit beyond the axis gets an arrowhead."""
    handles: list[object] = []
    for i, values in enumerate(series):
        rows = np.arange(len(names)) + (i - (len(series) - 1) / 2) * 0.7 / len(series)
        style = series_style(i)
        centre, low, high = values.T
        ax.hlines(rows, low.clip(*ends), high.clip(*ends), color=style["color"])
        for is_beyond, end, marker in ((low < ends[0], ends[0], "<"), (high > ends[1], ends[1], ">")):
            if is_beyond.any():
                at_end = np.full(is_beyond.sum(), end)
                ax.plot(at_end, rows[is_beyond], marker, color=style["color"], markersize=4, clip_on=False)
        handles += ax.plot(centre, rows, linestyle="none", **style)
    every = math.ceil(len(names) / MOST_NAMES)
    ax.set_yticks(range(0, len(names), every), names[::every], **PLAIN)
    ax.set_ylim(len(names) - 0.5, -0.5)
    make_room(ax)
    return handles


def _fit_height(figure: "Figure", axes: Sequence["Axes"], rows: float) -> None:
    if is_ours(figure):
        down = axes[0].get_gridspec().nrows  # type: ignore[union-attr]
        figure.set_figheight(down * float(np.clip(1.3 + ROW_INCHES * rows, 2.2, 16)))


def plot_intervals(
    panels: Mapping[str, pd.DataFrame],
    x_title: str,
    y_title: str,
    null: float | None,
    ax: AxesLike | None,
    *,
    is_ratio: bool = False,
) -> "Figure":
    """A panel for each table of estimates with their lower and upper limits, all on one scale."""
    figure, axes = axes_for(ax, len(panels))
    every_value = np.concatenate([table.to_numpy() for table in panels.values()])
    for own, (title, table) in zip(axes, panels.items()):
        _draw(own, [table.to_numpy()], list(table.index), _set_axis(own, every_value, null, is_ratio))
        label(own, x_title, y_title, title)
    _fit_height(figure, axes, max(map(len, panels.values())))
    return figure


def _reference_levels(fit: Fit) -> dict[str, str]:
    """The name that the base level would have, for each factor that stands alone under treatment contrasts."""
    found = {}
    for term in fit.schema.layout:
        if len(term.labels) != 1 or term.in_full:
            continue
        variable = fit.schema.variables[term.labels[0]]
        if variable.is_labelled and variable.contrast and variable.contrast.kind == "treatment":
            found[variable.label] = variable.label + variable.levels[variable.contrast.base]
    return found


def _with_references(keys: list[CoefficientKey], fits: list[Fit]) -> list[CoefficientKey]:
    """With a key of ``repeat`` 0 before each factor's first level, if the fits agree on its base."""
    bases = [_reference_levels(fit) for fit in fits]
    rows: dict[CoefficientKey, None] = {}
    for key in keys:
        names = {own[key.term] for own in bases if key.term in own}
        if len(names) == 1 and key.term in key.name:
            rows[key._replace(name=key.name.partition(key.term)[0] + names.pop(), repeat=0)] = None
        rows[key] = None
    return list(rows)


def _intervals(model: AnyFitted, keys: list[CoefficientKey], level: float, vcov: Covariance | None) -> Floats:
    fit = unwrap(model)
    values = np.full((len(keys), 3), np.nan)
    place = {key: j for j, key in enumerate(coefficient_keys(fit)) if not fit.estimates.aliased[j]}
    rows = [i for i, key in enumerate(keys) if key in place]
    chosen = np.array([place[keys[i]] for i in rows], dtype=int)
    finite = np.where(fit.estimates.runs_off == 0, fit.estimates.values, np.nan)
    values[rows] = np.column_stack([finite[chosen], limits_of(model, chosen, level, vcov)])
    return values


@public(aliases={"keep": "terms"})
def plot_coef(
    fit: Fits,
    level: Level = 0.95,
    exponentiate: bool = False,
    intercept: bool = False,
    ax: AxesLike | None = None,
    *,
    terms: Patterns | None = None,
    omit: Patterns | None = None,
    rename: Mapping[str, str] | None = None,
    reference: bool = True,
    names: Sequence[object] | None = None,
    vcov: Covariance | Sequence[Covariance | None] | None = None,
) -> "Figure":
    """A forest plot: each coefficient with its interval from `confint`. An infinite limit gets an arrowhead.

    Parameters
    ----------
    fit : Model, or list or dict of them
    level : float
    exponentiate : bool
        Show odds or rate ratios, on a log scale.
    intercept : bool
        Show the intercept too.
    ax : matplotlib axes, optional
    terms, omit, rename, names, vcov
        As ``keep`` and the same names are for `regression_table`.
    reference : bool
        Give each factor's base level a row.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> figure = plot_coef(lm("breaks ~ wool + tension", dataset("warpbreaks")), terms="tension")
    >>> [tick.get_text() for tick in figure.axes[0].get_yticklabels()]
    ['tensionL (reference)', 'tensionM', 'tensionH']
    """
    models, titles = fits_and_titles("plot_coef", [fit], names)
    fits = [unwrap(model) for model in models]
    estimated = [compress(coefficient_keys(own), own.is_shown & ~own.estimates.aliased) for own in fits]
    keys = list(dict.fromkeys(chain.from_iterable(estimated)))
    if terms is None:
        wanted = [key for key in keys if intercept or key.term != "(Intercept)"]
    else:
        wanted = matching(keys, terms, "terms")
    hidden = set(matching(keys, omit or [], "omit"))
    shown = [key for key in wanted if key not in hidden]
    if not shown:
        raise GlmpyError("The model has no slope to plot. Pass intercept=True.")
    shown = _with_references(shown, fits) if reference else shown
    series = [_intervals(model, shown, level, own) for model, own in zip(models, one_for_each(vcov, len(models)))]
    with np.errstate(over="ignore"):
        series = [np.exp(values) for values in series] if exponentiate else series
    new_names = renamed([*keys, *shown], rename or {})
    figure, (panel,) = axes_for(ax, 1)
    null = float(exponentiate)
    ends = _set_axis(panel, np.concatenate(series), null, exponentiate)
    labels = [new_names[key] if key.repeat else f"{new_names[key]} (reference)" for key in shown]
    handles = _draw(panel, series, labels, ends)
    bases = [i for i, key in enumerate(shown) if not key.repeat]
    if bases:
        panel.plot([null] * len(bases), bases, "o", color="0.4", markerfacecolor="white", markersize=5)
    if len(models) > 1:
        legend(panel, handles, titles, outside=True)
    ratios = {own.ratio_name for own in fits}
    ratio = ratios.pop() if len(ratios) == 1 else "Ratio"
    what = ratio if exponentiate else "Estimate"
    label(panel, f"{what} and {100 * level:g}% interval", "")
    _fit_height(figure, [panel], len(shown) * max(1, len(models) / 1.5))
    return figure
