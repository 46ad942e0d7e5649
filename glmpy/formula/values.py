"""The values that expressions take. A plain array of floats is a numeric vector."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np
from pandas.api.extensions import ExtensionArray

from glmpy.arrays import Floats, Mask, Positions
from glmpy.errors import GlmpyError, listing
from glmpy.formula.labels import read_number

MAX_LEVELS = 2_000_000
DAY = 86_400.0
SECONDS_IN = {"seconds": 1.0, "mins": 60.0, "hours": 3600.0, "days": DAY, "weeks": 7 * DAY}
_SCAN_ROWS = 2**16  # read at a time in looking for levels; the first run usually shows them all


def code_type(levels: int) -> np.dtype[np.signedinteger]:
    """The smallest type that holds a code for each level, and -1."""
    return np.min_scalar_type(-levels - 1)


def check_levels(count: int) -> None:
    """Refuse a factor before its levels are spelt, sorted or coded."""
    if count > MAX_LEVELS:
        raise GlmpyError(
            f"as a factor it has {count:,} levels, like an ID column; the limit is {MAX_LEVELS:,}. "
            "Leave it out, or group its values."
        )


class Contrast(NamedTuple):
    """How a factor's levels become columns. Hashable, so that codings can be cached."""

    kind: str  # treatment, SAS, sum, helmert, poly, diff or matrix
    base: int = 0  # the reference level of a treatment contrast
    rows: tuple[tuple[float, ...], ...] = ()  # of a matrix, one for each level
    names: tuple[str, ...] = ()
    how_many: int | None = None
    scores: tuple[float, ...] = ()  # the levels' places under a polynomial contrast, if not equally spaced

    @property
    def is_dummies(self) -> bool:
        """Whether each column is one level's indicator."""
        return self.kind in ("treatment", "SAS") and not self.how_many


@dataclass(frozen=True, eq=False)
class Logical:
    """R's three truth values, as 1, 0 and NaN."""

    values: Floats


@dataclass(frozen=True, eq=False)
class Identifiers:
    """Whole numbers too large for a double. They are rounded in arithmetic, and exact as levels and in comparisons."""

    values: Floats
    exact: ExtensionArray


def as_given(levels: Sequence[str], originals: Mapping[str, object] | None) -> list[object]:
    """The values that some levels spell. Whole numbers have come through doubles."""
    values = [(originals or {}).get(level, level) for level in levels]
    return [int(value) if isinstance(value, float) and value.is_integer() else value for value in values]


@dataclass(frozen=True, eq=False)
class Factor:
    """Codes into levels, with -1 for a missing value. Text is a factor whose levels have no order yet."""

    codes: Positions
    levels: Sequence[str]
    text: bool = False
    ordered: bool = False
    contrast: Contrast | None = None
    unseen: int = 0  # how many of the last levels are new since the fit
    originals: Mapping[str, object] | None = None  # the numbers or other values that the levels spell

    @property
    def known_levels(self) -> Sequence[str]:
        """The levels of the fit, without any that only new rows have."""
        return self.levels[: len(self.levels) - self.unseen]

    def spelt_as_given(self) -> list[object]:
        """The levels as the data has them: numbers, say, and not their labels."""
        return as_given(self.levels, self.originals)

    def present(self) -> list[str]:
        """The levels that occur."""
        seen = np.zeros(len(self.levels) + 1, dtype=bool)  # the last is for the code -1
        for start in range(0, len(self.codes), _SCAN_ROWS):
            seen[self.codes[start : start + _SCAN_ROWS]] = True
            if seen[:-1].all():
                break
        return list(compress(self.levels, seen.tolist()))

    def look_up(self, per_level: Sequence[float] | Floats) -> Floats:
        """Each row's entry in a table that has one for each level; NaN for a missing value."""
        return np.array([*per_level, np.nan], dtype=float)[self.codes]

    def codes_in(self, levels: Sequence[str]) -> Positions:
        """Each row's position among other levels, or -1."""
        if list(self.levels) == list(levels) and len(set(levels)) == len(levels):
            return self.codes
        position = {level: i for i, level in enumerate(levels)}
        new_codes = [position.get(level, -1) for level in self.levels]
        if new_codes == list(range(len(new_codes))):
            return self.codes
        return np.array([*new_codes, -1], dtype=code_type(len(levels)))[self.codes]

    def strings(self) -> list[str]:
        """The entries of a short vector, without the missing ones."""
        return [self.levels[code] for code in self.codes if code >= 0]


@dataclass(frozen=True, eq=False)
class Matrix:
    """Numeric columns, stored one to a row of ``values``."""

    values: Floats
    names: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Time:
    """Dates, time stamps or durations. As a number, it is a count of its ``unit``."""

    seconds: Floats
    clock: Floats  # the same on the local clock, on which a date is a whole number of days
    unit: str | None = "seconds"  # None for a difference of time stamps, until the user states one
    duration: bool = False

    @property
    def values(self) -> Floats:
        """The count of units."""
        if self.unit is None:
            raise GlmpyError(
                "a difference of time stamps needs a unit, which R would pick by the size of the values. "
                'State it, as in difftime(end, start, units = "hours").'
            )
        return self.seconds if self.unit == "seconds" else self.clock / SECONDS_IN[self.unit]


Value: TypeAlias = Floats | Logical | Identifiers | Factor | Matrix | Time
VALUES = (np.ndarray, Logical, Identifiers, Factor, Matrix, Time)
V = TypeVar("V", bound=Value)


def size(value: Value) -> int:
    """The number of rows."""
    if isinstance(value, np.ndarray):
        return len(value)
    if isinstance(value, Time):
        return len(value.seconds)
    if isinstance(value, Factor):
        return len(value.codes)
    return value.values.shape[-1]


def take(value: V, rows: Positions | None) -> V:
    """Some rows, or all for None."""
    taken: Value
    if rows is None:
        taken = value
    elif isinstance(value, Factor):
        taken = replace(value, codes=value.codes[rows])
    elif isinstance(value, Time):
        taken = replace(value, seconds=value.seconds[rows], clock=value.clock[rows])
    elif isinstance(value, Identifiers):
        taken = Identifiers(value.values[rows], value.exact[rows])
    elif isinstance(value, Logical | Matrix):
        taken = replace(value, values=value.values[..., rows])
    else:
        taken = numbers(value)[rows]
    return taken  # type: ignore[return-value]  # each branch keeps the type


def missing(value: Value) -> Mask:
    """Which rows lack a value."""
    if isinstance(value, Factor):
        return value.codes < 0
    if isinstance(value, Time):
        return np.isnan(value.seconds)
    gaps = np.isnan(numbers(value))
    return np.logical_or.reduce(gaps) if gaps.ndim == 2 else gaps


def numbers(value: Value) -> Floats:
    """A value as numbers. Text and factors are refused."""
    if isinstance(value, np.ndarray):
        return value
    if not isinstance(value, Factor):
        return value.values
    words = [level for level in value.levels if math.isnan(read_number(level))]
    kind = "text" if value.text else "a factor"
    raise GlmpyError(
        f"numbers are needed, but this is {kind} with values such as {listing(words or value.levels)}. "
        "Correct those values, or convert it with as.numeric()."
    )


def scalar(value: Value, what: str) -> float | str:
    """The one number or string that an argument holds."""
    if size(value) != 1 or missing(value)[0]:
        raise GlmpyError(f"{what} must be a single value.")
    if isinstance(value, Factor):
        return value.strings()[0]
    return float(numbers(value).flat[0])


def common_size(*values: Value) -> int:
    """The length of values that combine row by row: only a single value is recycled."""
    sizes = {size(value) for value in values} - {1}
    if len(sizes) > 1:
        raise GlmpyError(f"its parts have different lengths ({listing(sorted(sizes))}). Give them the same rows.")
    return sizes.pop() if sizes else 1


def shaped_like(result: Floats, *sources: Value) -> Value:
    """A numeric result, as a matrix if it came from one."""
    if result.ndim == 1:
        return result
    return Matrix(result, next(source.names for source in sources if isinstance(source, Matrix)))


def truth_values(result: Floats, *sources: Value) -> Value:
    """A logical result. A logical matrix is kept as numbers."""
    return Logical(result) if result.ndim == 1 else shaped_like(result, *sources)
