"""The table of distributions: R's parameters for each, and SciPy's distribution behind them."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from glmpy.arrays import Floats
from glmpy.classical import draws
from glmpy.errors import GlmpyError

REQUIRED = inspect.Parameter.empty


class Law:
    """One of SciPy's distributions with its parameters. SciPy's own freezing takes a millisecond."""

    def __init__(self, name: str, *shapes: ArrayLike, **placement: ArrayLike) -> None:
        from scipy import stats  # here, since it takes longer to import than all of glmpy

        self.family = getattr(stats, name)
        self.shapes = shapes
        self.placement = placement
        self.is_discrete = isinstance(self.family, stats.rv_discrete)

    def __call__(self, method: str, x: Floats) -> Floats:
        """Apply one of SciPy's methods, such as ``cdf``."""
        return getattr(self.family, method)(x, *self.shapes, **self.placement)

    def draw(self, n: int, generator: np.random.Generator) -> np.ndarray:
        """Draws by NumPy's methods."""
        return self.family.rvs(*self.shapes, **self.placement, size=n, random_state=generator)


class _Binomial(Law):
    def draw(self, n: int, generator: np.random.Generator) -> np.ndarray:
        size, prob = map(np.asarray, self.shapes)
        return generator.binomial(size.astype(np.int64), prob, n)


class _WithLimit(Law):
    """A distribution that becomes another where a parameter is infinite, which SciPy does not allow."""

    def __init__(self, finite: Law, is_infinite: ArrayLike, limit: Law) -> None:
        self.finite = finite
        self.is_infinite = is_infinite
        self.limit = limit
        self.is_discrete = finite.is_discrete

    def __call__(self, method: str, x: Floats) -> Floats:
        return np.where(self.is_infinite, self.limit(method, x), self.finite(method, x))


class _CentralF(Law):
    """SciPy's older quantiles of F lose the upper tail."""

    def __call__(self, method: str, x: Floats) -> Floats:
        if method not in ("ppf", "isf"):
            return super().__call__(method, x)
        df1, df2 = map(np.asarray, self.shapes)
        own, other = (special.betaincinv, special.betainccinv)[:: 1 if method == "ppf" else -1]
        return df2 * own(df1 / 2, df2 / 2, x) / (df1 * other(df2 / 2, df1 / 2, x))


def _spread(scale: Floats) -> Floats:
    return np.where(scale == 0, np.finfo(float).tiny, scale)  # R takes a scale of zero for a point mass


def _is_central(ncp: Floats | None) -> bool:
    return ncp is None or not np.any(ncp)


def _t(df: Floats, ncp: Floats | None) -> Law:
    return Law("t", df) if ncp is None or _is_central(ncp) else Law("nct", df, ncp)


def _chi_squared(df: Floats, ncp: Floats) -> Law:
    return Law("chi2", df) if _is_central(ncp) else Law("ncx2", df, ncp)


def _f(df1: Floats, df2: Floats, ncp: Floats | None) -> Law:
    if ncp is not None and not _is_central(ncp):
        return Law("ncx2", df1, ncp, scale=1 / df1) if np.isinf(df2).all() else Law("ncf", df1, df2, ncp)
    law: Law = _CentralF("f", df1, df2)
    if np.isinf(df1).any():
        law = _WithLimit(law, np.isinf(df1), Law("invgamma", df2 / 2, scale=df2 / 2))
    if np.isinf(df2).any():
        law = _WithLimit(law, np.isinf(df2), Law("chi2", df1, scale=1 / df1))
    return law


def _negative_binomial(size: Floats, prob: Floats | None, mu: Floats | None) -> Law:
    if prob is not None and mu is None:
        return Law("nbinom", size, prob)
    if mu is None or prob is not None:
        raise GlmpyError("Give either prob or mu.")
    law = Law("nbinom", size, size / (size + mu))
    return _WithLimit(law, np.isinf(size), Law("poisson", mu)) if np.isinf(size).any() else law


def _gamma(shape: Floats, rate: Floats | None, scale: Floats | None) -> Law:
    if rate is not None and scale is not None:
        raise GlmpyError("Give either rate or scale.")
    if rate is not None:
        scale = 1 / rate
    return Law("gamma", shape, scale=1.0 if scale is None else scale)


def _beta(shape1: Floats, shape2: Floats, ncp: Floats) -> Law:
    if not _is_central(ncp):
        raise GlmpyError("The beta distribution does not take an ncp other than 0. Use the noncentral F.")
    return Law("beta", shape1, shape2)


@dataclass(frozen=True)
class Distribution:
    """A row of the table."""

    title: str
    parameters: Mapping[str, object]  # R's names and defaults, in R's order
    law: Callable[..., Law]
    example: str  # the parameters of the docstrings' examples
    results: tuple[float, float, float]  # what those examples give for d, p and q
    from_stream: Callable[..., np.ndarray | None] | None = None  # R's own draws; it gives None beyond its reach
    stream: str = ""  # where those are R's


# For `simulate` alone: R has it only in packages.
INVERSE_GAUSSIAN = Distribution(
    "inverse Gaussian",
    {"mean": 1, "shape": 1},
    lambda mean, shape: Law("invgauss", mean / shape, scale=shape),
    "",
    (0, 0, 0),
)
_ALWAYS = "Under the same `set_seed`, they are those of R."
DISTRIBUTIONS = {
    "norm": Distribution(
        "normal",
        {"mean": 0, "sd": 1},
        lambda mean, sd: Law("norm", loc=mean, scale=_spread(sd)),
        "0, 2",
        (0.176, 0.6915, 2.5631),
        draws.normal,
        _ALWAYS,
    ),
    "t": Distribution("Student's t", {"df": REQUIRED, "ncp": None}, _t, "10", (0.2304, 0.8296, 1.3722)),
    "chisq": Distribution("chi-squared", {"df": REQUIRED, "ncp": 0}, _chi_squared, "3", (0.242, 0.1987, 6.2514)),
    "f": Distribution("F", {"df1": REQUIRED, "df2": REQUIRED, "ncp": None}, _f, "2, 10", (0.3349, 0.5981, 2.9245)),
    "binom": Distribution(
        "binomial",
        {"size": REQUIRED, "prob": REQUIRED},
        lambda size, prob: _Binomial("binom", size, prob),
        "10, 0.3",
        (0.1211, 0.1493, 5.0),
        draws.binomial,
        "They are those of R where ``size * min(prob, 1 - prob)`` is below 30.",
    ),
    "pois": Distribution(
        "Poisson",
        {"lambda_": REQUIRED},
        lambda lambda_: Law("poisson", lambda_),
        "4",
        (0.0733, 0.0916, 7.0),
        draws.poisson,
        "They are those of R for means below 10.",
    ),
    "nbinom": Distribution(
        "negative binomial",
        {"size": REQUIRED, "prob": None, "mu": None},
        _negative_binomial,
        "2, 0.4",
        (0.192, 0.352, 7.0),
    ),
    "exp": Distribution(
        "exponential",
        {"rate": 1},
        lambda rate: Law("expon", scale=1 / rate),
        "2",
        (0.2707, 0.8647, 1.1513),
        draws.exponential,
        _ALWAYS,
    ),
    "gamma": Distribution(
        "gamma", {"shape": REQUIRED, "rate": None, "scale": None}, _gamma, "3, 2", (0.5413, 0.3233, 2.6612)
    ),
    "beta": Distribution("beta", {"shape1": REQUIRED, "shape2": REQUIRED, "ncp": 0}, _beta, "3, 1", (3.0, 1.0, 0.9655)),
    "unif": Distribution(
        "uniform",
        {"min": 0, "max": 1},
        lambda min, max: Law("uniform", loc=min, scale=_spread(max - min)),
        "0, 4",
        (0.25, 0.25, 3.6),
        draws.uniform,
        _ALWAYS,
    ),
    "lnorm": Distribution(
        "log-normal",
        {"meanlog": 0, "sdlog": 1},
        lambda meanlog, sdlog: Law("lognorm", _spread(sdlog), scale=np.exp(meanlog)),
        "1, 2",
        (0.176, 0.3085, 35.2725),
        lambda meanlog, sdlog: np.exp(draws.normal(meanlog, sdlog)),
        _ALWAYS,
    ),
    "logis": Distribution(
        "logistic",
        {"location": 0, "scale": 1},
        lambda location, scale: Law("logistic", loc=location, scale=scale),
        "0, 1",
        (0.1966, 0.7311, 2.1972),
        draws.logistic,
        _ALWAYS,
    ),
}
