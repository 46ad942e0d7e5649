"""Tests on tables of counts."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from glmpy.arguments import ColumnLike, Level, Numbers, Positive
from glmpy.arrays import Floats, Positions
from glmpy.classical.counts import Counts
from glmpy.classical.odds_ratio import SAME_CHANCE, FirstCell
from glmpy.classical.result import Alternative, TestResult, hypothesis, name_of_argument, side_of
from glmpy.classical.tables import cross_tabulate
from glmpy.errors import GlmpyError, warn
from glmpy.formula.columns import as_value
from glmpy.formula.functions.factors import plain_factor
from glmpy.formula.tables import in_order_of
from glmpy.formula.values import missing, size, take
from glmpy.public import public

LEAST_EXPECTED = 5  # Cochran's rule for the chi-squared approximation
SUM_TO_ONE = 1.5e-8
MOST_PARTIAL_TABLES = 2 * 10**7  # that Fisher's test goes through, which takes some seconds
STEP_COST, COLUMN_COST = 200, 20  # in such tables: the fixed cost of filling one row, and of extending by one column


def _counts(x: Any, y: Any) -> tuple[Counts, str]:
    """A table, or that of two columns; and what to call it."""
    if y is None:
        counts = Counts.of(x, "x")
        are_counts = (np.isfinite(counts.values) & (counts.values >= 0)).all()
        if counts.values.ndim > 2 or not are_counts or not counts.values.any():
            raise GlmpyError(
                "x must be a table of one or two ways, with counts that are not negative, missing or all 0."
            )
        return counts, name_of_argument(x, "x")
    names = [name_of_argument(x, "x"), name_of_argument(y, "y")]
    columns = as_value(x), as_value(in_order_of(y, x.index if isinstance(x, pd.Series) else None))
    if size(columns[0]) != size(columns[1]):
        raise GlmpyError("x and y must have the same length.")
    complete = np.flatnonzero(~(missing(columns[0]) | missing(columns[1])))
    factors = [plain_factor(take(column, complete), drop=True) for column in columns]
    if min(len(factor.levels) for factor in factors) < 2:
        raise GlmpyError("x and y must each have at least two levels.")
    ways = [(factor.codes, factor.spelt_as_given()) for factor in factors]
    return cross_tabulate(ways, names, None), " and ".join(names)


def _given_shares(p: Numbers | None, cells: int, rescale: bool) -> Floats:
    shares = np.full(cells, 1 / cells) if p is None else np.ravel(p).astype(float)
    if cells < 2 or len(shares) != cells or not ((shares > 0) & np.isfinite(shares)).all():
        raise GlmpyError(f"The test needs at least two counts, and a positive p for each of the {cells}.")
    if not rescale and abs(shares.sum() - 1) > SUM_TO_ONE:
        raise GlmpyError(f"p sums to {shares.sum():g}, not 1. Pass rescale_p=True if you mean it.")
    return shares / shares.sum()


@public()
def chisq_test(
    x: ColumnLike, y: ColumnLike | None = None, correct: bool = True, p: Numbers | None = None, rescale_p: bool = False
) -> TestResult:
    """Pearson's test of independence in a two-way table, or of given shares in a list of counts.

    Parameters
    ----------
    x, y
        A table of counts, or two columns to tabulate.
    correct : bool
        Use Yates' correction in a 2 x 2 table.
    p : array, optional
        The shares to test a list of counts against; by default equal ones.
    rescale_p : bool
        Make ``p`` sum to 1.

    Returns
    -------
    TestResult
        With ``observed``, ``expected``, ``residuals`` and ``stdres`` too.

    Examples
    --------
    >>> round(chisq_test(xtabs("~ am + vs", dataset("mtcars"))).p_value, 4)
    0.5555
    """
    counts, data_name = _counts(x, y)
    observed = counts.values
    total = observed.sum()
    correction = 0.0
    if np.squeeze(observed).ndim < 2:
        method = "Chi-squared test for given probabilities"
        df = observed.size - 1
        shares = _given_shares(p, observed.size, rescale_p).reshape(observed.shape)
        expected = total * shares
        unexplained = 1 - shares
    else:
        rows = observed.sum(axis=1, keepdims=True) / total
        columns = observed.sum(axis=0, keepdims=True) / total
        if p is not None or not (rows.all() and columns.all()):
            raise GlmpyError("A test of independence takes no p, and no row or column of only zeros. Leave that out.")
        method = "Pearson's Chi-squared test"
        df = (rows.size - 1) * (columns.size - 1)
        expected = total * rows * columns
        unexplained = (1 - rows) * (1 - columns)
        if correct and df == 1:
            correction = min(0.5, np.abs(observed - expected).min())
            if correction:
                method += " with Yates' continuity correction"
    if expected.min() < LEAST_EXPECTED:
        warn(f"An expected count is below {LEAST_EXPECTED}, so the approximation may be poor. See fisher_test.")
    statistic = float(((np.abs(observed - expected) - correction) ** 2 / expected).sum())
    residuals = (observed - expected) / np.sqrt(expected)
    tables = {
        "observed": observed,
        "expected": expected,
        "residuals": residuals,
        "stdres": residuals / np.sqrt(unexplained),
    }
    own = {name: counts.like(values) for name, values in tables.items()}
    p_value = float(special.chdtrc(df, statistic))
    return TestResult(method, data_name, p_value, {"X-squared": statistic}, {"df": df}, own=own)


class _Enumeration:
    """The tables with given margins, column by column, as in Mehta and Patel's (1983) network.

    A table's chance is proportional to the exponential of its weight: minus the sum of its cells' log factorials.
    """

    def __init__(self) -> None:
        self.work = 0

    def spend(self, amount: int) -> None:
        self.work += amount
        if self.work > MOST_PARTIAL_TABLES:
            raise GlmpyError("The table is too large for an exact test. Use chisq_test, or merge some levels.")

    def columns(self, room: Positions, total: int) -> Positions:
        """Every column with some total that fits in what the rows have left."""
        columns = np.zeros((1, 0), dtype=np.int64)
        for i, most in enumerate(room):
            left = total - columns.sum(axis=1)
            low = np.maximum(left - room[i + 1 :].sum(), 0)
            high = np.minimum(left, most)
            choices = high - low + 1
            self.spend(int(choices.sum()) + STEP_COST)
            within = np.arange(choices.sum()) - np.repeat(np.cumsum(choices) - choices, choices)
            columns = np.column_stack([np.repeat(columns, choices, axis=0), np.repeat(low, choices) + within])
        return columns

    def extended(self, paths: dict[tuple[int, ...], Floats], total: int) -> dict[tuple[int, ...], Floats]:
        """After one more column. A path holds distinct weights and their counts, by what the rows have left."""
        parts = defaultdict(list)
        for room, (weights, counts) in paths.items():
            columns = self.columns(np.array(room), total)
            self.spend(len(columns) * (len(weights) + COLUMN_COST))
            for rest, added in zip(np.sort(room - columns).tolist(), _weights(columns)):
                parts[tuple(rest)].append([weights + added, counts])
        merged = {}
        for room, own in parts.items():
            weights, counts = np.hstack(own)
            distinct, place = np.unique(weights.round(9), return_inverse=True)
            merged[room] = np.array([distinct, np.bincount(place, counts)])
        return merged

    def p_value(self, table: Positions) -> float:
        """The total chance of the tables that are no likelier than this one."""
        rows = table.sum(axis=1)
        totals = np.sort(table.sum(axis=0))
        paths = {tuple(sorted(rows.tolist())): np.array([[0.0], [1.0]])}
        for total in totals[:-2]:
            paths = self.extended(paths, total)
        constant = _weights(table.sum(keepdims=True).ravel()) - _weights(rows) - _weights(totals)
        limit = _weights(table.ravel()) + SAME_CHANCE
        p = 0.0
        for room, (weights, counts) in paths.items():  # the last two columns settle each other
            columns = self.columns(np.array(room), totals[-2])
            endings = np.sort(_weights(columns) + _weights(room - columns))
            up_to = np.append(-np.inf, np.logaddexp.accumulate(endings))
            p += counts @ np.exp(constant + weights + up_to[np.searchsorted(endings, limit - weights)])
        return min(float(p), 1.0)


def _weights(cells: Positions) -> Any:
    return -special.gammaln(cells + 1).sum(axis=-1)


def _first_cell(table: Positions) -> FirstCell:
    rows = table.sum(axis=1)
    first_column = table[:, 0].sum()
    firsts = _Enumeration().columns(rows, first_column)
    return FirstCell(_weights(firsts) + _weights(rows - firsts), int(table[0, 0] - firsts[0, 0]))


@public()
def fisher_test(
    x: ColumnLike,
    y: ColumnLike | None = None,
    *,
    or_: Positive = 1,
    alternative: Alternative = "two.sided",
    conf_int: bool = True,
    conf_level: Level = 0.95,
) -> TestResult:
    """Fisher's exact test of independence in a two-way table.

    Parameters
    ----------
    x, y
        As for `chisq_test`.
    or_, alternative, conf_int, conf_level
        For a 2 x 2 table: the odds ratio under the null hypothesis, and the rest as for `t_test`.

    Returns
    -------
    TestResult
        For a 2 x 2 table, its ``estimate`` is the odds ratio by conditional maximum likelihood.

    Examples
    --------
    >>> round(fisher_test([[3, 1], [1, 3]], alternative="greater").p_value, 4)
    0.2429
    """
    counts, data_name = _counts(x, y)
    if (
        counts.values.ndim != 2
        or min(counts.values.shape) < 2
        or (counts.values % 1).any()
        or counts.values.sum() > 2**31
    ):
        raise GlmpyError("fisher_test needs a table of whole counts, with at least two rows and two columns.")
    table = counts.values.astype(np.int64)
    side = side_of(alternative)
    method = "Fisher's Exact Test for Count Data"
    if table.shape != (2, 2):
        if side != "two.sided" or or_ != 1:
            raise GlmpyError("alternative and or_ are for a 2 x 2 table.")
        p = _Enumeration().p_value(table if table.shape[0] <= table.shape[1] else table.T)
        return TestResult(method, data_name, p, alternative=side)
    cell = _first_cell(table)
    return TestResult(
        method,
        data_name,
        cell.p_value(or_, side),
        estimates={"odds ratio": cell.estimate()},
        alternative=side,
        hypothesis=hypothesis("odds ratio", side, or_),
        conf_int=cell.limits(conf_level, side) if conf_int else None,
        conf_level=conf_level,
    )
