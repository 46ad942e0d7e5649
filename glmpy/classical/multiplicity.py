"""P-values for several tests at once."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from scipy import special

from glmpy.arguments import Count, Numbers
from glmpy.arrays import Floats
from glmpy.errors import GlmpyError
from glmpy.public import public

MOST_HOMMEL = 50_000  # tests, since its time grows with their square
LARGEST = 34.0  # of a statistic in normal numbers: the chance of a larger one is below 1e-120
NODES = 400  # of each trapezoidal rule, which for these smooth integrands gives about ten digits
TAIL = 40  # in the logarithm: where an integrand has fallen so far, the rule stops
STATISTICS_AT_ONCE = 1000  # each with a value at every node
LOG_REACH = 40  # in the logarithm of a statistic: beyond any quantile that a double can ask for

Adjustment: TypeAlias = Literal["holm", "hochberg", "hommel", "bonferroni", "BH", "BY", "fdr", "none"]


def _from_the_top(values: Floats) -> Floats:
    return np.minimum.accumulate(values[::-1])[::-1]


def _hommel(ordered: Floats, n: int) -> Floats:
    """Wright (1992): the largest of Simes' p-values among the sets of each size that hold a hypothesis."""
    if n > MOST_HOMMEL:
        raise GlmpyError(f'Hommel\'s method takes up to {MOST_HOMMEL:,} tests. Use "hochberg".')
    p = np.append(ordered, np.ones(n - len(ordered)))
    adjusted = p.copy()
    for size in range(2, n + 1):
        simes_of_largest = (size * p[-size:] / np.arange(1, size + 1)).min()
        adjusted = np.maximum(adjusted, np.minimum(size * p, simes_of_largest))
    return adjusted[: len(ordered)]


def _adjusted(ordered: Floats, method: str, n: int) -> Floats:
    ranks = np.arange(1, len(ordered) + 1)
    if method == "holm":
        return np.maximum.accumulate((n + 1.0 - ranks) * ordered)
    if method == "hochberg":
        return _from_the_top((n + 1.0 - ranks) * ordered)
    if method in ("BH", "fdr", "BY"):
        dependence = special.digamma(n + 1.0) + np.euler_gamma if method == "BY" else 1.0  # 1 + 1/2 + ... + 1/n
        return _from_the_top(dependence * n / ranks * ordered)
    if method == "hommel":
        return _hommel(ordered, n)
    return ordered * (float(n) if method == "bonferroni" else 1.0)


@public()
def p_adjust(p: Numbers, method: Adjustment = "holm", n: Count | None = None) -> Any:
    """Adjust p-values for their number.

    Parameters
    ----------
    p : array or Series
        Missing values stay missing, and do not count.
    method : {"holm", "hochberg", "hommel", "bonferroni", "BH", "BY", "fdr", "none"}
    n : int, optional
        The number of tests, if ``p`` holds only some.

    Returns
    -------
    array or Series

    Examples
    --------
    >>> p_adjust([0.01, 0.04, 0.03]).round(2).tolist()
    [0.03, 0.06, 0.06]
    """
    values = np.array(p, dtype=float).ravel()
    known = np.flatnonzero(~np.isnan(values))
    if ((values < 0) | (values > 1)).any() or (n or len(known)) < len(known):
        raise GlmpyError("p must lie between 0 and 1, and n must be at least the number of its values.")
    order = known[np.argsort(values[known])]
    values[order] = np.minimum(_adjusted(values[order], method, n or len(known)), 1)
    adjusted = values.reshape(np.shape(p))
    return type(p)(adjusted, *p.axes) if isinstance(p, pd.Series | pd.DataFrame) else adjusted


def _range_tail(means: int, widths: Floats, z: Floats) -> Floats:
    """The density of the largest of some normal numbers, times the chance that another is over a width below it."""
    below = special.log_ndtr(z)
    out_of_reach = special.log_ndtr(z - widths)
    some_other_out = -np.expm1((means - 1) * np.log1p(-np.exp(out_of_reach - below)))
    return means * np.exp((means - 1) * below) * some_other_out


def _several_to_one_tail(count: int, sizes: Floats, z: Floats) -> Floats:
    """Given the control's error z, the chance that some standardised difference from it exceeds a size."""
    reach = math.sqrt(2) * sizes
    each_out = np.minimum(special.ndtr(z - reach) + special.ndtr(-z - reach), 1)
    return -np.expm1(count * np.log1p(-each_out))


Statistic: TypeAlias = Callable[[int, Floats, Floats], Floats]
RANGE: Statistic = _range_tail  # Tukey's
SEVERAL_TO_ONE: Statistic = _several_to_one_tail  # Dunnett's (1955), for groups of one size


@lru_cache(maxsize=32)
def _log_tail(statistic: Statistic, count: int) -> Any:
    """The log of a statistic's upper tail at a known variance, as a spline."""
    from scipy.interpolate import make_interp_spline  # here, since it is slow to import

    sizes = LARGEST * np.linspace(0, 1, NODES) ** 1.5  # closer where the curve bends
    z, step = np.linspace(-LARGEST, LARGEST, 2 * NODES, retstep=True)
    with np.errstate(divide="ignore"):
        tails = statistic(count, sizes[:, None], z) @ np.exp(-z * z / 2) * step / math.sqrt(2 * math.pi)
    return make_interp_spline(sizes, np.log(tails), k=5)


def studentised_p(statistic: Statistic, q: Floats, count: int, df: float) -> Floats:
    """The upper tail of a statistic over an estimated standard deviation. SciPy's take a hundred times as long."""
    log_tail = _log_tail(statistic, count)

    def at_known_variance(sizes: Floats) -> Floats:
        return np.where(sizes > LARGEST, 0, np.exp(log_tail(np.minimum(sizes, LARGEST))))

    if math.isinf(df):
        return np.minimum(at_known_variance(q), 1)
    reach = math.sqrt(TAIL / df)
    log_sd = np.linspace(-reach - TAIL / df, math.log1p(1.5 * reach), NODES)
    weights = special.softmax(df * (log_sd - np.exp(2 * log_sd) / 2))
    pieces = np.array_split(q, 1 + len(q) // STATISTICS_AT_ONCE)
    return np.minimum(np.concatenate([at_known_variance(np.outer(own, np.exp(log_sd))) @ weights for own in pieces]), 1)


@lru_cache(maxsize=256)
def studentised_quantile(statistic: Statistic, level: float, count: int, df: float) -> float:
    """The value that it stays below with some probability."""
    from scipy.optimize import brentq  # here, since it is slow to import

    def excess(log_q: float) -> float:
        return float(studentised_p(statistic, np.exp([log_q]), count, df)[0] - (1 - level))

    return math.exp(brentq(excess, -LOG_REACH, LOG_REACH))
