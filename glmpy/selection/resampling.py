"""A fit's parameters on many reweightings of its rows, for the bootstrap and cross-validation."""

from collections.abc import Callable, Iterator

import numpy as np

from glmpy.arrays import Floats, Positions
from glmpy.fit.contract import Fit
from glmpy.fit.records import Refit
from glmpy.progress import progress

COUNTS_AT_ONCE = 2**20  # row counts that a model is given together, so that it can share work between resamples


def refits(fit: Fit, total: int, counts_of: Callable[[Positions], Floats], label: str) -> Iterator[Refit]:
    """A refit for each of ``total`` resamples. ``counts_of`` gives some resamples' counts of each row."""
    size = max(COUNTS_AT_ONCE // fit.local(label).frame.count, 2)
    with progress(label, total) as advance:
        for first in range(0, total, size):
            for refit in fit.reweighted(counts_of(np.arange(first, min(first + size, total)))):
                yield refit
                advance(1)
