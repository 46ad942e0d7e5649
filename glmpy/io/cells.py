"""Text cells as numbers, truth values and dates, however they are spelt."""

import re
from collections.abc import Collection
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from glmpy.errors import GlmpyError, listing, warn


def _number(decimal: str) -> re.Pattern[str]:
    point, group = re.escape(decimal), "[" + ("." if decimal == "," else ",") + "'’ \u00a0\u202f]"
    whole = rf"(?:[1-9]\d{{0,2}}(?:{group}\d{{3}})+|\d+)"
    return re.compile(rf"[-+−]?(?:(?:{whole}(?:{point}\d*)?|{point}\d+)(?:[eE][-+]?\d+)?|Inf)|NaN")


NUMBER = {decimal: _number(decimal) for decimal in ".,"}
_TRUTH = {"true": True, "false": False}
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_CLOCK = r"(?:[ T,]+\d\d?:\d\d.*)?"
_YEAR_LAST = re.compile(rf"(\d\d?)([-/.])(\d\d?)\2(?:\d{{4}}|\d\d){_CLOCK}")
_PLAIN_DATE = re.compile(
    rf"(?:\d{{4}}([-/.])\d\d?\1\d\d?|\d\d?[- ]{_MONTH}[- ,]+\d\d(?:\d\d)?|{_MONTH} \d\d?,? \d{{4}}){_CLOCK}",
    re.IGNORECASE,
)


def decimal_marks(cells: Collection[str]) -> set[str]:
    """The decimal marks for which some cell is a number only with that mark."""
    return {
        mark
        for mark, other in (".,", ",.")
        if any(mark in cell and NUMBER[mark].fullmatch(cell) and not NUMBER[other].fullmatch(cell) for cell in cells)
    }


def _numbers(name: str, cells: list[str], decimal: str | None) -> Any:
    if not re.search(r"\d|Inf|NaN", cells[0]):
        return None
    cells = [normalize("NFKC", cell) for cell in cells]  # full-width digits and points
    marks = [mark for mark, pattern in NUMBER.items() if all(map(pattern.fullmatch, cells))]
    if not marks:
        return None
    if len(marks) == 2 and decimal is None and (odd := next((c for c in cells if "," in c), None)):
        raise GlmpyError(
            f"In column '{name}', the comma of '{odd}' could mark decimals or thousands. "
            'Say which mark is for decimals: decimal="," or decimal=".".'
        )
    mark = marks[0] if len(marks) == 1 else decimal or "."
    plain = str.maketrans({"−": "-", mark: "."} | dict.fromkeys(set(".,'’ \u00a0\u202f") - {mark}))
    return pd.to_numeric(np.array([cell.translate(plain) for cell in cells], dtype=object), errors="coerce")


def _dates(name: str, cells: list[str], dayfirst: bool | None) -> Any:
    if all(map(_PLAIN_DATE.fullmatch, cells)):
        dayfirst = False
    elif all(_YEAR_LAST.fullmatch(cell) for cell in cells):
        parts = np.array([re.split(r"\D", cell)[:2] for cell in cells], dtype=int)
        orders = [first for first in (False, True) if parts[:, int(first)].max() <= 12]
        if len(orders) == 2 and dayfirst is None and len(unclear := np.flatnonzero(parts[:, 0] != parts[:, 1])):
            raise GlmpyError(
                f"In column '{name}', '{cells[unclear[0]]}' could have the day or the month first. "
                "Say which: dayfirst=True or dayfirst=False."
            )
        if not orders:
            return None
        dayfirst = orders[0] if len(orders) == 1 else bool(dayfirst)
    else:
        return None
    zoned = any(re.search(r":\d\d\S*? ?(Z|UTC|[-+]\d\d:?\d\d)$", cell) for cell in cells[:100])
    iso = all(re.match(r"\d{4}-\d\d-\d\d", cell) for cell in cells)
    stamps = pd.to_datetime(cells, format="ISO8601" if iso else "mixed", dayfirst=dayfirst, utc=zoned, errors="coerce")
    return None if stamps.hasnans else stamps.array


def interpret(column: pd.Series, na_strings: Collection[str], decimal: str | None, dayfirst: bool | None) -> Any:
    """A column that was read as text, as whatever all its cells spell."""
    codes, found = column.factorize()
    name, stripped = str(column.name), [str(cell).strip() for cell in found.tolist()]
    cells = list(dict.fromkeys(cell for cell in stripped if cell not in na_strings))
    if not cells:
        return np.full(len(column), np.nan)
    position = {cell: i for i, cell in enumerate(cells)}
    codes = np.array([*(position.get(cell, -1) for cell in stripped), -1])[codes]
    if all(cell.lower() in _TRUTH for cell in cells):
        truths = pd.array([_TRUTH[cell.lower()] for cell in cells]).take(codes, allow_fill=True)
        return truths if codes.min() < 0 else truths.astype(bool)
    values = _numbers(name, cells, decimal)
    if values is None and (values := _dates(name, cells, dayfirst)) is None:
        values, spellings = pd.array(cells, dtype="str"), dict[str, str]()
        twins = [(first, cell) for cell in cells[:1000] if (first := spellings.setdefault(cell.lower(), cell)) != cell]
        if twins:
            warn(f"Column '{name}' has {listing(twins[0])}, which differ only in letter case and count as two levels.")
    return pd.api.extensions.take(values, codes, allow_fill=True)
