"""Blocks of rows, and passes over them on threads."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, reduce
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from glmpy.arrays import Array, Index
from glmpy.engine.matrix import DesignMatrix, is_dense

T = TypeVar("T")
BLOCK_ROWS = 65_536
BLOCK_VALUES = 3 * 2**18  # dense values in a block: with its temporaries, it stays in the last-level cache


class Block(NamedTuple):
    """Some rows of a model. A field that is None has its neutral value in every row."""

    X: DesignMatrix
    y: Array
    w: Array | None = None
    offset: Array | None = None
    trials: Array | None = None  # binomial totals, where they are not the weights
    floor: Array | None = None  # see Variance.floor

    def take(self, rows: slice | Index) -> "Block":
        """Some rows."""
        return Block(self.X.take(rows), *(None if v is None else v[rows] for v in self[1:]))  # type: ignore[arg-type]

    def with_matrix(self, X: DesignMatrix) -> "Block":
        """The same rows with another design matrix."""
        return Block(X, *self[1:])

    def packed(self) -> "Block":
        """The same rows, gathered once for several products."""
        return self.with_matrix(self.X.packed())

    def weights(self) -> Array:
        """Each row's prior weight."""
        return np.ones(len(self.y)) if self.w is None else self.w

    def weighted(self, values: Any) -> Any:
        """Per-row values, times the prior weights."""
        return values if self.w is None else values * self.w

    def total(self, values: Array) -> Any:
        """The weighted sum of per-row values."""
        return values.sum(axis=-1) if self.w is None else np.dot(values, self.w)

    def predictor(self, coef: Array) -> Array:
        """The linear predictor."""
        eta = self.X.packed().times(coef)
        if self.offset is not None:
            eta += self.offset
        return eta


class Largest(NamedTuple):
    """A number that merges by maximum."""

    value: float


def merge(a: Any, b: Any) -> Any:
    """Add two blocks' results, field by field."""
    if isinstance(a, Largest):
        return Largest(np.maximum(a.value, b.value))
    if isinstance(a, tuple):
        return tuple(map(merge, a, b))
    return None if a is None else a + b


class Rows(Protocol):
    """All rows of a model. Functions passed in must not capture other rows: they may travel to a cluster."""

    def reduce(self, work: Callable[[Block], T]) -> T:
        """Apply ``work`` to each block, and `merge` the results in a fixed order."""

    def map(self, change: Callable[[Block], Block]) -> "Rows":
        """The rows with each block changed."""


class _SerialBlas:
    """Holds BLAS to one thread while any pass runs, and then puts back what it found."""

    def __init__(self) -> None:
        self.lock, self.holders = threading.Lock(), 0
        self.controller: Any = None

    def __enter__(self) -> None:
        with self.lock:
            if not self.holders:
                self.controller = self.controller or ThreadpoolController().select(user_api="blas")
                self.found = [(lib, lib.get_num_threads()) for lib in self.controller.lib_controllers]
                for lib, _ in self.found:
                    lib.set_num_threads(1)
            self.holders += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.holders -= 1
            if not self.holders:
                for lib, threads in self.found:
                    lib.set_num_threads(threads)


serial_blas = _SerialBlas()


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One thread a core. Keyed by process, since threads do not survive a fork."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return ThreadPoolExecutor(cores, "glmpy")


def quietly(work: Callable[[Any], T], item: Any) -> T:
    """Call ``work`` with floating-point warnings off: solvers look for NaN and infinity themselves."""
    with np.errstate(all="ignore"):
        return work(item)


def on_threads(work: Callable[[Any], T], items: Sequence[Any]) -> Iterator[T]:
    """``work`` on each item, with the results in order."""
    if len(items) == 1 or threading.current_thread().name.startswith("glmpy"):
        yield from (quietly(work, item) for item in items)
    else:
        with serial_blas:
            yield from _pool(os.getpid()).map(quietly, [work] * len(items), items)


class LocalRows:
    """Rows in memory."""

    def __init__(self, blocks: Iterable[Block]) -> None:
        self.blocks = list(blocks)
        if len(self.blocks) == 1:  # small enough to keep gathered
            self.blocks[0] = self.blocks[0].packed()

    def each(self, work: Callable[[Block], T]) -> list[T]:
        """The result of ``work`` for each block."""
        return list(on_threads(work, self.blocks))

    def reduce(self, work: Callable[[Block], T]) -> T:
        """Apply ``work`` to each block, and `merge` the results in order."""
        if len(self.blocks) == 1:
            return quietly(work, self.blocks[0])
        result: T = reduce(merge, on_threads(work, self.blocks))
        return result

    def map(self, change: Callable[[Block], Block]) -> "LocalRows":
        """The rows with each block changed."""
        return LocalRows(block for block in self.each(change) if len(block.y))


def split(whole: Block, rows: Index | None) -> list[Block]:
    """Cut the chosen rows into blocks of equal size. Without a choice, the blocks are views."""
    size = whole.X.size if rows is None else len(rows)
    dense = sum(len(p.columns) for p in whole.X.parts if is_dense(p))
    most = min(BLOCK_ROWS, max(BLOCK_VALUES // max(dense, 1), 8 * dense))
    if size <= most:
        return [whole if rows is None else whole.take(rows)]
    count = 2 * -(-size // (2 * most))  # an even number shares out well
    runs = [slice(size * i // count, size * (i + 1) // count) for i in range(count)]
    if rows is None:
        return [whole.take(run) for run in runs]
    return list(on_threads(whole.take, [rows[run] for run in runs]))
