"""Functions that summarise a variable within groups."""

from dataclasses import replace

import numpy as np
import pandas as pd

from glmpy.arrays import Floats, Positions
from glmpy.errors import GlmpyError, listing
from glmpy.formula.conversion import as_text
from glmpy.formula.functions.factors import as_factor, with_levels
from glmpy.formula.functions.vectors import paste
from glmpy.formula.learning import Context
from glmpy.formula.syntax import Node
from glmpy.formula.values import Factor, Value, common_size, missing, numbers, size

_SEPARATOR = "\x1f"  # between the labels of several grouping variables; no label holds it


def _members(groups: Factor) -> dict[str, Positions]:
    """The rows of each group that has any."""
    by_code = pd.Series(groups.codes).groupby(groups.codes).indices
    return {groups.levels[code]: rows for code, rows in by_code.items() if code >= 0}


def _summarise(context: Context, function: Node | None, values: Floats) -> Floats:
    if function is None or function.name == "mean":
        return np.array([values.mean() if len(values) else np.nan])
    return numbers(context.evaluator.call_on(function, values))


def ave(context: Context, x: Floats, *by: Value, FUN: Node | None = None) -> Floats:
    common_size(x, *by)
    groups = paste(context, *by, sep=_SEPARATOR) if by else as_text(np.zeros(len(x)))
    for variable in by:
        groups = replace(groups, codes=np.where(missing(variable), -1, groups.codes))
    members = _members(groups)
    results = context.learn_whole("ave", lambda: {g: _summarise(context, FUN, x[rows]) for g, rows in members.items()})
    if any(len(result) != 1 for result in results.values()):  # such as cumsum, which gives a value for each row
        context.needs_same_rows([x, *by])
    strangers = [group.replace(_SEPARATOR, ", ") for group in members if group not in results]
    if strangers and not context.memory.unseen_is_missing:
        raise GlmpyError(f"the fit has not seen the group {listing(strangers)}.")
    per_row = np.full(len(x), np.nan)
    for group, rows in members.items():
        per_row[rows] = results.get(group, np.nan)
    return per_row


def reorder(
    context: Context,
    x: Value,
    X: Node,  # often the response, which new rows lack, so it is evaluated only in the fit
    FUN: Node | None = None,
    *,
    na_rm: bool = False,
    order: bool | None = None,
    decreasing: bool = False,
) -> Factor:
    factor = as_factor(context, x)

    def sort_levels() -> list[str]:
        values = numbers(context.evaluator.evaluate(X))
        if values.shape != (size(factor),):
            raise GlmpyError("x and X must have the same rows.")
        scores = pd.Series(np.nan, factor.levels)
        for level, rows in _members(factor).items():
            own = values[rows][~np.isnan(values[rows])] if na_rm else values[rows]
            scores[level] = _summarise(context, FUN, own).item()
        return scores.sort_values(ascending=not decreasing, kind="stable").index.tolist()

    return with_levels(factor, context.learn_whole("order", sort_levels), factor.ordered if order is None else order)


FUNCTIONS = {"ave": ave, "reorder": reorder}
