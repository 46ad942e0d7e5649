"""The samples that a classical test is given: as columns, or as a formula and a table."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from glmpy.arguments import TableLike, Variables
from glmpy.arrays import Floats
from glmpy.classical.result import name_of_argument
from glmpy.design.plain import PlainFrame
from glmpy.errors import GlmpyError
from glmpy.formula.columns import as_value
from glmpy.formula.tables import in_order_of, is_table
from glmpy.formula.values import Factor, Matrix, Value, numbers


class Column(NamedTuple):
    """Numbers, with NaN where missing, and what to call them."""

    name: str
    values: Floats

    @classmethod
    def of_value(cls, name: str, value: Value) -> "Column":
        """From a formula's variable."""
        if isinstance(value, Factor | Matrix) or np.isinf(numbers(value)).any():
            raise GlmpyError(f"{name} must be one column of finite numbers.")
        return cls(name, numbers(value))

    @classmethod
    def of(cls, given: object, default: str, beside: object = None) -> "Column":
        """From an argument. A Series with the labels of the one ``beside`` it is put in that order."""
        index = beside.index if isinstance(beside, pd.Series) else None
        return cls.of_value(name_of_argument(given, default), as_value(in_order_of(given, index)))

    def known(self) -> Floats:
        """The values that are not missing."""
        return self.values[~np.isnan(self.values)]


def complete_pairs(x: Column, y: Column) -> tuple[Floats, Floats]:
    """The pairs in which neither value is missing."""
    if len(x.values) != len(y.values):
        raise GlmpyError(f"{x.name} has {len(x.values)} values and {y.name} has {len(y.values)}, so they are no pairs.")
    is_complete = ~np.isnan(x.values + y.values)
    return x.values[is_complete], y.values[is_complete]


def formula_frame(
    verb: str, x: object, y: Any, data: TableLike | None, subset: Any, env: Variables | None
) -> PlainFrame | None:
    """The variables of a test that is given a formula, with its table second or as ``data``; else None."""
    if not isinstance(x, str):
        if data is not None or subset is not None:
            raise GlmpyError(f"{verb} takes data and subset only with a formula.")
        return None
    if y is not None and (data is not None or not is_table(y)):
        raise GlmpyError(f"After a formula, the second argument of {verb} is the data.")
    return PlainFrame.of(verb, x, data if y is None else y, subset, env)
