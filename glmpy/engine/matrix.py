"""A design matrix in parts: views of numeric columns, and factors as codes.

Dense values are stored one column to a row, so that each column is contiguous.
"""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import combinations
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from glmpy.arrays import SPARSE_SHARE, DenseOrSparse, Floats, Positions
from glmpy.engine.gram import Coding, Gram
from glmpy.limits import check_square

BUFFER_ROWS = 2048  # scaled at a time for a cross-product, which spares a second allocation of the design's size
PIECE_VALUES = 2**20  # of a dense temporary
CACHED_VALUES = 2**16  # of a temporary that is used at once, and should not leave the processor's cache
LARGE_TABLE = 2**17  # sums by cell: with more, filling a table can cost more than the rows in it
NARROW_COLUMNS, NARROW_ROWS = 15, 4096  # so long and thin, a product of matrices spends its time on copying them


class Plain(NamedTuple):
    """Numeric columns as they are."""

    columns: Positions  # where they stand in the design
    values: Floats

    @property
    def is_dense(self) -> bool:
        """Whether a pass works on the values themselves."""
        return True

    def take(self, rows: slice | Positions) -> "Plain":
        """Some rows."""
        values = self.values[:, rows] if isinstance(rows, slice) else self.values.take(rows, axis=1)
        return Plain(self.columns, values)

    def select(self, which: Positions, columns: Positions) -> "Plain":
        """Some of its columns, at new positions."""
        return Plain(columns, self.values if len(which) == len(self.columns) else self.values[which])

    def expand(self) -> Floats:
        """The dense values."""
        return self.values


class Coded(NamedTuple):
    """Columns that each row looks up by its cell, and multiplies by ``scale``."""

    columns: Positions
    cells: Positions
    scale: Floats | None
    coding: Coding
    by_cell: Coding  # the coding's transpose, which a sparse matrix is slow to make

    @property
    def is_dense(self) -> bool:
        """Whether a pass expands the columns, or leaves them as codes."""
        return isinstance(self.coding, np.ndarray)

    def take(self, rows: slice | Positions) -> "Coded":
        """Some rows."""
        scale = None if self.scale is None else self.scale[rows]
        return Coded(self.columns, self.cells[rows], scale, self.coding, self.by_cell)

    def select(self, which: Positions, columns: Positions) -> "Coded":
        """Some of its columns, at new positions."""
        if len(which) == len(self.columns):
            return self._replace(columns=columns)
        coding = self.coding[which]
        return Coded(columns, self.cells, self.scale, coding, coding.T)

    def scaled(self, values: Floats) -> Floats:
        """Per-row values, times the scale."""
        return values if self.scale is None else values * self.scale

    def expand(self) -> Floats:
        """The dense values."""
        return self.scaled(self.coding.take(self.cells, axis=1))


Part: TypeAlias = Plain | Coded


@lru_cache(maxsize=8)
def _one_entry_each(size: int) -> tuple[Floats, Positions]:
    return np.ones(size), np.arange(size + 1, dtype=np.int32)


def cell_sums(cells: Positions, count: int, scale: Floats | None) -> sparse.csc_array:
    """The sparse matrix that sums scaled rows into ``count`` cells."""
    ones, starts = _one_entry_each(len(cells))
    return sparse.csc_array((ones if scale is None else scale, cells, starts), (count, len(cells)))


def _pair_table(first: Coded, second: Coded, weights: Floats) -> DenseOrSparse:
    """The total weight in each pair of two parts' cells."""
    shape = first.coding.shape[1], second.coding.shape[1]
    cells = shape[0] * shape[1]
    weights = first.scaled(second.scaled(weights))
    if cells > LARGE_TABLE and len(weights) < SPARSE_SHARE * cells:
        return sparse.csr_array((weights, (first.cells, second.cells)), shape)
    pairs = first.cells * np.int32(shape[1])
    pairs += second.cells
    return (cell_sums(pairs, cells, None) @ weights).reshape(shape)


def _is_narrow(values: Floats) -> bool:
    return len(values) <= NARROW_COLUMNS and values.shape[1] >= NARROW_ROWS


def _symmetric_product(weighted: Floats, values: Floats) -> Floats:
    """X'WX of dense columns, from WX and X."""
    if not _is_narrow(values):
        return np.dot(weighted, values.T)
    product = np.empty((len(values), len(values)))
    for count, column in enumerate(weighted, 1):
        product[count - 1, :count] = product[:count, count - 1] = np.dot(values[:count], column)
    return product


class DesignMatrix:
    """Some rows of a design matrix."""

    def __init__(self, parts: Sequence[Part], size: int, width: int) -> None:
        self.parts = parts
        self.size = size
        self.width = width

    @property
    def dense_width(self) -> int:
        """How many columns a pass gathers."""
        return sum(len(part.columns) for part in self.parts if part.is_dense)

    @property
    def table_size(self) -> int:
        """How many sums a pass keeps for the cells of the largest factor that stays as codes."""
        cells = sorted(part.coding.shape[1] for part in self.parts if isinstance(part, Coded) and not part.is_dense)
        return int(cells[-1] * (self.dense_width + sum(cells[:-1]))) if cells else 0

    def take(self, rows: slice | Positions) -> "DesignMatrix":
        """Some rows: views for a slice, copies for positions."""
        size = len(range(self.size)[rows] if isinstance(rows, slice) else rows)
        return DesignMatrix([part.take(rows) for part in self.parts], size, self.width)

    def select(self, columns: Positions) -> "DesignMatrix":
        """Some columns, in the order given."""
        new_position = np.full(self.width, -1)
        new_position[columns] = np.arange(len(columns))
        parts = []
        for part in self.parts:
            moved = new_position[part.columns]
            chosen = (moved >= 0).nonzero()[0]
            if len(chosen):
                parts.append(part.select(chosen, moved[chosen]))
        return DesignMatrix(parts, self.size, len(columns))

    def packed(self) -> "Packed":
        """The dense parts gathered into one array."""
        dense: list[Part] = []
        coded: list[Coded] = []
        for part in self.parts:
            if isinstance(part, Plain) or part.is_dense:
                dense.append(part)
            else:
                coded.append(part._replace(cells=part.cells.astype(np.int32, copy=False)))
        columns = np.concatenate([part.columns for part in dense]) if dense else np.empty(0, dtype=np.intp)
        values = np.empty((len(columns), self.size))
        if dense:
            np.concatenate([part.expand() for part in dense], out=values)
        return Packed(Plain(columns, values), coded, self.width)


class Packed(DesignMatrix):
    """A design matrix that is ready for arithmetic.

    It uses ``np.dot`` and sparse products, which let other threads run. ``@`` with a small result and
    ``np.bincount`` hold the interpreter's lock.
    """

    def __init__(self, plain: Plain, coded: list[Coded], width: int) -> None:
        super().__init__([plain, *coded], plain.values.shape[1], width)
        self.values = plain.values
        self.coded = coded
        is_in_order = not coded and plain.columns.tolist() == list(range(width))
        self.columns = None if is_in_order else plain.columns

    @classmethod
    def of(cls, values: Floats) -> "Packed":
        """Dense columns as a design."""
        return cls(Plain(np.arange(len(values)), values), [], len(values))

    def packed(self) -> "Packed":
        return self

    @cached_property
    def _cell_sums(self) -> list[sparse.csc_array]:
        return [cell_sums(part.cells, part.coding.shape[1], part.scale) for part in self.coded]

    def times(self, coef: Floats) -> Floats:
        """X b, for one vector b or for each row of a matrix."""
        if self.columns is None:
            return np.dot(coef, self.values)
        product = np.dot(coef[..., self.columns], self.values)
        for part in self.coded:
            for_each_cell = (part.by_cell @ coef[..., part.columns].T).T
            product += part.scaled(for_each_cell.take(part.cells, axis=-1))
        return product

    def transpose_times(self, u: Floats) -> Floats:
        """X'u, for one vector u or for each row of a matrix."""
        dense = np.dot(u, self.values.T)
        if self.columns is None:
            return dense
        product = np.empty((*u.shape[:-1], self.width))
        product[..., self.columns] = dense
        for part, sums in zip(self.coded, self._cell_sums):
            product[..., part.columns] = (part.coding @ (sums @ u.T)).T
        return product

    def gram(self, weights: Floats | float, *, overwrite: bool = False) -> Gram:
        """X'WX, for weights that are not negative. A matrix that was gathered for one pass may be overwritten."""
        if self.coded:
            return self.signed_gram(np.full(self.size, weights) if isinstance(weights, float) else weights)
        if isinstance(weights, float):
            return Gram(self.width, self.columns, [], [weights * _symmetric_product(self.values, self.values)])
        if _is_narrow(self.values):
            return self.signed_gram(weights)
        roots = np.sqrt(weights)  # a product with its own transpose takes half the work
        buffer = self.values if overwrite else np.empty((len(self.values), min(self.size, BUFFER_ROWS)))
        step = buffer.shape[1] or 1
        total = np.zeros((len(buffer), len(buffer)))
        for start in range(0, self.size, step):
            run = slice(start, start + step)
            fills_buffer = start + step <= self.size
            scaled = np.multiply(self.values[:, run], roots[run], out=buffer if fills_buffer else None)
            total += np.dot(scaled, scaled.T)
        return Gram(self.width, self.columns, [], [total])

    def signed_gram(self, weights: Floats) -> Gram:
        """X'WX, for weights of any sign."""
        weighted = self.values * weights
        tables = [_symmetric_product(weighted, self.values)]
        has_intercept = bool(self.coded) and len(weighted) and (self.values[0] == 1).all()
        by_row = np.ascontiguousarray(weighted.T) if len(self.coded) > 1 else None  # a copy that pays from two on
        for part, sums in zip(self.coded, self._cell_sums):
            if by_row is None:
                against_dense = np.array([sums @ column for column in weighted]).reshape(-1, sums.shape[0])
            else:
                against_dense = (sums @ by_row).T
            is_known = has_intercept and part.scale is None  # the cells' weights are the intercept's row
            tables += [against_dense, against_dense[0] if is_known else sums @ part.scaled(weights)]
        tables += [_pair_table(first, second, weights) for first, second in combinations(self.coded, 2)]
        return Gram(self.width, self.columns, [(part.columns, part.coding) for part in self.coded], tables)

    def group_sums(self, weights: Floats, groups: Positions, count: int) -> sparse.csr_array:
        """The weighted sum of the rows in each group, as groups by columns."""
        sums = cell_sums(groups, count, weights).tocsr()
        parts = [sparse.csr_array(sums @ self.values.T)]
        parts += [sums @ cells.T @ part.by_cell for part, cells in zip(self.coded, self._cell_sums)]
        order = np.argsort(np.concatenate([part.columns for part in self.parts]))
        return sparse.hstack(parts, format="csr")[:, order]

    def sparse_rows(self, weights: Floats) -> sparse.csr_array:
        """The weighted rows by the columns."""
        return self.group_sums(weights, np.arange(self.size), self.size)

    def squared(self) -> "Packed":
        """The design with every value squared."""
        plain = self.parts[0]
        coded = []
        for part in self.coded:
            coding = part.coding.power(2)
            scale = None if part.scale is None else part.scale**2
            coded.append(Coded(part.columns, part.cells, scale, coding, coding.T))
        return Packed(Plain(plain.columns, self.values**2), coded, self.width)

    def column_squares(self, weights: Floats) -> Floats:
        """The diagonal of X'WX."""
        if self.columns is None:
            return np.einsum("ji,ji,i->j", self.values, self.values, weights)
        return self.squared().transpose_times(weights)

    def dense(self) -> Floats:
        """Every column in order, expanded."""
        if self.columns is None:
            return self.values
        check_square(self.width)
        return self.times(np.eye(self.width))

    def pieces(self, width: int = 0) -> list[tuple[slice, "Packed"]]:
        """Runs of rows, few enough that ``width`` values for each stay small."""
        step = max(PIECE_VALUES // max(width or self.width, 1), 2 * self.width)
        if self.size <= step:
            return [(slice(None), self)]
        runs = [slice(start, start + step) for start in range(0, self.size, step)]
        return [(run, self.take(run).packed()) for run in runs]

    def squared_norms(self, transform: Floats) -> Floats:
        """The squared length of each row of X T."""
        if self.coded:
            return self._squared_norms_by_cell(transform)
        images = (piece.times(transform.T) for _, piece in self.pieces(transform.shape[1]))
        return np.concatenate([np.einsum("ij,ij->j", image, image) for image in images])

    def _squared_norms_by_cell(self, transform: Floats) -> Floats:
        """The same with each factor's table made once, where `times` would make it again for each piece."""
        for_dense = transform[self.parts[0].columns]
        for_cells = [part.by_cell @ transform[part.columns] for part in self.coded]
        norms = np.empty(self.size)
        step = max(CACHED_VALUES // max(transform.shape[1], 1), 1)
        for start in range(0, self.size, step):
            run = slice(start, start + step)
            image = np.dot(self.values[:, run].T, for_dense)
            for part, table in zip(self.coded, for_cells):
                looked_up = table.take(part.cells[run], axis=0)
                image += looked_up if part.scale is None else looked_up * part.scale[run, None]
            norms[run] = np.einsum("ij,ij->i", image, image)
        return norms
