"""Checks of the arguments that users pass."""

import math
from collections.abc import Collection
from numbers import Real
from typing import Any

from glmpy.errors import GlmpyError, listing, suggest


def choose(value: Any, options: Collection[str], what: str) -> str:
    """The option that ``value`` names or, as in R, abbreviates without ambiguity."""
    if isinstance(value, str) and value:
        if value in options:
            return value
        for test in (str.__eq__, str.startswith):
            found = [option for option in options if test(option.lower(), value.lower())]
            if len(found) == 1:
                return found[0]
    raise GlmpyError(f"{what} cannot be {value!r}: choose one of {listing(options, 20)}.{suggest(str(value), options)}")


def number(value: Any, what: str, above: float = -math.inf, below: float = math.inf) -> float:
    """``value`` as a float that lies strictly between two bounds."""
    if isinstance(value, Real) and above < float(value) < below:
        return float(value)
    bounds = [f" {word} {at:g}" for word, at in (("above", above), ("below", below)) if math.isfinite(at)]
    raise GlmpyError(f"{what} must be a finite number{' and'.join(bounds)}, not {value!r}.")


def count(value: Any, what: str, least: int = 1, most: float = math.inf) -> int:
    """``value`` as a whole number within bounds."""
    if isinstance(value, Real) and least <= float(value) <= most and float(value).is_integer():
        return int(float(value))
    bounds = f"from {least} to {most:,}" if most < math.inf else f"of at least {least}"
    raise GlmpyError(f"{what} must be a whole number {bounds}, not {value!r}.")
