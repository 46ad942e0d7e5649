"""Sums and products with twice a double's digits, each held as a rounded value and its error."""

from typing import NamedTuple

import numpy as np

from glmpy.arrays import Floats

_SPLITTER = 2.0**27 + 1  # cuts a double's 53 bits into halves whose products are exact (Dekker, 1971)


class Exact(NamedTuple):
    """The number ``high + low``."""

    high: Floats
    low: Floats


def _halves(x: Floats) -> Exact:
    spread = x * _SPLITTER
    high = spread - (spread - x)
    return Exact(high, x - high)


def exact_product(first: Floats, second: Floats) -> Exact:
    """The product, and its rounding error."""
    a, b = _halves(first), _halves(second)
    rounded = first * second
    return Exact(rounded, ((a.high * b.high - rounded) + a.high * b.low + a.low * b.high) + a.low * b.low)


def exact_sum(terms: Exact, axis: int) -> Exact:
    """The sum along an axis. Rounded to a coarse enough grid, numbers add exactly (Rump, Ogita and Oishi, 2008)."""
    bound = np.abs(terms.high).max(axis=axis, keepdims=True, initial=0) * (2 * terms.high.shape[axis] + 2)
    grid = np.ldexp(1.0, np.frexp(bound)[1])
    on_grid = (terms.high + grid) - grid
    coarse = on_grid.sum(axis=axis)
    rest = ((terms.high - on_grid) + terms.low).sum(axis=axis)
    total = coarse + rest
    carried = total - coarse
    return Exact(total, (coarse - (total - carried)) + (rest - carried))
