"""Functions of the rows' order and labels: differences, ranks, running sums and parts of a column."""

from functools import reduce
from typing import Literal

import numpy as np
import pandas as pd

from glmpy.arguments import Count
from glmpy.arrays import Floats
from glmpy.errors import GlmpyError
from glmpy.formula.labels import in_order, label
from glmpy.formula.learning import Context
from glmpy.formula.operators import binary
from glmpy.formula.syntax import Node
from glmpy.formula.tables import Table
from glmpy.formula.values import Factor, Logical, Matrix, Value, common_size, missing, numbers, scalar, size, take


def head(context: Context, x: Value, n: int = 6) -> Value:
    context.needs_row_order()
    return take(x, np.arange(size(x))[:n])


def tail(context: Context, x: Value, n: int = 6) -> Value:
    context.needs_row_order()
    backwards = np.arange(size(x))[::-1]
    return take(x, backwards[:n][::-1])


def diff(context: Context, x: Value, lag: Count = 1, differences: Count = 1) -> Value:
    for _ in range(min(differences, size(x) + 1)):
        x = binary("-", tail(context, x, -lag), head(context, x, -lag))
    return x


def cumsum(context: Context, x: Value) -> Floats:
    if isinstance(x, Matrix):
        raise GlmpyError("cumsum() takes one column, not a matrix.")
    context.needs_same_rows([x])
    return np.cumsum(numbers(x))


def seq_along(context: Context, along_with: Value) -> Floats:
    context.needs_same_rows([along_with])
    return np.arange(1.0, size(along_with) + 1)


def _sortable(x: Value) -> Floats:
    if isinstance(x, Matrix):
        raise GlmpyError("rank() takes one column, not a matrix.")
    if not isinstance(x, Factor):
        return numbers(x)
    codes = x.codes_in(in_order(x.levels)) if x.text else x.codes
    return np.where(codes < 0, np.nan, codes)


def rank(
    context: Context,
    x: Value,
    na_last: Value | None = None,
    ties_method: Literal["average", "first", "last", "max", "min"] = "average",
) -> Floats:
    context.needs_same_rows([x])
    column = pd.Series(_sortable(x))
    ranked = column[::-1].rank(method="first")[::-1] if ties_method == "last" else column.rank(method=ties_method)
    ranks = ranked.to_numpy(copy=True)
    gaps = missing(x)
    place = True if na_last is None else scalar(na_last, "na.last")
    if isinstance(place, str) and place != "keep":
        raise GlmpyError('na.last must be TRUE, FALSE or "keep".')
    if place != "keep":  # as in R, missing values get ranks of their own
        ranks += 0 if place else gaps.sum()
        ranks[gaps] = np.arange(1, gaps.sum() + 1) + ((~gaps).sum() if place else 0)
    return ranks


def which(context: Context, x: Value) -> Floats:
    if not isinstance(x, Logical):
        raise GlmpyError("which() takes a condition, such as x > 0.")
    context.needs_row_order("Give the condition itself.")
    return np.flatnonzero(x.values == 1) + 1.0


def _complete_rows(table: Table) -> Logical:
    return Logical(table.to_pandas().notna().all(axis=1).to_numpy(dtype=float))


def complete_cases(context: Context, *parts: Node) -> Logical:
    if not parts:
        raise GlmpyError("complete.cases() needs a table, or some columns.")
    whole = context.evaluator.of_table(context.node, parts[0], _complete_rows) if len(parts) == 1 else None
    if isinstance(whole, Logical):
        return whole
    values = [context.evaluator.evaluate(part) for part in parts]
    common_size(*values)
    return Logical(1.0 - reduce(np.logical_or, map(missing, values)))


def _row_names(table: Table) -> Factor:
    is_unnamed = table.labels.equals(pd.RangeIndex(table.size))  # R numbers such rows from 1
    codes, names = (table.labels + 1 if is_unnamed else table.labels).factorize()
    return Factor(codes, list(map(label, names.tolist())), text=True)


def rownames(context: Context, x: Node) -> Value:
    names = context.evaluator.of_table(context.node, x, _row_names)
    if names is None:
        raise GlmpyError(f"{x.text} is not a table in memory.")
    return names


def nrow(context: Context, x: Node) -> Value:
    count = context.evaluator.of_table(context.node, x, lambda table: np.array([float(table.size)]))
    if count is None:
        raise GlmpyError(f"{x.text} is not a table in memory. For a column, use length().")
    return count


FUNCTIONS = {
    "head": head,
    "tail": tail,
    "diff": diff,
    "cumsum": cumsum,
    "seq_along": seq_along,
    "rank": rank,
    "which": which,
    "complete.cases": complete_cases,
    "rownames": rownames,
    "row.names": rownames,
    "nrow": nrow,
}
