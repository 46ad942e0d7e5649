"""P-values for several tests at once."""

import math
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
WIDEST_RANGE = 40.0  # of normal numbers: the chance of a wider one is below 1e-170
NODES = 400  # of each trapezoidal rule, which for these smooth integrands gives about ten digits
TAIL = 40  # in the logarithm: where an integrand has fallen so far, the rule stops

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
    order = known[np.argsort(values[known], kind="stable")]
    values[order] = np.minimum(_adjusted(values[order], method, n or len(known)), 1)
    adjusted = values.reshape(np.shape(p))
    return type(p)(adjusted, *p.axes) if isinstance(p, pd.Series | pd.DataFrame) else adjusted


@lru_cache(maxsize=32)
def _log_range_tail(means: int) -> Any:
    """The log of the chance that the range of some standard normal numbers exceeds a width, as a spline."""
    from scipy.interpolate import make_interp_spline  # here, since it is slow to import

    widths = WIDEST_RANGE * np.linspace(0, 1, NODES) ** 1.5  # closer where the curve bends
    largest, step = np.linspace(-9, 9 + WIDEST_RANGE / 2, NODES, retstep=True)
    below, out_of_reach = special.log_ndtr(largest), special.log_ndtr(largest - widths[:, None])
    with np.errstate(divide="ignore"):
        some_other_out = -np.expm1((means - 1) * np.log1p(-np.exp(out_of_reach - below)))
    density = means * np.exp((means - 1) * below - largest**2 / 2) / math.sqrt(2 * math.pi)
    return make_interp_spline(widths, np.log(step * some_other_out @ density), k=5)


def tukey_p(q: Floats, means: int, df: float) -> Floats:
    """The upper tail of the studentised range. SciPy's takes a hundred times as long as R's."""
    log_tail = _log_range_tail(means)

    def of_range(widths: Floats) -> Floats:
        return np.where(widths > WIDEST_RANGE, 0, np.exp(log_tail(np.minimum(widths, WIDEST_RANGE))))

    if math.isinf(df):
        return np.minimum(of_range(q), 1)
    reach = math.sqrt(TAIL / df)
    log_sd = np.linspace(-reach - TAIL / df, math.log1p(1.5 * reach), NODES)
    weights = special.softmax(df * (log_sd - np.exp(2 * log_sd) / 2))
    pieces = np.array_split(q, 1 + len(q) // 1000)
    return np.minimum(np.concatenate([of_range(np.outer(own, np.exp(log_sd))) @ weights for own in pieces]), 1)


def tukey_quantile(level: float, means: int, df: float) -> float:
    """The studentised range that is not exceeded with some probability."""
    from scipy.optimize import brentq  # here, since it is slow to import

    return float(brentq(lambda q: tukey_p(np.array([q]), means, df)[0] - (1 - level), 0, 1e12, maxiter=300))
