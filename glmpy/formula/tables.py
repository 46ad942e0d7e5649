"""Tables of any library, behind one interface, and snapshots that later edits cannot reach."""

import re
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from narwhals import dependencies as detect

from glmpy.errors import GlmpyError, describe, listing
from glmpy.formula.columns import as_value, series_from_arrow
from glmpy.formula.values import Contrast, Factor, Matrix, Value, numbers, size

SMALL_TABLE = 20_000  # cells; up to here one copy of everything is quicker than picking columns to copy


def is_dask(thing: object) -> bool:
    """Whether ``thing`` is a Dask table or column."""
    return hasattr(thing, "__dask_graph__")


def is_table(thing: object) -> bool:
    """Whether ``thing`` has named columns, in memory."""
    is_foreign = detect.is_polars_dataframe(thing) or detect.is_pyarrow_table(thing)
    return is_foreign or isinstance(thing, pd.DataFrame | Mapping)


def r_name(name: str) -> str:
    """A column's name as R's ``read.csv`` would spell it."""
    if not re.match(r"[^\W\d_]|\.(?!\d)", name):
        name = "X" + name
    return re.sub(r"[^\w.]", ".", name)


class Table:
    """A pandas, polars, Arrow or Dask table, or a dict of columns."""

    def __init__(self, data: Any) -> None:
        self.index: pd.Index | None = None
        self.lazy: Any = None  # a Dask table, of which this is then the empty outline
        if detect.is_dask_dataframe(data):
            self.lazy = data.copy()
            data = detect.get_dask_dataframe().utils.make_meta(data)
        if isinstance(data, np.ndarray) and data.dtype.names:
            data = {key: data[key] for key in data.dtype.names}
        if isinstance(data, pd.DataFrame):
            keys = data.columns.tolist()
            self.index = data.index
            self.size = len(data)
        elif isinstance(data, Mapping):
            data = _matched_by_label(data)
            keys = list(data)
            self.size = max((len(column) for column in data.values() if has_rows(column)), default=1)
            series = (column for column in data.values() if isinstance(column, pd.Series))
            self.index = next((column.index for column in series if len(column) == self.size), None)
        elif is_table(data):
            keys = data.column_names if detect.is_pyarrow_table(data) else data.columns
            self.size = len(data)
        else:
            raise _not_a_table(data)
        self.data = data
        self.names = [str(key) for key in keys]
        self._keys = dict(zip(self.names, keys))

    @classmethod
    def snapshot(cls, data: Any) -> "Table":
        """The table as it is now, whatever its owner does to it later."""
        return cls(_snapshot_of_frame(data) if isinstance(data, pd.DataFrame) else private_copy(data))

    @property
    def labels(self) -> pd.Index:
        """The labels of the rows; their positions if they have none."""
        return pd.RangeIndex(self.size) if self.index is None else self.index

    @cached_property
    def _by_r_name(self) -> dict[str, list[str]]:
        spellings: dict[str, list[str]] = {}
        for name in self._keys:
            spellings.setdefault(r_name(name), []).append(name)
        return spellings

    def find(self, name: str) -> str | None:
        """The column that answers to ``name``, in its own spelling or in R's."""
        if name in self._keys:
            return name
        if "." not in name and not name.startswith("X"):
            return None
        found = self._by_r_name.get(name, [])
        if len(found) > 1:
            raise GlmpyError(f"'{name}' could mean any of {listing(found)}. Write one of them in `backticks`.")
        return found[0] if found else None

    def raw_column(self, name: str) -> Any:
        """The column of exactly this name, as its library holds it."""
        if len(self._keys) < len(self.names) and self.names.count(name) > 1:
            raise GlmpyError(f"The data has several columns named '{name}'. Rename or drop all but one.")
        column = self.data[self._keys[name]]
        if self.index is None and detect.is_pyarrow_table(self.data):
            return series_from_arrow(column, self.data.field(name).metadata)
        return column

    def column(self, name: str) -> Value:
        """The column of exactly this name."""
        column = self.raw_column(name)
        try:
            value = value_of(column)
        except GlmpyError as error:
            raise GlmpyError(f"Column '{name}': {error}") from None
        if isinstance(value, Factor) and isinstance(self.data, pd.DataFrame):
            return _with_saved_contrast(value, self.data.attrs.get("contrasts", {}).get(name))
        return value

    def matrix(self, names: list[str]) -> Value:
        """Several numeric columns as a matrix; a single one as itself."""
        columns = [self.column(name) for name in names]
        if len(columns) == 1:
            return columns[0]
        for name, column in zip(names, columns):
            if isinstance(column, Factor | Matrix) or size(column) != self.size:
                raise GlmpyError(f"a table used as one term must hold numeric columns only, and '{name}' is not.")
        values = np.array([numbers(column) for column in columns])
        return Matrix(values.reshape(len(names), self.size), tuple(names))

    def to_pandas(self) -> pd.DataFrame:
        """The table as a DataFrame."""
        if isinstance(self.data, pd.DataFrame):
            return self.data
        if isinstance(self.data, Mapping):
            return pd.DataFrame(self.data, self.labels)
        return self.data.to_pandas()


def value_of(thing: Any) -> Value:
    """A column, a matrix or a single value; a whole table is a matrix."""
    if isinstance(thing, pd.Series) or not is_table(thing):
        return as_value(thing)
    table = Table(thing)
    return table.matrix(table.names)


def has_rows(column: object) -> bool:
    """Whether a thing has a length, as a column has and a single value has not."""
    return pd.api.types.is_list_like(column) and hasattr(column, "__len__")


def _not_a_table(data: object) -> GlmpyError:
    hint = ""
    if isinstance(data, str):
        hint = " Read a file with read_data(), or a bundled table with dataset()."
    elif detect.is_polars_lazyframe(data):
        hint = " Call .collect() first."
    return GlmpyError(f"data must be a pandas, polars or Arrow table or a dict of columns, not {describe(data)}.{hint}")


def _with_saved_contrast(factor: Factor, saved: Mapping[str, Any] | None) -> Factor:
    """A factor with the contrast that it carried in R, which `read_data` keeps in the table's ``attrs``."""
    if saved is None or list(factor.levels) != saved["levels"]:
        return factor
    rows = tuple(map(tuple, saved["rows"]))
    return replace(factor, contrast=Contrast(saved["kind"], rows=rows, names=tuple(saved["names"])))


def _has_copy_on_write() -> bool:
    return not pd.__version__.startswith("2.") or pd.get_option("mode.copy_on_write") is True


def _snapshot_of_frame(frame: pd.DataFrame) -> pd.DataFrame:
    """Copy-on-write guards plain numeric columns for free. Other columns can be edited through ``.array``."""
    if frame.size <= SMALL_TABLE or not _has_copy_on_write():
        return frame.copy()
    snapshot = frame.copy(deep=False)
    for position, dtype in enumerate(frame.dtypes):
        if not (isinstance(dtype, np.dtype) and dtype.kind in "fiub"):
            snapshot.isetitem(position, frame.iloc[:, position].copy())
    return snapshot


def private_copy(thing: Any) -> Any:
    """A copy of a column, matrix or table that shares nothing editable with it."""
    if isinstance(thing, np.ndarray):
        return thing.copy(order="F")  # columns contiguous, as a matrix is stored
    if isinstance(thing, pd.Series | pd.DataFrame | pd.api.extensions.ExtensionArray):
        return thing.copy()
    if isinstance(thing, Mapping):
        return {key: private_copy(column) for key, column in thing.items()}
    if isinstance(thing, list):
        return deepcopy(thing) if thing and not np.isscalar(thing[0]) else thing.copy()
    if detect.is_polars_dataframe(thing) or detect.is_polars_series(thing):
        return thing.clone()
    return thing


def _matched_by_label(columns: Mapping[Any, Any]) -> dict[Any, Any]:
    """A dict's Series, in the order of the first of them."""
    index = next((column.index for column in columns.values() if isinstance(column, pd.Series)), None)
    return {key: in_order_of(column, index) for key, column in columns.items()}


def in_order_of(thing: Any, index: pd.Index | None) -> Any:
    """A pandas object that has the rows of ``index`` in another order, put in that order."""
    if index is None or not isinstance(thing, pd.Series | pd.DataFrame):
        return thing
    own = thing.index
    is_shuffled = len(own) == len(index) and not own.equals(index) and own.is_unique and own.isin(index).all()
    return thing.reindex(index) if is_shuffled else thing


def by_label(what: str, thing: Any, index: pd.Index | None) -> Any:
    """An argument with one value for each row. A Series is matched by label, and must have every label."""
    if index is None or not isinstance(thing, pd.Series) or thing.index.equals(index):
        return thing
    if thing.index.is_unique and index.isin(thing.index).all():
        return thing.reindex(index)
    raise GlmpyError(f"The labels of {what} do not match the data's index. To match by position, pass .to_numpy().")
