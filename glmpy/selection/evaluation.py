"""Training and test error, and how well a fit classifies."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from glmpy.arguments import ColumnLike, TableLike, as_floats, check_call
from glmpy.arrays import Floats
from glmpy.design.variables import Survey, Variable
from glmpy.engine.rows import Block, LocalRows, Rows
from glmpy.errors import GlmpyError
from glmpy.fit.contract import Fit, linear_predictors
from glmpy.fit.estimates import Estimates
from glmpy.fit.fitted import AnyFitted, Fitted, unwrap
from glmpy.fit.needs import Need
from glmpy.fit.records import RowDeviance
from glmpy.fit.scales import ClassScale, Scale, by_rows, classify, every_class
from glmpy.formula.columns import as_value
from glmpy.formula.conversion import as_text, group_codes
from glmpy.formula.syntax import name_node
from glmpy.formula.tables import Table, by_label
from glmpy.formula.values import Factor, missing, numbers, size
from glmpy.plots.canvas import AxesLike, Drawable
from glmpy.plots.paths import plot_roc
from glmpy.public import public

if TYPE_CHECKING:
    from matplotlib.figure import Figure

RowLosses: TypeAlias = Callable[[Floats, Floats], Floats | float]


def _rows(fit: Fit, data: TableLike | None, counts_trials: bool) -> Rows:
    """The fit's rows or the complete rows of ``data``, with weights only where they count trials."""
    if data is None:
        return fit.sample.weighted_rows
    spec = fit.encoding.spec.pruned()
    has_weights = counts_trials and spec.weights and spec.weights.name != "(weights)"
    spec = replace(spec, weights=spec.weights if has_weights else None, subset=None, na_action="omit")
    encoding = replace(fit.encoding, spec=spec)
    table = Table(data)
    if table.lazy is not None:
        from glmpy.design.distributed import stream  # here, since Dask is an extra

        return stream(encoding, table)
    frame = encoding.frame_of(table)
    if not frame.count:
        raise GlmpyError("data has no row that is complete in the model's variables.")
    return LocalRows(encoding.blocks(frame))


class _Scorer(NamedTuple):
    """Scores a block's predictions. Each loss gives a total, and what to divide it by."""

    estimates: Estimates
    scale: Scale
    has_new_rows: bool

    def eta(self, block: Block) -> Floats:
        block = block.packed()
        if self.has_new_rows and self.estimates.inestimable(block.design).any():
            raise GlmpyError("The fit is rank-deficient and cannot estimate some of these rows. See predict.")
        return linear_predictors(self.estimates, block)

    def predicted(self, block: Block) -> Floats:
        return self.scale.predict(self.eta(block))

    def squared(self, block: Block) -> tuple[float, float]:
        return float(((block.y - self.predicted(block)) ** 2).sum()), block.size

    def log(self, block: Block) -> tuple[float, float]:
        assert isinstance(self.scale, ClassScale)
        return block.total(self.scale.log_loss(block.y, self.eta(block))), block.total_weight()

    def deviance(self, of_rows: RowDeviance, block: Block) -> tuple[float, float]:
        return block.total(of_rows(block.y, self.eta(block))), block.total_weight()

    def zero_one(self, threshold: float, block: Block) -> tuple[float, float]:
        classes = classify(self.predicted(block), threshold)
        share_right = every_class(block.y * 1.0)[classes, np.arange(block.size)]
        return block.total(1 - share_right), block.total_weight()

    def given(self, loss: RowLosses, block: Block) -> tuple[float, float]:
        return _mean_loss(loss, block.y * 1.0, self.predicted(block)) * block.size, block.size


def _mean_loss(loss: RowLosses, y: Floats, predicted: Floats) -> float:
    return float(as_floats(np.asarray(loss(by_rows(y), by_rows(predicted))), "loss's result").mean())


@public()
def prediction_error(
    fit: AnyFitted,
    data: TableLike | None = None,
    loss: Literal["squared", "zero_one", "0-1", "log", "deviance"] | RowLosses = "squared",
    threshold: float = 0.5,
) -> float:
    """The mean loss on the fitted rows, or on the complete rows of other data.

    Parameters
    ----------
    fit : Model
    data : table, optional
        It must hold the response. The fit's ``subset`` does not apply to it.
    loss : {"squared", "zero_one", "log", "deviance"} or callable
        ``"zero_one"`` and ``"log"`` are for a model of classes. They and ``"deviance"`` are means over cases:
        weights and ``cbind`` totals count. The others are means over rows. A callable gets arrays of the response
        and of its predicted mean, and gives each row's loss or their mean.
    threshold : float
        For ``"zero_one"``, as in `predict`.

    Examples
    --------
    >>> fit = glm("am ~ wt", dataset("mtcars"), "binomial")
    >>> prediction_error(fit, loss="zero_one")
    0.09375
    """
    inner = unwrap(fit)
    is_of_classes = loss in ("zero_one", "0-1", "log")
    scale = inner.class_scale(f'loss="{loss}"') if is_of_classes else inner.scale("response")
    scorer = _Scorer(inner.estimates, scale, data is not None)
    rows = _rows(inner, data, is_of_classes or loss == "deviance")
    work: Callable[[Block], tuple[float, float]]
    if callable(loss):
        check_call(loss, "loss(y, predicted)", 2)
        if isinstance(rows, LocalRows):  # all at once, so that the loss need not be a mean of rows' own
            return _mean_loss(loss, rows.collect(lambda block: block.y * 1.0), rows.collect(scorer.predicted))
        work = partial(scorer.given, loss)
    elif loss == "deviance":
        work = partial(scorer.deviance, inner.row_deviance())
    else:
        work = {"squared": scorer.squared, "log": scorer.log}.get(loss, partial(scorer.zero_one, threshold))
    total, weight = rows.reduce(work)
    return float(total / weight)


class _Outcomes(NamedTuple):
    """What happened beside what was predicted."""

    counts: Floats  # classes by rows
    scores: Floats  # the same or, with two classes, one row for the second
    classes: list[object]


def _of_fit(fit: Fit, data: TableLike | None, verb: str) -> _Outcomes:
    scorer = _Scorer(fit.estimates, fit.class_scale(verb), data is not None)
    rows = _rows(fit, data, counts_trials=True)
    if not isinstance(rows, LocalRows):
        raise GlmpyError(f"{verb} is not supported on Dask, since it would collect the rows.")
    counts = rows.collect(lambda block: block.weighted(every_class(block.y * 1.0)))
    return _Outcomes(counts, rows.collect(scorer.predicted), fit.classes)


def _of_columns(first: ColumnLike, second: object, verb: str) -> _Outcomes:
    """From a response, and its scores or predicted classes."""
    usage = GlmpyError(f"Call {verb}(fit, data), or {verb}(response, scores) with one score for each response.")
    if second is None:
        raise usage
    response = as_value(first)
    scores = as_value(by_label("the scores", second, first.index if isinstance(first, pd.Series) else None))
    if size(response) != size(scores):
        raise usage
    known = np.flatnonzero(~(missing(response) | missing(scores)))
    variable = Variable.of(name_node("response"), Survey.of(response, known), len(known))
    codes = (variable.codes(response, known) if variable.levels else numbers(response).ravel())[known]
    identity = np.eye(len(variable.classes))
    if len(identity) < 2 or not np.isin(codes, np.arange(len(identity))).all():
        raise GlmpyError(f"{verb} needs a response with classes: 0 and 1, False and True, or a factor.")
    has_few_values = group_codes(scores).max(initial=0) < len(identity)
    if has_few_values and set(as_text(scores).levels) <= set(variable.levels):
        values: Floats = identity[:, variable.codes(scores, known)[known]]
    elif len(identity) == 2 and not isinstance(scores, Factor):
        values = numbers(scores).reshape(1, -1)[:, known]
    else:
        raise GlmpyError(f"{verb} needs predicted classes with the response's labels, or scores for two classes.")
    return _Outcomes(identity[:, codes.astype(int)], values, variable.classes)


def _outcomes(first: AnyFitted | ColumnLike, second: TableLike | None, verb: str) -> _Outcomes:
    return _of_fit(unwrap(first), second, verb) if isinstance(first, Fitted) else _of_columns(first, second, verb)


@public()
def confusion_matrix(
    fit: AnyFitted | ColumnLike, data: TableLike | ColumnLike | None = None, threshold: float = 0.5
) -> pd.DataFrame:
    """Counts of actual classes, in rows, against predicted ones, in columns.

    Parameters
    ----------
    fit, data
        A model of classes and, optionally, other data; or a response and its predicted classes or probabilities.
    threshold : float
        As in `predict`.

    Examples
    --------
    >>> confusion_matrix(glm("am ~ wt", dataset("mtcars"), "binomial"))
    predicted   0   1
    actual
    0          18   1
    1           2  11
    """
    counts, scores, classes = _outcomes(fit, data, "confusion_matrix")
    predicted = classify(scores, threshold)
    table = np.array([np.bincount(predicted, own, minlength=len(classes)) for own in counts])
    is_whole = np.allclose(table, table.round(), rtol=0)
    axes = pd.Index(classes, name="actual"), pd.Index(classes, name="predicted")
    return pd.DataFrame(table.round().astype(int) if is_whole else table, *axes)


@dataclass(frozen=True, eq=False)
class Roc(Drawable):
    """What `roc` returns."""

    curve: pd.DataFrame
    auc: float

    def __repr__(self) -> str:
        return f"Area under the curve: {self.auc:.4g}"

    def plot(self, ax: AxesLike | None = None) -> "Figure":
        """Draw the curve."""
        return plot_roc(self.curve, self.auc, ax)


def roc_of(counts: Floats, scores: Floats) -> Roc:
    """The curve of some scores, from each row's counts of failures and of successes."""
    order = np.argsort(-scores)
    thresholds = scores[order]
    ends_tie = np.append(np.diff(thresholds) != 0, True)
    alarms, hits = (np.append(0, np.cumsum(own[order])[ends_tie]) for own in counts)
    if not (hits[-1] and alarms[-1]):
        raise GlmpyError("roc needs both classes, and these rows have only one.")
    fpr, tpr = alarms / alarms[-1], hits / hits[-1]
    curve = pd.DataFrame({"threshold": np.append(np.inf, thresholds[ends_tie]), "fpr": fpr, "tpr": tpr})
    return Roc(curve, float(np.diff(fpr) @ (tpr[1:] + tpr[:-1]) / 2))


@public()
def roc(fit: AnyFitted | ColumnLike, data: TableLike | ColumnLike | None = None) -> Roc:
    """The receiver operating characteristic, and the area under it.

    Parameters
    ----------
    fit, data
        A binomial fit and, optionally, other data; or a response and its scores. A higher score always
        means a success, so an area can be below 0.5.

    Returns
    -------
    Roc
        With ``auc``; ``curve``, the true and false positive rates ``tpr`` and ``fpr`` at each
        ``threshold``; and ``plot()``.

    Examples
    --------
    >>> roc(glm("am ~ wt", dataset("mtcars"), "binomial"))
    Area under the curve: 0.9332
    """
    if isinstance(fit, Fitted):
        unwrap(fit, "roc", Need.TWO_CLASSES)
    counts, scores, classes = _outcomes(fit, data, "roc")
    if len(classes) != 2:
        raise GlmpyError(f"roc needs a response with two classes, and this one has {len(classes)}.")
    return roc_of(counts, scores[-1])
