"""Exact quantiles of a per-row quantity, without collecting the rows."""

from collections.abc import Callable
from functools import partial

import numpy as np

from glmpy.arrays import Floats, Positions
from glmpy.engine.rows import Block, LocalRows, Rows

_BITS = np.uint64(8)  # of each value's binary form that one pass settles
_DIGITS = 2 ** int(_BITS)
_SIGN = np.uint64(2**63)


def _sort_keys(values: Floats) -> Positions:
    """Unsigned integers that sort as the floats do."""
    bits = np.ascontiguousarray(values).view(np.uint64)
    return np.where(np.signbit(values), ~bits, bits | _SIGN)


def _from_sort_keys(keys: Positions) -> Floats:
    return np.where(keys & _SIGN, keys ^ _SIGN, ~keys).view(float)


def _count_digits(work: Callable[[Block], Floats], prefixes: Positions, shift: int, block: Block) -> Positions:
    """For each prefix, how many keys go on with each digit."""
    keys = _sort_keys(work(block)) >> np.uint64(shift)
    heads = keys >> _BITS
    digits = (keys % np.uint64(_DIGITS)).astype(np.intp)
    return np.array([np.bincount(digits[heads == prefix], minlength=_DIGITS) for prefix in prefixes])


def _order_statistics(rows: Rows, work: Callable[[Block], Floats], ranks: Positions) -> Floats:
    """Radix selection: each pass settles one more digit of each wanted value."""
    settled = np.zeros(len(ranks), dtype=np.uint64)
    for shift in reversed(range(0, 64, int(_BITS))):
        prefixes, which = np.unique(settled, return_inverse=True)
        counts = rows.reduce(partial(_count_digits, work, prefixes, shift))
        below = np.cumsum(counts, axis=1) - counts
        digits = np.array([np.searchsorted(below[i], rank, side="right") - 1 for i, rank in zip(which, ranks)])
        ranks = ranks - below[which, digits]
        settled = (settled << _BITS) | digits.astype(np.uint64)
    return _from_sort_keys(settled)


def quantiles(rows: Rows, work: Callable[[Block], Floats], size: int, shares: Floats) -> Floats:
    """R's default quantiles of what ``work`` gives for ``size`` rows."""
    if isinstance(rows, LocalRows):
        return np.quantile(rows.collect(work), shares)
    places = shares * (size - 1)
    ranks = np.concatenate([np.floor(places), np.ceil(places)]).astype(np.int64)
    low, high = _order_statistics(rows, work, ranks).reshape(2, -1)
    return low + (high - low) * (places % 1)


def five_numbers(rows: Rows, work: Callable[[Block], Floats], size: int) -> Floats:
    """The least value, the quartiles and the largest."""
    return quantiles(rows, work, size, np.linspace(0, 1, 5))
