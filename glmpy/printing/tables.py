"""R's tables of coefficients and of tests."""

import math
import re
from collections.abc import Collection, Sequence
from typing import ClassVar, Self

import pandas as pd

from glmpy.printing.layout import for_console, matrix, note_lines
from glmpy.printing.markup import Printed
from glmpy.printing.numbers import format_numbers, format_p_values, round_to, stars, zap_small

LEGEND = "Signif. codes:  0 ‘***’ 0.001 ‘**’ 0.01 ‘*’ 0.05 ‘.’ 0.1 ‘ ’ 1"
Column = list[float]


def _estimates(columns: list[Column], digits: int) -> list[list[str]]:
    """Estimates and their errors share a layout, with decimals enough for the smallest."""
    flat = [x for column in columns for x in column]
    smallest = min((abs(x) for x in flat if x and math.isfinite(x)), default=1.0)
    places = max(1, digits - 1 - math.floor(math.log10(smallest)))
    texts = format_numbers(round_to(flat, places), digits)
    size = len(columns[0])
    return [texts[i * size : (i + 1) * size] for i in range(len(columns))]


def _with_gaps(columns: list[Column], cells: list[list[str]], gaps: list[str]) -> list[list[str]]:
    """The cells, with each row's own mark where a value is missing."""
    return [
        [gap if math.isnan(x) else text for x, text, gap in zip(column, texts, gaps)]
        for column, texts in zip(columns, cells)
    ]


def stat_table(
    table: pd.DataFrame,
    digits: int,
    *,
    estimates: int = 0,
    statistics: Collection[int] = (),
    zapped: Collection[int] = (),
) -> list[str]:
    """A table whose first ``estimates`` columns go together and whose last may hold p-values."""
    headers = [str(name) for name in table.columns]
    columns: list[Column] = table.to_numpy(dtype=float).T.tolist()
    p_values = columns[-1] if headers[-1].startswith("Pr(") else []
    test_digits = max(1, min(5, digits - 1))
    cells = _estimates(columns[:estimates], digits) if estimates else []
    for j in range(estimates, len(columns) - bool(p_values)):
        shown = zap_small(columns[j], digits) if j in zapped else columns[j]
        cells.append(format_numbers(round_to(shown, test_digits) if j in statistics else shown, digits))
    if p_values:
        cells.append(format_p_values(p_values, test_digits))
    gaps = [""] * len(table)
    if estimates:  # a row with no estimate is aliased, which R marks NA; beside an estimate, a gap is a NaN
        gaps = ["NA" if math.isnan(estimate) else "NaN" for estimate in columns[0]]
    cells = _with_gaps(columns, cells, gaps)
    rows = [str(name) for name in table.index]
    marks = [stars(p) for p in p_values]
    if not any(p < 0.1 for p in p_values):
        return matrix(rows, headers, cells)
    width = max(map(len, marks))
    return [*matrix(rows, [*headers, ""], [*cells, [mark.ljust(width) for mark in marks]]), "---", LEGEND]


def coefficient_table(table: pd.DataFrame, digits: int) -> list[str]:
    """Estimates, standard errors and, where there are any, statistics and p-values."""
    return stat_table(table, digits, estimates=min(2, table.shape[1]), statistics=[2])


def anova_table(table: pd.DataFrame, digits: int = 5) -> list[str]:
    """An analysis of variance or deviance, in which an empty cell is left blank."""
    names = list(enumerate(table.columns))
    statistics = [j for j, name in names if re.fullmatch(r". value|F|Cp|Chisq", name)]
    zapped = [j for j, name in names if j not in statistics and not name.endswith("Df")]
    return stat_table(table, digits, statistics=statistics, zapped=zapped)


class AnovaTable(Printed, pd.DataFrame):
    """A DataFrame that prints as R's table of tests. Whatever is derived from it is a plain DataFrame."""

    _metadata: ClassVar[list[str]] = ["heading", "notes", "terms", "test_df"]
    heading: str = ""
    notes: Sequence[str] = ()
    terms: Sequence[str] = ()  # what its rows are about, if their labels are only numbers

    _described_as = "a table of tests"

    @classmethod
    def of(cls, columns: object, index: Sequence[str], heading: str, notes: Sequence[str] = ()) -> Self:
        """A table that prints under ``heading``."""
        table = cls(columns, index=index)
        table.heading = heading
        table.notes = notes
        return table

    def _body(self) -> list[str] | None:
        """The lines below the heading, or None if the user has put other things than numbers in the table."""
        return anova_table(self) if _is_numeric(self) else None

    def __repr__(self) -> str:
        body = None if self.empty else self._body()
        if body is None:
            return pd.DataFrame.__repr__(self)
        notes = ["", *note_lines(self.notes)] if self.notes else []
        return for_console([*filter(None, [self.heading]), *body, *notes])


def _is_numeric(table: pd.DataFrame) -> bool:
    return all(dtype.kind in "fiu" for dtype in table.dtypes)


class CoefficientTable(AnovaTable):
    """A table of coefficients with their tests."""

    test_df: float = math.inf

    def _body(self) -> list[str] | None:
        return [*coefficient_table(self, 5), ""] if _is_numeric(self) else None


class EstimatesTable(AnovaTable):
    """Estimates with their errors and limits, and perhaps a test."""

    def _body(self) -> list[str] | None:
        if not _is_numeric(self):
            return None
        has_test = str(self.columns[-1]).startswith("Pr(")
        last = self.shape[1] - 1 - has_test  # R takes this column for a statistic
        return stat_table(self, 5, estimates=last, statistics=[last])


class ModelsTable(AnovaTable):
    """A comparison of models that R prints as a plain data frame, text columns and all."""

    def _body(self) -> list[str]:
        cells = []
        for _, column in self.items():
            is_numeric = column.dtype.kind == "f"
            cells.append(format_numbers(column, missing="") if is_numeric else list(map(str, column)))
        return matrix(list(map(str, self.index)), list(map(str, self.columns)), cells)
