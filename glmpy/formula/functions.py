"""R's functions on vectors, and the table of every function that a formula may call."""

import inspect
from collections.abc import Callable, Sequence
from functools import cache, reduce
from typing import Any

import numpy as np
from scipy import special

from glmpy.arrays import Array
from glmpy.errors import GlmpyError, listing, warn
from glmpy.formula import bases, factors, statistics
from glmpy.formula.learning import Context, union
from glmpy.formula.operators import as_text, as_time, common_size, sequence, shaped, truth_values
from glmpy.formula.values import (
    DAY,
    Factor,
    Logical,
    Matrix,
    Time,
    Value,
    missing,
    numbers,
    read_number,
    scalar,
    size,
    take,
)

_ELEMENTARY: dict[str, Any] = {
    **{name: getattr(np, name) for name in ["sqrt", "exp", "expm1", "log1p", "log2", "log10", "abs", "sign"]},
    **{name: getattr(np, name) for name in ["floor", "trunc", "sin", "cos", "tan", "sinh", "cosh", "tanh"]},
    **{"a" + name: getattr(np, "arc" + name) for name in ["sin", "cos", "tan", "sinh", "cosh", "tanh"]},
    "ceiling": np.ceil,
    "gamma": special.gamma,
    "lgamma": special.gammaln,
    "factorial": lambda x: special.gamma(x + 1),
    "plogis": special.expit,
    "qlogis": special.logit,
    "pnorm": special.ndtr,
    "qnorm": special.ndtri,
}


def elementwise(ctx: Context, function: Callable[..., Array], *args: Value) -> Value:
    """Apply a numeric function, and warn as R does where it has no answer."""
    common_size(*args)
    inputs = [numbers(arg) for arg in args]
    result = function(*inputs)
    if result.dtype == bool:
        return truth_values(result.astype(float), *args)
    if np.isnan(result.sum()) and (np.isnan(result) & ~np.isnan(sum(inputs))).any():
        warn(f"NaNs produced in {ctx.text}; those rows count as missing.")
    return shaped(np.asarray(result, dtype=float), *args)


def _elementary(function: Callable[[Array], Array]) -> Callable[..., Value]:
    return lambda ctx, x: elementwise(ctx, function, x)


def _log(ctx: Context, x: Value, base: Any = None) -> Value:
    if base is None:
        return elementwise(ctx, np.log, x)
    exact = {2.0: np.log2, 10.0: np.log10}.get(scalar(base, "base") if size(base) == 1 else 0)
    return elementwise(ctx, exact, x) if exact else elementwise(ctx, lambda a, b: np.log(a) / np.log(b), x, base)


def _round(x: Array, places: Any) -> Array:
    """Pick the nearer of the two candidates as doubles: 0.15 is below the half, and gives 0.1."""
    scale = 10.0**places
    low, high = np.floor(x * scale), np.ceil(x * scale)
    below, above = x - low / scale, high / scale - x
    rounded = np.where((below < above) | ((below == above) & (low % 2 == 0)), low, high) / scale
    return np.where(np.abs(x * scale) < 1e15, rounded, x)


def _signif(x: Array, digits: Array) -> Array:
    scale = 10.0 ** (np.maximum(digits, 1) - 1 - np.floor(np.log10(np.abs(x))))
    return np.where(np.isfinite(scale * x), np.rint(x * scale) / scale, x)


def _parallel(plain: Any, skipping: Any) -> Callable[..., Value]:
    def extreme(ctx: Context, x: Value, *more: Value, na_rm: Any = False) -> Value:
        pick = skipping if scalar(na_rm, "na.rm") else plain
        return elementwise(ctx, lambda *parts: reduce(pick, parts), x, *more)

    return extreme


def _as_numeric(ctx: Context, x: Value) -> Value:
    if not isinstance(x, Factor):
        return shaped(numbers(x), x)
    if not x.text:
        if x.unseen:
            raise GlmpyError(f"the fit has not seen the level {listing(x.levels[-x.unseen :])}.")
        return x.spread(range(1, len(x.levels) + 1))
    parsed = [read_number(level) for level in x.levels]
    if odd := [level for level, number in zip(x.levels, parsed) if number != number]:
        warn(f"NAs introduced by coercion in {ctx.text}, for {listing(odd)}.")
    return x.spread(parsed)


def _shared_text(parts: Sequence[Value]) -> tuple[list[Array], list[str]]:
    texts = [as_text(part) for part in parts]
    levels = reduce(union, (text.levels for text in texts), list[str]())
    return [text.codes_in(levels) for text in texts], levels


def _ifelse(ctx: Context, test: Value, yes: Value, no: Value) -> Value:
    common_size(test, yes, no)
    truth, both = numbers(test), (yes, no)
    if any(isinstance(part, Matrix) for part in (test, *both)):
        raise GlmpyError("ifelse() takes vectors, not matrices.")
    if any(isinstance(part, Factor) for part in both):
        codes, levels = _shared_text(both)
        return Factor(np.where(np.isnan(truth), -1, np.where(truth != 0, *codes)), levels, text=True)
    result = np.where(np.isnan(truth), np.nan, np.where(truth != 0, numbers(yes), numbers(no)))
    return Logical(result) if all(isinstance(part, Logical) for part in both) else result


def _c(ctx: Context, *parts: Value, **ignored_names: Value) -> Value:
    if any(isinstance(part, Factor) for part in parts):
        codes, levels = _shared_text(parts)
        return Factor(np.concatenate(codes), levels, text=True)
    values = np.concatenate([np.empty(0), *(numbers(part).ravel() for part in parts)])
    return Logical(values) if parts and all(isinstance(part, Logical) for part in parts) else values


def cbind(ctx: Context, parts: Sequence[Value], names: Sequence[str]) -> Value:
    """Columns side by side. The evaluator calls this, since the names come from the syntax."""
    rows, columns, titles = common_size(*parts), list[Array](), list[str]()
    for part, name in zip(parts, names):
        values = np.atleast_2d(numbers(part))
        columns += list(np.broadcast_to(values, (len(values), rows)))
        titles += (part.names or [""] * len(values)) if isinstance(part, Matrix) else [name]
    if not columns:
        raise GlmpyError("cbind() needs at least one column.")
    return Matrix(np.array(columns), tuple(titles) if any(titles) else ())


def _seq(ctx: Context, from_: Any = None, to: Any = None, by: Any = None, length_out: Any = None) -> Array:
    start, end, step, length = (
        None if x is None else float(scalar(numbers(x), "each argument")) for x in (from_, to, by, length_out)
    )
    if end is None and length is None:
        start, end = 1.0, 1.0 if start is None else start
    if length is not None:
        length = np.ceil(length)
        if start is not None and end is not None:
            step = (end - start) / max(length - 1, 1)
        step = 1.0 if step is None else step
        return sequence(start if start is not None else 1.0 if end is None else end - step * (length - 1), step, length)
    start = 1.0 if start is None else start
    span = float(end or 0) - start
    step = (1.0 if span >= 0 else -1.0) if step is None else step
    steps = np.divide(span, step) if span else 0.0
    values = sequence(start, step, steps + 1 + 1e-10 if steps >= 0 else -1)
    return values.clip(start + min(span, 0), start + max(span, 0))


def _rep(ctx: Context, x: Value, times: Any = 1, each: Any = 1) -> Value:
    repeats, run = np.atleast_1d(times if isinstance(times, int) else numbers(times)), scalar(each, "each")
    cycles = repeats[0] if len(repeats) == 1 else 1
    sequence(0, 0, size(x) * run * repeats.max(initial=0))  # refuses a huge result
    rows = np.arange(size(x)).repeat(int(run))
    return take(x, np.tile(rows, int(cycles)) if len(repeats) == 1 else rows.repeat(repeats.astype(int)))


def _as_date(ctx: Context, x: Value, format: Any = "ISO8601", origin: Any = None) -> Time:
    clock = np.floor(as_time(x, scalar(format, "format")).clock / DAY) * DAY
    if origin is not None and isinstance(x, np.ndarray):
        clock = clock + as_time(origin).clock
    return Time(clock, clock, "days")


def _as_character(ctx: Context, x: Value) -> Factor:
    if isinstance(x, np.ndarray):
        factors.check_levels(len(np.unique(x)))  # before each is spelt out
    text = as_text(x)
    return Factor(text.codes, text.levels, text=True)


FUNCTIONS: dict[str, Any] = {
    **{name: _elementary(function) for name, function in _ELEMENTARY.items()},
    **dict.fromkeys(["I", "as.matrix", "as.vector"], lambda ctx, x: x),
    **dict.fromkeys(["as.numeric", "as.double"], _as_numeric),
    "offset": lambda ctx, object: numbers(object),
    "log": _log,
    "atan2": lambda ctx, y, x: elementwise(ctx, np.arctan2, y, x),
    "round": lambda ctx, x, digits=None: elementwise(ctx, _round, x, np.zeros(1) if digits is None else digits),
    "signif": lambda ctx, x, digits=None: elementwise(ctx, _signif, x, np.full(1, 6) if digits is None else digits),
    "pmin": _parallel(np.minimum, np.fmin),
    "pmax": _parallel(np.maximum, np.fmax),
    "as.integer": lambda ctx, x: elementwise(ctx, np.trunc, _as_numeric(ctx, x)),
    "as.logical": lambda ctx, x: truth_values(np.abs(np.sign(numbers(x))), x),
    "as.character": _as_character,
    "as.Date": _as_date,
    "is.na": lambda ctx, x: Logical(missing(x).astype(float)),
    "ifelse": _ifelse,
    "c": _c,
    "seq": _seq,
    "rep": _rep,
    **statistics.FUNCTIONS,
    **factors.FUNCTIONS,
    **bases.FUNCTIONS,
}


@cache
def _parameters(function: Any) -> tuple[dict[str, str], list[str], list[str], bool, bool]:
    found = list(inspect.signature(function).parameters.values())[1:]
    named = [p for p in found if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    kinds = {p.kind for p in found}
    return (
        {p.name.rstrip("_").replace("_", "."): p.name for p in named},
        [p.name for p in named if p.kind is p.POSITIONAL_OR_KEYWORD],
        [p.name for p in named if p.default is p.empty],
        inspect.Parameter.VAR_POSITIONAL in kinds,
        inspect.Parameter.VAR_KEYWORD in kinds,
    )


def call(function: Any, ctx: Context, values: Sequence[Any], keywords: Sequence[str]) -> Any:
    """Match arguments as R does: by name or the start of one, then the rest by position."""
    names, positional, required, takes_more, takes_any = _parameters(function)
    bound: dict[str, Any] = {}
    rest = []
    for keyword, value in zip(keywords, values):
        if not keyword or takes_any:
            rest.append(value)
            continue
        spelt = keyword.replace("_", ".")
        found = [spelt] if spelt in names else [name for name in names if name.startswith(spelt)]
        if len(found) != 1 or names[found[0]] in bound:
            raise GlmpyError(f"'{keyword}' does not name one of its arguments once: {listing(names, 10)}.")
        bound[names[found[0]]] = value
    free = [name for name in positional if name not in bound]
    bound.update(zip(free, rest))
    bound = {name: value for name, value in bound.items() if value is not None}  # NULL asks for the default
    if len(rest) > len(free) and not takes_more:
        raise GlmpyError(f"there are too many arguments. It takes {listing(names, 10)}.")
    if absent := [name for name in required if name not in bound]:
        raise GlmpyError(f"the argument {listing(absent)} is missing.")
    more = [value for value in rest[len(free) :] if value is not None]
    first = [bound.pop(name) for name in positional] if more else []
    return function(ctx, *first, *more, **bound)
