"""Tables of counts as pandas objects that print as R's: a DataFrame for two ways, and a Series for any other number."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from glmpy.arguments import as_floats
from glmpy.arrays import Floats
from glmpy.errors import GlmpyError
from glmpy.formula.labels import label
from glmpy.printing.frames import RFrame, RSeries, is_printable
from glmpy.printing.layout import columns_of, matrix, named_vector, padded
from glmpy.printing.numbers import format_numbers


@dataclass(frozen=True)
class Counts:
    """An array with a name and levels for each of its ways."""

    values: Floats
    ways: list[pd.Index]

    @classmethod
    def of(cls, table: Any, what: str = "The table") -> "Counts":
        """From a result of `xtabs` or `pd.crosstab`, a dict, or an array."""
        if isinstance(table, dict):
            table = pd.Series(table)
        values = as_floats(table, what)
        if not values.ndim or not values.size:
            raise GlmpyError(f"{what} must be a table or an array of counts.")
        if isinstance(table, pd.DataFrame):
            return cls(values, [table.index, table.columns])
        if not isinstance(table, pd.Series):
            return cls(values, [pd.RangeIndex(size) for size in values.shape])
        if not table.index.is_unique:
            return cls(values, [pd.RangeIndex(len(values))])
        factorised = [table.index.get_level_values(way).factorize() for way in range(table.index.nlevels)]
        cells = np.zeros([len(levels) for _, levels in factorised])
        cells[tuple(codes for codes, _ in factorised)] = values
        return cls(cells, [levels.rename(name) for (_, levels), name in zip(factorised, table.index.names)])

    def like(self, values: Floats) -> "CountSeries | CountFrame":
        """Other values with the same labels."""
        return Counts(values, self.ways).to_pandas()

    def to_pandas(self) -> "CountSeries | CountFrame":
        """The table as users get it."""
        is_whole = bool(np.isfinite(self.values).all() and (self.values % 1 == 0).all())
        is_exact = np.abs(self.values).max(initial=0) < 2**53
        values = self.values.astype(np.int64) if is_whole and is_exact else self.values
        if len(self.ways) == 2:
            return CountFrame(values, *self.ways)
        index = self.ways[0] if len(self.ways) == 1 else pd.MultiIndex.from_product(self.ways)
        return CountSeries(values.ravel(), index, name="Freq")

    def as_data_frame(self, name: str) -> pd.DataFrame:
        """One row for each cell, the first way varying fastest."""
        codes = np.unravel_index(np.arange(self.values.size), self.values.shape, order="F")
        columns = {
            way.name or f"Var{k + 1}": pd.Categorical.from_codes(own, list(way))
            for k, (way, own) in enumerate(zip(self.ways, codes))
        }
        counts = Counts(self.values.ravel(order="F"), [pd.RangeIndex(self.values.size)]).to_pandas()
        return pd.DataFrame(columns | {name: counts.to_numpy()})

    def lines(self) -> list[str]:
        """R's text."""
        cells = np.array(format_numbers(self.values.ravel(), missing=""), dtype=object).reshape(self.values.shape)
        names = [str(way.name or "") for way in self.ways]
        levels = [[label(level) for level in way.tolist()] for way in self.ways]
        if len(names) == 1:
            return [names[0], *named_vector(levels[0], cells.tolist())]
        lines = []
        for backwards in product(*(range(len(own)) for own in levels[:1:-1])):  # the third way varies fastest
            place = backwards[::-1]
            panel = _two_ways(names, levels, np.moveaxis(cells, (0, 1), (-2, -1))[place])
            titles = [f"{name} = {own[i]}" for name, own, i in zip(names[2:], levels[2:], place)]
            lines += [", , " + ", ".join(titles), "", *panel, ""] if titles else panel
        return lines


def _two_ways(names: list[str], levels: list[list[str]], cells: np.ndarray) -> list[str]:
    widest = max(map(columns_of, levels[0]))
    margin = max(columns_of(names[0]), 2 + widest)
    rows = [" " * (margin - widest) + padded(level, widest) for level in levels[0]]
    lines = []
    for i, line in enumerate(matrix(rows, levels[1], cells.T.tolist())):
        is_header = i % (len(rows) + 1) == 0  # a wide table has several
        lines += [" " * margin + names[1], names[0] + line[columns_of(names[0]) :]] if is_header else [line]
    return lines


class CountSeries(RSeries):
    """A table of one way, or of three or more with a level of the index for each."""

    @property
    def _constructor(self) -> type:
        return CountSeries

    def r_lines(self) -> list[str] | None:
        if not (is_printable(self) and self.index.is_unique and all(self.index.names)):
            return None
        counts = Counts.of(self)
        return counts.lines() if counts.values.size == self.size else None

    def as_data_frame(self, responseName: str = "Freq") -> pd.DataFrame:
        """A factor for each way beside the counts, as a log-linear model takes them."""
        return Counts.of(self).as_data_frame(responseName)


class CountFrame(RFrame):
    """A table of two ways."""

    @property
    def _constructor(self) -> type:
        return CountFrame

    def r_lines(self) -> list[str] | None:
        is_named = self.index.name is not None and self.columns.name is not None
        return Counts.of(self).lines() if is_named and is_printable(self) else None

    as_data_frame = CountSeries.as_data_frame
