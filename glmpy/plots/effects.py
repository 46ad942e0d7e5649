"""The fitted curve over the data, and the coefficients with their intervals."""

from dataclasses import replace
from typing import Any

import numpy as np

from glmpy.errors import GlmpyError, listing
from glmpy.fit import Fit
from glmpy.formula.evaluate import Evaluator
from glmpy.formula.functions.factors import as_factor
from glmpy.formula.learning import Context, Memory
from glmpy.formula.scope import scope_of
from glmpy.formula.syntax import name_node
from glmpy.formula.values import Factor, Logical, Matrix, Time, Value, numbers, take
from glmpy.inference.intervals import confint
from glmpy.inference.prediction import predict
from glmpy.plots.canvas import LINE, PLAIN, axes_for, cloud, label


def _is_discrete(fit: Fit, key: str, value: Value) -> bool:
    if isinstance(value, Factor | Logical):
        return True
    nodes = [fit.schema.terms.variables[name] for name, v in fit.schema.variables.items() if v.kind == "factor"]
    return any(key in node.names() and node.name != "cut" for node in nodes)  # as in factor(cyl)


def _typical(value: Value, discrete: bool, size: int) -> Value:
    """The most common value of a discrete variable, or the mean of another, ``size`` times."""
    if discrete or isinstance(value, Time):
        codes = value.codes if isinstance(value, Factor) else numbers(value)
        _, first, counts = np.unique(codes, return_index=True, return_counts=True)
        return take(value, np.full(size, first[counts.argmax() if discrete else len(first) // 2]))
    means = np.repeat(np.nanmean(numbers(value), axis=-1, keepdims=True), size, axis=-1)
    return replace(value, values=means) if isinstance(value, Matrix) else means


def plot_fit(fit: Fit, x: str | None = None, level: float = 0.95, interval: str = "confidence", ax: Any = None) -> Any:
    """The fitted mean and its band against one predictor, over the data.

    Other numeric predictors are held at their means, and factors at their most common level.

    Parameters
    ----------
    fit : Model
    x : str, optional
        A column that the model uses; by default the first.
    level, interval
        As for `predict`.
    ax : matplotlib axes, optional

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> plot_fit(glm("am ~ wt", dataset("mtcars"), "binomial")).axes[0].get_xlabel()
    'wt'
    """
    sample = fit.local("plot_fit")
    variables = sample.variables()
    nodes = [fit.schema.terms.variables[key] for key in fit.schema.variables]
    named = [key for node in nodes for key in node.names()]
    choices = [
        k
        for k in dict.fromkeys([*named, *(k for k in variables if "[[" in k and k != next(iter(variables)))])
        if k in variables
    ]
    x = x or next(iter(choices), None)
    if x not in choices or isinstance(value := variables[x], Matrix):
        raise GlmpyError(f"x must name one of the model's single columns: {listing(choices) or 'it has none'}.")
    discrete, names = _is_discrete(fit, x, value), None
    if discrete:
        levels = as_factor(Context(Evaluator(scope_of({}, {}), Memory()), name_node(x)), value, drop=True)
        names, where = levels.levels, levels.codes.astype(float)
        grid, own = np.arange(len(names)), take(value, np.unique(levels.codes, return_index=True)[1])
    else:
        where = numbers(value)
        own = grid = np.linspace(np.nanmin(where), np.nanmax(where), 200)
    others = {key: _typical(v, _is_discrete(fit, key, v), len(grid)) for key, v in variables.items()}
    band = predict(fit, scope_of(others | {x: own}, fit.encoding.constants), "response", interval=interval, level=level)
    figure, (ax,) = axes_for(ax, 1)
    cloud(ax, where, sample.collect(lambda block: block.y))
    if names is not None:
        ax.errorbar(
            grid + 0.12,
            band["fit"],
            np.abs([band["lwr"] - band["fit"], band["upr"] - band["fit"]]),
            fmt="o",
            color=LINE,
        )
        ax.set_xticks(grid, names, **PLAIN)
    else:
        ax.fill_between(grid, band["lwr"], band["upr"], color=LINE, alpha=0.2, linewidth=0)
        ax.plot(grid, band["fit"], color=LINE)
    ax.autoscale()
    response = fit.encoding.response
    label(
        ax,
        x,
        f"P({response.label} = {response.levels[1]})" if fit.family.is_binomial and response.levels else response.label,
    )
    return figure


def plot_coef(
    fit: Fit, level: float = 0.95, exponentiate: bool = False, intercept: bool = False, ax: Any = None
) -> Any:
    """Each coefficient with its interval from `confint`. An infinite limit runs off the plot.

    Parameters
    ----------
    fit : Model
    level : float
    exponentiate : bool
        Show odds or rate ratios, on a log scale.
    intercept : bool
        Show the intercept too.
    ax : matplotlib axes, optional

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> figure = plot_coef(lm("mpg ~ wt + hp", dataset("mtcars")))
    >>> [tick.get_text() for tick in figure.axes[0].get_yticklabels()]
    ['wt', 'hp']
    """
    shown = np.flatnonzero(~fit.aliased)[int(fit.schema.terms.intercept and not intercept) :]
    if not len(shown):
        raise GlmpyError("The model has no slope to plot. Pass intercept=True.")
    values = np.column_stack([fit.solution.coef[shown], confint(fit, shown, level)])
    reach = 1.2 * np.abs(values[np.isfinite(values)]).max()
    values = np.clip(values, -reach, reach)
    centre, low, high = np.exp(values.T) if exponentiate else values.T
    figure, (own,) = axes_for(ax, 1)
    rows = np.arange(len(shown))
    own.hlines(rows, low, high, color=LINE)
    own.plot(centre, rows, "o", color=LINE, markersize=5)
    own.axvline(float(exponentiate), color="0.6", linestyle=":")
    every = -(-len(rows) // 80)  # more names than this could not be read
    own.set_yticks(rows[::every], fit.names[shown][::every], **PLAIN)
    own.set(ylim=(len(rows) - 0.5, -0.5), xscale="log" if exponentiate else "linear")
    label(own, f"{'Ratio' if exponentiate else 'Estimate'} and {100 * level:g}% interval", "")
    if ax is None:
        figure.set(figheight=np.clip(1.5 + 0.25 * len(rows), 2.5, 16), layout_engine="constrained")
    return figure
