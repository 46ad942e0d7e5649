"""A column of text as the numbers, truth values or dates that all of its cells spell."""

import re
from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np
import pandas as pd

from glmpy.errors import GlmpyError, listing, warn
from glmpy.formula.columns import has_identifiers
from glmpy.formula.labels import SHORT_ISO, YEAR_LAST

ROWS_AT_ONCE = 100_000  # so that a long column is never held as Python strings
FIRST_OLD_YEAR = 69  # as in R and POSIX, 69 is 1969 and 68 is 2068
LEVELS_COMPARED = 1000  # in looking for levels that differ only in letter case
_GROUPING = "'’ \u00a0\u202f"  # between thousands, besides the mark that is not the decimal one


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    point = re.escape(decimal)
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands}{_GROUPING}]\d{{3}})+(?:{point}\d*)?"
    plain = rf"(?:\d+(?:{point}\d*)?|{point}\d+)(?:[eE][-+]?\d+)?"
    return re.compile(rf"[-+−]?(?:{plain}|{grouped}|Inf)|NaN")


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_WHOLE = re.compile(r"[-+]?\d+")
_TRUTH = {"true": True, "false": False}
_R_TRUTH = {"T": True, "F": False}
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_CLOCK = r"(?:[ T,]+\d\d?:\d\d.*)?"
_CLEAR_DATE = re.compile(
    rf"(?:\d{{4}}([-/.])\d\d?\1\d\d?|\d\d?[- ]?{_MONTH}[- ,]*\d\d(?:\d\d)?|{_MONTH} \d\d?,? \d{{4}}){_CLOCK}", re.I
)
_SHORT_YEAR = re.compile(rf"^(\d\d?[- ]?{_MONTH}[- ,]*)(\d\d)(?!\d)", re.I)
_ZONE = re.compile(r":\d\d\S*? ?(Z|UTC|[-+]\d\d:?\d\d)$")


class Spelling(NamedTuple):
    """What the caller has said about how values are written."""

    na_strings: Collection[str]
    decimal: str | None
    dayfirst: bool | None
    as_text: bool = False  # whether cells stay as they were typed


def _is_number(cell: str, decimal: str) -> bool:
    return _NUMBER[decimal].fullmatch(normalize("NFKC", cell)) is not None  # NFKC: full-width digits and points


def _is_date(cell: str, order_fits: Callable[[int, int], bool]) -> bool:
    date = YEAR_LAST.fullmatch(cell)
    return order_fits(int(date[1]), int(date[3])) if date else _CLEAR_DATE.fullmatch(cell) is not None


# Each way of reading a cell. A column can be read in a way only if every cell can.
_READINGS: dict[str, Callable[[str], object]] = {
    "logical": lambda cell: cell in _R_TRUTH or cell.lower() in _TRUTH,
    "whole": _WHOLE.fullmatch,
    ".": lambda cell: _is_number(cell, "."),
    ",": lambda cell: _is_number(cell, ","),
    "no point": lambda cell: "." not in cell and _is_number(cell, ","),
    "no comma": lambda cell: "," not in cell and _is_number(cell, "."),
    "clear date": lambda cell: _is_date(cell, lambda first, second: first == second <= 12),
    "day first": lambda cell: _is_date(cell, lambda first, second: second <= 12),
    "month first": lambda cell: _is_date(cell, lambda first, second: first <= 12),
    "year first": SHORT_ISO.fullmatch,
}


def decimal_marks(cells: Collection[str]) -> set[str]:
    """The marks with which some cell is a number, while it is none with the other mark."""
    return {mark for mark, other in (".,", ",.") for cell in cells if _is_number(cell, mark) > _is_number(cell, other)}


def _full_year(year: str) -> str:
    if len(year) > 2:
        return year
    return ("19" if int(year) >= FIRST_OLD_YEAR else "20") + year


def _with_clear_order(cell: str, dayfirst: bool) -> str:
    date = YEAR_LAST.fullmatch(cell)
    if date is None:
        return _SHORT_YEAR.sub(lambda found: f"{found[1]} {_full_year(found[2])}", cell)
    day, month = (date[1], date[3]) if dayfirst else (date[3], date[1])
    return f"{_full_year(date[4])}-{month:0>2}-{day:0>2}{date[5] or ''}"


def _dates(cells: list[str], dayfirst: bool) -> Any:
    texts = [_with_clear_order(cell, dayfirst) for cell in cells]
    is_zoned = any(map(_ZONE.search, texts))
    try:
        return pd.to_datetime(texts, format="ISO8601", utc=is_zoned).array
    except ValueError:  # names of months, or a.m. and p.m.
        return pd.to_datetime(texts, format="mixed", utc=is_zoned).array


def _numbers(cells: list[str], decimal: str) -> Any:
    dropped = dict.fromkeys(set(".," + _GROUPING) - {decimal})
    plain = str.maketrans({"−": "-", decimal: ".", **dropped})
    texts = [normalize("NFKC", cell).translate(plain) for cell in cells]
    if all(map(_WHOLE.fullmatch, texts)) and all(abs(int(text)) < 2**63 for text in texts):
        return pd.array(list(map(int, texts)), dtype="Int64")
    return np.array(texts, dtype=float)


def _truths(cells: list[str]) -> Any:
    return pd.array([_R_TRUTH.get(cell) or _TRUTH.get(cell.lower(), False) for cell in cells], dtype="boolean")


class TextColumn:
    """A column that was read as text, and the ways in which all its cells can be read."""

    def __init__(self, name: str, column: pd.Series, spelling: Spelling) -> None:
        self.name = name
        self.column = column
        self.spelling = spelling
        self.readings = set(_READINGS)
        for cells, _ in self._parts():
            self.readings = {reading for reading in self.readings if all(map(_READINGS[reading], cells))}
            if not self.readings:
                break

    def _parts(self) -> Iterator[tuple[list[str], np.ndarray]]:
        """For each run of rows, its distinct cells and each row's position among them; -1 where it is missing."""
        for start in range(0, len(self.column), ROWS_AT_ONCE):
            codes, distinct = self.column.iloc[start : start + ROWS_AT_ONCE].factorize()
            stripped = [cell.strip() for cell in distinct.tolist()]
            is_known = np.array([cell not in self.spelling.na_strings for cell in stripped] + [False])
            positions = np.where(is_known, np.cumsum(is_known) - 1, -1)
            yield [cell for cell, known in zip(stripped, is_known) if known], positions[codes]

    def _converted(self, convert: Callable[[list[str]], Any]) -> pd.Series:
        parts = [pd.api.extensions.take(convert(cells), codes, allow_fill=True) for cells, codes in self._parts()]
        return pd.concat(map(pd.Series, parts), ignore_index=True)

    @property
    def decimal_marks(self) -> set[str]:
        """The decimal mark that this column proves, if it proves one."""
        marks = self.readings & {".", ","}
        return marks if len(marks) == 1 else set()

    @property
    def needs_decimal_mark(self) -> bool:
        """Whether its numbers, such as 1,234, change with the decimal mark."""
        return self.readings >= {".", ","} and not self.readings >= {"no point", "no comma"}

    def values(self, marks_in_file: set[str], prefers_comma: bool) -> pd.Series:
        """The column as what it spells."""
        if len(self.readings) == len(_READINGS):  # no cell rules anything out
            return pd.Series(np.nan, self.column.index)
        if "logical" in self.readings:
            truths = self._converted(_truths)
            return truths if truths.hasnans else truths.astype(bool)
        if self.readings & {".", ","}:
            return self._as_numbers(self._decimal_mark(marks_in_file, prefers_comma))
        if self.readings & {"day first", "month first"}:
            return self._as_dates()
        return self._as_text()

    def _decimal_mark(self, marks_in_file: set[str], prefers_comma: bool) -> str:
        if not self.needs_decimal_mark:
            return "." if "." in self.readings else ","
        if self.spelling.decimal or len(marks_in_file) == 1:
            return self.spelling.decimal or min(marks_in_file)
        if not marks_in_file and ("no point" if prefers_comma else "no comma") in self.readings:
            return "," if prefers_comma else "."
        example = next(cell for cells, _ in self._parts() for cell in cells if re.search("[.,]", cell))
        raise GlmpyError(
            f"In column '{self.name}', the mark in '{example}' could be for decimals or thousands. "
            'Say which mark is for decimals: decimal="," or decimal=".".'
        )

    def _as_numbers(self, decimal: str) -> pd.Series:
        numbers = self._converted(lambda cells: _numbers(cells, decimal))
        if numbers.dtype == "Int64" and not numbers.hasnans:
            return numbers.astype(np.int64)
        rounded = pd.Series(numbers.to_numpy(dtype=float, na_value=np.nan))
        if "whole" not in self.readings or not has_identifiers(rounded.to_numpy()):
            return rounded
        if numbers.dtype == "Int64":
            return numbers
        return rounded if rounded.nunique() == self.column.nunique() else self._as_text()  # doubles would merge IDs

    def _as_dates(self) -> pd.Series:
        dayfirst = self.spelling.dayfirst
        orders = [first for first in (True, False) if ("day first" if first else "month first") in self.readings]
        example = self.column.dropna().iloc[0]
        is_ambiguous = "year first" in self.readings or (len(orders) == 2 and "clear date" not in self.readings)
        if dayfirst is None and is_ambiguous:
            warn(
                f"In column '{self.name}', dates such as '{example}' do not show whether the day or the month "
                "comes first, so it stays text. To use it in a model, pass dayfirst=True or dayfirst=False."
            )
            return self._as_text()
        try:
            return self._converted(lambda cells: _dates(cells, dayfirst if dayfirst in orders else orders[0]))
        except (ValueError, OverflowError) as error:
            warn(f"Column '{self.name}' looks like dates but stays text, since one is not valid: {error}")
            return self._as_text()

    def _as_text(self) -> pd.Series:
        column = self.column
        if column.str.endswith((" ", "\t", "\u00a0")).any() or column.str.startswith((" ", "\t", "\u00a0")).any():
            column = column.str.strip()
            column = column.mask(column.isin(self.spelling.na_strings))
        spellings: dict[str, str] = {}
        for level in column.iloc[:ROWS_AT_ONCE].dropna().unique()[:LEVELS_COMPARED].tolist():
            twin = spellings.setdefault(level.lower(), level)
            if twin != level:
                pair = listing([twin, level])
                warn(f"Column '{self.name}' has {pair}, which differ only in letter case and count as two levels.")
                break
        return column
