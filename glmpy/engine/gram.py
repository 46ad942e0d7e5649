"""The cross-product of a design whose factors are codes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from operator import add
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from glmpy.arrays import SPARSE_SHARE, DenseOrSparse, Floats, Mask, Positions, as_dense
from glmpy.limits import check_square

Coding: TypeAlias = DenseOrSparse  # a term's columns by its cells
FULL_CODING = 10  # entries for each cell: with more, as Helmert's contrasts have, dense products are quicker
LEAST_OWN_SHARE = 1e-3  # of the shared cell's weight: a column with less in its own would cost the others digits


def _is_shared(coding: Coding) -> Mask:
    """The cells of a sparse coding that are in several columns: none for dummies, and the last for contr.sum."""
    return np.bincount(coding.indices, minlength=coding.shape[1]) > 1


def _own_product(coding: Coding, weights: Floats) -> Floats:
    if coding.nnz > FULL_CODING * coding.shape[1]:
        dense = coding.toarray()
        return dense * weights @ dense.T
    return (coding.multiply(weights) @ coding.T).toarray()


def _as_slice(positions: Positions) -> slice | Positions:
    """A slice where that is the same, since it is far quicker to index with."""
    is_consecutive = len(positions) and (np.diff(positions) == 1).all()
    return slice(positions[0], positions[-1] + 1) if is_consecutive else positions


class _Patch(NamedTuple):
    """A block of a matrix, and where it stands."""

    rows: Positions
    columns: Positions
    values: DenseOrSparse

    @property
    def T(self) -> "_Patch":
        return _Patch(self.columns, self.rows, self.values.T)

    @property
    def nonzeros(self) -> int:
        return int(self.values.nnz if sparse.issparse(self.values) else np.count_nonzero(self.values))

    def within(self, is_chosen: Mask) -> "_Patch":
        """Its share of the matrix that has only some of the columns."""
        own = np.flatnonzero(is_chosen[self.columns])
        places = np.cumsum(is_chosen) - 1
        values = self.values if len(own) == len(self.columns) else self.values[:, own]
        return _Patch(self.rows, places[self.columns[own]], values)

    def put_in(self, matrix: Floats) -> None:
        rows = _as_slice(self.rows)
        columns = _as_slice(self.columns)
        if isinstance(rows, np.ndarray) and isinstance(columns, np.ndarray):
            rows = rows[:, None]
        matrix[rows, columns] = as_dense(self.values)

    def entries(self) -> tuple[Floats, Positions, Positions]:
        own = sparse.coo_array(self.values)
        return own.data, self.rows[own.row], self.columns[own.col]


def _assembled(patches: list[_Patch], shape: tuple[int, int]) -> DenseOrSparse:
    """The matrix that some patches make up. It is sparse if some of them are, and most of it is zero."""
    has_sparse = any(sparse.issparse(patch.values) for patch in patches)
    if has_sparse and sum(patch.nonzeros for patch in patches) < SPARSE_SHARE * shape[0] * shape[1]:
        values, rows, columns = map(np.concatenate, zip(*(patch.entries() for patch in patches)))
        return sparse.csr_array((values, (rows, columns)), shape)
    matrix = np.zeros(shape)
    for patch in patches:
        patch.put_in(matrix)
    return matrix


class GramParts(NamedTuple):
    """A cross-product whose block outside the ``others`` is the diagonal plus the outer product of ``shared``."""

    diagonal: Floats
    shared: Floats
    others: Positions
    products: DenseOrSparse  # every column by the others


@dataclass
class Gram:
    """X'WX, with the factors' blocks left as tables of cells until all rows are summed.

    ``tables`` holds the dense columns' block; then two for each coded part, against the dense columns and
    against itself; then one for each pair of coded parts, which is sparse if few of its cells have a row.
    """

    width: int
    dense_columns: Positions | None  # None if every column is dense and in order
    codings: list[tuple[Positions, Coding]]
    tables: list[DenseOrSparse]

    def __add__(self, other: "Gram") -> "Gram":
        return replace(self, tables=list(map(add, self.tables, other.tables)))

    def _patches(self, skipped: int | None = None) -> Iterator[_Patch]:
        """Every block, but for one coded part's own."""
        assert self.dense_columns is not None
        tables = iter(self.tables)
        yield _Patch(self.dense_columns, self.dense_columns, next(tables))
        for part, (columns, coding) in enumerate(self.codings):
            against_dense, weights = next(tables), next(tables)
            patch = _Patch(columns, self.dense_columns, coding @ against_dense.T)
            yield from (patch, patch.T)
            if part != skipped:
                yield _Patch(columns, columns, _own_product(coding, weights))
        for (rows, first), (columns, second) in combinations(self.codings, 2):
            table = next(tables)
            product = first @ table @ second.T if len(rows) < len(columns) else first @ (table @ second.T)
            patch = _Patch(rows, columns, product)
            yield from (patch, patch.T)

    def full(self) -> Floats:
        """The cross-product itself."""
        if self.dense_columns is None:
            return self.tables[0]
        check_square(self.width)
        product = np.zeros((self.width, self.width))
        for patch in self._patches():
            patch.put_in(product)
        return product

    def _diagonal_part(self) -> int | None:
        """The widest coded part whose own block is diagonal, but for what one cell may add."""
        parts = [part for part, (_, coding) in enumerate(self.codings) if _is_shared(coding).sum() <= 1]
        return max(parts, key=lambda part: len(self.codings[part][0]), default=None)

    @property
    def diagonal_width(self) -> int:
        """The number of that part's columns."""
        part = self._diagonal_part()
        return 0 if part is None else len(self.codings[part][0])

    def _cell_weights(self, part: int) -> Floats:
        """The total weight in each cell of a coded part."""
        return self.tables[2 + 2 * part]

    def _own_block(self, part: int | None) -> tuple[Floats, Floats]:
        """That part's own block, as a diagonal and the vector whose outer product adds to it. Elsewhere both are 0."""
        diagonal = np.zeros(self.width)
        shared = np.zeros(self.width)
        if part is not None:
            columns, coding = self.codings[part]
            weights = self._cell_weights(part)
            is_shared = _is_shared(coding)
            diagonal[columns] = coding.power(2) @ np.where(is_shared, 0, weights)
            shared[columns] = coding @ np.sqrt(np.where(is_shared, weights, 0))
        return diagonal, shared

    def _products(self, part: int | None, is_other: Mask) -> DenseOrSparse:
        """Every column by the others, among which may be some of that part's."""
        count = int(is_other.sum())
        check_square(count)
        patches = [patch for patch in self._patches(skipped=part) if is_other[patch.columns].any()]
        if part is not None:
            columns, coding = self.codings[part]
            held_back = np.flatnonzero(is_other[columns])
            if len(held_back):
                weighted = coding[held_back].multiply(self._cell_weights(part))
                patches.append(_Patch(columns, columns[held_back], coding @ weighted.T))
        return _assembled([patch.within(is_other) for patch in patches], (self.width, count))

    def in_parts(self, held_back: Positions) -> GramParts:
        """With that part's columns first, unless they are held back, or are little but the shared cell."""
        part = self._diagonal_part()
        diagonal, shared = self._own_block(part)
        is_other = np.ones(self.width, dtype=bool)
        if part is not None:
            columns, _ = self.codings[part]
            is_other[columns] = diagonal[columns] < LEAST_OWN_SHARE * shared[columns] ** 2
        is_other[held_back] = True
        others = np.flatnonzero(is_other)
        products = self._products(part, is_other)
        diagonal[others] = products[others].diagonal()
        shared[others] = 0
        return GramParts(diagonal, shared, others, products)
