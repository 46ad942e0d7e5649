"""R's six diagnostic panels."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from glmpy.arguments import count
from glmpy.arrays import Array
from glmpy.distributions import qnorm
from glmpy.errors import GlmpyError
from glmpy.fit import Fit
from glmpy.inference.guards import check_classical
from glmpy.inference.influence import Influence, on_blocks
from glmpy.plots.canvas import ACCENT, MANY, PLAIN, axes_for, cloud, label, lowess

_GUIDE: dict[str, Any] = {"color": "0.6", "linestyle": ":", "linewidth": 1}


def _measures(rows: Influence) -> Array:
    eta, residual = rows.block.predictor(rows.solution.coef), rows.pearson
    if rows.family.is_least_squares:
        residual = rows.block.y - eta
    weights = rows.block.weights()
    return np.array(
        [eta, residual, rows.standardised("pearson"), rows.standardised("deviance"), rows.hat, rows.cook(), weights]
    )


@dataclass
class _Panels:
    fit: Fit
    id_n: int

    def __post_init__(self) -> None:
        sample = self.fit.local("plot")
        values = sample.collect(on_blocks(self.fit, _measures))
        self.labels = sample.frame.labels(sample.frame.rows)
        if self.fit.encoding.weightless:
            self.labels, values = self.labels[values[-1] > 0], values[:, values[-1] > 0]
        self.eta, self.residual, self.pearson, self.deviance, self.hat, self.cook, _ = values
        self.is_lm = self.fit.call.kind == "lm"
        self.fitted = "Fitted values" if self.is_lm else "Predicted values"
        self.standard = "Standardized residuals" if self.is_lm else "Std. Pearson resid."

    def extremes(self, size: Array) -> Array:
        """The rows with the largest ``size``, largest first."""
        size, many = np.nan_to_num(size, nan=-1), min(self.id_n, len(size))
        rows = np.argpartition(-size, max(many - 1, 0))[:many]
        return rows[np.argsort(-size[rows])][: np.count_nonzero(size >= 0)]

    def name(self, ax: Any, rows: Array, x: Array, y: Array) -> None:
        """Label points, towards the middle of the panel and clear of each other."""
        (left, right), (bottom, top), taken = ax.get_xlim(), ax.get_ylim(), list[tuple[float, float]]()
        for row, across, up in zip(rows, (x - left) / (right - left), (y - bottom) / (top - bottom)):
            height = up
            while any(abs(across - a) < 0.3 and abs(height - h) < 0.04 for a, h in taken):
                height += -0.02 if up > 0.5 else 0.02
            taken.append((across, height))
            side, align = (-0.015, "right") if across > 0.5 else (0.015, "left")
            options = {"ha": align, "va": "center", "fontsize": "x-small", "transform": ax.transAxes}
            ax.text(across + side, height, str(self.labels[row]), **options, **PLAIN)

    def scatter(self, ax: Any, x: Array, y: Array, size: Array) -> None:
        cloud(ax, x, y)
        ax.plot(*lowess(x, y, robust=self.is_lm), color=ACCENT, linewidth=1.2)
        ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim())
        self.name(ax, rows := self.extremes(size), x[rows], y[rows])

    def panel_1(self, ax: Any) -> None:
        self.scatter(ax, self.eta, self.residual, np.abs(self.residual))
        ax.axhline(0, **_GUIDE)
        label(ax, self.fitted, "Residuals" if self.is_lm else "Pearson Residuals", "Residuals vs Fitted")

    def panel_2(self, ax: Any) -> None:
        """Normal quantiles for a linear model; half-normal ones of the deviance residuals otherwise."""
        values = self.deviance if self.is_lm else np.abs(self.deviance)
        ordered = np.sort(values[np.isfinite(values)])
        size, ranks = len(ordered), np.arange(len(ordered))
        if not size:
            raise GlmpyError("The fit has no residual degrees of freedom, so there are no residuals to plot.")
        if size > MANY:  # every point of the tails, and a sample of the rest
            tail = np.geomspace(1, size / 2, 700).astype(int) - 1
            ranks = np.unique([tail, size - 1 - tail])

        def theory(share: Any) -> Any:
            return qnorm(share if self.is_lm else (1 + share) / 2)

        def place(rank: Array) -> Array:
            shift = 3 / 8 if size <= 10 else 0.5
            return theory((rank + 1 - shift) / (size + 1 - 2 * shift))

        cloud(ax, place(ranks), ordered[ranks])
        quartiles = np.array([0.25, 0.75])
        ax.axline(*zip(theory(quartiles), np.quantile(ordered, quartiles)), **_GUIDE)
        rows = self.extremes(np.abs(values))
        self.name(ax, rows, place(np.searchsorted(ordered, values[rows])), values[rows])
        label(ax, "Theoretical Quantiles", self.standard if self.is_lm else "|Std. Deviance resid.|", "Q-Q Residuals")

    def panel_3(self, ax: Any) -> None:
        self.scatter(ax, self.eta, root := np.sqrt(np.abs(self.pearson)), root)
        label(ax, self.fitted, f"√|{self.standard}|", "Scale-Location")

    def panel_4(self, ax: Any) -> None:
        run = -(-len(self.cook) // 1000)  # the tallest spike stands for each run of rows
        starts = np.arange(0, len(self.cook), run)
        ax.vlines(starts, 0, np.fmax.reduceat(self.cook, starts), color="0.25", linewidth=0.8)
        ax.set_ylim(bottom=0)
        self.name(ax, rows := self.extremes(self.cook), rows, self.cook[rows])
        label(ax, "Row position", "Cook's distance", "Cook's distance")

    def panel_5(self, ax: Any) -> None:
        if np.ptp(self.hat) <= 1e-10 * self.hat.mean():
            cells = np.unique(self.eta.round(10), return_inverse=True)[1]
            self.scatter(ax, cells.astype(float), self.pearson, self.cook)
            label(ax, "Cells, in order of their fitted value", self.standard, "Constant Leverage: Residuals vs Cells")
        else:
            self.scatter(ax, self.hat, self.pearson, self.cook)
            hat = np.linspace(max(ax.get_xlim()[0], self.hat.max() / 100), min(ax.get_xlim()[1], 0.999), 100)
            for level in (0.5, 1):
                curve = np.sqrt(level * self.fit.rank * (1 - hat) / hat)
                lines = ax.plot(hat, curve, hat, -curve, color="0.55", linestyle="--", linewidth=0.9)
            ax.legend(lines[:1], ["Cook's distance 0.5 and 1"], loc="lower right", frameon=False, fontsize="x-small")
            label(ax, "Leverage", self.standard, "Residuals vs Leverage")
        ax.axhline(0, **_GUIDE)

    def panel_6(self, ax: Any) -> None:
        self.scatter(ax, self.hat / np.where(self.hat < 1, 1 - self.hat, np.nan), self.cook, self.cook)
        for residual in (1, 2, 3):  # lines of equal standardised residual
            ax.axline((0, 0), slope=residual**2 / max(self.fit.rank, 1), **_GUIDE)
        label(ax, "Leverage h / (1 - h)", "Cook's distance", "Cook's dist vs Leverage")


def plot(fit: Any, which: Any = (1, 2, 3, 5), id_n: int = 3, ax: Any = None) -> Any:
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
    if not isinstance(fit, Fit) and type(fit).__module__.startswith("glmpy.selection") and hasattr(fit, "plot"):
        return fit.plot(ax=ax)
    check_classical(fit, "plot")
    chosen = [count(number, "which", 1, 6) for number in np.ravel(which).tolist() or [0]]
    panels = _Panels(fit, count(id_n, "id_n", 0, 1000))
    figure, axes = axes_for(ax, len(chosen))
    for number, own in zip(chosen, axes):
        getattr(panels, f"panel_{number}")(own)
    return figure
