"""Draws that equal R's, from the published methods. Each function gets one value of each parameter for each draw."""

import math
from typing import Annotated, Any, TypeAlias

import numpy as np
from scipy.special import factorial, ndtri

from glmpy.arguments import Whole
from glmpy.arrays import Floats, Mask, Positions
from glmpy.classical.stream import STREAM
from glmpy.errors import GlmpyError, warn

MAX_DRAWS = 2**31 - 1
BINOMIAL_INVERSION = 30  # R inverts the distribution function while the mean of the rarer outcome is below this
POISSON_INVERSION = 10  # the same for the Poisson mean
MOST_COUNTED = 200  # with such means, higher counts have no chance that a double can show
_COARSE = 2**27  # the first of a normal number's two uniform ones picks one of this many strips
_LOG_2_SERIES = np.cumsum(math.log(2) ** np.arange(1, 17) / factorial(np.arange(1, 17)))  # its sums tend to 1
_LOG_2_SERIES[-1] = 1
EXPONENTIALS_AT_ONCE = 2**15

Draws: TypeAlias = Annotated[int, Whole(0, MAX_DRAWS)]


def recycled(size: int, given: Any, name: str) -> Floats:
    """A parameter with one value for each draw."""
    values = np.asarray(given, dtype=float).ravel()
    if not (len(values) and np.isfinite(values).all()):
        raise GlmpyError(f"{name} must be one or more finite numbers.")
    return np.broadcast_to(values, size) if len(values) == 1 else np.resize(values, size)


def warn_of_other_stream(function: str) -> None:
    """Say that a function's numbers are not R's, once after each `set_seed`."""
    if function not in STREAM.departures:
        STREAM.departures.add(function)
        warn(
            f"The numbers of {function} follow set_seed, but they are not R's, and nor are those that come after them."
        )


def independent_generator(function: str) -> np.random.Generator:
    """NumPy's generator, seeded from the stream, for a method of R's that is not reproduced."""
    warn_of_other_stream(function)
    return np.random.default_rng((STREAM.uniform(4) * 2**32).astype(np.uint32))


def _placed(draws: Floats, is_random: Mask) -> Floats:
    """The draws in their places, and 0 where a parameter leaves nothing to chance, since R then draws nothing."""
    if len(draws) == len(is_random):
        return draws
    values = np.zeros(len(is_random))
    values[is_random] = draws
    return values


def _is_random(spread: Floats, rule: str) -> Mask:
    if (spread < 0).any():
        raise GlmpyError(rule)
    return spread > 0


def uniform(min: Floats, max: Floats) -> Floats:
    """The stream itself."""
    is_random = _is_random(max - min, "max must not be below min.")
    return min + (max - min) * _placed(STREAM.uniform(int(is_random.sum())), is_random)


def normal(mean: Floats, sd: Floats) -> Floats:
    """The quantile of a uniform number that is made of two, for precision in the tails."""
    is_random = _is_random(sd, "sd must not be negative.")
    coarse, fine = STREAM.uniform(2 * int(is_random.sum())).reshape(-1, 2).T
    return mean + sd * _placed(ndtri((np.floor(coarse * _COARSE) + fine) / _COARSE), is_random)


def logistic(location: Floats, scale: Floats) -> Floats:
    """The quantile of a uniform number."""
    is_random = _is_random(scale, "scale must not be negative.")
    shares = STREAM.uniform(int(is_random.sum()))
    return location + scale * _placed(np.log(shares / (1 - shares)), is_random)


def _some_exponentials(most: int) -> Floats:
    """Ahrens and Dieter's (1972) algorithm SA, worked out as if a draw began at each place in the stream.

    A uniform number's leading zero bits count multiples of log 2. The rest of it is either the remainder itself, or
    says of how many further numbers the remainder is the least.
    """
    places = 2 * most
    stream = STREAM.peek_uniform(places + len(_LOG_2_SERIES) + 1)
    exponent = np.frexp(np.nextafter(stream[:places], 0))[1]
    rest = np.ldexp(stream[:places], 1 - exponent) - 1
    further = np.searchsorted(_LOG_2_SERIES, rest)
    further[further > 0] += 1

    # Only now follow the draws that do begin: each where the one before it ended.
    starts: list[int] = []
    place = 0
    following = (np.arange(1, places + 1) + further).tolist()
    while place < places and len(starts) < most:
        starts.append(place)
        place = following[place]
    STREAM.skip(place)
    first = np.array(starts)
    others = stream[:place].copy()
    others[first] = np.inf
    remainder = np.where(further[first] > 0, math.log(2) * np.minimum.reduceat(others, first), rest[first])
    return remainder - math.log(2) * exponent[first]


def exponential(rate: Floats) -> Floats:
    """By `_some_exponentials`."""
    if (rate <= 0).any():
        raise GlmpyError("rate must be positive.")
    parts: list[Floats] = [np.empty(0)]
    left = len(rate)
    while left:
        parts.append(_some_exponentials(min(left, EXPONENTIALS_AT_ONCE)))
        left -= len(parts[-1])
    return np.concatenate(parts) / rate


def _by_inversion(is_random: Mask, zero: Floats, slope: Floats, level: Floats) -> Positions:
    """Take each count's probability off a uniform number, until too little is left for the next.

    The probability of 0 is ``zero``, and that of k is ``slope / k + level`` times the one before.
    """
    counts = np.zeros(len(zero), dtype=np.int64)
    active = np.flatnonzero(is_random)
    left = STREAM.uniform(len(active))
    probability = zero[active]
    for count in range(1, MOST_COUNTED):
        goes_on = left >= probability
        active = active[goes_on]
        if not len(active):
            break
        counts[active] = count
        left = (left - probability)[goes_on]
        probability = probability[goes_on] * (slope[active] / count + level[active])
    return counts


def binomial(size: Floats, prob: Floats) -> Positions | None:
    """By inversion, counting the rarer outcome."""
    if ((size < 0) | (size % 1 != 0) | (size > 2**53) | (prob < 0) | (prob > 1)).any():
        raise GlmpyError("size must be a whole number from 0 up, and prob must lie between 0 and 1.")
    rarer = np.minimum(prob, 1 - prob)
    if ((size * rarer >= BINOMIAL_INVERSION) | (size >= MAX_DRAWS)).any():
        return None
    odds = rarer / (1 - rarer)
    counts = _by_inversion(size * rarer > 0, (1 - rarer) ** size, odds * (size + 1), -odds)
    return np.where(prob > 0.5, size.astype(np.int64) - counts, counts)


def poisson(lambda_: Floats) -> Positions | None:
    """By inversion."""
    is_random = _is_random(lambda_, "lambda_ must not be negative.")
    if (lambda_ >= POISSON_INVERSION).any():
        return None
    return _by_inversion(is_random, np.exp(-lambda_), lambda_, np.zeros(len(lambda_)))
