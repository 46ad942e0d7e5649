"""Python's tables and columns as values. What could later be edited in place is copied."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from glmpy.errors import GlmpyError, listing
from glmpy.formula.values import VALUES, Factor, Logical, Matrix, Time, Value, label, numbers, size

_NUMERIC = {"floating", "integer", "mixed-integer-float", "decimal"}


def library(thing: Any) -> str:
    """The top-level package that defines the type of ``thing``."""
    return type(thing).__module__.partition(".")[0]


def is_table(thing: Any) -> bool:
    """Whether ``thing`` has named columns."""
    foreign = library(thing) in ("polars", "pyarrow") and hasattr(thing, "schema")
    return foreign or isinstance(thing, pd.DataFrame | Mapping)


def as_value(thing: Any) -> Value:
    """A column, matrix or scalar as a value."""
    if isinstance(thing, pd.Series):
        return _from_series(thing)
    if isinstance(thing, VALUES[1:]):
        return thing
    if is_table(thing):
        table = Table(thing)
        return table.matrix(table.names)
    if library(thing) == "polars":
        return _from_polars(thing)
    if library(thing) == "pyarrow":
        return _from_series(thing.to_pandas().copy())
    if isinstance(thing, pd.Index | pd.api.extensions.ExtensionArray):
        return _from_series(pd.Series(thing, copy=True))
    if np.ma.isMaskedArray(thing):
        thing = np.array(thing.tolist(), dtype=object)  # None where masked
    array = thing.toarray() if hasattr(thing, "toarray") else _array(thing)
    if array.ndim > 2:
        raise GlmpyError(f"an array with {array.ndim} dimensions cannot be a variable. Reshape it to one or two.")
    if array.ndim == 2 and array.shape[1] != 1:
        if array.dtype.kind in "fiub":
            return Matrix(np.array(array.T, dtype=float, order="C"))
        return Matrix(np.array([numbers(as_value(column)) for column in array.T]))
    if array.dtype.kind in "fiu":
        return array.astype(float).ravel()
    return _from_series(pd.Series(array.ravel(), dtype=object if array.dtype.kind in "OUS" else None))


def _array(thing: Any) -> Any:
    if isinstance(thing, list | tuple):
        # NumPy would turn a NaN among strings into the text "nan".
        return np.array(thing, dtype=object)
    if not (np.isscalar(thing) or thing is None or isinstance(thing, range) or _is_data(thing)):
        raise GlmpyError(f"a {type(thing).__name__} cannot be a variable. Use a column, an array or a number.")
    return np.asarray(thing)


def _is_data(thing: Any) -> bool:
    local = hasattr(thing, "__array__") and library(thing) != "dask"
    return not isinstance(thing, type) and (local or library(thing) in ("datetime", "pandas", "decimal"))


def _from_series(column: pd.Series) -> Value:
    dtype = column.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "fiu":
        return column.to_numpy(dtype=float)
    if isinstance(dtype, pd.CategoricalDtype):
        levels = dtype.categories
        names = levels.astype(str).tolist() if levels.dtype.kind == "M" else list(map(label, levels.tolist()))
        originals = dict(zip(names, levels)) if len(names) < 100 and levels.dtype.kind != "O" else None
        return Factor(column.array.codes, names, ordered=bool(dtype.ordered), originals=originals)
    if isinstance(dtype, pd.ArrowDtype) and str(dtype).startswith("dictionary"):
        return as_value(column.array.__arrow_array__())
    if isinstance(dtype, pd.PeriodDtype):
        return _from_times(column.dt.to_timestamp())
    kind = pd.api.types.infer_dtype(column) if dtype.kind == "O" and not _is_text(dtype) else dtype.kind
    if kind in ("M", "m", "date", "datetime", "datetime64", "timedelta"):
        return _from_times(column, duration=kind in ("m", "timedelta"))
    if kind in ("b", "boolean", "empty") or (dtype == np.dtype(object) and column.isna().all()):
        return Logical(column.to_numpy(dtype=float, na_value=np.nan))
    if kind in ("f", "i", "u", "integer-na", *_NUMERIC):
        return column.to_numpy(dtype=float, na_value=np.nan)
    if kind in ("c", "complex"):
        raise GlmpyError("complex numbers cannot be fitted. Use their real part or modulus.")
    try:
        codes, levels = column.array.factorize()
    except (TypeError, NotImplementedError) as error:
        raise GlmpyError("its cells hold lists or other containers. Give it one value for each row.") from error
    codes = codes.astype(np.min_scalar_type(-len(levels) - 1))
    found = levels.tolist() if len(levels) < 20 else np.asarray(levels, dtype=object).tolist()
    if kind in ("O", "string"):
        return Factor(codes, found, text=True)
    if not any(isinstance(level, str | bytes) for level in found) and all(map(pd.api.types.is_number, found)):
        return Factor(codes, found).spread(found)
    mixed = Factor(codes, [x.decode(errors="replace") if isinstance(x, bytes) else label(x) for x in found])
    names = list(dict.fromkeys(mixed.levels))
    return Factor(mixed.codes_in(names), names, text=True)


def _is_text(dtype: Any) -> bool:
    return isinstance(dtype, pd.StringDtype)


def _from_times(column: pd.Series, duration: bool = False) -> Time:
    if duration:
        seconds = pd.TimedeltaIndex(column).to_numpy() / np.timedelta64(1, "s")
        return Time(seconds, seconds, duration=True)
    try:
        stamps = pd.DatetimeIndex(column)
    except ValueError:  # several time zones in one column
        stamps = pd.DatetimeIndex(pd.to_datetime(column, utc=True))
    clock = stamps.tz_localize(None)
    utc = stamps.tz_convert(None) if stamps.tz else clock
    seconds, local = ((t.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s") for t in (utc, clock))
    return Time(seconds, local)


def _from_polars(column: Any) -> Value:
    import polars as pl

    if column.dtype.is_numeric():
        return np.array(column.cast(pl.Float64).to_numpy())
    if column.dtype in (pl.String, pl.Categorical, pl.Enum):
        text = column.dtype != pl.Enum  # only an Enum's levels have an order of their own
        if text:
            column = column.cast(pl.String)
            column = column.cast(pl.Enum(column.drop_nulls().unique(maintain_order=True)))
        codes = column.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
        return Factor(codes, column.dtype.categories.to_list(), text=text)
    zone = getattr(column.dtype, "time_zone", None)
    plain = pd.Series(column.to_list() if column.dtype.is_nested() else column.to_numpy())
    return _from_series(plain.dt.tz_localize("UTC").dt.tz_convert(zone) if zone else plain)


def r_name(name: str) -> str:
    """A column's name as R's ``read.csv`` would spell it."""
    return re.sub(r"[^\w.]", ".", name if re.match(r"[^\W\d_]|\.(?!\d)", name) else "X" + name)


class Table:
    """A snapshot of a pandas, polars or Arrow table, or of a dict of columns."""

    def __init__(self, data: Any) -> None:
        self.index: pd.Index | None = None
        self.lazy: Any = None  # a Dask table, of which this is then the empty outline
        if library(data) == "dask" and hasattr(data, "columns"):
            self.lazy, data = data.copy(), data._meta
        if isinstance(data, np.ndarray) and data.dtype.names:
            data = {key: data[key] for key in data.dtype.names}
        if isinstance(data, pd.DataFrame):
            data = data.copy(deep=False)  # copy-on-write keeps later edits out
            keys, self.index, self.size = data.columns.tolist(), data.index, len(data)
        elif isinstance(data, Mapping):
            data = _same_order(data)
            keys = list(data)
            self.size = max((len(c) for c in data.values() if pd.api.types.is_list_like(c)), default=1)
            indexes = (c.index for c in data.values() if isinstance(c, pd.Series) and len(c) == self.size)
            self.index = next(indexes, None)
        elif type(data).__name__ != "LazyFrame" and is_table(data):
            data = data.clone() if library(data) == "polars" else data
            keys, self.size = data.columns if library(data) == "polars" else data.column_names, len(data)
        else:
            hint = {"str": " Read a file with read_data(), or a bundled table with dataset()."}
            hint |= {"LazyFrame": " Call .collect() first."}
            raise GlmpyError(
                f"data must be a pandas, polars or Arrow table or a dict of columns, not a {type(data).__name__}."
                + hint.get(type(data).__name__, "")
            )
        self.data = data
        self.keys, self.names = keys, [str(key) for key in keys]
        self._keys = dict(zip(self.names, keys))

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        spellings: dict[str, list[str]] = {}
        for name in self._keys:
            spellings.setdefault(r_name(name), []).append(name)
        return spellings

    def find(self, name: str) -> str | None:
        """The column that answers to ``name``, in its own spelling or in R's."""
        if name in self._keys:
            return name
        found = self._spellings.get(name, []) if "." in name or name.startswith("X") else []
        if len(found) > 1:
            raise GlmpyError(f"'{name}' could mean any of {listing(found)}. Write one of them in `backticks`.")
        return found[0] if found else None

    def column(self, name: str) -> Value:
        """The column of exactly this name."""
        if len(self._keys) < len(self.names) and self.names.count(name) > 1:
            raise GlmpyError(f"The data has several columns named '{name}'. Rename or drop all but one.")
        try:
            return as_value(self.data[self._keys[name]])
        except GlmpyError as error:
            raise GlmpyError(f"Column '{name}': {error}") from None

    def matrix(self, names: list[str]) -> Value:
        """Several numeric columns as a matrix; a single one as itself."""
        columns = [self.column(name) for name in names]
        if len(columns) == 1:
            return columns[0]
        for name, column in zip(names, columns):
            if isinstance(column, Factor | Matrix) or size(column) != self.size:
                raise GlmpyError(f"a table used as one term must hold numeric columns only, and '{name}' is not.")
        return Matrix(np.array([numbers(column) for column in columns]).reshape(-1, self.size), tuple(names))


def _same_order(columns: Mapping[Any, Any]) -> dict[Any, Any]:
    """A dict's Series, matched by label to the first of them."""
    index = next((c.index for c in columns.values() if isinstance(c, pd.Series)), None)
    return {key: in_order_of(column, index) for key, column in columns.items()}


def in_order_of(thing: Any, index: pd.Index | None) -> Any:
    """A pandas object that has the rows of ``index`` in another order, put in that order."""
    if index is None or not isinstance(thing, pd.Series | pd.DataFrame):
        return thing
    own = thing.index
    shuffled = len(own) == len(index) and not own.equals(index) and own.is_unique and own.isin(index).all()
    return thing.reindex(index) if shuffled else thing.copy(deep=False)
