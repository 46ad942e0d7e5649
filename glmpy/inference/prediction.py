"""Predictions, with their standard errors and intervals."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from glmpy.arguments import choose, number
from glmpy.arrays import Array, Mask
from glmpy.design.model import Encoding, per_row_result
from glmpy.distributions import qnorm, qt
from glmpy.engine.matrix import Packed
from glmpy.engine.rows import Block, on_threads
from glmpy.engine.triangle import qr
from glmpy.errors import GlmpyError, warn
from glmpy.families.family import Family
from glmpy.families.links import Power
from glmpy.fit import Fit
from glmpy.formula.scope import Scope
from glmpy.formula.syntax import Node, parse
from glmpy.formula.tables import Table, is_table, library
from glmpy.inference.guards import check_finished, check_fit


def critical_value(fit: Fit, level: float) -> float:
    """The two-sided quantile: normal where the dispersion is taken as known, else Student's."""
    tail = (1 + number(level, "level", 0, 1)) / 2
    return float(qnorm(tail) if fit.call.dispersion_is_one or fit.call.penalty else qt(tail, fit.df_residual))


def inestimable(X: Packed, null: Array) -> Mask:
    """The rows whose prediction depends on which of some aliased columns was dropped."""
    return np.abs(X.times(null.T)).max(axis=0) > 1e-6


@dataclass(frozen=True)
class _Predictor:
    """Works on one block, and holds no rows, so that it can travel to a cluster."""

    family: Family
    coef: Array
    null: Array | None
    respond: bool
    root: Array | None = None  # of the covariance
    se_fit: bool = False
    reach: float | None = None  # the interval's critical value
    noise: float = 0.0  # the variance of a new response at unit weight

    def __call__(self, block: Block) -> Array:
        block = block.with_matrix(X := block.X.packed())
        link, eta = self.family.link, block.predictor(self.coef)
        if self.null is not None:
            eta[inestimable(X, self.null)] = np.nan
        mean = link.inverse(eta) if self.respond else eta
        if self.root is None:
            return mean
        variance, columns = X.squared_norms(self.root) + 0 * eta, [mean]
        if self.reach is not None:
            half = self.reach * np.sqrt(variance + (self.noise / block.weighted(1.0) if self.noise else 0))
            ends = np.array([eta - half, eta + half])
            if self.respond and isinstance(link, Power) and link.exponent != 1:
                ends = np.maximum(ends, 0)  # the link's domain ends here
            columns += list(np.sort(link.inverse(ends), axis=0) if self.respond else ends)
        if self.se_fit:
            columns.append(np.sqrt(variance) * (np.abs(link.slope(eta, mean)) if self.respond else 1))
        return np.array(columns)


@dataclass(frozen=True)
class _TermPredictor:
    """Each term's share of the linear predictor, centred on the fitted rows."""

    coef: Array
    centre: Array
    spans: list[range]
    root: Array | None

    def __call__(self, block: Block) -> Array:
        shares, errors = [], []
        for span in self.spans:
            own = np.array(span)
            X = block.X.select(own).packed()
            shares.append(X.times(self.coef[own]) - self.centre[own] @ self.coef[own])
            if self.root is not None:
                small = qr(self.root[own].T)
                errors.append(np.linalg.norm(X.times(small) - (small @ self.centre[own])[:, None], axis=0))
        return np.array(shares + errors).reshape(len(shares + errors), len(block.y))


def column_means(fit: Fit) -> Array:
    """The design's unweighted column means."""
    totals = fit.sample.rows.reduce(lambda block: block.X.packed().against(np.ones(len(block.y))))
    return totals / (fit.encoding.size + fit.encoding.weightless)


def _on_table(encoding: Encoding, work: Any, columns: Any, weights: Node | None, data: Any) -> Any:
    frame, blocks = encoding.new_rows(data if isinstance(data, Scope) else Table(data), weights)
    values = np.concatenate(list(on_threads(work, blocks)), axis=-1)
    if getattr(work, "null", None) is not None and (lost := np.isnan(np.atleast_2d(values)[0]).sum()):
        warn(f"The fit is rank-deficient and cannot estimate {lost} row(s) of the new data; they are NaN.")
    return per_row_result(frame, values, columns, pad=True)


def as_new_data(fit: Fit, newdata: Any) -> Any:
    """Accept one row as a Series, and a bare array for a model of one variable."""
    if is_table(newdata) or library(newdata) == "dask":
        return newdata
    variables = [fit.schema.terms.variables[label] for label in fit.schema.variables]
    names = {key for node in variables for key in node.names()} & set(fit.sample.captured) - set(fit.encoding.constants)
    if isinstance(newdata, pd.Series) and names <= set(newdata.index):
        return pd.DataFrame([newdata.to_dict()], index=[newdata.name or 0])
    if len(names) == 1 and isinstance(newdata, np.ndarray | list | pd.Series):
        wide = getattr(fit.sample.captured[key := names.pop()], "names", None) is not None
        return {key: np.atleast_2d(newdata) if wide else newdata}
    return newdata


def _classes(labels: list[Any], threshold: float, probability: pd.Series) -> pd.Series:
    known = pd.array(labels, dtype="str") if isinstance(labels[0], str) else np.array(labels)
    codes = np.where(probability.isna(), -1, probability >= threshold)
    if (codes < 0).any():
        return pd.Series(pd.array(known).take(codes, allow_fill=True), probability.index)
    return pd.Series(known.take(codes), probability.index)


def predict(
    fit: Fit,
    newdata: Any = None,
    type: str = "link",
    se_fit: bool = False,
    interval: str | None = None,
    level: float = 0.95,
    threshold: float = 0.5,
    weights: str | float | None = None,
) -> Any:
    """Predict for new rows, or for the fitted ones.

    Parameters
    ----------
    fit : Model
    newdata : table or dict, optional
        A dict may hold single values. A Dask table gives a lazy result.
    type : {"link", "response", "terms", "class"}
        ``"class"`` is the success where its probability is at least ``threshold``, in the response's labels.
    se_fit : bool
        Add standard errors.
    interval : {"confidence", "prediction"}, optional
        A glm's confidence interval is built on the link scale. Prediction intervals are for linear models.
    level, threshold : float
    weights : float or str, optional
        The new rows' weights, for a prediction interval: a number, or an expression in their columns.

    Returns
    -------
    Series or DataFrame
        One value for each row, NaN where a predictor is missing. With ``interval`` or ``se_fit``, the
        columns ``fit``, ``lwr``, ``upr`` and ``se_fit``. For ``"terms"``, a column for each term, and
        ``attrs["constant"]``.

    Examples
    --------
    >>> fit = glm("am ~ wt + hp", dataset("mtcars"), "binomial")
    >>> predict(fit, {"wt": 2.8, "hp": 120}, type="response", interval="confidence").round(3)
         fit    lwr    upr
    0  0.642  0.215  0.922
    """
    check_fit(fit, "predict")
    type = choose(type, ("link", "response", "terms", "class"), "type")
    interval = choose(interval or "none", ("none", "confidence", "prediction"), "interval")
    solution, uncertain = fit.solution, se_fit or interval != "none"
    if uncertain:
        check_finished(fit, "A prediction's standard error")
    if type == "class" and (fit.family.variance.high != 1 or uncertain):
        raise GlmpyError('type="class" needs a binomial fit, and has no standard error. Use type="response".')
    if interval == "prediction" and not fit.family.is_least_squares:
        raise GlmpyError('A prediction interval needs a linear model. Use interval="confidence".')
    root = solution.triangle.whitener * np.sqrt(fit.dispersion) if uncertain else None
    columns: Any
    if type == "terms":
        if interval != "none":
            raise GlmpyError('type="terms" has no interval. Use se_fit=True.')
        centre = column_means(fit) * fit.schema.terms.intercept
        work: Any = _TermPredictor(solution.coef, centre, fit.schema.spans, root)
        labels = fit.schema.terms.labels
        columns = pd.MultiIndex.from_product([["fit", "se_fit"], labels]) if se_fit else labels
    else:
        reach = None if interval == "none" else critical_value(fit, level)
        noise = fit.dispersion if interval == "prediction" else 0.0
        null = None if newdata is None else solution.triangle.null
        work = _Predictor(fit.family, solution.coef, null, type != "link", root, bool(se_fit), reach, noise)
        columns = ["fit", *["lwr", "upr"] * (reach is not None), *["se_fit"] * bool(se_fit)]
    if newdata is None:
        result = fit.sample.per_row(work, columns)
    else:
        if interval == "prediction" and weights is None and fit.encoding.spec.weights:
            warn("The fit is weighted, and the new rows are taken to have weight 1. Give weights= to change that.")
        node = (
            None
            if weights is None
            else parse(weights if isinstance(weights, str) else str(number(weights, "weights", 0)))
        )
        run = partial(_on_table, fit.encoding, work, columns, node)
        newdata = as_new_data(fit, newdata)
        if library(newdata) == "dask":
            from glmpy.design.distributed import map_partitions, project

            result = map_partitions(
                project(Table(newdata), [*fit.encoding.spec.nodes.values(), *filter(None, [node])]), run
            )
        else:
            result = run(newdata)
    if type == "terms" and isinstance(result, pd.DataFrame):
        result.attrs["constant"] = float(centre @ solution.coef)
    if type != "class":
        return result
    if not 0 <= number(threshold, "threshold") <= 1:
        raise GlmpyError(f"threshold is a probability, from 0 to 1, not {threshold}.")
    label = partial(_classes, fit.encoding.response.classes, threshold)
    return label(result) if isinstance(result, pd.Series) else result.map_partitions(label, meta=label(result._meta))
