"""Blocks of rows, and passes over them."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from glmpy.arrays import Floats, Positions
from glmpy.engine.matrix import LARGE_TABLE, DesignMatrix, Packed
from glmpy.engine.threads import map_on_threads, quietly, reduce_on_threads

T = TypeVar("T")
BLOCK_ROWS = 65_536
BLOCK_VALUES = 3 * 2**18  # dense values in a block: with its temporaries, it stays in the last-level cache
ROWS_PER_COLUMN = 8  # at the least, so that a wide block's cross-product costs more than merging it


class GroupRows(NamedTuple):
    """One grouping factor of a mixed model: each row's group, and the columns whose effects vary by it."""

    codes: Positions
    values: Floats


class Block(NamedTuple):
    """Some rows of a model. Rows run along the last axis. A field that is None has its neutral value in every row."""

    X: DesignMatrix
    y: Floats
    w: Floats | None = None  # prior weights
    offset: Floats | None = None
    trials: Floats | None = None  # binomial totals, where they are not the weights
    loss_constant: Floats | None = None  # the part of each row's loss that is free of the coefficients
    groups: tuple[GroupRows, ...] = ()

    @property
    def size(self) -> int:
        """The number of rows."""
        return self.X.size

    @property
    def design(self) -> Packed:
        """The design matrix, ready for arithmetic."""
        return self.X.packed()

    def take(self, rows: slice | Positions) -> "Block":
        """Some rows."""
        vectors = (self.w, self.offset, self.trials, self.loss_constant)
        w, offset, trials, loss_constant = (None if vector is None else vector[..., rows] for vector in vectors)
        groups = tuple(GroupRows(codes[rows], values[:, rows]) for codes, values in self.groups)
        return Block(self.X.take(rows), self.y[..., rows], w, offset, trials, loss_constant, groups)

    def with_matrix(self, X: DesignMatrix) -> "Block":
        """The same rows with another design matrix."""
        return Block(X, *self[1:])

    def packed(self) -> "Block":
        """The same rows, with their columns gathered once for several products."""
        return self if isinstance(self.X, Packed) else self.with_matrix(self.X.packed())

    def weights(self) -> Floats:
        """Each row's prior weight."""
        return np.ones(self.size) if self.w is None else self.w

    def total_weight(self) -> float:
        """The sum of the prior weights."""
        return float(self.weights().sum())

    def weighted(self, values: Any) -> Any:
        """Per-row values or one for all rows, times the prior weights."""
        return values if self.w is None else values * self.w

    def total(self, values: Floats) -> Any:
        """The weighted sum of per-row values."""
        return values.sum(axis=-1) if self.w is None else np.dot(values, self.w)

    def predictor(self, coef: Floats) -> Floats:
        """The linear predictor, or one for each row of a matrix of coefficients."""
        eta = self.X.packed().times(coef)
        if self.offset is not None:
            eta += self.offset
        return eta


class Largest(NamedTuple):
    """A number that merges by maximum."""

    value: float


def merge(first: Any, second: Any) -> Any:
    """Add two blocks' results, field by field."""
    if isinstance(first, Largest):
        return Largest(np.maximum(first.value, second.value))
    if isinstance(first, tuple):
        merged = map(merge, first, second)
        return first._make(merged) if hasattr(first, "_make") else tuple(merged)
    return None if first is None else first + second


class Rows(Protocol):
    """All rows of a model. Functions passed in must not capture other rows: they may travel to a cluster."""

    def reduce(self, work: Callable[[Block], T]) -> T:
        """Apply ``work`` to each block, and `merge` the results in a fixed order."""

    def map(self, change: Callable[[Block], Block]) -> "Rows":
        """The rows with each block changed."""


class LocalRows:
    """Rows in memory."""

    def __init__(self, blocks: Iterable[Block]) -> None:
        self.blocks = list(blocks)
        if len(self.blocks) == 1:  # small enough to keep gathered
            self.blocks[0] = self.blocks[0].packed()

    def collect(self, work: Callable[[Block], Floats]) -> Floats:
        """What ``work`` gives for each row."""
        return np.concatenate(map_on_threads(work, self.blocks), axis=-1)

    def reduce(self, work: Callable[[Block], T]) -> T:
        """Apply ``work`` to each block, and `merge` the results in order."""
        if len(self.blocks) == 1:
            return quietly(work, self.blocks[0])
        return reduce_on_threads(work, merge, self.blocks)

    def map(self, change: Callable[[Block], Block]) -> "LocalRows":
        """The rows with each block changed."""
        return LocalRows(block for block in map_on_threads(change, self.blocks) if block.size)

    def beside(self, per_row: np.ndarray) -> list[tuple[Block, np.ndarray]]:
        """Each block, with its part of an array that has an entry for each row."""
        ends = np.cumsum([block.size for block in self.blocks]).tolist()
        return [(block, per_row[..., end - block.size : end]) for block, end in zip(self.blocks, ends)]


def split(whole: Block, rows: Positions | None) -> list[Block]:
    """Cut the chosen rows into blocks of equal size. Without a choice, the blocks are views."""
    size = whole.size if rows is None else len(rows)
    dense_columns = max(whole.X.dense_width, 1)
    most_rows = min(BLOCK_ROWS, max(BLOCK_VALUES // dense_columns, ROWS_PER_COLUMN * dense_columns))
    table_size = whole.X.table_size
    if table_size > LARGE_TABLE:
        most_rows = max(most_rows, table_size // 2)
    if size <= most_rows:
        return [whole if rows is None else whole.take(rows)]
    count = 2 * math.ceil(size / (2 * most_rows))  # an even number shares out well
    runs = [slice(size * i // count, size * (i + 1) // count) for i in range(count)]
    if rows is None:
        return [whole.take(run) for run in runs]
    return map_on_threads(whole.take, [rows[run] for run in runs])


def without_design(rows: LocalRows) -> Block:
    """All the rows as one block, which has no columns."""

    def joined(parts: Sequence[Any]) -> Any:
        return None if parts[0] is None else np.concatenate(parts, axis=-1)

    y, *others = map(joined, zip(*(block[1:-1] for block in rows.blocks)))
    groups = (GroupRows(*map(joined, zip(*own))) for own in zip(*(block.groups for block in rows.blocks)))
    return Block(DesignMatrix([], y.shape[-1], 0), y, *others)._replace(groups=tuple(groups))
