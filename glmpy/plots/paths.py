"""Plots along a path: of a penalty, of the thresholds of a ROC curve, or of a profile likelihood."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from glmpy.arrays import Floats, Positions
from glmpy.errors import optional
from glmpy.plots.canvas import ACCENT, GUIDE, LINE, PLAIN, SERIES, AxesLike, axes_for, evenly_spaced, label, legend
from glmpy.tails import critical_value

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_NAMED = 8  # slopes in the legend of a path
MOST_COUNTS = 12  # along the top of a plot
MOST_LABELS = 40  # of paths; more would cover each other
MOST_CORNERS = 2000  # of a ROC curve; more could not be seen


def plot_ridge(errors: pd.DataFrame, path: pd.DataFrame, best: float, ax: AxesLike | None) -> "Figure":
    """The cross-validated error and the slopes, against the penalty."""
    figure, (left, right) = axes_for(ax, 2)
    left.errorbar(errors.index, errors["error"], errors["se"], fmt="o-", color=LINE, ecolor="0.75", markersize=3)
    slopes = path.drop(columns="(Intercept)", errors="ignore")
    lines = right.plot(slopes.index, slopes.to_numpy())
    largest = np.argsort(-slopes.abs().max().to_numpy())[:MOST_NAMED]
    legend(right, [lines[j] for j in largest], slopes.columns[largest])
    for own, title in ((left, "Cross-validated error"), (right, "Coefficient")):
        own.set_xscale("log")
        own.axvline(best, color=ACCENT, linestyle=":")
        label(own, "Penalty lam", title)
    return figure


def _count_along_top(ax: "Axes", along: pd.Series, counts: Positions) -> None:
    """Show how many coefficients are not zero at evenly spaced places."""
    known = along.dropna()
    places = np.linspace(known.min(), known.max(), MOST_COUNTS) if len(known) else np.empty(0)
    nearest = [(known - place).abs().idxmin() for place in places]
    top = ax.secondary_xaxis("top")
    top.set_xticks(places, [str(count) for count in counts[nearest]], fontsize="small")


def plot_coefficient_paths(
    along: pd.Series, slopes: Floats, titles: Sequence[str], names: Sequence[str] | None, ax: AxesLike | None
) -> "Figure":
    """A panel for each linear predictor of ``slopes``, which are lambdas by predictors by columns."""
    figure, axes = axes_for(ax, len(titles))
    last = along.last_valid_index() or 0
    for own, paths, title in zip(axes, slopes.swapaxes(0, 1), titles):
        used = np.flatnonzero(paths.any(axis=0))
        lines = np.stack(np.broadcast_arrays(along.to_numpy(), paths[:, used].T), axis=-1)
        own.add_collection(optional("matplotlib.collections", "plot").LineCollection(lines, colors=SERIES, lw=1.2))
        own.autoscale_view()
        own.axhline(0, **GUIDE)
        if names is not None:
            at_right = along[last] == along.max()
            for j in used[np.argsort(-np.abs(paths[last, used]))[:MOST_LABELS]]:
                style = {"fontsize": "x-small", "va": "bottom", "ha": "right" if at_right else "left"}
                own.text(along[last], paths[last, j], names[j], **style, **PLAIN)
        _count_along_top(own, along, np.count_nonzero(paths, axis=1))
        label(own, along.name, title)
    return figure


def plot_validation(
    along: pd.Series, means: pd.Series, errors: Floats, counts: Positions, chosen: Sequence[int], ax: AxesLike | None
) -> "Figure":
    """A cross-validated measure with its bars, and a line at each chosen place."""
    figure, (own,) = axes_for(ax, 1)
    own.errorbar(along, means, errors, fmt="o", color=ACCENT, ecolor="0.7", elinewidth=0.8, capsize=2, markersize=3)
    for place in along[list(chosen)].dropna():
        own.axvline(place, **GUIDE | {"color": "0.2"})
    _count_along_top(own, along, counts)
    label(own, along.name, means.name)
    return figure


def plot_profile(powers: Floats, log_likelihoods: Floats, ax: AxesLike | None) -> "Figure":
    """A Box-Cox profile, with its peak and the ends of its 95% interval."""
    figure, (own,) = axes_for(ax, 1)
    order = np.argsort(powers)
    x, y = powers[order], log_likelihoods[order]
    cutoff = np.nanmax(y) - critical_value(0.95) ** 2 / 2
    own.plot(x, y, color=LINE)
    own.axhline(cutoff, **GUIDE)
    own.annotate("95%", (0.01, cutoff), xycoords=own.get_yaxis_transform(), va="bottom", fontsize="small")
    crossed = np.flatnonzero(np.diff(y > cutoff))
    ends = x[crossed] + (cutoff - y[crossed]) * np.diff(x)[crossed] / np.diff(y)[crossed]
    for place in [*ends, x[np.nanargmax(y)]]:
        own.axvline(place, **GUIDE)
    label(own, "λ", "log-Likelihood")
    return figure


def plot_roc(curve: pd.DataFrame, auc: float, ax: AxesLike | None) -> "Figure":
    """The true positive rate against the false positive rate."""
    figure, (own,) = axes_for(ax, 1)
    points = curve.iloc[evenly_spaced(len(curve), MOST_CORNERS)]
    own.plot(points["fpr"], points["tpr"], color=LINE)
    own.plot([0, 1], [0, 1], **GUIDE)
    label(own, "False positive rate", "True positive rate", f"Area under the curve: {auc:.3f}")
    return figure
