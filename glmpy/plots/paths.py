"""Plots of a ridge path and of a ROC curve."""

from typing import Any

import numpy as np
import pandas as pd

from glmpy.plots.canvas import ACCENT, LINE, PLAIN, axes_for, label


def plot_ridge(errors: pd.DataFrame, path: pd.DataFrame, best: float, ax: Any) -> Any:
    """The cross-validated error and the slopes, against the penalty."""
    figure, (left, right) = axes_for(ax, 2)
    left.errorbar(errors.index, errors["error"], errors["se"], fmt="o-", color=LINE, ecolor="0.75", markersize=3)
    slopes = path.drop(columns="(Intercept)", errors="ignore")
    lines = right.plot(slopes.index, slopes.to_numpy())
    largest = np.argsort(-slopes.abs().max().to_numpy())[:8]
    legend = right.legend([lines[j] for j in largest], [""] * len(largest), fontsize="x-small", frameon=False)
    for text, j in zip(legend.get_texts(), largest):
        text.set(text=slopes.columns[j], **PLAIN)
    for own, title in ((left, "Cross-validated error"), (right, "Coefficient")):
        own.set_xscale("log")
        own.axvline(best, color=ACCENT, linestyle=":")
        label(own, "Penalty lam", title)
    return figure


def plot_roc(curve: pd.DataFrame, auc: float, ax: Any) -> Any:
    """The true positive rate against the false positive rate."""
    figure, (own,) = axes_for(ax, 1)
    points = curve.iloc[np.linspace(0, len(curve) - 1, min(len(curve), 2000)).round().astype(int)]
    own.plot(points["fpr"], points["tpr"], color=LINE)
    own.plot([0, 1], [0, 1], color="0.6", linestyle=":")
    label(own, "False positive rate", "True positive rate", f"Area under the curve: {auc:.3f}")
    return figure
