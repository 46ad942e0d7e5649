"""Plots of a ridge path, a ROC curve and a profile likelihood."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from glmpy.arrays import Floats
from glmpy.plots.canvas import ACCENT, GUIDE, LINE, AxesLike, axes_for, label, legend
from glmpy.tails import critical_value

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_NAMED = 8  # slopes in the legend of a path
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
    points = curve.iloc[np.linspace(0, len(curve) - 1, min(len(curve), MOST_CORNERS)).round().astype(int)]
    own.plot(points["fpr"], points["tpr"], color=LINE)
    own.plot([0, 1], [0, 1], **GUIDE)
    label(own, "False positive rate", "True positive rate", f"Area under the curve: {auc:.3f}")
    return figure
