"""Cross-validation with R's folds."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Literal, TypeAlias

import numpy as np
import pandas as pd

from glmpy.arguments import TableLike, Whole, as_floats, check_call
from glmpy.arrays import Floats, Mask, Positions
from glmpy.classical.stream import STREAM
from glmpy.design.sample import LocalSample, Sample
from glmpy.engine.rows import Block, LocalRows
from glmpy.errors import ConvergenceWarning, GlmpyError, listing, warn
from glmpy.fit.contract import Fit, linear_predictors, predictions
from glmpy.fit.estimates import Estimates
from glmpy.fit.fitted import AnyFitted, Fitted, unwrap
from glmpy.fit.fitting import differing_column
from glmpy.fit.needs import Need
from glmpy.fit.records import Refit
from glmpy.fit.scales import by_rows
from glmpy.formula.learning import ROW_ORDER
from glmpy.formula.scope import scope_of
from glmpy.formula.tables import Table
from glmpy.formula.values import take
from glmpy.progress import progress
from glmpy.public import public
from glmpy.selection.resampling import refits
from glmpy.selection.update import update

# What a formula learns that is no statistic of the rows: it would be the same in any fold, or has to be.
_NOT_STATISTICS = ("levels", "categories", "clock", "singles", "fit", "rows", ROW_ORDER)


def _the_fit(value: object, what: str) -> AnyFitted:
    if not isinstance(value, Fitted):
        raise GlmpyError(f"{what} must be a fitted model. As in R, the data comes first and the fit second.")
    return value


def _cost(value: object, what: str) -> object:
    if not callable(value):
        raise GlmpyError("cost must be a function cost(y, predicted). Give the number of folds by name: K=10.")
    check_call(value, "cost(y, predicted)", 2)
    return value


def _cost_or_deviance(value: object, what: str) -> object:
    return value if isinstance(value, str) and value == "deviance" else _cost(value, what)


TheFit: TypeAlias = Annotated[AnyFitted, _the_fit]
Cost: TypeAlias = Annotated[Callable[[Floats, Floats], float], _cost]
CostOrDeviance: TypeAlias = Annotated[Callable[[Floats, Floats], float] | Literal["deviance"], _cost_or_deviance]
FoldCount: TypeAlias = Annotated[int, Whole(at_least=2)]


def cost_of(cost: Cost | None, y: Floats, predicted: Floats) -> float:
    """The cost of some rows' predictions: by default their mean squared error, summed over any classes."""
    if cost is None:
        errors = (y - predicted).ravel()
        return float(errors @ errors) / len(y)
    value = as_floats(np.asarray(cost(y, predicted)), "cost's result")
    if value.size != 1:
        raise GlmpyError(f"cost must give one number, such as a mean, but it gave {value.size}.")
    return value.item()


def on_table(data: TableLike | None, fit: AnyFitted, verb: str) -> AnyFitted:
    """The fit, or its call on ``data`` if that is another table."""
    sample = unwrap(fit).local(verb)
    table = None if data is None else Table(data)
    if table is not None and table.lazy is not None:
        raise GlmpyError(f"{verb} is not supported for a Dask table, since it would collect the rows.")
    return fit if table is None or differing_column(sample, table) is None else update(fit, data=data)


def draw_folds(size: int, wanted: int) -> tuple[Positions, int]:
    """Each row's fold, and their number: as in R, the nearest to ``wanted`` that gives folds of nearly one size."""
    Whole(2, size)(wanted, "K")
    possible = np.unique(np.round(size / np.arange(1, size // 2 + 1)))[::-1]
    count = int(possible[np.argmin(np.abs(possible - wanted))])
    if count != wanted:
        warn(f"K has been set to {count}, as R does, to give folds of nearly equal size.")
    return STREAM.without_replacement(count * math.ceil(size / count), size) % count, count


def _same_span_whatever_learnt(fit: Fit) -> set[str]:
    """Polynomials and scaled columns that stand alone beside an intercept, which any centre and scale leave as is."""
    terms = fit.schema.terms
    if not terms.intercept or fit.refusal(Need.TESTS):  # a penalty does depend on the scale
        return set()
    inner = {node.text for outer in fit.encoding.spec.nodes.values() for arg in outer.args for node in arg.walk()}
    crossed = {label for term in terms.terms if len(term) > 1 for label in term}
    alone = [terms.variables[term[0]] for term in terms.terms if len(term) == 1]
    rescaled = {node.text for node in alone if node.name in ("poly", "scale") and "center" not in node.keywords}
    return rescaled - inner - crossed


def _learns(fit: Fit) -> bool:
    """Whether a fold's own knots, breaks or means would give other predictions than the whole data's."""
    learnt = {text for what, text in fit.encoding.known if not what.startswith(_NOT_STATISTICS)}
    return bool(learnt - _same_span_whatever_learnt(fit))


def training_fold(fit: Fit, keep: Mask) -> tuple[Sample, LocalRows]:
    """The rows of a training fold, and every row of the fit as that fold would encode it."""
    sample = fit.local("Cross-validation")
    if not _learns(fit):
        return sample.resampled(keep * 1.0), sample.rows
    for what, text in fit.encoding.known:
        if what in ("rows", ROW_ORDER):
            raise GlmpyError(f"{text} looks across rows, so a training fold cannot compute it. Make it a column first.")
    variables = sample.variables()
    constants = fit.encoding.constants
    kept = scope_of({key: take(value, np.flatnonzero(keep)) for key, value in variables.items()}, constants)
    try:
        fold = LocalSample.of(replace(fit.encoding.spec.pruned(), subset=None), fit.encoding.rule, kept)
        frame = fold.encoding.new_frame(scope_of(variables, constants))
        blocks = fold.encoding.new_blocks(frame)
    except GlmpyError as error:
        raise GlmpyError(f"A training fold cannot predict the rows left out of it: {error}") from None
    if frame.complete is not None:
        raise GlmpyError("Some rows fall outside the breaks that a training fold learnt. Give the breaks themselves.")
    return fold, LocalRows(blocks)


def _check_fold(fit: Fit, estimates: Estimates, keep: Mask) -> None:
    """Refuse a fold that cannot estimate all that the whole fit could."""
    if np.count_nonzero(~estimates.aliased) >= fit.rank:
        return
    frame = fit.local("Cross-validation").frame
    for variable in [*fit.schema.variables.values(), fit.encoding.response]:
        codes = variable.codes(frame.used(variable.label), None) if variable.levels else np.zeros(len(keep), dtype=int)
        absent = np.setdiff1d(codes, codes[keep])
        if len(absent):
            raise GlmpyError(
                f"The level {listing(variable.levels[i] for i in absent)} of {variable.label} is missing from a "
                "training fold, so its rows cannot be predicted. Merge rare levels, or leave those rows out."
            )
    lost = listing(fit.estimates.names[~fit.estimates.aliased].difference(estimates.names[~estimates.aliased]))
    raise GlmpyError(f"A training fold has too few rows to estimate {lost}. Simplify the model, or use more folds.")


def _fold_fits(fit: Fit, folds: Positions, count: int) -> Iterator[tuple[Refit, LocalRows]]:
    """For each fold, the fit to the other folds, and every row as that fit encodes it."""
    if not _learns(fit):
        every_row = fit.local("cv_glm").rows
        for refit in refits(fit, count, lambda which: (folds != which[:, None]) * 1.0, "Cross-validation"):
            yield refit, every_row
        return
    with progress("Cross-validation", count) as advance:
        for k in range(count):
            training, every_row = training_fold(fit, folds != k)
            own = fit.call.estimator.for_other_terms().fit(fit.call, training, None)
            yield Refit(own.estimates.values, own.converged, own.estimates), every_row
            advance(1)


def _costs(fit: Fit, cost: Cost | str | None, values: Floats, encoded: LocalRows) -> Callable[[Mask | slice], float]:
    """Gives the cost of some rows at some parameters."""
    rows = fit.local("cv_glm").rows
    estimates = replace(fit.estimates, values=values)
    y = rows.collect(lambda block: block.y * 1.0)
    y.flags.writeable = False
    if isinstance(cost, str):
        weights = rows.collect(Block.weights)
        deviances = weights * fit.row_deviance()(y, encoded.collect(partial(linear_predictors, estimates)))
        return lambda chosen: float(deviances[chosen].mean() / weights.mean())  # so that all cases count alike
    predicted = by_rows(encoded.collect(partial(predictions, estimates, fit.scale("response"))))
    return lambda chosen: cost_of(cost, by_rows(y)[chosen], predicted[chosen])


def _deltas(fit: Fit, folds: Positions, count: int, cost: Cost | str | None) -> Floats:
    """The raw estimate, and Burman's (1989) adjustment of it for the smaller training sets."""
    everywhere = slice(None)
    adjustment = _costs(fit, cost, fit.estimates.values, fit.local("cv_glm").rows)(everywhere)
    raw, without_optimum = 0.0, 0
    for k, (refit, every_row) in enumerate(_fold_fits(fit, folds, count)):
        is_out = folds == k
        if refit.estimates is not None:
            _check_fold(fit, refit.estimates, ~is_out)
        without_optimum += not refit.converged
        share = np.count_nonzero(is_out) / len(folds)
        if share:
            cost_in = _costs(fit, cost, refit.values, every_row)
            raw += share * cost_in(is_out)
            adjustment -= share * cost_in(everywhere)
    if without_optimum:
        message = f"{without_optimum} of {count} training folds have no finite optimum, so they predict extremes."
        warn(message, ConvergenceWarning)
    return np.array([raw, raw + adjustment])


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """What `cv_glm` returns."""

    K: int
    delta: Floats
    folds: pd.Series

    def __repr__(self) -> str:
        return f"{self.K}-fold cross-validation: delta = {self.delta[0]:.7g}, adjusted {self.delta[1]:.7g}"


@public(aliases={"glmfit": "fit"})
def cv_glm(
    data: TableLike | None, fit: TheFit, cost: CostOrDeviance | None = None, K: FoldCount | None = None
) -> CrossValidation:
    """Estimate the error of prediction by cross-validation, as R's ``cv.glm``.

    Under the same `set_seed` the folds are R's. Each fold learns its own knots and breaks.

    Parameters
    ----------
    data : table or None
        The fit's table. The rows that the fit left out stay out.
    fit : Model
    cost : callable or "deviance", optional
        ``cost(y, predicted)`` of two arrays, on the scale of the response. By default the mean squared error.
        The deviance is a mean over cases, so weights count.
    K : int, optional
        The number of folds. By default, leave one out.

    Returns
    -------
    CrossValidation
        ``delta`` holds the raw estimate, and one adjusted for the smaller training sets. ``folds`` gives
        each row's 0-based fold.

    Examples
    --------
    >>> cars = dataset("mtcars")
    >>> cv_glm(cars, glm("mpg ~ wt", cars)).delta.round(2).tolist()
    [10.25, 10.22]
    """
    inner = unwrap(on_table(data, fit, "cv_glm"), "cv_glm", Need.INDEPENDENT_ROWS, Need.OPTIMUM)
    sample = inner.local("cv_glm")
    folds, count = draw_folds(sample.frame.count, K or sample.frame.count)
    has_closed_form = cost is None and count == len(folds) and not _learns(inner)
    delta = inner.leave_one_out() if has_closed_form else None
    if delta is None:
        delta = _deltas(inner, folds, count, cost)
    return CrossValidation(count, delta, pd.Series(folds, sample.labels))
