"""R's six diagnostic panels."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, TypeAlias

import numpy as np

from glmpy.arguments import Whole, as_list
from glmpy.arrays import Floats
from glmpy.errors import GlmpyError
from glmpy.fit.contract import Fit, linear_predictors
from glmpy.fit.fitted import AnyFitted, unwrap
from glmpy.inference.influence import INFLUENCE, Influence, on_blocks
from glmpy.plots.canvas import ACCENT, GUIDE, AxesLike, Drawable, axes_for, cloud, label, name_points
from glmpy.plots.quantiles import draw_quantiles, largest
from glmpy.plots.smoothing import lowess
from glmpy.public import public

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_SPIKES = 1000  # in the panel of Cook's distances; with more rows, the tallest stands for each run of them
SAME_DECIMALS = 10  # leverages or fitted values that agree this far are equal but for rounding

PanelNumber: TypeAlias = Annotated[int, Whole(1, 6)]


class _Panels:
    """The measures of the rows of positive weight, and each way to draw them."""

    def __init__(self, fit: Fit, named: int) -> None:
        self.rank = fit.rank
        self.style = fit.panel_style
        self.named = named
        residuals = fit.residuals(self.style.residual_type)

        def measures(rows: Influence) -> Floats:
            eta = linear_predictors(fit.estimates, rows.block)[0]
            standardised = rows.standardised("pearson"), rows.standardised("deviance")
            return np.array([eta, residuals(rows.block), *standardised, rows.hat, rows.cooks_distance()])

        sample = fit.local("plot")
        shown = sample.with_weight()
        values = sample.rows.collect(on_blocks(fit, measures))[:, shown]
        self.eta, self.residuals, self.pearson, self.deviance, self.hat, self.cook = values
        self.labels = sample.labels[shown]

    def _scatter(self, ax: "Axes", x: Floats, y: Floats, sizes: Floats) -> None:
        cloud(ax, x, y)
        ax.plot(*lowess(x, y, robust=self.style.is_normal), color=ACCENT, linewidth=1.2)
        ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim())
        rows = largest(sizes, self.named)
        name_points(ax, self.labels[rows], x[rows], y[rows])

    def against_fitted(self, ax: "Axes") -> None:
        self._scatter(ax, self.eta, self.residuals, np.abs(self.residuals))
        ax.axhline(0, **GUIDE)
        label(ax, self.style.fitted_title, self.style.residual_title, "Residuals vs Fitted")

    def quantiles(self, ax: "Axes") -> None:
        if not np.isfinite(self.deviance).any():
            raise GlmpyError("The fit has no residual degrees of freedom, so there are no residuals to plot.")
        if self.style.is_normal:
            values = self.deviance
            title = self.style.standardised_title
        else:
            values = np.abs(self.deviance)
            title = "|Std. Deviance resid.|"
        draw_quantiles(ax, values, self.labels, self.named, half=not self.style.is_normal)
        label(ax, "Theoretical Quantiles", title, "Q-Q Residuals")

    def scale_location(self, ax: "Axes") -> None:
        roots = np.sqrt(np.abs(self.pearson))
        self._scatter(ax, self.eta, roots, roots)
        label(ax, self.style.fitted_title, f"√|{self.style.standardised_title}|", "Scale-Location")

    def cooks_distances(self, ax: "Axes") -> None:
        starts = np.arange(0, len(self.cook), math.ceil(len(self.cook) / MOST_SPIKES))
        ax.vlines(starts, 0, np.fmax.reduceat(self.cook, starts), color="0.25", linewidth=0.8)
        ax.set_ylim(bottom=0)
        rows = largest(self.cook, self.named)
        name_points(ax, self.labels[rows], rows * 1.0, self.cook[rows])
        label(ax, "Row position", "Cook's distance", "Cook's distance")

    def _cook_contours(self, ax: "Axes") -> None:
        left, right = ax.get_xlim()
        hat = np.linspace(max(left, self.hat.max() / 100), min(right, 0.999), 100)
        for distance in (0.5, 1):
            residual = np.sqrt(distance * self.rank * (1 - hat) / hat)
            lines = ax.plot(hat, residual, hat, -residual, color="0.55", linestyle="--", linewidth=0.9)
        ax.legend(lines[:1], ["Cook's distance 0.5 and 1"], loc="lower right", frameon=False, fontsize="x-small")

    def against_leverage(self, ax: "Axes") -> None:
        title = self.style.standardised_title
        if np.ptp(self.hat) <= 10.0**-SAME_DECIMALS * self.hat.mean():
            cells = np.unique(self.eta.round(SAME_DECIMALS), return_inverse=True)[1]
            self._scatter(ax, cells.astype(float), self.pearson, self.cook)
            label(ax, "Cells, in order of their fitted value", title, "Constant Leverage: Residuals vs Cells")
        else:
            self._scatter(ax, self.hat, self.pearson, self.cook)
            self._cook_contours(ax)
            label(ax, "Leverage", title, "Residuals vs Leverage")
        ax.axhline(0, **GUIDE)

    def cook_against_leverage(self, ax: "Axes") -> None:
        self._scatter(ax, self.hat / np.where(self.hat < 1, 1 - self.hat, np.nan), self.cook, self.cook)
        for residual in (1, 2, 3):  # lines of equal standardised residual
            ax.axline((0, 0), slope=residual**2 / max(self.rank, 1), **GUIDE)
        label(ax, "Leverage h / (1 - h)", "Cook's distance", "Cook's dist vs Leverage")


_BY_NUMBER = {
    1: _Panels.against_fitted,
    2: _Panels.quantiles,
    3: _Panels.scale_location,
    4: _Panels.cooks_distances,
    5: _Panels.against_leverage,
    6: _Panels.cook_against_leverage,
}


@public(aliases={"x": "fit"})
def plot(
    fit: AnyFitted | Drawable,
    which: PanelNumber | Sequence[PanelNumber] = (1, 2, 3, 5),
    id_n: Annotated[int, Whole(0, 1000)] = 3,
    ax: AxesLike | None = None,
) -> "Figure":
    """R's diagnostic plots of a fit. With 5,000 rows or more, points are drawn as a density.

    Parameters
    ----------
    fit : Model
        Or a result of `roc` or `cv_ridge`, which gets its own plot.
    which : int or list of int
        R's numbers for the panels: 1 residuals against fitted values, 2 Q-Q, 3 scale-location,
        4 Cook's distance, 5 residuals against leverage, 6 Cook's distance against leverage.
    id_n : int
        How many extreme points to label.
    ax : matplotlib axes, one for each panel, optional

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> [panel.get_title() for panel in plot(lm("mpg ~ wt", dataset("mtcars")), which=[1, 2]).axes]
    ['Residuals vs Fitted', 'Q-Q Residuals']
    """
    if isinstance(fit, Drawable):
        return fit.plot(ax=ax)
    numbers = as_list(which)
    if not numbers:
        raise GlmpyError("which is empty. Give panels' numbers from 1 to 6.")
    panels = _Panels(unwrap(fit, "plot", *INFLUENCE), id_n)
    figure, axes = axes_for(ax, len(numbers))
    for number, own in zip(numbers, axes):
        _BY_NUMBER[number](panels, own)
    return figure
