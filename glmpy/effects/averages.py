"""Average predictions, comparisons and slopes, as in marginaleffects, with errors by the delta method."""

import math
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
from scipy import special

from glmpy.arguments import Level, TableLike, as_list
from glmpy.effects.changes import Change, changes_of, ends_at
from glmpy.effects.quantities import Quantities
from glmpy.effects.scenarios import Averaging
from glmpy.errors import GlmpyError
from glmpy.fit.contract import Fit
from glmpy.fit.fitted import AnyFitted, unwrap
from glmpy.fit.needs import Need
from glmpy.formula.conversion import as_text
from glmpy.formula.labels import in_order
from glmpy.formula.scope import scope_keys
from glmpy.formula.values import Value, size
from glmpy.inference.covariance import Covariance, covariance_of
from glmpy.inference.covariates import check_predictor, given_values, predictor_names
from glmpy.inference.prediction import PredictionType
from glmpy.public import public
from glmpy.tails import critical_value, two_sided_p

MAX_SCENARIOS = 10_000  # each is a prediction of every row

Names: TypeAlias = str | Sequence[str]
VariableChoice: TypeAlias = Names | Mapping[str, object]
Comparison: TypeAlias = Literal[
    "difference", "ratio", "lnratio", "lnor", "differenceavg", "ratioavg", "lnratioavg", "lnoravg"
]


def _listed(names: Names | None) -> list[str]:
    return list(dict.fromkeys(as_list(names)))


def _usual_variables(fit: Fit) -> list[str]:
    """All but those that only the factors after a bar use."""
    terms = fit.schema.terms
    shown = [term for term in terms.terms if term not in terms.fixed_effects]
    used = scope_keys(terms.variables[label] for term in shown for label in term)
    return [name for name in predictor_names(fit) if name in used]


def _asked(fit: AnyFitted, variables: VariableChoice | None) -> dict[str, object]:
    asked = dict(variables) if isinstance(variables, Mapping) else dict.fromkeys(_listed(variables))
    return {check_predictor(unwrap(fit), name, "variables"): given for name, given in asked.items()}


def _table(
    fit: AnyFitted, labels: pd.DataFrame, found: Quantities, vcov: Covariance | None, level: float, null: float
) -> pd.DataFrame:
    values, errors = found.estimated(unwrap(fit).estimates, covariance_of(fit, vcov))
    reach = critical_value(level) * errors
    with np.errstate(all="ignore"):
        statistics = (values - null) / errors
    columns = {
        "estimate": values,
        "std_error": errors,
        "statistic": statistics,
        "p_value": two_sided_p(statistics, math.inf),
    }
    columns |= {"conf_low": values - reach, "conf_high": values + reach}
    return pd.concat([labels.reset_index(drop=True), pd.DataFrame(columns)], axis=1)


def _by_output(labels: pd.DataFrame, found: Quantities) -> tuple[pd.DataFrame, Quantities]:
    """With the rows of each output together."""
    order = np.argsort(labels["group"].factorize()[0], kind="stable") if "group" in labels else np.arange(len(labels))
    return labels.iloc[order], found[order]


def _usual_values(averaging: Averaging, name: str) -> Value:
    """A factor's levels; or Tukey's five numbers."""
    if name in averaging.levels:
        return averaging.levels[name].values()
    if averaging.spreads[name].is_indicator:
        return np.array([0.0, 1.0])
    ordered = np.sort(averaging.population.column(name))
    last = len(ordered) - 1
    hinge = (len(ordered) + 3) // 2 / 2 - 1
    places = np.array([0, hinge, last / 2, last - hinge, last])
    return np.unique((ordered[np.floor(places).astype(int)] + ordered[np.ceil(places).astype(int)]) / 2)


@public(aliases={"model": "fit"})
def avg_predictions(
    fit: AnyFitted,
    newdata: TableLike | None = None,
    variables: VariableChoice | None = None,
    vcov: Covariance | None = None,
    conf_level: Level = 0.95,
    type: PredictionType = "response",
    by: Names | None = None,
    *,
    wts: bool | str = True,
    hypothesis: float = 0,
) -> pd.DataFrame:
    """The average prediction, as the rows are or with some variables set to one value in all of them.

    Parameters
    ----------
    fit : Model
    newdata : table, optional
        Other rows to average over than the fitted ones.
    variables : str, list or dict, optional
        Variables of the data to set: to each level, to Tukey's five numbers, or to a dict's values.
    vcov : optional
        Another covariance, as for `coeftest`.
    conf_level : float
    type : str
        As for `predict`.
    by : str or list of str, optional
        Columns of the data to average within.
    wts : bool or str
        By default, fitted rows count by their prior weights and the totals of their counts, so that grouped data
        gives the answer of its single trials. False counts each row once. A name takes that column.
    hypothesis : float
        What to test against.

    Returns
    -------
    DataFrame
        With ``estimate``, ``std_error``, ``statistic``, ``p_value``, ``conf_low`` and ``conf_high``, from the normal
        distribution. A model of several classes has a ``group`` for each. What cannot be estimated is NaN.

    Examples
    --------
    >>> fit = glm("am ~ wt + factor(vs)", dataset("mtcars"), "binomial")
    >>> avg_predictions(fit, variables="vs")[["vs", "estimate", "std_error"]].round(3)
       vs  estimate  std_error
    0   0     0.532      0.072
    1   1     0.283      0.052
    """
    inner = unwrap(fit, "avg_predictions", Need.OPTIMUM, Need.INTERVALS, Need.COVARIANCE)
    asked = _asked(fit, variables)
    within = [name for name in _listed(by) if name not in asked]
    averaging = Averaging(inner, "avg_predictions", newdata, list(asked), within, type, wts)
    values = {
        name: _usual_values(averaging, name) if given is None else given_values(name, averaging.examples[name], given)
        for name, given in asked.items()
    }
    if math.prod(map(size, values.values())) > MAX_SCENARIOS:
        raise GlmpyError(f"The values of variables make over {MAX_SCENARIOS:,} combinations. Give fewer.")
    combinations = list(product(*(ends_at(own) for own in values.values())))
    means, groups = averaging.run([{name: end.change for name, end in zip(values, ends)} for ends in combinations])
    labels = pd.concat([groups] * len(combinations), ignore_index=True)
    for place, (name, own) in enumerate(values.items()):
        text = as_text(own)
        spelt = dict(zip(text.levels, text.spelt_as_given()))
        column = pd.Series([spelt[ends[place].name] for ends in combinations]).repeat(len(groups))
        labels.insert(place + (averaging.scale.outputs is not None), name, column.array, allow_duplicates=True)
    return _table(fit, *_by_output(labels, Quantities.joined(means)), vcov, conf_level, hypothesis)


def _compared(low: Quantities, high: Quantities, comparison: str) -> Quantities:
    def on_its_scale(means: Quantities) -> Quantities:
        values = means.values
        if comparison == "lnor":
            return means.transformed(special.logit(values), 1 / (values * (1 - values)))
        return means.transformed(np.log(values), 1 / values)

    if comparison == "difference":
        return high - low
    with np.errstate(all="ignore"):
        difference = on_its_scale(high) - on_its_scale(low)
        ratio = high.values / low.values
        return difference.transformed(ratio, ratio) if comparison == "ratio" else difference


def _title(change: Change, comparison: str) -> str:
    low, high = change.low.name, change.high.name
    if change.title is not None:
        return change.title if comparison == "difference" else f"mean({change.title})"
    ratio = f"mean({high}) / mean({low})"
    titles = {"ratio": ratio, "lnratio": f"ln({ratio})", "lnor": f"ln(odds({high}) / odds({low}))"}
    return titles.get(comparison, f"{high} - {low}")


def _effects(
    averaging: Averaging, asked: Mapping[str, object], comparison: str, wants_slope: bool
) -> tuple[pd.DataFrame, Quantities]:
    changes = [change for name in in_order(asked) for change in changes_of(averaging, name, asked[name], wants_slope)]
    ends = {(change.variable, end.name): end for change in changes for end in (change.low, change.high)}
    if not 0 < len(changes) <= MAX_SCENARIOS:
        raise GlmpyError(
            f"There are {len(changes):,} comparisons to make, and it takes 1 to {MAX_SCENARIOS:,}. See variables=."
        )
    results, groups = averaging.run([{name: end.change} for (name, _), end in ends.items()])
    means = dict(zip(ends, results))
    tables = []
    found = []
    for name in in_order(asked):
        own = [change for change in changes if change.variable == name]
        labels = pd.concat([groups] * len(own), ignore_index=True)
        titles = np.repeat([_title(change, comparison) for change in own], len(groups))
        labels.insert(int(averaging.scale.outputs is not None), "contrast", titles, allow_duplicates=True)
        labels.insert(0, "term", name, allow_duplicates=True)
        compared = [
            _compared(means[name, change.low.name], means[name, change.high.name], comparison) for change in own
        ]
        table, quantities = _by_output(labels, Quantities.joined(compared))
        tables.append(table)
        found.append(quantities)
    return pd.concat(tables), Quantities.joined(found)


@public(aliases={"model": "fit"})
def avg_comparisons(
    fit: AnyFitted,
    newdata: TableLike | None = None,
    variables: VariableChoice | None = None,
    type: PredictionType = "response",
    vcov: Covariance | None = None,
    by: Names | None = None,
    conf_level: Level = 0.95,
    comparison: Comparison = "difference",
    *,
    wts: bool | str = True,
    hypothesis: float | None = None,
) -> pd.DataFrame:
    """How the average prediction changes when one variable changes in every row.

    Parameters
    ----------
    fit, newdata, type, vcov, by, conf_level, wts
        As for `avg_predictions`.
    variables : str, list or dict, optional
        By default all but fixed effects. A factor's levels are compared with its first, an indicator's 1 with 0, and
        a number with itself plus 1. A dict gives others: two values; an amount to add; ``"sd"``, ``"2sd"``,
        ``"iqr"`` or ``"minmax"``; and for a factor ``"sequential"`` or ``"pairwise"``.
    comparison : {"difference", "ratio", "lnratio", "lnor"}
        Of the two averages: so ``"ratio"`` is a marginal risk ratio, and ``"lnor"`` a marginal log odds ratio.
    hypothesis : float, optional
        What to test against; by default no change, which for a ratio is 1.

    Returns
    -------
    DataFrame
        As for `avg_predictions`, with the ``term`` and the ``contrast``.

    Examples
    --------
    >>> fit = glm("breaks ~ wool + tension", dataset("warpbreaks"), "poisson")
    >>> avg_comparisons(fit, variables="wool", comparison="ratio").iloc[:, :4].round(3)
       term           contrast  estimate  std_error
    0  wool  mean(B) / mean(A)     0.814      0.042
    """
    inner = unwrap(fit, "avg_comparisons", Need.OPTIMUM, Need.INTERVALS, Need.COVARIANCE)
    asked = _asked(fit, _usual_variables(inner) if variables is None else variables)
    kind = comparison.removesuffix("avg")
    averaging = Averaging(inner, "avg_comparisons", newdata, list(asked), _listed(by), type, wts)
    null = float(kind == "ratio") if hypothesis is None else hypothesis
    return _table(fit, *_effects(averaging, asked, kind, wants_slope=False), vcov, conf_level, null)


@public(aliases={"model": "fit"})
def avg_slopes(
    fit: AnyFitted,
    newdata: TableLike | None = None,
    variables: Names | None = None,
    type: PredictionType = "response",
    by: Names | None = None,
    vcov: Covariance | None = None,
    conf_level: Level = 0.95,
    *,
    wts: bool | str = True,
    hypothesis: float = 0,
) -> pd.DataFrame:
    """Average marginal effects: the prediction's mean derivative in each variable, through all the terms that use it.

    Parameters
    ----------
    fit, newdata, type, by, vcov, conf_level, wts, hypothesis
        As for `avg_predictions`.
    variables : str or list of str, optional
        By default all. A factor, an indicator, or a number that the model cuts into steps has no slope, and gets
        the comparison of `avg_comparisons`.

    Returns
    -------
    DataFrame
        As for `avg_comparisons`.

    Examples
    --------
    >>> avg_slopes(lm("mpg ~ wt + I(wt^2)", dataset("mtcars"))).iloc[:, :4].round(3)
      term contrast  estimate  std_error
    0   wt    dY/dX    -5.845       0.51
    """
    inner = unwrap(fit, "avg_slopes", Need.OPTIMUM, Need.INTERVALS, Need.COVARIANCE)
    asked = _asked(fit, _usual_variables(inner) if variables is None else variables)
    averaging = Averaging(inner, "avg_slopes", newdata, list(asked), _listed(by), type, wts)
    return _table(fit, *_effects(averaging, asked, "difference", wants_slope=True), vcov, conf_level, hypothesis)
