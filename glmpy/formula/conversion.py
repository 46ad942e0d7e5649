"""A value as another kind: as text, as dates, as groups, or as the pandas object that a user would expect."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from glmpy.arrays import Floats, Positions
from glmpy.errors import GlmpyError, listing
from glmpy.formula.columns import as_value
from glmpy.formula.labels import INTEGER_LIMIT, label
from glmpy.formula.values import (
    DAY,
    SECONDS_IN,
    Factor,
    Identifiers,
    Logical,
    Matrix,
    Time,
    Value,
    check_levels,
    code_type,
    missing,
    numbers,
    size,
)

COUNTED_FROM = 1000  # rows: with fewer, hashing them is as quick
SAME_VALUE = 1e-12  # as a share: a value that went through a file or another unit may differ by this


def _factorize(value: Value) -> tuple[Positions, Any]:
    if isinstance(value, Matrix):
        raise GlmpyError("a matrix cannot be a factor. Pick one column.")
    if isinstance(value, Identifiers):
        return pd.factorize(value.exact)
    return pd.factorize(value.clock if isinstance(value, Time) else numbers(value) + 0.0)  # + 0.0 merges -0 and 0


def group_codes(value: Value) -> Positions:
    """A number for each distinct value, and -1 for a missing one."""
    return value.codes if isinstance(value, Factor) else _factorize(value)[0]


def _spell(value: Value, distinct: float) -> str:
    if isinstance(value, Time) and value.duration:
        return label(distinct / SECONDS_IN[value.unit or "seconds"])
    if isinstance(value, Time):
        return str(np.datetime64(int(distinct), "s")).replace("T", " ").removesuffix(" 00:00:00")
    return label(distinct)


def _of_whole_numbers(x: Floats) -> Factor | None:
    """The same as `as_text` for codes such as years and IDs, by counting in place of hashing; None for others."""
    least, most = x.min(), x.max()
    if not (-INTEGER_LIMIT < least <= most < INTEGER_LIMIT and most - least < len(x)):
        return None
    places = x.astype(np.intp)
    if not (places == x).all():
        return None
    places -= int(least)
    is_present = np.zeros(int(most - least) + 1, dtype=bool)
    is_present[places] = True
    found = np.flatnonzero(is_present) + int(least)
    check_levels(len(found))
    levels = list(map(str, found.tolist()))
    codes = (np.cumsum(is_present) - 1).astype(code_type(len(found)))
    return Factor(codes[places], levels, text=True, originals=dict(zip(levels, found.astype(float).tolist())))


def as_text(value: Value) -> Factor:
    """Any vector as labels. A factor stays as it is; other levels come in no particular order."""
    if isinstance(value, Factor):
        return value
    counted = _of_whole_numbers(value) if isinstance(value, np.ndarray) and len(value) > COUNTED_FROM else None
    if counted is not None:
        return counted
    codes, found = _factorize(value)
    check_levels(len(found))
    distinct = found.astype(bool).tolist() if isinstance(value, Logical) else found.tolist()
    spelt = [_spell(value, item) for item in distinct]
    originals = dict(zip(spelt, distinct))  # numbers that agree to 15 digits are one level, as in R
    levels = list(originals)
    codes = Factor(codes.astype(code_type(len(spelt))), spelt).codes_in(levels)
    return Factor(codes, levels, text=True, originals=originals)


def on_shared_levels(values: Sequence[Value]) -> tuple[list[Positions], list[str]]:
    """The codes of several vectors as labels, and the one list of levels that they refer to."""
    texts = [as_text(value) for value in values]
    levels = list(dict.fromkeys(level for text in texts for level in text.levels))
    return [text.codes_in(levels) for text in texts], levels


def as_time(value: Value, format: str = "ISO8601") -> Time:
    """Dates, from text or from a count of days."""
    if isinstance(value, Time):
        return value
    if not isinstance(value, Factor):
        seconds = numbers(value) * DAY
        return Time(seconds, seconds, "days")
    stamps = pd.to_datetime(pd.Series(value.levels, dtype=object), format=format, errors="coerce")
    unread = [text for text, stamp in zip(value.levels, stamps) if pd.isna(stamp)]
    if unread:
        raise GlmpyError(f'{listing(unread)} is not a date. Write it as "2024-01-31", or give as.Date() a format.')
    clock = value.look_up(numbers(as_value(stamps)))
    return Time(clock, clock, "seconds" if has_time_of_day(clock) else "days")


def has_time_of_day(clock: np.ndarray) -> bool:
    """Whether any of some counts of seconds is not a whole number of days."""
    return bool(np.nansum(clock % DAY))


def exact_numbers(value: Value) -> np.ndarray:
    """Numbers as Python objects, among which large whole numbers keep every digit."""
    if isinstance(value, Identifiers):
        return value.exact.to_numpy(dtype=object, na_value=np.nan)
    return numbers(value).astype(object)


def as_series(value: Value) -> pd.Series:
    """A copy of a vector as a pandas user would expect it."""
    if isinstance(value, Factor) and value.text:
        return pd.Series(np.array([*value.levels, np.nan], dtype=object)[value.codes])
    if isinstance(value, Factor):
        return pd.Series(pd.Categorical.from_codes(value.codes, list(value.levels), value.ordered), copy=True)
    if isinstance(value, Time):
        convert = pd.to_timedelta if value.duration else pd.to_datetime
        return pd.Series(convert(value.clock, unit="s"))
    if isinstance(value, Identifiers):
        return pd.Series(value.exact, copy=True)
    column = pd.Series(numbers(value), copy=True)
    if isinstance(value, Logical):
        return column.astype("boolean" if missing(value).any() else bool)
    return column


def same(first: Value | None, second: Value | None) -> bool:
    """Whether two values agree, row by row."""
    if first is None or second is None or size(first) != size(second):
        return first is second
    if isinstance(first, Factor) or isinstance(second, Factor):
        codes, _ = on_shared_levels([first, second])
        return np.array_equal(codes[0], codes[1])
    a, b = (replace(v, unit="seconds").values if isinstance(v, Time) else numbers(v) for v in (first, second))
    return a.shape == b.shape and np.allclose(a, b, rtol=SAME_VALUE, atol=0, equal_nan=True)
