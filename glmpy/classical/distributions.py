"""R's d, p, q and r functions, all made from the table in `glmpy.classical.laws`."""

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol, overload

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from glmpy.arguments import Numbers
from glmpy.arrays import Floats
from glmpy.classical.draws import Draws, independent_generator, recycled
from glmpy.classical.laws import DISTRIBUTIONS, INVERSE_GAUSSIAN, REQUIRED, Distribution, Law
from glmpy.errors import GlmpyError, warn
from glmpy.public import public

LEAST_LOG = math.log(np.finfo(float).tiny)  # below this, a probability underflows
MAX_NCP = 1e9  # SciPy's series take time in proportion to its root, and may never end
QUANTILE_FUZZ = 64 * np.finfo(float).eps  # so that a count's own probability, rounded, gives that count back


def _density(law: Law, x: Floats, log: bool) -> Floats:
    return law(("log" if log else "") + ("pmf" if law.is_discrete else "pdf"), x)


def _probability(law: Law, q: Floats, lower_tail: bool, log_p: bool) -> Floats:
    return law(("log" if log_p else "") + ("cdf" if lower_tail else "sf"), q)


def _plain_quantile(law: Law, p: Floats, lower_tail: bool) -> Floats:
    if not law.is_discrete:
        return law("ppf" if lower_tail else "isf", p)
    eased = np.where(p < 1, p * (1 - QUANTILE_FUZZ if lower_tail else 1 + QUANTILE_FUZZ), p)
    return np.maximum(law("ppf" if lower_tail else "isf", eased), 0)  # SciPy's quantile at 0 is -1


def _quantile(law: Law, p: Floats, lower_tail: bool, log_p: bool) -> Floats:
    if not log_p:
        return _plain_quantile(law, p, lower_tail)
    if ((p < LEAST_LOG) & np.isfinite(p)).any():
        raise GlmpyError(f"With log_p, p must be above {LEAST_LOG:.0f}, below which a probability underflows.")
    own_tail = _plain_quantile(law, np.exp(p), lower_tail)
    other_tail = _plain_quantile(law, -np.expm1(p), not lower_tail)
    return np.where(p < math.log(0.5), own_tail, other_tail)


@dataclass(frozen=True)
class _Kind:
    """What the first letter of a function's name asks for."""

    title: str
    first: str
    flags: Mapping[str, bool]
    compute: Callable[..., Floats] | None  # None for draws
    example: str


_TAILS = {"lower_tail": True, "log_p": False}
_KINDS = {
    "d": _Kind("The density", "x", {"log": False}, _density, "round({}(1, {}), 4)"),
    "p": _Kind("The distribution function", "q", _TAILS, _probability, "round({}(1, {}), 4)"),
    "q": _Kind("The quantile function", "p", _TAILS, _quantile, "round({}(0.9, {}), 4)"),
    "r": _Kind("Random draws", "n", {}, None, "len({}(3, {}))"),
}
_FLAG_HELP = {
    "log": "True for its logarithm.",
    "lower_tail": "False for the probability above.",
    "log_p": "True for probabilities as logarithms.",
}


class DistributionFunction(Protocol):
    """One number gives a number, and several give an array. A Series keeps its labels."""

    @overload
    def __call__(self, x: float, /, *parameters: float, **named: float) -> float: ...
    @overload
    def __call__(self, x: ArrayLike, /, *parameters: ArrayLike, **named: ArrayLike) -> Floats: ...


class DrawFunction(Protocol):
    """Gives ``n`` draws. Parameters with fewer values are recycled, as in R."""

    def __call__(self, n: int, *parameters: ArrayLike, **named: ArrayLike) -> np.ndarray: ...


def _docstring(name: str, kind: _Kind, distribution: Distribution) -> str:
    flags = "".join(f"{flag} : bool\n    {_FLAG_HELP[flag]}\n" for flag in kind.flags)
    example = kind.example.format(name, distribution.example)
    remark = ""
    if kind.compute is None:
        remark = f"{distribution.stream or 'Its numbers are not those of R, which a warning says once.'}\n\n"
        if distribution.from_stream is None:
            example = f'import warnings\n>>> with warnings.catch_warnings(action="ignore"):\n...     {example}'
    result = 3 if kind.compute is None else distribution.results["dpq".index(name[0])]
    return (
        f"{kind.title} of the {distribution.title} distribution, with R's arguments.\n\n{remark}"
        f"Parameters\n----------\n{', '.join([kind.first, *distribution.parameters])} : float or array\n{flags}\n"
        f"Examples\n--------\n>>> {example}\n{result}\n"
    )


def _evaluate(name: str, kind: _Kind, distribution: Distribution, arguments: dict[str, Any]) -> object:
    assert kind.compute is not None
    first = arguments[kind.first]
    x = np.asarray(first, dtype=float)
    given = {key: arguments[key] for key in distribution.parameters}
    parameters = {key: None if value is None else np.asarray(value, dtype=float) for key, value in given.items()}
    try:
        inputs = np.broadcast_arrays(x, *(value for value in parameters.values() if value is not None))
    except ValueError:
        raise GlmpyError(f"{name}'s arguments have different lengths. Only single values are recycled.") from None
    ncp = parameters.get("ncp")
    if ncp is not None and (np.abs(ncp) > MAX_NCP).any():
        raise GlmpyError(f"{name} takes an ncp of up to {MAX_NCP:g}. Beyond that, use a normal approximation.")
    with np.errstate(all="ignore"):
        result = kind.compute(distribution.law(**parameters), x, *(arguments[flag] for flag in kind.flags))
    if (np.isnan(result) & ~np.isnan(inputs).any(axis=0)).any():
        warn(f"NaNs produced in {name}: an argument is outside its range.")
    if isinstance(first, pd.Series | pd.DataFrame) and first.shape == np.shape(result):
        return type(first)(result, *first.axes)
    return float(result) if np.ndim(result) == 0 else result


def draw(name: str, n: int, arguments: Mapping[str, Any]) -> np.ndarray:
    """Draws from one of the table's distributions: R's own where its method is reproduced."""
    distribution = {**DISTRIBUTIONS, "invgauss": INVERSE_GAUSSIAN}[name]
    given = {key: arguments.get(key, default) for key, default in distribution.parameters.items()}
    parameters = {key: None if value is None else recycled(n, value, key) for key, value in given.items()}
    draws = None if distribution.from_stream is None else distribution.from_stream(**parameters)
    if draws is not None:
        return draws
    try:
        with np.errstate(all="ignore"):
            return distribution.law(**parameters).draw(n, independent_generator(f"r{name}"))
    except (ValueError, TypeError, OverflowError) as error:
        reason = error if isinstance(error, GlmpyError) else "a parameter is outside its range."
        raise GlmpyError(f"r{name} cannot draw: {reason}") from None


def _function(name: str) -> Any:
    """The public function of this name, with R's signature."""
    kind = _KINDS[name[0]]
    distribution = DISTRIBUTIONS[name[1:]]
    defaults = {kind.first: REQUIRED, **distribution.parameters, **kind.flags}
    annotations: dict[str, object] = {"n": Draws} | dict.fromkeys(kind.flags, bool)
    parameters = [
        inspect.Parameter(
            key, inspect.Parameter.POSITIONAL_OR_KEYWORD, default=value, annotation=annotations.get(key, Numbers)
        )
        for key, value in defaults.items()
    ]

    def function(*args: Any, **keywords: Any) -> object:
        arguments: dict[str, Any] = defaults | dict(zip(defaults, args)) | keywords
        if kind.compute is None:
            return draw(name[1:], arguments["n"], arguments)
        return _evaluate(name, kind, distribution, arguments)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = _docstring(name, kind, distribution)
    function.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return public()(function)


def _functions(name: str) -> tuple[DistributionFunction, DistributionFunction, DistributionFunction, DrawFunction]:
    return _function(f"d{name}"), _function(f"p{name}"), _function(f"q{name}"), _function(f"r{name}")


dnorm, pnorm, qnorm, rnorm = _functions("norm")
dt, pt, qt, rt = _functions("t")
dchisq, pchisq, qchisq, rchisq = _functions("chisq")
df, pf, qf, rf = _functions("f")
dbinom, pbinom, qbinom, rbinom = _functions("binom")
dpois, ppois, qpois, rpois = _functions("pois")
dnbinom, pnbinom, qnbinom, rnbinom = _functions("nbinom")
dexp, pexp, qexp, rexp = _functions("exp")
dgamma, pgamma, qgamma, rgamma = _functions("gamma")
dbeta, pbeta, qbeta, rbeta = _functions("beta")
dunif, punif, qunif, runif = _functions("unif")
dlnorm, plnorm, qlnorm, rlnorm = _functions("lnorm")
dlogis, plogis, qlogis, rlogis = _functions("logis")
