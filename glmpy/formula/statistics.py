"""R's summaries of a column. Each is learnt once, and replayed on new rows."""

from collections.abc import Callable
from typing import Any

import numpy as np

from glmpy.arrays import Array
from glmpy.errors import GlmpyError
from glmpy.formula.learning import Context
from glmpy.formula.values import DAY, Matrix, Time, Value, numbers, scalar, size

_BY_HAND = "Compute it first, and write the number in the formula."


def _kept(x: Value, na_rm: Any) -> Array:
    values = numbers(x).ravel()
    return values[~np.isnan(values)] if scalar(na_rm, "na.rm") else values


def _checked(result: Any) -> Array:
    result = np.atleast_1d(np.asarray(result, dtype=float))
    if np.isnan(result).any():
        raise GlmpyError("the result is missing, since the variable has missing values. Add na.rm = TRUE.")
    return result


def _like(x: Value, result: Array) -> Value:
    """The least or the mean of dates is a date."""
    if not isinstance(x, Time):
        return result
    seconds = result * (DAY if x.unit == "days" else 1)
    return Time(seconds, seconds, x.unit, x.duration)


def totals(ctx: Context, x: Array, key: str = "total") -> tuple[Any, Any]:
    """The sum and count along the last axis, missing values left out."""

    def compute() -> Array:
        return np.array([np.nansum(x, axis=-1), np.sum(~np.isnan(x), axis=-1)])

    total, count = ctx.learn(key, compute, np.add)
    return total, count


def extent(ctx: Context, x: Array) -> tuple[float, float]:
    """The least and greatest value, missing values left out."""

    def compute() -> Array:
        return np.array([np.fmin.reduce(x, None, initial=np.inf), -np.fmax.reduce(x, None, initial=-np.inf)])

    low, negated = ctx.learn("extent", compute, np.minimum)
    return float(low), -float(negated)


def _sum_and_count(ctx: Context, x: Array) -> Array:
    return _checked(ctx.learn("sum", lambda: np.array([x.sum(), len(x)]), np.add))


def _mean(ctx: Context, x: Value, na_rm: Any = False) -> Value:
    total, count = _sum_and_count(ctx, _kept(x, na_rm))
    return _like(x, _checked(total / count))


def _var(ctx: Context, x: Value, na_rm: Any = False) -> Array:
    values = _kept(x, na_rm)
    total, count = _sum_and_count(ctx, values)
    return _checked(totals(ctx, (values - total / count) ** 2)[0] / (count - 1))


def _extreme(pick: Any, start: float) -> Callable[..., Value]:
    def extreme(ctx: Context, x: Value, *more: Value, na_rm: Any = False) -> Value:
        values = np.concatenate([_kept(part, na_rm) for part in (x, *more)])
        return _like(x, _checked(ctx.learn(pick.__name__, lambda: pick.reduce(values, initial=start), pick)))

    return extreme


_min, _max = _extreme(np.minimum, np.inf), _extreme(np.maximum, -np.inf)


def _quantile(ctx: Context, x: Value, probs: Any = None, na_rm: Any = False, names: Any = True) -> Value:
    shares = np.linspace(0, 1, 5) if probs is None else numbers(probs)
    if not ((shares >= 0) & (shares <= 1 + 1e-12)).all():
        raise GlmpyError("probs must lie between 0 and 1.")
    values = _kept(x, na_rm)

    def compute() -> Any:
        return np.quantile(values, np.minimum(shares, 1)) if len(values) else np.nan

    return _like(x, _checked(ctx.learn_whole("quantile", compute, _BY_HAND)))


def _scale(ctx: Context, x: Value, center: Any = True, scale: Any = True) -> Value:
    values = np.atleast_2d(numbers(x))
    for argument, what in ((center, "center"), (scale, "scale")):
        if isinstance(argument, np.ndarray) and len(argument) != len(values):
            raise GlmpyError(f"{what} must be TRUE, FALSE or one number for each column.")
    if isinstance(center, np.ndarray):
        values = values - center[:, None]
    elif scalar(center, "center"):
        total, count = totals(ctx, values)
        values = values - (total / count)[:, None]
    if isinstance(scale, np.ndarray):
        values = values / scale[:, None]
    elif scalar(scale, "scale"):
        squares, count = totals(ctx, values**2, "squares")
        if not (squares > 0).all():
            raise GlmpyError("the variable is constant, so it has no scale. Leave it out.")
        values = values / np.sqrt(squares / np.maximum(count - 1, 1))[:, None]
    return Matrix(values, x.names) if isinstance(x, Matrix) else values[0]


FUNCTIONS = {
    "mean": _mean,
    "var": _var,
    "sd": lambda ctx, x, na_rm=False: np.sqrt(_var(ctx, x, na_rm)),
    "sum": lambda ctx, x, na_rm=False: _sum_and_count(ctx, _kept(x, na_rm))[:1],
    "length": lambda ctx, x: _sum_and_count(ctx, np.zeros(size(x)))[1:],
    "min": _min,
    "max": _max,
    "range": lambda ctx, x, na_rm=False: np.concatenate([numbers(f(ctx, x, na_rm=na_rm)) for f in (_min, _max)]),
    "quantile": _quantile,
    "median": lambda ctx, x, na_rm=False: _quantile(ctx, x, np.array([0.5]), na_rm),
    "scale": _scale,
}
