"""From plain data back to a model. Only the classes that `records` lists are made, and nothing in a file is run."""

import datetime
import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from glmpy.design.encoding import Encoding
from glmpy.design.row_arguments import NOT_HELD
from glmpy.design.saved import refuse
from glmpy.errors import GlmpyError
from glmpy.fit.contract import Fit
from glmpy.formula.scope import Scope
from glmpy.formula.syntax import parse
from glmpy.saving.records import FITS, RECORDS, FitKind, Record

MAX_EMPTY_LENGTH = 10**7  # of one side of an array with no values, which the size of the file does not bound


class MissingFromEnv(GlmpyError):
    """A sound file, which names something that the caller has not given."""


class _NoSolution:
    """Stands for the solver's work, which is not saved."""

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("__"):  # as pickle and copy ask
            raise AttributeError(name)
        refuse()


def _ufunc(name: str) -> np.ufunc:
    function = vars(np).get(name)
    if not isinstance(function, np.ufunc):
        raise ValueError(f"NumPy has no ufunc {name}")
    return function


def _table(index: pd.Index | None, names: pd.Index, columns: list[Any]) -> pd.DataFrame:
    return pd.DataFrame(dict(enumerate(columns)), index).set_axis(names, axis=1)


_BUILDERS: dict[str, Callable[..., Any]] = {
    "number": lambda text: float(text),
    "tuple": lambda items: tuple(items),
    "set": lambda items: frozenset(items),
    "mapping": lambda keys, values: dict(zip(keys, values, strict=True)),
    "expression": lambda text: parse(text),
    "not held": lambda: NOT_HELD,
    "ufunc": _ufunc,
    "index": lambda items, name: pd.Index(items, name=name),
    "series": lambda index, values: pd.Series(values, index),
    "table": _table,
    "whole numbers": lambda items: pd.array(items),
    "date": lambda text: datetime.date.fromisoformat(text),
    "time stamp": lambda text: pd.Timestamp(text),
    "duration": lambda text: pd.Timedelta(text),
    "interval": pd.Interval,
}


def _check_shapes(fit: Fit) -> None:
    """A count that does not match the arrays could make a prediction take any amount of memory."""
    estimates = fit.estimates
    parameters = estimates.parameters
    arrays = estimates.values, estimates.aliased, estimates.runs_off, estimates.inverse.added
    count = len(estimates.names)
    is_sound = (
        all(len(own) == count for own in (*arrays, parameters.column, parameters.predictor))
        and parameters.width == fit.schema.width
        and 0 < parameters.predictors <= count + len(fit.classes)
        and ((parameters.column >= 0) & (parameters.column < parameters.width)).all()
        and ((parameters.predictor >= 0) & (parameters.predictor < parameters.predictors)).all()
    )
    if not is_sound:
        raise ValueError("the sizes of its estimates do not agree")


def _fit(kind: FitKind, fields: dict[str, Any]) -> Any:
    fit = object.__new__(kind.cls)
    vars(fit).update({name: fields[name] for name in ("call", "sample", *kind.cls.saved)})
    vars(fit).update(table=None, solution=_NoSolution())
    _check_shapes(fit)
    return kind.holder(fit, fields["path"])


def _record(record: Record, fields: dict[str, Any]) -> Any:
    """A field that an older file lacks takes its default."""
    return record.cls(**{name: fields[name.strip("_")] for name in record.fields.split() if name.strip("_") in fields})


class Reader:
    """Turns the plain data of one file into a model."""

    def __init__(self, members: Mapping[str, bytes], env: Mapping[str, Any]) -> None:
        self.members = dict(members)
        self.scope = Scope(None, env)

    def value(self, plain: Any) -> Any:
        """What some plain data stands for."""
        if isinstance(plain, list):
            return list(map(self.value, plain))
        if not isinstance(plain, dict):
            return plain
        kind = plain["type"]
        fields = {name: self.value(own) for name, own in plain.items() if name != "type"}
        if kind in FITS:
            return _fit(FITS[kind], fields)
        if kind in RECORDS:
            record = _record(RECORDS[kind], fields)
            return self._with_left_out(record) if isinstance(record, Encoding) else record
        own: dict[str, Callable[..., Any]] = {"array": self._array, "from env": self._from_env}
        return (own.get(kind) or _BUILDERS[kind])(**fields)

    def _array(self, dtype: str, shape: list[int], order: Any, values: Any = None, file: str | None = None) -> Any:
        kind = np.dtype(dtype)
        if kind.kind not in "fiub":
            raise ValueError(f"an array cannot hold {dtype}")
        flat = np.array(values, kind) if file is None else np.frombuffer(self.members.pop(file), kind.newbyteorder("<"))
        if flat.size != math.prod(shape) or max(shape, default=0) > max(flat.size, MAX_EMPTY_LENGTH):
            raise ValueError(f"an array of {flat.size} values claims the shape {shape}")
        return flat.astype(kind).reshape(shape, order=order)

    def _with_left_out(self, encoding: Encoding) -> Encoding:
        """With those of the long vectors that the caller gives. Only predictions need them."""
        given = {name: self.scope.variable(name) for name in encoding.left_out if name in self.scope.env}
        return replace(encoding, constants=encoding.constants | given)

    def _from_env(self, name: str) -> Any:
        bare = name[:-2]
        is_function = name.endswith("()")
        if is_function and self.scope.has_function(bare):
            return self.scope.function(bare, ())
        entries = None if is_function else self.scope.named_entries(bare)
        if entries is None:
            raise MissingFromEnv(
                f"The model's formula uses your {'function' if is_function else 'table'} '{bare}', of which a file "
                f'holds only the name. Give it as in load_model(path, env={{"{bare}": {bare}}}).'
            )
        return entries
