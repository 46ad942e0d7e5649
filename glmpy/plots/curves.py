"""The fitted curve over the data."""

from typing import TYPE_CHECKING, Literal

import numpy as np

from glmpy.arguments import Level
from glmpy.errors import GlmpyError, listing
from glmpy.fit.fitted import AnyFitted, unwrap
from glmpy.formula.scope import scope_of
from glmpy.formula.values import Matrix, numbers, take
from glmpy.inference.covariates import covariates, predictor_names
from glmpy.inference.prediction import predict_on_scale
from glmpy.plots.canvas import LINE, PLAIN, AxesLike, axes_for, cloud, label, legend
from glmpy.public import public

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CURVE_POINTS = 200


@public()
def plot_fit(
    fit: AnyFitted,
    x: str | None = None,
    level: Level = 0.95,
    interval: Literal["confidence", "prediction"] = "confidence",
    ax: AxesLike | None = None,
) -> "Figure":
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
    inner = unwrap(fit)
    variables, choices = covariates(inner, "plot_fit"), predictor_names(inner)
    x = x or next(iter(choices), None)
    if x is None or x not in choices or isinstance(variables[x].value, Matrix):
        raise GlmpyError(f"x must name one of the model's single columns: {listing(choices) or 'it has none'}.")
    along = variables[x]
    if along.is_discrete:
        where, grid = along.factor.codes.astype(float), np.arange(len(along.factor.levels)) + 0.12
        own = take(along.value, along.first_rows)
    else:
        where = numbers(along.value)
        own = grid = np.linspace(np.nanmin(where), np.nanmax(where), CURVE_POINTS)
    rows = {name: variable.typical(len(grid)) for name, variable in variables.items()} | {x: own}
    band = predict_on_scale(inner, scope_of(rows, inner.encoding.constants), "response", False, interval, level)
    figure, (panel,) = axes_for(ax, 1)
    outputs, response = inner.scale("response").outputs, inner.encoding.response
    curves = band.to_numpy().T.reshape(3, -1, len(grid)).swapaxes(0, 1)
    if outputs is None:
        cloud(panel, where, inner.local("plot_fit").rows.collect(lambda block: block.y))
    handles = []
    for i, (middle, low, high) in enumerate(curves):
        colour = LINE if outputs is None else f"C{i}"
        if along.is_discrete:
            handles.append(panel.errorbar(grid, middle, np.abs([low - middle, high - middle]), fmt="o", color=colour))
        else:
            panel.fill_between(grid, low, high, color=colour, alpha=0.2, linewidth=0)
            handles += panel.plot(grid, middle, color=colour)
    if along.is_discrete:
        panel.set_xticks(np.arange(len(grid)), along.factor.levels, **PLAIN)
    if outputs is not None:
        legend(panel, handles, outputs, response.label)
    panel.autoscale()
    is_of_one_class = outputs is None and len(response.levels) == 2
    label(panel, x, f"P({response.label} = {response.levels[1]})" if is_of_one_class else response.label)
    return figure
