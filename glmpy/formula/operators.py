"""R's arithmetic, comparison and logic."""

import math
from collections.abc import Callable

import numpy as np

from glmpy.arrays import Floats
from glmpy.errors import GlmpyError, listing
from glmpy.formula.conversion import as_text, as_time, exact_numbers
from glmpy.formula.labels import are_ambiguous_dates, in_order
from glmpy.formula.values import (
    Factor,
    Identifiers,
    Matrix,
    Time,
    Value,
    common_size,
    missing,
    numbers,
    scalar,
    shaped_like,
    truth_values,
)

MAX_SEQUENCE = 100_000_000
STEP_ROUNDING = 1e-10  # of a step: a sequence still reaches an end that rounding has put just beyond it

EXACT_POWERS = 50_000  # values, up to which the correctly rounded power costs too little to forgo


def power(base: Floats, exponent: Floats | float) -> Floats:
    """Powers. NumPy's vectorised ones can be an ulp off even for whole numbers, which an ill-conditioned fit shows."""
    if base.size <= EXACT_POWERS:
        return np.float_power(base, exponent)
    return base ** (np.asarray(exponent).item() if np.size(exponent) == 1 else exponent)  # a scalar has fast paths


_ARITHMETIC: dict[str, Callable[[Floats, Floats], Floats]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": power,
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


def check_dates_are_clear(name: str, levels: list[str]) -> None:
    """Refuse text that is really dates, whose day and month cannot be told apart."""
    if are_ambiguous_dates(levels):
        raise GlmpyError(
            f"{name} holds dates such as {listing(levels, 2)}, which could have the day or the month first. "
            f'Say which with read_data\'s dayfirst=, or write as.Date({name}, "%d/%m/%Y"), or factor({name}).'
        )


def _order_of_levels(left: Value, right: Value) -> list[str]:
    """The levels from least to greatest, for comparing text or an ordered factor."""
    sides = as_text(left), as_text(right)
    for side in sides:
        if side.ordered:
            order = list(side.known_levels)
            strangers = [level for factor in sides for level in factor.present() if level not in order]
            if strangers:
                raise GlmpyError(f"{listing(strangers)} is not among the ordered levels {listing(order)}.")
            return order
    if not all(isinstance(side, Factor) and side.text for side in (left, right)):
        numbers(left if isinstance(left, Factor) else right)  # refuses: R would compare numbers as text
    for side in sides:
        check_dates_are_clear("x", list(side.levels))
    return in_order({*sides[0].levels, *sides[1].levels})


def _comparable(left: Value, right: Value, by_order: bool) -> tuple[np.ndarray, np.ndarray]:
    """Two vectors as numbers on one scale."""
    kinds = {type(left), type(right)}
    if Time in kinds and kinds <= {Time, Factor}:
        return as_time(left).clock, as_time(right).clock
    if Factor in kinds:
        first, second = as_text(left), as_text(right)
        levels = _order_of_levels(left, right) if by_order else [*first.levels, *second.levels]
        rank = {level: float(i) for i, level in enumerate(levels)}
        x, y = (side.look_up([rank.get(level, np.nan) for level in side.levels]) for side in (first, second))
        return x, y
    if Identifiers in kinds:
        return exact_numbers(left), exact_numbers(right)
    return numbers(left), numbers(right)


def _compare(operator: str, left: Value, right: Value) -> Value:
    x, y = _comparable(left, right, by_order=operator not in ("==", "!="))
    truth = _COMPARISONS[operator](x, y).astype(float)
    truth[(x != x) | (y != y)] = np.nan
    return truth_values(truth, left, right)


def _is_in(left: Value, right: Value) -> Value:
    x, y = _comparable(left, right, by_order=False)
    found = np.isin(x, y) | (missing(left) & missing(right).any())
    return truth_values(found.astype(float), left)


def as_truth(x: Floats) -> Floats:
    """1 for a number that is not zero, 0 for zero, and NaN for NaN."""
    return np.abs(np.sign(x))


def _logic(operator: str, x: Floats, y: Floats) -> Floats:
    decisive = 1.0 if operator.startswith("|") else 0.0  # one true side decides |, and one false side decides &
    is_decided = (as_truth(x) == decisive) | (as_truth(y) == decisive)
    otherwise = np.where(np.isnan(x + y), np.nan, 1 - decisive)
    return np.where(is_decided, decisive, otherwise)


def time_difference(left: Time, right: Time) -> Time:
    """``left - right``. Dates differ in days; two time stamps, in no unit until one is stated."""
    units = {left.unit, right.unit}
    gap = left.clock - right.clock if "days" in units else left.seconds - right.seconds
    unit: str | None = "seconds"
    if units == {"days"}:
        unit = "days"
    elif None in units or not (left.duration or right.duration):
        unit = None
    return Time(gap, gap, unit, duration=left.duration == right.duration)


def _arithmetic(operator: str, left: Value, right: Value) -> Value:
    if operator not in _ARITHMETIC:
        raise GlmpyError(f"the operator {operator} cannot be used here.")
    if operator == "-" and isinstance(left, Time) and isinstance(right, Time):
        return time_difference(left, right)
    if operator in ("%%", "%/%") and isinstance(left, Identifiers):
        raise GlmpyError("its whole numbers are above 2^53, where a double loses the last digits. Compute it first.")
    return shaped_like(_ARITHMETIC[operator](numbers(left), numbers(right)), left, right)


def sequence(start: float, step: float, length: float) -> Floats:
    """Evenly spaced numbers."""
    if not 0 <= length <= MAX_SEQUENCE:
        raise GlmpyError(f"a sequence must have from 0 to {MAX_SEQUENCE:,} values. Check its ends and its step.")
    return start + step * np.arange(int(length), dtype=float)


def binary(operator: str, left: Value, right: Value) -> Value:
    """Apply an infix operator."""
    if operator == ":":
        start, end = (float(scalar(numbers(side), "each end of a range")) for side in (left, right))
        return sequence(start, math.copysign(1, end - start), abs(end - start) + 1 + STEP_ROUNDING)
    if operator == "%in%":
        return _is_in(left, right)
    if operator == "%*%" and isinstance(left, Matrix) and numbers(right).shape == left.values.shape[:1]:
        return numbers(right) @ left.values
    common_size(left, right)
    if operator in _COMPARISONS:
        return _compare(operator, left, right)
    if operator[0] in "&|":
        return truth_values(_logic(operator, numbers(left), numbers(right)), left, right)
    return _arithmetic(operator, left, right)


def prefix(operator: str, value: Value) -> Value:
    """Apply a prefix operator."""
    if operator == "~":
        raise GlmpyError("~ cannot be used here. For 'not', write !.")
    if operator == "!":
        return truth_values(1 - as_truth(numbers(value)), value)
    return shaped_like(-numbers(value) if operator == "-" else numbers(value), value)
