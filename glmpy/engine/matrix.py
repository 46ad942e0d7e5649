"""A design matrix in parts: views of numeric columns, and factors as codes.

Dense values are stored one column to a row, so that each column is contiguous.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from glmpy.arrays import Array, Index


class Plain(NamedTuple):
    """Numeric columns as they are."""

    columns: Index
    values: Array

    def take(self, rows: Any) -> "Plain":
        """Some rows."""
        values = self.values[:, rows] if isinstance(rows, slice) else self.values.take(rows, axis=1)
        return Plain(self.columns, values)

    def select(self, which: Index, columns: Index) -> "Plain":
        """Some columns, at new positions."""
        return Plain(columns, self.values if len(which) == len(self.columns) else self.values[which])

    def expand(self) -> Array:
        """The dense values."""
        return self.values


class Coded(NamedTuple):
    """Columns that each row looks up by its cell, and multiplies by ``scale``.

    With a dense ``coding`` (columns by cells) they are expanded for each pass; with a sparse one, never.
    """

    columns: Index
    cells: Index
    scale: Array | None
    coding: Any
    by_cell: Any  # the coding's transpose, which a sparse matrix is slow to make

    def take(self, rows: Any) -> "Coded":
        """Some rows."""
        return Coded(
            self.columns, self.cells[rows], None if self.scale is None else self.scale[rows], self.coding, self.by_cell
        )

    def select(self, which: Index, columns: Index) -> "Coded":
        """Some columns, at new positions."""
        coding = self.coding if len(which) == len(self.columns) else self.coding[which]
        return Coded(columns, self.cells, self.scale, coding, self.by_cell if coding is self.coding else coding.T)

    def scaled(self, values: Array) -> Array:
        """Per-row values, times the scale."""
        return values if self.scale is None else values * self.scale

    def expand(self) -> Array:
        """The dense values."""
        return self.scaled(self.coding.take(self.cells, axis=1))


Part = Plain | Coded


def is_dense(part: Part) -> bool:
    """Whether a pass expands the part, or leaves it as codes."""
    return isinstance(part, Plain) or isinstance(part.coding, np.ndarray)


def _run(positions: Index) -> slice | Index:
    """A slice for consecutive positions, which is far quicker to index with."""
    consecutive = len(positions) and (np.diff(positions) == 1).all()
    return slice(positions[0], positions[-1] + 1) if consecutive else positions


@dataclass
class Gram:
    """X'WX, with the factors' blocks left as tables of cells until all rows are summed."""

    width: int
    dense_columns: Index | None
    codings: list[tuple[Index, Any]]
    tables: list[Array]

    def __add__(self, other: "Gram") -> "Gram":
        return replace(self, tables=list(map(np.add, self.tables, other.tables)))

    def full(self) -> Array:
        """The cross-product itself."""
        if self.dense_columns is None:
            return self.tables[0]
        out, tables = np.zeros((self.width, self.width)), iter(self.tables)

        def put(rows: Index, columns: Index, block: Array) -> None:
            first, second = _run(rows), _run(columns)
            if isinstance(first, np.ndarray) and isinstance(second, np.ndarray):
                first = first[:, None]
            out[first, second] = out.T[first, second] = block

        put(self.dense_columns, self.dense_columns, next(tables))
        for columns, coding in self.codings:
            put(columns, self.dense_columns, coding @ next(tables).T)
            put(columns, columns, (coding.multiply(next(tables)) @ coding.T).toarray())
        for (rows, first), (columns, second) in combinations(self.codings, 2):
            table = next(tables).reshape(first.shape[1], second.shape[1])
            put(rows, columns, first @ (second @ table.T).T)
        return out


@lru_cache(maxsize=8)
def _one_for_each(size: int) -> tuple[Array, Index]:
    return np.ones(size), np.arange(size + 1, dtype=np.int32)


@lru_cache(maxsize=64)
def _template(count: int, size: int) -> Any:
    ones, starts = _one_for_each(size)
    matrix = sparse.csc_array((ones, np.zeros(size, dtype=np.int32), starts), (count, size))
    matrix.indices = None
    return matrix


def _members(cells: Index, count: int, scale: Array | None) -> Any:
    """The sparse matrix that sums scaled rows into ``count`` cells. Building it anew would cost more than using it."""
    matrix = copy(_template(count, len(cells)))
    matrix.data, matrix.indices = matrix.data if scale is None else scale, cells
    return matrix


class DesignMatrix:
    """Some rows of a design matrix."""

    def __init__(self, parts: Sequence[Part], size: int, width: int) -> None:
        self.parts, self.size, self.width = parts, size, width

    def take(self, rows: slice | Index) -> "DesignMatrix":
        """Some rows: views for a slice, copies for positions."""
        size = len(range(self.size)[rows] if isinstance(rows, slice) else rows)
        return DesignMatrix([part.take(rows) for part in self.parts], size, self.width)

    def select(self, columns: Index) -> "DesignMatrix":
        """Some columns, in the order given."""
        position = np.full(self.width, -1)
        position[columns] = np.arange(len(columns))
        parts = []
        for part in self.parts:
            moved = position[part.columns]
            if len(which := (moved >= 0).nonzero()[0]):
                parts.append(part.select(which, moved[which]))
        return DesignMatrix(parts, self.size, len(columns))

    def packed(self) -> "Packed":
        """The dense parts gathered into one array."""
        dense, coded = list[Part](), list[Coded]()
        for part in self.parts:
            if is_dense(part):
                dense.append(part)
            elif isinstance(part, Coded):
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
        self.values, self.coded = plain.values, coded
        in_order = not coded and plain.columns.tolist() == list(range(width))
        self.columns = None if in_order else plain.columns

    def packed(self) -> "Packed":
        return self

    @cached_property
    def _sums(self) -> list[Any]:
        return [_members(part.cells, part.coding.shape[1], part.scale) for part in self.coded]

    def times(self, coef: Array) -> Array:
        """X b, for one vector b or for each row of a matrix."""
        if self.columns is None:
            return np.dot(coef, self.values)
        out = np.dot(coef[..., self.columns], self.values)
        for part in self.coded:
            out += part.scaled((part.by_cell @ coef[..., part.columns].T).T.take(part.cells, axis=-1))
        return out

    def against(self, u: Array) -> Array:
        """X'u, for one vector u or for each row of a matrix."""
        dense = np.dot(u, self.values.T)
        if self.columns is None:
            return dense
        out = np.empty((*u.shape[:-1], self.width))
        out[..., self.columns] = dense
        for part, sums in zip(self.coded, self._sums):
            out[..., part.columns] = (part.coding @ (sums @ u.T)).T
        return out

    def _dense_gram(self, weights: Array | float, overwrite: bool) -> Array:
        if isinstance(weights, float):
            return weights * np.dot(self.values, self.values.T)
        root = np.sqrt(weights)
        # One short buffer spares a second allocation of the design's size.
        buffer = self.values if overwrite else np.empty((len(self.values), min(self.size, 2048)))
        step, total = buffer.shape[1] or 1, np.zeros((len(buffer), len(buffer)))
        for at in range(0, self.size, step):
            run = slice(at, at + step)
            rooted = np.multiply(self.values[:, run], root[run], out=buffer if at + step <= self.size else None)
            total += np.dot(rooted, rooted.T)
        return total

    def gram(self, weights: Array | float, overwrite: bool = False) -> Gram:
        """X'WX. A matrix that was gathered for one pass may be overwritten."""
        if not self.coded:
            tables = [self._dense_gram(weights, overwrite)]
        else:
            w = np.full(self.size, weights) if isinstance(weights, float) else weights
            weighted = self.values * w
            tables = [np.dot(weighted, self.values.T)]
            intercept = len(weighted) and (self.values[0] == 1).all()
            for part, sums in zip(self.coded, self._sums):
                table = np.array([sums @ column for column in weighted]).reshape(-1, sums.shape[0])
                tables += [table, table[0] if intercept and part.scale is None else sums @ part.scaled(w)]
            for first, second in combinations(self.coded, 2):
                inner = second.coding.shape[1]
                cells = first.cells * np.int32(inner)
                cells += second.cells
                tables.append(_members(cells, first.coding.shape[1] * inner, first.scale) @ second.scaled(w))
        return Gram(self.width, self.columns, [(part.columns, part.coding) for part in self.coded], tables)

    def dense(self) -> Array:
        """Every column in order, expanded."""
        return self.values if self.columns is None else self.times(np.eye(self.width))

    def pieces(self, width: int = 0) -> list[tuple[slice, "Packed"]]:
        """Runs of rows, few enough that ``width`` values for each stay small."""
        step = max(2**20 // max(width, self.width, 1), 2 * self.width)
        if self.size <= step:
            return [(slice(None), self)]
        runs = [slice(start, start + step) for start in range(0, self.size, step)]
        return [(run, self.take(run).packed()) for run in runs]

    def squared_norms(self, transform: Array) -> Array:
        """The squared length of each row of X T."""
        images = (piece.times(transform.T) for _, piece in self.pieces())
        return np.concatenate([np.einsum("ij,ij->j", image, image) for image in images])
