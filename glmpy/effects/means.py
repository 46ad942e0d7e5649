"""Estimated marginal means: Searle, Speed and Milliken (1980)."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from glmpy.arguments import Df, Level, as_list
from glmpy.design.reference import Axis
from glmpy.effects.adjustments import Adjust
from glmpy.effects.contrasts import adjustment_for, contrast
from glmpy.effects.grid import grid_means, reference_at
from glmpy.effects.means_table import Means, MeansTable
from glmpy.effects.transforms import transform_of
from glmpy.errors import GlmpyError
from glmpy.fit.contract import Fit
from glmpy.fit.fitted import AnyFitted, unwrap
from glmpy.fit.needs import Need
from glmpy.formula.scope import scope_key
from glmpy.formula.syntax import Node
from glmpy.formula.terms import sides, with_tilde
from glmpy.inference.covariance import Covariance, covariance_of
from glmpy.inference.covariates import check_predictor
from glmpy.printing.markup import Printed
from glmpy.public import public

MAY_MISLEAD = "these variables interact with some that are averaged over, so the means may mislead."


class _Specs(NamedTuple):
    names: list[str]
    by: list[str]
    method: str | None  # of contrasts, as in "pairwise ~ a"


def _names(node: Node) -> list[str]:
    if node.kind in ("name", "index"):
        return [scope_key(node)]
    return [name for arg in node.args for name in _names(arg)]


def _specs(specs: str | Sequence[str], by: str | Sequence[str] | None, variables: Mapping[str, Axis]) -> _Specs:
    within = as_list(by)
    if not isinstance(specs, str) or specs in variables:
        return _Specs(as_list(specs), within, None)
    left, right = sides(with_tilde(specs))
    first, *conditions = right.args if right.operators[:1] == ("|",) else [right]
    return _Specs(_names(first), [*(name for node in conditions for name in _names(node)), *within], left and left.text)


def _labels(axes: list[tuple[str, list[object]]]) -> pd.DataFrame:
    shape = [len(labels) for _, labels in axes]
    codes = np.unravel_index(np.arange(math.prod(shape)), shape, order="F")
    return pd.DataFrame({name: pd.Series(labels).take(own).array for (name, labels), own in zip(axes, codes)})


def _is_in_interaction(fit: Fit, shown: list[str], averaged: list[str]) -> bool:
    nodes = fit.schema.terms.variables
    for term in fit.schema.terms.terms:
        names = {name for label in term for name in _names(nodes[label])}
        if names & set(shown) and names & set(averaged):
            return True
    return False


@dataclass(frozen=True, repr=False, eq=False)
class MeansAndContrasts(Printed):
    """What `emmeans` returns for a formula such as ``"pairwise ~ a"``."""

    emmeans: MeansTable
    contrasts: MeansTable

    def __repr__(self) -> str:
        return f"$emmeans\n{self.emmeans!r}\n\n$contrasts\n{self.contrasts!r}\n"


@public(aliases={"object": "fit", "vcov_": "vcov"})
def emmeans(
    fit: AnyFitted,
    specs: str | Sequence[str],
    by: str | Sequence[str] | None = None,
    *,
    type: Literal["link", "response"] = "link",
    at: Mapping[str, object] | None = None,
    weights: Literal["equal", "proportional"] = "equal",
    offset: float | None = None,
    level: Level = 0.95,
    df: Df | None = None,
    adjust: Adjust | None = None,
    vcov: Covariance | None = None,
) -> Any:
    """Estimated marginal means: predictions on a grid of the factors' levels, averaged over those not named.

    A numeric variable is held at its mean, unless it has only two values. The averaging is on the scale of the
    linear predictor. A model with several of those is averaged in its predictions, such as each class's
    probability, and its response is then a variable of the grid. A mean that the data cannot estimate is NaN.

    Parameters
    ----------
    fit : Model
    specs : str or list of str
        Variables of the data, as in ``"~ a"`` or ``"~ a * b | c"``. With a method of `contrast` on the left, as in
        ``"pairwise ~ a"``, the result has both ``.emmeans`` and ``.contrasts``.
    by : str or list of str, optional
        The same as the variables after ``|``: contrasts are made within their levels.
    type : {"link", "response"}
        ``"response"`` undoes the link, or a logarithm or square root of the response.
    at : dict, optional
        Values for some variables.
    weights : {"equal", "proportional"}
        For the levels that are averaged over: equal, or as often as they occur in the fitted rows.
    offset : float, optional
        In place of the model's, as 0 gives rates.
    level : float
    df : float, optional
        The degrees of freedom, in place of emmeans' choice for the model.
    adjust : str, optional
        As for `contrast`: for the contrasts if there are any, and otherwise for the intervals.
    vcov : optional
        Another covariance, as for `coeftest`.

    Returns
    -------
    DataFrame
        It prints as in emmeans. `pairs`, `contrast` and `plot` take it.

    Examples
    --------
    >>> emmeans(glm("breaks ~ wool + tension", dataset("warpbreaks"), "poisson"), "~ wool", type="response")
     wool rate    SE  df asymp.LCL asymp.UCL
     A    30.3 1.060 Inf      28.3      32.5
     B    24.7 0.955 Inf      22.9      26.6
    <BLANKLINE>
    Results are averaged over the levels of: tension
    Confidence level used: 0.95
    Intervals are back-transformed from the log scale
    """
    inner = unwrap(fit, "emmeans", Need.OPTIMUM, Need.INTERVALS, Need.COVARIANCE)
    reference = reference_at(inner, at or {})
    axes = reference.axes
    is_linear = inner.estimates.parameters.predictors == 1
    scale = inner.scale("link" if is_linear else "response")
    response = inner.encoding.response.label
    names, within, method = _specs(specs, by, axes)
    if scale.outputs is not None and response not in (*names, *within):
        names, within = (names, [*within, response]) if names else ([response], within)
    shown = list(dict.fromkeys([*names, *within]))
    if within and not set(names) - set(within):
        raise GlmpyError('specs needs a variable before the |, as in "~ a | b".')
    kept = [check_predictor(inner, name, "specs") for name in shown if scale.outputs is None or name != response]
    quantities = grid_means(inner, scale, reference, kept, weights == "proportional", offset)

    # The outputs came last. Put the rows in the order of the variables as they are shown.
    outputs = [] if scale.outputs is None else [(response, list(scale.outputs))]
    computed = [*((name, axes[name].labels) for name in kept), *outputs] or [("1", ["overall"])]
    order = [[name for name, _ in computed].index(name) for name in shown or ["1"]]
    rows = np.arange(len(quantities.values)).reshape([len(own) for _, own in computed], order="F").transpose(order)

    averaged = [name for name, axis in axes.items() if name not in kept and len(axis.labels) > 1]
    transform = transform_of(inner) if is_linear else None
    goes_back = transform is not None and type == "response"
    means = Means(
        labels=_labels([computed[i] for i in order]),
        by=within,
        quantities=quantities[rows.ravel(order="F")],
        estimates=inner.estimates,
        covariance=covariance_of(fit, vcov),
        df=inner.means_df if df is None else df or math.inf,
        name=inner.mean_name if goes_back or not is_linear else "emmean",
        transform=transform,
        goes_back=goes_back,
        remarks=[f"Results are averaged over the levels of: {', '.join(averaged)} "] if averaged else [],
        notes=[MAY_MISLEAD] if _is_in_interaction(inner, shown, averaged) else [],
        level=level,
        adjust=adjustment_for("means", None if method else adjust),
    ).table()
    return means if method is None else MeansAndContrasts(means, contrast(means, method, adjust=adjust))  # type: ignore[arg-type]
