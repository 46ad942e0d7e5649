"""Exact quantiles of a per-row quantity, without collecting the rows."""

from collections.abc import Callable
from functools import partial

import numpy as np

from glmpy.arrays import Array
from glmpy.engine.rows import Block, LocalRows, Rows

_BITS = 8  # of each value's binary form that one pass settles


def _keys(values: Array) -> Array:
    """Unsigned integers that sort as the floats do."""
    bits = values.view(np.uint64)
    return np.where(np.signbit(values), ~bits, bits | np.uint64(2**63))


def _histograms(work: Callable[[Block], Array], prefixes: Array, shift: int, block: Block) -> Array:
    keys = _keys(np.ascontiguousarray(work(block))) >> np.uint64(shift)
    heads, digits = keys >> np.uint64(_BITS), (keys & np.uint64(2**_BITS - 1)).astype(np.intp)
    return np.array([np.bincount(digits[heads == prefix], minlength=2**_BITS) for prefix in prefixes])


def quantiles(rows: Rows, work: Callable[[Block], Array], size: int, shares: Array) -> Array:
    """R's default quantiles of what ``work`` gives for ``size`` rows. On Dask, by radix selection."""
    if isinstance(rows, LocalRows):
        return np.quantile(np.concatenate(rows.each(work)), shares)
    places = shares * (size - 1)
    ranks = np.concatenate([np.floor(places), np.ceil(places)]).astype(np.int64)
    found = np.zeros(len(ranks), dtype=np.uint64)
    for shift in range(64 - _BITS, -1, -_BITS):
        prefixes, which = np.unique(found, return_inverse=True)
        below = np.pad(rows.reduce(partial(_histograms, work, prefixes, shift)).cumsum(axis=1), ((0, 0), (1, 0)))
        digits = np.array([np.searchsorted(below[i], rank, side="right") - 1 for i, rank in zip(which, ranks)])
        ranks, found = ranks - below[which, digits], (found << np.uint64(_BITS)) | digits.astype(np.uint64)
    low, high = np.where(found >> np.uint64(63), found ^ np.uint64(2**63), ~found).view(float).reshape(2, -1)
    return low + (high - low) * (places % 1)
