"""R's summary of a table, or of one column."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from glmpy.errors import GlmpyError
from glmpy.formula.columns import as_value
from glmpy.formula.conversion import as_text, has_time_of_day
from glmpy.formula.tables import Table, is_dask, is_table
from glmpy.formula.values import DAY, Factor, Logical, Matrix, Time, Value, missing, numbers, size
from glmpy.printing.frames import RFrame, RSeries
from glmpy.printing.layout import columns_of, matrix, named_vector, padded
from glmpy.printing.numbers import format_numbers, zap_small

DIGITS = 4
ZAPPED_BEYOND = 4  # digits more than are shown: R rounds away what is smaller beside the largest value
LEVELS_IN_TABLE, LEVELS_ALONE = 7, 100  # the most rows that a factor gets
_STATISTICS = ["Min.", "1st Qu.", "Median", "Mean", "3rd Qu.", "Max."]


class _Description(NamedTuple):
    names: list[str]
    values: list[Any]
    texts: list[str]

    def with_missing(self, count: int) -> "_Description":
        if not count:
            return self
        return _Description([*self.names, "NA's"], [*self.values, count], [*self.texts, str(count)])


def _padded(texts: Sequence[str]) -> list[str]:
    return [padded(text, max(map(columns_of, texts))) for text in texts]


def _statistics(values: np.ndarray) -> list[float]:
    known = values[~np.isnan(values)]
    if not len(known):
        return [math.nan] * len(_STATISTICS)
    with np.errstate(all="ignore"):
        quartiles = np.quantile(known, [0.25, 0.5, 0.75])
        ends = np.quantile(known, [0.25, 0.5, 0.75], method="nearest")  # where an infinite value leaves no mean
        lower, median, upper = np.where(np.isnan(quartiles), ends, quartiles)
        return [float(own) for own in (known.min(), lower, median, known.mean(), upper, known.max())]


def _of_times(time: Time) -> _Description:
    seconds = np.array(_statistics(time.clock))
    if not has_time_of_day(time.clock):
        seconds -= seconds % DAY
    texts = as_text(Time(np.floor(seconds), np.floor(seconds))).strings() or ["NA"] * len(seconds)
    return _Description(_STATISTICS, list(pd.to_datetime(seconds, unit="s")), _padded(texts))


def _of_factor(factor: Factor, most: int) -> _Description:
    counts = np.bincount(factor.codes[factor.codes >= 0], minlength=len(factor.levels))
    names = list(factor.levels)
    gaps = int(missing(factor).sum())
    room = most - bool(gaps)
    if len(names) > room:
        order = np.argsort(-counts, kind="stable")
        names = [*(names[i] for i in order[: room - 1]), "(Other)"]
        counts = np.append(counts[order[: room - 1]], counts[order[room - 1 :]].sum())
    values = [*counts.tolist(), *([gaps] if gaps else [])]
    width = len(str(max(values, default=0)))
    return _Description([*names, "NA's"][: len(values)], values, [str(count).rjust(width) for count in values])


def _describe(value: Value, digits: int, most_levels: int) -> _Description:
    gaps = int(missing(value).sum())
    if isinstance(value, Factor) and not value.text:
        return _of_factor(value, most_levels)
    if isinstance(value, Factor):
        entries: dict[str, Any] = {"Length": size(value), "Class": "character", "Mode": "character"}
    elif isinstance(value, Logical):
        counts = {"FALSE": int(np.sum(value.values == 0)), "TRUE": int(np.sum(value.values == 1)), "NA's": gaps}
        entries = {"Mode": "logical"} | {name: count for name, count in counts.items() if count}
    elif isinstance(value, Time) and not value.duration:
        return _of_times(value).with_missing(gaps)
    else:
        values = _statistics(numbers(value))
        texts = format_numbers(zap_small([*values, gaps], digits + ZAPPED_BEYOND)[:-1], digits)  # R counts the gaps in
        return _Description(_STATISTICS, values, texts).with_missing(gaps)
    return _Description(list(entries), list(entries.values()), _padded(list(map(str, entries.values()))))


class ColumnSummary(RSeries):
    """One column's statistics or counts. Whatever is derived from it is a plain Series."""

    _metadata = ["_name", "texts"]  # noqa: RUF012 (pandas' own attribute)
    texts: list[str]

    def r_lines(self) -> list[str] | None:
        is_as_made = len(self) == len(self.texts) > 0
        return named_vector(list(map(str, self.index)), [text.strip() for text in self.texts]) if is_as_made else None


class TableSummary(RFrame):
    """R's cells of text, with a column for each of the table's. Whatever is derived from it is a plain DataFrame."""

    def r_lines(self) -> list[str] | None:
        if self.empty or not all(isinstance(cell, str) for cell in self.to_numpy().flat):
            return None
        headers = []
        for name, cells in self.items():
            names_width = columns_of(cells.iloc[0][: _colon(cells.tolist())])
            indent = max(math.floor(names_width - columns_of(str(name)) / 2), 0)  # about centred on the colons
            headers.append(" " * indent + str(name))
        return matrix([""] * len(self), headers, self.to_numpy().T.tolist(), left=True)


def _colon(cells: list[str]) -> int:
    """Where the names end: the first place at which every cell has a colon."""
    filled = [cell for cell in cells if cell]
    places = range(min(map(len, filled), default=0))
    return next((i for i in places if all(cell[i] == ":" for cell in filled)), cells[0].find(":"))


def _cells(value: Value, digits: int) -> list[str]:
    found = _describe(value, digits, LEVELS_IN_TABLE)
    return [f"{name}:{text}  " for name, text in zip(_padded(found.names or [""]), found.texts)]


def describe(data: Any, digits: int | None) -> TableSummary | ColumnSummary:
    """The summary of a table or of a column."""
    if is_dask(data):
        raise GlmpyError("summary is not supported for a Dask table. Use its own describe().")
    if is_table(data):
        table = Table(data)
        names = table.names
        values = [table.column(name) for name in table.names]
    else:
        value = as_value(data)
        if not isinstance(value, Matrix):
            found = _describe(value, digits or DIGITS, LEVELS_ALONE)
            result = ColumnSummary(found.values, found.names)
            result.texts = found.texts
            return result
        names = [f"V{j + 1}" for j in range(len(value.values))]
        values = list(value.values)
    columns = [_cells(value, digits or DIGITS) for value in values]
    height = max(map(len, columns), default=0)
    cells = np.array([column + [""] * (height - len(column)) for column in columns], dtype=object)
    return TableSummary(cells.reshape(len(names), height).T, columns=names)
