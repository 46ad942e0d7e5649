"""Cross-validation along a path: glmnet's folds, and the mean and standard error of their costs."""

from collections.abc import Callable, Iterable
from typing import TypeVar

import numpy as np

from glmpy.arrays import Floats, Positions
from glmpy.classical.stream import STREAM
from glmpy.engine.threads import run_on_threads
from glmpy.progress import progress

T = TypeVar("T")


def draw_folds(size: int, count: int) -> Positions:
    """Each row's fold, from 0."""
    return STREAM.without_replacement(size, size) % count


def in_each_fold(work: Callable[[int], T], count: int, *, on_threads: bool) -> list[T]:
    """What ``work`` gives for the number of each fold."""
    with progress("Cross-validation", count) as advance:

        def collect(results: Iterable[T]) -> list[T]:
            collected = []
            for result in results:
                collected.append(result)
                advance(1)
            return collected

        return run_on_threads(work, range(count), collect) if on_threads else collect(map(work, range(count)))


def pooled(costs: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The mean of some costs, which are groups by lambdas, and its standard error."""
    shares = weights / weights.sum()
    mean = shares @ costs
    return mean, np.sqrt(shares @ (costs - mean) ** 2 / (len(costs) - 1))
