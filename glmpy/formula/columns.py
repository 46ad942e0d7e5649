"""Python's columns as values: pandas, polars and Arrow columns, arrays, lists and single values."""

import datetime
from typing import Any

import numpy as np
import pandas as pd
from narwhals import dependencies as detect

from glmpy.arrays import Floats
from glmpy.errors import GlmpyError, describe
from glmpy.formula.labels import EXACT_WHOLE, label
from glmpy.formula.values import VALUES, Factor, Identifiers, Logical, Matrix, Time, Value, code_type, numbers

# What pandas' infer_dtype calls the cells of an object column, beside NumPy's letters for the same kinds.
_WHOLE = {"i", "u", "integer", "integer-na"}
_REAL = {"f", "floating", "mixed-integer-float", "decimal"}
_LOGICAL = {"b", "boolean", "empty"}
_DATES = {"M", "date", "datetime", "datetime64"}
_DURATIONS = {"m", "timedelta"}
_SINGLE_TIMES = (datetime.date, datetime.timedelta, pd.Period)


def as_value(thing: Any) -> Value:
    """A column, a matrix or a single value. The result may share memory with ``thing``."""
    if isinstance(thing, pd.Series):
        return _from_series(thing)
    if isinstance(thing, VALUES) and not isinstance(thing, np.ndarray):
        return thing
    if detect.is_polars_series(thing):
        return _from_polars(thing)
    if type(thing).__module__.startswith("pyarrow") and hasattr(thing, "to_pandas"):
        return _from_series(series_from_arrow(thing))
    if isinstance(thing, pd.Index | pd.api.extensions.ExtensionArray):
        return _from_series(pd.Series(thing))
    return _from_array(_as_array(thing))


def _as_array(thing: Any) -> np.ndarray:
    if np.ma.isMaskedArray(thing):
        return np.array(thing.tolist(), dtype=object)  # None where masked
    if isinstance(thing, list | tuple):
        return np.array(thing, dtype=object)  # NumPy would turn a NaN among strings into the text "nan"
    if hasattr(thing, "toarray"):
        return thing.toarray()
    is_single = pd.api.types.is_scalar(thing) or isinstance(thing, _SINGLE_TIMES)
    is_array = hasattr(thing, "__array__") and not isinstance(thing, type) and not hasattr(thing, "dask")
    if not (is_single or is_array or isinstance(thing, range)):
        raise GlmpyError(f"{describe(thing)} cannot be a variable. Use a column, an array or a number.")
    return np.asarray(thing)


def _from_array(array: np.ndarray) -> Value:
    if array.ndim > 2:
        raise GlmpyError(f"an array with {array.ndim} dimensions cannot be a variable. Reshape it to one or two.")
    if array.ndim == 2 and array.shape[1] != 1:
        if array.dtype.kind in "fiub":
            return Matrix(np.ascontiguousarray(array.T, dtype=float))
        return Matrix(np.array([numbers(as_value(column)) for column in array.T]).reshape(array.shape[::-1]))
    vector = np.asarray(array).ravel()
    if vector.dtype.kind == "f":
        return vector.astype(float, copy=False)
    if vector.dtype.kind in "iu":
        return _from_whole_numbers(vector.astype(float), vector)
    return _from_series(pd.Series(vector, dtype=object if vector.dtype.kind in "OUSV" else None))


def _from_series(column: pd.Series) -> Value:
    dtype = column.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "fiu":
        values = column.values.astype(float, copy=False)
        return values if dtype.kind == "f" else _from_whole_numbers(values, column)
    if isinstance(dtype, pd.CategoricalDtype):
        return _from_categories(column.array)
    if isinstance(dtype, pd.StringDtype):
        return _from_text(column, all_strings=True)
    if isinstance(dtype, pd.ArrowDtype) and str(dtype).startswith("dictionary"):
        return as_value(column.array.__arrow_array__())
    if isinstance(dtype, pd.PeriodDtype):
        return _from_dates(column.dt.to_timestamp())
    return _from_cells(column, pd.api.types.infer_dtype(column) if dtype.kind == "O" else dtype.kind)


def _from_cells(column: pd.Series, kind: str) -> Value:
    if kind in _DATES:
        return _from_dates(column)
    if kind in _DURATIONS:
        seconds = pd.TimedeltaIndex(column).to_numpy() / np.timedelta64(1, "s")
        return Time(seconds, seconds, duration=True)
    if kind in _LOGICAL or (column.dtype == object and column.isna().all()):
        return Logical(column.to_numpy(dtype=float, na_value=np.nan))
    if kind in _WHOLE:
        return _from_whole_numbers(column.to_numpy(dtype=float, na_value=np.nan), column)
    if kind in _REAL:
        return column.to_numpy(dtype=float, na_value=np.nan)
    if kind in ("c", "complex"):
        raise GlmpyError("complex numbers cannot be fitted. Use their real part or modulus.")
    return _from_text(column, all_strings=kind == "string")


def has_identifiers(values: Floats) -> bool:
    """Whether whole numbers may have been rounded on their way to these doubles."""
    return bool(np.fmax.reduce(values, initial=0) >= EXACT_WHOLE or np.fmin.reduce(values, initial=0) <= -EXACT_WHOLE)


def _from_whole_numbers(values: Floats, exact: np.ndarray | pd.Series) -> Value:
    return Identifiers(values, pd.Series(exact, copy=True).array) if has_identifiers(values) else values


def _from_categories(column: pd.Categorical) -> Factor:
    categories = column.categories
    values = categories.tolist()
    levels = categories.astype(str).tolist() if categories.dtype.kind == "M" else list(map(label, values))
    # pandas marks the bands of its cut as ordered. They are R's cut, which gives dummies and not polynomials.
    ordered = bool(column.ordered) and not isinstance(categories.dtype, pd.IntervalDtype)
    originals = None if levels == values else dict(zip(levels, values))
    return Factor(column.codes, levels, ordered=ordered, originals=originals)


def _from_text(column: pd.Series, all_strings: bool) -> Value:
    try:
        codes, distinct = column.array.factorize()
    except (TypeError, NotImplementedError) as error:
        raise GlmpyError("its cells hold lists or other containers. Give it one value for each row.") from error
    codes = codes.astype(code_type(len(distinct)))
    cells = np.asarray(distinct, dtype=object).tolist()
    if all_strings:
        return Factor(codes, cells, text=True)
    if all(map(pd.api.types.is_number, cells)):  # numbers of several types
        return np.array([*cells, np.nan], dtype=float)[codes]
    spelt = [cell.decode(errors="replace") if isinstance(cell, bytes) else label(cell) for cell in cells]
    levels = list(dict.fromkeys(spelt))
    return Factor(Factor(codes, spelt).codes_in(levels), levels, text=True)


def _from_dates(column: pd.Series) -> Time:
    try:
        stamps = pd.DatetimeIndex(column)
    except (TypeError, ValueError):  # several time zones in one column
        stamps = pd.DatetimeIndex(pd.to_datetime(column, utc=True))
    clock = stamps.tz_localize(None)
    utc = stamps.tz_convert(None) if stamps.tz else clock
    return Time(_seconds_since_1970(utc), _seconds_since_1970(clock))


def _seconds_since_1970(stamps: pd.DatetimeIndex) -> Floats:
    return (stamps.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s")


def _from_polars(column: Any) -> Value:
    polars = detect.get_polars()
    if column.dtype.is_numeric():
        values = np.array(column.cast(polars.Float64).to_numpy())
        if column.dtype.is_integer() and has_identifiers(values):
            return Identifiers(values, pd.array(column.to_list()))
        return values
    if column.dtype in (polars.String, polars.Categorical, polars.Enum):
        is_text = column.dtype != polars.Enum  # only an Enum's levels have an order of their own
        if is_text:
            column = column.cast(polars.String)
            column = column.cast(polars.Enum(column.drop_nulls().unique(maintain_order=True)))
        codes = column.to_physical().cast(polars.Int32).fill_null(-1).to_numpy()
        return Factor(codes, column.dtype.categories.to_list(), text=is_text)
    series = pd.Series(column.to_list() if column.dtype.is_nested() else column.to_numpy())
    zone = getattr(column.dtype, "time_zone", None)
    if zone:
        series = series.dt.tz_localize("UTC").dt.tz_convert(zone)
    return _from_series(series)


def series_from_arrow(column: Any, metadata: dict[bytes, bytes] | None = None) -> pd.Series:
    """An Arrow column as a Series that means what it meant to its writer, whose field ``metadata`` may say."""
    keys = b" ".join(metadata or ())
    if b"_PL_CATEGORICAL" in keys:  # polars' categories are in order of appearance, which means nothing
        return column.cast(column.type.value_type).to_pandas()
    series = column.to_pandas().copy()
    if b"_PL_ENUM" in keys:  # polars marks every Enum as ordered
        return series.cat.as_unordered()
    became_doubles = column.null_count and "int64" in str(column.type) and series.dtype == float
    if became_doubles and has_identifiers(series.to_numpy()):
        return pd.Series(pd.array(column.to_pylist()))
    return series
