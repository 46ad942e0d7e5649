"""Results that are pandas objects, and print as R's vectors and matrices.

What is derived from one, such as ``np.exp(confint(fit))``, prints the same way for as long as it holds only numbers
under plain labels, and as pandas prints it otherwise.
"""

from typing import Any

import numpy as np
import pandas as pd

from glmpy.errors import GlmpyError
from glmpy.printing.layout import for_console, matrix, named_vector
from glmpy.printing.markup import preformatted, without_mathematics
from glmpy.printing.numbers import format_numbers

MOST_PRINTED = 10_000  # values; pandas shortens a larger result


def is_printable(values: pd.Series | pd.DataFrame) -> bool:
    """Whether an object holds only plain numbers, and few enough to print."""
    dtypes = [values.dtype] if isinstance(values, pd.Series) else values.dtypes
    return 0 < values.size <= MOST_PRINTED and all(isinstance(own, np.dtype) and own.kind in "fiu" for own in dtypes)


def _labels(axis: pd.Index, unnamed: str) -> list[str]:
    if axis.equals(pd.RangeIndex(len(axis))):
        return [unnamed.format(i + 1) for i in axis]
    return list(map(str, axis))


class RSeries(pd.Series):
    """A Series that may have R's text."""

    def r_lines(self) -> list[str] | None:
        """R's text, or None to leave the printing to pandas."""
        raise NotImplementedError

    def __repr__(self) -> str:
        lines = self.r_lines()
        return pd.Series.__repr__(self) if lines is None else for_console(lines)


class RFrame(pd.DataFrame):
    """A DataFrame that may have R's text."""

    def r_lines(self) -> list[str] | None:
        """R's text, or None to leave the printing to pandas."""
        raise NotImplementedError

    def __repr__(self) -> str:
        lines = self.r_lines()
        return pd.DataFrame.__repr__(self) if lines is None else for_console(lines)

    def _repr_html_(self) -> str | None:
        if self.r_lines() is not None:
            return preformatted(repr(self))
        markup = pd.DataFrame._repr_html_(self)
        return markup and without_mathematics(markup)


class NamedVector(RSeries):
    """Numbers by name. It refuses a number for a name, since R counts from 1 and Python from 0."""

    @property
    def _constructor(self) -> type:
        return NamedVector

    @property
    def _constructor_expanddim(self) -> type:
        return NamedMatrix

    @property
    def _has_names(self) -> bool:
        return self.index.inferred_type == "string"

    def r_lines(self) -> list[str] | None:
        if not (is_printable(self) and self._has_names):
            return None
        return named_vector(list(self.index), format_numbers(self.tolist()))

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, int | np.integer) and self._has_names:
            raise GlmpyError(
                "Pick a coefficient by name, or by position with .iloc, which counts from 0: "
                f"R's [{key}] is .iloc[{key - 1}]."
            )
        return super().__getitem__(key)


def number_matrix(table: pd.DataFrame, digits: int = 7) -> list[str]:
    """A matrix as R prints one, with a layout for each column."""
    cells = [format_numbers(column, digits) for column in table.to_numpy(dtype=float).T.tolist()]
    rows = _labels(table.index, "[{},]")
    if rows != list(map(str, table.index)):
        rows = [row.rjust(len(rows[-1])) for row in rows]
    return matrix(rows, _labels(table.columns, "[,{}]"), cells)


class NamedMatrix(RFrame):
    """Numbers by the names of their rows and columns."""

    @property
    def _constructor(self) -> type:
        return NamedMatrix

    @property
    def _constructor_sliced(self) -> type:
        return NamedVector

    def r_lines(self) -> list[str] | None:
        is_flat = self.index.nlevels == self.columns.nlevels == 1
        return number_matrix(self) if is_flat and is_printable(self) else None
