"""The values that expressions take. A plain float64 array is a numeric vector."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from glmpy.arrays import Array, Index, Mask
from glmpy.errors import GlmpyError, listing
from glmpy.printing.numbers import format_number

DAY = 86_400.0


class Contrast(NamedTuple):
    """How a factor's levels become columns. Hashable, so that codings can be cached."""

    kind: str  # treatment, SAS, sum, helmert, poly or matrix
    base: int = 0
    rows: tuple[tuple[float, ...], ...] = ()  # of a matrix, one for each level
    names: tuple[str, ...] = ()
    how_many: int | None = None


@dataclass(frozen=True, eq=False)
class Logical:
    """R's three truth values, as 1, 0 and NaN."""

    values: Array


@dataclass(frozen=True, eq=False)
class Factor:
    """Codes into levels, with -1 for a missing value. Text is a factor whose levels have no order yet."""

    codes: Index
    levels: Sequence[Any]
    text: bool = False
    ordered: bool = False
    contrast: Contrast | None = None
    unseen: int = 0  # how many of the last levels are new since the fit
    originals: Mapping[str, Any] | None = None  # what the labels stand for, if not for text

    def present(self) -> list[Any]:
        """The levels that occur."""
        seen = np.zeros(len(self.levels) + 1, dtype=bool)
        for start in range(0, len(self.codes), 2**16):
            seen[self.codes[start : start + 2**16]] = True
            if seen[:-1].all():
                break
        return [self.levels[i] for i in seen[:-1].nonzero()[0].tolist()]

    def spread(self, per_level: Sequence[Any], missing: float = np.nan) -> Array:
        """Each row's entry of a table that has one for each level."""
        return np.array([*per_level, missing], dtype=float)[self.codes]

    def codes_in(self, levels: Sequence[Any]) -> Index:
        """Each row's position among other levels, or -1."""
        position = {level: i for i, level in enumerate(levels)}
        table = [position.get(level, -1) for level in self.levels]
        if table == list(range(len(table))):
            return self.codes
        return np.array([*table, -1], dtype=np.min_scalar_type(-len(levels) - 1))[self.codes]


@dataclass(frozen=True, eq=False)
class Matrix:
    """Numeric columns, stored one to a row."""

    values: Array
    names: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Time:
    """Dates, time stamps or durations, counted in ``unit``."""

    seconds: Array
    clock: Array  # the same on the local clock, in which a date is a whole number of days
    unit: str = "seconds"
    duration: bool = False

    @property
    def values(self) -> Array:
        """The count of units."""
        return self.clock / DAY if self.unit == "days" else self.seconds


Value: TypeAlias = Array | Logical | Factor | Matrix | Time
VALUES = (np.ndarray, Logical, Factor, Matrix, Time)


def size(value: Value) -> int:
    """The number of rows."""
    if isinstance(value, np.ndarray):
        return len(value)
    if isinstance(value, Time):
        return len(value.seconds)
    return len(value.codes) if isinstance(value, Factor) else value.values.shape[-1]


def take(value: Value, rows: Index | None) -> Value:
    """Some rows, or all for None."""
    if rows is None:
        return value
    if isinstance(value, np.ndarray):
        return value[rows]
    if isinstance(value, Factor):
        return replace(value, codes=value.codes[rows])
    if isinstance(value, Time):
        return replace(value, seconds=value.seconds[rows], clock=value.clock[rows])
    return replace(value, values=value.values[..., rows])


def missing(value: Value) -> Mask:
    """Which rows lack a value."""
    if isinstance(value, Factor):
        return value.codes < 0
    gaps: Any = np.isnan(numbers(value))
    return gaps.any(axis=0) if gaps.ndim == 2 else gaps


def numbers(value: Value) -> Array:
    """A value as numbers. Text and factors are refused."""
    if isinstance(value, np.ndarray):
        return value
    if not isinstance(value, Factor):
        return value.values
    odd = [level for level in value.levels if np.isnan(read_number(level))]
    kind = "text" if value.text else "a factor"
    raise GlmpyError(
        f"numbers are needed, but this is {kind} with values such as {listing(odd or value.levels)}. "
        "Correct those values, or convert it with as.numeric()."
    )


def read_number(text: str) -> float:
    """The number that text spells in R, or NaN."""
    try:
        return np.nan if "_" in text else float(text)
    except ValueError:
        return np.nan


def looks_numeric(text: str) -> bool:
    """Whether a person would read this as a number, decimal commas and currency signs included."""
    return bool(re.fullmatch(r"\s*[-+−(]?[$€£¥]?\s*[.,]?\d[\d.,'\s]*([eE][-+]?\d+)?\s*[%€$)]?\s*", text))


def scalar(value: Any, what: str) -> Any:
    """The one number or string that an argument holds; a Python default passes through."""
    if not isinstance(value, VALUES):
        return value
    if size(value) != 1 or missing(value)[0]:
        raise GlmpyError(f"{what} must be a single value.")
    return value.levels[value.codes[0]] if isinstance(value, Factor) else float(numbers(value).flat[0])


def label(level: Any) -> str:
    """A level as R writes it."""
    if isinstance(level, str):
        return level
    if isinstance(level, bool | np.bool_):
        return "TRUE" if level else "FALSE"
    if isinstance(level, float | np.floating):
        x = float(level)
        return str(int(x)) if abs(x) < 1e5 and x.is_integer() else format_number(x, 15)
    return str(level)


_SIGNS = "\t\n _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$"
_LETTERS = str.maketrans({"ø": "o", "æ": "ae", "œ": "oe", "ł": "l", "đ": "d", "ð": "d", "ı": "i"})


@lru_cache(maxsize=16_384)
def collation(text: str) -> tuple[Any, ...]:
    """A sort key for an English locale: signs, digits, then letters; accents and case only break ties."""
    parts = unicodedata.normalize("NFKD", text)
    folded = parts.casefold()
    bare = "".join(c for c in folded if not unicodedata.combining(c)).translate(_LETTERS)
    ranks = tuple((c.isalnum(), _SIGNS.find(c) % 100, c) for c in bare)
    return ranks, [c if unicodedata.combining(c) else "" for c in folded], parts.swapcase()


def in_order(levels: Sequence[Any]) -> list[Any]:
    """Levels as R sorts them: text by collation, all else by value."""
    return sorted(levels, key=collation if levels and isinstance(levels[0], str) else None)
