"""R's arithmetic, comparison and logic."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from glmpy.arrays import Array
from glmpy.errors import GlmpyError, listing
from glmpy.formula.columns import as_value
from glmpy.formula.values import (
    DAY,
    Factor,
    Logical,
    Matrix,
    Time,
    Value,
    collation,
    label,
    missing,
    numbers,
    scalar,
    size,
)

MAX_SEQUENCE = 100_000_000
_ARITHMETIC: dict[str, Callable[[Array, Array], Array]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": lambda x, y: x ** float(y[0]) if y.shape == (1,) else x**y,  # a scalar power has fast paths
    "%%": np.mod,
    "%/%": np.floor_divide,
}
_COMPARISONS = {
    "<": np.less,
    ">": np.greater,
    "<=": np.less_equal,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
}


def common_size(*values: Value) -> int:
    """The length of values that combine row by row: only a single value is recycled."""
    if any(value is None for value in values):
        raise GlmpyError("an argument is empty or NULL. Leave it out.")
    sizes = {size(value) for value in values} - {1}
    if len(sizes) > 1:
        raise GlmpyError(f"its parts have different lengths ({listing(sorted(sizes))}). Give them the same rows.")
    return sizes.pop() if sizes else 1


def shaped(result: Array, *sources: Value) -> Value:
    """A numeric result, as a matrix if it came from one."""
    if result.ndim == 1:
        return result
    return Matrix(result, next(source.names for source in sources if isinstance(source, Matrix)))


def truth_values(result: Array, *sources: Value) -> Value:
    """A logical result. A logical matrix is kept as numbers."""
    return Logical(result) if result.ndim == 1 else shaped(result, *sources)


def as_text(value: Value) -> Factor:
    """Any vector as labels, with its levels in no particular order."""
    if isinstance(value, Factor):
        return value
    raw = as_levels(value)
    names = level_labels(value, raw.levels)
    unique = list(dict.fromkeys(names))
    return Factor(replace(raw, levels=names).codes_in(unique), unique, text=True)


def as_levels(value: Value) -> Factor:
    """A vector's distinct values, and each row's code."""
    if isinstance(value, Factor):
        return value
    if isinstance(value, Matrix):
        raise GlmpyError("a matrix cannot be a factor. Pick one column.")
    codes, levels = pd.factorize(value.clock if isinstance(value, Time) else numbers(value) + 0.0)
    return Factor(codes.astype(np.min_scalar_type(-len(levels) - 1)), levels.tolist())


def level_labels(value: Value, levels: Any) -> list[str]:
    """R's labels for the levels that `as_levels` found."""
    if isinstance(value, Logical):
        return [label(bool(level)) for level in levels]
    if isinstance(value, Time):
        if value.duration:
            return [label(level / (DAY if value.unit == "days" else 1)) for level in levels]
        return [str(np.datetime64(int(x), "s")).replace("T", " ").removesuffix(" 00:00:00") for x in levels]
    # Whole numbers are written out, as R writes the integers that a file's ID-like codes become.
    return [f"{x:.0f}" if isinstance(x, float) and 1e5 <= abs(x) < 2**31 and x % 1 == 0 else label(x) for x in levels]


def as_time(value: Value, format: str = "ISO8601") -> Time:
    """Dates, from text."""
    if isinstance(value, Time):
        return value
    if not isinstance(value, Factor):
        return Time(numbers(value) * DAY, numbers(value) * DAY, "days")
    stamps = pd.to_datetime(pd.Series(value.levels, dtype=object), format=format, errors="coerce")
    if odd := [text for text, stamp in zip(value.levels, stamps) if pd.isna(stamp)]:
        raise GlmpyError(f'{listing(odd)} is not a date. Write it as "2024-01-31", or give as.Date() a format.')
    clock = value.spread(numbers(as_value(stamps)).tolist())
    return Time(clock, clock, "seconds" if np.nansum(clock % DAY) else "days")


def _compare_labels(symbol: str, left: Value, right: Value) -> tuple[Array, Array]:
    """Two vectors, of which one is text or a factor, as ranks on one scale."""
    a, b = as_text(left), as_text(right)
    scale: list[Any] = list(dict.fromkeys([*a.levels, *b.levels]))
    if symbol not in ("==", "!="):
        ordered = next((f for f in (a, b) if f.ordered), None)
        if ordered is not None:
            scale = list(ordered.levels[: len(ordered.levels) - ordered.unseen])
            if odd := [level for f in (a, b) for level in f.present() if level not in scale]:
                raise GlmpyError(f"{listing(odd)} is not among the ordered levels {listing(scale)}.")
        elif not all(isinstance(side, Factor) and side.text for side in (left, right)):
            numbers(left), numbers(right)  # refuses: R would compare numbers as text
        else:
            scale.sort(key=collation)
    rank = {level: i for i, level in enumerate(scale)}
    x, y = (f.spread([rank.get(level, np.nan) for level in f.levels]) for f in (a, b))
    return x, y


def _comparable(symbol: str, left: Value, right: Value) -> tuple[Array, Array]:
    kinds = {type(left), type(right)}
    if Time in kinds and kinds <= {Time, Factor}:
        return as_time(left).clock, as_time(right).clock
    return _compare_labels(symbol, left, right) if Factor in kinds else (numbers(left), numbers(right))


def _logic(symbol: str, x: Array, y: Array) -> Array:
    decisive = float(symbol[0] == "|")  # one true side decides |, and one false side decides &
    decided = (np.abs(np.sign(x)) == decisive) | (np.abs(np.sign(y)) == decisive)
    return np.where(decided, decisive, np.where(np.isnan(x + y), np.nan, 1 - decisive))


def sequence(start: float, step: float, length: float) -> Array:
    """Evenly spaced numbers."""
    if not 0 <= length <= MAX_SEQUENCE:
        raise GlmpyError(f"a sequence must have from 0 to {MAX_SEQUENCE:,} values. Check its ends and its step.")
    return start + step * np.arange(int(length), dtype=float)


def binary(symbol: str, left: Value, right: Value) -> Value:
    """Apply an infix operator."""
    if symbol == ":":
        start, end = (float(numbers(as_value(scalar(side, "each end of a range")))[0]) for side in (left, right))
        return sequence(start, 1 if end >= start else -1, abs(end - start) + 1 + 1e-10)
    if symbol == "%in%":
        x, y = _comparable("==", left, right)
        return truth_values((np.isin(x, y) | (missing(left) & missing(right).any())).astype(float), left)
    if symbol == "%*%" and isinstance(left, Matrix) and numbers(right).shape == left.values.shape[:1]:
        return numbers(right) @ left.values
    common_size(left, right)
    if symbol in _COMPARISONS:
        x, y = _comparable(symbol, left, right)
        truth = _COMPARISONS[symbol](x, y).astype(float)
        truth[np.isnan(x) | np.isnan(y)] = np.nan
        return truth_values(truth, left, right)
    if symbol[0] in "&|":
        return truth_values(_logic(symbol, numbers(left), numbers(right)), left, right)
    if symbol not in _ARITHMETIC:
        raise GlmpyError(f"the operator {symbol} cannot be used here.")
    if symbol == "-" and isinstance(left, Time) and isinstance(right, Time):
        unit = "days" if left.unit == right.unit == "days" else "seconds"
        gap = left.clock - right.clock if "days" in (left.unit, right.unit) else left.seconds - right.seconds
        return Time(gap, gap, unit, left.duration == right.duration)
    return shaped(_ARITHMETIC[symbol](numbers(left), numbers(right)), left, right)


def prefix(symbol: str, value: Value) -> Value:
    """Apply a prefix operator."""
    if symbol == "~":
        raise GlmpyError("~ cannot be used here. For 'not', write !.")
    x = numbers(value)
    return truth_values(1 - np.abs(np.sign(x)), value) if symbol == "!" else shaped(-x if symbol == "-" else x, value)
