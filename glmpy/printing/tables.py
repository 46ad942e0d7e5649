"""R's tables of coefficients and of tests."""

import math
import re
from collections.abc import Collection, Sequence
from typing import Any, ClassVar

import pandas as pd

from glmpy.printing.layout import matrix, note_lines
from glmpy.printing.markup import preformatted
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
    has_p = headers[-1].startswith("Pr(")
    test_digits = max(1, min(5, digits - 1))
    cells = _estimates(columns[:estimates], digits) if estimates else []
    for j in range(estimates, len(columns) - has_p):
        shown = zap_small(columns[j], digits) if j in zapped else columns[j]
        if j in statistics:
            shown = round_to(shown, test_digits)
        cells.append(format_numbers(shown, digits))
    if has_p:
        cells.append(format_p_values(columns[-1], test_digits))
    # A row with no estimate is aliased, which R marks NA; beside an estimate, a gap is a NaN.
    gaps = [("NA" if math.isnan(x) else "NaN") if estimates else "" for x in columns[0]]
    cells = [[gap if math.isnan(x) else text for x, text, gap in zip(*pair, gaps)] for pair in zip(columns, cells)]
    starred = has_p and any(p < 0.1 for p in columns[-1])
    if starred:
        marks = [stars(p) for p in columns[-1]]
        width = max(map(len, marks))
        headers.append("")
        cells.append([mark.ljust(width) for mark in marks])
    return matrix([str(name) for name in table.index], headers, cells) + (["---", LEGEND] if starred else [])


def coefficient_table(table: pd.DataFrame, digits: int) -> list[str]:
    """Estimates, standard errors and, where there are any, statistics and p-values."""
    return stat_table(table, digits, estimates=min(2, table.shape[1]), statistics=[2])


def anova_table(table: pd.DataFrame, digits: int = 5) -> list[str]:
    """An analysis of variance or deviance, in which an empty cell is left blank."""
    names = list(enumerate(table.columns))
    statistics = [j for j, name in names if re.fullmatch(r". value|F|Cp|Chisq", name)]
    zapped = [j for j, name in names if j not in statistics and not name.endswith("Df")]
    return stat_table(table, digits, statistics=statistics, zapped=zapped)


class Table(pd.DataFrame):
    """A DataFrame that prints as R's table. Whatever is derived from it is a plain DataFrame."""

    _metadata: ClassVar[list[str]] = ["heading", "notes"]
    heading: str = ""
    notes: Sequence[str] = ()

    @classmethod
    def of(cls, columns: Any, index: Sequence[str], heading: str, notes: Sequence[str] = ()) -> "Table":
        """A table of numbers, printed under ``heading``."""
        table = cls(columns, index=index, dtype=float)
        table.heading, table.notes = heading, notes
        return table

    def body(self) -> list[str]:
        """The lines below the heading."""
        return anova_table(self)

    def __repr__(self) -> str:
        if self.empty or any(dtype.kind not in "fiu" for dtype in self.dtypes):
            return super().__repr__()  # the user has changed it
        notes = ["", *note_lines(self.notes)] if self.notes else []
        return "\n".join([self.heading, *self.body(), *notes])

    def _repr_html_(self) -> str:
        return preformatted(repr(self))


class CoefficientTable(Table):
    """A table of coefficients with their tests."""

    def body(self) -> list[str]:
        """The lines below the heading."""
        return [*coefficient_table(self, 5), ""]
