"""R's summaries of a column. Each is learnt once, and replayed on new rows."""

import operator
from typing import Annotated

import numpy as np

from glmpy.arguments import Whole
from glmpy.arrays import Floats
from glmpy.errors import GlmpyError
from glmpy.formula.learning import Context
from glmpy.formula.values import SECONDS_IN, Logical, Matrix, Time, Value, numbers, scalar, size

_BY_HAND = "Compute it first, and write the number in the formula."
_PROBABILITY_ROUNDING = 1e-12  # seq(0, 1, by = 0.1) may end just above 1
# NumPy's names for Hyndman and Fan's nine definitions of a quantile, which R numbers.
_QUANTILE_METHODS = (
    "inverted_cdf",
    "averaged_inverted_cdf",
    "closest_observation",
    "interpolated_inverted_cdf",
    "hazen",
    "weibull",
    "linear",
    "median_unbiased",
    "normal_unbiased",
)
QuantileType = Annotated[int, Whole(1, 9)]


def _values(*parts: Value, na_rm: bool) -> Floats:
    values = np.concatenate([numbers(part).ravel() for part in parts])
    return values[~np.isnan(values)] if na_rm else values


def _known(result: Floats | float) -> Floats:
    """A statistic that must not be missing: in R it would silently make every row missing."""
    values = np.atleast_1d(np.asarray(result, dtype=float))
    if np.isnan(values).any():
        raise GlmpyError("the result is missing, since the variable has missing values. Add na.rm = TRUE.")
    return values


def _of_same_kind(x: Value, result: Floats) -> Value:
    """The least or the mean of dates is a date."""
    if not isinstance(x, Time):
        return result
    seconds = result * SECONDS_IN[x.unit or "seconds"]
    return Time(seconds, seconds, x.unit, x.duration)


def _least(first: Floats, second: Floats) -> Floats:
    return np.minimum(first, second)


def sum_and_count(context: Context, x: Floats, key: str = "total") -> tuple[Floats, Floats]:
    """The sum and the count along the last axis, missing values left out."""

    def compute() -> Floats:
        return np.array([np.nansum(x, axis=-1), np.sum(~np.isnan(x), axis=-1)])

    total, count = context.learn(key, compute, operator.add)
    return total, count


def extent(context: Context, x: Floats) -> tuple[float, float]:
    """The least and the greatest value, missing values left out."""

    def compute() -> Floats:  # the greatest is negated, so that both merge by their minimum
        return np.array([np.fmin.reduce(x, None, initial=np.inf), -np.fmax.reduce(x, None, initial=-np.inf)])

    least, negated = context.learn("extent", compute, _least)
    return float(least), -float(negated)


def _average(context: Context, values: Floats, key: str = "sum", lost: int = 0) -> Floats:
    total, count = context.learn(key, lambda: np.array([values.sum(), len(values)]), operator.add)
    return _known(total / (count - lost))


def _trimmed_mean(values: Floats, trim: float) -> Floats | float:
    if not len(values) or np.isnan(values).any():
        return np.nan
    if trim >= 0.5:
        return float(np.median(values))
    dropped = int(len(values) * trim)
    return np.sort(values)[dropped : len(values) - dropped].mean()


def mean(context: Context, x: Value, trim: float = 0, na_rm: bool = False) -> Value:
    values = _values(x, na_rm=na_rm)
    if trim <= 0:
        return _of_same_kind(x, _average(context, values))
    trimmed = context.learn_whole("trimmed", lambda: _trimmed_mean(values, trim), _BY_HAND)
    return _of_same_kind(x, _known(trimmed))


def var(context: Context, x: Value, y: Value | None = None, na_rm: bool = False) -> Floats:
    if isinstance(x, Matrix) or isinstance(y, Matrix):
        raise GlmpyError("var() of a matrix is a matrix. Give it one column, or two for their covariance.")
    first = numbers(x)
    second = numbers(x if y is None else y)
    if len(first) != len(second):
        raise GlmpyError("x and y must have the same rows. Give na.rm by name.")
    if na_rm:
        complete = ~np.isnan(first + second)
        first, second = first[complete], second[complete]
    centred = first - _average(context, first)
    other = centred if y is None else second - _average(context, second, "sum of y")
    return _average(context, centred * other, "products", lost=1)


def sd(context: Context, x: Floats, na_rm: bool = False) -> Floats:
    return np.sqrt(var(context, x.ravel(), na_rm=na_rm))


def sum_(context: Context, x: Value, *more: Value, na_rm: bool = False) -> Floats:
    if any(size(part) == 1 for part in (x, *more)) and more:
        context.needs_all_rows(_BY_HAND)  # each partition would add the single value again
    return _known(context.learn("sum", _values(x, *more, na_rm=na_rm).sum, operator.add))


def length(context: Context, x: Value) -> Floats:
    count = x.values.size if isinstance(x, Matrix) else size(x)
    return np.array([context.learn("length", lambda: count, operator.add)], dtype=float)


def range_(context: Context, x: Value, *more: Value, na_rm: bool = False) -> Value:
    values = _values(x, *more, na_rm=na_rm)

    def compute() -> Floats:
        return np.array([values.min(initial=np.inf), -values.max(initial=-np.inf)])

    return _of_same_kind(x, _known(context.learn("range", compute, _least) * [1, -1]))


def min_(context: Context, x: Value, *more: Value, na_rm: bool = False) -> Value:
    return _of_same_kind(x, numbers(range_(context, x, *more, na_rm=na_rm))[:1])


def max_(context: Context, x: Value, *more: Value, na_rm: bool = False) -> Value:
    return _of_same_kind(x, numbers(range_(context, x, *more, na_rm=na_rm))[1:])


def quantile(
    context: Context,
    x: Value,
    probs: Floats | None = None,
    na_rm: bool = False,
    names: bool = True,  # a formula never shows them
    type: QuantileType = 7,
) -> Value:
    shares = np.linspace(0, 1, 5) if probs is None else probs
    if not ((shares >= 0) & (shares <= 1 + _PROBABILITY_ROUNDING)).all():
        raise GlmpyError("probs must lie between 0 and 1.")
    values = _values(x, na_rm=na_rm)

    def compute() -> Floats | float:
        if not len(values):
            return np.nan
        return np.quantile(values, np.minimum(shares, 1), method=_QUANTILE_METHODS[type - 1])  # type: ignore[call-overload]

    return _of_same_kind(x, _known(context.learn_whole("quantile", compute, _BY_HAND)))


def median(context: Context, x: Value, na_rm: bool = False) -> Value:
    return quantile(context, x, np.array([0.5]), na_rm)


def iqr(context: Context, x: Floats, na_rm: bool = False, type: QuantileType = 7) -> Floats:
    return np.diff(numbers(quantile(context, x, np.array([0.25, 0.75]), na_rm, type=type)))


def _per_column(argument: Value | None, columns: int, what: str) -> Floats | bool:
    """One of ``scale``'s arguments: whether to learn it, or its value for each column."""
    if argument is None:
        return True
    if isinstance(argument, Logical):
        return bool(scalar(argument, what))
    if numbers(argument).shape != (columns,):
        raise GlmpyError(f"{what} must be TRUE, FALSE or one number for each column.")
    return numbers(argument)


def scale(context: Context, x: Value, center: Value | None = None, scale: Value | None = None) -> Value:
    values = np.atleast_2d(numbers(x))
    centres = _per_column(center, len(values), "center")
    scales = _per_column(scale, len(values), "scale")
    if centres is True:
        centres = np.divide(*sum_and_count(context, values))
    if centres is not False:
        values = values - np.reshape(centres, (-1, 1))
    if scales is True:
        squares, count = sum_and_count(context, values**2, "squares")
        if not (squares > 0).all():
            raise GlmpyError("the variable is constant, so it has no scale. Leave it out.")
        scales = np.sqrt(squares / np.maximum(count - 1, 1))
    if scales is not False:
        values = values / np.reshape(scales, (-1, 1))
    return Matrix(values, x.names) if isinstance(x, Matrix) else values[0]


def _matrix(x: Value) -> Floats:
    if not isinstance(x, Matrix):
        raise GlmpyError("it takes several columns, as in cbind(a, b).")
    return x.values


def row_sums(context: Context, x: Value, na_rm: bool = False) -> Floats:
    return np.nansum(_matrix(x), axis=0) if na_rm else _matrix(x).sum(axis=0)


def row_means(context: Context, x: Value, na_rm: bool = False) -> Floats:
    return row_sums(context, x, na_rm) / np.sum(~np.isnan(_matrix(x)), axis=0)


RESERVED = {
    "mean": mean,
    "var": var,
    "sd": sd,
    "sum": sum_,
    "length": length,
    "min": min_,
    "max": max_,
    "range": range_,
    "quantile": quantile,
    "median": median,
    "scale": scale,
}
FUNCTIONS = {"IQR": iqr, "rowMeans": row_means, "rowSums": row_sums}
