"""Further variables in a fit's rows, such as its clusters."""

from typing import Any

import pandas as pd

from glmpy.arguments import TableLike
from glmpy.design.sample import LocalSample
from glmpy.errors import GlmpyError
from glmpy.fit.contract import Fit
from glmpy.fit.fitting import scope_again
from glmpy.formula.callers import caller_variables
from glmpy.formula.columns import as_value
from glmpy.formula.evaluate import Evaluator
from glmpy.formula.learning import Memory
from glmpy.formula.tables import Table, by_label, is_table
from glmpy.formula.terms import expand, with_tilde
from glmpy.formula.values import Matrix, Value, missing, size, take


def _given(sample: LocalSample, column: Any, what: str) -> Value:
    has_every_row = isinstance(column, pd.Series) and column.index.equals(sample.frame.labels(None))
    return as_value(column if has_every_row else by_label(what, column, sample.labels))


def _in_fitted_rows(sample: LocalSample, value: Value, what: str) -> Value:
    frame = sample.frame
    if isinstance(value, Matrix) or size(value) not in (frame.size, frame.count):
        raise GlmpyError(f"{what} has {size(value)} values, but the data has {frame.size} rows. Give one for each.")
    fitted = take(value, frame.rows) if size(value) == frame.size else value
    if missing(fitted).any():
        raise GlmpyError(f"{what} has missing values in fitted rows. Fill them in, or refit without those rows.")
    return fitted


def given_in_fitted_rows(sample: LocalSample, column: Any, what: str) -> Value:
    """One column, which has a value for each row of the data or of the fit."""
    return _in_fitted_rows(sample, _given(sample, column, what), what)


def values_in_fitted_rows(fit: Fit, given: Any, what: str, data: TableLike | None = None) -> list[Value]:
    """The variables of a one-sided formula, the columns of a table, or one column."""
    sample = fit.local(what)
    if isinstance(given, str):
        evaluator = Evaluator(scope_again(fit, caller_variables(), data), Memory())
        values = [evaluator.value(node) for node in expand(with_tilde(given)).variables.values()]
    elif is_table(given):
        table = Table(given)
        values = [_given(sample, table.raw_column(name), what) for name in table.names]
    else:
        values = [_given(sample, given, what)]
    if not values:
        raise GlmpyError(f'{what} names no variable. Give one, as in "~ firm".')
    return [_in_fitted_rows(sample, value, what) for value in values]
