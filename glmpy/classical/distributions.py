"""R's distribution functions, made from one table of distributions on ``scipy.stats``."""

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol, overload

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from glmpy.arguments import Numbers
from glmpy.arrays import Floats
from glmpy.errors import GlmpyError, warn
from glmpy.public import public

REQUIRED = inspect.Parameter.empty
LEAST_LOG = math.log(np.finfo(float).tiny)  # below this, a probability underflows


class Law:
    """One of SciPy's distributions with its parameters. SciPy's own freezing takes a millisecond."""

    def __init__(self, name: str, *shapes: ArrayLike, **placement: ArrayLike) -> None:
        from scipy import stats  # here, since it takes longer to import than all of glmpy

        self.family, self.shapes, self.placement = getattr(stats, name), shapes, placement

    def __call__(self, method: str, x: Floats) -> Floats:
        """Apply one of SciPy's methods, such as ``cdf``."""
        return getattr(self.family, method)(x, *self.shapes, **self.placement)


class _CentralF(Law):
    """SciPy's F lacks infinite degrees of freedom, and its older quantiles lose the upper tail."""

    def __call__(self, method: str, x: Floats) -> Floats:
        df1, df2 = map(np.asarray, self.shapes)
        if method in ("ppf", "isf"):
            own, other = (special.betaincinv, special.betainccinv)[:: 1 if method == "ppf" else -1]
            finite = df2 * own(df1 / 2, df2 / 2, x) / (df1 * other(df2 / 2, df1 / 2, x))
        else:
            finite = super().__call__(method, x)
        if np.isfinite(df1 + df2).all():
            return finite
        numerator, denominator = Law("chi2", df1, scale=1 / df1), Law("invgamma", df2 / 2, scale=df2 / 2)
        return np.where(np.isinf(df2), numerator(method, x), np.where(np.isinf(df1), denominator(method, x), finite))


def _spread(scale: Floats) -> Floats:
    return np.where(scale == 0, np.finfo(float).tiny, scale)  # R takes a scale of zero for a point mass


def _is_central(ncp: Floats | None) -> bool:
    return ncp is None or not np.any(ncp)


def _t(df: Floats, ncp: Floats | None) -> Law:
    return Law("t", df) if ncp is None or _is_central(ncp) else Law("nct", df, ncp)


def _chi_squared(df: Floats, ncp: Floats) -> Law:
    return Law("chi2", df) if _is_central(ncp) else Law("ncx2", df, ncp)


def _f(df1: Floats, df2: Floats, ncp: Floats | None) -> Law:
    if ncp is None or _is_central(ncp):
        return _CentralF("f", df1, df2)
    return Law("ncx2", df1, ncp, scale=1 / df1) if np.isinf(df2).all() else Law("ncf", df1, df2, ncp)


@dataclass(frozen=True)
class Distribution:
    """A row of the table."""

    title: str
    parameters: Mapping[str, object]  # R's names and defaults, in R's order
    law: Callable[..., Law]
    example: str  # the parameters of the docstrings' examples
    results: Mapping[str, str]  # what those examples give


DISTRIBUTIONS = {
    "norm": Distribution(
        "normal",
        {"mean": 0, "sd": 1},
        lambda mean, sd: Law("norm", loc=mean, scale=_spread(sd)),
        "0, 2",
        {"p": "0.6915", "q": "2.5631"},
    ),
    "t": Distribution("Student's t", {"df": REQUIRED, "ncp": None}, _t, "10", {"p": "0.8296", "q": "1.3722"}),
    "chisq": Distribution("chi-squared", {"df": REQUIRED, "ncp": 0}, _chi_squared, "3", {"p": "0.1987", "q": "6.2514"}),
    "f": Distribution(
        "F", {"df1": REQUIRED, "df2": REQUIRED, "ncp": None}, _f, "2, 10", {"p": "0.5981", "q": "2.9245"}
    ),
    "logis": Distribution(
        "logistic",
        {"location": 0, "scale": 1},
        lambda location, scale: Law("logistic", loc=location, scale=scale),
        "0, 1",
        {"p": "0.7311", "q": "2.1972"},
    ),
}


def _probability(law: Law, q: Floats, lower_tail: bool, log_p: bool) -> Floats:
    return law(("log" if log_p else "") + ("cdf" if lower_tail else "sf"), q)


def _quantile(law: Law, p: Floats, lower_tail: bool, log_p: bool) -> Floats:
    own, other = ("ppf", "isf") if lower_tail else ("isf", "ppf")
    if not log_p:
        return law(own, p)
    if ((p < LEAST_LOG) & np.isfinite(p)).any():
        raise GlmpyError(f"With log_p, p must be above {LEAST_LOG:.0f}, below which a probability underflows.")
    return np.where(p < math.log(0.5), law(own, np.exp(p)), law(other, -np.expm1(p)))


@dataclass(frozen=True)
class _Kind:
    """What the first letter of a function's name asks for."""

    title: str
    first: str
    flags: Mapping[str, bool]
    compute: Callable[..., Floats]
    example: str


_TAILS = {"lower_tail": True, "log_p": False}
_KINDS = {
    "p": _Kind("distribution function", "q", _TAILS, _probability, "1"),
    "q": _Kind("quantile function", "p", _TAILS, _quantile, "0.9"),
}
_FLAG_HELP = {"lower_tail": "False for the probability above.", "log_p": "True for probabilities as logarithms."}


class DistributionFunction(Protocol):
    """One number gives a number, and several give an array. A Series keeps its labels."""

    @overload
    def __call__(self, x: float, /, *parameters: float, **named: float) -> float: ...
    @overload
    def __call__(self, x: ArrayLike, /, *parameters: ArrayLike, **named: ArrayLike) -> Floats: ...


def _docstring(name: str, kind: _Kind, distribution: Distribution) -> str:
    flags = "".join(f"{flag} : bool\n    {_FLAG_HELP[flag]}\n" for flag in kind.flags)
    return (
        f"The {kind.title} of the {distribution.title} distribution, with R's arguments.\n\n"
        f"Parameters\n----------\n{', '.join([kind.first, *distribution.parameters])} : float or array\n{flags}\n"
        f"Examples\n--------\n>>> round({name}({kind.example}, {distribution.example}), 4)\n"
        f"{distribution.results[name[0]]}\n"
    )


def _evaluate(name: str, kind: _Kind, distribution: Distribution, arguments: dict[str, Any]) -> object:
    first = arguments[kind.first]
    x = np.asarray(first, dtype=float)
    given = {key: arguments[key] for key in distribution.parameters}
    parameters = {key: None if value is None else np.asarray(value, dtype=float) for key, value in given.items()}
    try:
        inputs = np.broadcast_arrays(x, *(value for value in parameters.values() if value is not None))
    except ValueError:
        raise GlmpyError(f"{name}'s arguments have different lengths. Only single values are recycled.") from None
    with np.errstate(all="ignore"):
        result = kind.compute(distribution.law(**parameters), x, *(arguments[flag] for flag in kind.flags))
    if (np.isnan(result) & ~np.isnan(inputs).any(axis=0)).any():
        warn(f"NaNs produced in {name}: an argument is outside its range.")
    if isinstance(first, pd.Series | pd.DataFrame) and first.shape == np.shape(result):
        return type(first)(result, *first.axes)
    return float(result) if np.ndim(result) == 0 else result


def _function(name: str) -> DistributionFunction:
    """The public function of this name, with R's signature."""
    kind, distribution = _KINDS[name[0]], DISTRIBUTIONS[name[1:]]
    defaults = {kind.first: REQUIRED, **distribution.parameters, **kind.flags}
    signature = inspect.Signature(
        [
            inspect.Parameter(
                key,
                inspect.Parameter.POSITIONAL_OR_KEYWORD,
                default=default,
                annotation=bool if key in kind.flags else Numbers,
            )
            for key, default in defaults.items()
        ]
    )

    def function(*args: object, **keywords: object) -> object:
        return _evaluate(name, kind, distribution, defaults | dict(zip(defaults, args)) | keywords)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = _docstring(name, kind, distribution)
    function.__signature__ = signature  # type: ignore[attr-defined]
    checked: Any = public()(function)
    return checked


pnorm, qnorm = map(_function, ["pnorm", "qnorm"])
pt, qt = map(_function, ["pt", "qt"])
pchisq, qchisq = map(_function, ["pchisq", "qchisq"])
pf, qf = map(_function, ["pf", "qf"])
plogis, qlogis = map(_function, ["plogis", "qlogis"])
