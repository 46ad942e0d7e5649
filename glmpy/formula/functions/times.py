"""Functions of dates and time stamps."""

from dataclasses import replace
from typing import Literal, TypeAlias

import numpy as np

from glmpy.errors import GlmpyError
from glmpy.formula.conversion import as_time
from glmpy.formula.learning import Context
from glmpy.formula.operators import time_difference
from glmpy.formula.values import DAY, Factor, Time, Value, common_size, scalar

TimeUnit: TypeAlias = Literal["secs", "mins", "hours", "days", "weeks"]


def as_date(context: Context, x: Value, format: Value | None = None, origin: Value | None = None) -> Time:
    if isinstance(x, Factor):
        clock = as_time(x, "ISO8601" if format is None else str(scalar(format, "format"))).clock
    else:
        clock = as_time(x).clock
    if isinstance(x, np.ndarray):
        is_second_unnamed = "format" not in context.node.keywords  # for a number, R's second argument is the origin
        start = format if origin is None and is_second_unnamed else origin
        if start is not None:
            clock = clock + as_time(start).clock
    midnight = np.floor(clock / DAY) * DAY
    return Time(midnight, midnight, "days")


def in_units(x: Value, units: TimeUnit) -> Time:
    """A duration, counted in the unit that the user states."""
    if not (isinstance(x, Time) and x.duration):
        raise GlmpyError("units is for a duration, or a difference of times.")
    return replace(x, unit="seconds" if units == "secs" else units)


def difftime(context: Context, time1: Value, time2: Value, *, units: TimeUnit | None = None) -> Time:
    common_size(time1, time2)
    if not all(isinstance(time, Time | Factor) for time in (time1, time2)):
        raise GlmpyError("difftime() takes dates or time stamps, not numbers.")
    if units is None:
        raise GlmpyError('R would pick a unit by the size of the values. State it, as in units = "days".')
    return in_units(time_difference(as_time(time1), as_time(time2)), units)


RESERVED = {"as.Date": as_date}
FUNCTIONS = {"difftime": difftime}
