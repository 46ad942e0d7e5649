"""The fitted curve over the data."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from glmpy.arguments import Level
from glmpy.arrays import Floats, Mask, Positions
from glmpy.engine.rows import Block
from glmpy.errors import GlmpyError, listing
from glmpy.fit.contract import Fit
from glmpy.fit.fitted import AnyFitted, unwrap
from glmpy.fit.needs import Need
from glmpy.formula.scope import scope_of
from glmpy.formula.values import Matrix, Value, numbers, take
from glmpy.inference.covariance import Covariance, covariance_of
from glmpy.inference.covariates import Covariate, check_row_by_row, covariates, predictor_names
from glmpy.inference.prediction import Uncertainty, predict_on_scale
from glmpy.plots.canvas import MANY, AxesLike, axes_for, cloud, label, legend, level_ticks, series_style
from glmpy.printing.numbers import format_number
from glmpy.public import public

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

CURVE_POINTS = 200
MOST_GROUPS = 12
FEW_VALUES = 6  # a number with no more values is grouped by each; another by its quartiles
ROWS_IN_BIN, FEWEST_BINS, MOST_BINS = 40, 4, 20
MOSTLY_ONE_VALUE = 0.5  # a response that has its least value in more of the rows is a rare outcome
LEVEL_ROOM = 0.5  # of the distance between two levels, which the series at one level share


class _Group(NamedTuple):
    """The rows of one curve, and the value of ``by`` at which it is drawn."""

    name: str
    setting: dict[str, Value]
    rows: Mask


def _groups(by: Covariate | None, size: int) -> list[_Group]:
    if by is None:
        return [_Group("", {}, np.ones(size, dtype=bool))]
    if by.is_discrete or len(np.unique(numbers(by.value))) <= FEW_VALUES:
        if len(by.factor.levels) > MOST_GROUPS:
            raise GlmpyError(f"{by.name} has more than {MOST_GROUPS} levels, which is too many curves. Merge some.")
        settings = [{by.name: take(by.value, np.array([row]))} for row in by.first_rows]
        return [_Group(name, settings[i], by.factor.codes == i) for i, name in enumerate(by.factor.levels)]
    x = numbers(by.value)
    quartiles = np.unique(np.nanquantile(x, [0.25, 0.5, 0.75]))
    nearest = np.searchsorted((quartiles[1:] + quartiles[:-1]) / 2, x)
    return [_Group(format_number(own, 3), {by.name: np.array([own])}, nearest == i) for i, own in enumerate(quartiles)]


def _bins(x: Floats) -> Positions:
    """Each row's bin, of about equally many rows. Equal values share one."""
    count = int(np.clip(len(x) // ROWS_IN_BIN, FEWEST_BINS, MOST_BINS))
    distinct, codes = np.unique(x, return_inverse=True)
    return codes if len(distinct) <= count else np.searchsorted(np.quantile(x, np.arange(1, count) / count), x)


@dataclass
class _Picture:
    """A fit's rows along one variable."""

    fit: Fit
    along: Covariate
    points: str

    def __post_init__(self) -> None:
        rows = self.fit.local("plot_fit").rows
        self.y = np.atleast_2d(rows.collect(lambda block: block.y * 1.0))
        self.weights = rows.collect(Block.weights)
        self.x = self.along.factor.codes.astype(float) if self.along.is_discrete else numbers(self.along.value)
        if self.points == "auto":
            is_rare = np.mean(self.y[0] == self.y[0].min()) > MOSTLY_ONE_VALUE
            is_hidden = is_rare or len(self.x) >= MANY or not self.fit.refusal(Need.CLASSES)
            self.points = "binned" if is_hidden else "raw"

    def places(self, rows: Mask) -> tuple[Floats, Value]:
        """Where a curve is drawn, and the variable's values there. It keeps to the range of its own rows."""
        if self.along.is_discrete:
            return np.arange(len(self.along.first_rows), dtype=float), take(self.along.value, self.along.first_rows)
        grid = np.linspace(np.nanmin(self.x[rows]), np.nanmax(self.x[rows]), CURVE_POINTS)
        return grid, grid

    def draw_data(self, ax: "Axes", output: int, rows: Mask, shift: float, style: dict[str, Any] | None) -> None:
        """The observed responses, in a series' ``style`` or in grey."""
        rows = rows & (self.weights > 0) & ~np.isnan(self.x)
        x = self.x[rows]
        y = self.y[output, rows]
        w = self.weights[rows]
        hollow = {"linestyle": "none", "markerfacecolor": "none", **(style or {"color": "0.25", "marker": "o"})}
        if self.points == "binned" and len(x):
            bins = x.astype(int) if self.along.is_discrete else _bins(x)
            totals = np.bincount(bins, w)
            across, up = (np.bincount(bins, w * own)[totals > 0] / totals[totals > 0] for own in (x, y))
            ax.plot(across + shift, up, **hollow)
        elif self.points == "raw" and style is None:
            cloud(ax, x + shift, y)
        elif self.points == "raw":
            ax.plot(x + shift, y, **hollow | {"markersize": 4, "alpha": 0.6, "rasterized": len(x) > MANY})

    def draw_curve(self, ax: "Axes", places: Floats, band: Floats, style: dict[str, Any]) -> object:
        """The fitted means with their limits."""
        middle, low, high = band
        if self.along.is_discrete:
            return ax.errorbar(places, middle, np.abs([low - middle, high - middle]), linestyle="none", **style)
        ax.fill_between(places, low, high, color=style["color"], alpha=0.18, linewidth=0)
        return ax.plot(places, middle, color=style["color"])[0]

    def finish(self, ax: "Axes", title: str) -> None:
        """Name the axes."""
        ax.autoscale()
        if self.along.is_discrete:
            level_ticks(ax, self.along.factor.levels)
        response = self.fit.encoding.response
        has_outputs = len(self.y) > 1
        y_title = f"P({response.label} = {response.levels[1]})" if len(response.levels) == 2 else response.label
        label(ax, self.along.name, "Probability" if has_outputs and response.levels else y_title, title)
        if self.points == "binned":
            ax.set_title("Open marks: observed means", loc="right", fontsize="x-small", color="0.35")


def _variable(variables: dict[str, Covariate], choices: list[str], name: str | None, what: str) -> Covariate:
    if name is None or name not in choices or isinstance(variables[name].value, Matrix):
        raise GlmpyError(f"{what} must name one of the model's single columns: {listing(choices) or 'it has none'}.")
    return variables[name]


@public()
def plot_fit(
    fit: AnyFitted,
    x: str | None = None,
    level: Level = 0.95,
    interval: Literal["confidence", "prediction"] = "confidence",
    ax: AxesLike | None = None,
    *,
    by: str | None = None,
    points: Literal["auto", "raw", "binned", "none"] = "auto",
    vcov: Covariance | None = None,
) -> "Figure":
    """The fitted mean and its band against one predictor, over the data.

    Other numeric predictors are held at their means, and factors at their most common level.

    Parameters
    ----------
    fit : Model
    x : str, optional
        A column that the model uses; by default the first.
    level, interval, vcov
        As for `predict`.
    ax : matplotlib axes, optional
    by : str, optional
        Another such column, with a curve for each level or, for a number, each quartile. A model with a curve for
        each class gets a panel for each instead.
    points : {"auto", "raw", "binned", "none"}
        By default the rows themselves, but their means in bins where they would hide the curve: for classes,
        for a rare outcome, and from 5,000 rows on.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> figure = plot_fit(lm("mpg ~ wt * factor(cyl)", dataset("mtcars")), "wt", by="cyl")
    >>> [text.get_text() for text in figure.axes[0].get_legend().get_texts()]
    ['4', '6', '8']
    """
    inner = unwrap(fit)
    check_row_by_row(inner, "plot_fit")
    variables = covariates(inner, "plot_fit")
    choices = predictor_names(inner)
    others = [name for name in choices if name != by]
    picture = _Picture(inner, _variable(variables, others, x or next(iter(others), None), "x"), points)
    groups = _groups(None if by is None else _variable(variables, choices, by, "by"), len(picture.x))
    uncertainty = Uncertainty(False, interval, level, None if vcov is None else covariance_of(fit, vcov))
    outputs = inner.scale("response").outputs
    names = [group.name for group in groups] if outputs is None else list(outputs)
    figure, axes = axes_for(ax, 1 if outputs is None else len(groups))
    handles = {}
    for g, group in enumerate(groups):
        panel = axes[0 if outputs is None else g]
        places, values = picture.places(group.rows)
        rows = {name: variable.typical(len(places)) for name, variable in variables.items()}
        rows |= {name: take(value, np.zeros(len(places), dtype=np.intp)) for name, value in group.setting.items()}
        scope = scope_of(rows | {picture.along.name: values}, inner.encoding.constants)
        bands = predict_on_scale(inner, scope, "response", uncertainty).to_numpy().T.reshape(3, -1, len(places))
        for output, band in enumerate(bands.swapaxes(0, 1)):
            number = g if outputs is None else output
            style = series_style(number)
            width = LEVEL_ROOM / len(names) * picture.along.is_discrete
            shift = (number - (len(names) - 1) / 2) * width
            picture.draw_data(panel, output, group.rows, shift - width / 6, style if len(names) > 1 else None)
            handles[number] = picture.draw_curve(panel, places + shift + width / 6, band, style)
    for panel, group in zip(axes, groups):
        picture.finish(panel, f"{by} = {group.name}" if len(axes) > 1 else "")
    if len(names) > 1:
        legend(axes[0], list(handles.values()), names, by if outputs is None else inner.encoding.response.label)
    return figure
