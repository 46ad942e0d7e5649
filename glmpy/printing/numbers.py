"""Numbers as R writes them."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from glmpy.arrays import Floats

EPSILON = 2.0**-52
RELIABLE_DIGITS = 15  # of a double


def _shape(x: float, digits: int) -> tuple[int, int]:
    """The significant digits that ``x`` needs, up to ``digits``, and its power of ten."""
    mantissa, exponent = f"{abs(x):.{digits - 1}e}".split("e")
    return max(len(mantissa.replace(".", "").rstrip("0")), 1), int(exponent)


def _special(x: float, missing: str) -> str:
    if math.isnan(x):
        return missing
    return "Inf" if x > 0 else "-Inf"


def _layout(values: list[float], digits: int) -> str:
    """The format that gives every value its digits: fixed, unless scientific is narrower."""
    shapes = [_shape(x, digits) for x in values]
    decimals = max(0, *(needed - power - 1 for needed, power in shapes))
    fixed = f".{decimals}f"
    scientific = f".{max(needed for needed, _ in shapes) - 1}e"
    low, high = min(values), max(values)
    fixed_width = max(len(format(low, fixed)), len(format(high, fixed)))
    has_sign = low < 0
    has_long_power = any(abs(power) >= 100 for _, power in shapes)
    scientific_width = len(format(1.0, scientific)) + has_sign + has_long_power
    return fixed if fixed_width <= scientific_width else scientific


def format_numbers(values: Iterable[float], digits: int = 7, missing: str = "NA") -> list[str]:
    """One layout and one width for all values, as R's ``format``."""
    numbers = [float(value) + 0.0 for value in values]  # adding zero drops the sign of -0.0
    finite = [x for x in numbers if math.isfinite(x)]
    layout = _layout(finite, digits) if finite else ""
    texts = [format(x, layout) if math.isfinite(x) else _special(x, missing) for x in numbers]
    width = max(map(len, texts), default=0)
    return [text.rjust(width) for text in texts]


def format_number(value: float, digits: int = 7, missing: str = "NA") -> str:
    """A single number with up to ``digits`` significant digits."""
    return format_numbers([value], digits, missing)[0]


def format_c(value: float, digits: int) -> str:
    """A number as R's ``formatC`` gives it, padded to one more than ``digits``."""
    text = f"{value:.{digits}g}" if math.isfinite(value) else _special(value, "NaN")
    return text.rjust(digits + 1)


def signif(value: float, digits: int) -> float:
    """Round to significant digits."""
    return float(f"{value:.{digits - 1}e}")


def round_half_even(values: Floats, places: Floats | int) -> Floats:
    """R's rounding: to the nearer of the two candidates as doubles, so 0.15 gives 0.1; on a tie, to the even one."""
    with np.errstate(all="ignore"):
        scale = np.float64(10) ** places
        low = np.floor(values * scale)
        high = np.ceil(values * scale)
        below = values - low / scale
        above = high / scale - values
        rounds_down = (below < above) | ((below == above) & (low % 2 == 0))
        has_digits_to_drop = np.abs(values * scale) < 10.0**RELIABLE_DIGITS
        return np.where(has_digits_to_drop, np.where(rounds_down, low, high) / scale, values)


def round_to(values: Sequence[float], places: int) -> list[float]:
    """`round_half_even` for a list."""
    rounded: list[float] = round_half_even(np.array(values, dtype=float), places).tolist()
    return rounded


def zap_small(values: Sequence[float], digits: int) -> list[float]:
    """Round so that the largest value keeps about ``digits`` digits."""
    largest = max((abs(x) for x in values if math.isfinite(x)), default=0.0)
    places = math.floor(max(0.0, digits - math.log10(largest)) + 0.5) if largest else digits
    return round_to(values, places)


def format_p_values(values: Sequence[float], digits: int, missing: str = "NA") -> list[str]:
    """P-values: ordinary and small ones in a layout each, and a bound for those below precision."""
    texts = [missing] * len(values)
    smallest_fixed = 1e-4 if digits > 1 else 1e-3
    for low, high in ((smallest_fixed, math.inf), (EPSILON, smallest_fixed)):
        group = [i for i, p in enumerate(values) if low <= p < high]
        for i, text in zip(group, format_numbers([values[i] for i in group], digits)):
            texts[i] = text
    width = max((len(text) for text, p in zip(texts, values) if p >= EPSILON), default=math.inf)
    bound = _precision_bound(digits, width)
    return [bound if p < EPSILON else text for text, p in zip(texts, values)]


def _precision_bound(digits: int, width: float) -> str:
    """R's "< 2.2e-16", shortened to suit the width of the other p-values."""
    shown = max(1, digits - 2)
    if shown + len("< e-16") > width:
        shown = max(1, int(width) - len("< .e-16"))
    is_tight = shown == 1 and (width <= len("<2e-16") or width == math.inf)
    return ("<" if is_tight else "< ") + format_number(EPSILON, shown)


def stars(p: float) -> str:
    """The significance mark of a p-value."""
    marks = ((0.001, "***"), (0.01, "**"), (0.05, "*"), (0.1, "."))
    return next((mark for limit, mark in marks if p <= limit), "")
