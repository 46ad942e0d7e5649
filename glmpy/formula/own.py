"""Calls from a formula to the caller's own functions."""

import pickle
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd

from glmpy.arrays import Index
from glmpy.errors import GlmpyError
from glmpy.formula import operators
from glmpy.formula.columns import as_value
from glmpy.formula.learning import AS_COLUMN, Context
from glmpy.formula.values import Factor, Logical, Matrix, Time, Value, missing, numbers, size, take


class Own:
    """A function of the caller's. It is pickled by value, so that a lambda loads in a new process."""

    def __init__(self, function: Any) -> None:
        self.function = pickle.loads(function) if isinstance(function, bytes) else function

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        return self.function(*args, **keywords)

    def __reduce__(self) -> tuple[Any, ...]:
        return Own, (cloudpickle.dumps(self.function),)


def to_python(value: Any) -> Any:
    """A copy of a value as the caller would expect it: a scalar, a Series or a 2-D array."""
    if value is None or isinstance(value, Matrix):
        return value and value.values.T.copy()
    if isinstance(value, Factor):
        column = pd.Series(pd.Categorical.from_codes(value.codes, value.levels, value.ordered), copy=True)
        return column.astype("str") if value.text else column
    if isinstance(value, Time):
        return pd.Series((pd.to_timedelta if value.duration else pd.to_datetime)(value.clock, unit="s"))
    column = pd.Series(numbers(value), copy=True)
    return column.astype("boolean" if missing(value).any() else bool) if isinstance(value, Logical) else column


def call_own(function: Any, ctx: Context, values: list[Any], keywords: tuple[str, ...]) -> Value:
    """Call the function. What it learns from the rows is replayed, or else new rows are refused."""
    ctx.needs_all_rows("glmpy cannot tell what your function reads. " + AS_COLUMN)
    rows = max((size(value) for value in values if value is not None), default=1)
    known, key = ctx.memory.known, ("own", ctx.text)

    def run(part: Index | None = None) -> Value:
        args = [to_python(v if v is None or size(v) != rows else take(v, part)) for v in values]
        for i in known.setdefault(("scalars", ctx.text), [i for i, a in enumerate(args) if np.shape(a) == (1,)]):
            single = args[i].tolist()[0]
            args[i] = int(single) if isinstance(single, float) and single.is_integer() else single
        try:
            positional = [arg for arg, keyword in zip(args, keywords) if not keyword]
            return as_value(function(*positional, **{k: arg for k, arg in zip(keywords, args) if k}))
        except Exception as error:
            raise GlmpyError(f"your function raised {error!r}.") from error

    if key in known:
        kind, saved = known[key]
        if kind == "summary":
            return saved
        if not all(map(same, saved, values)):
            raise GlmpyError(f"your function looks across rows, so new rows would be coded otherwise. {AS_COLUMN}")
    result = run()
    if ctx.memory.mode == "all" and rows > 1:
        if size(result) != rows:
            known[key] = "summary", result
        elif not _row_by_row(run, result, np.arange(rows - 1, -1, -2)[:50]):
            known[key] = "across", values
    return result


def _row_by_row(run: Any, result: Value, part: Index) -> bool:
    try:
        return same(run(part), take(result, part))
    except GlmpyError:
        return False


def same(a: Any, b: Any) -> bool:
    """Whether two values agree, row by row."""
    if a is None or b is None or size(a) != size(b):
        return a is b
    if isinstance(a, Factor) or isinstance(b, Factor):
        first, second = operators.as_text(a), operators.as_text(b)
        return np.array_equal(first.codes, second.codes_in(first.levels))
    return numbers(a).shape == numbers(b).shape and np.allclose(numbers(a), numbers(b), 1e-12, 0, equal_nan=True)
