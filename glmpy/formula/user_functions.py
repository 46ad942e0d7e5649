"""Calls from a formula to the caller's own functions."""

import functools
import inspect
import pickle
import sys
from collections.abc import Callable, Sequence
from types import BuiltinFunctionType
from typing import Any

import cloudpickle
import numpy as np
from formulaic import FactorValues

from glmpy.arrays import Positions
from glmpy.errors import GlmpyError
from glmpy.formula.conversion import as_series, same
from glmpy.formula.learning import AS_COLUMN, Context
from glmpy.formula.tables import value_of
from glmpy.formula.values import Matrix, Value, size, take
from glmpy.versions import Stamped

PROBE_ROWS = 50  # tried apart from the others, to see whether a function reads across rows


class UserFunction(Stamped):
    """A function of the caller's. It is pickled by value, so that a lambda loads in a new process."""

    def __init__(self, function: Callable[..., object]) -> None:
        self.function = function

    def __getstate__(self) -> bytes:
        return bytes(cloudpickle.dumps(self.function))

    def __setstate__(self, state: bytes) -> None:
        self.function = pickle.loads(state)


def may_be_called(function: Any) -> bool:
    """Whether a formula may call this: not a builtin, a class, a part of Python, or any kind of eval."""
    if isinstance(function, np.ufunc | UserFunction):
        return True
    while isinstance(inspect.unwrap(function), functools.partial):
        function = inspect.unwrap(function).func
    function = inspect.unwrap(function)  # as under lru_cache, or formulaic's stateful_transform
    if not callable(function) or isinstance(function, type | BuiltinFunctionType):
        return False
    # A function that was defined in exec has no module, so ask its globals.
    home = function.__globals__.get("__name__", "") if hasattr(function, "__globals__") else type(function).__module__
    is_pythons = home.partition(".")[0] in sys.stdlib_module_names
    return not is_pythons and getattr(function, "__name__", "") not in ("eval", "exec", "query")


def as_argument(value: Value | None, single: bool) -> object:
    """A copy of a value as the caller would expect it: a single value, a Series or a 2-D array."""
    if value is None:
        return None
    if isinstance(value, Matrix):
        return value.values.T.copy()
    if not single:
        return as_series(value)
    item = as_series(value).tolist()[0]
    return int(item) if isinstance(item, float) and item.is_integer() else item


def _plain(result: object) -> object:
    """A function's result, out of formulaic's wrapper. Its dicts hold columns, and notes under dunder keys."""
    result = result.__wrapped__ if isinstance(result, FactorValues) else result
    if isinstance(result, dict):
        return {key: column for key, column in result.items() if not str(key).startswith("__")}
    return result


def apply(function: Callable[..., object], arguments: Sequence[object], keywords: Sequence[str]) -> Value:
    """Call a function with R's list of arguments, in which those without a name have the keyword ""."""
    positional = [argument for argument, keyword in zip(arguments, keywords) if not keyword]
    named = {keyword: argument for argument, keyword in zip(arguments, keywords) if keyword}
    try:
        return value_of(_plain(function(*positional, **named)))
    except Exception as error:
        raise GlmpyError(f"your function raised {error!r}.") from error


def call_user_function(user: UserFunction, context: Context, values: Sequence[Value | None]) -> Value:
    """Call the function. What it learns from the rows is replayed, or else new rows are refused."""
    context.needs_all_rows("glmpy cannot tell what your function reads. " + AS_COLUMN)
    known, text = context.memory.known, context.node.text
    if ("summary", text) in known:
        summary: Value = known["summary", text]
        return summary
    if ("rows", text) in known:
        context.needs_same_rows(values)
    rows = max((size(value) for value in values if value is not None), default=1)
    # One new row must still arrive as a column, so the fit's rows decide which arguments are single values.
    singles = known.setdefault(("singles", text), [value is not None and size(value) == 1 for value in values])

    is_stateful = getattr(user.function, "__is_stateful_transform__", False)

    def run(part: Positions | None = None) -> Value:
        function = functools.partial(user.function, _state=context.learnt_state()) if is_stateful else user.function
        parts = [take(value, part) if value is not None and size(value) == rows else value for value in values]
        return apply(function, list(map(as_argument, parts, singles)), context.node.keywords)

    result = run()
    if context.memory.mode == "all" and rows > 1:
        if size(result) != rows:
            known["summary", text] = result
        elif not _works_row_by_row(run, result):
            context.needs_same_rows(values)
    return result


def _works_row_by_row(run: Callable[[Positions], Value], result: Value) -> bool:
    every_other_backwards = np.arange(size(result) - 1, -1, -2)[:PROBE_ROWS]
    try:
        return same(run(every_other_backwards), take(result, every_other_backwards))
    except GlmpyError:
        return False
