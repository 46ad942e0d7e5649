"""Tests of correlation."""

import math
from collections import Counter
from dataclasses import replace
from functools import cache
from typing import Literal

import numpy as np
from scipy import special

from glmpy.arguments import ColumnLike, Level, TableLike, Variables
from glmpy.arrays import Floats
from glmpy.classical.result import Alternative, TestResult, hypothesis, p_value_for, side_of
from glmpy.classical.samples import Column, complete_pairs, formula_frame
from glmpy.errors import GlmpyError, warn
from glmpy.public import public

# As in R.
EXACT_KENDALL = 50  # pairs, below which the p-value is exact unless that is declined
MOST_EXACT_KENDALL = 1000
ENUMERATED_SPEARMAN = 9  # pairs, up to which every permutation is counted
SERIES_SPEARMAN = 1290  # and below which an Edgeworth series stands in for that


def _t_of(r: float, n: int) -> float:
    return r * math.sqrt((n - 2) / (1 - r * r)) if abs(r) < 1 else math.copysign(math.inf, r)


def _pearson(x: Floats, y: Floats, side: str, level: float) -> TestResult:
    n = len(x)
    r = float(np.corrcoef(x, y)[0, 1])
    t = _t_of(r, n)
    limits = None
    if n > 3:  # Fisher's z
        reach = special.ndtri((1 + level) / 2 if side == "two.sided" else level) / math.sqrt(n - 3)
        with np.errstate(divide="ignore"):
            low, high = np.tanh(np.arctanh(r) + np.array([-reach, reach])).tolist()
        limits = (-1.0 if side == "less" else low, 1.0 if side == "greater" else high)
    p = p_value_for(side, special.stdtr(n - 2, t), special.stdtr(n - 2, -t))
    result = TestResult("Pearson's product-moment correlation", "", p, {"t": t}, {"df": n - 2}, {"cor": r})
    return replace(result, hypothesis=hypothesis("correlation", side, 0), conf_int=limits, conf_level=level)


def _tie_sizes(values: Floats) -> Floats:
    return np.unique(values, return_counts=True)[1].astype(float)


def _can_be_exact(x: Floats, y: Floats) -> bool:
    has_ties = min(len(np.unique(x)), len(np.unique(y))) < len(x)
    if has_ties:
        warn("There are ties, so the p-value is not exact. Pass exact=False to say that you know.")
    return not has_ties


def _concordant_pairs(n: int) -> Floats:
    """The distribution of their number: each further value adds from none to all of those before it."""
    chances = np.ones(1)
    for count in range(2, n + 1):
        chances = np.convolve(chances, np.full(count, 1 / count))
    return chances


def _kendall(x: Floats, y: Floats, side: str, exact: bool | None, continuity: bool) -> TestResult:
    from scipy import stats  # here, since it is slow to import

    n = len(x)
    tau = float(stats.kendalltau(x, y, method="asymptotic").statistic)
    pairs = n * (n - 1) / 2
    if (n < EXACT_KENDALL if exact is None else exact) and _can_be_exact(x, y):
        if n > MOST_EXACT_KENDALL:
            raise GlmpyError(f"An exact test takes up to {MOST_EXACT_KENDALL:,} pairs. Pass exact=False.")
        concordant = round((tau + 1) * pairs / 2)
        chances = _concordant_pairs(n)
        statistic = {"T": float(concordant)}
        tails = (chances[: concordant + 1].sum(), chances[concordant:].sum())
    else:  # Kendall (1970), with its correction for ties
        t, u = _tie_sizes(x), _tie_sizes(y)
        tied_x, tied_y = t @ (t - 1), u @ (u - 1)
        score = tau * math.sqrt((pairs - tied_x / 2) * (pairs - tied_y / 2))
        variance = (n * (n - 1) * (2 * n + 5) - (t * (t - 1)) @ (2 * t + 5) - (u * (u - 1)) @ (2 * u + 5)) / 18
        triples_x = (t * (t - 1)) @ (t - 2)
        triples_y = (u * (u - 1)) @ (u - 2)
        variance += tied_x * tied_y / (4 * pairs) + triples_x * triples_y / (18 * pairs * (n - 2))
        z = float((score - continuity * np.sign(score)) / math.sqrt(variance))
        statistic = {"z": z}
        tails = (special.ndtr(z), special.ndtr(-z))
    result = TestResult("Kendall's rank correlation tau", "", p_value_for(side, *tails), statistic, {}, {"tau": tau})
    return replace(result, hypothesis=hypothesis("tau", side, 0))


@cache
def _squared_rank_differences(n: int) -> Counter[int]:
    """How many permutations give each sum, built up one position at a time over the sets of ranks used."""
    layer = {0: Counter({0: 1})}
    for position in range(n):
        following: dict[int, Counter[int]] = {}
        for used, sums in layer.items():
            for rank in (rank for rank in range(n) if not used >> rank & 1):
                added = {total + (rank - position) ** 2: count for total, count in sums.items()}
                following.setdefault(used | 1 << rank, Counter()).update(added)
        layer = following
    return layer[2**n - 1]


def _spearman_at_least(total: float, n: int) -> float:
    """The chance of so large a sum of squared rank differences: Best and Roberts (1975)."""
    if n <= ENUMERATED_SPEARMAN:
        return sum(count for own, count in _squared_rank_differences(n).items() if own >= total) / math.factorial(n)
    b = 1 / n
    x = (6 * (total - 1) * b / (n * n - 1) - 1) * math.sqrt(n - 1)
    by_powers_of_x_squared = [
        0.2274 + b * (0.2531 + 0.1745 * b),
        -0.0758 + b * (0.1033 + 0.3932 * b),
        -b * (0.0879 + 0.0151 * b),
        b * (0.0072 - 0.0831 * b),
        0.0131 * b * b,
        -0.00046 * b * b,
    ]
    correction = x * b * np.polynomial.polynomial.polyval(x * x, by_powers_of_x_squared) * math.exp(-x * x / 2)
    return float(np.clip(special.ndtr(-x) + correction, 0, 1))


def _spearman(x: Floats, y: Floats, side: str, exact: bool | None, continuity: bool) -> TestResult:
    from scipy import stats  # here, since it is slow to import

    n = len(x)
    rho = float(np.corrcoef(stats.rankdata(x), stats.rankdata(y))[0, 1])
    mean = (n**3 - n) / 6
    total = mean * (1 - rho)
    if exact is not False and _can_be_exact(x, y) and n < SERIES_SPEARMAN:
        tails = _spearman_at_least(round(total), n), _spearman_at_least(round(2 * mean - total), n)
    else:
        t = _t_of(1 - total / (mean + continuity), n)
        tails = special.stdtr(n - 2, t), special.stdtr(n - 2, -t)
    result = TestResult(
        "Spearman's rank correlation rho", "", p_value_for(side, *tails), {"S": total}, {}, {"rho": rho}
    )
    return replace(result, hypothesis=hypothesis("rho", side, 0))


@public()
def cor_test(
    x: str | ColumnLike,
    y: ColumnLike | TableLike | None = None,
    alternative: Alternative = "two.sided",
    method: Literal["pearson", "kendall", "spearman"] = "pearson",
    exact: bool | None = None,
    conf_level: Level = 0.95,
    continuity: bool = False,
    *,
    data: TableLike | None = None,
    subset: str | ColumnLike | None = None,
    env: Variables | None = None,
) -> TestResult:
    """Test the correlation of two columns, in their complete pairs.

    Parameters
    ----------
    x, y
        Two columns; or a formula such as ``"~ a + b"``, and its table.
    alternative, conf_level, data, subset, env
        As for `t_test`. Only Pearson's correlation has an interval.
    method : {"pearson", "kendall", "spearman"}
    exact : bool, optional
        For ranks without ties. By default, as in R, true for Spearman's and for under 50 pairs of Kendall's.
    continuity : bool
        Correct a rank test that is not exact.

    Returns
    -------
    TestResult

    Examples
    --------
    >>> round(cor_test("~ mpg + wt", dataset("mtcars")).estimate, 4)
    -0.8677
    """
    found = formula_frame("cor_test", x, y, data, subset, env)
    if found is None and y is not None:
        columns = [Column.of(x, "x"), Column.of(y, "y", beside=x)]
    elif found is not None and found.terms.response is None and list(map(len, found.terms.terms)) == [1, 1]:
        columns = [Column.of_value(name, found.frame.used(name)) for name in found.terms.labels]
    else:
        raise GlmpyError('cor_test needs two columns, or a formula such as "~ a + b".')
    data_name = f"{columns[0].name} and {columns[1].name}"
    side = side_of(alternative)
    first, second = complete_pairs(*columns)
    if len(first) < 3 or not (np.ptp(first) and np.ptp(second)):
        raise GlmpyError(f"cor_test needs three complete pairs of {data_name}, and neither may be constant.")
    if method == "pearson":
        result = _pearson(first, second, side, conf_level)
    else:
        result = (_kendall if method == "kendall" else _spearman)(first, second, side, exact, continuity)
    return replace(result, data_name=data_name, alternative=side)
