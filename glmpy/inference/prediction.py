"""Predictions, with their standard errors and intervals."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from glmpy.arguments import ColumnLike, Level, Numbers, Positive, Probability, TableLike, as_floats, as_list, unchecked
from glmpy.arrays import Floats
from glmpy.design.encoding import Encoding, Unseen
from glmpy.design.frame import ModelFrame
from glmpy.design.sample import Labels, PerRow, labelled_rows
from glmpy.engine.inverse import Inverse
from glmpy.engine.rows import LocalRows
from glmpy.engine.threads import map_on_threads
from glmpy.errors import GlmpyError, listing, warn
from glmpy.fit.contract import Fit
from glmpy.fit.fitted import AnyFitted, unwrap
from glmpy.fit.fitting import scope_again
from glmpy.fit.needs import Need
from glmpy.fit.scales import Scale, classify
from glmpy.formula.callers import caller_variables
from glmpy.formula.evaluate import Evaluator
from glmpy.formula.learning import Memory
from glmpy.formula.scope import Scope
from glmpy.formula.syntax import Node, parse
from glmpy.formula.tables import Table, by_label, is_dask, is_table
from glmpy.formula.values import Matrix, numbers, size, take
from glmpy.inference.covariance import Covariance, covariance_of, root_of
from glmpy.inference.predictors import Predictor, TermPredictor
from glmpy.public import public
from glmpy.tails import critical_value

PredictionType: TypeAlias = Literal["link", "response", "terms", "class", "probs", "prob", "count", "zero"]
MAX_COUNT = 10_000  # each count up to it is a column of probabilities
Interval: TypeAlias = Literal["none", "confidence", "prediction", False]
TermChoice: TypeAlias = str | int | Sequence[str | int]
NewWeights: TypeAlias = Annotated[str | ArrayLike, unchecked]


def as_new_data(fit: Fit, newdata: Any) -> Any:
    """Accept one row as a Series, and a bare array for a model of one variable."""
    if is_table(newdata) or is_dask(newdata):
        return newdata
    mentioned = {name for node in fit.encoding.predictors.values() for name in node.names()}
    names = (mentioned & {*fit.sample.captured, *fit.sample.columns}) - fit.encoding.constants.keys()
    if isinstance(newdata, pd.Series) and names <= set(newdata.index):
        return pd.DataFrame([newdata.to_dict()], index=[newdata.name or 0])
    if len(names) == 1 and isinstance(newdata, np.ndarray | list | pd.Series):
        (name,) = names
        return {name: np.atleast_2d(newdata) if isinstance(fit.sample.example(name), Matrix) else newdata}
    return newdata


def _expression(weights: NewWeights | None) -> Node | None:
    """Weights given as text, with or without the ~ of R's one-sided formula."""
    return parse(weights.strip().removeprefix("~")) if isinstance(weights, str) else None


def _checked_weights(values: Floats, rows: int) -> Floats:
    if values.ndim > 1 or values.size not in (1, rows) or (values <= 0).any():
        raise GlmpyError(f"weights must be one positive number, or one for each of the {rows} rows.")
    return np.broadcast_to(values, rows)


@dataclass(frozen=True)
class OnNewRows:
    """Predicts for a table in memory, or for one partition of a Dask table."""

    encoding: Encoding
    work: PerRow
    columns: Labels
    weights: NewWeights | None = None
    may_be_inestimable: bool = False

    def _weights(self, rows: Table | Scope, frame: ModelFrame) -> Floats | None:
        if self.weights is None:
            return None
        node = _expression(self.weights)
        if node is None:
            values = as_floats(by_label("weights", self.weights, frame.index), "weights")
        else:
            values = numbers(Evaluator(self.encoding.evaluator(rows).scope, Memory()).value(node))
        return _checked_weights(values, frame.size)

    def __call__(self, data: Any) -> Any:
        rows = data if isinstance(data, Scope) else Table(data)
        frame = self.encoding.new_frame(rows)
        blocks = self.encoding.new_blocks(frame, self._weights(rows, frame))
        values = np.concatenate(map_on_threads(self.work, blocks), axis=-1)
        lost = np.isnan(values[0]).sum() if self.may_be_inestimable else 0
        if lost:
            warn(f"The fit is rank-deficient and cannot estimate {lost} row(s) of the new data; they are NaN.")
        return labelled_rows(frame, values, self.columns, pad=True)

    def on_any_table(self, data: Any) -> Any:
        """The result for a table in memory, or a lazy one for a Dask table."""
        if not is_dask(data):
            return self(data)
        from glmpy.design.distributed import map_partitions, project  # here, since Dask is an extra

        nodes = [*self.encoding.predictors.values(), *filter(None, [_expression(self.weights)])]
        return map_partitions(project(Table(data), nodes), self)


def _on_fitted_rows(fit: Fit, work: PerRow, columns: Labels, weights: NewWeights | None) -> Any:
    if weights is None:
        return fit.sample.per_row(work, columns)
    sample = fit.local("predict with weights= and no new data")
    node = _expression(weights)
    frame = sample.frame
    if node is None:
        values = as_floats(by_label("weights", weights, sample.labels), "weights")
    else:
        values = numbers(Evaluator(scope_again(fit, caller_variables()), Memory()).value(node))
    if values.ndim == 1 and size(values) == frame.size != frame.count:
        values = take(values, frame.rows)
    pairs = sample.rows.beside(_checked_weights(values, frame.count))
    results = LocalRows(block._replace(w=w) for block, w in pairs).collect(work)
    return labelled_rows(frame, results, columns, pad=fit.encoding.spec.na_action == "exclude")


def apply_to_rows(fit: Fit, work: PerRow, columns: Labels, newdata: Any, weights: NewWeights | None = None) -> Any:
    """A predictor's results for new rows or, without any, for the fitted ones."""
    if newdata is None:
        return _on_fitted_rows(fit, work, columns, weights)
    may_be_inestimable = isinstance(work, Predictor) and fit.estimates.null is not None
    run = OnNewRows(fit.encoding, work, columns, weights, may_be_inestimable)
    return run.on_any_table(newdata if isinstance(newdata, Scope) else as_new_data(fit, newdata))


def _columns(parts: list[str], outputs: Sequence[object] | None) -> Labels:
    if outputs is None:
        return parts if len(parts) > 1 else None
    return pd.MultiIndex.from_product([parts, outputs]) if len(parts) > 1 else list(outputs)


class Uncertainty(NamedTuple):
    """What a prediction is to say of its uncertainty, and under which covariance."""

    se_fit: bool = False
    interval: str = "none"
    level: float = 0.95
    covariance: Floats | None = None
    dispersion: float | None = None

    def of_estimates(self, fit: Fit) -> Inverse | None:
        """The coefficients' covariance, if one is needed."""
        if not self.se_fit and self.interval == "none":
            return None
        fit.require("A prediction's standard error", Need.OPTIMUM)
        if self.covariance is not None:
            return Inverse(root_of(self.covariance, fit.estimates.aliased))
        return fit.estimates.inverse.scaled(self.dispersion or fit.estimates.dispersion)

    def df(self, fit: Fit) -> float:
        """The degrees of freedom of an interval."""
        if self.dispersion:
            return math.inf
        return fit.estimates.df if self.covariance is None else fit.robust_df


CERTAIN = Uncertainty()


def chosen_terms(fit: Fit, terms: TermChoice | None) -> list[str]:
    """The labels of terms that are given by label or by position."""
    labels = list(fit.schema.term_columns)
    chosen = labels if terms is None else as_list(terms)
    for term in chosen:
        if term not in (labels if isinstance(term, str) else range(len(labels))):
            raise GlmpyError(f"The model has no term {term!r}. Its terms, from position 0, are {listing(labels, 20)}.")
    return [term if isinstance(term, str) else labels[term] for term in chosen]


def term_predictor(fit: Fit, terms: Sequence[str], uncertainty: Uncertainty) -> TermPredictor:
    """Gives some terms' shares of the linear predictor."""
    fit.require('type="terms"', Need.ONE_PREDICTOR)
    centre = fit.sample.column_means() * fit.schema.intercept
    spans = [fit.schema.term_columns[term] for term in terms]
    covariance = uncertainty.of_estimates(fit)
    return TermPredictor(fit.estimates.values, centre, spans, None if covariance is None else covariance.root)


def predict_terms(
    fit: Fit, newdata: Any = None, uncertainty: Uncertainty = CERTAIN, terms: TermChoice | None = None
) -> Any:
    """Each term's share of the linear predictor."""
    labels = chosen_terms(fit, terms)
    work = term_predictor(fit, labels, uncertainty)
    result = apply_to_rows(fit, work, _columns(["fit", "se_fit"][: 1 + uncertainty.se_fit], labels), newdata)
    if isinstance(result, pd.DataFrame):
        result.attrs["constant"] = float(work.centre @ work.coef)
    return result


def labels_at(classes: list[object], places: pd.Series) -> pd.Series:
    """The labels of the classes at some places, which may be missing."""
    codes = places.fillna(-1).to_numpy(dtype=np.intp)
    labels = pd.Series(classes)
    if (codes < 0).any() and labels.dtype.kind in "ib":
        labels = labels.convert_dtypes()  # which can hold a missing value
    return pd.Series(labels.array.take(codes, allow_fill=bool((codes < 0).any())), places.index)


def _as_classes(classes: list[object], threshold: float, probabilities: pd.Series | pd.DataFrame) -> pd.Series:
    values = np.atleast_2d(probabilities.to_numpy().T)
    places = np.where(np.isnan(values[0]), -1, classify(values, threshold))
    return labels_at(classes, pd.Series(places, probabilities.index))


def _predict_classes(fit: Fit, newdata: Any, threshold: float | None) -> Any:
    scale = fit.class_scale('type="class"')
    if threshold is not None:
        fit.require("threshold", Need.TWO_CLASSES)
    work = Predictor(fit.estimates, scale, checks_estimable=newdata is not None)
    probabilities = apply_to_rows(fit, work, scale.outputs, newdata)
    as_classes = partial(_as_classes, fit.classes, 0.5 if threshold is None else threshold)
    if not is_dask(probabilities):
        return as_classes(probabilities)
    from glmpy.design.distributed import map_partitions

    return map_partitions(probabilities, as_classes)


def _probability_scale(fit: Fit, at: Numbers | None) -> Scale:
    """Of some counts; or, since R takes "prob" for "probs", of the classes."""
    if at is None and not fit.refusal(Need.CLASSES):
        return fit.scale("probs")
    fit.require('type="prob"', Need.COUNTS)
    if at is None:
        at = np.arange(min(int(fit.sample.largest_response()), MAX_COUNT + 1) + 1)
    counts = as_floats(at, "at").ravel()
    are_counts = (np.isfinite(counts) & (counts >= 0) & (counts == counts.round())).all()
    if not (are_counts and 0 < len(counts) <= MAX_COUNT + 1):
        raise GlmpyError(f"Give at= as up to {MAX_COUNT:,} counts: whole numbers from 0.")
    return fit.count_probabilities(list(map(int, counts)))


def predict_on_scale(
    fit: Fit, newdata: Any, type: str | Scale, uncertainty: Uncertainty, weights: NewWeights | None = None
) -> Any:
    """Predictions of one of the model's own types."""
    estimates = fit.estimates
    scale = fit.scale(type) if isinstance(type, str) else type
    se_fit, interval = uncertainty.se_fit, uncertainty.interval
    has_interval = interval != "none"
    if interval != "prediction":
        weights = None  # as in R, they matter only to the variance of a new response
    else:
        fit.require("A prediction interval", Need.NORMAL_ERRORS)
        if newdata is not None and weights is None and fit.encoding.spec.weights:
            warn("The fit is weighted, and the new rows are taken to have weight 1. Give weights= to change that.")
    work = Predictor(
        estimates,
        scale,
        checks_estimable=newdata is not None,
        covariance=uncertainty.of_estimates(fit),
        with_errors=se_fit,
        critical_value=critical_value(uncertainty.level, uncertainty.df(fit)) if has_interval else None,
        new_variance=(uncertainty.dispersion or estimates.dispersion) if interval == "prediction" else 0.0,
    )
    parts = ["fit", *(["lwr", "upr"] if has_interval else []), *(["se_fit"] if se_fit else [])]
    return apply_to_rows(fit, work, _columns(parts, scale.outputs), newdata, weights)


@public()
def predict(
    fit: AnyFitted,
    newdata: TableLike | ColumnLike | None = None,
    type: PredictionType | None = None,
    se_fit: bool = False,
    interval: Interval = "none",
    level: Level = 0.95,
    threshold: Probability | None = None,
    weights: NewWeights | None = None,
    *,
    terms: TermChoice | None = None,
    dispersion: Positive | None = None,
    vcov: Covariance | None = None,
    at: Numbers | None = None,
    unseen: Unseen = "error",
) -> pd.Series | pd.DataFrame:
    """Predict for new rows, or for the fitted ones.

    Parameters
    ----------
    fit : Model
    newdata : table or dict, optional
        A dict may hold single values. A Dask table gives a lazy result.
    type : {"link", "response", "terms", "class", "probs", "prob", "count", "zero"}, optional
        By default, as in R: ``"link"`` for `glm`, and ``"class"`` for `multinom`. ``"class"`` is the likeliest
        class, in the response's labels. ``"prob"`` gives each count's probability. The last two are the parts of
        `zeroinfl` and `hurdle`.
    se_fit : bool
        Add standard errors.
    interval : {"confidence", "prediction"}, optional
        A confidence interval is built on the scale of the link. Prediction intervals are for linear models.
    level : float
    threshold : float, optional
        With two classes, the probability from which the second is predicted; 0.5 by default.
    weights : float, array or str, optional
        The rows' weights, for a prediction interval: numbers, or an expression in their columns.
    terms : str, int or list, optional
        For ``type="terms"``, which ones: by label, or by position from 0.
    dispersion : float, optional
        A known dispersion, for the standard errors and intervals.
    vcov : optional
        Another covariance for them, as for `coeftest`.
    at : list of int, optional
        For ``type="prob"``, which counts; by default from 0 to the largest that was fitted.
    unseen : {"error", "na"}
        What a new row gets for a level that the fit has not seen: a refusal, or NaN.

    Returns
    -------
    Series or DataFrame
        One value for each row, NaN where a predictor is missing. With ``interval`` or ``se_fit``, the
        columns ``fit``, ``lwr``, ``upr`` and ``se_fit``. For probabilities of several classes, a column for
        each. For ``"terms"``, a column for each term, and ``attrs["constant"]``.

    Examples
    --------
    >>> fit = glm("am ~ wt + hp", dataset("mtcars"), "binomial")
    >>> predict(fit, {"wt": 2.8, "hp": 120}, type="response", interval="confidence").round(3)
         fit    lwr    upr
    0  0.642  0.215  0.922
    """
    inner = unwrap(fit) if unseen == "error" else unwrap(fit).with_encoding(unseen=unseen)
    kind = type or inner.default_prediction
    band = interval or "none"
    uncertainty = Uncertainty(se_fit, band, level, None if vcov is None else covariance_of(fit, vcov), dispersion)
    if terms is not None and kind != "terms":
        raise GlmpyError('terms= needs type="terms".')
    if at is not None and kind != "prob":
        raise GlmpyError('at= needs type="prob".')
    if kind == "class":
        if se_fit or band != "none":
            raise GlmpyError('type="class" has no standard error or interval. Use type="response".')
        return _predict_classes(inner, newdata, threshold)
    if kind == "terms":
        if band != "none":
            raise GlmpyError('type="terms" has no interval. Use se_fit=True.')
        return predict_terms(inner, newdata, uncertainty, terms)
    scale = _probability_scale(inner, at) if kind == "prob" else kind
    return predict_on_scale(inner, newdata, scale, uncertainty, weights)
