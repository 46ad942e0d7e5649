"""The cross-product of a design whose factors are codes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, TypeAlias

import numpy as np

from glmpy.arrays import Floats, Positions
from glmpy.limits import check_square

Coding: TypeAlias = Any  # a term's columns by its cells: an array, or a sparse matrix
FULL_CODING = 10  # entries for each cell: with more, as Helmert's contrasts have, dense products are quicker


def is_disjoint(coding: Coding) -> bool:
    """Whether a sparse coding has a cell of its own for each column, as dummies have."""
    return bool(coding.nnz == coding.shape[0] and np.bincount(coding.indices).max(initial=0) <= 1)


def _own_product(coding: Coding, weights: Floats) -> Floats:
    if coding.nnz > FULL_CODING * coding.shape[1]:
        dense = coding.toarray()
        return dense * weights @ dense.T
    return (coding.multiply(weights) @ coding.T).toarray()


def _put(matrix: Floats, rows: Positions, columns: Positions, block: Floats) -> None:
    def as_slice(positions: Positions) -> slice | Positions:  # which is far quicker to index with
        is_consecutive = len(positions) and (np.diff(positions) == 1).all()
        return slice(positions[0], positions[-1] + 1) if is_consecutive else positions

    first, second = as_slice(rows), as_slice(columns)
    if isinstance(first, np.ndarray) and isinstance(second, np.ndarray):
        first = first[:, None]
    matrix[first, second] = block


@dataclass
class Gram:
    """X'WX, with the factors' blocks left as tables of cells until all rows are summed.

    ``tables`` holds the dense columns' block; then two for each coded part, against the dense columns and
    against itself; then one for each pair of coded parts.
    """

    width: int
    dense_columns: Positions | None  # None if every column is dense and in order
    codings: list[tuple[Positions, Coding]]
    tables: list[Floats]

    def __add__(self, other: "Gram") -> "Gram":
        return replace(self, tables=list(map(np.add, self.tables, other.tables)))

    def _blocks(self, skipped: int | None = None) -> Iterator[tuple[Positions, Positions, Floats]]:
        """Each block on or below the diagonal with its rows and columns, but for one coded part's own."""
        assert self.dense_columns is not None
        tables = iter(self.tables)
        yield self.dense_columns, self.dense_columns, next(tables)
        for part, (columns, coding) in enumerate(self.codings):
            against_dense, weights = next(tables), next(tables)
            yield columns, self.dense_columns, coding @ against_dense.T
            if part != skipped:
                yield columns, columns, _own_product(coding, weights)
        for (rows, first), (columns, second) in combinations(self.codings, 2):
            table = next(tables).reshape(first.shape[1], second.shape[1])
            yield rows, columns, first @ table @ second.T if len(rows) < len(columns) else first @ (table @ second.T)

    def full(self) -> Floats:
        """The cross-product itself."""
        if self.dense_columns is None:
            return self.tables[0]
        check_square(self.width)
        product = np.zeros((self.width, self.width))
        for rows, columns, block in self._blocks():
            _put(product, rows, columns, block)
            _put(product, columns, rows, block.T)
        return product

    def _diagonal_part(self) -> int | None:
        """The widest coded part whose own block is diagonal."""
        disjoint = [part for part, (_, coding) in enumerate(self.codings) if is_disjoint(coding)]
        return max(disjoint, key=lambda part: len(self.codings[part][0]), default=None)

    @property
    def diagonal_width(self) -> int:
        """The number of that part's columns."""
        part = self._diagonal_part()
        return 0 if part is None else len(self.codings[part][0])

    def in_parts(self) -> tuple[Floats, Positions, Floats]:
        """The diagonal; the columns outside that part; and those columns of the cross-product."""
        part, diagonal, is_other = self._diagonal_part(), np.empty(self.width), np.ones(self.width, dtype=bool)
        if part is not None:
            columns, coding = self.codings[part]
            diagonal[columns], is_other[columns] = coding.data**2 * self.tables[2 + 2 * part][coding.indices], False
        others, places = np.flatnonzero(is_other), np.cumsum(is_other) - 1
        check_square(len(others))
        products = np.empty((self.width, len(others)))
        for rows, columns, block in self._blocks(skipped=part):
            if is_other[columns[:1]].all():
                _put(products, rows, places[columns], block)
            if is_other[rows[:1]].all():
                _put(products, columns, places[rows], block.T)
        diagonal[others] = products[others, np.arange(len(others))]
        return diagonal, others, products
