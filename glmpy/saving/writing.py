"""From a model to plain data: JSON's own values, and objects whose ``"type"`` says what they stand for."""

import datetime
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from glmpy.design.row_arguments import NOT_HELD
from glmpy.errors import GlmpyError, describe
from glmpy.fit.fitted import AnyFitted, Fitted, unwrap
from glmpy.formula.syntax import Node, parse
from glmpy.models.paths.data import Design
from glmpy.saving.records import FITS, RECORDS
from glmpy.saving.stripping import FromCaller, stripped_call, stripped_encoding, stripped_sample

LARGE_ARRAY = 100  # values: an array with more stands beside the JSON, and not in it
_RECORD_NAMES = {record.cls: name for name, record in RECORDS.items()}
_FIT_NAMES = {kind.cls: name for name, kind in FITS.items()}
_LABEL_TYPES = (str, int, float, np.number, np.bool_, datetime.date, pd.Timedelta, pd.Interval)


def _reads_back(node: Node) -> bool:
    """Whether an expression's text gives that expression again. Those that glmpy makes itself may not."""
    try:
        return repr(parse(node.text)) == repr(node)
    except GlmpyError:
        return False


def _as_labels(values: Any) -> Any:
    """The data's own spellings of levels. One of a type that the format lacks is saved as its text."""
    if isinstance(values, Mapping):
        return {level: own for level, own in values.items() if isinstance(own, _LABEL_TYPES)}
    return values and [own if isinstance(own, _LABEL_TYPES) else str(own) for own in values]


class Writer:
    """Turns one model into plain data, and collects its large arrays in ``members``."""

    def __init__(self) -> None:
        self.members: dict[str, bytes] = {}

    def plain(self, value: Any) -> Any:
        """Any value that a model may hold."""
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float):
            return float(value) if math.isfinite(value) else {"type": "number", "text": repr(float(value))}
        if value is None or isinstance(value, str | int):
            return value
        if isinstance(value, Fitted):
            return self._fit(value)
        if isinstance(value, Node) and _reads_back(value):
            return {"type": "expression", "text": value.text}
        if type(value) in _RECORD_NAMES:
            return self._record(value)
        if isinstance(value, FromCaller):
            return {"type": "from env", "name": value.key}
        if isinstance(value, np.ndarray):
            return self._array(value)
        if isinstance(value, list | range):
            return list(map(self.plain, value))
        return self._collection(value) or self._of_library(value)

    def _tagged(self, kind: str, fields: Mapping[str, Any]) -> dict[str, Any]:
        return {"type": kind} | {name: self.plain(value) for name, value in fields.items()}

    def _fit(self, model: AnyFitted) -> dict[str, Any]:
        fit = unwrap(model)
        fields = {"call": stripped_call(fit.call), "sample": stripped_sample(fit), "path": model.path}
        return self._tagged(_FIT_NAMES[type(fit)], fields | {name: getattr(fit, name) for name in fit.saved})

    def _record(self, value: Any) -> dict[str, Any]:
        if isinstance(value, Design) and value.encoding is not None:
            value = replace(value, encoding=stripped_encoding(value.encoding))
        kind = _RECORD_NAMES[type(value)]
        fields = {name.strip("_"): getattr(value, name) for name in RECORDS[kind].fields.split()}
        labels = fields.keys() & ({"labels"} if kind == "axis" else {"originals", "classes"})
        return self._tagged(kind, fields | {name: _as_labels(fields[name]) for name in labels})

    def _array(self, array: np.ndarray) -> Any:
        if array.dtype.kind not in "fiub":
            return self.plain(array.tolist())
        # The layout in memory decides the order in which products are added up, and so their last bit.
        order: Any = "C" if np.array(array, order="K").flags.c_contiguous else "F"
        dtype = array.dtype.newbyteorder("<")
        fields = {"dtype": dtype.name, "shape": list(array.shape), "order": order}
        if array.size <= LARGE_ARRAY:
            return self._tagged("array", fields | {"values": array.ravel(order).tolist()})
        name = f"arrays/{len(self.members)}"
        self.members[name] = array.astype(dtype, copy=False).tobytes(order)
        return self._tagged("array", fields | {"file": name})

    def _collection(self, value: Any) -> dict[str, Any] | None:
        if isinstance(value, tuple):
            return self._tagged("tuple", {"items": list(value)})
        if isinstance(value, set | frozenset):
            return self._tagged("set", {"items": sorted(value)})
        if isinstance(value, Mapping):
            return self._tagged("mapping", {"keys": list(value), "values": list(value.values())})
        return None

    def _of_library(self, value: Any) -> dict[str, Any]:
        if value is NOT_HELD:
            return {"type": "not held"}
        if isinstance(value, np.ufunc):
            return {"type": "ufunc", "name": value.__name__}
        if isinstance(value, pd.Index):
            return self._tagged("index", {"items": value.tolist(), "name": value.name})
        if isinstance(value, pd.Series):
            return self._tagged("series", {"index": self._index(value), "values": value.to_numpy()})
        if isinstance(value, pd.DataFrame):
            columns = [column.to_numpy() for _, column in value.items()]
            return self._tagged("table", {"index": self._index(value), "names": value.columns, "columns": columns})
        if isinstance(value, ExtensionArray):
            return self._tagged("whole numbers", {"items": [None if pd.isna(own) else int(own) for own in value]})
        if isinstance(value, pd.Timedelta):
            return {"type": "duration", "text": value.isoformat()}
        if isinstance(value, datetime.date):
            kind = "time stamp" if isinstance(value, datetime.datetime) else "date"
            return {"type": kind, "text": value.isoformat()}
        if isinstance(value, pd.Interval):
            return self._tagged("interval", {"left": value.left, "right": value.right, "closed": value.closed})
        raise GlmpyError(
            f"The model holds {describe(value)}, which is not plain data and cannot be saved. "
            "Compute that term as a column first."
        )

    @staticmethod
    def _index(table: pd.Series | pd.DataFrame) -> pd.Index | None:
        is_default = isinstance(table.index, pd.RangeIndex) and table.index.equals(pd.RangeIndex(len(table)))
        return None if is_default else table.index
