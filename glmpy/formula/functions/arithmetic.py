"""Functions that take numbers and work on each one alone."""

from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np
from scipy import special

from glmpy.arrays import Floats
from glmpy.errors import GlmpyError, warn
from glmpy.formula.learning import Context
from glmpy.formula.values import Value, common_size, numbers, shaped_like, size, truth_values
from glmpy.printing.numbers import round_half_even

_ELEMENTARY: dict[str, Callable[[Floats], Floats]] = {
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


def elementwise(context: Context, function: Callable[..., Floats], *arguments: Value) -> Value:
    """Apply a numeric function, and warn as R does where it has no answer."""
    common_size(*arguments)
    inputs = [numbers(argument) for argument in arguments]
    result = function(*inputs)
    if result.dtype == bool:
        return truth_values(result.astype(float), *arguments)
    if np.isnan(result.sum()) and (np.isnan(result) & ~np.isnan(sum(inputs))).any():
        warn(f"NaNs produced in {context.node.text}; those rows count as missing.")
    return shaped_like(np.asarray(result, dtype=float), *arguments)


def call_ufunc(context: Context, ufunc: np.ufunc, arguments: Sequence[Value]) -> Value:
    """Apply one of NumPy's functions."""
    if any(context.node.keywords) or len(arguments) != ufunc.nin or ufunc.nout != 1 or ufunc.signature:
        raise GlmpyError(f"it takes {ufunc.nin} unnamed argument(s), and must give one value a row.")
    return elementwise(context, ufunc, *arguments)


def _of_one_argument(function: Callable[[Floats], Floats]) -> Callable[..., Value]:
    def apply(context: Context, x: Value) -> Value:
        return elementwise(context, function, x)

    return apply


def log(context: Context, x: Value, base: Floats | None = None) -> Value:
    if base is None:
        return elementwise(context, np.log, x)
    if size(base) == 1 and base[0] in (2, 10):  # exact at the powers of the base
        return elementwise(context, np.log2 if base[0] == 2 else np.log10, x)
    return elementwise(context, lambda value, of: np.log(value) / np.log(of), x, base)


def atan2(context: Context, y: Value, x: Value) -> Value:
    return elementwise(context, np.arctan2, y, x)


def round_(context: Context, x: Value, digits: Floats | None = None) -> Value:
    return elementwise(context, round_half_even, x, np.zeros(1) if digits is None else np.floor(digits + 0.5))


def _to_significant(x: Floats, digits: Floats) -> Floats:
    scale = 10.0 ** (np.maximum(np.rint(digits), 1) - 1 - np.floor(np.log10(np.abs(x))))
    return np.where(np.isfinite(scale * x), np.rint(x * scale) / scale, x)


def signif(context: Context, x: Value, digits: Floats | None = None) -> Value:
    return elementwise(context, _to_significant, x, np.array([6.0]) if digits is None else digits)


def pmin(context: Context, x: Value, *more: Value, na_rm: bool = False) -> Value:
    return elementwise(context, lambda *parts: reduce(np.fmin if na_rm else np.minimum, parts), x, *more)


def pmax(context: Context, x: Value, *more: Value, na_rm: bool = False) -> Value:
    return elementwise(context, lambda *parts: reduce(np.fmax if na_rm else np.maximum, parts), x, *more)


RESERVED = {name: _of_one_argument(function) for name, function in _ELEMENTARY.items()}
RESERVED |= {"log": log, "atan2": atan2, "round": round_, "signif": signif, "pmin": pmin, "pmax": pmax}
