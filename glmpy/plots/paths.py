"""Plots of a ridge path and of a ROC curve."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from glmpy.plots.canvas import ACCENT, GUIDE, LINE, AxesLike, axes_for, label, legend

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


def plot_roc(curve: pd.DataFrame, auc: float, ax: AxesLike | None) -> "Figure":
    """The true positive rate against the false positive rate."""
    figure, (own,) = axes_for(ax, 1)
    points = curve.iloc[np.linspace(0, len(curve) - 1, min(len(curve), MOST_CORNERS)).round().astype(int)]
    own.plot(points["fpr"], points["tpr"], color=LINE)
    own.plot([0, 1], [0, 1], **GUIDE)
    label(own, "False positive rate", "True positive rate", f"Area under the curve: {auc:.3f}")
    return figure
